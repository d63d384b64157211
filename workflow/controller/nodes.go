package controller

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// plan enforces the limits that need a write to the workflow.
func (c *Controller) plan(ctx context.Context, t *tracked) error {
	var plan *steps.Plan
	var pods []string
	t.mu.Lock()
	if t.unreadable == nil && !c.options.DryRun {
		plan, pods = t.state.Plan(time.Now())
	}
	t.mu.Unlock()
	for _, id := range pods {
		c.stops.Add(task{workflow: t, job: jobStep, step: id})
	}
	if plan == nil {
		return nil
	}
	defer c.rush.stop()()
	if found, err := c.findPods(ctx, t, plan.Podless); found || err != nil {
		c.stops.AddAfter(task{workflow: t, job: jobPlan}, 100*time.Millisecond)
		return err
	}
	argo := argoClient{c.urgent.CoreV1().RESTClient()}
	patch, err := planPatch(ctx, argo, t, plan)
	var result []byte
	if err == nil {
		result, err = argo.patch(ctx, "workflows", t.namespace, t.name, acceptJSON, types.JSONPatchType, patch)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case stale(err):
		if live, getErr := argo.get(ctx, "workflows", t.namespace, t.name); getErr == nil {
			c.reload(t, live)
		}
		return err
	case err != nil:
		return err
	}
	for _, planned := range plan.Expired {
		if !planned.Deadline.IsZero() {
			c.stopped(t, planned.Expiry, planned.Deadline, "")
		}
	}
	c.reload(t, result)
	c.update(t, func(w *steps.Workflow) []string {
		verdict := w.Planned(plan)
		c.follow(task{workflow: t}, &verdict)
		return []string{w.Root().ID}
	})
	return nil
}

// reload takes in a version of a workflow that came in a reply, ahead of the watch.
func (c *Controller) reload(t *tracked, data []byte) {
	if object := decode[api.Workflow](data); object.UID == t.uid && object.err == nil {
		compressed := object.value.Status.CompressedNodes != ""
		c.take(t, object.value, compressed, object.value.Status.Unpack(), witnessed())
	}
}

// findPods makes sure that nodes which seem to have no pod have none, since the
// watch on pods may be behind that on workflows. It takes in any that it finds.
func (c *Controller) findPods(ctx context.Context, t *tracked, nodes []string) (found bool, err error) {
	if len(nodes) == 0 {
		return false, nil
	}
	list, err := c.urgent.CoreV1().Pods(t.namespace).List(ctx, metav1.ListOptions{LabelSelector: steps.PodSelector + "," + api.ArgoLabelWorkflow + "=" + t.name})
	if err != nil {
		return false, err
	}
	slices.Sort(nodes)
	for i := range list.Items {
		_, wanted := slices.BinarySearch(nodes, list.Items[i].Annotations[api.ArgoAnnotationNodeID])
		if pod := steps.NewPod(&list.Items[i]); wanted && pod.Owner == t.uid {
			c.setPod(pod, nil, witnessed())
			found = true
		}
	}
	return found, nil
}

// planPatch encodes a plan. Compressed nodes are fetched whole and patched here,
// so that they keep the fields that we do not know.
func planPatch(ctx context.Context, argo argoClient, t *tracked, plan *steps.Plan) ([]byte, error) {
	patch := slices.Clone(plan.Patch)
	if !plan.Compressed || len(plan.Nodes) == 0 {
		if plan.NoNodes {
			patch = append(patch, api.Set("/status/nodes", api.Present{}))
		}
		for _, operation := range plan.Nodes {
			operation.Path = "/status/nodes" + operation.Path
			patch = append(patch, operation)
		}
		return json.Marshal(patch)
	}
	data, err := argo.get(ctx, "workflows", t.namespace, t.name)
	if err != nil {
		return nil, err
	}
	live := decode[api.Workflow](data)
	if live.err != nil || live.ResourceVersion != plan.Version {
		return json.Marshal(patch) // The API server answers with a conflict.
	}
	nodes, err := api.Inflate(live.value.Status.CompressedNodes)
	if err != nil {
		return nil, err
	}
	operations, err := jsonpatch.DecodePatch(api.Set("", plan.Nodes).Value)
	if err != nil {
		return nil, err
	}
	if nodes, err = operations.Apply(nodes); err != nil {
		return nil, err
	}
	compressed, err := api.Deflate(nodes)
	if err != nil {
		return nil, err
	}
	return json.Marshal(append(patch, api.Set("/status/compressedNodes", compressed)))
}
