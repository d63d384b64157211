package steps

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// WriteKind says what a PodWrite does.
type WriteKind uint8

// The kinds of write.
const (
	// WriteFail sets the pod's phase to Failed.
	WriteFail WriteKind = iota
	// WriteTerminate has the kubelet stop the pod now, with its grace period.
	WriteTerminate
	// WriteRestate puts our message on a pod that the kubelet has failed.
	WriteRestate
	// WriteHold labels a daemon's pod for the webhook, if the rewrite has not.
	WriteHold
	// WriteRelease shows Argo that a daemon is ready.
	WriteRelease
	// WriteArm gives the pod a deadline that the kubelet holds it to without us.
	WriteArm
	// WriteWake touches the pod, so that Argo looks at it just after its limit.
	WriteWake
)

// PodWrite is one patch of a pod. All but WriteHold and WriteArm apply only to the
// version of the pod that they were decided from.
type PodWrite struct {
	Kind  WriteKind
	Pod   *Pod
	Patch api.Patch
	// Fallback is the write to make if a quota refuses this one.
	Fallback *PodWrite
	// LostHost is a Kubernetes node that has to be lost for the write to be right.
	LostHost string
	// Expiry and Deadline are set on the first write that stops a pod.
	Expiry   *api.Expiry
	Deadline time.Time
}

// Stops reports whether the write stops its pod.
func (w *PodWrite) Stops() bool { return w.Kind == WriteFail || w.Kind == WriteTerminate }

// The names under which pods are written. Writes that only mark a pod have their own,
// so that NewPod does not take one for a change to its spec.
const (
	changeManager = "argo-timeouts"
	markManager   = "argo-timeouts-mark"
)

// FieldManager is the name under which the patch has to be made.
func (w *PodWrite) FieldManager() string {
	if w.Kind == WriteHold || w.Kind == WriteWake {
		return markManager
	}
	return changeManager
}

// Subresource is where the patch goes.
func (w *PodWrite) Subresource() []string {
	if w.Kind == WriteFail || w.Kind == WriteRestate || w.Kind == WriteRelease {
		return []string{"status"}
	}
	return nil
}

const (
	annotations    api.Pointer = "/metadata/annotations"
	labels         api.Pointer = "/metadata/labels"
	activeDeadline api.Pointer = "/spec/activeDeadlineSeconds"
)

// unchanged makes a patch fail with a conflict if its object has a newer version.
func unchanged(object *metav1.ObjectMeta) api.Patch {
	return api.Patch{api.Set("/metadata/resourceVersion", object.ResourceVersion)}
}

// marked starts a patch that stops a pod. The changed annotation wakes the kubelet.
func marked(pod *Pod, expiry *api.Expiry) api.Patch {
	patch := append(unchanged(&pod.ObjectMeta),
		api.Set(labels.To(api.KeyExpired), expiry.Reason),
		api.Set(annotations.To(api.KeyExpired), encode(mark{Expiry: *expiry, Pod: pod.UID, Version: pod.ResourceVersion})))
	if pod.Host != "" {
		patch = append(patch, api.Set(labels.To(api.LabelKeepExpiry), "true"))
	}
	return patch
}

func terminate(pod *Pod, expiry *api.Expiry) *PodWrite {
	return &PodWrite{Kind: WriteTerminate, Pod: pod, Patch: append(marked(pod, expiry), api.Set(activeDeadline, 1))}
}

func fail(pod *Pod, expiry *api.Expiry, serverNow time.Time, lost bool) *PodWrite {
	return &PodWrite{Kind: WriteFail, Pod: pod, Patch: append(marked(pod, expiry), failedStatus(pod, expiry, serverNow, lost)...)}
}

func arm(pod *Pod, seconds int64) *PodWrite {
	return &PodWrite{Kind: WriteArm, Pod: pod, Patch: api.Patch{api.Set("/metadata/uid", pod.UID), api.Set(activeDeadline, seconds)}}
}

func holdReady(pod *Pod) *PodWrite {
	return &PodWrite{Kind: WriteHold, Pod: pod, Patch: api.Patch{api.Set("/metadata/uid", pod.UID), api.Set(labels.To(api.LabelHoldReady), "true")}}
}

func release(pod *Pod) *PodWrite {
	patch := append(unchanged(&pod.ObjectMeta), api.Set(annotations.To(api.AnnotationReleased), pod.UID))
	return &PodWrite{Kind: WriteRelease, Pod: pod, Patch: append(patch, setReady(pod, true)...)}
}

func statusesOf(init bool) api.Pointer {
	if init {
		return "/status/initContainerStatuses"
	}
	return "/status/containerStatuses"
}

func setReady(pod *Pod, ready bool) (patch api.Patch) {
	for _, c := range pod.containers {
		if !c.init && c.index >= 0 && c.ready != ready {
			patch = append(patch, api.Set(statusesOf(false).To(strconv.Itoa(c.index), "ready"), ready))
		}
	}
	return patch
}

// failedStatus makes a pod's status say what Argo needs of an expired step: the
// message, and an end for each container, since retry backoff counts from those.
// A running container is left to its kubelet, unless that is lost.
func failedStatus(pod *Pod, expiry *api.Expiry, serverNow time.Time, lost bool) (patch api.Patch) {
	if pod.Phase != corev1.PodFailed {
		patch = append(patch, api.Set("/status/phase", corev1.PodFailed))
	}
	if pod.reason == "" {
		patch = append(patch, api.Set("/status/reason", expiry.Reason))
	}
	if !strings.HasPrefix(pod.message, expiry.Message) {
		patch = append(patch, api.Set("/status/message", strings.TrimSuffix(expiry.Message+"; "+pod.message, "; ")))
	}
	// Rounded up, so that the backoff is not cut short.
	finished := metav1.NewTime(serverNow.Truncate(time.Second).Add(time.Second))
	end := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: string(expiry.Reason), FinishedAt: finished}}
	for _, init := range []bool{true, false} {
		var absent []corev1.ContainerStatus
		listed := false
		for _, c := range pod.containers {
			at := statusesOf(init).To(strconv.Itoa(c.index))
			switch listed = listed || c.init == init && c.index >= 0; {
			case c.init != init:
			case c.index < 0:
				absent = append(absent, corev1.ContainerStatus{Name: c.name, State: end})
			case c.state == waiting, c.state == running && lost:
				patch = append(patch, api.Set(at.To("state"), end), api.Set(at.To("ready"), false))
			case c.state == terminated && !c.hasFinished:
				patch = append(patch, api.Set(at.To("state", "terminated", "finishedAt"), finished))
			}
		}
		if !listed && len(absent) > 0 {
			patch = append(patch, api.Set(statusesOf(init), absent))
		}
	}
	return patch
}

// KeepExpiry amends a kubelet's update of the status of a pod that we stopped,
// from before to after, so that Argo finds our message whenever it looks. A pod
// that has been failed stays so.
func KeepExpiry(before, after *Pod) api.Patch {
	if after.expiry == nil {
		return nil
	}
	if before.Phase != corev1.PodFailed && after.Phase != corev1.PodFailed {
		// A kubelet ends a pod's probes as it stops it, and can then call it ready.
		// Argo would start what depends on a daemon that never was.
		return HideReady(after)
	}
	return failedStatus(after, after.expiry, after.expiry.At.Time(), false)
}

// HideReady amends a kubelet's update of a daemon's status, so that Argo does not
// yet see it as ready. The pod's conditions, which Services go by, stay true.
func HideReady(pod *Pod) api.Patch { return setReady(pod, false) }
