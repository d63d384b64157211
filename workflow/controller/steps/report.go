package steps

import (
	"fmt"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// ReportKind says what a Report is about.
type ReportKind uint8

// The kinds of report.
const (
	// ReportExpired is a limit that has stopped its step.
	ReportExpired ReportKind = iota
	// ReportWouldExpire is a limit that has run out and only warns.
	ReportWouldExpire
	ReportDegraded
	// ReportIgnored is a limit that cannot be enforced.
	ReportIgnored
	// ReportNotTakenOver is a workflow whose fields were left with Argo.
	ReportNotTakenOver
	// ReportUnreadable is a workflow that cannot be read, and so is not tracked.
	ReportUnreadable
	// ReportPending is how long a pod was pending. It is only for a metric.
	ReportPending
)

// ObstacleInstall is why the fields of a workflow from before the install stay with Argo.
const ObstacleInstall templates.Obstacle = "before-install"

// Report is something to tell people.
type Report struct {
	Kind ReportKind
	// Key is the same whenever the same thing is reported of the same workflow,
	// by whichever replica.
	Key string
	// Step is the node's name, and empty for the workflow.
	Step    string
	Message string
	// Reason is an api.Reason, or for ReportNotTakenOver a templates.Obstacle.
	Reason string
	Cause  api.Cause
	// Pending is for ReportPending, and Annotation holds an api.Degradation for ReportDegraded.
	Pending    time.Duration
	Annotation string
}

func (w *Workflow) newReport(kind ReportKind, s *Step, what string) Report {
	return Report{Kind: kind, Key: fmt.Sprintf("%d/%s/%s/%s", kind, w.object.Status.StartedAt, s.ID, what), Step: api.Clip(s.Name(), 200)}
}

func (w *Workflow) reportExpiry(s *Step, expiry *api.Expiry, v *Verdict) {
	if w.remember(expiry) {
		report := w.newReport(ReportExpired, s, "")
		report.Message, report.Reason, report.Cause = expiry.Message, string(expiry.Reason), expiry.Cause
		v.Reports = append(v.Reports, report)
	}
}

// freshness is how recent a start has to be to be counted, so that a new leader
// does not count again what the old one did.
const freshness = 5 * time.Second

func (w *Workflow) reportPending(s *Step, now time.Time, v *Verdict) {
	if s.Pod == nil || s.begun.IsZero() || s.counted {
		return
	}
	if s.counted = true; now.Sub(s.begun) < freshness {
		report := Report{Kind: ReportPending, Pending: s.begun.Sub(s.start)}
		for _, cause := range api.Causes() {
			if s.waited.Of(cause) > s.waited.Of(report.Cause) {
				report.Cause = cause
			}
		}
		v.Reports = append(v.Reports, report)
	}
}

func (w *Workflow) report(s *Step, observed *timeouts.Observed, decision *timeouts.Decision, now time.Time, v *Verdict) {
	if limit := decision.WouldExpire; limit != nil && w.once("would/"+s.ID) {
		report := w.newReport(ReportWouldExpire, s, "")
		report.Message, report.Reason, report.Cause = limit.Message(s.cause, s.detail), string(limit.Reason()), s.cause
		v.Reports = append(v.Reports, report)
	}
	if ignored := w.bound(s).ignored; ignored != "" && w.once(ignored) {
		report := w.newReport(ReportIgnored, w.root, ignored)
		report.Message = ignored
		v.Reports = append(v.Reports, report)
	}
	if s == w.root {
		w.reportTakeover(v)
	}
	at := w.degradedAt(s, observed)
	if v.wakeAt(at, now); !at.IsZero() && !now.Before(at) && !s.degradedSince.Equal(s.since) {
		s.degradedSince = s.since
		report := w.newReport(ReportDegraded, s, fmt.Sprint(s.cause, s.episodes))
		report.Cause = s.cause
		report.Message = fmt.Sprintf("no progress for %s; %s", api.FormatDuration(now.Sub(s.since).Truncate(time.Second)), timeouts.Describe(s.cause, s.detail))
		report.Annotation = encode(api.Degradation{Node: s.ID, Cause: s.cause, Since: w.millis(s.since)})
		v.Reports = append(v.Reports, report)
		s.episodes++
	}
}

// reportTakeover tells, once Argo has the workflow, of fields that were left to it.
func (w *Workflow) reportTakeover(v *Verdict) {
	r := w.resolved()
	if w.object.Status.Phase == "" || r.settings.DryRun || w.takeoverChecked {
		return
	}
	w.takeoverChecked = true
	takeover := r.Survey()
	for _, problem := range takeover.Problems {
		if problem.Unknown() {
			report := w.newReport(ReportIgnored, w.root, "unknown")
			report.Message = problem.Error()
			v.Reports = append(v.Reports, report)
			break
		}
	}
	if !takeover.Fields {
		return
	}
	report := w.newReport(ReportNotTakenOver, w.root, "")
	obstacle, why := templates.ObstacleWebhook, "the webhook did not see this workflow with these fields"
	if r.reportOnly {
		obstacle, why = ObstacleInstall, "the workflow is older than the install"
	} else if takeover.Obstacle != "" {
		obstacle, why = takeover.Obstacle, takeover.Detail.Error()
	}
	report.Reason, report.Message = string(obstacle), "the fields timeout and pendingTimeout stay with Argo: "+api.Clip(why, 400)
	v.Reports = append(v.Reports, report)
}

// DegradedAt is when a step is Degraded if nothing changes, or zero for never.
func (w *Workflow) DegradedAt(s *Step) time.Time {
	observed := w.Observed(s)
	return w.degradedAt(s, &observed)
}

func (w *Workflow) degradedAt(s *Step, observed *timeouts.Observed) time.Time {
	// A retried step only mirrors its attempt, and a workflow in the queue is no step.
	if observed.Cause == api.CauseNone || s.last != nil || s == w.root {
		return time.Time{}
	}
	return timeouts.DegradedAt(w.Limits(s), observed, w.world.Settings().History.Current().Inertia(), w.peers[w.Template(s).Label])
}
