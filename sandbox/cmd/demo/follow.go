package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// follow prints each change to a step until count workflows have ended. It returns the workflows as
// last seen, even with an error.
func follow(ctx context.Context, out io.Writer, cluster *sandbox.Cluster, count int) ([]*api.Workflow, error) {
	changes, err := cluster.Dynamic.Resource(sandbox.Workflows).Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	latest, ended, shown := map[string]*api.Workflow{}, map[string]bool{}, map[string]string{}
	_, err = watchtools.UntilWithoutRetry(ctx, changes, func(change watch.Event) (bool, error) {
		workflow, err := decode(change)
		if err != nil {
			return false, err
		}
		key := workflow.Namespace + "/" + workflow.Name
		latest[key] = workflow
		for _, step := range steps(workflow) {
			if state := fmt.Sprintf("%-9s %s", step.Phase, step.Message); shown[key+step.ID] != state {
				shown[key+step.ID] = state
				fmt.Fprintln(out, clip(fmt.Sprintf("%4.0fs  %-20s %-16s %s", time.Since(began).Seconds(), workflow.Name, label(workflow, step), state)))
			}
		}
		if workflow.Status.Phase.Ended() {
			ended[key] = true
		}
		return len(ended) >= count, nil
	})

	var workflows []*api.Workflow
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		workflows = append(workflows, latest[key])
	}
	return workflows, err
}

func decode(change watch.Event) (*api.Workflow, error) {
	text, err := json.Marshal(change.Object)
	if err != nil {
		return nil, err
	}
	if change.Type == watch.Error {
		return nil, fmt.Errorf("watching workflows: %s", text)
	}
	var workflow api.Workflow
	return &workflow, json.Unmarshal(text, &workflow)
}
