package steps

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// waitingCauses maps the kubelet's reasons for a waiting container to causes.
var waitingCauses = map[string]api.Cause{
	"ErrImagePull":               api.CauseImagePull,
	"ImagePullBackOff":           api.CauseImagePull,
	"ErrImageNeverPull":          api.CauseImagePull,
	"InvalidImageName":           api.CauseImagePull,
	"ImageInspectError":          api.CauseImagePull,
	"RegistryUnavailable":        api.CauseImagePull,
	"SignatureValidationFailed":  api.CauseImagePull,
	"CreateContainerConfigError": api.CauseConfig,
	"CreateContainerError":       api.CauseConfig,
	"RunContainerError":          api.CauseConfig,
}

// pendingCause is the cause that a Pending pod shows by itself.
func pendingCause(pod *corev1.Pod) (api.Cause, string) {
	if pod.Spec.NodeName == "" {
		var gates []string
		for _, gate := range pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		if len(gates) > 0 {
			return api.CauseGated, "held by " + strings.Join(gates, ", ")
		}
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason != corev1.PodReasonSchedulingGated {
				return api.CauseUnschedulable, c.Message
			}
		}
		return api.CauseNone, ""
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if state := status.State.Waiting; state != nil && waitingCauses[state.Reason] != api.CauseNone {
			return waitingCauses[state.Reason], cmp.Or(state.Message, state.Reason)
		}
	}
	for i, status := range pod.Status.InitContainerStatuses {
		sidecar := i < len(pod.Spec.InitContainers) && pod.Spec.InitContainers[i].RestartPolicy != nil
		if status.State.Terminated != nil || sidecar && status.Started != nil && *status.Started {
			continue
		}
		if i > 0 || status.State.Running != nil {
			return api.CauseInit, "init container " + status.Name + " has not finished"
		}
		break
	}
	return api.CauseNone, ""
}

// nodeCause is the cause of a node that has no pod.
func nodeCause(node *api.Node) (api.Cause, string) {
	switch {
	case node.SynchronizationStatus != nil && node.SynchronizationStatus.Waiting != "":
		return api.CauseLock, cmp.Or(node.Message, "waiting for "+node.SynchronizationStatus.Waiting)
	case node.Phase == api.PhasePending && strings.Contains(node.Message, "exceeded quota"):
		return api.CauseQuota, node.Message
	}
	return api.CauseNone, ""
}

// eventCauses maps the reasons of Events to the causes that show nowhere else.
// CauseNone marks an Event that proves that the pod has got past them.
var eventCauses = map[string]api.Cause{
	"FailedMount":            api.CauseMount,
	"FailedAttachVolume":     api.CauseMount,
	"FailedMapVolume":        api.CauseMount,
	"FailedCreatePodSandBox": api.CauseNetwork,
	"NetworkNotReady":        api.CauseNetwork,
	"SuccessfulAttachVolume": api.CauseNone,
	"Pulling":                api.CauseNone,
}

// EventSelector selects the Events that can be hints, and few others. A field
// selector has no "or", so it lists the common reasons that are of no use.
const EventSelector = "involvedObject.kind=Pod,reason!=Scheduled,reason!=FailedScheduling,reason!=Pulled,reason!=Created," +
	"reason!=Started,reason!=Killing,reason!=BackOff,reason!=Failed,reason!=Unhealthy,reason!=DeadlineExceeded"

// hintLife is how long a hint holds without being repeated. The kubelet retries
// a mount every two minutes, and may drop its Events for five.
const hintLife = 8 * time.Minute

// Hint is what an Event says of a pod. It never changes once it is made.
type Hint struct {
	// ObjectMeta has only the Event's identity, version and creation time.
	metav1.ObjectMeta
	// PodName and PodUID are empty if the Event is no hint.
	PodName string
	PodUID  types.UID

	cause  api.Cause
	detail string
	// changedAt is the API server's stamp, and reportedAt the reporter's.
	changedAt, reportedAt time.Time
}

// NewHint keeps what is needed of an Event.
func NewHint(event *corev1.Event) *Hint {
	hint := &Hint{ObjectMeta: metav1.ObjectMeta{Name: event.Name, Namespace: event.Namespace, ResourceVersion: event.ResourceVersion, CreationTimestamp: event.CreationTimestamp}}
	cause, known := eventCauses[event.Reason]
	if !known {
		return hint
	}
	hint.PodName, hint.PodUID, hint.cause = event.InvolvedObject.Name, event.InvolvedObject.UID, cause
	hint.changedAt = cmp.Or(lastWrite(event.ManagedFields, ""), event.CreationTimestamp.Time)
	if cause != api.CauseNone {
		hint.detail = api.Clip(event.Message, 400)
	}
	if event.Source.Component != "attachdetach-controller" {
		hint.reportedAt = event.LastTimestamp.Time
	}
	return hint
}

// NodeLost reports whether a Kubernetes node's Ready is False or Unknown.
func NodeLost(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}
