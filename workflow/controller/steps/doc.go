// Package steps turns what is seen of one workflow into clocks, and clocks into
// the writes that enforce its limits. It does no I/O and reads no clock.
//
// A [Workflow] is fed objects ([Workflow.SetPod], [Workflow.Set],
// [Workflow.Hint]) and asked what to do ([Workflow.Decide] for one step,
// [Workflow.Plan] for Argo's nodes). To load a workflow that is already under
// way, feed it the pods, then the workflow, then the hints, none of them
// witnessed.
package steps
