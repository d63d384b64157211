package contract

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	sleeper = `
  templates:
    - name: main
      activeDeadlineSeconds: 1000
      container: {image: busybox, command: [sleep, "600"]}`
	stubborn = `
  podSpecPatch: '{"terminationGracePeriodSeconds": 6}'
  templates:
    - name: main
      activeDeadlineSeconds: 1000
      container: {image: busybox, command: [sh, -c, "trap '' TERM; sleep 600"]}`
	badImage = `
  templates:
    - name: main
      container: {image: "127.0.0.1:1/missing:1", command: [sleep, "600"]}`
	missingVolume = `
  volumes: [{name: keys, secret: {secretName: absent}}]
  templates:
    - name: main
      activeDeadlineSeconds: 1000
      container: {image: busybox, command: [sleep, "600"], volumeMounts: [{name: keys, mountPath: /keys}]}`

	failedStatus  = `"status": {"phase": "Failed", "reason": "Ours", "message": "ours"}`
	failAlone     = `{` + failedStatus + `}`
	failAndWake   = `{"metadata": {"annotations": {"stopped": "yes"}}, ` + failedStatus + `}`
	lowerDeadline = `{"spec": {"activeDeadlineSeconds": 1}}`

	deadlineMessage = "Pod was active on the node longer than the specified deadline"

	// repair is a kubelet's ten seconds between repairs of a status.
	repair = 10 * time.Second
	// slack is for a busy machine. It stays well short of what would stop a pod by another route:
	// the kubelet's routine sync after a minute, or the end of its wait for a volume after two.
	slack = 25 * time.Second
)

func hasOurMessage(pod *corev1.Pod) bool {
	return isFailed(pod) && pod.Status.Reason == "Ours" && pod.Status.Message == "ours"
}

// A busy kubelet can report Failed together with container statuses from before they stopped.
func hasFinalStatuses(pod *corev1.Pod) bool {
	return stateOf(pod, "main") != "running" && stateOf(pod, "wait") != "running"
}

func not(test func(*corev1.Pod) bool) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return !test(pod) }
}

func TestFailedPhaseAloneIsReverted(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, sleeper)
		s.awaitSteadyRun()
		s.patch(failAlone, "status")
		s.await("the phase to be reverted", repair+slack, not(isFailed))
		expect(t, "phase", s.pod.Status.Phase, corev1.PodRunning)
		expect(t, "message", s.pod.Status.Message, "")
		s.never("the step stop", 5*time.Second, not(mainIs("running")))
	})
}

func TestFailedPhaseWithAnnotationStopsRunningPod(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, stubborn)
		s.awaitSteadyRun()
		s.patch(failAndWake, "status")
		s.await("our message to go blank", slack, func(pod *corev1.Pod) bool { return pod.Status.Message == "" })
		expect(t, "phase while it runs", s.pod.Status.Phase, corev1.PodFailed)
		expect(t, "main while the pod reads Failed", stateOf(s.pod, "main"), "running")
		expect(t, "wait while the pod reads Failed", stateOf(s.pod, "wait"), "running")
		s.await("the kill", 6*time.Second+slack, mainIs("exit 137"))
		s.await("our message to return", slack, hasOurMessage)
		s.never("our message go", repair+time.Second, not(hasOurMessage))
	})
}

func TestFailedPhaseWithAnnotationStopsWaitingPod(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ spec, event, main string }{
		"image":  {badImage, "BackOff", "exit 137"},
		"volume": {missingVolume, "FailedMount", "PodInitializing"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothNodes(t, func(t *testing.T, node string) {
				s := startStep(t, node, c.spec)
				s.awaitEvent(c.event)
				s.patch(failAndWake, "status")
				s.await("the node to end the pod", slack, func(pod *corev1.Pod) bool {
					return hasOurMessage(pod) && conditionOf(pod, corev1.PodReady).Reason == "PodFailed" && stateOf(pod, "main") == c.main
				})
				s.never("our message go", repair+time.Second, not(hasOurMessage))
			})
		})
	}
}

func TestFailedPhaseStaysOffANode(t *testing.T) {
	t.Parallel()
	s := startStep(t, "nowhere", sleeper)
	s.await("the scheduler to give up", patience, func(pod *corev1.Pod) bool {
		return conditionOf(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
	})
	s.patch(failAlone, "status")
	s.never("our message go", repair+time.Second, not(hasOurMessage))
}

func TestLoweredDeadlineStopsPod(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, sleeper)
		s.awaitSteadyRun()
		s.patch(lowerDeadline)
		s.await("the pod to fail", slack, isFailed)
		expect(t, "reason", s.pod.Status.Reason, "DeadlineExceeded")
		expect(t, "message", s.pod.Status.Message, deadlineMessage)
		s.await("the exit codes", slack, hasFinalStatuses)
		expect(t, "main", stateOf(s.pod, "main"), "exit 143")
		expect(t, "wait", stateOf(s.pod, "wait"), "exit 0")
		s.awaitResult("true")
	})
}

func TestLoweredDeadlineFailsPodOnlyAfterGracePeriod(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, stubborn)
		s.awaitSteadyRun()
		s.patch(lowerDeadline)
		s.await("the first sign", slack, not(isReady))
		expect(t, "phase in the grace period", s.pod.Status.Phase, corev1.PodRunning)
		expect(t, "reason for not being ready", conditionOf(s.pod, corev1.PodReady).Reason, "PodFailed")
		s.await("the pod to fail", 6*time.Second+slack, isFailed)
		expect(t, "the grace period was kept", s.sinceWrite() >= 6*time.Second, true)
		s.await("the exit codes", slack, hasFinalStatuses)
		expect(t, "main", stateOf(s.pod, "main"), "exit 137")
		expect(t, "message", s.pod.Status.Message, deadlineMessage)
	})
}

func TestDeadlineCountsFromStartTime(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, sleeper)
		s.awaitSteadyRun()
		started := s.pod.Status.StartTime.Time
		limit := time.Since(started).Round(time.Second) + 4*time.Second
		s.patch(fmt.Sprintf(`{"spec": {"activeDeadlineSeconds": %.0f}}`, limit.Seconds()))
		s.await("the pod to fail", 5*time.Second+slack, isFailed)
		expect(t, "the deadline had passed", s.seenAt.Sub(started) >= limit, true)
	})
}

func TestLoweredDeadlineWaitsForVolume(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, missingVolume)
		expect(t, "Event", s.awaitEvent("FailedMount"), `MountVolume.SetUp failed for volume "keys" : secret "absent" not found`)
		s.patch(lowerDeadline)
		s.never("the pod fail", 15*time.Second, isFailed)
		expect(t, "main", stateOf(s.pod, "main"), "PodInitializing")
	})
}

func TestMessageAfterDeadlineIsReverted(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, sleeper)
		s.awaitSteadyRun()
		s.patch(lowerDeadline)
		s.await("the pod to fail", slack, isFailed)
		s.patch(`{"status": {"message": "ours", "conditions": [{"type": "Ours", "status": "True"}]}}`, "status")
		s.await("the kubelet's message", repair+slack, func(pod *corev1.Pod) bool { return pod.Status.Message == deadlineMessage })
		expect(t, "our condition", conditionOf(s.pod, "Ours").Status, corev1.ConditionTrue)
	})
}

func TestDeletionKeepsGracePeriod(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, stubborn)
		s.awaitSteadyRun()
		s.written = time.Now()
		if err := cluster.Client.CoreV1().Pods(namespace).Delete(t.Context(), s.pod.Name, metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		s.await("the pod to fail", 6*time.Second+slack, isFailed)
		expect(t, "the grace period was kept", s.sinceWrite() >= 6*time.Second, true)
		s.await("the exit codes", slack, hasFinalStatuses)
		expect(t, "main", stateOf(s.pod, "main"), "exit 137")
		s.await("the pod to go", slack, func(pod *corev1.Pod) bool { return pod.Name == "" })
	})
}
