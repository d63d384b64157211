package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// notify writes one line to standard error, without control characters.
func notify(cmd *cobra.Command, text string) { cmd.PrintErrln(api.Clip(text, 4096)) }

// format is the value of --output.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != formatText && *f != formatJSON {
		return errors.New("use text or json")
	}
	return nil
}

func outputFlag(cmd *cobra.Command) *format {
	f := new(formatText)
	cmd.Flags().VarP(f, "output", "o", "Output format: text or json")
	completeWith(cmd, "output", string(formatText), string(formatJSON))
	return f
}

// completeWith gives the shell the values of a flag.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func printText(cmd *cobra.Command, text string) error {
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

// printJSON also escapes the control characters that JSON allows and terminals obey.
func printJSON[T any](cmd *cobra.Command, value T) error {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return printText(cmd, out.String())
}
