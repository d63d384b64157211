package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Kind is the kind of one of Argo's objects.
type Kind string

// The kinds that hold templates.
const (
	KindWorkflow                Kind = "Workflow"
	KindWorkflowTemplate        Kind = "WorkflowTemplate"
	KindClusterWorkflowTemplate Kind = "ClusterWorkflowTemplate"
	KindCronWorkflow            Kind = "CronWorkflow"
)

var kinds = []Kind{KindWorkflow, KindWorkflowTemplate, KindClusterWorkflowTemplate, KindCronWorkflow}

// IsTemplate reports whether workflows can refer to objects of this kind.
func (k Kind) IsTemplate() bool { return k == KindWorkflowTemplate || k == KindClusterWorkflowTemplate }

// Object is one of Argo's objects in a file.
type Object struct {
	Kind Kind
	// Meta is the object's own name, namespace, labels and annotations.
	Meta metav1.ObjectMeta
	// Spec is the workflow's spec, which stands at SpecPath.
	Spec     *api.WorkflowSpec
	SpecPath api.Pointer
	// Cron is set for a CronWorkflow.
	Cron *api.CronWorkflowSpec

	doc *document
	// path leads from the document's root to node.
	path api.Pointer
	node *yaml.Node
}

// collect finds the objects in a document's root or in a list.
func (d *document) collect(node *yaml.Node, path api.Pointer) *fault {
	kind := scalar(node, "kind")
	if items, ok := member(node, "items"); ok && strings.HasSuffix(kind, "List") {
		node, path = items.value, path.To("items")
	}
	if list := resolve(node); list.Kind == yaml.SequenceNode {
		for i, item := range list.Content {
			if f := d.collect(item, path.To(strconv.Itoa(i))); f != nil {
				return f
			}
		}
		return nil
	}
	if kind == "ConfigMap" {
		d.configMaps = append(d.configMaps, node)
	}
	// Other projects have a kind named Workflow too.
	if version := scalar(node, "apiVersion"); version != "" && !strings.Contains(strings.ToLower(version), "argoproj") {
		return nil
	}
	if !slices.Contains(kinds, Kind(kind)) {
		return misspeltKind(node, kind)
	}
	object := &Object{Kind: Kind(kind), doc: d, path: path, node: node}
	d.objects = append(d.objects, object)
	return cmp.Or(findTemplating(node, ""), object.decodeMeta(), object.decodeSpec())
}

// misspeltKind keeps a slip in an object's kind from hiding the object.
func misspeltKind(node *yaml.Node, kind string) *fault {
	for _, known := range kinds {
		if levenshtein.ComputeDistance(strings.ToLower(api.Clip(kind, 64)), strings.ToLower(string(known))) <= 2 {
			written, _ := member(node, "kind")
			return &fault{node: written.value, message: "Argo has no kind " + api.Quote(kind), fix: "Write " + string(known) + "."}
		}
	}
	return nil
}

func (o *Object) decodeMeta() *fault {
	var meta struct {
		Name         string            `json:"name"`
		GenerateName string            `json:"generateName"`
		Namespace    string            `json:"namespace"`
		Labels       map[string]string `json:"labels"`
		Annotations  map[string]string `json:"annotations"`
	}
	f := decodeMember(o.node, "metadata", &meta)
	o.Meta = metav1.ObjectMeta{Name: meta.Name, GenerateName: meta.GenerateName, Namespace: meta.Namespace, Labels: meta.Labels, Annotations: meta.Annotations}
	return f
}

func (o *Object) decodeSpec() *fault {
	if o.Kind == KindCronWorkflow {
		o.Cron = new(api.CronWorkflowSpec)
		o.Spec, o.SpecPath = &o.Cron.WorkflowSpec, "/spec/workflowSpec"
		return decodeMember(o.node, "spec", o.Cron)
	}
	o.Spec, o.SpecPath = new(api.WorkflowSpec), "/spec"
	return decodeMember(o.node, "spec", o.Spec)
}

func decodeMember[T any](mapping *yaml.Node, name string, into *T) *fault {
	m, ok := member(mapping, name)
	if !ok {
		return nil
	}
	e := encoder{lenient: true}
	e.value(m.value, "")
	err := json.Unmarshal(e.out.Bytes(), into)
	if err == nil {
		return nil
	}
	f := &fault{node: m.value, message: err.Error(), fix: "Compare it with Argo's field reference.", templated: true}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		finder := encoder{lenient: true, until: int(mismatch.Offset), last: m.value}
		finder.value(m.value, "")
		f.node = finder.last
		f.message = fmt.Sprintf("%s needs %s here", strings.TrimSuffix(name+"."+mismatch.Field, "."), shape(mismatch.Type))
	}
	return f
}

func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	default:
		return "a mapping"
	}
}

// Name is the object's name, or else its generateName.
func (o *Object) Name() string { return cmp.Or(o.Meta.Name, o.Meta.GenerateName) }

// String names the object for people.
func (o *Object) String() string {
	return strings.TrimSpace(string(o.Kind) + " " + api.Clip(o.Name(), 253))
}

// Workflow is the Workflow that runs when the object is submitted. It shares
// the object's templates.
func (o *Object) Workflow() *api.Workflow {
	workflow := &api.Workflow{ObjectMeta: *o.Meta.DeepCopy(), Spec: *o.Spec}
	if o.Kind != KindWorkflow {
		workflow.ObjectMeta = metav1.ObjectMeta{GenerateName: o.Meta.Name + "-", Namespace: o.Meta.Namespace}
	}
	if o.Cron != nil && o.Cron.WorkflowMetadata != nil {
		workflow.Labels = overlay(workflow.Labels, o.Cron.WorkflowMetadata.Labels)
		workflow.Annotations = overlay(workflow.Annotations, o.Cron.WorkflowMetadata.Annotations)
	}
	if o.Spec.WorkflowMetadata != nil {
		workflow.Labels = overlay(workflow.Labels, o.Spec.WorkflowMetadata.Labels)
	}
	return workflow
}

func overlay(base map[string]string, top map[string]api.Scalar) map[string]string {
	if base == nil {
		base = make(map[string]string, len(top))
	}
	for key, value := range top {
		base[key] = string(value)
	}
	return base
}

// find follows a path from the object as far as it goes.
func (o *Object) find(path api.Pointer) (entry, bool) {
	at := entry{o.node, o.node}
	for _, name := range path.Keys() {
		next, ok := member(at.value, name)
		if !ok {
			return at, false
		}
		at = next
	}
	return at, true
}

// Has reports whether the object has a value other than null at path.
func (o *Object) Has(path api.Pointer) bool {
	at, ok := o.find(path)
	return ok && !isNull(at.value)
}

// Keys lists the names in the mapping at path that have a value other than null.
func (o *Object) Keys(path api.Pointer) []string {
	var names []string
	if at, ok := o.find(path); ok {
		for _, m := range entries(at.value) {
			if !isNull(m.value) {
				names = append(names, m.name())
			}
		}
	}
	return names
}

// IsNumber reports whether the value at path is a number without quotes.
func (o *Object) IsNumber(path api.Pointer) bool {
	at, ok := o.find(path)
	return ok && isNumber(at.value)
}

// Position is where the member at path is written, or else the nearest of its
// parents that is.
func (o *Object) Position(path api.Pointer) Position {
	at, _ := o.find(path)
	return o.doc.position(at.key)
}

// Comments lists the comments above and beside the member at path and each of
// its parents, and those at the top of the document.
func (o *Object) Comments(path api.Pointer) []string {
	var comments []string
	for line := range strings.Lines(o.doc.text) {
		if !isBlankOrComment(line) && !isMarker(line) {
			break
		}
		comments = append(comments, line)
	}
	at := o.doc.root
	for _, name := range (o.path + path).Keys() {
		next, ok := member(at, name)
		if !ok {
			break
		}
		at = next.value
		comments = append(comments, next.key.HeadComment, next.key.LineComment, at.LineComment)
		// A comment beside a list item's first line is parsed as part of that line's member.
		if next.key == at && at.Kind == yaml.MappingNode && len(at.Content) > 0 {
			comments = append(comments, at.Content[0].HeadComment, at.Content[0].LineComment, at.Content[1].LineComment)
		}
	}
	return comments
}
