package main

import (
	"github.com/spf13/cobra"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// notify writes one line to standard error, without control characters.
func notify(cmd *cobra.Command, text string) { cmd.PrintErrln(api.Clip(text, 4096)) }
