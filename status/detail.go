package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// The columns of a workflow's page.
const (
	detailName  = 22
	detailTime  = 6
	detailState = 15
	detailBar   = Width - detailName - detailTime - detailState - 5
	// maxIndent keeps room for the names of deeply nested steps.
	maxIndent = 10
)

// Detail draws the timeline of each step of the report's one workflow.
func (r *Report) Detail(colour bool) string {
	p, w := &page{colour: colour}, r.Workflows[0]
	verb := "for"
	if w.Phase.Ended() {
		verb = "after"
	}
	p.wrap(0, bold, fmt.Sprintf("%s/%s: %s %s %s", w.Namespace, w.Name, w.Phase, verb, brief(w.elapsed())))
	p.notes(&w.Step, 0, r.Time)
	if len(w.Steps) > 0 {
		axis := newAxis(w, r.Time)
		end := brief(axis.length)
		p.line()
		p.line(p.paint(bold, fmt.Sprintf("%s %*s  %s%s  STATE", fit("STEP", detailName), detailTime, "TIME", fit("0s", detailBar-len(end)), end)))
		p.steps(w.children, 0, axis)
		p.line()
		p.legend()
	}
	p.expired(w)
	return p.String()
}

func (p *page) steps(steps []*Step, indent int, axis axis) {
	for _, g := range fold(steps) {
		state, style := g.state()
		p.line(g.name(indent, detailName), fmt.Sprintf(" %*s  ", detailTime, brief(g.elapsed())), p.bar(g.Step, axis), "  ", p.paint(style, fit(state, detailState)))
		p.notes(g.Step, indent+4, axis.now)
		p.steps(g.children, min(indent+2, maxIndent), axis)
	}
}

// notes writes a step's budgets, its cause, and the waits that are over.
func (p *page) notes(s *Step, indent int, now time.Time) {
	for _, budget := range s.Budgets {
		if budget.Left != nil {
			text := fmt.Sprintf("%s %s (%s): %s", budget.Limit, budget.Value, budget.Source, budget.remaining())
			if budget.Warn {
				text += ", only warns"
			}
			p.wrap(indent, budget.style(), text)
		} else if budget.Value == api.Expected && budget.Limit == api.Stuck(s.Cause) {
			p.wrap(indent, plain, fmt.Sprintf("this wait is expected (%s), and uses no budget", budget.Source))
		}
	}
	var waits []string
	for i, span := range s.Timeline {
		const worthTelling = 5 * time.Second
		if length := span.To.Sub(span.From); i < len(s.Timeline)-1 && length >= worthTelling && span.Activity != Running && span.Activity != Active {
			waits = append(waits, string(span.Activity)+" "+brief(length))
		}
	}
	if len(waits) > 0 {
		p.wrap(indent, faint, "waited: "+strings.Join(waits, ", "))
	}
	switch {
	case s.Cause != api.CauseNone:
		p.wrap(indent, faint, "for "+brief(now.Sub(s.Since))+", "+timeouts.Describe(s.Cause, s.Detail))
	case s.Phase.Ended() && s.Phase != api.PhaseSucceeded && s.expiry == nil && len(s.children) == 0,
		s.Phase == api.PhaseRunning && strings.HasPrefix(s.Message, "Backoff"):
		p.wrap(indent, faint, s.Message)
	}
}

// expired says which limits fired, where they were set, and why.
func (p *page) expired(w *Workflow) {
	if len(w.Expired) == 0 {
		if w.Phase.Ended() {
			p.line()
			p.line("No limit fired.")
		}
		return
	}
	p.line()
	p.line(p.paint(bold, "LIMITS THAT FIRED"))
	for rest := slices.Clone(w.Expired); len(rest) > 0; {
		e, before := rest[0], len(rest)
		rest = slices.DeleteFunc(rest, func(other *Expiry) bool { return e.sameLimit(other) && e.Cause == other.Cause })
		who := "the workflow"
		if e.Step != "" {
			who = api.Clip(e.Step, 63)
		}
		if more := before - len(rest) - 1; more > 0 {
			who += fmt.Sprintf(" and %d more", more)
		}
		p.wrap(0, red, fmt.Sprintf("%s: %s, at %s", who, strings.TrimSpace(string(e.Limit)+" "+e.Value), brief(e.At.Sub(w.Timeline[0].From))))
		p.wrap(4, plain, "set in: "+e.Source)
		p.wrap(4, plain, "why: "+e.why())
	}
}

func (e *Expiry) why() string {
	switch {
	case e.Cause != api.CauseNone:
		return timeouts.Describe(e.Cause, e.Detail)
	case e.Reason == api.ReasonInvalidLimit:
		return e.Detail
	case e.Reason == api.ReasonPendingTimeout:
		return "it had not started, and the cluster gave no cause"
	case e.Reason == api.ReasonQueueTimeout:
		return "Argo had not started it"
	}
	return "it had not finished"
}

// Signature changes when a state does, and not as time passes.
func (r *Report) Signature() string {
	var out strings.Builder
	for _, w := range r.Workflows {
		for _, s := range append([]*Step{&w.Step}, w.Steps...) {
			state, _ := s.state()
			fmt.Fprintln(&out, s.Name, state, s.Cause, s.notable())
		}
	}
	return out.String()
}
