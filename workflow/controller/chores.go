package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// chore does what can wait for the stops: records, Events and kubelets' deadlines.
func (c *Controller) chore(ctx context.Context, t task) error {
	switch t.job {
	case jobRecord:
		return c.writeRecord(ctx, t.workflow)
	case jobReport:
		return c.writeReport(ctx, t)
	default:
		if write := c.decide(t); write != nil && write.Kind == steps.WriteArm {
			return c.writePod(ctx, t, write)
		}
		return nil
	}
}

// flushTime bounds a flush, during which nobody enforces.
const flushTime = 2 * time.Second

// flush writes the records and Events that are still waiting, as the controller ends.
// The next leader cannot, once Argo has finished with the pods that they are about.
func (c *Controller) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTime)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(stopWorkers)
	for _, t := range c.all() {
		t.mu.Lock()
		unsaved, reports := t.state.Unsaved() && !c.options.DryRun, len(t.reports)
		t.mu.Unlock()
		if unsaved {
			group.Go(func() error { return c.writeRecord(ctx, t) })
		}
		if reports == 0 {
			continue
		}
		group.Go(func() (err error) {
			for ; reports > 0 && err == nil; reports-- {
				err = c.writeReport(ctx, task{workflow: t, job: jobReport})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		logrus.WithError(err).Warn("Some records or Events were not written before the end")
	}
}

// setMetadata merges labels or annotations into one of Argo's objects, and leaves the rest of it alone.
func (c *Controller) setMetadata(ctx context.Context, resource string, object metav1.ObjectMeta) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: object})
	if err != nil {
		return err
	}
	_, err = argoClient{c.client.CoreV1().RESTClient()}.patch(ctx, resource, object.Namespace, object.Name, acceptMetadata, types.MergePatchType, patch)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *Controller) writeRecord(ctx context.Context, t *tracked) error {
	t.mu.Lock()
	state := t.state
	snapshot := state.Snapshot()
	t.mu.Unlock()
	if snapshot == nil {
		return nil
	}
	err := c.setMetadata(ctx, "workflows", metav1.ObjectMeta{Namespace: t.namespace, Name: t.name, UID: t.uid, Annotations: map[string]string{api.AnnotationRecord: snapshot.Text}})
	if apierrors.IsInvalid(err) || apierrors.IsConflict(err) && c.find(t.uid) != t {
		// Another workflow has taken the name, or this one has no room for the annotation.
		t.log().WithError(err).Warnf("Cannot write %s", api.AnnotationRecord)
	} else if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	state.Saved(snapshot)
	return nil
}

// closeOutputs says for an executor that is gone that it has nothing more to report.
func (c *Controller) closeOutputs(ctx context.Context, t task) error {
	w := t.workflow
	result := metav1.ObjectMeta{Namespace: w.namespace, Name: t.step, Labels: map[string]string{api.ArgoLabelOutputsReported: "true"}}
	if err := c.setMetadata(ctx, "workflowtaskresults", result); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state.OutputsClosed(t.step)
	return nil
}

// writeReport turns the workflow's oldest report into an Event and a log line.
func (c *Controller) writeReport(ctx context.Context, t task) error {
	w := t.workflow
	w.mu.Lock()
	reports := w.reports
	w.mu.Unlock()
	if len(reports) == 0 {
		return nil
	}
	event := newEvent(w, &reports[0], c.Offset().Server(time.Now()))
	_, err := c.client.CoreV1().Events(w.namespace).Create(ctx, event, metav1.CreateOptions{})
	switch log := w.log().WithField("reason", event.Reason); {
	case apierrors.IsAlreadyExists(err):
	case err == nil:
		log.Warn(event.Message)
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err), apierrors.IsInvalid(err):
		log.WithField("eventError", err).Warn(event.Message)
	default:
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reports = w.reports[1:]; len(w.reports) > 0 {
		c.chores.Add(t)
	} else {
		w.reports = nil
	}
	return nil
}

var eventReasons = map[steps.ReportKind]string{
	steps.ReportWouldExpire:  api.EventWouldExpire,
	steps.ReportDegraded:     api.EventDegraded,
	steps.ReportIgnored:      api.EventLimitIgnored,
	steps.ReportNotTakenOver: api.EventNotTakenOver,
	steps.ReportUnreadable:   api.EventUnreadable,
}

// newEvent names an Event after what it reports, so that neither a restart nor
// another replica makes a second one.
func newEvent(t *tracked, report *steps.Report, serverNow time.Time) *corev1.Event {
	sum := sha256.Sum256([]byte(string(t.uid) + report.Key))
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", strings.TrimRight(t.name[:min(len(t.name), 200)], ".-"), sum[:8])},
		InvolvedObject: corev1.ObjectReference{APIVersion: argoAPI.String(), Kind: "Workflow", Namespace: t.namespace, Name: t.name, UID: t.uid},
		Type:           corev1.EventTypeWarning,
		Reason:         report.Reason,
		Message:        report.Message,
		Source:         corev1.EventSource{Component: "argo-timeouts"},
		FirstTimestamp: metav1.NewTime(serverNow),
		LastTimestamp:  metav1.NewTime(serverNow),
		Count:          1,
	}
	if reason, ok := eventReasons[report.Kind]; ok {
		event.Reason = reason
	}
	if report.Step != "" {
		event.Message += " [step " + report.Step + "]"
	}
	if report.Annotation != "" {
		event.Annotations = map[string]string{api.AnnotationDegraded: report.Annotation}
	}
	return event
}
