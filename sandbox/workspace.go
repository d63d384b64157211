package sandbox

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1apply "k8s.io/client-go/applyconfigurations/rbac/v1"
)

const defaultAccount = "default"

var applyOptions = metav1.ApplyOptions{FieldManager: "sandbox", Force: true}

// CreateNamespace makes a namespace ready for workflows: when it returns, the default service
// account exists and may report outputs. The namespace may exist already.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	if _, err := c.Client.CoreV1().Namespaces().Apply(ctx, corev1apply.Namespace(name), applyOptions); err != nil {
		return fmt.Errorf("creating namespace %s: %w", name, err)
	}
	const executor = "executor"
	role := rbacv1apply.Role(executor, name).WithRules(rbacv1apply.PolicyRule().
		WithAPIGroups(argoAPI.Group).WithResources(WorkflowTaskResults.Resource).WithVerbs("create", "patch"))
	if _, err := c.Client.RbacV1().Roles(name).Apply(ctx, role, applyOptions); err != nil {
		return fmt.Errorf("creating the executor's role in %s: %w", name, err)
	}
	binding := rbacv1apply.RoleBinding(executor, name).
		WithRoleRef(rbacv1apply.RoleRef().WithKind("Role").WithName(executor)).
		WithSubjects(rbacv1apply.Subject().WithKind("ServiceAccount").WithNamespace(name).WithName(defaultAccount))
	if _, err := c.Client.RbacV1().RoleBindings(name).Apply(ctx, binding, applyOptions); err != nil {
		return fmt.Errorf("binding the executor's role in %s: %w", name, err)
	}
	return c.APIServer.await(ctx, func(ctx context.Context) bool { return c.namespaceIsReady(ctx, name) })
}

// namespaceIsReady reports whether the controller manager has added what every pod needs.
func (c *Cluster) namespaceIsReady(ctx context.Context, name string) bool {
	if _, err := c.Client.CoreV1().ServiceAccounts(name).Get(ctx, defaultAccount, metav1.GetOptions{}); err != nil {
		return false
	}
	_, err := c.Client.CoreV1().ConfigMaps(name).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return err == nil
}
