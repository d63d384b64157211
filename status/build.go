package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// builder turns one tracked workflow into its report.
type builder struct {
	*world
	object  *api.Workflow
	tracker *steps.Workflow
	whole   map[types.UID]*corev1.Pod
	// said holds the latest Degraded Event of each node, and begun when a step of
	// each template last stopped being pending.
	said     map[string]degradation
	begun    map[string]time.Time
	recorded map[string]*api.Expiry
}

func (w *world) workflow(object *api.Workflow) *Workflow {
	b := builder{
		world: w, object: object, tracker: w.track(object), whole: map[types.UID]*corev1.Pod{},
		said: map[string]degradation{}, begun: map[string]time.Time{}, recorded: map[string]*api.Expiry{},
	}
	for _, p := range w.pods[object.UID] {
		b.whole[p.slim.UID] = p.whole
	}
	for _, said := range w.degraded[object.UID] {
		if said.Since >= b.said[said.Node].Since {
			b.said[said.Node] = said
		}
	}
	record := object.Record()
	for i := range record.Expired {
		b.recorded[record.Expired[i].Node] = &record.Expired[i]
	}
	for s := range b.tracker.Steps() {
		if _, begun := s.Started(); begun.After(b.begun[b.tracker.Template(s).Label]) {
			b.begun[b.tracker.Template(s).Label] = begun
		}
	}
	workflow := &Workflow{Namespace: object.Namespace, Step: b.root(), Steps: []*Step{}}
	b.arrange(workflow)
	workflow.listExpired(record.Omitted > 0)
	return workflow
}

func (b *builder) root() Step {
	status, root := &b.object.Status, b.tracker.Root()
	step := Step{Name: b.object.Name, Phase: cmp.Or(status.Phase, api.PhasePending), Message: status.Message}
	step.expiry = newExpiry(b.recorded[""], "")
	if step.expiry == nil && len(status.Nodes) == 0 {
		step.expiry = newExpiry(nil, status.Message)
	}
	created, end := b.object.CreationTimestamp.Time, b.Now
	if status.Phase.Ended() {
		end = cmp.Or(parseTime(status.FinishedAt), end)
	} else {
		step.Cause, step.Detail = root.Cause()
		step.Budgets = b.budgets(root)
	}
	// argo retry starts a run long after the object was created.
	start := cmp.Or(parseTime(status.StartedAt), created)
	if step.Cause != api.CauseNone {
		step.Since = start
	}
	step.Timeline = []Span{{Active, start, later(start, end)}}
	return step
}

// hidden are the nodes that only give the graph its shape, or never ran.
var hidden = []api.NodeType{api.NodeStepGroup, api.NodeTaskGroup, api.NodeContainer, api.NodeSkipped}

// arrange lists the steps as a tree, neighbours in the order in which they started.
func (b *builder) arrange(workflow *Workflow) {
	shown := map[*steps.Step]*Step{}
	for s := range b.tracker.Steps() {
		if s.Node == nil || !slices.Contains(hidden, s.Node.Type) {
			shown[s] = b.step(s)
		}
	}
	for s, step := range shown {
		parent := cmp.Or(shown[s.Parent()], &workflow.Step)
		if parent.children, step.Parent = append(parent.children, step), parent.ID; parent.ID == "" {
			continue
		}
		// A retried step only mirrors the cause of its attempt.
		parent.encloses, parent.Cause, parent.Detail, parent.Since, parent.Degraded = true, api.CauseNone, "", time.Time{}, false
		parent.Timeline = []Span{{Active, parent.Timeline[0].From, parent.Timeline[len(parent.Timeline)-1].To}}
	}
	var list func(parent *Step)
	list = func(parent *Step) {
		slices.SortFunc(parent.children, func(a, b *Step) int {
			return cmp.Or(a.Timeline[0].From.Truncate(time.Second).Compare(b.Timeline[0].From.Truncate(time.Second)),
				cmp.Compare(a.Template, b.Template), len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
		})
		for _, child := range parent.children {
			workflow.Steps = append(workflow.Steps, child)
			list(child)
		}
	}
	list(&workflow.Step)
}

func (b *builder) step(s *steps.Step) *Step {
	step := &Step{ID: s.ID, Template: b.tracker.Template(s).Label, Phase: phase(s)}
	step.Name = b.name(s, step.Template)
	if s.Node != nil {
		step.Message = s.Node.Message
	}
	if step.Phase.Ended() || b.recorded[s.ID] != nil {
		step.expiry = newExpiry(b.recorded[s.ID], step.Message)
	}
	if !step.Phase.Ended() && !b.object.Status.Phase.Ended() {
		step.Budgets = b.budgets(s)
		b.cause(s, step)
	}
	step.Timeline = b.timeline(s, step)
	return step
}

// phase goes by the pod, which is up to ten seconds ahead of Argo's node.
func phase(s *steps.Step) api.Phase {
	switch {
	case s.Node != nil && (s.Pod == nil || s.Node.Phase.Ended()):
		return cmp.Or(s.Node.Phase, api.PhasePending)
	case s.Pod == nil, s.Pod.Phase == "", s.Pod.Phase == corev1.PodUnknown:
		return api.PhasePending
	}
	return api.Phase(s.Pod.Phase)
}

func (b *builder) name(s *steps.Step, template string) string {
	name := s.Name()
	if parent := s.Parent(); parent != nil && parent.Node != nil && parent.Node.Type == api.NodeRetry {
		if number, err := strconv.Atoi(strings.Trim(strings.TrimPrefix(name, parent.Name()), "()")); err == nil {
			return fmt.Sprintf("attempt %d", number+1)
		}
	}
	if name == b.object.Name {
		return cmp.Or(template, name)
	}
	if s.Node != nil {
		name = cmp.Or(s.Node.DisplayName, name)
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, b.object.Name), ".")
}

func (b *builder) budgets(s *steps.Step) []Budget {
	limits, observed := b.tracker.Limits(s), b.tracker.Observed(s)
	var budgets []Budget
	for i := range limits {
		limit := &limits[i]
		budget := Budget{Limit: limit.Rule.Name, Value: limit.Written(), Source: limit.Source, Warn: limit.Warn}
		if left, counting := timeouts.Left(limits, i, &observed, b.Now); counting && limit.Reason() != "" {
			budget.Left, budget.Close = new(Seconds(left)), left <= limit.Duration/5
		}
		budgets = append(budgets, budget)
	}
	slices.SortStableFunc(budgets, func(a, b Budget) int {
		never := new(Seconds(2 * api.MaxDuration))
		return cmp.Compare(*cmp.Or(a.Left, never), *cmp.Or(b.Left, never))
	})
	return budgets
}

// cause fills in why a step waits. The tracker knows only the latest that the
// wait can have begun; Argo's node and Events may know better.
func (b *builder) cause(s *steps.Step, step *Step) {
	step.Cause, step.Detail = s.Cause()
	said, reported := b.said[s.ID]
	if reported && b.Hosts == nil && said.Cause == api.CauseNodeLost && s.Pod != nil {
		step.Cause, step.Detail = said.Cause, "node "+s.Pod.Host+" was reported gone or not Ready"
	}
	if step.Cause == api.CauseNone {
		return
	}
	step.Since = cmp.Or(b.tracker.Observed(s).Clocks[api.ClockCause], b.Now)
	if s.Pod == nil && s.Node != nil {
		step.Since = earlier(step.Since, parseTime(s.Node.StartedAt))
	} else if s.Pod != nil && (step.Cause == api.CauseImagePull || step.Cause == api.CauseConfig) {
		step.Since = earlier(step.Since, b.failingSince(s.Pod.UID))
	} else if s.Pod != nil && step.Cause == api.CauseUnschedulable && len(b.whole[s.Pod.UID].ManagedFields) == 0 {
		// The controller clears a pod's stamps shortly before its limit.
		step.Since = earlier(step.Since, scheduling(b.whole[s.Pod.UID]).LastTransitionTime.Time)
	}
	at := b.tracker.DegradedAt(s)
	step.Degraded = !at.IsZero() && !b.Now.Before(at)
	stale := said.reported.Before(parseTime(b.object.Status.StartedAt))
	if reported && said.Cause == step.Cause && !stale {
		step.Since = earlier(step.Since, said.Since.Time())
		moving := step.Cause.IsCapacity() && b.begun[step.Template].After(said.reported)
		step.Degraded = step.Degraded || !moving
	}
}

// parseTime reads one of Argo's timestamps, or gives zero.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t
}

// earlier treats zero as unknown.
func earlier(a, b time.Time) time.Time {
	return slices.MinFunc([]time.Time{cmp.Or(a, b), cmp.Or(b, a)}, time.Time.Compare)
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
