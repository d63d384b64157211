package explain

import (
	"slices"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/manifest"
)

// Report is the JSON form of plans.
type Report struct {
	Workflows []WorkflowReport `json:"workflows"`
}

// WorkflowReport is the JSON form of a Plan.
type WorkflowReport struct {
	Name      string        `json:"name"`
	Kind      manifest.Kind `json:"kind"`
	Namespace string        `json:"namespace,omitempty"`
	manifest.Position
	WorstCase
	Limits                map[api.Name]LimitReport `json:"limits"`
	ActiveDeadlineSeconds *float64                 `json:"activeDeadlineSeconds,omitempty"`
	Steps                 []StepReport             `json:"steps"`
	Cron                  *CronReport              `json:"cron,omitempty"`
	Warnings              []string                 `json:"warnings,omitempty"`
}

// WorstCase is the JSON form of a Bound. Without a figure it has Unbounded or Unknown.
type WorstCase struct {
	WorstCaseSeconds *float64   `json:"worstCaseSeconds"`
	AllowanceSeconds *float64   `json:"allowanceSeconds"`
	Unbounded        *GapReport `json:"unbounded,omitempty"`
	Unknown          *GapReport `json:"unknown,omitempty"`
}

// GapReport is the JSON form of a Gap.
type GapReport struct {
	Step   string `json:"step,omitempty"`
	Reason string `json:"reason"`
}

// LimitReport is the JSON form of a Limit. Seconds is null if Value is no duration.
type LimitReport struct {
	Seconds *float64 `json:"seconds"`
	Source  string   `json:"source"`
	Value   string   `json:"value"`
	Mode    api.Mode `json:"mode,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// StepReport is the JSON form of a Step.
type StepReport struct {
	Template string `json:"template"`
	// From names the WorkflowTemplate that holds the template, if one does.
	From   string                   `json:"from,omitempty"`
	Kind   string                   `json:"kind"`
	Limits map[api.Name]LimitReport `json:"limits"`
	WorstCase
	ActiveDeadlineSeconds *float64     `json:"activeDeadlineSeconds,omitempty"`
	Attempts              int64        `json:"attempts,omitempty"`
	Calls                 []CallReport `json:"calls,omitempty"`
}

// CallReport is the JSON form of one Run of a Call.
type CallReport struct {
	Name string `json:"name"`
	// Step is an index into the workflow's Steps, and null if the call cannot be followed.
	Step *int `json:"step"`
	// Count is null for a loop whose length is known only at run time.
	Count    *int64       `json:"count"`
	Critical bool         `json:"critical,omitempty"`
	Hooks    []CallReport `json:"hooks,omitempty"`
}

// CronReport is a cron's runs against its worst case. Fits is null if that is unknown.
type CronReport struct {
	Schedules          []string    `json:"schedules"`
	Timezone           string      `json:"timezone"`
	ConcurrencyPolicy  string      `json:"concurrencyPolicy,omitempty"`
	Suspended          bool        `json:"suspended,omitempty"`
	NextRuns           []time.Time `json:"nextRuns"`
	ShortestGapSeconds *float64    `json:"shortestGapSeconds"`
	Fits               *bool       `json:"fits"`
	FitsWithAllowance  *bool       `json:"fitsWithAllowance"`
}

// nextRuns is how many of a cron's runs are shown.
const nextRuns = 5

// NewReport gives plans their JSON form.
func NewReport(plans []*Plan) Report {
	report := Report{Workflows: []WorkflowReport{}}
	for _, plan := range plans {
		report.Workflows = append(report.Workflows, plan.report())
	}
	return report
}

func (p *Plan) report() WorkflowReport {
	r := WorkflowReport{
		Name: p.Object.Name(), Kind: p.Object.Kind, Namespace: p.Object.Meta.Namespace, Position: p.Object.Position(""),
		WorstCase: p.Worst.report(), Limits: p.Limits.report(), ActiveDeadlineSeconds: p.Deadline.report().WorstCaseSeconds,
		Warnings: p.Notices(), Cron: p.cronReport(),
	}
	steps := stepReports{list: []StepReport{}, index: map[*Step]int{}}
	steps.calls(p.roots())
	r.Steps = steps.list
	return r
}

func (p *Plan) roots() []*Call {
	if p.Entry == nil {
		return p.Others
	}
	return slices.Concat([]*Call{p.Entry}, p.Others)
}

// Notices lists, for people, what the plan could not take into account.
func (p *Plan) Notices() []string {
	var notices []string
	for _, warning := range p.Warnings {
		notices = append(notices, warning.Position().String()+": "+warning.Message)
	}
	if p.Obstacle != nil {
		notices = append(notices, p.Object.Position("").String()+": timeout and pendingTimeout stay with Argo: "+api.Clip(p.Obstacle.Error(), 400))
	}
	return notices
}

func (b Bound) report() WorstCase {
	switch {
	case b.Finite():
		return WorstCase{WorstCaseSeconds: new(b.Budget.Seconds()), AllowanceSeconds: new(b.Allowance().Seconds())}
	case b.Unbounded():
		return WorstCase{Unbounded: &GapReport{b.Gap.Step, b.Gap.Why}}
	}
	return WorstCase{Unknown: &GapReport{b.Gap.Step, b.Gap.Why}}
}

func (l Limits) report() map[api.Name]LimitReport {
	reports := map[api.Name]LimitReport{}
	for i := range l {
		limit := &l[i]
		if limit.Removed() {
			continue
		}
		r := LimitReport{Source: limit.Source, Value: limit.Written()}
		if limit.Duration > 0 {
			r.Seconds = new(limit.Duration.Seconds())
		}
		if limit.Warn {
			r.Mode = api.ModeWarn
		}
		if limit.Invalid != nil {
			r.Error = limit.Invalid.Error()
		}
		reports[limit.Rule.Name] = r
	}
	return reports
}

// stepReports lists steps in the order in which calls first reach them.
type stepReports struct {
	list  []StepReport
	index map[*Step]int
}

func (r *stepReports) calls(calls []*Call) []CallReport {
	var reports []CallReport
	for _, call := range calls {
		for _, run := range call.Runs {
			report := CallReport{Name: call.Name, Critical: call.Critical}
			if run.Step != nil {
				report.Step = new(r.step(run.Step))
			}
			if !call.Uncounted {
				report.Count = new(run.Count)
			}
			report.Hooks = r.calls(call.Hooks)
			reports = append(reports, report)
		}
	}
	return reports
}

func (r *stepReports) step(s *Step) int {
	if i, seen := r.index[s]; seen {
		return i
	}
	report := StepReport{
		Template: s.Label, Kind: kindNames[s.Kind()], Limits: s.Limits.report(),
		WorstCase: s.Worst.report(), ActiveDeadlineSeconds: s.Deadline.report().WorstCaseSeconds,
	}
	if s.Scope.Name != "" {
		report.From = s.Scope.String()
	}
	if s.Retry != nil {
		report.Attempts = s.Retry.Attempts
	}
	i := len(r.list)
	r.index[s], r.list = i, append(r.list, report)
	calls := r.calls(s.Calls)
	r.list[i].Calls = calls
	return i
}

func (p *Plan) cronReport() *CronReport {
	if p.Object.Cron == nil {
		return nil
	}
	schedule, err := ReadSchedule(p.Object, p.now)
	if err != nil {
		return nil
	}
	r := &CronReport{
		Schedules: schedule.Specs, Timezone: schedule.Zone.String(), NextRuns: append([]time.Time{}, schedule.Next(nextRuns)...),
		ConcurrencyPolicy: p.Object.Cron.ConcurrencyPolicy, Suspended: p.Object.Cron.Suspend,
	}
	if gap, ok := schedule.Shortest(); ok {
		r.ShortestGapSeconds = new(gap.Length.Seconds())
		if worst := p.Worst; worst.Finite() || worst.Unbounded() {
			r.Fits, r.FitsWithAllowance = new(worst.Finite() && worst.Budget <= gap.Length), new(worst.Finite() && worst.Padded <= gap.Length)
		}
	}
	return r
}
