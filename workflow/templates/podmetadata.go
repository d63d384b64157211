package templates

import (
	"maps"
	"slices"
	"strconv"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// withoutPodMetadataLimits takes our annotations out of the podMetadata of the
// workflow's own spec, which stands at path, and out of the templates that Argo's
// CLI has copied them to. They set no limit, and Argo would write them over those
// that a template does set. A spec whose templates set none is left as it is.
func (r *Resolved) withoutPodMetadataLimits(path api.Pointer) (*Resolved, api.Patch) {
	pod := r.workflow.Spec.PodMetadata
	if pod == nil || len(withoutLimits(pod.Annotations)) == len(pod.Annotations) {
		return r, nil
	}
	var patch api.Patch
	clean := func(path api.Pointer, metadata *api.Metadata) *api.Metadata {
		if metadata == nil {
			return nil
		}
		cleaned := &api.Metadata{Labels: metadata.Labels, Annotations: maps.Clone(metadata.Annotations)}
		for _, key := range slices.Sorted(maps.Keys(pod.Annotations)) {
			if value, set := cleaned.Annotations[key]; set && value == pod.Annotations[key] {
				if _, ours := limitName(key); ours {
					delete(cleaned.Annotations, key)
					patch = append(patch, api.Remove(path.To("annotations", key)))
				}
			}
		}
		return cleaned
	}
	workflow := *r.workflow
	spec := &workflow.Spec
	spec.PodMetadata, spec.Templates = clean(path.To("podMetadata"), pod), slices.Clone(spec.Templates)
	limited := false
	for i := range spec.Templates {
		template := &spec.Templates[i]
		template.Metadata = clean(path.To("templates", strconv.Itoa(i), "metadata"), template.Metadata)
		limited = limited || slices.ContainsFunc(api.Rules(), func(rule *api.Rule) bool {
			_, set := written(template, rule)
			return set
		})
	}
	if !limited {
		return r, nil
	}
	return Resolve(&workflow, r.env), patch
}
