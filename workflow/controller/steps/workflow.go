package steps

import (
	"iter"
	"maps"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/serverclock"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// World is everything outside a workflow that bears on its steps.
type World interface {
	// Offset relates the API server's clock to ours.
	Offset() serverclock.Offset
	// HostLost reports whether a Kubernetes node is gone or not Ready.
	HostLost(name string) bool
	// Settings gives the settings in force. It returns another pointer when they change.
	Settings() *Settings
}

// Settings is the configuration of the controller and of its Argo.
type Settings struct {
	// Library must answer from memory. It may be nil.
	Library templates.Library
	Argo    *api.ArgoConfig
	History *api.History
	// DryRun turns every limit into one that only warns.
	DryRun bool
	// ArgoDelay is how long Argo takes to react to a change, or 0 never to wake it early.
	ArgoDelay time.Duration
}

// Sight is when an object was seen.
type Sight struct {
	Now time.Time
	// Witnessed says that the object had just changed. Otherwise it was found as
	// it is, and its clocks come from records and the API server's stamps.
	Witnessed bool
}

// Workflow tracks the steps of one run of a workflow. It is not safe for concurrent use.
type Workflow struct {
	world World
	// object has no nodes: they are in the steps.
	object     *api.Workflow
	compressed bool
	closed     bool

	// root has the workflow's own limits, and encloses the entrypoint.
	root  *Step
	steps map[string]*Step
	// scopes holds the nodes that can enclose others, by name.
	scopes map[string]*Step
	// parked holds the pods that came before their workflow, or that claim a step
	// which has another pod.
	parked map[types.UID]*parkedPod
	// peers holds when a step of each template last stopped being pending.
	peers map[string]time.Time

	resolution *resolution
	record     api.Record
	// unsettled says that Plan has work, or will have after the next change.
	unsettled bool
	// unsaved says that record has expiries which the object lacks.
	unsaved  bool
	reported map[string]bool
	// argoLooks is when Argo's last or next look at the workflow is due, as far as we can tell.
	argoLooks time.Time

	takeoverChecked bool
}

// New starts to track a workflow.
func New(world World) *Workflow {
	return &Workflow{world: world, root: &Step{}, steps: map[string]*Step{}}
}

// Object is the workflow as last seen, without its nodes, or nil.
func (w *Workflow) Object() *api.Workflow { return w.object }

// Root is the step that stands for the workflow as a whole. Its ID is empty.
func (w *Workflow) Root() *Step { return w.root }

// Step finds a step by its ID, or gives nil.
func (w *Workflow) Step(id string) *Step {
	if id == "" {
		return w.root
	}
	return w.steps[id]
}

// Steps yields every step but the root, in no order.
func (w *Workflow) Steps() iter.Seq[*Step] { return maps.Values(w.steps) }

// Live lists the IDs of the root and of the steps that may need a decision.
func (w *Workflow) Live() []string {
	if w.object == nil {
		return nil
	}
	ids := []string{""}
	for id, s := range w.steps {
		if !s.Ended() || s.Pod != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Unsettled reports whether Plan should run again after a change.
func (w *Workflow) Unsettled() bool { return w.unsettled }

// Unsaved reports whether an expiry has yet to be recorded on the workflow.
func (w *Workflow) Unsaved() bool { return w.unsaved }

// Size counts the steps.
func (w *Workflow) Size() int { return len(w.steps) }

// Close ends the run, as the workflow has finished or is gone, and returns the IDs
// of the steps to decide on again.
func (w *Workflow) Close() []string {
	w.closed = true
	return []string{w.root.ID}
}

// Set takes in a version of the workflow, whose status must be unpacked, and
// returns the IDs of the steps to decide on again. compressed says that it was not.
func (w *Workflow) Set(object *api.Workflow, compressed bool, sight Sight) []string {
	before := w.object
	if before != nil && !newer(object.ResourceVersion, before.ResourceVersion) {
		return nil
	}
	if before != nil {
		w.argoNotices(sight)
	}
	if before != nil && before.Status.StartedAt != "" && before.Status.StartedAt != object.Status.StartedAt {
		// argo retry has started another run.
		*w, before = *New(w.world), nil
	}
	slim := *object
	slim.Status.Nodes, slim.ManagedFields = nil, nil
	w.object, w.compressed = &slim, compressed
	w.closed = w.closed || object.Status.Phase.Ended()
	respecified := before == nil || !sameSpec(before, w.object)
	if respecified {
		w.resolution = nil
	}
	if before == nil {
		w.record = object.Record()
	}
	w.record.Run = object.Status.StartedAt

	at := sight.Now
	if !sight.Witnessed {
		at = w.stamped(lastWrite(object.ManagedFields, ""), sight.Now)
	}
	changed := w.setNodes(object.Status.Nodes)
	w.observeRoot(at, sight)
	if respecified {
		changed = w.Live()
	}
	if before == nil && !sight.Witnessed {
		w.recover(at, sight.Now)
		return w.Live()
	}
	changed = append(changed, w.unpark(before == nil)...)
	for _, id := range changed {
		if s := w.steps[id]; s != nil {
			w.observe(s, at)
		}
	}
	return changed
}

func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

// sameSpec reports whether two versions agree on all that limits and pauses come from.
func sameSpec(a, b *api.Workflow) bool {
	for _, rule := range api.Rules() {
		if key := rule.Name.Annotation(); rule.OnWorkflow && a.Annotations[key] != b.Annotations[key] {
			return false
		}
	}
	return a.Status.Phase == b.Status.Phase && maps.Equal(a.Labels, b.Labels) && reflect.DeepEqual(&a.Spec, &b.Spec) &&
		reflect.DeepEqual(a.Status.StoredSpec, b.Status.StoredSpec) && reflect.DeepEqual(a.Status.StoredTemplates, b.Status.StoredTemplates)
}

// stamped is the latest local time of something that the API server stamped in whole seconds.
func (w *Workflow) stamped(stamp, now time.Time) time.Time {
	if stamp.IsZero() {
		return now
	}
	return earlier(w.world.Offset().Latest(stamp.Add(time.Second)), now)
}

// earlier treats zero as unknown.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (w *Workflow) suspended() bool {
	return w.object.Spec.Suspend != nil && *w.object.Spec.Suspend
}

func (w *Workflow) queued() bool { return w.root.begun.IsZero() }

// observeRoot keeps the workflow's own clocks: start is its submission, and
// begun its leaving the queue.
func (w *Workflow) observeRoot(at time.Time, sight Sight) {
	root, status := w.root, &w.object.Status
	if root.start.IsZero() {
		root.start = at
		if !sight.Witnessed && status.StartedAt == "" && !w.suspended() {
			root.start = w.stamped(w.object.CreationTimestamp.Time, at)
		}
	}
	waiting := (status.Phase == "" || status.Phase == api.PhasePending) && !strings.HasPrefix(status.Message, "Waiting for a PVC")
	if !waiting {
		root.begun = earlier(root.begun, at)
	}
	root.pause(w.queued() && w.suspended(), at)
	cause := api.CauseNone
	if w.queued() && status.Phase == api.PhasePending {
		cause = api.CauseLock
	}
	root.setCause(cause, status.Message, at)
}
