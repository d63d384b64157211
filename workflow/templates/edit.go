package templates

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// blank is a field value that Argo turns into no value just before it would
// act on it. It hides a field of Argo's workflowDefaults, which Argo merges in
// again at every pass and which an empty field would not override.
const blank = "{{=''}}"

// editTemplate rewrites the template at path, and the inline templates in it.
func (r rewriter) editTemplate(path api.Pointer, found Found, labels, annotations map[string]string) api.Patch {
	if annotations == nil {
		annotations = map[string]string{}
	}
	patch := moveFields(path, found.Template, annotations, func(rule *api.Rule) bool { return r.hidden(found, rule) })
	if found.Kind() == api.KindPod {
		patch = append(patch, r.backstop(path, found, annotations)...)
		labels = k8slabels.Merge(labels, r.webhookLabels(found))
	}
	patch = append(patch, editMetadata(path.To("metadata"), found.Metadata, labels, annotations)...)

	inline := func(at api.Pointer, calls []api.Call) {
		for i := range calls {
			if call := &calls[i]; call.Inline != nil {
				inner := Found{Template: call.Inline, Label: call.Name, Scope: found.Scope}
				patch = append(patch, r.editTemplate(at.To(strconv.Itoa(i), "inline"), inner, nil, nil)...)
			}
		}
	}
	for i, group := range found.Steps {
		inline(path.To("steps", strconv.Itoa(i)), group)
	}
	if found.DAG != nil {
		inline(path.To("dag", "tasks"), found.DAG.Tasks)
	}
	return patch
}

// hidden reports whether Argo's workflowDefaults would give the template this field.
func (r *Resolved) hidden(found Found, rule *api.Rule) bool {
	defaults := r.argoDefaults()
	if defaults.TemplateDefaults != nil && field(defaults.TemplateDefaults, rule) != "" && found.Kind().Inherits() {
		return true
	}
	return found.Scope.Name == "" && slices.ContainsFunc(defaults.Templates, func(t api.Template) bool {
		return t.Name == found.Name && field(&t, rule) != ""
	})
}

// moveFields takes Argo's fields off a template and notes them in annotations.
func moveFields(path api.Pointer, template *api.Template, annotations map[string]string, hide func(*api.Rule) bool) api.Patch {
	var patch api.Patch
	for _, rule := range api.Rules() {
		if rule.Field == "" {
			continue
		}
		text := field(template, rule)
		if _, set := annotated(template.Metadata, rule); text != "" && !set {
			annotations[rule.Name.Annotation()] = text
		}
		if hide(rule) {
			if template.Field(rule.Field) != blank {
				patch = append(patch, api.Set(path.To(rule.Field), blank))
			}
		} else if text != "" {
			patch = append(patch, api.Remove(path.To(rule.Field)))
		}
	}
	return patch
}

// backstop gives a pod template with a timeout an activeDeadlineSeconds, so
// that the kubelet stops the step without us, and so that the controller only
// ever has to lower the value, which no quota can refuse.
//
// The value is marked as ours, along with any that it replaced. A file is
// rendered without knowing what it will inherit, and may be edited afterwards,
// so a later rewrite has to be able to start again from what the user wrote.
func (r *Resolved) backstop(path api.Pointer, found Found, annotations map[string]string) api.Patch {
	present := found.ActiveDeadlineSeconds
	_, marked := found.Metadata.Annotation(api.AnnotationBackstop)
	bare := *found.Template
	bare.ActiveDeadlineSeconds = found.OwnDeadline()

	want, wantMark := bare.ActiveDeadlineSeconds, ""
	if seconds, ok := r.backstopSeconds(found); ok {
		users := r.Inherited(&bare).ActiveDeadlineSeconds
		if limit, literal := users.Int(); users == "" || literal && seconds < limit {
			want = api.Scalar(strconv.FormatInt(seconds, 10))
			wantMark = strings.TrimSuffix(string(want+"/"+bare.ActiveDeadlineSeconds), "/")
		}
	}

	var patch api.Patch
	if wantMark != "" {
		annotations[api.AnnotationBackstop] = wantMark
	} else if marked {
		patch = append(patch, api.Remove(path.To("metadata", "annotations", api.AnnotationBackstop)))
	}
	if seconds, ok := want.Int(); want != present && ok {
		patch = append(patch, api.Set(path.To("activeDeadlineSeconds"), seconds))
	} else if want != present {
		patch = append(patch, api.Remove(path.To("activeDeadlineSeconds")))
	}
	return patch
}

func (r *Resolved) backstopSeconds(found Found) (int64, bool) {
	setting, ok := r.setting(found, api.Timeout.Rule())
	if !ok || setting.Config {
		return 0, false
	}
	if api.HasTags(setting.Text) {
		return math.MaxInt32, true
	}
	budget := setting.With(setting.Text).Duration
	return timeouts.ActiveDeadlineSeconds(budget), budget > 0
}

// editMetadata sets labels and annotations in the metadata at path, which may be missing.
func editMetadata(path api.Pointer, metadata *api.Metadata, labels, annotations map[string]string) api.Patch {
	if len(labels)+len(annotations) == 0 {
		return nil
	}
	if metadata == nil {
		return api.Patch{api.Set(path, struct {
			Labels      map[string]string `json:"labels,omitempty"`
			Annotations map[string]string `json:"annotations,omitempty"`
		}{labels, annotations})}
	}
	return append(editMap(path.To("labels"), metadata.Labels, labels), editMap(path.To("annotations"), metadata.Annotations, annotations)...)
}

func editMap[T ~string](path api.Pointer, present map[string]T, want map[string]string) api.Patch {
	if present == nil && len(want) > 0 {
		return api.Patch{api.Set(path, want)}
	}
	var patch api.Patch
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, ok := present[key]; !ok || string(value) != want[key] {
			patch = append(patch, api.Set(path.To(key), want[key]))
		}
	}
	return patch
}
