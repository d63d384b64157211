package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/argo-timeouts/argo-timeouts/explain"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain FILE...",
		Short: "Show each step's limits, and how long a workflow can take at worst",
		Long: `Show each step's limits with their source, the worst case of each step and of
the whole workflow, and for a CronWorkflow its next runs against that.
References resolve across all the files. FILE is a file, a folder, or - for
standard input.`,
		Example: `  argo-timeouts explain workflow.yaml templates/ -p budget=10m
  argo-timeouts explain cron.yaml --config config.yaml -o json`,
		Args:              needFiles,
		ValidArgsFunction: completeFiles,
	}
	flags, output := addPlanFlags(cmd), outputFlag(cmd)
	cmd.Flags().StringP("namespace", "n", "", "The namespace of objects that name none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags.options(cmd)
		if err != nil {
			return err
		}
		files, err := readFiles(cmd, args)
		if err != nil {
			return err
		}
		plans, err := explain.Files(files, options)
		if len(plans) == 0 && err != nil {
			return err
		}
		return errors.Join(printPlans(cmd, plans, *output), err)
	}
	return cmd
}

func printPlans(cmd *cobra.Command, plans []*explain.Plan, output format) error {
	if len(plans) == 0 {
		notify(cmd, "warning: the files hold no Workflow, WorkflowTemplate, ClusterWorkflowTemplate or CronWorkflow")
	}
	for _, plan := range plans {
		for _, notice := range plan.Notices() {
			notify(cmd, "warning: "+notice)
		}
	}
	if output == formatJSON {
		return printJSON(cmd, explain.NewReport(plans))
	}
	var texts []string
	for _, plan := range plans {
		texts = append(texts, plan.Text())
	}
	return printText(cmd, strings.Join(texts, "\n"))
}
