package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/argo-timeouts/argo-timeouts/manifest"
)

func needFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("give at least one FILE: a file, a folder, or - for standard input")
	}
	return nil
}

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

// readFiles reads FILE arguments. A signal ends its wait for standard input.
func readFiles(cmd *cobra.Command, paths []string) ([]*manifest.File, error) {
	var files []*manifest.File
	done := make(chan error, 1)
	go func() {
		var err error
		files, err = manifest.Read(paths, cmd.InOrStdin())
		done <- err
	}()
	select {
	case <-cmd.Context().Done():
		return nil, context.Cause(cmd.Context())
	case err := <-done:
		if err != nil {
			return nil, wrongCall{err}
		}
		return files, nil
	}
}
