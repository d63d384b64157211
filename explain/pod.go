package explain

import (
	"regexp"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// seconds reads one of Argo's own durations. One that is not set is unbounded.
func seconds(text api.Scalar, vars templates.Vars, name string) Bound {
	value, known := vars.Substitute(string(text))
	d, err := api.ParseDuration(strings.TrimSpace(value))
	switch {
	case strings.TrimSpace(value) == "":
		return unbounded("has an empty " + name)
	case !known || value == unresolved:
		return unknown("gets its %s only at run time", name)
	case err != nil || d < 0:
		return unknown("has %s as its %s, which is no duration", api.Quote(value), name)
	}
	return exactly(d)
}

// unresolved replaces the tags left in a podSpecPatch, so that it parses.
const unresolved = "unresolved"

var tag = regexp.MustCompile(`\{\{.*?\}\}`)

// readPod sets a step's Deadline and returns its grace period. Argo applies the
// workflow's podSpecPatch and then the template's, each over what was there.
func (w *walker) readPod(s *Step, vars templates.Vars) time.Duration {
	grace := DefaultGrace
	deadline := s.Merged.ActiveDeadlineSeconds
	if s.DeadlineSource = "template " + s.Label; s.OwnDeadline() == "" {
		s.DeadlineSource = templates.SourceTemplateDefaults
	}
	for _, text := range []string{w.spec.PodSpecPatch, s.Merged.PodSpecPatch} {
		if text, _ = vars.Substitute(text); !strings.Contains(text, "Seconds") {
			continue
		}
		var patch struct {
			Deadline api.Scalar `json:"activeDeadlineSeconds"`
			Grace    api.Scalar `json:"terminationGracePeriodSeconds"`
		}
		if err := yaml.Unmarshal([]byte(tag.ReplaceAllString(text, unresolved)), &patch); err != nil {
			patch.Deadline = unresolved
		}
		if patch.Deadline != "" {
			deadline, s.DeadlineSource = patch.Deadline, "podSpecPatch"
		}
		if own := seconds(patch.Grace, nil, ""); own.Finite() {
			grace = own.Budget
		}
	}
	s.Deadline = seconds(deadline, vars, "activeDeadlineSeconds")
	return grace
}
