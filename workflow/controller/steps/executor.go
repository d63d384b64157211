package steps

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// isExecutor reports whether a container is the one in which Argo saves a step's outputs.
// It has the second name in the pods without init containers that Argo 4.1 can make.
func isExecutor(container string) bool { return container == "wait" || container == "supervisor" }

// executorDelay is how many seconds after a pod's main containers Argo's executor
// gets SIGTERM. A stop waits all of them out, so they are fewer than Argo takes to
// react by default.
const executorDelay = 8

// DelayExecutor amends a pod that is being created, so that a stop saves its outputs.
//
// The kubelet signals all containers at once. The executor then saves what it finds,
// and a main container hands its files over only as it exits.
func DelayExecutor(pod *corev1.Pod) api.Patch {
	seconds := int64(executorDelay)
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		seconds = min(seconds, *grace)
	}
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return isExecutor(c.Name) })
	if i < 0 || seconds <= 0 || pod.Spec.Containers[i].Lifecycle != nil {
		return nil
	}
	hook := corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}}}
	return api.Patch{api.Set(api.Pointer("/spec/containers").To(strconv.Itoa(i), "lifecycle"), hook)}
}
