package templates

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Obstacle is a reason to leave the fields with Argo.
type Obstacle string

// The obstacles.
const (
	// ObstacleWebhook is the obstacle when there is no other: the webhook did not see the workflow.
	ObstacleWebhook     Obstacle = "webhook"
	ObstacleRestricted  Obstacle = "template-referencing"
	ObstacleOffload     Obstacle = "node-status-offload"
	ObstacleReference   Obstacle = "unreadable-reference"
	ObstacleBadDefaults Obstacle = "bad-workflow-defaults"
)

// Takeover is the outcome of a rewrite.
type Takeover struct {
	// Patch takes the limits over. It is empty if nothing has to change, or if
	// there are Problems or an Obstacle.
	Patch api.Patch
	// Problems are grounds for refusing the workflow.
	Problems []*Problem
	// Obstacle says why the workflow has to be left as it is, and Detail says more.
	Obstacle Obstacle
	Detail   error
	// Fields says that some step has a limit in one of Argo's fields.
	Fields bool
}

// Rewrite takes over the limits of a Workflow that is being created, wherever
// they were written. Referenced templates are copied into the Workflow's
// status, where Argo looks first, and rewritten there.
func (r *Resolved) Rewrite() Takeover {
	r, cleaning := r.withoutPodMetadataLimits("/spec")
	reachable, unreadable := r.Reachable()
	takeover := r.survey(reachable, unreadable)
	if takeover.Obstacle == "" && len(takeover.Problems) == 0 {
		takeover.Patch = r.rewriter(reachable).patch(cleaning, reachable)
	}
	return takeover
}

// Survey is Rewrite without the Patch.
func (r *Resolved) Survey() Takeover { return r.survey(r.Reachable()) }

func (r *Resolved) survey(reachable []Found, unreadable []error) Takeover {
	own, argo := r.check(reachable)
	takeover := Takeover{Problems: own, Fields: r.hasFields(reachable)}

	switch restriction := r.env.Argo.WorkflowRestrictions.TemplateReferencing; {
	case restriction == "Secure":
		takeover.Obstacle, takeover.Detail = ObstacleRestricted, errors.New("templateReferencing: Secure allows no change to a workflow's templates")
	case restriction == "Strict" && r.workflow.Spec.WorkflowTemplateRef == nil:
		// Argo refuses this workflow, so it gets no copy of a template, nor word of one.
		takeover.Obstacle, takeover.Detail = ObstacleRestricted, errors.New("templateReferencing: Strict allows only workflowTemplateRef")
		takeover.Problems = nil
	case r.env.Argo.Persistence.NodeStatusOffload:
		takeover.Obstacle, takeover.Detail = ObstacleOffload, errors.New("with nodeStatusOffLoad the steps may be visible only in Argo's database")
	case len(unreadable) > 0:
		takeover.Obstacle, takeover.Detail = ObstacleReference, unreadable[0]
	case len(argo) > 0:
		takeover.Obstacle, takeover.Detail = ObstacleBadDefaults, argo[0]
	}
	return takeover
}

// Render is the rewrite for a file, whose spec stands at path. It changes only
// what the file holds, since the webhook follows references at submission.
func Render(path api.Pointer, workflow *api.Workflow) Takeover {
	r, cleaning := Resolve(&api.Workflow{ObjectMeta: workflow.ObjectMeta, Spec: workflow.Spec}, Env{}).withoutPodMetadataLimits(path)
	if problems, _ := r.check(nil); len(problems) > 0 {
		return Takeover{Problems: problems}
	}
	reachable, _ := r.Reachable()
	return Takeover{Patch: append(cleaning, r.rewriter(reachable).editSpec(path, &r.workflow.Spec, false)...)}
}

func (r *Resolved) hasFields(reachable []Found) bool {
	fields := false
	for _, outer := range reachable {
		withInline(outer, func(found Found) {
			for _, rule := range api.Rules() {
				if rule.Field != "" {
					setting, ok := r.setting(found, rule)
					fields = fields || ok && setting.Field
				}
			}
		})
	}
	return fields
}

// rewriter makes the patch of a rewrite.
type rewriter struct {
	*Resolved
	// outerLimit says that some limit around the pods can stop them.
	outerLimit bool
}

func (r *Resolved) rewriter(reachable []Found) rewriter {
	return rewriter{r, r.hasOuterLimit(reachable)}
}

// patch appends the whole rewrite to the given operations.
func (r rewriter) patch(patch api.Patch, reachable []Found) api.Patch {
	const storedSpec = "/status/storedWorkflowTemplateSpec"
	referenced := r.workflow.Spec.WorkflowTemplateRef != nil
	patch = append(patch, r.editSpec("/spec", &r.workflow.Spec, !referenced)...)
	patch = append(patch, r.keepOwnWorkflowLimits()...)

	var status api.Patch
	if referenced {
		if status = r.editSpec(storedSpec, r.layers[1].WorkflowSpec, true); len(status) > 0 && r.base != nil {
			status = append(r.storeBase(storedSpec), status...)
			// Argo adds these only when it stores the spec itself.
			if defaults := r.env.Argo.WorkflowDefaults; defaults != nil {
				patch = append(patch, editMap("/metadata/labels", r.workflow.Labels, missing(defaults.Labels, r.workflow.Labels))...)
				patch = append(patch, editMap("/metadata/annotations", r.workflow.Annotations, missing(defaults.Annotations, r.workflow.Annotations))...)
			}
		}
	}
	copies := r.editReferenced(reachable)
	if len(status)+len(copies) > 0 && reflect.ValueOf(r.workflow.Status).IsZero() {
		patch = append(patch, api.Set("/status", api.Present{}))
	}
	if len(copies) > 0 && r.workflow.Status.StoredTemplates == nil {
		status = append(status, api.Set(storedTemplates, api.Present{}))
	}
	return slices.Concat(patch, status, copies)
}

func missing(from, in map[string]string) map[string]string {
	rest := maps.Clone(from)
	maps.DeleteFunc(rest, func(key, _ string) bool {
		_, ok := in[key]
		return ok
	})
	return rest
}

// storeBase copies the WorkflowTemplate's spec to path.
//
// Argo merges the workflow's spec, the stored spec and its own defaults
// whenever the stored suspend is set and so differs from the workflow's. Setting
// it leaves the merge to Argo, which gets it right for its own version.
func (r *Resolved) storeBase(path api.Pointer) api.Patch {
	patch := api.Patch{{Op: "add", Path: path, Value: r.base.RawSpec}, api.Set(path.To("suspend"), false)}
	// argo submit prints the stored arguments before Argo has merged them.
	for _, given := range r.workflow.Spec.Arguments.Parameters {
		i := slices.IndexFunc(r.base.Spec.Arguments.Parameters, func(p api.Parameter) bool { return p.Name == given.Name })
		if i >= 0 && given.Value != nil {
			patch = append(patch, api.Set(path.To("arguments", "parameters", strconv.Itoa(i), "value"), *given.Value))
		}
	}
	return patch
}

// editSpec rewrites the spec at path. With adopt it also takes in the fields of
// Argo's workflowDefaults.
func (r rewriter) editSpec(path api.Pointer, spec *api.WorkflowSpec, adopt bool) api.Patch {
	var patch api.Patch
	for i := range spec.Templates {
		found := Found{Template: &spec.Templates[i], Label: spec.Templates[i].Name}
		patch = append(patch, r.editTemplate(path.To("templates", strconv.Itoa(i)), found, nil, nil)...)
	}
	patch = append(patch, r.editDefaults(path.To("templateDefaults"), spec.TemplateDefaults, adopt)...)
	if adopt {
		patch = append(patch, r.adoptTemplates(path.To("templates"), spec)...)
	}
	return patch
}

func hasLimitKeys(metadata *api.Metadata) bool {
	return slices.ContainsFunc(api.Rules(), func(rule *api.Rule) bool {
		_, ok := annotated(metadata, rule)
		return ok
	})
}

func (r *Resolved) editDefaults(path api.Pointer, defaults *api.Template, adopt bool) api.Patch {
	annotations := map[string]string{}
	for _, rule := range api.Rules() {
		argo, set := written(r.argoDefaults().TemplateDefaults, rule)
		overridden := slices.ContainsFunc(r.layers, func(l layer) bool {
			_, ok := written(l.TemplateDefaults, rule)
			return ok && l.origin != originArgo
		})
		if adopt && set && argo.Field && !overridden {
			annotations[rule.Name.Annotation()] = argo.Text
		}
	}
	var patch api.Patch
	if defaults == nil {
		if len(annotations) == 0 {
			return nil
		}
		patch, defaults = api.Patch{api.Set(path, api.Present{})}, &api.Template{}
	}
	patch = append(patch, moveFields(path, defaults, annotations, func(*api.Rule) bool { return false })...)
	return append(patch, editMetadata(path.To("metadata"), defaults.Metadata, nil, annotations)...)
}

// adoptTemplates copies into a spec the templates of Argo's workflowDefaults
// that have to be rewritten. Argo merges templates by name, so the copy wins.
func (r rewriter) adoptTemplates(path api.Pointer, spec *api.WorkflowSpec) api.Patch {
	var patch api.Patch
	count := len(spec.Templates)
	defaults := r.argoDefaults()
	for i := range defaults.Templates {
		template := &defaults.Templates[i]
		if r.locals()[template.Name] != template {
			continue
		}
		at := path.To(strconv.Itoa(count))
		edits := r.editTemplate(at, Found{Template: template, Label: template.Name}, nil, nil)
		if len(edits) == 0 {
			continue
		}
		if count == 0 {
			patch = append(patch, api.Set(path, []api.Present{}))
		}
		patch = append(patch, api.Operation{Op: "add", Path: at, Value: r.env.Argo.WorkflowDefaults.RawTemplates[i]})
		patch = append(patch, edits...)
		count++
	}
	return patch
}

const storedTemplates api.Pointer = "/status/storedTemplates"

// editReferenced stores a rewritten copy of each referenced template that needs one.
func (r rewriter) editReferenced(reachable []Found) api.Patch {
	var patch api.Patch
	for _, found := range reachable {
		if found.Scope.Name == "" {
			continue
		}
		key := found.Scope.storedKey(found.Label)
		path := storedTemplates.To(key)
		if r.workflow.Status.StoredTemplates[key] != nil {
			patch = append(patch, r.editTemplate(path, found, nil, nil)...)
			continue
		}
		h := r.holder(found.Scope)
		edits := r.editTemplate(path, found, nil, nil)
		if len(edits) == 0 && (!hasLimitKeys(found.Metadata) || !hasLimitKeys(h.Spec.PodMetadata)) {
			continue
		}
		// Argo's own copy would have its holder's podMetadata.
		if pod := h.Spec.PodMetadata; pod != nil {
			edits = r.editTemplate(path, found, withoutLimits(pod.Labels), withoutLimits(pod.Annotations))
		}
		patch = append(patch, api.Operation{Op: "add", Path: path, Value: h.RawTemplates[h.index[found.Label]]})
		patch = append(patch, edits...)
	}
	return patch
}

func withoutLimits(entries map[string]api.Scalar) map[string]string {
	rest := make(map[string]string, len(entries))
	for key, value := range entries {
		if _, ours := limitName(key); !ours {
			rest[key] = string(value)
		}
	}
	return rest
}

// keepOwnWorkflowLimits stops an inherited workflowMetadata from overwriting a
// limit in the Workflow's own annotations when Argo starts it.
func (r *Resolved) keepOwnWorkflowLimits() api.Patch {
	annotations := map[string]string{}
	for _, rule := range api.Rules() {
		own := r.workflow.Annotations[rule.Name.Annotation()]
		if _, set := annotated(r.workflow.Spec.WorkflowMetadata, rule); set || own == "" || !rule.OnWorkflow {
			continue
		}
		for _, l := range r.layers[1:] {
			if inherited, ok := annotated(l.WorkflowMetadata, rule); ok && inherited != own {
				annotations[rule.Name.Annotation()] = own
			}
		}
	}
	return editMetadata("/spec/workflowMetadata", r.workflow.Spec.WorkflowMetadata, nil, annotations)
}
