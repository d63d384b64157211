package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/manifest"
)

// holds says which limits are read from a block of metadata.
type holds uint8

const (
	holdsNone holds = iota
	holdsStepLimits
	holdsWorkflowLimits
)

// placeChecker finds limits that are written where nothing reads them.
type placeChecker struct {
	*linter
	object *manifest.Object
	// template is the one being looked at, if any.
	template *api.Template
}

func checkPlaces(l *linter, object *manifest.Object) {
	c := placeChecker{linter: l, object: object}
	root := manifest.Place{Object: object}
	spec := manifest.Place{Object: object, Path: object.SpecPath}
	if object.Kind == manifest.KindWorkflow {
		c.metadata(root.To("metadata"), holdsWorkflowLimits, "the workflow's metadata")
	} else {
		c.metadata(root.To("metadata"), holdsNone, "a "+string(object.Kind)+"'s own metadata")
	}
	if object.Cron != nil {
		c.metadata(root.To("spec", "workflowMetadata"), holdsWorkflowLimits, "workflowMetadata")
	}
	c.metadata(spec.To("workflowMetadata"), holdsWorkflowLimits, "workflowMetadata")
	c.metadata(spec.To("podMetadata"), holdsNone, "podMetadata")
	c.fields(spec, "a workflow's spec", false)
	c.ownTemplate(spec.To("templateDefaults"))
	for template := range object.Templates() {
		c.template = template.Template
		c.ownTemplate(manifest.Place{Object: object, Path: template.Path})
		c.deadline(template)
		for path := range template.Calls() {
			c.fields(manifest.Place{Object: object, Path: path}, "a step or a task", false)
		}
	}
}

func (c *placeChecker) ownTemplate(place manifest.Place) {
	for _, key := range c.fields(place, "a template", true) {
		switch key {
		case "metadata":
			c.metadata(place.To(key), holdsStepLimits, "a template's metadata")
		case "annotations":
			c.entries(place.To(key), holdsNone, "a template's annotations outside metadata")
		}
	}
}

func (c *placeChecker) metadata(place manifest.Place, reads holds, where string) {
	c.entries(place.To("annotations"), reads, where)
	c.entries(place.To("labels"), holdsNone, "labels")
}

func (c *placeChecker) entries(place manifest.Place, reads holds, where string) {
	for _, key := range c.object.Keys(place.Path) {
		prefix, name, _ := strings.Cut(key, "/")
		if levenshtein.ComputeDistance(simplify(prefix), simplify(api.Prefix)) > 3 {
			continue
		}
		nearest, distance := api.Name(name), 0
		if nearest.Rule() == nil {
			nearest, distance = nearestLimit(name)
		}
		onWorkflow := nearest.Rule().OnWorkflow
		switch {
		case prefix+"/" != api.Prefix:
			if distance == 0 {
				c.report(Misspelt, place.To(key), c.template, api.Quote(key)+" is not a limit", "Write "+nearest.Annotation()+".")
			}
		case reads != holdsNone && api.Name(name).Rule() == nil:
			// It is reported as an unknown limit.
		case reads == holdsNone, onWorkflow != (reads == holdsWorkflowLimits):
			c.report(NoEffect, place.To(key), c.template, fmt.Sprintf("%s does nothing in %s", api.Clip(key, 80), where), "Move it to "+c.home(onWorkflow)+".")
		}
	}
}

// home is where a limit belongs.
func (c *placeChecker) home(onWorkflow bool) string {
	switch {
	case !onWorkflow:
		return "metadata.annotations of a template or of templateDefaults"
	case c.object.Kind == manifest.KindWorkflow:
		return "the Workflow's metadata.annotations"
	}
	return "spec.workflowMetadata.annotations"
}

// fields finds limits written as fields that Argo does not have, and returns the keys.
func (c *placeChecker) fields(place manifest.Place, where string, isTemplate bool) []string {
	keys := c.object.Keys(place.Path)
	for _, key := range keys {
		if !strings.Contains(strings.ToLower(key), "time") && key != "minReady" {
			continue
		}
		nearest, distance := nearestLimit(key)
		rule := nearest.Rule()
		if distance > 1 || isTemplate && key == rule.Field {
			continue
		}
		if !isTemplate && nearest == api.Timeout && place.Path == c.object.SpecPath {
			rule = api.WorkflowTimeout.Rule()
		}
		c.report(Misspelt, place.To(key), c.template, fmt.Sprintf("%s has no field %s", where, api.Quote(key)),
			fmt.Sprintf("Write %s in %s.", rule.Name.Annotation(), c.home(rule.OnWorkflow)))
	}
	return keys
}

func (c *placeChecker) deadline(template manifest.Template) {
	if kind := template.Kind(); template.OwnDeadline() != "" && !slices.Contains([]api.Kind{api.KindPod, api.KindUnknown}, kind) {
		message := fmt.Sprintf("template %s: activeDeadlineSeconds does nothing on a template that has no pod", api.Quote(template.Label))
		if kind == api.KindDAG || kind == api.KindSteps {
			message += ", and Argo refuses it here"
		}
		place := manifest.Place{Object: c.object, Path: template.Path.To("activeDeadlineSeconds")}
		c.report(NoEffect, place, c.template, message, "Use the annotation "+api.Timeout.Annotation()+" instead.")
	}
}
