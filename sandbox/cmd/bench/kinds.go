package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox/witness"
)

// kindLimit is the value of the limit in each kind.
const kindLimit = 40 * time.Second

func entry(template string) string {
	return "spec: {entrypoint: main, templates: [{name: main, " + template + "}, {name: step, " + sleeper + "}]}"
}

func limitedBy(name api.Name) string {
	return fmt.Sprintf("metadata: {annotations: {%s: %s}}", name.Annotation(), kindLimit)
}

const (
	stepLock     = "synchronization: {mutexes: [{name: step}]}"
	workflowLock = "spec: {synchronization: {mutexes: [{name: workflow}]}, entrypoint: main, templates: [{name: main, " + stepLock + ", " + sleeper + "}]}"
)

// kinds has a workflow for each way in which a step is stopped, other than off a node.
var kinds = []struct{ name, body string }{
	{"`pending-timeout`, an image that cannot be pulled", entry(limitedBy(api.PendingTimeout) + ", container: {image: '127.0.0.1:1/missing', command: [sh]}")},
	{"`pending-timeout`, a wait for a lock", entry(limitedBy(api.PendingTimeout) + ", " + stepLock + ", " + sleeper)},
	{"`timeout`, a running pod", entry(limitedBy(api.Timeout) + ", " + sleeper)},
	{"`timeout`, a suspend step", entry(limitedBy(api.Timeout) + ", suspend: {}")},
	{"`timeout`, a DAG", entry(limitedBy(api.Timeout) + ", dag: {tasks: [{name: a, template: step}]}")},
	{"`total-timeout`", entry(limitedBy(api.TotalTimeout) + ", retryStrategy: {limit: 3}, " + sleeper)},
	{"`workflow-timeout`", limitedBy(api.WorkflowTimeout) + "\n" + entry(sleeper)},
	{"`queue-timeout`", limitedBy(api.QueueTimeout) + "\n" + workflowLock},
}

// allKinds has workflows of all kinds expire side by side, first a few and then many.
func allKinds(ctx context.Context) error {
	fmt.Println("| Limit | Workflows | (a) p50 / p99 / max | (b) p50 / p99 / max |")
	fmt.Println("|---|---|---|---|")
	for _, count := range []int{5, 100} {
		if err := withRig(ctx, "raised", "ours", func(ctx context.Context, r *rig) error { return r.kinds(ctx, count) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) kinds(ctx context.Context, count int) error {
	seen, err := witness.Start(ctx, r.Cluster)
	if err := errors.Join(err, r.submit(ctx, "holder", workflowLock, 1, 1)); err != nil {
		return err
	}
	if _, err := seen.Await(ctx, namespace, "holder-0", func(run witness.Run) bool { return len(run.Pods) > 0 }); err != nil {
		return err
	}
	go r.profileCPU(ctx, fmt.Sprint("kinds-", count), kindLimit, time.Duration(count)*time.Second/2)
	var submissions errgroup.Group
	for i, kind := range kinds {
		submissions.Go(func() error { return r.submit(ctx, fmt.Sprint("kind", i), kind.body, count, 2) })
	}
	if err := submissions.Wait(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, kindLimit+*window)
	defer cancel()
	for i, kind := range kinds {
		var steps []step
		for n := range count {
			run, err := seen.Await(ctx, namespace, fmt.Sprintf("kind%d-%d", i, n), func(run witness.Run) bool { return run.Workflow.Last().Status.Phase.Ended() })
			if err != nil {
				return fmt.Errorf("%s: %w", kind.name, err)
			}
			steps = append(steps, timesOf(run))
		}
		fmt.Printf("| %s | %d | %s | %s |\n", kind.name, count, lateness(steps, kindLimit, nil, stoppedAt), lateness(steps, kindLimit, nil, endedAt))
	}
	return nil
}

// timesOf counts a workflow's limit from the first sign of its step, or from its submission if
// it never had one. The stop is its pod being marked or, with no pod, its node or itself failing.
func timesOf(run witness.Run) (s step) {
	when := func(test func(*api.Workflow) bool) time.Time {
		version, _ := run.Workflow.First(test)
		return version.At
	}
	s.ended = when(func(w *api.Workflow) bool { return w.Status.Phase.Ended() })
	s.created = when(func(w *api.Workflow) bool { return len(w.Status.Nodes) > 0 })
	switch {
	case s.created.IsZero():
		s.created, s.stopped = run.Workflow[0].At, s.ended
	case len(run.Pods) == 0:
		s.stopped = when(func(w *api.Workflow) bool {
			return slices.ContainsFunc(slices.Collect(maps.Values(w.Status.Nodes)), func(n *api.Node) bool { return n.Phase == api.PhaseFailed })
		})
	default:
		marked, _ := run.Pods[0].First(func(pod *corev1.Pod) bool { return pod.Labels[api.KeyExpired] != "" })
		s.created, s.stopped = slices.MinFunc([]time.Time{s.created, run.Pods[0][0].At}, time.Time.Compare), marked.At
	}
	return s
}
