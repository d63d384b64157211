package templates

import (
	"fmt"
	"testing"

	"github.com/argo-timeouts/argo-timeouts/api"
)

func TestOnlyPodsThatNeedTheWebhookAreLabelled(t *testing.T) {
	const (
		form = `{metadata: {annotations: {%s}}, spec: {entrypoint: a, templates: [
  {name: a, metadata: {annotations: {%s}}, steps: [[{name: s, template: b}]]},
  {name: b, metadata: {annotations: {%s}}, container: {}, %s}]}}`
		artifact  = "outputs: {artifacts: [{name: x, path: /x}]}"
		parameter = "outputs: {parameters: [{name: x, valueFrom: {path: /x}}]}"
	)
	for _, c := range []struct{ workflow, outer, own, body, want string }{
		{"", "", "argo-timeouts/timeout: 1h", parameter, api.LabelSaveOutputs},
		{"", "", "argo-timeouts/run-timeout: '{{inputs.parameters.t}}'", artifact, api.LabelSaveOutputs},
		{"", "argo-timeouts/timeout: 1h", "", artifact, api.LabelSaveOutputs},
		{"argo-timeouts/workflow-timeout: 1h", "", "", artifact, api.LabelSaveOutputs},
		{"argo-timeouts/queue-timeout: 1h", "", "argo-timeouts/pending-timeout: 1h", artifact, ""},
		{"", "", "argo-timeouts/timeout: none", artifact, ""},
		{"", "", "argo-timeouts/timeout: 1h", "outputs: {}", ""},
		{"", "", "argo-timeouts/min-ready: 5s", "daemon: true", api.LabelHoldReady},
		{"", "", "argo-timeouts/min-ready: '0'", "daemon: true", ""},
	} {
		got := ""
		for label := range parse(rewritten(t, fmt.Sprintf(form, c.workflow, c.outer, c.own, c.body), Env{})).Spec.Templates[1].Metadata.Labels {
			got += label
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
