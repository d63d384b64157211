package timeouts

import (
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// DegradedAt is when a step is Degraded if its cause lasts, or zero if that
// cause never makes it so. inertia is how long a cause has to last, and
// peerStarted when a step of the same fan-out last started, or zero.
func DegradedAt(limits []Limit, step *Observed, inertia time.Duration, peerStarted time.Time) time.Time {
	since := step.Clocks[api.ClockCause]
	if step.Cause == api.CauseNone || step.Cause == api.CauseInit || since.IsZero() || !step.PausedAt.IsZero() {
		return time.Time{}
	}
	if _, expected := excuse(limits, step, since); expected {
		return time.Time{}
	}
	if step.Cause.IsCapacity() && peerStarted.After(since) {
		since = peerStarted
	}
	return since.Add(inertia)
}
