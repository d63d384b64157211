package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// terminalHeight is false unless standard output is a terminal that obeys escape sequences.
func terminalHeight(cmd *cobra.Command) (int, bool) {
	file, ok := cmd.OutOrStdout().(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	_, height, err := term.GetSize(int(file.Fd()))
	return height, err == nil
}

func useColour(cmd *cobra.Command) bool {
	_, terminal := terminalHeight(cmd)
	return terminal && os.Getenv("NO_COLOR") == ""
}

// redraw writes text over the screen, cut to its height unless whole is set.
func redraw(cmd *cobra.Command, text string, height int, whole bool) error {
	const home, clearLine, clearRest = "\x1b[H", "\x1b[2K", "\x1b[J"
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if room := height - 2; !whole && room > 0 && len(lines) > room+1 {
		lines = append(lines[:room], fmt.Sprintf("… and %d more lines", len(lines)-room))
	}
	return printText(cmd, home+clearLine+strings.Join(lines, "\n"+clearLine)+"\n"+clearRest)
}
