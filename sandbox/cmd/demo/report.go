package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// lineWidth bounds a line of progress. The summary has the messages in full.
const lineWidth = 120

// summarize prints how each workflow and each of its steps ended, in Argo's own words.
func summarize(out io.Writer, workflows []*api.Workflow) {
	fmt.Fprintln(out, "\nWhat happened")
	for _, workflow := range workflows {
		fmt.Fprintf(out, "\n%s: %s\n", workflow.Name, workflow.Status.Phase)
		all := steps(workflow)
		if len(all) == 0 {
			fmt.Fprintf(out, "  %s\n", workflow.Status.Message)
		}
		for _, step := range all {
			fmt.Fprintf(out, "  %-9s  %s\n", step.Phase, label(workflow, step))
			if step.Message != "" {
				fmt.Fprintf(out, "             %s\n", step.Message)
			}
		}
	}
}

// steps returns the nodes that stand for work rather than for a group, in the order of their start.
func steps(workflow *api.Workflow) []*api.Node {
	groups := []api.NodeType{api.NodeSteps, api.NodeStepGroup, api.NodeDAG, api.NodeTaskGroup, api.NodeRetry}
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(workflow.Status.Nodes)), func(node *api.Node) bool {
		return slices.Contains(groups, node.Type)
	})
	slices.SortFunc(nodes, func(a, b *api.Node) int {
		return cmp.Or(cmp.Compare(a.StartedAt, b.StartedAt), cmp.Compare(a.Name, b.Name))
	})
	return nodes
}

// label names a step. Argo names the entrypoint and the exit handler after the workflow, which says
// less than their templates do.
func label(workflow *api.Workflow, step *api.Node) string {
	if rest, ok := strings.CutPrefix(step.DisplayName, workflow.Name); ok && step.TemplateName != "" {
		return step.TemplateName + strings.Replace(rest, ".onExit", " (onExit)", 1)
	}
	return step.DisplayName
}

func clip(line string) string {
	if runes := []rune(line); len(runes) > lineWidth {
		return string(runes[:lineWidth-1]) + "…"
	}
	return strings.TrimRight(line, " ")
}
