package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// patience bounds a wait for something that has no promised time.
const patience = 90 * time.Second

// submit sends a workflow that runs on the named node, and returns its name. spec is the rest of
// its spec, indented by two spaces, with a template called main.
func submit(t *testing.T, argo *sandbox.Argo, node, spec string) string {
	t.Helper()
	cmd := argo.CLI(t.Context(), "submit", "--namespace", namespace, "--output", "name", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: %[1]s-}
spec:
  entrypoint: main
  nodeSelector: {kubernetes.io/hostname: %[1]s}%s`, node, spec))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("argo submit: %v: %s", err, &stderr)
	}
	name := strings.TrimSpace(string(output))
	t.Cleanup(func() { // Pods that run on would slow the tests that are left.
		_ = cluster.Dynamic.Resource(sandbox.Workflows).Namespace(namespace).Delete(context.Background(), name, metav1.DeleteOptions{})
	})
	return name
}

// A step follows the only pod of a workflow through every version that the API server stores.
type step struct {
	t        *testing.T
	pod      *corev1.Pod // The last version looked at.
	seenAt   time.Time   // When that version arrived.
	versions chan version
	written  time.Time // When the test last wrote to the pod.
}

type version struct {
	pod     *corev1.Pod
	at      time.Time
	deleted bool
}

func startStep(t *testing.T, node, spec string) *step {
	t.Helper()
	selector := "workflows.argoproj.io/workflow=" + submit(t, idleArgo, node, spec)
	changes, err := cluster.Client.CoreV1().Pods(namespace).Watch(t.Context(), metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		t.Fatal(err)
	}
	s := &step{t: t, versions: make(chan version, 1000), written: time.Now()}
	go func() {
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); ok {
				s.versions <- version{pod, time.Now(), change.Type == watch.Deleted}
			}
		}
	}()
	s.await("the pod to exist", patience, func(*corev1.Pod) bool { return true })
	return s
}

// sees reports whether the pod passes the test, now or before the time is up.
func (s *step) sees(within time.Duration, test func(*corev1.Pod) bool) bool {
	timeUp := time.After(within)
	for s.pod == nil || !test(s.pod) {
		select {
		case next := <-s.versions:
			s.pod, s.seenAt = next.pod, next.at
			s.t.Logf("%+5.1fs %s deleted=%t", s.sinceWrite().Seconds(), describe(s.pod), next.deleted)
			if next.deleted {
				s.pod = &corev1.Pod{}
			}
		case <-timeUp:
			return false
		}
	}
	return true
}

func (s *step) await(what string, within time.Duration, test func(*corev1.Pod) bool) {
	s.t.Helper()
	if !s.sees(within, test) {
		s.t.Fatalf("waited %s for %s", within, what)
	}
}

func (s *step) never(what string, during time.Duration, test func(*corev1.Pod) bool) {
	s.t.Helper()
	if s.sees(during, test) {
		s.t.Fatalf("saw %s", what)
	}
}

func (s *step) sinceWrite() time.Duration { return s.seenAt.Sub(s.written) }

// patch writes to the pod, or to its "status", and skips to the version that this made.
func (s *step) patch(patch string, subresource ...string) {
	s.t.Helper()
	s.t.Log("patch", patch)
	s.written = time.Now()
	result, err := cluster.Client.CoreV1().Pods(namespace).
		Patch(s.t.Context(), s.pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.await("our own write", patience, func(pod *corev1.Pod) bool { return pod.ResourceVersion == result.ResourceVersion })
}

// awaitSteadyRun waits until the node has nothing more to report about a running step.
func (s *step) awaitSteadyRun() {
	s.t.Helper()
	s.await("the step to run", patience, isReady)
	s.awaitResult("false")
	// A kubelet syncs once more after its last report, and nothing in the API shows when.
	s.never("the step stop", 5*time.Second, func(pod *corev1.Pod) bool { return !isReady(pod) })
}

// awaitResult waits until the executor reports its outputs as complete ("true") or not ("false").
func (s *step) awaitResult(complete string) {
	s.t.Helper()
	eventually(s.t, "a task result with completed="+complete, func(ctx context.Context) bool {
		result, err := cluster.Dynamic.Resource(sandbox.WorkflowTaskResults).Namespace(namespace).
			Get(ctx, s.pod.Annotations["workflows.argoproj.io/node-id"], metav1.GetOptions{})
		return err == nil && result.GetLabels()["workflows.argoproj.io/report-outputs-completed"] == complete
	})
}

// awaitEvent returns the message of an Event about the pod.
func (s *step) awaitEvent(reason string) (message string) {
	s.t.Helper()
	eventually(s.t, "the Event "+reason, func(ctx context.Context) bool {
		selector := fmt.Sprintf("involvedObject.uid=%s,reason=%s", s.pod.UID, reason)
		events, err := cluster.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
		if err != nil || len(events.Items) == 0 {
			return false
		}
		message = events.Items[0].Message
		return true
	})
	return message
}

func eventually(t *testing.T, what string, test func(context.Context) bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 250*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		return test(ctx), nil
	})
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func isFailed(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }

func isReady(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// stateOf returns "running", a reason for waiting, or "exit CODE".
func stateOf(pod *corev1.Pod, container string) string {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch state := status.State; {
		case status.Name != container:
		case state.Running != nil:
			return "running"
		case state.Waiting != nil:
			return state.Waiting.Reason
		case state.Terminated != nil:
			return fmt.Sprint("exit ", state.Terminated.ExitCode)
		}
	}
	return ""
}

func mainIs(state string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return stateOf(pod, "main") == state }
}

func describe(pod *corev1.Pod) string {
	return fmt.Sprintf("%s reason=%q message=%.30q init=%q wait=%q main=%q ready=%t", pod.Status.Phase, pod.Status.Reason,
		pod.Status.Message, stateOf(pod, "init"), stateOf(pod, "wait"), stateOf(pod, "main"), isReady(pod))
}
