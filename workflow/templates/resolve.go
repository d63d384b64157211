package templates

import (
	"errors"
	"fmt"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// Library finds the WorkflowTemplates and ClusterWorkflowTemplates that a
// workflow refers to.
type Library interface {
	Find(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error)
}

// Env is what a workflow's limits depend on besides the workflow. Every field
// is optional.
type Env struct {
	Library Library
	Argo    *api.ArgoConfig
	// Configs holds each config that has been in force since the workflow was
	// submitted. For each limit the loosest applies.
	Configs []*api.Config
}

// Scope is the object whose templates a call by name refers to. The zero Scope
// is the workflow itself.
type Scope api.WorkflowTemplateRef

// ParseScope reads a node's templateScope.
func ParseScope(text string) Scope {
	kind, name, _ := strings.Cut(text, "/")
	if kind != "namespaced" && kind != "cluster" {
		return Scope{}
	}
	return Scope{Name: name, ClusterScope: kind == "cluster"}
}

// String names the object, for messages.
func (s Scope) String() string {
	switch {
	case s.Name == "":
		return "the workflow"
	case s.ClusterScope:
		return "ClusterWorkflowTemplate " + api.Clip(s.Name, 253)
	}
	return "WorkflowTemplate " + api.Clip(s.Name, 253)
}

// storedKey is a template's key in status.storedTemplates.
func (s Scope) storedKey(template string) string {
	if s.ClusterScope {
		return "cluster/" + s.Name + "/" + template
	}
	return "namespaced/" + s.Name + "/" + template
}

// Found is a template together with where it was found.
type Found struct {
	*api.Template
	// Label is the template's name, or the step's for an inline template.
	Label string
	Scope Scope
}

// Resolved is a workflow seen through its references and Argo's defaults. It
// is not safe for concurrent use.
type Resolved struct {
	workflow *api.Workflow
	env      Env
	// layers holds the specs that Argo merges, the strongest first.
	layers []layer
	// base is the WorkflowTemplate behind workflowTemplateRef, until Argo has stored it.
	base    *api.Stored
	baseErr error

	local   map[string]*api.Template
	holders map[Scope]*holder
}

type layer struct {
	*api.WorkflowSpec
	origin origin
}

// origin says which of the merged specs a layer is.
type origin uint8

const (
	originWorkflow origin = iota
	originBase
	originArgo
)

// holder is a WorkflowTemplate with its templates indexed by name.
type holder struct {
	*api.Stored
	index map[string]int
	err   error
}

// Resolve prepares a workflow for questions about its templates and limits.
// References are followed when they are first needed.
func Resolve(workflow *api.Workflow, env Env) *Resolved {
	if env.Argo == nil {
		env.Argo = &api.ArgoConfig{}
	}
	r := &Resolved{workflow: workflow, env: env, layers: []layer{{&workflow.Spec, originWorkflow}}}
	if ref := workflow.Spec.WorkflowTemplateRef; ref != nil {
		if stored := workflow.Status.StoredSpec; stored != nil {
			r.layers = append(r.layers, layer{stored, originBase})
		} else if h := r.holder(Scope(*ref)); h.err != nil {
			r.baseErr = h.err
		} else {
			r.base = h.Stored
			r.layers = append(r.layers, layer{&h.Spec, originBase})
		}
	}
	if defaults := env.Argo.WorkflowDefaults; defaults != nil {
		r.layers = append(r.layers, layer{&defaults.Spec, originArgo})
	}
	return r
}

// Err is why the workflow's workflowTemplateRef could not be read, or nil.
func (r *Resolved) Err() error { return r.baseErr }

// Spec is the workflow's spec with what Argo would fill in from its
// WorkflowTemplate and from workflowDefaults. Use Find for templates, Limits
// and Inherited for templateDefaults, and Globals for arguments.
func (r *Resolved) Spec() api.WorkflowSpec {
	var spec api.WorkflowSpec
	for _, l := range r.layers {
		fill(&spec.Entrypoint, l.Entrypoint)
		fill(&spec.OnExit, l.OnExit)
		fill(&spec.ActiveDeadlineSeconds, l.ActiveDeadlineSeconds)
		fill(&spec.Parallelism, l.Parallelism)
		fill(&spec.Synchronization, l.Synchronization)
		fill(&spec.PodSpecPatch, l.PodSpecPatch)
		spec.RetryStrategy = mergeRetry(spec.RetryStrategy, l.RetryStrategy)
		for name, hook := range l.Hooks {
			if _, set := spec.Hooks[name]; !set {
				if spec.Hooks == nil {
					spec.Hooks = map[string]api.Hook{}
				}
				spec.Hooks[name] = hook
			}
		}
	}
	spec.Suspend = r.workflow.Spec.Suspend
	return spec
}

// Inherited is the template with what Argo would fill in from templateDefaults,
// limits aside, and with the workflow's retryStrategy if it has none.
func (r *Resolved) Inherited(template *api.Template) api.Template {
	merged := *template
	var fallback *api.RetryStrategy
	for _, l := range r.layers {
		fallback = mergeRetry(fallback, l.RetryStrategy)
		if defaults := l.TemplateDefaults; defaults != nil {
			fill(&merged.ActiveDeadlineSeconds, defaults.ActiveDeadlineSeconds)
			fill(&merged.PodSpecPatch, defaults.PodSpecPatch)
			fill(&merged.Synchronization, defaults.Synchronization)
			fill(&merged.Parallelism, defaults.Parallelism)
			fill(&merged.Daemon, defaults.Daemon)
			merged.RetryStrategy = mergeRetry(merged.RetryStrategy, defaults.RetryStrategy)
		}
	}
	fill(&merged.RetryStrategy, fallback)
	return merged
}

func fill[T comparable](field *T, fallback T) {
	var unset T
	if *field == unset {
		*field = fallback
	}
}

func mergeRetry(strong, weak *api.RetryStrategy) *api.RetryStrategy {
	if strong == nil || weak == nil {
		fill(&strong, weak)
		return strong
	}
	merged := *strong
	fill(&merged.Limit, weak.Limit)
	fill(&merged.RetryPolicy, weak.RetryPolicy)
	fill(&merged.Expression, weak.Expression)
	if merged.Backoff != nil && weak.Backoff != nil {
		backoff := *merged.Backoff
		fill(&backoff.Duration, weak.Backoff.Duration)
		fill(&backoff.Factor, weak.Backoff.Factor)
		fill(&backoff.MaxDuration, weak.Backoff.MaxDuration)
		fill(&backoff.Cap, weak.Backoff.Cap)
		merged.Backoff = &backoff
	}
	fill(&merged.Backoff, weak.Backoff)
	return &merged
}

// Find gives the template that a call in the given scope runs. Tags in the
// names must have been substituted.
func (r *Resolved) Find(scope Scope, call *api.Call) (Found, error) {
	if call.Inline != nil {
		return Found{Template: call.Inline, Label: call.Name, Scope: scope}, nil
	}
	name := call.Template
	if ref := call.TemplateRef; ref != nil {
		if ref.Name == "" {
			return Found{}, errors.New("a templateRef has no name")
		}
		scope, name = Scope{Name: ref.Name, ClusterScope: ref.ClusterScope}, ref.Template
	}
	template, err := r.named(scope, name)
	if err == nil && template == nil {
		err = fmt.Errorf("%s has no template %s", scope, api.Quote(name))
	}
	return Found{Template: template, Label: name, Scope: scope}, err
}

func (r *Resolved) named(scope Scope, name string) (*api.Template, error) {
	if scope.Name == "" {
		if template := r.locals()[name]; template != nil {
			return template, nil
		}
		return nil, r.baseErr
	}
	if stored := r.workflow.Status.StoredTemplates[scope.storedKey(name)]; stored != nil {
		return stored, nil
	}
	h := r.holder(scope)
	if i, ok := h.index[name]; ok {
		return &h.Spec.Templates[i], nil
	}
	return nil, h.err
}

func (r *Resolved) locals() map[string]*api.Template {
	if r.local == nil {
		r.local = map[string]*api.Template{}
		for _, l := range r.layers {
			for i := range l.Templates {
				if name := l.Templates[i].Name; r.local[name] == nil {
					r.local[name] = &l.Templates[i]
				}
			}
		}
	}
	return r.local
}

// maxHolders bounds the WorkflowTemplates that one workflow can draw on, and
// with that the depth of its references.
const maxHolders = 256

func (r *Resolved) holder(scope Scope) *holder {
	if h := r.holders[scope]; h != nil {
		return h
	}
	if len(r.holders) == maxHolders {
		return &holder{err: fmt.Errorf("the workflow refers to more than %d WorkflowTemplates", maxHolders)}
	}
	h := &holder{err: fmt.Errorf("%s was not found", scope)}
	if api.HasTags(scope.Name) {
		h.err = fmt.Errorf("%s is named only at run time", scope)
	} else if r.env.Library != nil {
		if h.Stored, h.err = r.env.Library.Find(r.workflow.Namespace, api.WorkflowTemplateRef(scope)); h.err != nil {
			h.Stored, h.err = nil, fmt.Errorf("%s: %w", scope, h.err)
		} else {
			h.index = make(map[string]int, len(h.Spec.Templates))
			for i := len(h.Spec.Templates) - 1; i >= 0; i-- {
				h.index[h.Spec.Templates[i].Name] = i
			}
		}
	}
	if r.holders == nil {
		r.holders = map[Scope]*holder{}
	}
	r.holders[scope] = h
	return h
}
