package manifest

import (
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// Err joins the errors of all files.
func Err(files []*File) error {
	var errs []error
	for _, file := range files {
		for _, err := range file.Errors {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Render applies the rewrite to every object, and joins the files into one
// stream. Documents that need no change keep their text.
func Render(files []*File) (string, error) {
	errs := []error{Err(files)}
	var out strings.Builder
	for _, file := range files {
		for i, doc := range file.documents {
			text, err := doc.render()
			errs = append(errs, err)
			if i == 0 && out.Len() > 0 {
				out.WriteString(separator(out.String(), text))
			}
			out.WriteString(text)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return "", err
	}
	return out.String(), nil
}

// separator is what has to stand between two files.
func separator(before, after string) string {
	text := ""
	if !strings.HasSuffix(before, "\n") {
		text = "\n"
	}
	switch {
	case strings.HasPrefix(after, "%"):
		return text + "...\n"
	case isMarker(after):
		return text
	}
	return text + "---\n"
}

func (d *document) render() (string, error) {
	var patch api.Patch
	var errs []error
	for _, object := range d.objects {
		ops, err := object.rewrite()
		errs = append(errs, err)
		for _, op := range ops {
			op.Path = object.path + op.Path
			patch = append(patch, op)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return "", err
	}
	text, err := d.patched(patch)
	if err != nil {
		return "", &Error{Position: d.position(d.root), Message: err.Error()}
	}
	return text, nil
}

// RenderJSON is the object after the rewrite.
func (o *Object) RenderJSON() ([]byte, error) {
	patch, err := o.rewrite()
	if err != nil {
		return nil, err
	}
	e, err := edit(o.node, patch)
	if err != nil {
		return nil, &Error{Position: o.Position(""), Message: err.Error()}
	}
	return toJSON(e.root), nil
}

func (o *Object) rewrite() (api.Patch, error) {
	takeover := templates.Render(o.SpecPath, o.Workflow())
	if len(takeover.Problems) == 0 {
		return append(quoteLimits(o.node, nil, nil), takeover.Patch...), nil
	}
	return nil, o.Err()
}

// Err joins the object's Problems, each with its position.
func (o *Object) Err() error {
	var errs []error
	for _, problem := range o.Problems() {
		errs = append(errs, &Error{Position: o.Position(problem.Path), Message: problem.Error()})
	}
	return errors.Join(errs...)
}

// quoteLimits turns numbers in our annotations into the strings that Argo needs.
func quoteLimits(node *yaml.Node, path []string, patch api.Patch) api.Patch {
	if node = resolve(node); node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			patch = quoteLimits(item, append(path, strconv.Itoa(i)), patch)
		}
	}
	annotations := len(path) > 0 && path[len(path)-1] == "annotations"
	for _, m := range entries(node) {
		value, name := resolve(m.value), m.name()
		ours := annotations && (strings.HasPrefix(name, api.Prefix) || strings.HasPrefix(name, api.StatusPrefix))
		if ours && isNumber(value) {
			patch = append(patch, api.Set(api.Pointer("").To(path...).To(name), value.Value))
		} else if len(value.Content) > 0 {
			patch = quoteLimits(value, append(path, name), patch)
		}
	}
	return patch
}
