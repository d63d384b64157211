package admission

import (
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Webhooks is what the API server has to call us for, without the address.
// namespaces holds those that are served, or nothing for all, and own is the
// controller's. Every webhook fails open.
func Webhooks(namespaces []string, own string) []registrationv1.MutatingWebhook {
	type requirements = []metav1.LabelSelectorRequirement
	has := func(label string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: label, Operator: metav1.LabelSelectorOpExists}
	}
	unfinished := metav1.LabelSelectorRequirement{Key: api.ArgoLabelCompleted, Operator: metav1.LabelSelectorOpIn, Values: []string{"false"}}

	workflows := webhook("workflows", registrationv1.Create, "argoproj.io", "v1alpha1", "workflows", namespaces, 5)

	outputs := webhook("output-pods", registrationv1.Create, "", "v1", "pods", namespaces, 2)
	outputs.ObjectSelector.MatchExpressions = requirements{has(api.LabelSaveOutputs)}

	expired := webhook("expired-pods", registrationv1.Update, "", "v1", "pods/status", namespaces, 2)
	expired.ObjectSelector.MatchExpressions = requirements{has(api.LabelKeepExpiry)}
	expired.MatchConditions = []registrationv1.MatchCondition{
		// The write that first marks a pod is ours, and is not to wait for us.
		{Name: "stopped-before", Expression: fmt.Sprintf("has(oldObject.metadata.labels) && '%s' in oldObject.metadata.labels", api.LabelKeepExpiry)},
		// Once Argo has finished with a pod, its kubelet may have the message, but not another outcome.
		{Name: "still-matters", Expression: fmt.Sprintf("object.status.phase != oldObject.status.phase || object.metadata.labels['%s'] != 'true'", api.ArgoLabelCompleted)},
	}

	daemons := webhook("daemon-pods", registrationv1.Update, "", "v1", "pods/status", namespaces, 2)
	daemons.ObjectSelector.MatchExpressions = requirements{has(api.LabelHoldReady), unfinished}
	daemons.MatchConditions = []registrationv1.MatchCondition{{
		Name:       "held-back",
		Expression: fmt.Sprintf("has(object.metadata.annotations) && !('%s' in object.metadata.annotations)", api.AnnotationReleased),
	}}

	probe := webhook("probe", registrationv1.Update, "", "v1", "configmaps", []string{own}, 2)
	probe.ObjectSelector.MatchExpressions = requirements{has(api.KeyProbe)}

	return []registrationv1.MutatingWebhook{workflows, outputs, expired, daemons, probe}
}

func webhook(name string, operation registrationv1.OperationType, group, version, resource string, namespaces []string, timeoutSeconds int32) registrationv1.MutatingWebhook {
	hook := registrationv1.MutatingWebhook{
		Name: name + ".webhook.argo-timeouts",
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{operation},
			Rule:       registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{version}, Resources: []string{resource}, Scope: new(registrationv1.NamespacedScope)},
		}},
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		FailurePolicy:           new(registrationv1.Ignore),
		SideEffects:             new(registrationv1.SideEffectClassNone),
		MatchPolicy:             new(registrationv1.Equivalent),
		ReinvocationPolicy:      new(registrationv1.NeverReinvocationPolicy),
		TimeoutSeconds:          &timeoutSeconds,
		AdmissionReviewVersions: []string{"v1"},
	}
	if len(namespaces) > 0 {
		hook.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces}}
	}
	return hook
}
