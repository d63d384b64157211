package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// maxVaried is the most attempts that are worked out one by one, which it takes
// when a limit uses {{retries}}.
const maxVaried = 100

// step works out a template for one set of inputs.
func (w *walker) step(t *template, f frame) *Step {
	s := &Step{Found: t.Found, Merged: &t.merged, Retry: readRetry(t.merged.RetryStrategy, f.vars), Deadline: unbounded("")}
	body := w.body(s, f)
	attempt := func(number int) (Limits, cost) {
		f.vars["retries"] = strconv.Itoa(number)
		limits := bindLimits(t.settings, f.vars, w.plan.Obstacle != nil)
		return limits, s.attempt(limits, body)
	}
	var first cost
	s.Limits, first = attempt(0)
	s.cost = first
	if s.Retry != nil {
		all, longest := first.times(s.Retry.Attempts), first
		if slices.ContainsFunc(t.settings, func(s templates.Setting) bool { return strings.Contains(s.Text, "retries") }) {
			all = first
			for number := 1; int64(number) < min(s.Retry.Attempts, maxVaried); number++ {
				_, next := attempt(number)
				all, longest = all.then(next), longest.beside(next)
			}
			if s.Retry.Attempts > maxVaried || s.Retry.Attempts == 0 {
				vague := single(unknown("has a limit that changes with each of too many attempts"))
				all, longest = all.then(vague), longest.then(vague)
			}
		}
		s.cost = s.Retry.repeat(first, all, longest.elapsed)
	}
	s.Cap = s.Limits.bound("", api.CauseNone, api.ClockAttempt, api.ClockTotal)
	s.cost = s.cost.within(s.Limits.bound("", api.CauseNone, api.ClockTotal))
	if wait := s.expectedWait(); !wait.Finite() {
		s.cost = single(wait).then(s.cost)
	}
	s.Attempt, s.Worst = first.elapsed, s.cost.elapsed
	return s
}

// body is the cost of what a template does, apart from its limits. For a pod
// that is only how long it takes to stop.
func (w *walker) body(s *Step, f frame) cost {
	var c cost
	switch s.Kind() {
	case api.KindPod:
		c.stop = w.readPod(s, f.vars)
	case api.KindSuspend:
		c = single(unbounded("waits until it is resumed"))
		if text := s.Suspend.Duration; text != "" {
			c = single(seconds(text, f.vars, "suspend duration"))
		}
	case api.KindAgent:
		c = single(unbounded("can wait for Argo's agent for ever: it has no timeout"))
	case api.KindSteps, api.KindDAG:
		c = w.composite(s, f)
	default:
		c = single(unknown("has a type of template that this release does not know"))
	}
	c.stop = add(c.stop, Reaction)
	return c
}

// attempt is the cost of one attempt under the given limits.
func (s *Step) attempt(limits Limits, body cost) cost {
	c := body.pad(Reaction)
	if s.Kind() == api.KindPod {
		c = single(s.podTime(limits).pad(body.stop))
		c.stop = body.stop
	} else if s.Locks() {
		c = single(limits.bound("can wait for its lock for ever", api.CauseLock, api.ClockPending)).then(c)
	}
	return c.within(limits.bound("", api.CauseNone, api.ClockAttempt))
}

// podTime is how long a pod can hold up what depends on it.
func (s *Step) podTime(limits Limits) Bound {
	pending := limits.bound("can stay pending for ever: it has no pending-timeout or timeout", api.CauseNone, api.ClockPending)
	why := "can run for ever: it has no run-timeout or timeout"
	if s.Merged.IsDaemon() {
		if ready := limits.Get(api.MinReady); ready == nil || ready.Warn {
			return pending
		}
		why = "can keep losing readiness before its min-ready is over: it has no run-timeout or timeout"
	}
	running := limits.bound(why, api.CauseNone, api.ClockRun).AtMost(s.Deadline)
	if pending.Unbounded() && running.Unbounded() {
		return unbounded("can stay pending or run for ever: it has no timeout")
	}
	return pending.plus(running)
}

// Locks reports whether the step takes a lock.
func (s *Step) Locks() bool { return s.Merged.Synchronization != nil }

// CanHave reports whether the step can have a cause at all.
func (s *Step) CanHave(cause api.Cause) bool {
	if cause == api.CauseLock {
		return s.Locks()
	}
	return s.Kind() == api.KindPod
}

// expectedWait is the wait that counts against none of the step's limits.
func (s *Step) expectedWait() Bound {
	for i := range s.Limits {
		if limit := &s.Limits[i]; limit.Expected && s.CanHave(limit.Rule.Cause) {
			return unbounded("can wait for ever, since " + string(limit.Rule.Name) + " is expected (" + api.Clip(limit.Source, 160) + ")")
		}
	}
	return Bound{}
}

// kindNames names the kinds of template.
var kindNames = map[api.Kind]string{
	api.KindUnknown: "unknown", api.KindPod: "pod", api.KindAgent: "agent",
	api.KindSuspend: "suspend", api.KindDAG: "dag", api.KindSteps: "steps",
}
