package steps

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
)

type parkedPod struct {
	*Pod
	first, last Sight
}

// SetPod takes in a version of a pod that the workflow owns, and returns the IDs
// of the steps to decide on again. Its cost does not depend on the workflow's size.
func (w *Workflow) SetPod(pod *Pod, sight Sight) []string {
	parked := &parkedPod{Pod: pod, first: sight, last: sight}
	if before := w.parked[pod.UID]; before != nil {
		parked.first = before.first
	}
	if w.object == nil || !w.claim(pod) {
		if w.parked == nil {
			w.parked = map[types.UID]*parkedPod{}
		}
		w.parked[pod.UID] = parked
		return nil
	}
	if s := w.steps[pod.nodeID]; s != nil && s.Pod != nil && s.Pod.UID == pod.UID && !newer(pod.ResourceVersion, s.Pod.ResourceVersion) {
		return nil
	}
	w.argoNotices(sight)
	queued := w.queued()
	s := w.attach(parked)
	if queued && !w.queued() {
		return []string{s.ID, ""}
	}
	return s.withRetry()
}

func (s *Step) withRetry() []string {
	if s.attempt >= 0 {
		return []string{s.ID, s.parent.ID}
	}
	return []string{s.ID}
}

// claim reports whether pod is the pod of the step that it names. Of two that
// name one step, the one that Argo would have made wins.
func (w *Workflow) claim(pod *Pod) bool {
	s := w.steps[pod.nodeID]
	if s == nil {
		return true
	}
	if s.Node != nil && (s.Node.Type != api.NodePod || s.last != nil) {
		return false
	}
	return s.Pod == nil || s.Pod.Name == pod.Name || w.namedByArgo(s, pod) && !w.namedByArgo(s, s.Pod)
}

func (w *Workflow) namedByArgo(s *Step, pod *Pod) bool {
	if pod.Name == s.ID || s.Node == nil {
		return pod.Name == s.ID
	}
	template := s.Node.TemplateName
	if s.Node.TemplateRef != nil {
		template = s.Node.TemplateRef.Template
	}
	return pod.Name == strings.TrimSuffix(w.object.Name+"-"+template, "-")+strings.TrimPrefix(s.ID, w.object.Name)
}

// unpark attaches the pods that were waiting for their workflow or their step.
func (w *Workflow) unpark(newRun bool) []string {
	var changed []string
	for uid, parked := range w.parked {
		if newRun && parked.terminal() {
			delete(w.parked, uid) // It is left from before argo retry.
		} else if w.claim(parked.Pod) {
			changed = append(changed, w.attach(parked).ID)
		}
	}
	return changed
}

func (w *Workflow) attach(parked *parkedPod) *Step {
	pod := parked.Pod
	delete(w.parked, pod.UID)
	s := w.step(pod.nodeID)
	at := parked.last.Now
	if !parked.last.Witnessed {
		at = w.stamped(pod.changedAt, at)
	}
	if s.Pod == nil || s.Pod.UID != pod.UID {
		if s.podEnded != "" || s.Pod != nil && s.Pod.Name != pod.Name {
			*s = Step{ID: s.ID, Node: s.Node}
		}
		// The watch on pods may be behind that on workflows, so a step that was seen first
		// with no cause may have had its pod's all along.
		behind := s.podSince.IsZero() && !s.start.IsZero() && s.idleSince.IsZero()
		s.Pod, s.podSince = pod, parked.first.Now
		if !parked.first.Witnessed {
			s.podSince = w.stamped(pod.CreationTimestamp.Time, s.podSince)
		}
		s.start, s.idleSince = earlier(s.start, s.podSince), s.podSince
		if behind {
			s.idleSince = s.start
		}
		s.boundAfter, s.running, s.hint, s.limits = time.Time{}, time.Time{}, nil, boundLimits{}
		w.link(s)
		if !pod.terminal() && !w.closed {
			w.root.begun = earlier(w.root.begun, s.podSince)
			w.root.setCause(api.CauseNone, "", s.podSince)
		}
	}
	s.Pod, s.podEnded = pod, ""
	if pod.terminal() {
		s.podEnded = pod.Phase
		if s.begun.IsZero() && pod.Phase == corev1.PodSucceeded {
			s.begun = at
			w.peerBegan(s, at)
		}
	}
	if pod.Host != "" && s.boundAfter.IsZero() {
		// We may hear of the binding late, so its stamp bounds it from below.
		stamp := pod.CreationTimestamp.Time
		if offset := w.world.Offset(); pod.boundAt.After(stamp) && !offset.Earliest(pod.boundAt).After(parked.last.Now) {
			stamp = pod.boundAt
		}
		s.boundAfter = earlier(w.world.Offset().Earliest(stamp), parked.last.Now)
	}
	w.observe(s, at)
	return s
}

// DeletePod forgets a pod, and returns the IDs of the steps to decide on again.
func (w *Workflow) DeletePod(pod *Pod, now time.Time) []string {
	delete(w.parked, pod.UID)
	s := w.steps[pod.nodeID]
	if s == nil || s.Pod == nil || s.Pod.UID != pod.UID {
		return nil
	}
	w.argoNotices(Sight{Now: now, Witnessed: true})
	// Argo makes a Pending pod again, and the step's clocks go on. Any other is over.
	if s.Pod = nil; pod.terminal() {
		s.podEnded = pod.Phase
	} else if s.Node != nil && s.Node.Phase == api.PhaseRunning {
		s.podEnded = corev1.PodFailed
	}
	w.observe(s, now)
	if s.Node == nil && s.podEnded == "" {
		delete(w.steps, s.ID)
	}
	return append(s.withRetry(), w.unpark(false)...)
}

// Hint takes in an Event about a pod, and returns the IDs of the steps to decide on again.
func (w *Workflow) Hint(pod *Pod, hint *Hint, sight Sight) []string {
	s := w.steps[pod.nodeID]
	if s == nil || s.Pod == nil || s.Pod.UID != hint.PodUID {
		return nil
	}
	// Both times are the kubelet's, so this holds whatever its clock says.
	if !hint.reportedAt.IsZero() && hint.reportedAt.Before(s.Pod.startTime.Add(-2*time.Second)) {
		return nil
	}
	first, last := sight.Now, sight.Now
	if !sight.Witnessed {
		// A list is in no order of time. In a tie, progress wins.
		if h := s.hint; h != nil && (h.changedAt.After(hint.changedAt) || h.changedAt.Equal(hint.changedAt) && h.cause == api.CauseNone) {
			return nil
		}
		first, last = w.stamped(hint.CreationTimestamp.Time, first), w.stamped(hint.changedAt, last)
	}
	s.hint, s.hintedAt = hint, last
	w.observe(s, first)
	if !sight.Witnessed && s.cause == s.saved.cause && s.cause != api.CauseNone {
		s.since = s.saved.since
	}
	w.observe(s, sight.Now)
	return s.withRetry()
}

// HostChanged looks again at a pod whose Kubernetes node was lost or came back.
func (w *Workflow) HostChanged(pod *Pod, now time.Time) []string {
	s := w.steps[pod.nodeID]
	if s == nil {
		return nil
	}
	w.observe(s, now)
	return s.withRetry()
}
