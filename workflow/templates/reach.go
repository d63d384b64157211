package templates

import (
	"github.com/argo-timeouts/argo-timeouts/api"
)

// Reachable lists every named template that the workflow can run, each once.
// Inline templates are walked but not listed. The errors tell of references
// that could not be followed.
func (r *Resolved) Reachable() ([]Found, []error) {
	w := walker{Resolved: r, globals: r.Globals(), seen: map[*api.Template]bool{}, whole: map[Scope]bool{}, failed: map[string]bool{}}
	if r.baseErr != nil {
		return nil, []error{r.baseErr}
	}
	spec := r.Spec()
	if spec.Entrypoint == "" {
		// A WorkflowTemplate can be entered anywhere.
		w.all(Scope{})
	} else {
		w.call(Scope{}, api.Call{Template: spec.Entrypoint})
	}
	for _, hook := range api.HookCalls(spec.OnExit, spec.Hooks) {
		w.call(Scope{}, hook)
	}
	// The list grows as it is walked, so a long chain of calls needs no stack.
	for i := 0; i < len(w.found); i++ {
		w.inside(w.found[i].Scope, w.found[i].Template)
	}
	return w.found, w.errs
}

type walker struct {
	*Resolved
	globals Vars
	seen    map[*api.Template]bool
	whole   map[Scope]bool
	failed  map[string]bool
	found   []Found
	errs    []error
}

func (w *walker) inside(scope Scope, template *api.Template) {
	for call := range template.Calls() {
		if call.Inline != nil {
			w.inside(scope, call.Inline)
		} else {
			w.call(scope, *call)
		}
		for _, hook := range api.HookCalls(call.OnExit, call.Hooks) {
			w.call(scope, hook)
		}
	}
}

func (w *walker) call(scope Scope, call api.Call) {
	name := call.Template
	if ref := call.TemplateRef; ref != nil {
		holder, _ := w.globals.Substitute(ref.Name)
		scope, name = Scope{Name: holder, ClusterScope: ref.ClusterScope}, ref.Template
	}
	if name, _ = w.globals.Substitute(name); api.HasTags(name) {
		w.all(scope)
	} else {
		w.visit(scope, name)
	}
}

// all takes every template of a scope, for a call whose target is known only at run time.
func (w *walker) all(scope Scope) {
	if w.whole[scope] {
		return
	}
	w.whole[scope] = true
	specs := w.layers
	if scope.Name != "" {
		h := w.holder(scope)
		if h.err != nil {
			w.fail(h.err)
			return
		}
		specs = []layer{{WorkflowSpec: &h.Spec}}
	}
	for _, spec := range specs {
		for i := range spec.Templates {
			w.visit(scope, spec.Templates[i].Name)
		}
	}
}

func (w *walker) visit(scope Scope, name string) {
	found, err := w.Find(scope, &api.Call{Template: name})
	if err != nil {
		w.fail(err)
	} else if !w.seen[found.Template] {
		w.seen[found.Template] = true
		w.found = append(w.found, found)
	}
}

func (w *walker) fail(err error) {
	if !w.failed[err.Error()] {
		w.failed[err.Error()] = true
		w.errs = append(w.errs, err)
	}
}

// withInline calls visit for a template and for each inline template inside it.
func withInline(found Found, visit func(Found)) {
	visit(found)
	for call := range found.Calls() {
		if call.Inline != nil {
			withInline(Found{Template: call.Inline, Label: call.Name, Scope: found.Scope}, visit)
		}
	}
}
