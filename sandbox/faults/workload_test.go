package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// workload is a random workflow, with what the oracle has to know of it.
type workload struct {
	name, body string
	steps      int
	// budget is that of all its limits, and reason the one that has to end it. A
	// workflow with no reason can succeed.
	budget time.Duration
	reason string
}

// shapes lists the workflows to draw from. In each, the template "limited" has the
// limit, unless the workflow has. BUDGET and WIDTH are filled in.
var shapes = []struct {
	reason, limit, limited, spec string
	steps                        int
}{
	{"", "timeout", "RUN(sleep 2)", "", 1},
	{"", "pending-timeout", "RUN(sleep 15)", "", 1},
	{"", "timeout", "dag: {tasks: [{name: a, template: quick}, {name: b, template: quick}]}", "", 2},
	{"PendingTimeout", "pending-timeout", "nodeSelector: {none: fits}\n    RUN(true)", "", 1},
	{"PendingTimeout", "pending-timeout", "retryStrategy: {limit: '1'}\n    container: {image: '127.0.0.1:1/missing:1', command: [sh]}", "", 2},
	{"Stuck", "stuck.image-pull", "container: {image: '127.0.0.1:1/missing:1', command: [sh]}", "", 1},
	{"Timeout", "timeout", "RUN(sleep 9999)", "", 1},
	{"RunTimeout", "run-timeout", "RUN(sleep 9999)", "", 1},
	{"Timeout", "timeout", "suspend: {}", "", 1},
	{"TotalTimeout", "total-timeout", "retryStrategy: {limit: '999'}\n    RUN(sleep 3; exit 1)", "", 2},
	{"Timeout", "timeout", "dag: {tasks: [{name: a, template: stubborn}, {name: b, template: endless, depends: a.Failed}]}", "", 1},
	{"Timeout", "timeout", "steps: [[{name: a, template: locked}, {name: b, template: locked, hooks: {exit: {template: quick}}}]]", "", 3},
	{"WorkflowTimeout", "", "dag: {tasks: [{name: a, template: endless}, {name: b, template: approval}]}", "onExit: quick", 2},
}

const workloadForm = `
metadata: {annotations: {%s}}
spec:
  entrypoint: main
  %s
  nodeSelector: {kubernetes.io/hostname: $NODE}
  templates:
  - name: main
    steps: [[{name: each, template: limited, withSequence: {count: "%d"}}]]
  - name: limited
    metadata: {annotations: {%s}}
    %s
  - name: quick
    RUN(sleep 1)
  - name: endless
    RUN(sleep 9999)
  - name: stubborn
    podSpecPatch: '{"terminationGracePeriodSeconds": 4}'
    RUN(trap '' TERM; sleep 9999)
  - name: locked
    synchronization: {mutexes: [{name: "{{workflow.name}}"}]}
    RUN(sleep 9999)
  - name: approval
    suspend: {}`

// newWorkload draws a workflow. The first ones have each shape in turn.
func newWorkload(random *rand.Rand, number int) workload {
	shape := shapes[number%len(shapes)]
	if number >= len(shapes) {
		shape = shapes[random.IntN(len(shapes))]
	}
	width := 1 + random.IntN(1+min(number/len(shapes), 5))
	w := workload{name: fmt.Sprint(number), steps: width * shape.steps, reason: shape.reason}
	w.budget = 6*time.Second + time.Duration(random.IntN(14000))*time.Millisecond
	onWorkflow, onTemplate := "", fmt.Sprintf("argo-timeouts/%s: %s", shape.limit, w.budget)
	if shape.limit == "" {
		onWorkflow, onTemplate = fmt.Sprintf("argo-timeouts/workflow-timeout: %s", w.budget), ""
	}
	for line := range strings.Lines(fmt.Sprintf(workloadForm, onWorkflow, shape.spec, width, onTemplate, shape.limited)) {
		if indent, script, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "RUN("); ok {
			line = fmt.Sprintf("%scontainer: {image: busybox, command: [sh, -c, %q]}\n", indent, strings.TrimSuffix(script, ")"))
		}
		w.body += line
	}
	return w
}
