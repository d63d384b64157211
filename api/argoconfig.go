package api

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// ArgoConfig is the part of Argo's workflow-controller-configmap that limits
// depend on. The zero value is an Argo with default settings.
type ArgoConfig struct {
	InstanceID string `json:"instanceID,omitempty"`
	// Namespace is the only one that Argo serves, if it is set.
	Namespace            string `json:"namespace,omitempty"`
	WorkflowRestrictions struct {
		TemplateReferencing string `json:"templateReferencing,omitempty"`
	} `json:"workflowRestrictions"`
	Persistence struct {
		NodeStatusOffload    bool                  `json:"nodeStatusOffLoad,omitempty"`
		Archive              bool                  `json:"archive,omitempty"`
		ArchiveLabelSelector *metav1.LabelSelector `json:"archiveLabelSelector,omitempty"`
	} `json:"persistence"`
	WorkflowDefaults *Stored `json:"workflowDefaults,omitempty"`
}

// Serves reports whether this Argo runs a workflow.
func (c *ArgoConfig) Serves(workflow *metav1.ObjectMeta) bool {
	id, labelled := workflow.Labels[ArgoLabelInstanceID]
	return id == c.InstanceID && labelled == (c.InstanceID != "") && (c.Namespace == "" || c.Namespace == workflow.Namespace)
}

// ParseArgoConfig reads the data of Argo's ConfigMap, in which the settings
// stand under one key "config" or each under a key of its own.
func ParseArgoConfig(data map[string]string) (*ArgoConfig, error) {
	config := new(ArgoConfig)
	if whole, ok := data["config"]; ok {
		if err := yaml.Unmarshal([]byte(whole), config); err != nil {
			return nil, fmt.Errorf("key config: %w", err)
		}
		return config, nil
	}
	for _, err := range []error{
		parseKey(data, "instanceID", &config.InstanceID),
		parseKey(data, "namespace", &config.Namespace),
		parseKey(data, "workflowRestrictions", &config.WorkflowRestrictions),
		parseKey(data, "persistence", &config.Persistence),
		parseKey(data, "workflowDefaults", &config.WorkflowDefaults),
	} {
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

func parseKey[T any](data map[string]string, key string, into *T) error {
	if err := yaml.Unmarshal([]byte(data[key]), into); err != nil {
		return fmt.Errorf("key %s: %w", key, err)
	}
	return nil
}

// Stored is a spec that workflows draw on: a WorkflowTemplate, a
// ClusterWorkflowTemplate or Argo's workflowDefaults. Beside the slim view it
// keeps the spec whole, so that parts of it can be copied into a workflow.
type Stored struct {
	metav1.ObjectMeta
	Spec WorkflowSpec
	// RawSpec is the JSON of Spec, and RawTemplates that of each of its templates.
	RawSpec      json.RawMessage
	RawTemplates []json.RawMessage
}

// UnmarshalJSON reads an object with metadata and a spec.
func (s *Stored) UnmarshalJSON(data []byte) error {
	var object struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	*s = Stored{ObjectMeta: object.Metadata, RawSpec: object.Spec}
	if len(object.Spec) == 0 {
		return nil
	}
	if err := json.Unmarshal(object.Spec, &s.Spec); err != nil {
		return err
	}
	var raw struct {
		Templates []json.RawMessage `json:"templates"`
	}
	err := json.Unmarshal(object.Spec, &raw)
	s.RawTemplates = raw.Templates
	return err
}
