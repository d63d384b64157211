package simulated

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// buildStatus returns the parts of a pod's status that a kubelet owns.
func (p *pod) buildStatus(now time.Time) corev1.PodStatus {
	status := corev1.PodStatus{
		Phase:     p.phase(),
		StartTime: &p.startTime,
		HostIP:    hostIP,
		HostIPs:   []corev1.HostIP{{IP: hostIP}},
	}
	if p.ip != "" {
		status.PodIP, status.PodIPs = p.ip, []corev1.PodIP{{IP: p.ip}}
	}
	if p.ended {
		status.Reason, status.Message = p.reason, p.message
	}
	reached := true // Whether it has been this container's turn to start.
	for _, c := range p.init {
		init := p.containerStatus(c, reached)
		init.Ready = c.letsNextStart()
		status.InitContainerStatuses = append(status.InitContainerStatuses, init)
		reached = reached && c.letsNextStart()
	}
	for _, c := range p.main {
		status.ContainerStatuses = append(status.ContainerStatuses, p.containerStatus(c, reached))
	}
	slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	status.Conditions = p.conditions(cmp.Or(p.verdict, status.Phase), now)
	return status
}

func (p *pod) phase() corev1.PodPhase {
	succeeded := func(c *container) bool { return c.hasExited() && !c.hasFailed() }
	switch {
	case p.ended && p.verdict != "":
		return p.verdict
	case p.ended && all(p.main, succeeded):
		return corev1.PodSucceeded
	case p.ended:
		return corev1.PodFailed
	case all(p.main, func(c *container) bool { return c.isRunning() || c.hasExited() }):
		return corev1.PodRunning
	default:
		return corev1.PodPending
	}
}

func (p *pod) containerStatus(c *container, reached bool) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, State: c.state, Ready: c.ready, Started: new(c.isRunning())}
	switch {
	case c.isRunning() || c.hasExited():
		status.ContainerID = fmt.Sprintf("simulated://%s-%s", p.object.UID, c.spec.Name)
	case p.ended && reached:
		status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: exitKilled,
			Reason:   "ContainerStatusUnknown",
			Message:  "The container could not be located when the pod was terminated",
		}}
	case c.state.Waiting != nil:
	case len(p.init) > 0:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
	default:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	return status
}

func (p *pod) conditions(phase corev1.PodPhase, now time.Time) []corev1.PodCondition {
	initialized := allContainers(corev1.PodInitialized, p.init, (*container).letsNextStart, "ContainersNotInitialized", "incomplete")
	ready := allContainers(corev1.PodReady, p.main, func(c *container) bool { return c.ready }, "ContainersNotReady", "unready")
	switch phase {
	case corev1.PodSucceeded:
		initialized.Reason, ready.Reason, ready.Message = "PodCompleted", "PodCompleted", ""
	case corev1.PodFailed:
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "PodFailed", ""
	default:
	}
	containersReady := ready
	containersReady.Type = corev1.ContainersReady
	hasSandbox := corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse}
	if p.ip != "" && !p.ended {
		hasSandbox.Status = corev1.ConditionTrue
	}

	conditions := []corev1.PodCondition{hasSandbox, initialized, ready, containersReady, {Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
	for i := range conditions {
		c := &conditions[i]
		c.LastTransitionTime = p.node.stamp(now)
		for _, old := range slices.Concat(p.object.Status.Conditions, p.status.Conditions) {
			if old.Type == c.Type && old.Status == c.Status {
				c.LastTransitionTime = old.LastTransitionTime
			}
		}
	}
	return conditions
}

// allContainers returns a condition that is true if every container passes the test.
func allContainers(kind corev1.PodConditionType, containers []*container, test func(*container) bool, reason, adjective string) corev1.PodCondition {
	var names []string
	for _, c := range containers {
		if !test(c) {
			names = append(names, c.spec.Name)
		}
	}
	if names == nil {
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	message := fmt.Sprintf("containers with %s status: %v", adjective, names)
	return corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

// mergedStatus returns the status to write over object's: the kubelet's own, with the conditions
// that others have added.
func (p *pod) mergedStatus(object *corev1.Pod) corev1.PodStatus {
	status := p.status
	status.QOSClass = object.Status.QOSClass
	if !p.ended && p.verdict != "" && isFinal(object.Status.Phase) && isFinal(p.object.Status.Phase) {
		status.Phase = p.verdict // It has accepted a phase that someone else wrote.
	}
	foreign := slices.DeleteFunc(slices.Clone(object.Status.Conditions), func(c corev1.PodCondition) bool {
		return slices.ContainsFunc(p.status.Conditions, func(own corev1.PodCondition) bool { return own.Type == c.Type })
	})
	status.Conditions = append(foreign, p.status.Conditions...)
	return status
}
