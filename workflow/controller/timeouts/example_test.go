package timeouts_test

import (
	"fmt"
	"time"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// A step that cannot pull its image runs out of its pending budget.
func ExampleEvaluate() {
	limit, _ := timeouts.NewLimit(api.PendingTimeout, "30s", "template train")
	limits := []timeouts.Limit{limit}

	start := time.Now()
	step := timeouts.Observed{Cause: api.CauseImagePull}
	step.Clocks[api.ClockPending] = start

	decision := timeouts.Evaluate(limits, &step, start.Add(12*time.Second))
	fmt.Println("look again in", decision.RequeueAfter)

	decision = timeouts.Evaluate(limits, &step, start.Add(30*time.Second))
	fmt.Println(decision.Expired.Message(step.Cause, `Back-off pulling image "trainer:v9"`))
	// Output:
	// look again in 18s
	// PendingTimeout: 30s (template train); image-pull: Back-off pulling image "trainer:v9"
}

// Once a pod is on a node, the rest of its timeout goes to the kubelet.
func ExampleEvaluate_activeDeadlineSeconds() {
	limit, _ := timeouts.NewLimit(api.Timeout, "25s", "template train")

	start := time.Now()
	scheduled := start.Add(17 * time.Second)
	step := timeouts.Observed{OnNodeSince: scheduled}
	step.Clocks[api.ClockAttempt] = start

	decision := timeouts.Evaluate([]timeouts.Limit{limit}, &step, scheduled)
	fmt.Println(decision.ActiveDeadlineSeconds, decision.RequeueAfter)
	// Output: 9 8s
}

// A wait that is expected counts against nothing.
func ExampleEvaluate_expected() {
	budget, _ := timeouts.NewLimit(api.PendingTimeout, "10s", "template train")
	quota, _ := timeouts.NewLimit(api.Stuck(api.CauseQuota), "expected", "config defaults")

	start := time.Now()
	var step timeouts.Observed
	step.Clocks[api.ClockPending] = start
	step.Waited.Add(api.CauseQuota, time.Hour)

	decision := timeouts.Evaluate([]timeouts.Limit{budget, quota}, &step, start.Add(time.Hour+4*time.Second))
	fmt.Println(decision.Expired == nil, decision.RequeueAfter)
	// Output: true 6s
}
