package sandbox

import (
	"context"
	"errors"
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
	if err := c.CreateExecutorAccount(ctx, name, defaultAccount); err != nil {
		return err
	}
	return c.APIServer.await(ctx, func(ctx context.Context) bool { return c.namespaceIsReady(ctx, name) })
}

// CreateExecutorAccount makes a service account whose pods may report a step's outputs to Argo.
func (c *Cluster) CreateExecutorAccount(ctx context.Context, namespace, name string) error {
	const executor = "executor"
	role := rbacv1apply.Role(executor, namespace).WithRules(rbacv1apply.PolicyRule().
		WithAPIGroups(argoAPI.Group).WithResources(WorkflowTaskResults.Resource).WithVerbs("create", "patch"))
	binding := rbacv1apply.RoleBinding(executor+"-"+name, namespace).
		WithRoleRef(rbacv1apply.RoleRef().WithKind("Role").WithName(executor)).
		WithSubjects(rbacv1apply.Subject().WithKind("ServiceAccount").WithNamespace(namespace).WithName(name))

	_, accountErr := c.Client.CoreV1().ServiceAccounts(namespace).Apply(ctx, corev1apply.ServiceAccount(name, namespace), applyOptions)
	_, roleErr := c.Client.RbacV1().Roles(namespace).Apply(ctx, role, applyOptions)
	_, bindingErr := c.Client.RbacV1().RoleBindings(namespace).Apply(ctx, binding, applyOptions)
	if err := errors.Join(accountErr, roleErr, bindingErr); err != nil {
		return fmt.Errorf("creating service account %s/%s: %w", namespace, name, err)
	}
	return nil
}

// namespaceIsReady reports whether the controller manager has added what every pod needs.
func (c *Cluster) namespaceIsReady(ctx context.Context, name string) bool {
	if _, err := c.Client.CoreV1().ServiceAccounts(name).Get(ctx, defaultAccount, metav1.GetOptions{}); err != nil {
		return false
	}
	_, err := c.Client.CoreV1().ConfigMaps(name).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return err == nil
}
