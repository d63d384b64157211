package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/status"
)

type statusFlags struct {
	kube       clientcmd.ClientConfig
	output     *format
	query      status.Query
	watch, all bool
}

func statusCommand() *cobra.Command {
	f := new(statusFlags)
	cmd := &cobra.Command{
		Use:   "status [WORKFLOW]",
		Short: "Show budgets, causes and Degraded steps, live or afterwards",
		Long: `List what is waiting, Degraded or close to a limit. For one workflow, draw each
step's timeline, and say which limits fired, where they were set and why.`,
		Example: `  argo-timeouts status --all-namespaces
  argo-timeouts status -n ml train-x7k2p --watch`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: f.completeWorkflows,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	f.kube, f.output = kubeFlags(flags), outputFlag(cmd)
	flags.BoolVarP(&f.watch, "watch", "w", false, "Keep the output up to date")
	flags.BoolVarP(&f.all, "all-namespaces", "A", false, "List the workflows of all namespaces")
	argoFlags(flags, &f.query.ArgoNamespace, &f.query.ArgoConfigMap)
	controllerFlag(flags, &f.query.ControllerNamespace)
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, args []string) error {
	if f.all && len(args) > 0 {
		return wrongCall{errors.New("a WORKFLOW is in one namespace: use -n instead of --all-namespaces")}
	}
	client, namespace, err := connect(f.kube)
	if err != nil {
		return err
	}
	if !f.all {
		f.query.Namespace = namespace
	}
	if len(args) > 0 {
		f.query.Name = args[0]
	}
	if !f.watch {
		report, err := status.Load(cmd.Context(), client, f.query)
		if err != nil {
			return err
		}
		return f.print(cmd, report)
	}
	shown := "nothing yet"
	return status.Watch(cmd.Context(), client, f.query, func(report *status.Report, last bool) error {
		if height, ok := terminalHeight(cmd); ok && *f.output == formatText {
			return redraw(cmd, report.WarningText(useColour(cmd))+f.text(cmd, report), height, last)
		}
		// Into a pipe goes a report for each change.
		now := report.Signature() + report.WarningText(false)
		if now == shown {
			return nil
		}
		if shown = now; *f.output == formatText {
			defer func() { _ = printText(cmd, "\n") }()
		}
		return f.print(cmd, report)
	})
}

func (f *statusFlags) text(cmd *cobra.Command, report *status.Report) string {
	if f.query.Name == "" {
		return report.Overview(useColour(cmd))
	}
	return report.Detail(useColour(cmd))
}

func (f *statusFlags) print(cmd *cobra.Command, report *status.Report) error {
	if *f.output == formatJSON {
		return printJSON(cmd, report)
	}
	cmd.PrintErr(report.WarningText(false))
	return printText(cmd, f.text(cmd, report))
}

func (f *statusFlags) completeWorkflows(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	client, namespace, err := connect(f.kube)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	items, _ := client.List(cmd.Context(), namespace, "workflows", "")
	var names []cobra.Completion
	for _, item := range items {
		var object metav1.PartialObjectMetadata
		if json.Unmarshal(item, &object) == nil {
			names = append(names, api.Clip(object.Name, 253))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
