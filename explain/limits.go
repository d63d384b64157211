package explain

import (
	"slices"
	"strings"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// Limit is a limit with its tags substituted as far as the files allow.
type Limit struct {
	timeouts.Limit
	// Setting is the limit as it was written.
	Setting *templates.Setting
	// Unknown says that the value is known only at run time, and LeftToArgo that
	// it stands in a field that cannot be taken over. Either way Value is zero.
	Unknown, LeftToArgo bool
}

// Removed reports whether the limit is set to none.
func (l *Limit) Removed() bool { return l.IsNone() && !l.Unknown && !l.LeftToArgo && l.Invalid == nil }

// Limits is the limits of a step or a workflow, in the order of the table of limits.
type Limits []Limit

func bindLimits(settings []templates.Setting, vars templates.Vars, fieldsStay bool) Limits {
	var limits Limits
	for i := range settings {
		setting := &settings[i]
		bound, known := setting.Bind(vars)
		limit := Limit{Limit: bound, Setting: setting, Unknown: !known, LeftToArgo: setting.Field && fieldsStay}
		if limit.Unknown || limit.LeftToArgo {
			limit.Value, limit.Invalid = api.Value{}, nil
		}
		// An empty parameter is no limit.
		if strings.TrimSpace(limit.Text) != "" {
			limits = append(limits, limit)
		}
	}
	return limits
}

// Get finds a limit that has not been removed, or gives nil.
func (l Limits) Get(name api.Name) *Limit {
	for i := range l {
		if l[i].Rule.Name == name && !l[i].Removed() {
			return &l[i]
		}
	}
	return nil
}

// First asks the evaluator which limit fires first if the given clocks start
// together and run on, with the given cause throughout. It is nil if none does.
func (l Limits) First(cause api.Cause, clocks ...api.Clock) *Limit {
	start := time.Unix(1, 0)
	step := timeouts.Observed{Cause: cause}
	for _, clock := range clocks {
		step.Clocks[clock] = start
	}
	if cause != api.CauseNone {
		step.Clocks[api.ClockCause] = start
	}
	plain := make([]timeouts.Limit, len(l))
	for i := range l {
		plain[i] = l[i].Limit
	}
	expired := timeouts.Evaluate(plain, &step, start.Add(api.MaxDuration)).Expired
	for i := range plain {
		if expired == &plain[i] {
			return &l[i]
		}
	}
	return nil
}

// bound is how long the given clocks can run. why says what happens if nothing stops them.
func (l Limits) bound(why string, cause api.Cause, clocks ...api.Clock) Bound {
	if first := l.First(cause, clocks...); first != nil {
		return exactly(first.Duration)
	}
	for i := range l {
		switch limit := &l[i]; {
		case !slices.Contains(clocks, limit.Rule.Clock) && (cause == api.CauseNone || limit.Rule.Cause != cause):
		case limit.LeftToArgo:
			return unknown("has a %s that stays with Argo", limit.Rule.Field)
		case limit.Unknown:
			return unknown("has a %s that is known only at run time", limit.Rule.Name)
		}
	}
	return unbounded(why)
}
