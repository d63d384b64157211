package status

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/cluster"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// Query says what to report on.
type Query struct {
	// Namespace is empty for all of them.
	Namespace string
	// Name is one workflow. Without it the report has what is waiting, Degraded or
	// close to a limit in the workflows that have not finished.
	Name string
	// ArgoNamespace and ArgoConfigMap name Argo's config.
	ArgoNamespace, ArgoConfigMap string
	// ControllerNamespace is as for cluster.Client.History.
	ControllerNamespace string
}

// Load reads the cluster and makes a report. Of what it reads, the user needs
// the right to see only the workflows.
func Load(ctx context.Context, client *cluster.Client, query Query) (*Report, error) {
	l := loader{Client: client, Query: query, Snapshot: Snapshot{History: &api.History{}, Argo: &api.ArgoConfig{}}}
	if err := l.workflows(ctx); err != nil {
		return nil, err
	}
	if len(l.Workflows) > 0 {
		l.pods(ctx)
	}
	if !l.finished() {
		l.events(ctx)
		l.hosts(ctx)
		l.settings(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.Now = time.Now().Add(client.Clock.Offset().Skew()).UTC()
	report := l.Report()
	if query.Name == "" {
		report.keepNotable()
	}
	return report, nil
}

type loader struct {
	*cluster.Client
	Query
	Snapshot
}

// failed turns an error into a warning that says what is missing for it.
func (l *loader) failed(err error, missing string) bool {
	if err == nil {
		return false
	}
	why := err.Error()
	if apierrors.IsForbidden(err) {
		why = "you may not read them"
	}
	l.Warnings = append(l.Warnings, missing+": "+why)
	return true
}

func (l *loader) finished() bool {
	return len(l.Workflows) == 0 || l.Name != "" && l.Workflows[0].Status.Phase.Ended()
}

func (l *loader) workflows(ctx context.Context) error {
	if l.Name != "" {
		workflow, err := cluster.Decode[api.Workflow](ctx, l.Client.Argo("GET", l.Namespace, "workflows").Name(l.Name))
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %s: %w", l.Namespace, err)
		} else if err != nil {
			return err
		}
		l.Workflows = []*api.Workflow{workflow}
		return workflow.Status.Unpack()
	}
	items, err := l.List(ctx, l.Namespace, "workflows", api.ArgoLabelCompleted+"!=true")
	for _, item := range items {
		workflow := new(api.Workflow)
		err := json.Unmarshal(item, workflow)
		if err == nil {
			err = workflow.Status.Unpack()
		}
		if !l.failed(err, "workflow "+workflow.Name+" is left out") {
			l.Workflows = append(l.Workflows, workflow)
		}
	}
	return err
}

func (l *loader) pods(ctx context.Context) {
	selector := steps.PodSelector
	if l.Name != "" {
		selector = api.ArgoLabelWorkflow + "=" + l.Name
	}
	list, err := l.Client.Pods(l.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if !l.failed(err, "without pods, most causes and clocks are missing") {
		l.Pods = list.Items
	}
}

func (l *loader) events(ctx context.Context) {
	selectors := []string{steps.EventSelector, "reason=" + api.EventDegraded, "involvedObject.kind=Pod,reason=" + eventFailed}
	if l.Name != "" {
		for _, reason := range unenforced {
			selectors = append(selectors, "reason="+reason+",involvedObject.uid="+string(l.Workflows[0].UID))
		}
	}
	for _, selector := range selectors {
		list, err := l.Client.Events(l.Namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
		if l.failed(err, "without Events, the causes mount and network are missing") {
			return
		}
		l.Events = append(l.Events, list.Items...)
	}
}

// hosts finds the lost nodes. Few users may read nodes, and a Degraded Event
// tells of a lost one in the end, so that refusal passes in silence.
func (l *loader) hosts(ctx context.Context) {
	list, err := l.Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if apierrors.IsForbidden(err) || l.failed(err, "without nodes, the cause node-lost is missing") {
		return
	}
	l.Hosts = map[string]*corev1.Node{}
	for i := range list.Items {
		l.Hosts[list.Items[i].Name] = &list.Items[i]
	}
}

func (l *loader) settings(ctx context.Context) {
	history, err := l.Client.History(ctx, l.ControllerNamespace, l.ArgoNamespace)
	if apierrors.IsNotFound(err) {
		l.Warnings = append(l.Warnings, "no controller has run in namespace "+cmp.Or(l.ControllerNamespace, l.ArgoNamespace)+", so limits may not be enforced; see --controller-namespace")
	} else if !l.failed(err, "without the controller's ConfigMap, limits from the admin's defaults are missing") {
		l.Snapshot.History = history
	}
	if argo, err := l.ArgoConfig(ctx, l.ArgoNamespace, l.ArgoConfigMap); err == nil {
		l.Snapshot.Argo = argo
	}
}
