package steps

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/serverclock"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// rig is a workflow named wf on a fake clock. It plays the API server, and
// carries out every decision as the controller would.
type rig struct {
	testing.TB
	now time.Time
	// server is how far the API server's clock is ahead of ours, and foreign the
	// same for the clocks of Argo and the kubelet.
	server, foreign time.Duration
	settings        Settings
	lost            bool

	version  int
	workflow api.Workflow
	pods     map[string]*corev1.Pod
	state    *Workflow
	// down says that the controller is not running.
	down    bool
	timers  map[string]time.Time
	writes  []written
	reports []Report
}

type written struct {
	at   time.Duration
	what string
}

func (r *rig) Offset() serverclock.Offset {
	return serverclock.Offset{Local: r.now, Min: r.now.Add(r.server), Max: r.now.Add(r.server)}
}
func (r *rig) HostLost(string) bool { return r.lost }
func (r *rig) Settings() *Settings  { return &r.settings }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t testing.TB, spec string, adjust ...func(*rig)) *rig {
	r := &rig{TB: t, now: epoch.Add(300 * time.Millisecond), pods: map[string]*corev1.Pod{}, timers: map[string]time.Time{}}
	r.settings = Settings{Argo: &api.ArgoConfig{}, History: &api.History{}}
	for _, f := range adjust {
		f(r)
	}
	must(0, yaml.Unmarshal([]byte(spec), &r.workflow))
	r.workflow.Name, r.workflow.UID, r.workflow.CreationTimestamp = "wf", "uid", r.stamp()
	r.workflow.Status = api.WorkflowStatus{Phase: api.PhaseRunning, StartedAt: r.argoTime(), Nodes: map[string]*api.Node{}}
	r.state = New(r)
	r.edit(func(*api.Workflow) {})
	return r
}

func (r *rig) elapsed() time.Duration { return r.now.Sub(epoch) - 300*time.Millisecond }
func (r *rig) stamp() metav1.Time     { return metav1.NewTime(r.now.Add(r.server).Truncate(time.Second)) }
func (r *rig) nodeTime() metav1.Time {
	return metav1.NewTime(r.now.Add(r.foreign).Truncate(time.Second))
}
func (r *rig) argoTime() string      { return r.nodeTime().Format(time.RFC3339) }
func (r *rig) sight(seen bool) Sight { return Sight{Now: r.now, Witnessed: seen} }
func clone[T any](value *T) (copied *T) {
	must(0, json.Unmarshal(must(json.Marshal(value)), &copied))
	return copied
}

func patched[T any](value *T, patch api.Patch) (result *T) {
	operations := must(jsonpatch.DecodePatch(must(json.Marshal(patch))))
	must(0, json.Unmarshal(must(operations.Apply(must(json.Marshal(value)))), &result))
	return result
}

// touch stamps a write. Like the API server, it keeps no managedFields once they have been cleared.
func (r *rig) touch(meta *metav1.ObjectMeta, subresource string) {
	r.version++
	created := meta.ResourceVersion == ""
	meta.ResourceVersion = strconv.Itoa(r.version)
	if slices.Equal(meta.ManagedFields, []metav1.ManagedFieldsEntry{{}}) || len(meta.ManagedFields) == 0 && !created {
		meta.ManagedFields = nil
		return
	}
	others := slices.DeleteFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "" && entry.Subresource == subresource
	})
	meta.ManagedFields = append(others, metav1.ManagedFieldsEntry{Subresource: subresource, Time: new(r.stamp())})
}

func (r *rig) edit(change func(*api.Workflow)) {
	change(&r.workflow)
	r.touch(&r.workflow.ObjectMeta, "")
	if !r.down {
		r.decide(r.state.Set(clone(&r.workflow), false, r.sight(true)))
	}
}

// node adds a node named wf+name, whose id is its name, inside the given one.
func (r *rig) node(name string, kind api.NodeType, template, inside string, adjust ...func(*api.Node)) {
	r.edit(func(w *api.Workflow) {
		node := &api.Node{ID: "wf" + name, Name: "wf" + name, Type: kind, TemplateName: template, Phase: api.PhaseRunning, StartedAt: r.argoTime()}
		if kind == api.NodePod {
			node.Phase = api.PhasePending
		}
		if name != "" {
			parent := w.Status.Nodes["wf"+inside]
			if parent.Children, node.BoundaryID = append(parent.Children, node.ID), parent.ID; parent.Type == api.NodeRetry {
				node.BoundaryID = parent.BoundaryID
			}
		}
		for _, f := range adjust {
			f(node)
		}
		w.Status.Nodes[node.ID] = node
	})
}

func (r *rig) pod(name string, changes ...func(*corev1.Pod)) {
	pod := r.pods["wf"+name]
	if pod == nil {
		pod = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: "wf" + name, UID: types.UID("pod" + name), CreationTimestamp: r.stamp(), Generation: 1,
				Labels:          map[string]string{api.ArgoLabelWorkflow: "wf"},
				Annotations:     map[string]string{api.ArgoAnnotationNodeID: "wf" + name, api.ArgoAnnotationNodeName: "wf" + name},
				OwnerReferences: []metav1.OwnerReference{{Kind: "Workflow", UID: "uid", Controller: new(true)}},
			},
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "wait"}, {Name: "main"}}},
			Status: corev1.PodStatus{Phase: corev1.PodPending},
		}
	}
	for _, change := range changes {
		change(pod)
	}
	r.store(pod, "status")
}

func (r *rig) store(pod *corev1.Pod, subresource ...string) {
	r.pods[pod.Name] = pod
	r.touch(&pod.ObjectMeta, strings.Join(subresource, "/"))
	if !r.down {
		r.decide(r.state.SetPod(NewPod(pod), r.sight(true)))
	}
}

func unschedulable(pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "no room"}}
}

func (r *rig) bound(pod *corev1.Pod) {
	pod.Spec.NodeName, pod.Status.StartTime = "host", new(r.nodeTime())
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: r.stamp()}}
}

func inState(phase corev1.PodPhase, state corev1.ContainerState) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		ready := state.Running != nil
		pod.Status.Phase = phase
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: state, Ready: ready}, {Name: "wait", State: state, Ready: ready}}
	}
}

func waitingFor(reason string) func(*corev1.Pod) {
	return inState(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}})
}

func (r *rig) runs(pod *corev1.Pod) {
	inState(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: r.nodeTime()}})(pod)
}

func (r *rig) exits(phase corev1.PodPhase) func(*corev1.Pod) {
	return inState(phase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: r.nodeTime(), FinishedAt: r.nodeTime()}})
}

func (r *rig) note(what string) { r.writes = append(r.writes, written{r.elapsed(), what}) }

var writeNames = map[WriteKind]string{WriteFail: "fail", WriteTerminate: "terminate", WriteRestate: "restate", WriteHold: "hold", WriteRelease: "release", WriteArm: "arm", WriteWake: "wake"}

func (r *rig) decide(ids []string) {
	for _, id := range ids {
		verdict := r.state.Decide(id, r.now)
		if delete(r.timers, id); verdict.RequeueAfter > 0 {
			r.timers[id] = r.now.Add(verdict.RequeueAfter)
		}
		r.follow(verdict)
	}
	if r.state.Unsettled() {
		r.plan()
	}
}

func (r *rig) follow(verdict Verdict) {
	r.reports = append(r.reports, verdict.Reports...)
	if write := verdict.Write; write != nil {
		r.note(writeNames[write.Kind] + " " + write.Pod.Name)
		r.store(patched(r.pods[write.Pod.Name], write.Patch), write.Subresource()...)
	}
	if snapshot := r.state.Snapshot(); verdict.Record && snapshot != nil {
		r.note("record")
		r.state.Saved(snapshot)
		r.edit(func(w *api.Workflow) {
			metav1.SetMetaDataAnnotation(&w.ObjectMeta, api.AnnotationRecord, snapshot.Text)
		})
	}
}

func (r *rig) plan() {
	plan, pods := r.state.Plan(r.now)
	if plan == nil {
		if len(pods) > 0 {
			r.decide(pods)
		}
		return
	}
	r.note("plan")
	r.workflow = *patched(&r.workflow, plan.Patch)
	r.workflow.Status.Nodes = *patched(&r.workflow.Status.Nodes, append(api.Patch{}, plan.Nodes...))
	r.touch(&r.workflow.ObjectMeta, "")
	ids := r.state.Set(clone(&r.workflow), false, r.sight(true))
	r.follow(r.state.Planned(plan))
	r.decide(append(ids, ""))
}

// until moves the clock on to the given time since the start, firing timers on the way.
func (r *rig) until(elapsed time.Duration) {
	end := r.now.Add(elapsed - r.elapsed())
	for !r.down {
		next, found := "", false
		for id, at := range r.timers {
			if !at.After(end) && (!found || at.Before(r.timers[next]) || at.Equal(r.timers[next]) && id < next) {
				next, found = id, true
			}
		}
		if !found {
			break
		}
		r.now = r.timers[next]
		r.decide([]string{next})
	}
	r.now = end
}

// restart forgets everything that is not in the objects.
func (r *rig) restart() {
	r.state, r.down = New(r), false
	clear(r.timers)
	for _, pod := range r.pods {
		r.state.SetPod(NewPod(pod), r.sight(false))
	}
	r.decide(r.state.Set(clone(&r.workflow), false, r.sight(false)))
}

// first is when the first write of a kind was made, or -1.
func (r *rig) first(what string) time.Duration {
	for _, write := range r.writes {
		if write.what == what {
			return write.at
		}
	}
	return -1
}

func (r *rig) expect(what string, at time.Duration) {
	r.Helper()
	if got := r.first(what); got != at {
		r.Errorf("%q at %s, want %s; all writes: %v", what, got, at, r.writes)
	}
}

func (r *rig) reported(kind ReportKind) (reports []Report) {
	for _, report := range r.reports {
		if report.Kind == kind {
			reports = append(reports, report)
		}
	}
	return reports
}

// single is a workflow of one pod template, with the given annotations.
func single(annotations string) string {
	return "spec: {entrypoint: main, templates: [{name: main, container: {}, metadata: {annotations: {" + annotations + "}}}]}"
}
