package steps

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// Plan is one write to a workflow that fails what has no pod to stop.
type Plan struct {
	// Patch applies to the workflow, and only to the version that it was decided
	// from. Nodes applies to status.nodes, and goes into the same write.
	Patch, Nodes api.Patch
	Version      string
	// Compressed says that the nodes stand in status.compressedNodes, and NoNodes
	// that the status has none yet.
	Compressed, NoNodes bool
	// Podless lists nodes that the plan is right to fail only if they have no pod.
	Podless []string
	// Expired lists the limits that this write is the first to enforce.
	Expired []Planned

	failed map[*Step]*api.Expiry
}

// Planned is an expiry in a Plan.
type Planned struct {
	*api.Expiry
	// Deadline is zero if stopping a pod has enforced the limit already.
	Deadline time.Time
}

// enforces notes that the plan enforces a limit over s.
func (p *planner) enforces(expired due, s *Step) {
	if s != nil && s.last != nil && s.last.Pod != nil && s.last.Pod.expiry != nil && s.last.Pod.expiry.Node == expired.Node {
		expired.deadline = time.Time{}
	}
	p.plan.Expired = append(p.plan.Expired, Planned{expired.Expiry, expired.deadline})
}

// planner builds a Plan.
type planner struct {
	*Workflow
	plan    *Plan
	members family
	now     time.Time
	// stamp is now as Argo writes times.
	stamp string
	// children holds the lists of children that the plan changes.
	children map[*Step][]string
}

// Plan says how to change the workflow now, or gives nil. It also gives the IDs of
// the pods' steps that stand under a limit which has run out.
func (w *Workflow) Plan(now time.Time) (*Plan, []string) {
	if w.object == nil || w.closed {
		return nil, nil
	}
	p := planner{
		Workflow: w, plan: &Plan{Version: w.object.ResourceVersion, Compressed: w.compressed, failed: map[*Step]*api.Expiry{}}, members: w.family(),
		now: now, stamp: w.world.Offset().Server(now).Format(time.RFC3339), children: map[*Step][]string{},
	}
	w.unsettled = false
	expired := p.expiredAt(w.root)
	if expired.Expiry != nil && w.queued() {
		p.failQueued(expired)
	} else {
		p.settleAll(expired)
	}
	p.writeChildren()

	var pods []string
	for id, s := range w.steps {
		if w.unsettled && s.Pod != nil && !s.Ended() && s.Pod.expiry == nil {
			if outer, _, _ := w.above(s, now); outer.Expiry != nil {
				pods = append(pods, id)
			}
		}
	}
	if len(p.plan.Patch)+len(p.plan.Nodes) == 0 {
		return nil, pods
	}
	w.unsettled = true
	p.plan.Patch = append(unchanged(&w.object.ObjectMeta), p.plan.Patch...)
	return p.plan, pods
}

// Planned notes that a plan has been written. Give Set the result first, and decide
// on the root afterwards.
func (w *Workflow) Planned(plan *Plan) Verdict {
	var v Verdict
	for s, expiry := range plan.failed {
		s.expiry = expiry
	}
	for _, planned := range plan.Expired {
		if s := w.Step(planned.Node); s != nil {
			w.reportExpiry(s, planned.Expiry, &v)
		}
	}
	return v
}

// expiredAt is the step's own limit that has run out, if any. A step whose work
// is all done has not run out of time, however long Argo takes to notice.
func (p *planner) expiredAt(s *Step) due {
	if s.start.IsZero() {
		return due{}
	}
	observed := p.Observed(s)
	decision := timeouts.Evaluate(p.Limits(s), &observed, p.now)
	if decision.Expired == nil {
		return due{}
	}
	if p.unsettled = true; p.done(s) {
		return due{}
	}
	return p.due(s, s, &decision, p.now)
}

func (p *planner) done(s *Step) bool {
	switch {
	case s == p.root:
		entry := p.steps[p.object.Name]
		if entry == nil || p.queued() {
			return false
		}
		if !p.suspended() {
			return p.done(entry)
		}
		// Argo notices nothing while it is suspended, not even a pod that this limit has failed.
		stopped := entry.Pod != nil && entry.Pod.expiry != nil && entry.Pod.expiry.Node == "" && len(p.steps) == 1
		return entry.Ended() && !stopped
	case s.Ended() || s.structural():
		return true
	case s.last != nil:
		return s.last.succeeded() || s.last.boundary() && !s.last.Ended() && p.done(s.last)
	case !s.boundary():
		return p.daemon(s) && s.Node != nil && s.Node.Phase == api.PhaseRunning && s.parent != p.root
	}
	template := p.Template(s)
	if template.Template == nil {
		return false
	}
	reached := map[string]bool{}
	for _, member := range p.members[s] {
		if !member.hook() && !p.done(member) {
			return false
		}
		reached[callName(s.Name(), member.Name())] = true
	}
	for call := range template.Calls() {
		if !reached[call.Name] {
			return false
		}
	}
	return true
}

// settleAll goes through the entrypoint, under the workflow's own expiry if there
// is one, and through the hooks and exit handlers, under none.
func (p *planner) settleAll(expired due) {
	entry := p.steps[p.object.Name]
	if expired.Expiry != nil {
		before := len(p.plan.Nodes)
		if entry != nil {
			p.settle(entry, expired)
		} else if len(p.steps) == 0 && p.object.Status.OffloadNodeStatusVersion == "" {
			p.failUnstarted(expired)
		}
		// Argo would run no exit handler and never end the workflow.
		if p.suspended() {
			p.plan.Patch = append(p.plan.Patch, api.Remove("/spec/suspend"))
		}
		if len(p.plan.Nodes) > before && !p.knows("") {
			p.enforces(expired, entry)
		}
	} else if entry != nil {
		p.settle(entry, due{})
	}
	var outside []*Step
	for _, s := range p.steps {
		if s.parent == nil && s != entry {
			outside = append(outside, s)
		}
		if s.hold != nil && (s.Ended() || s.held == nil) {
			p.unhold(s, false)
		}
		if s.overwritten() {
			p.setEnd(s, api.PhaseFailed, s.expiry.Message)
		}
	}
	slices.SortFunc(outside, byID)
	for _, s := range outside {
		p.settle(s, due{})
	}
}

// settle plans for a step and all inside it, and reports whether it will be over
// once the plan is written. Steps are failed from the inside out.
func (p *planner) settle(s *Step, expired due) bool {
	if s.Ended() || s.structural() {
		return s.last == nil || s.last.Pod == nil || s.last.Ended()
	}
	if s.Pod != nil {
		return false
	}
	own := false
	if held := s.held; held != nil {
		expired, p.unsettled = due{Expiry: held}, true
	} else if expired.Expiry == nil {
		expired = p.expiredAt(s)
		own = expired.Expiry != nil
	}
	stopped := true
	for _, member := range p.members[s] {
		if member.parent == s && !p.settle(member, expired) {
			stopped = false
		}
	}
	if expired.Expiry == nil || s.Node == nil {
		return false
	}
	before := len(p.plan.Nodes)
	switch {
	case s.boundary():
		stopped = p.drain(s, expired.Expiry, stopped)
	case s.last != nil && s.last.succeeded():
		p.setEnd(s, api.PhaseSucceeded, "")
	case stopped:
		if s.last == nil && s.is(api.NodePod) {
			p.plan.Podless = append(p.plan.Podless, s.ID)
		}
		p.fail(s, expired.Expiry)
	case !own && p.canFailFirst(s):
		p.fail(s, expired.Expiry)
	}
	if own && len(p.plan.Nodes) > before {
		p.enforces(expired, s)
	}
	return stopped
}

// canFailFirst reports whether a retried step can be failed while its attempt is
// still stopping, which leaves Argo no instant in which to start another. The hold
// around it keeps its dependents back, but neither its lock nor its hooks.
func (p *planner) canFailFirst(s *Step) bool {
	return s.last != nil && s.last.Pod != nil && s.parent != nil && s.parent.boundary() && !p.bound(s).template.locks && !p.hasHooks(s.parent)
}

// failQueued ends a workflow that never started. Argo has no way to be asked for
// this, and frees the workflow's place in every queue when it sees it completed.
func (p *planner) failQueued(expired due) {
	const status api.Pointer = "/status"
	object := p.object
	patch := api.Patch{}
	if object.Status.Phase == "" && object.Status.StartedAt == "" && len(object.Status.StoredTemplates) == 0 && object.Status.StoredSpec == nil {
		patch = append(patch, api.Set(status, api.Present{}))
	}
	if object.Status.StartedAt == "" {
		patch = append(patch, api.Set(status.To("startedAt"), p.stamp))
	}
	set := map[string]string{api.ArgoLabelPhase: string(api.PhaseFailed), api.ArgoLabelCompleted: "true"}
	if persistence := &p.world.Settings().Argo.Persistence; persistence.Archive {
		selector, err := metav1.LabelSelectorAsSelector(persistence.ArchiveLabelSelector)
		if persistence.ArchiveLabelSelector == nil || err == nil && selector.Matches(k8slabels.Merge(object.Labels, set)) {
			set[api.ArgoLabelArchiving] = "Pending"
		}
	}
	type condition struct {
		Type   string                 `json:"type"`
		Status metav1.ConditionStatus `json:"status"`
	}
	p.plan.Patch = append(patch,
		api.Set(labels, k8slabels.Merge(object.Labels, set)),
		api.Set(status.To("phase"), api.PhaseFailed),
		api.Set(status.To("message"), expired.Message),
		api.Set(status.To("finishedAt"), p.stamp),
		api.Set(status.To("conditions"), []condition{{Type: "Completed", Status: metav1.ConditionTrue}}))
	p.plan.failed[p.root] = expired.Expiry
	p.enforces(expired, nil)
}

// failUnstarted gives a failed entrypoint to a workflow that was held up before it had one.
func (p *planner) failUnstarted(expired due) {
	name := p.object.Name
	p.plan.NoNodes = true
	p.plan.Nodes = append(p.plan.Nodes, api.Set(api.Pointer("").To(name), api.Node{
		ID: name, Name: name, DisplayName: name, Type: api.NodeSkipped, TemplateName: p.resolved().Spec().Entrypoint,
		Phase: api.PhaseFailed, Message: expired.Message, StartedAt: p.stamp, FinishedAt: p.stamp,
	}))
}
