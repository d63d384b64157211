package simulated

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	workflowLabel   = "workflows.argoproj.io/workflow"
	instanceIDLabel = "workflows.argoproj.io/controller-instanceid"
	completedLabel  = "workflows.argoproj.io/report-outputs-completed"
)

var taskResults = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "workflowtaskresults"}

type outputs struct {
	Parameters []parameter `json:"parameters,omitempty"`
	Artifacts  []artifact  `json:"artifacts,omitempty"`
	Result     *string     `json:"result,omitempty"`
}

type parameter struct {
	Name       string  `json:"name"`
	GlobalName string  `json:"globalName,omitempty"`
	Value      *string `json:"value,omitempty"`
	ValueFrom  struct {
		Path    string `json:"path,omitempty"`
		Default string `json:"default,omitempty"`
	} `json:"valueFrom,omitzero"`
}

type artifact struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
}

// createResult tells Argo that outputs are to come.
func (e *executor) createResult(ctx context.Context, p *pod) error {
	labels := map[string]string{workflowLabel: p.object.Labels[workflowLabel], completedLabel: "false"}
	if id := e.env["ARGO_INSTANCE_ID"]; id != "" {
		labels[instanceIDLabel] = id
	}
	var result unstructured.Unstructured
	result.SetGroupVersionKind(taskResults.GroupVersion().WithKind("WorkflowTaskResult"))
	result.SetName(e.env["ARGO_NODE_ID"])
	result.SetLabels(labels)
	if owner := metav1.GetControllerOf(p.object); owner != nil {
		result.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}})
	}
	_, err := p.node.dynamic.Resource(taskResults).Namespace(p.object.Namespace).Create(ctx, &result, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) { // The second, if the namespace is being deleted.
		return nil
	}
	return err
}

// completeResult reports the outputs that the template declares.
func (e *executor) completeResult(ctx context.Context, p *pod) error {
	var main program
	if c := p.container(mainContainer); c != nil {
		main = c.program
	}
	reported, err := json.Marshal(e.outputsOf(main))
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "true"}}, "outputs": %s}`, completedLabel, reported)
	_, err = p.node.dynamic.Resource(taskResults).Namespace(p.object.Namespace).
		Patch(ctx, e.env["ARGO_NODE_ID"], types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// outputsOf gives each parameter what the program echoes to its path, or else its default.
func (e *executor) outputsOf(main program) outputs {
	result := e.template.Outputs
	result.Parameters = slices.Clone(result.Parameters)
	for i, declared := range result.Parameters {
		if written, ok := main.files[declared.ValueFrom.Path]; ok {
			result.Parameters[i].Value = &written
		} else if declared.Value == nil {
			result.Parameters[i].Value = &declared.ValueFrom.Default
		}
	}
	if e.env["ARGO_INCLUDE_SCRIPT_OUTPUT"] == "true" {
		result.Result = &main.stdout
	}
	return result
}
