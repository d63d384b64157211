package submit

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/cluster"
)

// probeTimeout outlasts the API server's wait for a webhook that does not answer.
const probeTimeout = 15 * time.Second

const probeWorkflow = `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": %s,
	"spec": {"entrypoint": "main", "templates": [{"name": "main", "suspend": {}}]}}`

// Probe finds out whether a controller enforces limits in a namespace, by a
// dry run that needs only the right to create workflows there. It returns a
// warning for the user, or "" if one does.
func Probe(ctx context.Context, client *cluster.Client, namespace, instanceID string) (string, error) {
	meta := metav1.ObjectMeta{GenerateName: "argo-timeouts-probe-", Annotations: map[string]string{api.KeyProbe: ""}}
	if instanceID != "" {
		meta.Labels = map[string]string{api.ArgoLabelInstanceID: instanceID}
	}
	encoded, err := json.Marshal(meta)
	if err != nil {
		return "", err
	}
	request := client.Argo("POST", namespace, "workflows").Param("dryRun", metav1.DryRunAll).Timeout(probeTimeout).
		SetHeader("Content-Type", "application/json").Body(fmt.Appendf(nil, probeWorkflow, encoded))
	answer, err := cluster.Decode[metav1.PartialObjectMetadata](ctx, request)
	if err != nil {
		return "", err
	}
	switch answer.Annotations[api.KeyProbe] {
	case api.ProbeEnforce:
		return "", nil
	case api.ProbeDryRun:
		return fmt.Sprintf("the controller for namespace %s runs with --dry-run: limits will be reported, not enforced", api.Quote(namespace)), nil
	}
	return fmt.Sprintf("no argo-timeouts controller answers for namespace %s: limits will not be enforced, except that the kubelet stops a started step at a literal timeout", api.Quote(namespace)), nil
}
