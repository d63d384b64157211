package install

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	registrationapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// Kubeconfig returns the path of a kubeconfig with exactly the rights that the chart grants, for a
// controller that runs outside the cluster with --webhook-url.
//
// namespace is both Argo's and the controller's. namespaces holds those that it is given in
// --namespaces, or nothing for all. Any of them that is missing is created. values are further
// settings of the chart, as for `helm --set`: "dryRun=true", for one.
//
// It applies the chart's RBAC, its empty Secret, ConfigMap and Lease, and a registration with no
// webhooks. A second call keeps what a controller has written to them.
func Kubeconfig(ctx context.Context, cluster *sandbox.Cluster, namespace string, namespaces []string, values ...string) (string, error) {
	for _, name := range append([]string{namespace}, namespaces...) {
		if err := cluster.CreateNamespace(ctx, name); err != nil {
			return "", err
		}
	}
	args := []string{"--show-only=templates/rbac.yaml", "--show-only=templates/state.yaml", "--set-string=argo.namespace=" + namespace}
	if len(namespaces) > 0 {
		args = append(args, "--set-string=namespaces={"+strings.Join(namespaces, ",")+"}")
	}
	for _, value := range values {
		args = append(args, "--set="+value)
	}
	manifests, err := Render(ctx, namespace, args...)
	if err != nil {
		return "", err
	}
	if _, err := Kubectl(ctx, cluster, manifests, "apply", "--server-side", "--validate=false", "--filename=-"); err != nil {
		return "", err
	}
	registration := registrationapply.MutatingWebhookConfiguration(Registration(namespace))
	if _, err := cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Apply(ctx, registration, metav1.ApplyOptions{FieldManager: "sandbox"}); err != nil {
		return "", err
	}
	// The API server learns of roles through a watch.
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return Allowed(ctx, cluster, namespace, authorizationv1.ResourceAttributes{
			Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: namespace, Name: Name,
		})
	})
	if err != nil {
		return "", fmt.Errorf("waiting for the chart's roles: %w", err)
	}
	return cluster.KubeconfigFor(ctx, namespace, Name)
}

// Allowed asks the API server whether the release in a namespace may make a request.
func Allowed(ctx context.Context, cluster *sandbox.Cluster, namespace string, request authorizationv1.ResourceAttributes) (bool, error) {
	review, err := cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + namespace + ":" + Name, ResourceAttributes: &request},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
