package simulated

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	deadlineReason  = "DeadlineExceeded"
	deadlineMessage = "Pod was active on the node longer than the specified deadline"
	// mountWait is how long a kubelet waits for a pod's volumes before it looks at the pod again.
	mountWait = 2*time.Minute + 3*time.Second
	// syncRetry is how long a kubelet waits after a sync that failed.
	syncRetry = 10 * time.Second
)

// addresses counts the pod addresses that all nodes have given out.
var addresses atomic.Uint32

// A pod is the kubelet's own view of a pod: what it has done for it so far.
type pod struct {
	node       *Node
	object     *corev1.Pod // As of the last sync.
	executor   *executor   // Nil unless the pod is a step of a workflow.
	init, main []*container
	events     map[string]*corev1.Event
	status     corev1.PodStatus
	next       alarm // When the next sync is due.

	admitted    time.Time
	startTime   metav1.Time
	mountFailed bool
	ip          string // Set once the pod has a sandbox.
	setUp       backoff

	stopping, ended bool
	// verdict is the final phase, if something other than exit codes decides it.
	verdict         corev1.PodPhase
	reason, message string
}

func newPod(node *Node, object *corev1.Pod, now time.Time) *pod {
	p := &pod{
		node: node, object: object, executor: newExecutor(object), events: map[string]*corev1.Event{},
		admitted: now, startTime: node.stamp(now),
	}
	for i := range object.Spec.InitContainers {
		p.init = append(p.init, p.newContainer(&object.Spec.InitContainers[i], true))
	}
	for i := range object.Spec.Containers {
		p.main = append(p.main, p.newContainer(&object.Spec.Containers[i], false))
	}
	return p
}

func (p *pod) containers() []*container { return slices.Concat(p.init, p.main) }

func (p *pod) container(name string) *container {
	for _, c := range p.containers() {
		if c.spec.Name == name {
			return c
		}
	}
	return nil
}

// sync brings the pod up to now, and returns when something will next happen to it.
func (p *pod) sync(ctx context.Context, object *corev1.Pod, now time.Time) alarm {
	p.object, p.next = object, alarm{}
	if p.ended {
		return p.next
	}
	wasStopping := p.stopping
	p.runContainers(ctx, now)
	if !p.stopping {
		p.advance(ctx, now)
	}
	p.runContainers(ctx, now)
	if !p.stopping && p.hasRunItsCourse() {
		p.next.set(now)
	}
	p.ended = p.stopping && !slices.ContainsFunc(p.containers(), (*container).isRunning)
	if p.ended || !wasStopping { // A kubelet reports nothing while it waits for containers to stop.
		p.status = p.buildStatus(now)
	}
	return p.next
}

// reached reports whether a moment has come, and if not, asks for a sync when it does.
func (p *pod) reached(moment, now time.Time) bool {
	if now.Before(moment) {
		p.next.set(moment)
		return false
	}
	return true
}

// advance stops the pod if there is a reason to, and otherwise starts what can be started.
func (p *pod) advance(ctx context.Context, now time.Time) {
	switch status := p.object.Status; {
	case isFinal(status.Phase):
		p.verdict, p.reason, p.message = status.Phase, status.Reason, status.Message
		p.stop(now)
	case p.object.DeletionTimestamp != nil, p.hasRunItsCourse():
		p.stop(now)
	case p.object.Spec.ActiveDeadlineSeconds != nil && p.reached(p.deadline(), now):
		p.verdict, p.reason, p.message = corev1.PodFailed, deadlineReason, deadlineMessage
		p.event(ctx, corev1.EventTypeNormal, deadlineReason, deadlineMessage)
		p.stop(now)
	case p.prepare(ctx, now):
		p.startContainers(ctx, now)
	}
}

// deadline returns when the kubelet notices that activeDeadlineSeconds have passed.
func (p *pod) deadline() time.Time {
	deadline := p.node.moment(p.startTime.Add(time.Duration(*p.object.Spec.ActiveDeadlineSeconds) * time.Second))
	if waited := deadline.Sub(p.admitted); p.mountFailed && waited > 0 {
		return p.admitted.Add(waited.Truncate(mountWait) + mountWait)
	}
	return deadline
}

// stop sends SIGTERM to every container, and SIGKILL after the grace period.
func (p *pod) stop(now time.Time) {
	p.stopping = true
	for _, c := range p.containers() {
		c.terminate(now, p.gracePeriod())
	}
}

func (p *pod) gracePeriod() time.Duration {
	seconds := p.object.Spec.TerminationGracePeriodSeconds // The API server always sets it.
	if p.object.DeletionGracePeriodSeconds != nil {
		seconds = p.object.DeletionGracePeriodSeconds
	}
	return time.Duration(*seconds) * time.Second
}

// hasRunItsCourse reports whether an init container has failed or all others have exited.
func (p *pod) hasRunItsCourse() bool {
	return slices.ContainsFunc(p.init, (*container).hasFailed) || all(p.main, (*container).hasExited)
}

// prepare mounts the volumes and makes the sandbox. It reports whether containers can start.
func (p *pod) prepare(ctx context.Context, now time.Time) bool {
	if p.ip != "" {
		return true
	}
	if !p.reached(p.setUp.until, now) {
		return false
	}
	err := p.checkVolumes(ctx)
	if p.mountFailed = err != nil; p.mountFailed {
		p.event(ctx, corev1.EventTypeWarning, "FailedMount", err.Error())
		p.setUp.fail(now, 500*time.Millisecond, 2*time.Minute)
		return p.reached(p.setUp.until, now)
	}
	if p.node.failSandboxes.Load() {
		p.event(ctx, corev1.EventTypeWarning, "FailedCreatePodSandBox",
			"Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox: no IP addresses available")
		p.setUp.fail(now, syncRetry, syncRetry)
		return p.reached(p.setUp.until, now)
	}
	n := addresses.Add(1)
	p.ip = fmt.Sprintf("10.%d.%d.%d", 128+byte(n>>16), byte(n>>8), byte(n))
	return true
}

// startContainers starts the init containers one after another, and then the rest.
func (p *pod) startContainers(ctx context.Context, now time.Time) {
	for _, c := range p.init {
		if p.start(ctx, c, now); !c.letsNextStart() {
			return
		}
	}
	for _, c := range p.main {
		p.start(ctx, c, now)
	}
}

// runContainers lets time pass for the containers that run.
func (p *pod) runContainers(ctx context.Context, now time.Time) {
	for _, c := range p.containers() {
		if !c.isRunning() {
			continue
		}
		if c.exitAt.isSet() && p.reached(c.exitAt.at, now) {
			c.exit(p.node.stamp(c.exitAt.at))
		} else if !c.program.neverReady {
			c.ready = p.reached(c.readyAt, now)
		}
	}
	if p.executor != nil {
		p.executor.run(ctx, p, now)
	}
}

func isFinal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func all(containers []*container, test func(*container) bool) bool {
	return !slices.ContainsFunc(containers, func(c *container) bool { return !test(c) })
}
