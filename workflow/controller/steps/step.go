package steps

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// Step is a node of a workflow, its pod, and its clocks.
type Step struct {
	// ID is the node's id.
	ID string
	// Node is nil until Argo has recorded the step, which may be after it made the pod.
	Node *api.Node
	Pod  *Pod

	parent *Step
	// attempt is the step's number among the attempts of its parent, or -1.
	attempt int
	// last is the latest attempt of a step that is retried.
	last *Step
	// hold is the node that keeps Argo from going on inside an expired step.
	hold *api.Node
	// held is the expiry that hold stands for. It is nil if that is from another run.
	held *api.Expiry

	clocks
	detail string
	// podSince is when the pod appeared, and idleSince when it last lost a cause
	// while it was off a node.
	podSince, idleSince time.Time
	// boundAfter is the earliest that the pod can have been bound.
	boundAfter time.Time
	readySince time.Time
	endedAt    time.Time
	// unexplained is time off a node for which no cause was seen.
	unexplained time.Duration
	hint        *Hint
	hintedAt    time.Time
	// podEnded outlasts the pod, whose removal can be seen before Argo's update of the node.
	podEnded corev1.PodPhase

	limits boundLimits
	// saved is the clocks as the workflow's record has them.
	saved clocks
	// expiry is set once the step's node has been failed.
	expiry *api.Expiry
	// degradedSince is the start of the cause that has been reported, and episodes counts such reports.
	degradedSince time.Time
	episodes      int
	// These note what is done once.
	counted, armRefused, outputsClosed bool
}

// clocks is the part of a step that a record can hold.
type clocks struct {
	start time.Time
	// begun is when the step stopped being pending, and running when its first
	// main container started.
	begun, running time.Time
	cause          api.Cause
	since          time.Time
	pausedAt       time.Time
	waited         timeouts.Waits
}

// Name is the name of the step's node.
func (s *Step) Name() string {
	switch {
	case s.Node != nil:
		return s.Node.Name
	case s.Pod != nil:
		return s.Pod.nodeName
	}
	return ""
}

// Parent is the step that encloses this one. It is nil for a hook or an exit handler.
func (s *Step) Parent() *Step { return s.parent }

// Started is when the step started, and Begun when it stopped being pending. Either may be zero.
func (s *Step) Started() (started, begun time.Time) { return s.start, s.begun }

// Cause is why the step is not making progress, with what the cluster says about it.
func (s *Step) Cause() (api.Cause, string) { return s.cause, s.detail }

// Ended reports whether the step is over, whether or not Argo has noticed.
func (s *Step) Ended() bool {
	return s.podEnded != "" || s.Node != nil && s.Node.Phase.Ended()
}

func (s *Step) succeeded() bool {
	if s.podEnded != "" {
		return s.podEnded == corev1.PodSucceeded
	}
	return s.Node != nil && s.Node.Phase == api.PhaseSucceeded
}

func (s *Step) is(types ...api.NodeType) bool {
	return s.Node != nil && slices.Contains(types, s.Node.Type)
}

func (s *Step) boundary() bool { return s.is(api.NodeDAG, api.NodeSteps) }

// structural marks nodes that only give the graph its shape, and have no limits.
func (s *Step) structural() bool {
	return s.is(api.NodeStepGroup, api.NodeTaskGroup, api.NodeContainer, api.NodeSkipped)
}

func (s *Step) hook() bool {
	return s.attempt < 0 && s.Node != nil && s.Node.NodeFlag != nil && s.Node.NodeFlag.Hooked
}

// reached reports whether Argo has got to the node. A memoized resubmit makes
// nodes ahead of time, with no start or with an end.
func (s *Step) reached() bool {
	cause, _ := nodeCause(s.Node)
	return s.Node.Phase == api.PhaseRunning || cause != api.CauseNone || s.Node.StartedAt != "" && s.Node.FinishedAt == ""
}

// awaitsArgo reports whether only Argo can move the step on.
func (s *Step) awaitsArgo() bool {
	if s.last != nil {
		return s.last.Ended() || s.last.awaitsArgo()
	}
	return s.Pod == nil && (s.cause == api.CauseLock || s.is(api.NodePod, api.NodeRetry))
}

// observe brings a step's clocks up to date with a change seen at the given time.
func (w *Workflow) observe(s *Step, at time.Time) {
	if s.structural() {
		return
	}
	if s.start.IsZero() && s.Node != nil && !w.queued() && !s.Ended() && s.reached() {
		s.start = at
	}
	if s.start.IsZero() {
		return
	}
	cause, detail := w.causeOf(s, at)
	s.pause(false, at)
	if (cause == api.CauseUnschedulable || cause == api.CauseGated) && s.cause == api.CauseNone && !s.idleSince.IsZero() {
		// The pod was waiting before we heard why.
		s.waited.Add(cause, max(0, at.Sub(s.idleSince)))
	}
	if cause != s.cause {
		s.idleSince = at
	}
	s.setCause(cause, detail, at)
	s.pause(w.suspended() && !s.Ended() && s.awaitsArgo(), at)

	if s.Ended() {
		s.endedAt = earlier(s.endedAt, at)
	} else {
		s.endedAt = time.Time{}
		w.observeProgress(s, at)
		// Whatever encloses a step started no later than it did.
		for p := s.parent; p != nil && p != w.root && s.pausedAt.IsZero(); p = p.parent {
			p.start = earlier(p.start, s.start)
		}
	}
	if s.attempt >= 0 && s.parent.last == s {
		w.observe(s.parent, at)
	}
}

func (w *Workflow) causeOf(s *Step, at time.Time) (api.Cause, string) {
	switch pod := s.Pod; {
	case s.Ended():
	case s.last != nil:
		return s.last.cause, s.last.detail
	case pod == nil && s.Node != nil:
		return nodeCause(s.Node)
	case pod == nil:
	case pod.Host != "" && w.world.HostLost(pod.Host):
		return api.CauseNodeLost, "node " + pod.Host + " is gone or not Ready"
	case pod.cause == api.CauseNone && pod.preparing && s.hint != nil && at.Sub(s.hintedAt) < hintLife:
		return s.hint.cause, s.hint.detail
	default:
		return pod.cause, pod.detail
	}
	return api.CauseNone, ""
}

func (w *Workflow) observeProgress(s *Step, at time.Time) {
	pod := s.Pod
	begun := s.Node != nil && s.Node.Phase == api.PhaseRunning && s.Node.Type == api.NodePod
	if pod == nil {
		// Only a lock holds up a step that needs no pod.
		begun = begun || !s.is(api.NodePod, api.NodeRetry) && s.cause == api.CauseNone
	} else {
		begun = begun || pod.Phase == corev1.PodRunning && (pod.ready || !w.daemon(s))
		if s.running.IsZero() && pod.has(func(c container) bool { return c.started && w.isMain(s, c) }) {
			s.running = at
		}
	}
	if pod == nil || !pod.ready {
		s.readySince = time.Time{}
	} else if s.readySince.IsZero() {
		s.readySince = at
	}
	if begun && s.begun.IsZero() {
		s.begun = at
		w.peerBegan(s, at)
	}
}

// peerBegan notes that a step of some fan-out has got going.
func (w *Workflow) peerBegan(s *Step, at time.Time) {
	if s.Name() == w.object.Name {
		return
	}
	if w.peers == nil {
		w.peers = map[string]time.Time{}
	}
	if key := w.Template(s).Label; at.After(w.peers[key]) {
		w.peers[key] = at
	}
}

func (s *Step) setCause(cause api.Cause, detail string, at time.Time) {
	if !s.pausedAt.IsZero() {
		at = s.pausedAt
	}
	if s.detail = detail; cause == s.cause {
		return
	}
	s.waited.Add(s.cause, max(0, at.Sub(s.since)))
	if s.cause, s.since = cause, at; cause == api.CauseNone {
		s.since, s.detail = time.Time{}, ""
	}
}

// pause stops the step's clocks, or starts them again where they stood.
func (s *Step) pause(paused bool, at time.Time) {
	switch {
	case paused && s.pausedAt.IsZero():
		s.pausedAt = at
	case !paused && !s.pausedAt.IsZero():
		length := max(0, at.Sub(s.pausedAt))
		s.start, s.pausedAt = s.start.Add(length), time.Time{}
		if !s.since.IsZero() {
			s.since = s.since.Add(length)
		}
	}
}

// Observed is the evaluator's view of a step, without what encloses it.
func (w *Workflow) Observed(s *Step) timeouts.Observed {
	if s.Ended() || s.start.IsZero() || w.closed {
		return timeouts.Observed{}
	}
	return w.clocksOf(s)
}

func (w *Workflow) clocksOf(s *Step) timeouts.Observed {
	o := timeouts.Observed{Cause: s.cause, Waited: s.waited, PausedAt: s.pausedAt}
	o.Clocks[api.ClockCause] = s.since
	if s == w.root {
		if o.Clocks[api.ClockWorkflow] = s.begun; w.queued() {
			o.Clocks[api.ClockQueue] = s.start
		}
		return o
	}
	start := s.start
	if s.attempt < 0 {
		o.Clocks[api.ClockTotal] = start
	} else if lock := s.parent.waited.Of(api.CauseLock); s.attempt == 0 && lock > 0 {
		// The retried step waited for its lock on behalf of the first attempt.
		start = earlier(start, s.parent.start)
		o.Waited.Add(api.CauseLock, lock)
	}
	if s.last == nil {
		if o.Clocks[api.ClockAttempt] = start; s.begun.IsZero() {
			o.Clocks[api.ClockPending] = start
		}
	}
	if s.unexplained > 0 {
		o.Waited.Add(w.likeliestWait(s), s.unexplained)
	}
	if pod := s.Pod; pod != nil {
		if pod.has(func(c container) bool { return c.state != terminated && w.isMain(s, c) }) {
			o.Clocks[api.ClockRun] = s.running
		}
		o.Clocks[api.ClockReady], o.ActiveDeadlineSeconds = s.readySince, pod.activeDeadline
		if !pod.startTime.IsZero() {
			o.OnNodeSince = s.boundAfter
		}
	}
	return o
}

// likeliestWait picks the cause of an unseen wait off a node, in the step's favour.
func (w *Workflow) likeliestWait(s *Step) api.Cause {
	ungated := s.Pod != nil && s.Pod.neverGated
	if !ungated && slices.ContainsFunc(w.Limits(s), func(l timeouts.Limit) bool { return l.Expected && l.Rule.Cause == api.CauseGated }) {
		return api.CauseGated
	}
	return api.CauseUnschedulable
}
