package explain

import (
	"math"
	"sort"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// Retry is a retryStrategy with its tags substituted.
type Retry struct {
	// Attempts counts the first too. It is 0 if there is no limit, or if that is unknown.
	Attempts int64
	// MaxDuration is unbounded if it is not set.
	MaxDuration Bound

	// gap says why the attempts and backoffs cannot be added up.
	gap        Bound
	wait, most time.Duration
	factor     int64
}

func readRetry(strategy *api.RetryStrategy, vars templates.Vars) *Retry {
	if strategy == nil {
		return nil
	}
	r := &Retry{MaxDuration: unbounded(""), most: forever, factor: 1}
	limit, known := integer(strategy.Limit, vars)
	switch {
	case strategy.Limit == "":
		r.gap = unbounded("can be retried for ever: its retryStrategy has no limit")
	case !known:
		r.gap = unknown("gets its number of retries only at run time")
	default:
		r.Attempts = min(max(limit, 0), math.MaxInt32) + 1
	}
	backoff := strategy.Backoff
	if backoff == nil {
		return r
	}
	r.MaxDuration = seconds(backoff.MaxDuration, vars, "maxDuration")
	if wait := seconds(backoff.Duration, vars, "backoff"); !wait.Unbounded() {
		r.wait, r.gap = wait.Budget, r.gap.plus(Bound{Gap: wait.Gap})
	}
	if most := seconds(backoff.Cap, vars, ""); most.Finite() {
		r.most = most.Budget
	}
	if factor, known := integer(backoff.Factor, vars); known {
		r.factor = max(factor, 1)
	} else if backoff.Factor != "" {
		r.gap = r.gap.plus(unknown("gets its backoff factor only at run time"))
	}
	return r
}

func integer(text api.Scalar, vars templates.Vars) (int64, bool) {
	value, _ := vars.Substitute(string(text))
	return api.Scalar(value).Int()
}

// Backoff adds up the waits before the given number of retries.
func (r *Retry) Backoff(retries int64) time.Duration {
	var sum time.Duration
	for wait := min(r.wait, r.most); retries > 0; retries-- {
		next := min(multiply(wait, r.factor), r.most)
		if next == wait {
			return add(sum, multiply(wait, retries))
		}
		sum, wait = add(sum, wait), next
	}
	return sum
}

// Starting is how many of the attempts can start within a time, if each takes as long as attempt.
func (r *Retry) Starting(within, attempt time.Duration) int64 {
	return int64(sort.Search(int(r.Attempts), func(before int) bool {
		return add(multiply(attempt, int64(before)), r.Backoff(int64(before))) >= within
	}))
}

// repeat is the cost of a retried step, from that of its first attempt, of all
// its attempts, and of the longest.
func (r *Retry) repeat(first, all cost, longest Bound) cost {
	if r.Attempts == 0 {
		all = first
	}
	// Whenever Argo looks at a step in backoff, it sets its timer to the whole
	// wait again, so a wait can take twice its length.
	backoff := r.Backoff(r.Attempts - 1)
	all = all.then(single(exactly(backoff).pad(backoff).plus(r.gap)))
	all.stop = add(all.stop, Reaction)
	// No attempt starts after maxDuration, but the last can take its whole time.
	last := r.MaxDuration.plus(longest).pad(Reaction)
	if r.MaxDuration.Finite() && !longest.Finite() {
		all.elapsed.Gap, all.free.Gap = longest.Gap, longest.Gap
	}
	return all.atMost(last)
}
