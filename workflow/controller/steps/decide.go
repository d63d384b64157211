package steps

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// Verdict is what to do about one step now.
type Verdict struct {
	// Write is the change to make to the step's pod, or nil.
	Write *PodWrite
	// Plan asks for Workflow.Plan to be run, and Record for Workflow.Snapshot to be written.
	Plan, Record bool
	// CloseOutputs says that the step's executor is gone without having reported
	// that it is done, which Argo would wait for.
	CloseOutputs bool
	// Reports are each given once.
	Reports []Report
	// RequeueAfter is when to decide again if nothing changes, or 0 for never.
	RequeueAfter time.Duration
}

func (v *Verdict) wakeAt(at, now time.Time) {
	if wait := at.Sub(now); !at.IsZero() && wait > 0 && (v.RequeueAfter == 0 || wait < v.RequeueAfter) {
		v.RequeueAfter = wait
	}
}

// due is an expiry together with its deadline.
type due struct {
	*api.Expiry
	deadline time.Time
}

// Decide says what to do about a step. Its cost depends on the step's depth, and
// not on the workflow's size.
func (w *Workflow) Decide(id string, now time.Time) Verdict {
	var v Verdict
	if s := w.Step(id); s != nil && w.object != nil && !s.structural() {
		w.decide(s, now, &v)
		w.decideRecord(s, now, &v)
	}
	return v
}

func (w *Workflow) decide(s *Step, now time.Time, v *Verdict) {
	if s.hint != nil && s.cause == s.hint.cause && s.cause != api.CauseNone {
		w.observe(s, now)
		v.wakeAt(s.hintedAt.Add(hintLife), now)
	}
	if s.Pod != nil && s.Pod.Phase == corev1.PodFailed {
		w.decideFailed(s, now, v)
	}
	w.reportPending(s, now, v)
	if w.closed {
		// Argo can be making a pod at the instant that we end its workflow.
		if w.root.expiry != nil && s.Pod != nil && !s.Pod.terminal() {
			v.Write = w.stop(s, due{w.root.expiry, now}, now, v)
		}
		return
	}
	if s.Ended() || s.start.IsZero() {
		// An HTTP result that comes late overwrites the failure.
		w.unsettled = w.unsettled || s.overwritten()
		v.Plan = s.overwritten()
		return
	}

	outer, backstop, blocked := w.above(s, now)
	observed := w.clocksOf(s)
	observed.Outer = backstop
	decision := timeouts.Evaluate(w.Limits(s), &observed, now)
	if decision.RequeueAfter > 0 {
		v.wakeAt(now.Add(decision.RequeueAfter), now)
	}
	w.report(s, &observed, &decision, now, v)

	expired := outer
	if decision.Expired != nil && (outer.Expiry == nil || decision.Deadline.Before(outer.deadline)) {
		expired = w.due(s, s, &decision, now)
	}
	switch pod := s.Pod; {
	case pod == nil:
		v.Plan = expired.Expiry != nil
	case pod.expiry != nil:
		v.Write = w.stop(s, due{Expiry: pod.expiry}, now, v)
	case expired.Expiry != nil:
		v.Write = w.stop(s, expired, now, v)
	case blocked:
		v.Plan = true
	case !pod.held && !decision.Ready && w.HoldsBack(pod):
		v.Write = holdReady(pod)
	case decision.Ready && pod.held && !pod.released && pod.has(func(c container) bool { return !c.init && !c.ready }):
		v.Write = release(pod)
	case w.wakeArgo(s, decision.Deadline, now, v):
		v.Write = w.touch(s, now)
	case decision.ActiveDeadlineSeconds > 0 && !s.armRefused:
		v.Write = arm(pod, decision.ActiveDeadlineSeconds)
	}
	w.unsettled = w.unsettled || v.Plan
}

func (s *Step) overwritten() bool {
	return s.expiry != nil && s.is(api.NodeHTTP, api.NodePlugin) && s.Node.Message != s.expiry.Message
}

// above looks at what encloses a step. It gives the expiry for which the step
// is to be stopped, and the deadline that the kubelet should hold it to.
//
// A step inside a DAG or steps template is stopped only once that is held, or
// Argo would start what depends on it. Until then it is blocked.
func (w *Workflow) above(s *Step, now time.Time) (expired due, backstop timeouts.Backstop, blocked bool) {
	p := s.parent
	if p == nil {
		return due{}, timeouts.Backstop{}, false
	}
	if expiry := p.held; expiry != nil {
		return due{expiry, w.world.Offset().Earliest(expiry.At.Time())}, timeouts.Backstop{}, false
	}
	if p.expiry != nil {
		return due{p.expiry, now}, timeouts.Backstop{}, false
	}
	expired, backstop, blocked = w.above(p, now)
	if expired.Expiry == nil {
		observed := w.Observed(p)
		observed.Outer = backstop
		decision := timeouts.Evaluate(w.Limits(p), &observed, now)
		if backstop = decision.Backstop; decision.Expired != nil && !p.Ended() {
			expired = w.due(p, s, &decision, now)
		}
	}
	if p.boundary() && expired.Expiry != nil {
		return due{}, backstop, true
	}
	return expired, backstop, blocked
}

// due describes the expiry of a limit of s. The message names the cause of the
// step inside it that is being stopped, if s has none of its own.
func (w *Workflow) due(s, inner *Step, decision *timeouts.Decision, now time.Time) due {
	limit := decision.Expired
	cause, detail := s.cause, s.detail
	if cause == api.CauseNone && !s.boundary() && !inner.boundary() {
		cause, detail = inner.cause, inner.detail
	}
	waited := s.waited
	waited.Add(s.cause, now.Sub(s.since))
	return due{deadline: decision.Deadline, Expiry: &api.Expiry{
		Node: s.ID, Step: api.Clip(s.Name(), 200), Template: api.Clip(w.Template(s).Label, 128),
		Reason: limit.Reason(), Limit: limit.Rule.Name, Value: limit.Written(), Source: api.Clip(limit.Source, 160),
		Cause: cause, Message: limit.Message(cause, detail),
		Start: w.millis(s.start), Begun: w.millis(s.begun), At: w.millis(now), Waited: waitedMillis(waited),
	}}
}

// stop picks the write that stops a pod, or nil while the kubelet is at it.
func (w *Workflow) stop(s *Step, expired due, now time.Time, v *Verdict) *PodWrite {
	pod := s.Pod
	lost := s.cause == api.CauseNodeLost
	expiry := *expired.Expiry
	if lost && expiry.Cause != api.CauseNodeLost {
		expiry.Cause = api.CauseNodeLost
		expiry.Message += "; " + timeouts.Describe(s.cause, s.detail)
	}
	serverNow := w.world.Offset().Server(now)
	write := fail(pod, &expiry, serverNow, lost)
	switch {
	case !w.needsGrace(s):
	case pod.expiry == nil || pod.activeDeadline != 1:
		graceful := terminate(pod, &expiry)
		graceful.Fallback, write = write, graceful
	default:
		graceEnd := w.world.Offset().Latest(pod.expiry.At.Time()).Add(pod.grace)
		if v.wakeAt(graceEnd, now); !lost || now.Before(graceEnd) {
			return nil
		}
	}
	if pod.expiry == nil {
		write.Expiry, write.Deadline = &expiry, expired.deadline
	}
	if lost {
		write.LostHost = pod.Host
	}
	return write
}

// needsGrace reports whether a pod has to stay alive, as Argo sees it, until its
// containers have stopped: because it has outputs to save, or because a retry or
// the next holder of its lock would otherwise run beside it.
func (w *Workflow) needsGrace(s *Step) bool {
	pod := s.Pod
	if pod.Phase != corev1.PodPending || pod.has(func(c container) bool { return c.started && w.isMain(s, c) }) {
		return true
	}
	exclusive := s.attempt >= 0 || w.bound(s).template.locks
	return exclusive && pod.has(func(c container) bool { return c.state == running && c.name != argoInit && !isExecutor(c.name) })
}

// backstopSlack is how much sooner than our own deadline the kubelet may enforce
// the same limit, when we learnt of the step's start late.
const backstopSlack = 2 * time.Second

// decideFailed sees a stop through: the message, the outputs and the report.
func (w *Workflow) decideFailed(s *Step, now time.Time, v *Verdict) {
	pod := s.Pod
	expiry := pod.expiry
	unseen := s.Node == nil || !s.Node.Phase.Ended()
	if expiry == nil && pod.reason == "DeadlineExceeded" && unseen {
		expiry = w.backstopped(s, now)
	}
	if expiry == nil {
		return
	}
	if unseen && (pod.expiry == nil || !strings.HasPrefix(pod.message, expiry.Message)) {
		v.Write = fail(pod, expiry, w.world.Offset().Server(now), false)
		v.Write.Kind = WriteRestate
	}
	if pod.expiry == nil {
		return
	}
	killed := pod.has(func(c container) bool {
		return isExecutor(c.name) && c.state == terminated && c.started && c.exitCode != 0
	})
	v.CloseOutputs = !s.outputsClosed && (killed || expiry.Cause == api.CauseNodeLost)
	// A pod's annotation speaks only for its own step, or for one that has no node to fail.
	if expiry.Node == s.ID || expiry.Node == "" && s.parent == w.root && w.overdue(w.root, now) {
		w.reportExpiry(s, expiry, v)
	}
}

// backstopped finds the limit of ours for which the kubelet stopped a pod before we did.
func (w *Workflow) backstopped(s *Step, now time.Time) *api.Expiry {
	for p := s; p != nil && !p.start.IsZero(); p = p.parent {
		observed := w.clocksOf(p)
		limits := w.Limits(p)
		for i := range limits {
			left, counting := timeouts.Left(limits, i, &observed, s.endedAt)
			if limit := &limits[i]; counting && limit.Rule.Backstop && !limit.Warn && left <= backstopSlack {
				return w.due(p, s, &timeouts.Decision{Expired: limit}, earlier(s.endedAt, now)).Expiry
			}
		}
	}
	return nil
}

func (w *Workflow) overdue(s *Step, now time.Time) bool {
	observed := w.clocksOf(s)
	return timeouts.Evaluate(w.Limits(s), &observed, now.Add(backstopSlack)).Expired != nil
}

// Refused notes that the API server will not let a step's pod have a deadline.
func (w *Workflow) Refused(id string) {
	if s := w.steps[id]; s != nil {
		s.armRefused = true
	}
}

// OutputsClosed notes that Verdict.CloseOutputs has been carried out.
func (w *Workflow) OutputsClosed(id string) {
	if s := w.steps[id]; s != nil {
		s.outputsClosed = true
	}
}

// HoldsBack reports whether a pod is a daemon's that has yet to be ready for its min-ready.
func (w *Workflow) HoldsBack(pod *Pod) bool {
	s := w.steps[pod.nodeID]
	if s == nil || s.Pod == nil || s.Pod.UID != pod.UID || pod.released || s.Node != nil && s.Node.Phase != api.PhasePending {
		return false
	}
	for _, limit := range w.Limits(s) {
		if limit.Rule.Name == api.MinReady && !limit.Warn {
			return true
		}
	}
	return false
}
