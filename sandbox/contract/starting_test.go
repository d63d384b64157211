package contract

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestPullFailureAlternates(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, badImage)
		for _, reason := range []string{"ErrImagePull", "ImagePullBackOff", "ErrImagePull"} {
			s.await(reason, patience, mainIs(reason))
			expect(t, "phase", s.pod.Status.Phase, corev1.PodPending)
			expect(t, "wait", stateOf(s.pod, "wait"), "running")
		}
	})
}

func TestMissingSecretInEnvironment(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, `
  templates:
    - name: main
      container:
        image: alpine:3.20
        command: [sleep, "600"]
        env: [{name: KEY, valueFrom: {secretKeyRef: {name: absent, key: key}}}]`)
		s.await("a config error", patience, mainIs("CreateContainerConfigError"))
		expect(t, "phase", s.pod.Status.Phase, corev1.PodPending)
		expect(t, "message", s.pod.Status.ContainerStatuses[0].State.Waiting.Message, `secret "absent" not found`)
	})
}

func TestSuccessThresholdDelaysReadiness(t *testing.T) {
	onBothNodes(t, func(t *testing.T, node string) {
		s := startStep(t, node, `
  templates:
    - name: main
      container:
        image: busybox
        command: [sleep, "600"]
        readinessProbe: {exec: {command: ["true"]}, periodSeconds: 3, successThreshold: 6, timeoutSeconds: 10}`)
		s.await("readiness", patience, isReady)
		// A kubelet also probes whenever it syncs the pod, so it can need fewer than five periods.
		started := s.pod.Status.ContainerStatuses[0].State.Running.StartedAt
		t.Logf("ready %s after its start", s.seenAt.Sub(started.Time))
		expect(t, "a period had passed", s.seenAt.Sub(started.Time) >= 3*time.Second, true)
	})
}
