package lint

import (
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/explain"
)

// idle says why a limit has nothing to count on this step, or is empty.
func (s *step) idle(limit *explain.Limit) string {
	pod := s.Kind() == api.KindPod
	switch rule := limit.Rule; {
	case s.Kind() == api.KindUnknown:
	case rule.Clock == api.ClockReady && !s.Merged.IsDaemon():
		return "is not a daemon"
	case rule.Cause == api.CauseLock && !s.Locks():
		return "takes no lock"
	case rule.Clock == api.ClockPending && !pod && !s.Locks():
		return "has neither a pod nor a lock"
	case rule.Clock == api.ClockRun && !pod, rule.Clock == api.ClockCause && !s.CanHave(rule.Cause):
		return "has no pod"
	}
	return ""
}

func checkEffect(s *step) {
	for i := range s.Limits {
		limit := &s.Limits[i]
		if why := s.idle(limit); why != "" && s.own(limit) && !limit.Removed() {
			fix := "Remove it."
			if kind := s.Kind(); kind == api.KindDAG || kind == api.KindSteps {
				fix = "Move it to the templates inside, or to templateDefaults."
			}
			s.report(NoEffect, s.at(limit), fix, "%s does nothing on a template that %s", limit.Rule.Name, why)
		}
	}
}

// alongside lists a limit's clock and those that always run while it does.
func (s *step) alongside(rule *api.Rule) []api.Clock {
	clocks := []api.Clock{rule.Clock, api.ClockTotal}
	if rule.Clock != api.ClockTotal || s.Retry == nil {
		clocks = append(clocks, api.ClockAttempt)
	}
	switch {
	case rule.Clock == api.ClockReady:
		clocks = append(clocks, api.ClockRun)
	case rule.Clock == api.ClockCause && rule.Cause != api.CauseNodeLost:
		clocks = append(clocks, api.ClockPending)
	}
	return clocks
}

// checkShadowed reports a limit that another always beats, even when its own
// clock starts as early as it can. A default that a template undercuts is no mistake.
func checkShadowed(s *step) {
	for i := range s.Limits {
		limit := &s.Limits[i]
		if !s.own(limit) || limit.Duration == 0 || s.idle(limit) != "" {
			continue
		}
		rival := s.rival(limit)
		if rival == "" {
			continue
		}
		outcome := "fire first"
		if limit.Reason() == "" {
			outcome = "be reached"
		}
		s.report(NeverFires, s.at(limit), "Shorten it, lengthen the other, or remove it.", "%s can never %s: %s", s.describe(limit), outcome, rival)
	}
}

// rival says what ends the step before a limit can, or is empty.
func (s *step) rival(limit *explain.Limit) string {
	before := func(b explain.Bound, d time.Duration) bool { return b.Finite() && b.Budget < d }
	clock := limit.Rule.Clock
	first := s.Limits.First(limit.Rule.Cause, s.alongside(limit.Rule)...)
	switch {
	case first != nil && first != limit && first.Invalid == nil && first.Duration <= limit.Duration:
		return s.describe(first) + " comes sooner"
	case (clock == api.ClockRun || clock == api.ClockReady) && before(s.Deadline, limit.Duration):
		return "activeDeadlineSeconds stops the pod at " + s.Deadline.String()
	case clock == api.ClockAttempt && s.Kind() == api.KindPod && !s.Merged.IsDaemon() && before(s.Attempt, limit.Duration):
		return "the limits on pending and on running add up to " + s.Attempt.String()
	case !s.plan.Object.Kind.IsTemplate() && s.Scope.Name == "" && before(s.around, limit.Duration):
		return "a limit around the step ends it within " + s.around.String()
	}
	return ""
}
