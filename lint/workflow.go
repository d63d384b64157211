package lint

import (
	"fmt"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/explain"
	"github.com/argo-timeouts/argo-timeouts/manifest"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

func checkReferences(l *linter, plan *explain.Plan) {
	for _, warning := range plan.Warnings {
		l.report(Unresolved, warning.Place, nil, warning.Message, "Correct the name, or add the file that holds the template.")
	}
}

func checkObstacle(l *linter, plan *explain.Plan) {
	if plan.Obstacle != nil {
		l.report(NotTakenOver, manifest.Place{Object: plan.Object}, nil, "timeout and pendingTimeout stay with Argo: "+plan.Obstacle.Error(),
			"Write the limits as annotations, as `argo-timeouts render` does.")
	}
}

// workflowLimitPlace is where an object sets a limit of its workflow.
func workflowLimitPlace(object *manifest.Object, name api.Name) manifest.Place {
	for _, metadata := range []api.Pointer{object.SpecPath.To("workflowMetadata"), "/spec/workflowMetadata", "/metadata"} {
		if path := metadata.To("annotations", name.Annotation()); object.Has(path) {
			return manifest.Place{Object: object, Path: path}
		}
	}
	return manifest.Place{Object: object}
}

func checkWorkflowLimits(l *linter, plan *explain.Plan) {
	for i := range plan.Limits {
		if message, fix, bad := badSubstitution(&plan.Limits[i]); bad {
			l.report(BadValue, workflowLimitPlace(plan.Object, plan.Limits[i].Rule.Name), nil, "the workflow: "+message, fix)
		}
	}
	limit := plan.Limits.Get(api.WorkflowTimeout)
	if limit != nil && limit.Source == templates.SourceWorkflow && plan.Deadline.Finite() && plan.Deadline.Budget < limit.Duration {
		l.report(NeverFires, workflowLimitPlace(plan.Object, api.WorkflowTimeout), nil,
			fmt.Sprintf("workflow-timeout %s comes after activeDeadlineSeconds, which ends the workflow at %s", limit.Written(), plan.Deadline),
			"Keep one of the two.")
	}
}

func checkCron(l *linter, plan *explain.Plan) {
	cron := plan.Object.Cron
	if cron == nil {
		return
	}
	schedule, err := explain.ReadSchedule(plan.Object, l.Now)
	if err != nil {
		l.report(BadSchedule, err.Place, nil, err.Err.Error(), `Use five fields such as "*/15 * * * *", and a zone such as Europe/Paris.`)
		return
	}
	if cron.ConcurrencyPolicy != "Forbid" && cron.ConcurrencyPolicy != "Replace" {
		return
	}
	gap, repeats := schedule.Shortest()
	if !repeats {
		return
	}
	place := manifest.Place{Object: plan.Object, Path: "/spec/concurrencyPolicy"}
	period := api.FormatDuration(gap.Length)
	fix := fmt.Sprintf("Set %s below %s in spec.workflowMetadata.annotations.", api.WorkflowTimeout.Annotation(), period)
	message := fmt.Sprintf("runs can be %s apart and take %s: %s", period, plan.Worst, plan.Fit(gap.Length))
	switch worst := plan.Worst; {
	case worst.Unbounded():
		then := "one stuck run blocks every later one"
		if cron.ConcurrencyPolicy == "Replace" {
			then = "only the next run ends a stuck one"
		}
		if plan.Cap.Finite() {
			fix = "Give that a limit of its own, since the workflow's limit does not cover it."
		}
		l.report(CronUnbounded, place, nil, fmt.Sprintf("with %s, %s, and %s", cron.ConcurrencyPolicy, then, worst.Gap), fix)
	case !worst.Finite():
		l.report(CronTight, place, nil, fmt.Sprintf("whether a run fits into %s is unknown: %s", period, worst.Gap), fix)
	case worst.Budget > gap.Length:
		l.report(CronOverrun, place, nil, message, "Shorten the limits, or run it less often.")
	case worst.Padded > gap.Length:
		l.report(CronTight, place, nil, message, fmt.Sprintf("Leave %s for grace periods and Argo's delays.", api.FormatDuration(worst.Allowance())))
	}
}
