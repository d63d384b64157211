package controller

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// maxSleep bounds a timer. The queue cannot cancel one, so those of finished
// steps with long limits would otherwise pile up.
const maxSleep = 10 * time.Minute

// enforce does what cannot wait.
func (c *Controller) enforce(ctx context.Context, t task) error {
	switch t.job {
	case jobPlan:
		return c.plan(ctx, t.workflow)
	case jobOutputs:
		return c.closeOutputs(ctx, t)
	}
	write := c.decide(t)
	switch {
	case write == nil:
		return nil
	case write.Kind == steps.WriteArm:
		c.chores.Add(t)
		return nil
	case write.Stops():
		defer c.rush.stop()()
	}
	return c.writePod(ctx, t, write)
}

// wake touches a pod. Without that Argo is only later, so it is not tried again.
func (c *Controller) wake(ctx context.Context, t task) error {
	if err := c.patchPod(ctx, c.client, t.workflow, t.touch); err != nil {
		t.workflow.log().WithError(err).Debug("Argo could not be woken")
	}
	return nil
}

// decide gets the verdict on a step, queues what can be queued, and gives the write that is left.
func (c *Controller) decide(t task) *steps.PodWrite {
	w := t.workflow
	w.mu.Lock()
	defer w.mu.Unlock()
	var verdict steps.Verdict
	now := time.Now()
	if w.unreadable == nil {
		verdict = w.state.Decide(t.step, now)
	} else if !w.warned {
		w.warned = true
		verdict.Reports = []steps.Report{{Kind: steps.ReportUnreadable, Key: "unreadable", Message: "no limit is enforced: " + api.Clip(w.unreadable.Error(), 400)}}
	}
	if c.options.DryRun {
		// Not even what an earlier controller began is finished.
		verdict = steps.Verdict{Reports: verdict.Reports, RequeueAfter: verdict.RequeueAfter}
	}
	if verdict.RequeueAfter > 0 {
		c.stops.AddAfter(t, min(verdict.RequeueAfter-time.Since(now), maxSleep))
	}
	c.follow(t, &verdict)
	if write := verdict.Write; write != nil && write.Kind == steps.WriteWake {
		c.wakes.Add(task{workflow: w, job: jobWake, touch: write})
		return nil
	}
	return verdict.Write
}

// follow queues what a verdict leaves for later. The workflow must be locked.
func (c *Controller) follow(t task, verdict *steps.Verdict) {
	w := t.workflow
	if verdict.Plan {
		c.stops.Add(task{workflow: w, job: jobPlan})
	}
	if verdict.CloseOutputs {
		c.stops.Add(task{workflow: w, job: jobOutputs, step: t.step})
	}
	if verdict.Record {
		// One write covers many changes, and more of them in a large workflow, where it costs more.
		c.chores.AddAfter(task{workflow: w, job: jobRecord}, 500*time.Millisecond+time.Duration(w.state.Size())*time.Millisecond)
	}
	for _, report := range verdict.Reports {
		c.metrics.count(w.namespace, &report)
		if report.Kind != steps.ReportPending {
			w.reports = append(w.reports, report)
			c.chores.Add(task{workflow: w, job: jobReport})
		}
	}
}

func (c *Controller) writePod(ctx context.Context, t task, write *steps.PodWrite) error {
	client := c.urgent
	if write.Kind == steps.WriteArm {
		client = c.client
	}
	if write.LostHost != "" {
		// The pod's version says nothing of its node, so that is confirmed apart.
		node, err := client.CoreV1().Nodes().Get(ctx, write.LostHost, metav1.GetOptions{})
		if err == nil && !steps.NodeLost(node) {
			c.setHost(node.Name, false)
			return nil
		} else if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	switch err := c.patchPod(ctx, client, t.workflow, write); {
	case err == nil, apierrors.IsNotFound(err):
	case apierrors.IsForbidden(err) && write.Fallback != nil:
		// A deadline moves a pod into the quota for terminating pods, which may be full.
		fallback := *write.Fallback
		fallback.Expiry, fallback.Deadline = write.Expiry, write.Deadline
		return c.writePod(ctx, t, &fallback)
	case apierrors.IsForbidden(err) && write.Kind == steps.WriteArm:
		t.workflow.log().WithError(err).Warn("The pod can have no activeDeadlineSeconds, so only the controller will stop it")
		c.update(t.workflow, func(w *steps.Workflow) []string {
			w.Refused(t.step)
			return nil
		})
	case stale(err):
		// The watch may be stalled, so waiting for it could take long.
		if pod, getErr := client.CoreV1().Pods(write.Pod.Namespace).Get(ctx, write.Pod.Name, metav1.GetOptions{}); getErr == nil && pod.UID == write.Pod.UID {
			c.setPod(steps.NewPod(pod), nil, witnessed())
		}
		return err
	default:
		return err
	}
	return nil
}

// patchPod makes a write, and takes in the result ahead of the watch.
func (c *Controller) patchPod(ctx context.Context, client kubernetes.Interface, t *tracked, write *steps.PodWrite) error {
	patch, err := json.Marshal(write.Patch)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: write.FieldManager()}
	pod, err := client.CoreV1().Pods(write.Pod.Namespace).Patch(ctx, write.Pod.Name, types.JSONPatchType, patch, options, write.Subresource()...)
	if err != nil {
		return err
	}
	if write.Expiry != nil {
		c.stopped(t, write.Expiry, write.Deadline, write.Pod.Name)
	}
	c.setPod(steps.NewPod(pod), nil, witnessed())
	return nil
}

// stale reports whether a patch failed because its object is not as we saw it.
func stale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsInvalid(err) }

func (c *Controller) stopped(t *tracked, expiry *api.Expiry, deadline time.Time, pod string) {
	late := time.Since(deadline)
	c.metrics.lateness.WithLabelValues(t.namespace, string(expiry.Reason)).Observe(late.Seconds())
	fields := logrus.Fields{"step": expiry.Step, "late": late.Round(time.Millisecond).String(), "message": expiry.Message}
	if pod != "" {
		fields["pod"] = pod
	}
	t.log().WithFields(fields).Info("Stopping")
}
