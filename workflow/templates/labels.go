package templates

import (
	"slices"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// webhookLabels is what a pod template needs for the webhook to be asked about its pods.
func (r rewriter) webhookLabels(found Found) map[string]string {
	labels := map[string]string{}
	if setting, ok := r.setting(found, api.MinReady.Rule()); ok && found.IsDaemon() && setting.effective() {
		labels[api.LabelHoldReady] = "true"
	}
	if found.HasOutputFiles() && (slices.ContainsFunc(r.Limits(found), stopsRunningPods) || r.outerLimit) {
		labels[api.LabelSaveOutputs] = "true"
	}
	return labels
}

// effective reports whether the setting can turn out to be a limit that is enforced.
func (s *Setting) effective() bool {
	return !s.Warn && (api.HasTags(s.Text) || !s.With(s.Text).IsNone())
}

func stopsRunningPods(s Setting) bool {
	return (s.Rule.Backstop || s.Rule.Clock == api.ClockRun) && s.effective()
}

// hasOuterLimit reports whether the workflow, or any DAG or steps template of it,
// has a limit that stops the pods inside.
func (r *Resolved) hasOuterLimit(reachable []Found) bool {
	limited := slices.ContainsFunc(r.WorkflowLimits(), stopsRunningPods)
	for _, outer := range reachable {
		withInline(outer, func(found Found) {
			limited = limited || (found.DAG != nil || found.Steps != nil) && slices.ContainsFunc(r.Limits(found), stopsRunningPods)
		})
	}
	return limited
}
