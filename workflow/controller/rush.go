package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A rush is a run of stops with no pause of rushPause between them. Chores wait
// for its end, since the API server's time is what stops are short of, but not
// for longer than rushPatience from its start.
const (
	rushPause    = 100 * time.Millisecond
	rushPatience = 30 * time.Second
)

// rush knows whether steps are being stopped.
type rush struct {
	mu           sync.Mutex
	underWay     int
	since, until time.Time
}

// stop notes a stop, until the function that it returns is called.
func (r *rush) stop() (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); r.underWay == 0 && now.After(r.until) {
		r.since = now
	}
	r.underWay++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.underWay--
		r.until = time.Now().Add(rushPause)
	}
}

func (r *rush) holdsUp(now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (r.underWay > 0 || now.Before(r.until)) && now.Sub(r.since) < rushPatience
}

// giveWay returns when a chore may go ahead.
func (r *rush) giveWay(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, rushPause/2, true, func(context.Context) (bool, error) { return !r.holdsUp(time.Now()), nil })
}
