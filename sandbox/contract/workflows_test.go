package contract

import (
	"context"
	"encoding/json"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// outcome is how a workflow ended.
type outcome struct {
	Phase   string
	Message string
}

// TestWorkflowsEndAlike holds the simulated executor to the real one.
func TestWorkflowsEndAlike(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spec string
		want outcome
	}{
		"outputs reach the next step": {`
  templates:
    - name: main
      steps:
        - [{name: write, template: write}]
        - - name: fail
            template: fail
            when: "{{steps.write.outputs.result}}{{steps.write.outputs.parameters.file}}{{steps.write.outputs.parameters.absent}} != 123"
    - name: write
      script: {image: busybox, command: [sh], source: "echo 1; echo -n 2 > /tmp/file"}
      outputs:
        parameters:
          - {name: file, valueFrom: {path: /tmp/file}}
          - {name: absent, valueFrom: {path: /tmp/absent, default: "3"}}
    - {name: fail, container: {image: busybox, command: ["false"]}}`, outcome{Phase: "Succeeded"}},

		"exit code": {`
  templates:
    - {name: main, container: {image: busybox, command: [sh, -c, "sleep 1; exit 7"]}}`,
			outcome{"Failed", "main: Error (exit code 7)"}},

		"Argo stops a sidecar": {`
  templates:
    - name: main
      container: {image: busybox, command: ["true"]}
      sidecars: [{name: helper, image: busybox, command: [sleep, "600"]}]`, outcome{Phase: "Succeeded"}},

		"Argo stops a daemon": {`
  templates:
    - {name: main, steps: [[{name: serve, template: serve}], [{name: use, template: use}]]}
    - {name: serve, daemon: true, container: {image: busybox, command: [sleep, "600"]}}
    - {name: use, container: {image: busybox, command: ["true"]}}`, outcome{Phase: "Succeeded"}},

		"container set": {`
  templates:
    - name: main
      containerSet:
        containers:
          - {name: first, image: busybox, command: [sleep, "1"]}
          - {name: main, image: busybox, command: [sh, -c, "exit 3"], dependencies: [first]}`,
			outcome{"Failed", "main: Error (exit code 3)"}},
	} {
		t.Run(name, func(t *testing.T) {
			onBothNodes(t, func(t *testing.T, node string) {
				workflow := submit(t, promptArgo, node, c.spec)
				expect(t, "outcome", awaitOutcome(t, workflow), c.want)
				eventually(t, "every pod to end", func(ctx context.Context) bool {
					live, err := cluster.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{
						LabelSelector: "workflows.argoproj.io/workflow=" + workflow,
						FieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
					})
					return err == nil && len(live.Items) == 0
				})
			})
		})
	}
}

func awaitOutcome(t *testing.T, name string) outcome {
	t.Helper()
	var workflow struct{ Status outcome }
	eventually(t, "the workflow to end", func(ctx context.Context) bool {
		object, err := cluster.Dynamic.Resource(sandbox.Workflows).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil || object.GetLabels()["workflows.argoproj.io/completed"] != "true" {
			return false
		}
		text, err := object.MarshalJSON()
		return err == nil && json.Unmarshal(text, &workflow) == nil
	})
	return workflow.Status
}
