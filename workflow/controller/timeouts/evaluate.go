package timeouts

import (
	"math"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// RevocableWindow is how much of a revocable limit may remain when it becomes
// an activeDeadlineSeconds.
const RevocableWindow = 5 * time.Minute

// Decision is what to do about a step now. Its pointers point into the limits
// that Evaluate was given.
type Decision struct {
	// Expired is the limit that ran out first, or nil.
	Expired *Limit
	// WouldExpire is the same for the limits that only warn.
	WouldExpire *Limit
	// Deadline is when Expired ran out or, if nothing has, when the next
	// enforced limit will. It is zero if no such limit is counting.
	Deadline time.Time
	// Ready says that a daemon is ready, and has been for its min-ready.
	Ready bool
	// ActiveDeadlineSeconds is the value to give the pod, or 0 to leave it alone.
	// It is below the pod's present value, and cannot fire before a limit.
	ActiveDeadlineSeconds int64
	// RequeueAfter is when the decision changes if the step does not, or 0 for never.
	RequeueAfter time.Duration
	// Backstop goes into Observed.Outer of the steps that this one encloses.
	Backstop Backstop
}

// Evaluate decides on a step. A limit has expired from the instant of its
// deadline, and never before. It does not allocate.
func Evaluate(limits []Limit, step *Observed, now time.Time) Decision {
	decision := Decision{Backstop: step.Outer, Ready: !step.Clocks[api.ClockReady].IsZero()}
	paused := !step.PausedAt.IsZero()
	if paused {
		now = step.PausedAt
	}
	excused, waiting := excuse(limits, step, now)

	var first *Limit
	var soonest, soonestWarning time.Duration
	for i := range limits {
		limit := &limits[i]
		left, counting := remaining(limit, step, now, excused)
		if !counting {
			continue
		}
		if left > 0 {
			if paused || waiting && limit.Rule.SpansWaits {
				continue
			}
			decision.wakeAfter(left)
		}
		switch {
		case limit.Reason() == "":
			decision.Ready = decision.Ready && (left <= 0 || limit.Warn)
		case limit.Warn:
			if left <= 0 && (decision.WouldExpire == nil || left < soonestWarning) {
				decision.WouldExpire, soonestWarning = limit, left
			}
		default:
			if first == nil || left < soonest {
				first, soonest = limit, left
			}
			if limit.Rule.Backstop {
				decision.Backstop.tighten(limit, now.Add(left))
			}
		}
	}
	if first != nil {
		decision.Deadline = now.Add(soonest)
		if soonest <= 0 {
			decision.Expired, decision.RequeueAfter = first, 0
			return decision
		}
	}
	if !step.OnNodeSince.IsZero() {
		decision.armKubelet(step, now)
	}
	return decision
}

// Left is how much of limits[i] remains, negative once it is overdue. It is
// false if the limit's clock is not running.
func Left(limits []Limit, i int, step *Observed, now time.Time) (time.Duration, bool) {
	if !step.PausedAt.IsZero() {
		now = step.PausedAt
	}
	excused, _ := excuse(limits, step, now)
	return remaining(&limits[i], step, now, excused)
}

func remaining(limit *Limit, step *Observed, now time.Time, excused time.Duration) (time.Duration, bool) {
	if limit.Invalid != nil {
		return 0, true
	}
	rule := limit.Rule
	start := step.Clocks[rule.Clock]
	if limit.Duration == 0 || start.IsZero() || rule.Clock == api.ClockCause && rule.Cause != step.Cause {
		return 0, false
	}
	left := limit.Duration - now.Sub(start)
	if rule.SpansWaits {
		left += excused
	}
	return left, true
}

// excuse adds up the expected waits, and says whether the step is in one.
func excuse(limits []Limit, step *Observed, now time.Time) (excused time.Duration, waiting bool) {
	for i := range limits {
		if !limits[i].Expected {
			continue
		}
		cause := limits[i].Rule.Cause
		excused += step.Waited.Of(cause)
		if since := step.Clocks[api.ClockCause]; cause == step.Cause && !since.IsZero() {
			excused += max(0, now.Sub(since))
			waiting = true
		}
	}
	return excused, waiting
}

func (b *Backstop) tighten(limit *Limit, deadline time.Time) {
	if limit.Revocable {
		b.Revocable = earliest(b.Revocable, deadline)
	} else {
		b.Final = earliest(b.Final, deadline)
	}
}

func (d *Decision) wakeAfter(wait time.Duration) {
	if d.RequeueAfter == 0 || wait < d.RequeueAfter {
		d.RequeueAfter = wait
	}
}

func (d *Decision) armKubelet(step *Observed, now time.Time) {
	deadline := d.Backstop.Final
	if revocable := d.Backstop.Revocable; !revocable.IsZero() {
		if wait := revocable.Sub(now) - RevocableWindow; wait > 0 {
			d.wakeAfter(wait)
		} else {
			deadline = earliest(deadline, revocable)
		}
	}
	if deadline.IsZero() {
		return
	}
	seconds := ActiveDeadlineSeconds(deadline.Sub(step.OnNodeSince))
	if step.ActiveDeadlineSeconds == 0 || seconds < step.ActiveDeadlineSeconds {
		d.ActiveDeadlineSeconds = seconds
	}
}

// ActiveDeadlineSeconds is the least value that gives a pod the whole of budget.
// The kubelet counts from a start time cut to whole seconds, which costs one
// second more than rounding up.
func ActiveDeadlineSeconds(budget time.Duration) int64 {
	budget = min(max(budget, 0), api.MaxDuration)
	return min(int64((budget+time.Second-1)/time.Second)+1, math.MaxInt32)
}
