package manifest

import (
	"errors"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// Place is a path inside an object.
type Place struct {
	Object *Object
	Path   api.Pointer
}

// To extends the place by the given keys.
func (p Place) To(keys ...string) Place { return Place{p.Object, p.Path.To(keys...)} }

// Position is where the place is written.
func (p Place) Position() Position { return p.Object.Position(p.Path) }

// Set is objects that can refer to each other.
type Set struct {
	Objects []*Object

	holders   map[api.WorkflowTemplateRef][]*Object
	templates map[*api.Template]Place
	calls     map[*api.Call]Place
}

// NewSet indexes objects.
func NewSet(objects []*Object) *Set {
	s := &Set{
		Objects: objects, holders: map[api.WorkflowTemplateRef][]*Object{},
		templates: map[*api.Template]Place{}, calls: map[*api.Call]Place{},
	}
	for _, object := range objects {
		if object.Kind.IsTemplate() {
			ref := api.WorkflowTemplateRef{Name: object.Meta.Name, ClusterScope: object.Kind == KindClusterWorkflowTemplate}
			s.holders[ref] = append(s.holders[ref], object)
		}
		for template := range object.Templates() {
			s.templates[template.Template] = Place{object, template.Path}
			for path, call := range template.Calls() {
				s.calls[call] = Place{object, path}
			}
		}
	}
	return s
}

// Template finds a template's place. It is false for one from Argo's config.
func (s *Set) Template(template *api.Template) (Place, bool) {
	place, ok := s.templates[template]
	return place, ok
}

// Call finds the place of a step or a task.
func (s *Set) Call(call *api.Call) (Place, bool) {
	place, ok := s.calls[call]
	return place, ok
}

// Library resolves the references of one object. An object without a namespace
// can be in any. Of several that fit, one in the same file wins, then one in
// the same namespace. What it finds has no raw JSON, so it cannot serve a rewrite.
func (s *Set) Library(from *Object) templates.Library { return library{s, from} }

type library struct {
	*Set
	from *Object
}

func (l library) Find(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error) {
	var best *Object
	bestRank := -1
	for _, holder := range l.holders[ref] {
		rank := 0
		if own := holder.Meta.Namespace; own == namespace {
			rank++
		} else if own != "" && namespace != "" && !ref.ClusterScope {
			continue
		}
		if holder.doc.file == l.from.doc.file {
			rank += 2
		}
		if rank > bestRank {
			best, bestRank = holder, rank
		}
	}
	if best == nil {
		return nil, errors.New("not in the files given")
	}
	return &api.Stored{ObjectMeta: best.Meta, Spec: *best.Spec}, nil
}
