package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/explain"
	"github.com/argo-timeouts/argo-timeouts/manifest"
)

// Options says what to check against.
type Options struct {
	explain.Options
	// Version is the Argo that gets the files as they are, or zero.
	Version Version
	// BeforeInstall also notes the change that comes with every timeout field.
	BeforeInstall bool
	Ignore        []ID
}

// The checks, by what they look at. A new check is a function and a line here.
var (
	objectChecks   = []func(*linter, *manifest.Object){checkValues, checkPlaces, checkVersion}
	workflowChecks = []func(*linter, *explain.Plan){checkReferences, checkObstacle, checkWorkflowLimits, checkCron}
	stepChecks     = []func(*step){
		checkSubstituted, checkEffect, checkShadowed, checkRetriesFit, checkRetryPolicy,
		checkPending, checkExpected, checkMinReady, checkTakeover,
	}
)

type linter struct {
	Options
	set    *manifest.Set
	result Report
	seen   map[Finding]bool
}

// Run checks files. References resolve across all of them.
func Run(files []*manifest.File, options Options) *Report {
	objects := manifest.Objects(files)
	l := &linter{Options: options, set: manifest.NewSet(objects), seen: map[Finding]bool{}}
	l.result = Report{Findings: []Finding{}, Objects: len(objects)}
	order := map[string]int{}
	for i, file := range files {
		order[file.Name] = i
		for _, err := range file.Errors {
			l.result.Findings = append(l.result.Findings, Finding{Unreadable, Error, err.Position, err.Message, err.Fix})
		}
	}
	// A template is judged as workflows use it, with their defaults and
	// parameters, and on its own only if none does.
	used := map[*api.Template]bool{}
	for _, library := range []bool{false, true} {
		for _, object := range objects {
			if object.Kind.IsTemplate() == library {
				l.object(object, used)
			}
		}
	}
	slices.SortStableFunc(l.result.Findings, func(a, b Finding) int {
		return cmp.Or(order[a.File]-order[b.File], a.Line-b.Line, a.Column-b.Column)
	})
	return &l.result
}

func (l *linter) object(object *manifest.Object, used map[*api.Template]bool) {
	for _, check := range objectChecks {
		check(l, object)
	}
	plan := explain.New(l.set, object, l.Options.Options)
	for _, check := range workflowChecks {
		check(l, plan)
	}
	for _, s := range l.steps(plan) {
		if !object.Kind.IsTemplate() {
			used[s.Template] = true
		} else if used[s.Template] {
			continue
		}
		for _, check := range stepChecks {
			check(s)
		}
	}
}

// report adds a finding, unless it is known or suppressed. template may be nil.
func (l *linter) report(id ID, place manifest.Place, template *api.Template, message, fix string) {
	finding := Finding{id, id.Severity(), place.Position(), message, fix}
	if l.seen[finding] {
		return
	}
	if l.seen[finding] = true; slices.Contains(l.Ignore, id) || suppressed(id, place, template) {
		l.result.Suppressed++
	} else {
		l.result.Findings = append(l.result.Findings, finding)
	}
}

// step is a step of a plan with what surrounds it.
type step struct {
	*explain.Step
	linter *linter
	plan   *explain.Plan
	place  manifest.Place
	// around is the most that the limits around it leave it, wherever it is called.
	around explain.Bound
}

// steps lists the plan's steps whose templates are in the files.
func (l *linter) steps(plan *explain.Plan) []*step {
	none := explain.Bound{Gap: &explain.Gap{}}
	around := map[*explain.Step]explain.Bound{}
	var enclose func(calls []*explain.Call, limit explain.Bound)
	enclose = func(calls []*explain.Call, limit explain.Bound) {
		for _, call := range calls {
			for _, run := range call.Runs {
				around[run.Step] = around[run.Step].AtLeast(limit)
			}
			enclose(call.Hooks, none)
		}
	}
	if plan.Entry != nil {
		enclose([]*explain.Call{plan.Entry}, plan.Cap)
	}
	enclose(plan.Others, none)
	var steps []*step
	for _, s := range slices.Backward(plan.Steps) {
		enclose(s.Calls, around[s].AtMost(s.Cap))
		if place, ok := l.set.Template(s.Template); ok {
			steps = append(steps, &step{s, l, plan, place, around[s]})
		}
	}
	return steps
}

// report adds a finding about the step.
func (s *step) report(id ID, place manifest.Place, fix, format string, args ...any) {
	s.linter.report(id, place, s.Template, "template "+api.Quote(s.Label)+": "+fmt.Sprintf(format, args...), fix)
}

// own reports whether a limit is written on the step's template.
func (s *step) own(limit *explain.Limit) bool { return limit.Source == "template "+s.Label }

// at is where a limit is written, or for an inherited one the template.
func (s *step) at(limit *explain.Limit) manifest.Place {
	switch {
	case !s.own(limit):
		return s.place
	case limit.Setting.Field:
		return s.place.To(limit.Rule.Field)
	}
	return s.place.To("metadata", "annotations", limit.Rule.Name.Annotation())
}

// describe names a limit and its value, and its source if that is elsewhere.
func (s *step) describe(limit *explain.Limit) string {
	text := string(limit.Rule.Name) + " " + limit.Written()
	if !s.own(limit) {
		text += " (" + limit.Source + ")"
	}
	return text
}
