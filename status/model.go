// Package status shows the budgets and causes of workflows in a cluster.
//
// It feeds what it reads to the controller's own tracker, so its limits, clocks
// and causes are those that a controller would find after a restart.
package status

import (
	"encoding/json"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Report is the state of some workflows at one time.
type Report struct {
	// Time is the API server's, as are all other times.
	Time      time.Time   `json:"time"`
	Workflows []*Workflow `json:"workflows"`
	// Warnings tells of what could not be read, and what is missing for it.
	Warnings []string `json:"warnings,omitempty"`
}

// Workflow is a workflow with its steps. The embedded Step has the workflow's
// own limits, and its wait in the queue.
type Workflow struct {
	Namespace string `json:"namespace"`
	Step
	// Steps has each step after the one that encloses it.
	Steps []*Step `json:"steps"`
	// Expired lists the limits that fired, the earliest first.
	Expired []*Expiry `json:"expired"`
}

// Step is a step, an attempt of one, or a DAG or steps template around others.
type Step struct {
	Name     string    `json:"name"`
	ID       string    `json:"id,omitempty"`
	Parent   string    `json:"parent,omitempty"`
	Template string    `json:"template,omitempty"`
	Phase    api.Phase `json:"phase"`
	Message  string    `json:"message,omitempty"`
	// Cause is why the step is not making progress, since Since.
	Cause    api.Cause `json:"cause,omitempty"`
	Detail   string    `json:"detail,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	Degraded bool      `json:"degraded,omitempty"`
	// Budgets has the limits that are counting first, the nearest first.
	Budgets  []Budget `json:"budgets,omitempty"`
	Timeline []Span   `json:"timeline,omitempty"`

	expiry   *Expiry
	children []*Step
	// encloses marks a step whose state is that of the steps inside it.
	encloses bool
}

// Budget is a limit and what is left of it.
type Budget struct {
	Limit  api.Name `json:"limit"`
	Value  string   `json:"value"`
	Source string   `json:"source"`
	// Left is nil while the limit's clock is not running, and negative once it is overdue.
	Left *Seconds `json:"leftSeconds"`
	// Close says that at most a fifth is left.
	Close bool `json:"close,omitempty"`
	// Warn says that the limit is only reported on.
	Warn bool `json:"warn,omitempty"`
}

// Seconds is a duration that JSON has in seconds.
type Seconds time.Duration

// MarshalJSON writes a number.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return json.Marshal(time.Duration(s).Round(time.Millisecond).Seconds())
}

// Activity is what a step does during a Span: one of the constants, or a cause.
type Activity string

// The activities that are no cause.
const (
	// Unscheduled is a pod off a node, and Starting one on a node that has yet to run.
	Unscheduled Activity = "unscheduled"
	Starting    Activity = "starting"
	Running     Activity = "running"
	// Active is a step without a pod, or whose pod is gone.
	Active Activity = "active"
)

// Span is a stretch of a step's life.
type Span struct {
	Activity Activity  `json:"activity"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
}

// Expiry is a limit that fired.
type Expiry struct {
	// Step is empty for a limit of the workflow.
	Step   string     `json:"step,omitempty"`
	Node   string     `json:"node,omitempty"`
	Reason api.Reason `json:"reason"`
	Limit  api.Name   `json:"limit"`
	Value  string     `json:"value,omitempty"`
	Source string     `json:"source"`
	Cause  api.Cause  `json:"cause,omitempty"`
	Detail string     `json:"detail,omitempty"`
	At     time.Time  `json:"at,omitzero"`

	// recorded is nil if only a node's message tells of the expiry.
	recorded *api.Expiry
}

// next is the limit that will fire first, or nil.
func (s *Step) next() *Budget {
	if len(s.Budgets) == 0 || s.Budgets[0].Left == nil {
		return nil
	}
	return &s.Budgets[0]
}

func (s *Step) waiting() bool {
	return s.Cause != api.CauseNone || s.Phase == api.PhasePending && !s.encloses
}

// notable reports whether the step belongs in the overview.
func (s *Step) notable() bool {
	for _, budget := range s.Budgets {
		if budget.Close {
			return true
		}
	}
	return s.waiting()
}

func (s *Step) elapsed() time.Duration {
	if len(s.Timeline) == 0 {
		return 0
	}
	return s.Timeline[len(s.Timeline)-1].To.Sub(s.Timeline[0].From)
}
