package api

import (
	"fmt"
	"strings"
)

// Prefix starts the annotation of every limit.
const Prefix = "argo-timeouts/"

// Name is a limit's name as it stands after Prefix, or in the config file.
type Name string

// The limits. Stuck gives the names of the stuck.CAUSE family.
const (
	PendingTimeout  Name = "pending-timeout"
	Timeout         Name = "timeout"
	RunTimeout      Name = "run-timeout"
	TotalTimeout    Name = "total-timeout"
	MinReady        Name = "min-ready"
	QueueTimeout    Name = "queue-timeout"
	WorkflowTimeout Name = "workflow-timeout"
)

// Stuck names the limit on how long a step may have the given cause.
func Stuck(cause Cause) Name { return Name("stuck." + cause.String()) }

// Annotation is the key under which the limit is written.
func (n Name) Annotation() string { return Prefix + string(n) }

// Reason starts the message of an expired step.
type Reason string

// The reasons.
const (
	ReasonPendingTimeout  Reason = "PendingTimeout"
	ReasonTimeout         Reason = "Timeout"
	ReasonRunTimeout      Reason = "RunTimeout"
	ReasonTotalTimeout    Reason = "TotalTimeout"
	ReasonStuck           Reason = "Stuck"
	ReasonQueueTimeout    Reason = "QueueTimeout"
	ReasonWorkflowTimeout Reason = "WorkflowTimeout"
	ReasonInvalidLimit    Reason = "InvalidLimit"
)

// Clock is a span in the life of a step or a workflow that a limit can bound.
type Clock uint8

// The clocks.
const (
	// ClockPending runs from an attempt's start until its pod runs or its daemon is first ready.
	ClockPending Clock = iota
	// ClockAttempt runs from an attempt's start until it ends.
	ClockAttempt
	// ClockRun runs from the first main container's start until the main containers exit.
	ClockRun
	// ClockTotal runs from the first attempt's start until the last one ends.
	ClockTotal
	// ClockCause runs from a cause appearing until it clears.
	ClockCause
	// ClockReady runs while a daemon is ready without a break.
	ClockReady
	// ClockQueue runs from submission until the workflow leaves the queue.
	ClockQueue
	// ClockWorkflow runs from leaving the queue until the entrypoint ends.
	ClockWorkflow
	// NumClocks counts the clocks.
	NumClocks
)

// Rule is one row of the table of limits. Everything that reads, enforces or
// explains a limit follows from its row.
type Rule struct {
	Name Name
	// Field is Argo's own template field with the same meaning, if there is one.
	Field string
	// Reason is empty for a limit that is not a deadline.
	Reason Reason
	Clock  Clock
	// Cause is the cause that a ClockCause limit applies to.
	Cause Cause
	// OnWorkflow marks a limit that is written on a Workflow and not on a template.
	OnWorkflow bool
	// SpansWaits marks a clock that runs through waits for capacity, so that an
	// expected wait has to be taken off it.
	SpansWaits bool
	// Backstop marks a limit whose remainder becomes a pod's activeDeadlineSeconds.
	Backstop bool
}

var rules = func() []*Rule {
	table := []*Rule{
		{Name: PendingTimeout, Field: "pendingTimeout", Reason: ReasonPendingTimeout, Clock: ClockPending, SpansWaits: true},
		{Name: Timeout, Field: "timeout", Reason: ReasonTimeout, Clock: ClockAttempt, SpansWaits: true, Backstop: true},
		{Name: RunTimeout, Reason: ReasonRunTimeout, Clock: ClockRun},
		{Name: TotalTimeout, Reason: ReasonTotalTimeout, Clock: ClockTotal, SpansWaits: true, Backstop: true},
		{Name: MinReady, Clock: ClockReady},
		{Name: QueueTimeout, Reason: ReasonQueueTimeout, Clock: ClockQueue, OnWorkflow: true},
		{Name: WorkflowTimeout, Reason: ReasonWorkflowTimeout, Clock: ClockWorkflow, OnWorkflow: true, Backstop: true},
	}
	for _, cause := range Causes() {
		table = append(table, &Rule{Name: Stuck(cause), Reason: ReasonStuck, Clock: ClockCause, Cause: cause})
	}
	return table
}()

// Rules is the table of limits. Callers must not change it.
func Rules() []*Rule { return rules }

// Rule is the limit's row, or nil if there is no such limit.
func (n Name) Rule() *Rule {
	for _, rule := range rules {
		if rule.Name == n {
			return rule
		}
	}
	return nil
}

// UnknownLimitError reports a name that is not in the table.
type UnknownLimitError struct{ Name Name }

func (e *UnknownLimitError) Error() string {
	var names, causes []string
	for _, rule := range rules {
		if rule.Clock == ClockCause {
			causes = append(causes, rule.Cause.String())
		} else {
			names = append(names, string(rule.Name))
		}
	}
	return fmt.Sprintf("unknown limit %s: use %s, or stuck.CAUSE with one of %s",
		Quote(string(e.Name)), strings.Join(names, ", "), strings.Join(causes, ", "))
}

// Parse reads a value of the limit with this name.
func (n Name) Parse(text string) (Value, error) {
	rule := n.Rule()
	if rule == nil {
		return Value{}, &UnknownLimitError{Name: n}
	}
	return rule.Parse(text)
}
