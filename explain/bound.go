package explain

import (
	"fmt"
	"math"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Bound is the longest that something can take. The zero Bound is no time at all.
type Bound struct {
	// Budget is the plain sum of limits and backoffs. Padded also has grace
	// periods and Argo's delays. Neither means anything if there is a Gap.
	Budget, Padded time.Duration
	Gap            *Gap
}

// Gap is why a Bound has no figure.
type Gap struct {
	// Unknown says that there may be a bound, but that the files do not tell it.
	Unknown bool
	// Step is the path to the step at fault, from what the Bound is about.
	Step string
	// Why says what the step does, such as "can stay pending for ever".
	Why string
}

func unbounded(why string) Bound { return Bound{Gap: &Gap{Why: why}} }

func unknown(format string, args ...any) Bound {
	return Bound{Gap: &Gap{Unknown: true, Why: fmt.Sprintf(format, args...)}}
}

func exactly(d time.Duration) Bound { return Bound{Budget: d, Padded: d} }

// Finite reports whether the bound has a figure.
func (b Bound) Finite() bool { return b.Gap == nil }

// Unbounded reports whether there is known to be no bound.
func (b Bound) Unbounded() bool { return b.Gap != nil && !b.Gap.Unknown }

// Allowance is what grace periods and Argo's delays can add to the budget.
func (b Bound) Allowance() time.Duration { return b.Padded - b.Budget }

// String is the budget, "unbounded" or "unknown".
func (b Bound) String() string {
	switch {
	case b.Unbounded():
		return "unbounded"
	case !b.Finite():
		return "unknown"
	case b.Budget == forever:
		return "centuries"
	}
	return api.FormatDuration(b.Budget)
}

// String names the step and what it does.
func (g *Gap) String() string {
	if g.Step == "" {
		return "the workflow " + g.Why
	}
	return "step " + api.Clip(g.Step, 300) + " " + g.Why
}

// forever is where sums stop growing.
const forever time.Duration = math.MaxInt64

func add[T ~int64](a, b T) T { return min(a, math.MaxInt64-b) + b }

func multiply[T ~int64](a T, n int64) T {
	if n != 0 && int64(a) > math.MaxInt64/n {
		return math.MaxInt64
	}
	return a * T(n)
}

// worseGap prefers what is known to be unbounded, and then the first.
func worseGap(a, b Bound) *Gap {
	if a.Finite() || b.Unbounded() && !a.Unbounded() {
		return b.Gap
	}
	return a.Gap
}

func (b Bound) plus(other Bound) Bound {
	return Bound{add(b.Budget, other.Budget), add(b.Padded, other.Padded), worseGap(b, other)}
}

func (b Bound) pad(d time.Duration) Bound { return b.plus(Bound{Padded: d}) }

func (b Bound) times(n int64) Bound {
	if n == 0 {
		return Bound{}
	}
	return Bound{multiply(b.Budget, n), multiply(b.Padded, n), b.Gap}
}

// AtLeast is the longer of two bounds.
func (b Bound) AtLeast(other Bound) Bound {
	return Bound{max(b.Budget, other.Budget), max(b.Padded, other.Padded), worseGap(b, other)}
}

// AtMost is the shorter of two bounds.
func (b Bound) AtMost(limit Bound) Bound {
	switch {
	case b.Finite() && limit.Finite():
		return Bound{Budget: min(b.Budget, limit.Budget), Padded: min(b.Padded, limit.Padded)}
	case limit.Finite(), b.Unbounded() && !limit.Unbounded():
		return limit
	}
	return b
}

func (b Bound) exceeds(other Bound) bool {
	if b.Finite() && other.Finite() {
		return b.Budget > other.Budget
	}
	return worseGap(other, b) != other.Gap
}

// under makes the path of a gap start at the step with the given name.
func (b Bound) under(name string) Bound {
	if b.Gap != nil {
		gap := *b.Gap
		if gap.Step != "" {
			name += "." + gap.Step
		}
		gap.Step, b.Gap = name, &gap
	}
	return b
}
