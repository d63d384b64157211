package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// stuckForLong has a pod that nobody else changes, for long enough that Argo has no look due.
const stuckForLong = `
spec:
  entrypoint: main
  templates:
  - name: main
    pendingTimeout: 70s
    ` + gated + `
    $SIMULATED
    $SH(sleep 15)`

func touched(pod *corev1.Pod) bool { return pod.Annotations[api.AnnotationWake] != "" }

func TestArgoIsWokenAheadOfALimit(t *testing.T) {
	r := begin(t, standard).submit("wf", stuckForLong).ends(api.PhaseFailed)
	r.podOnTime("", 70*time.Second, failed)
	r.node("", api.PhaseFailed, "PendingTimeout: 70s (template main); gated")
	history, touch := r.pod("", touched)
	if failed(touch.Object) || len(history.Last().ManagedFields) > 0 {
		t.Errorf("touched when it was %s, with managedFields %v", touch.Object.Status.Phase, history.Last().ManagedFields)
	}
	if *punctual {
		r.onTime("the node's failure", r.podStart(history), 70*time.Second, r.nodeFailed(""), 500*time.Millisecond)
	}
}

func TestTouchKeepsServerSideApplyWorking(t *testing.T) {
	s := begin(t, standard)
	r := s.submit("wf", stuckForLong)
	r.pod("", exists)
	apply := func(labels map[string]string) *corev1.Pod {
		pod, err := cluster.Client.CoreV1().Pods(s.namespace).Apply(t.Context(), corev1apply.Pod(r.name, s.namespace).WithLabels(labels), metav1.ApplyOptions{FieldManager: "queue"})
		check(t, err)
		return pod
	}
	apply(map[string]string{"queued": "true"})
	r.pod("", touched)
	// Only an owner's next apply can drop the label.
	if labels := apply(nil).Labels; labels["queued"] != "" {
		t.Errorf("the label has lost its owner: %v", labels)
	}
	r.ends(api.PhaseFailed)
}

func TestStepThatStartsAfterTheTouchSucceeds(t *testing.T) {
	r := begin(t, standard).submit("wf", stuckForLong)
	r.pod("", touched)
	r.ungate()
	r.ends(api.PhaseSucceeded)
}
