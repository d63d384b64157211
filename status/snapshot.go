package status

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/serverclock"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// Snapshot is what was read from a cluster.
type Snapshot struct {
	// Now is the API server's time.
	Now time.Time
	// Workflows have their nodes unpacked.
	Workflows []*api.Workflow
	Pods      []corev1.Pod
	Events    []corev1.Event
	// Hosts holds Kubernetes' nodes by name, and is nil if they could not be read.
	Hosts    map[string]*corev1.Node
	History  *api.History
	Argo     *api.ArgoConfig
	Warnings []string
}

// eventFailed is the reason of a kubelet's Event about a container that it cannot pull or create.
const eventFailed = "Failed"

// unenforced are the reasons of the Events which say that a limit has no effect.
var unenforced = []string{api.EventNotTakenOver, api.EventLimitIgnored}

// world is a Snapshot as the tracker sees it, on the API server's clock.
type world struct {
	*Snapshot
	settings *steps.Settings
	pods     map[types.UID][]pod
	hints    map[types.UID][]*steps.Hint
	degraded map[types.UID][]degradation
	failures map[types.UID][]*corev1.Event
}

// pod is a pod whole, and as the tracker keeps it.
type pod struct {
	whole *corev1.Pod
	slim  *steps.Pod
}

// degradation is what a Degraded Event said, and when.
type degradation struct {
	api.Degradation
	reported time.Time
}

func (w *world) Offset() serverclock.Offset { return serverclock.Exact(w.Now) }
func (w *world) Settings() *steps.Settings  { return w.settings }

func (w *world) HostLost(name string) bool {
	return w.Hosts != nil && (w.Hosts[name] == nil || steps.NodeLost(w.Hosts[name]))
}

// Report works out the state of every workflow.
func (s *Snapshot) Report() *Report {
	w := &world{
		Snapshot: s, settings: &steps.Settings{Argo: s.Argo, History: s.History},
		pods: map[types.UID][]pod{}, hints: map[types.UID][]*steps.Hint{}, degraded: map[types.UID][]degradation{},
		failures: map[types.UID][]*corev1.Event{},
	}
	for i := range s.Pods {
		slim := steps.NewPod(&s.Pods[i])
		w.pods[slim.Owner] = append(w.pods[slim.Owner], pod{&s.Pods[i], slim})
	}
	report := &Report{Time: s.Now, Workflows: []*Workflow{}, Warnings: slices.Clone(s.Warnings)}
	for i := range s.Events {
		event := &s.Events[i]
		said := degradation{reported: event.CreationTimestamp.Time}
		if hint := steps.NewHint(event); hint.PodUID != "" {
			w.hints[hint.PodUID] = append(w.hints[hint.PodUID], hint)
		} else if uid := event.InvolvedObject.UID; event.Reason == eventFailed {
			w.failures[uid] = append(w.failures[uid], event)
		} else if slices.Contains(unenforced, event.Reason) {
			report.Warnings = append(report.Warnings, event.Message)
		} else if json.Unmarshal([]byte(event.Annotations[api.AnnotationDegraded]), &said.Degradation) == nil {
			w.degraded[event.InvolvedObject.UID] = append(w.degraded[event.InvolvedObject.UID], said)
		}
	}
	for _, object := range s.Workflows {
		if object.Status.OffloadNodeStatusVersion != "" {
			report.Warnings = append(report.Warnings, "workflow "+object.Name+" keeps its nodes in Argo's database, so only its pods are shown")
		}
		report.Workflows = append(report.Workflows, w.workflow(object))
	}
	slices.SortFunc(report.Workflows, func(a, b *Workflow) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return report
}

// track loads a workflow as a controller that has just started would.
func (w *world) track(object *api.Workflow) *steps.Workflow {
	tracker, sight := steps.New(w), steps.Sight{Now: w.Now}
	for _, p := range w.pods[object.UID] {
		tracker.SetPod(p.slim, sight)
	}
	tracker.Set(object, false, sight)
	for _, p := range w.pods[object.UID] {
		for _, hint := range w.hints[p.slim.UID] {
			tracker.Hint(p.slim, hint, sight)
		}
	}
	return tracker
}

// failingSince is when the container of a pod that was the last to fail first
// did, or zero. The pod does not tell, since each new try rewrites it.
func (w *world) failingSince(pod types.UID) time.Time {
	first := map[string]time.Time{}
	for _, event := range w.failures[pod] {
		container := event.InvolvedObject.FieldPath
		first[container] = earlier(first[container], event.CreationTimestamp.Time)
	}
	var since time.Time
	for _, at := range first {
		since = later(since, at)
	}
	return since
}

// keepNotable drops what is neither waiting nor close to a limit.
func (r *Report) keepNotable() {
	r.Workflows = slices.DeleteFunc(r.Workflows, func(w *Workflow) bool {
		w.Steps = slices.DeleteFunc(w.Steps, func(s *Step) bool { return !s.notable() })
		return len(w.Steps) == 0 && !w.notable()
	})
}
