package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/explain"
	"github.com/argo-timeouts/argo-timeouts/manifest"
	"github.com/argo-timeouts/argo-timeouts/submit"
)

// planFlags are the flags that explain and lint share.
type planFlags struct {
	parameters                                    []string
	parameterFile, entrypoint, config, argoConfig string
}

func addPlanFlags(cmd *cobra.Command) *planFlags {
	f, flags := new(planFlags), cmd.Flags()
	flags.StringArrayVarP(&f.parameters, "parameter", "p", nil, "Set a workflow parameter, as `NAME=VALUE`")
	flags.StringVar(&f.parameterFile, "parameter-file", "", "Read workflow parameters from a YAML or JSON `FILE`")
	flags.StringVar(&f.entrypoint, "entrypoint", "", "Start at this `TEMPLATE`")
	flags.StringVar(&f.config, "config", "", "The controller's config `FILE`")
	flags.StringVar(&f.argoConfig, "argo-config", "", "A `FILE` with Argo's workflow-controller-configmap")
	return f
}

// options reads the files that the flags name. The command has a --namespace flag.
func (f *planFlags) options(cmd *cobra.Command) (explain.Options, error) {
	options := explain.Options{Entrypoint: f.entrypoint, Namespace: cmd.Flag("namespace").Value.String(), Now: time.Now()}
	var err error
	if options.Parameters, err = submit.Parameters(f.parameters, f.parameterFile); err != nil {
		return options, wrongCall{err}
	}
	if f.config != "" {
		data, err := os.ReadFile(f.config)
		if err == nil {
			options.Config, err = api.ParseConfig(data)
		}
		if err != nil {
			return options, wrongCall{fmt.Errorf("--config %s: %w", f.config, err)}
		}
	}
	if f.argoConfig != "" {
		files, err := readFiles(cmd, []string{f.argoConfig})
		if err == nil {
			options.Argo, err = manifest.ArgoConfig(files)
		}
		if err != nil {
			return options, wrongCall{fmt.Errorf("--argo-config %s: %w", f.argoConfig, err)}
		}
	}
	return options, nil
}
