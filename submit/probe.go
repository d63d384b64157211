package submit

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// annotationProbe is filled in by the controller's webhook.
const annotationProbe = api.StatusPrefix + "probe"

// probeTimeout outlasts the API server's wait for a webhook that does not answer.
const probeTimeout = 15 * time.Second

const probeWorkflow = `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow",
	"metadata": {"generateName": "argo-timeouts-probe-"},
	"spec": {"entrypoint": "main", "templates": [{"name": "main", "suspend": {}}]}}`

// Probe finds out whether a controller enforces limits in a namespace, by a
// dry run that needs only the right to create workflows there. It returns a
// warning for the user, or "" if one does.
func Probe(ctx context.Context, cluster *rest.Config, namespace, instanceID string) (string, error) {
	client, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return "", err
	}
	probe := new(unstructured.Unstructured)
	if err := probe.UnmarshalJSON([]byte(probeWorkflow)); err != nil {
		return "", err
	}
	probe.SetAnnotations(map[string]string{annotationProbe: ""})
	if instanceID != "" {
		probe.SetLabels(map[string]string{api.ArgoLabelInstanceID: instanceID})
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	workflows := schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "workflows"}
	answer, err := client.Resource(workflows).Namespace(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return "", err
	}
	switch answer.GetAnnotations()[annotationProbe] {
	case "enforce":
		return "", nil
	case "dry-run":
		return fmt.Sprintf("the controller for namespace %s runs with --dry-run: limits will be reported, not enforced", api.Quote(namespace)), nil
	}
	return fmt.Sprintf("no argo-timeouts controller answers for namespace %s: limits will not be enforced, except that the kubelet stops a started step at a literal timeout", api.Quote(namespace)), nil
}
