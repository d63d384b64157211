package steps

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// PodSelector selects the pods that Argo has not finished with.
const PodSelector = api.ArgoLabelWorkflow + "," + api.ArgoLabelCompleted + "!=true"

// Pod is what limits need to know of a pod. It never changes once it is made.
type Pod struct {
	// ObjectMeta has only the pod's identity, version and creation time.
	metav1.ObjectMeta
	// Owner is the Workflow that owns the pod, and empty if the pod is no step.
	Owner types.UID
	// Host is the Kubernetes node that the pod is bound to.
	Host  string
	Phase corev1.PodPhase

	nodeID, nodeName string
	reason, message  string
	cause            api.Cause
	detail           string
	containers       []container
	limits           []annotatedLimit
	expiry           *api.Expiry

	activeDeadline int64
	grace          time.Duration
	// boundAt and changedAt are the API server's stamps. startTime is the
	// kubelet's, and is only compared with others of the kubelet.
	boundAt, changedAt, startTime time.Time

	// preparing says that the kubelet has yet to mount volumes or make the sandbox.
	preparing, ready bool
	// held says that the webhook is asked about the pod's readiness, until it is released.
	held, released bool
	// neverGated says that no scheduling gate has been taken off the pod.
	neverGated bool
	// applied says that somebody manages fields of the pod by server-side apply.
	applied bool
}

// annotatedLimit is a limit's annotation. A map of them would be a quarter of a Pod's size.
type annotatedLimit struct {
	rule *api.Rule
	text string
}

type container struct {
	name string
	// index is the place among the pod's statuses, or -1 if it has none.
	index                int
	init, ready          bool
	state                containerState
	exitCode             int32
	started, hasFinished bool
}

type containerState uint8

const (
	waiting containerState = iota
	running
	terminated
)

// argoInit is the init container that Argo adds to a step's own.
const argoInit = "init"

// mark is the value of the annotation api.KeyExpired. It names its pod, so that
// a copy of it, such as one in a template, means nothing.
type mark struct {
	api.Expiry
	Pod types.UID `json:"pod"`
	// Version is the version that was stopped. It makes each write a change.
	Version string `json:"version"`
}

// NewPod keeps what is needed of a pod.
func NewPod(pod *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp},
		Host:       pod.Spec.NodeName,
		Phase:      pod.Status.Phase,
		nodeID:     pod.Annotations[api.ArgoAnnotationNodeID],
		nodeName:   pod.Annotations[api.ArgoAnnotationNodeName],
		reason:     pod.Status.Reason,
		message:    pod.Status.Message,
		held:       pod.Labels[api.LabelHoldReady] != "",
		released:   pod.Annotations[api.AnnotationReleased] == string(pod.UID),
		grace:      corev1.DefaultTerminationGracePeriodSeconds * time.Second,
		changedAt:  lastWrite(pod.ManagedFields, "status"),
	}
	owner := metav1.GetControllerOf(pod)
	if owner != nil && owner.Kind == "Workflow" && p.nodeID != "" && pod.Labels[api.ArgoLabelComponent] == "" {
		p.Owner = owner.UID
	}
	if seconds := pod.Spec.ActiveDeadlineSeconds; seconds != nil {
		p.activeDeadline = *seconds
	}
	if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil {
		p.grace = time.Duration(min(*seconds, int64(api.MaxDuration/time.Second))) * time.Second
	}
	if pod.Status.StartTime != nil {
		p.startTime = pod.Status.StartTime.Time
	}
	// From Kubernetes 1.33 each change to a pod's spec counts, such as a gate's removal or our deadline.
	p.neverGated = pod.Generation == 1 || pod.Generation == 2 && slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == changeManager && entry.Subresource == ""
	})
	p.applied = slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply
	})
	p.readAnnotations(pod.Annotations)
	p.containers = make([]container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	p.readContainers(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, true)
	p.readContainers(pod.Spec.Containers, pod.Status.ContainerStatuses, false)

	p.ready = p.Phase == corev1.PodRunning && !p.has(func(c container) bool { return !c.init && !c.ready })
	p.preparing = p.Host != "" && p.Phase == corev1.PodPending && pod.Status.PodIP == "" && !p.has(func(c container) bool { return c.state != waiting })
	for _, condition := range pod.Status.Conditions {
		switch holds := condition.Status == corev1.ConditionTrue; {
		case condition.Type == corev1.PodScheduled && holds:
			p.boundAt = condition.LastTransitionTime.Time
		case condition.Type == corev1.PodReadyToStartContainers && holds:
			p.preparing = false
		case condition.Type == corev1.ContainersReady:
			// This stays true to the probes while min-ready hides the containers' own flags.
			p.ready = holds && p.Phase == corev1.PodRunning
		}
	}
	if p.Phase == corev1.PodPending {
		p.cause, p.detail = pendingCause(pod)
	}
	return p
}

func (p *Pod) readAnnotations(annotations map[string]string) {
	for key, value := range annotations {
		name, ours := strings.CutPrefix(key, api.Prefix)
		if !ours {
			continue
		}
		if rule := api.Name(name).Rule(); rule != nil {
			p.limits = append(p.limits, annotatedLimit{rule, value})
		}
	}
	if text, ok := annotations[api.KeyExpired]; ok {
		var m mark
		if json.Unmarshal([]byte(text), &m) == nil && m.Pod == p.UID {
			p.expiry = plausible(m.Expiry)
		}
	}
}

func (p *Pod) limit(rule *api.Rule) (string, bool) {
	for _, limit := range p.limits {
		if limit.rule.Name == rule.Name {
			return limit.text, true
		}
	}
	return "", false
}

// plausible vets an expiry read back from an object that its owner can edit.
func plausible(expiry api.Expiry) *api.Expiry {
	rule := expiry.Limit.Rule()
	if rule == nil || expiry.Reason == "" || expiry.Reason != rule.Reason && expiry.Reason != api.ReasonInvalidLimit {
		return nil
	}
	expiry.Message = api.Clip(expiry.Message, 900)
	return &expiry
}

func (p *Pod) readContainers(specs []corev1.Container, statuses []corev1.ContainerStatus, init bool) {
	for i := range specs {
		c := container{name: specs[i].Name, init: init}
		c.index = slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.name })
		if c.index >= 0 {
			status := &statuses[c.index]
			c.ready = status.Ready
			if end := status.State.Terminated; end != nil {
				c.state, c.exitCode, c.started, c.hasFinished = terminated, end.ExitCode, !end.StartedAt.IsZero(), !end.FinishedAt.IsZero()
			} else if status.State.Running != nil {
				c.state, c.started = running, true
			}
		}
		p.containers = append(p.containers, c)
	}
}

func (p *Pod) has(match func(container) bool) bool { return slices.ContainsFunc(p.containers, match) }

func (p *Pod) terminal() bool { return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded }

// lastWrite is when the API server last stamped a write to the given
// subresource, or zero if it kept no stamp.
func lastWrite(entries []metav1.ManagedFieldsEntry, subresource string) time.Time {
	var last time.Time
	for _, entry := range entries {
		if entry.Subresource == subresource && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
