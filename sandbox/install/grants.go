package install

import (
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
)

// A Grant is the right to use one verb on one resource. Namespace and Name are empty for all.
type Grant struct{ Verb, Group, Resource, Namespace, Name string }

// Grants spells out the rules of the chart's roles.
func Grants(objects []Object) ([]Grant, error) {
	roles, rolesErr := Decode[rbacv1.Role](objects, "Role")
	clusterRoles, clusterErr := Decode[rbacv1.Role](objects, "ClusterRole")
	var grants []Grant
	for _, role := range append(roles, clusterRoles...) {
		for _, rule := range role.Rules {
			grants = append(grants, spellOut(role.Namespace, rule)...)
		}
	}
	return grants, errors.Join(rolesErr, clusterErr)
}

func spellOut(namespace string, rule rbacv1.PolicyRule) (grants []Grant) {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, name := range names {
				for _, verb := range rule.Verbs {
					grants = append(grants, Grant{verb, group, resource, namespace, name})
				}
			}
		}
	}
	return grants
}
