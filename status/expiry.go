package status

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// expiryMessage matches timeouts.Limit.Message: the reason, the value, the
// source, and what follows them.
var expiryMessage = regexp.MustCompile(`(?s)^([A-Za-z]+): (\S+) \((.*?)\)(?:; (([a-z-]+)(?:: (.*))?|.*)|$|\W)`)

// newExpiry reads an expiry from the controller's record, or if that is nil
// from a node's message. It is nil if the message is not one of ours.
func newExpiry(recorded *api.Expiry, message string) *Expiry {
	if recorded != nil {
		message = recorded.Message
	}
	e := new(Expiry)
	if parts := expiryMessage.FindStringSubmatch(message); parts != nil {
		e.Reason, e.Value, e.Source = api.Reason(parts[1]), parts[2], parts[3]
		if e.Reason == api.ReasonInvalidLimit {
			e.Limit, e.Value, e.Detail = api.Name(parts[2]), "", message[len(parts[0])-len(parts[4]):]
		} else if e.Cause.UnmarshalText([]byte(parts[5])) == nil {
			e.Detail = parts[6]
		}
		for _, rule := range api.Rules() {
			if rule.Reason == e.Reason && (rule.Clock != api.ClockCause || rule.Cause == e.Cause) {
				e.Limit = rule.Name
			}
		}
	}
	if recorded != nil {
		e.Reason, e.Limit, e.Value, e.Source, e.Cause = recorded.Reason, recorded.Limit, recorded.Value, recorded.Source, recorded.Cause
		e.At, e.recorded = recorded.At.Time(), recorded
	}
	if e.Limit == "" {
		return nil
	}
	return e
}

// sameLimit reports whether two expiries are of one limit.
func (e *Expiry) sameLimit(other *Expiry) bool {
	return other != nil && e.Limit == other.Limit && e.Value == other.Value && e.Source == other.Source
}

// listExpired lists each limit that fired at the step that has it. Its message
// is also on the steps inside that one, and Argo copies it to those around it.
// incomplete says that the record had no room for all.
func (w *Workflow) listExpired(incomplete bool) {
	w.Expired = []*Expiry{}
	recorded := map[api.Name]bool{}
	for _, s := range append([]*Step{&w.Step}, w.Steps...) {
		if s.expiry != nil && s.expiry.recorded != nil {
			recorded[s.expiry.Limit] = true
		}
	}
	var visit func(s, parent *Step, outer *Expiry)
	visit = func(s, parent *Step, outer *Expiry) {
		e := s.expiry
		own := e != nil && (e.recorded != nil || (incomplete || !recorded[e.Limit]) && !e.sameLimit(outer) && (!s.encloses || s.sets(e)))
		if own {
			if parent != nil {
				e.Step, e.Node = s.title(parent), s.ID
			}
			e.At = cmp.Or(e.At, s.Timeline[len(s.Timeline)-1].To)
			w.Expired, outer = append(w.Expired, e), e
		}
		for _, child := range s.children {
			visit(child, s, outer)
		}
	}
	visit(&w.Step, nil, nil)
	slices.SortStableFunc(w.Expired, func(a, b *Expiry) int { return a.At.Compare(b.At) })
}

// sets reports whether a limit can be that of a step which encloses others.
func (s *Step) sets(e *Expiry) bool {
	retried := s.children[0].Template == s.Template
	return e.Limit == api.TotalTimeout && retried || e.Limit == api.WorkflowTimeout || e.Source == "template "+s.Template && !retried
}

// title names a step away from its tree.
func (s *Step) title(parent *Step) string {
	if parent.Template == s.Template && parent.ID != "" {
		return parent.Name + ", " + s.Name
	}
	return s.Name
}
