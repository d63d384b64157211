package sandbox_test

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// This test is not parallel, so the others do not see the API server go.
func TestAPIServerRestartKeepsTheCluster(t *testing.T) {
	node := must(cluster.AddNode(t.Context(), sandbox.NodeOptions{}))(t)
	before, pid := create(t, newPod(node.Name, "sleep 1")), cluster.APIServer.PID()
	if err := cluster.APIServer.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if cluster.APIServer.PID() == pid {
		t.Error("the API server is the same process")
	}
	awaitPhase(t, before, corev1.PodSucceeded)
	awaitPhase(t, create(t, newPod(node.Name, "true")), corev1.PodSucceeded)
}

func TestServiceAccountHasOnlyItsOwnRights(t *testing.T) {
	t.Parallel()
	path := must(cluster.KubeconfigFor(t.Context(), metav1.NamespaceDefault, "default"))(t)
	client := must(kubernetes.NewForConfig(must(clientcmd.BuildConfigFromFlags("", path))(t)))(t)
	if _, err := client.CoreV1().Pods(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing pods: got %v, want Forbidden", err)
	}
}

func TestArgoTakesItsConfigInBothLayoutsAndOpensNoPort(t *testing.T) {
	t.Parallel()
	for layout, config := range map[string]map[string]string{
		"keys":   {"workflowDefaults": "{spec: {nodeSelector: {pool: none}, podMetadata: {labels: {layout: keys}}}}"},
		"single": {"config": "workflowDefaults: {spec: {nodeSelector: {pool: none}, podMetadata: {labels: {layout: single}}}}"},
	} {
		argo := must(cluster.StartArgo(t.Context(), sandbox.ArgoOptions{Namespace: layout, InstanceID: layout, Config: config}))(t)
		submit := argo.CLI(t.Context(), "submit", "--namespace", layout, "-")
		submit.Stdin = strings.NewReader(`{"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "w"},
			"spec": {"entrypoint": "main", "templates": [{"name": "main", "container": {"image": "busybox", "command": ["true"]}}]}}`)
		if output, err := submit.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		eventually(t, "a pod with the default label", func(ctx context.Context) bool {
			pods, err := cluster.Client.CoreV1().Pods(layout).List(ctx, metav1.ListOptions{LabelSelector: "layout=" + layout})
			return err == nil && len(pods.Items) == 1
		})
		if strings.Contains(argo.Log(), "Starting prometheus server") || !strings.Contains(argo.Log(), ":6060: bind: address already in use") {
			t.Errorf("Argo listens on a port:\n%s", argo.Log())
		}
	}
}
