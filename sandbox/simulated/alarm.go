package simulated

import "time"

// An alarm keeps the earliest of the times that it is set to. The zero value never rings.
type alarm struct{ at time.Time }

// set ignores the zero time.
func (a *alarm) set(at time.Time) {
	if !at.IsZero() && (!a.isSet() || at.Before(a.at)) {
		a.at = at
	}
}

func (a alarm) isSet() bool { return !a.at.IsZero() }

func (a alarm) isDue(now time.Time) bool { return a.isSet() && !now.Before(a.at) }

// A backoff spaces the attempts at something that keeps failing.
type backoff struct {
	delay time.Duration
	until time.Time
}

// fail doubles the delay, within the bounds.
func (b *backoff) fail(now time.Time, shortest, longest time.Duration) {
	b.delay = min(max(2*b.delay, shortest), longest)
	b.until = now.Add(b.delay)
}
