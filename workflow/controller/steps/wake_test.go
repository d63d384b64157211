package steps

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

const argoDelay = 10 * second

func wakesArgo(r *rig) { r.settings.ArgoDelay = argoDelay }

// failureShown plays an Argo that looks at a stuck step a delay after a change, and
// records its cause the first time. It gives when that Argo finds the pod failed.
func failureShown(r *rig) time.Duration {
	r.pod("", unschedulable)
	looks, version := argoDelay, r.version
	for at := time.Duration(0); at < time.Hour; at += 10 * time.Millisecond {
		if r.until(at); at == looks {
			if r.pods["wf"].Status.Phase == corev1.PodFailed {
				return at
			}
			if r.workflow.Status.Nodes["wf"].Message == "" {
				r.edit(func(w *api.Workflow) { w.Status.Nodes["wf"].Message = "Unschedulable" })
			}
		}
		if r.version != version && at >= looks {
			looks = at + argoDelay
		}
		version = r.version
	}
	return -1
}

func TestWakeBringsArgosLookForward(t *testing.T) {
	for limit, want := range map[time.Duration]time.Duration{
		5 * second:  10 * second,
		15 * second: 20 * second,
		// A touch at 15 s would be covered by the look that is due at 20 s.
		25 * second: 30*second + wakeMargin,
		45 * second: 45*second + wakeMargin,
	} {
		if got := failureShown(onePod(t, "argo-timeouts/pending-timeout: "+limit.String(), wakesArgo)); got != want {
			t.Errorf("a limit of %s is shown at %s, want %s", limit, got, want)
		}
	}
}

func TestWakeNeverCostsTimeOrASecondWrite(t *testing.T) {
	for seed := range uint64(60) {
		limit := second + time.Duration(rand.New(rand.NewPCG(seed, 5)).IntN(5000))*10*time.Millisecond
		annotations := "argo-timeouts/pending-timeout: " + limit.String()
		r := onePod(t, annotations, wakesArgo)
		woken, alone := failureShown(r), failureShown(onePod(t, annotations))
		touches := slices.DeleteFunc(slices.Clone(r.writes), func(w written) bool { return w.what != "wake wf" })
		if r.expect("fail wf", limit); woken > alone || len(touches) > 1 || len(touches) == 1 && woken == alone {
			t.Errorf("limit %s: shown at %s, and at %s without %v", limit, woken, alone, touches)
		}
	}
}

func TestFanOutIsWokenThroughOnePod(t *testing.T) {
	r := newRig(t, dag("", "metadata: {annotations: {argo-timeouts/pending-timeout: 45s}}"), wakesArgo)
	r.node("", api.NodeDAG, "main", "")
	for i := range 20 {
		name := fmt.Sprintf(".a(%d:x)", i)
		r.until(time.Duration(i) * 50 * time.Millisecond)
		r.node(name, api.NodePod, "work", "")
		r.pod(name, unschedulable)
	}
	r.until(44 * second)
	if len(r.writes) != 1 || !strings.HasPrefix(r.writes[0].what, "wake ") {
		t.Error(r.writes)
	}
}

func TestRecordWaitsForTheWokenArgo(t *testing.T) {
	const looks = 30*second + wakeMargin
	for name, c := range map[string]struct {
		then func(*rig)
		want time.Duration
	}{
		"to update the workflow": {func(r *rig) { r.edit(func(w *api.Workflow) { w.Status.Nodes["wf"].Phase = api.PhaseFailed }) }, looks},
		"to end it":              {func(r *rig) { r.decide(r.state.Close()) }, looks},
		"but not for ever":       {func(*rig) {}, looks + argoDelay},
	} {
		t.Run(name, func(t *testing.T) {
			r := onePod(t, "argo-timeouts/pending-timeout: 30s", wakesArgo)
			r.pod("", unschedulable)
			r.until(looks)
			c.then(r)
			r.until(time.Hour)
			r.expect("record", c.want)
		})
	}
}

func TestTouchClearsOnlyManagedFieldsThatNobodyNeeds(t *testing.T) {
	const gatesExpected = ", argo-timeouts/stuck.gated: expected"
	for name, c := range map[string]struct {
		annotations string
		pod         func(*corev1.Pod)
		cleared     bool
	}{
		"plain":       {"", func(*corev1.Pod) {}, true},
		"never gated": {gatesExpected, func(*corev1.Pod) {}, true},
		"once gated":  {gatesExpected, func(pod *corev1.Pod) { pod.Generation++ }, false},
		"applied": {"", func(pod *corev1.Pod) {
			pod.ManagedFields = append(pod.ManagedFields, metav1.ManagedFieldsEntry{Manager: "queue", Operation: metav1.ManagedFieldsOperationApply})
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := onePod(t, "argo-timeouts/pending-timeout: 30s"+c.annotations, wakesArgo)
			r.pod("", unschedulable, c.pod)
			r.until(25 * second)
			r.expect("wake wf", 20*second+wakeMargin)
			if entries := r.pods["wf"].ManagedFields; (len(entries) == 0) != c.cleared {
				t.Errorf("managedFields: %v", entries)
			}
			// A restart rounds the pod's stamps up, and needs none that was cleared.
			r.restart()
			if r.until(time.Hour); r.first("fail wf") < 30*second || r.first("fail wf") > 31*second {
				t.Error(r.writes)
			}
		})
	}
}

func TestStepThatStartsAfterTheTouchKeepsItsBudgets(t *testing.T) {
	r := onePod(t, "argo-timeouts/pending-timeout: 30s, argo-timeouts/run-timeout: 1m", wakesArgo)
	r.pod("", unschedulable)
	r.until(29 * second)
	r.pod("", r.bound, r.runs)
	r.until(50 * second)
	r.restart()
	r.until(time.Hour)
	r.expect("wake wf", 20*second+wakeMargin)
	r.expect("fail wf", -1)
	r.expect("terminate wf", 89*second+time.Millisecond)
}
