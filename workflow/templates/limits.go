package templates

import (
	"fmt"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
)

// The sources of limits, other than "template NAME" and "config rules[N]".
const (
	SourceTemplateDefaults = "templateDefaults"
	SourceWorkflowDefaults = "workflowDefaults"
	SourceWorkflow         = "workflow"
	SourceConfigDefaults   = "config defaults"
)

// Setting is a limit as it was written, before tags are substituted.
type Setting struct {
	Rule         *api.Rule
	Text, Source string
	// Field says that it stands in one of Argo's own fields. On a workflow in a
	// cluster that means that it was not taken over, and is Argo's to handle.
	Field bool
	// Config says that it comes from our config, and Warn that its rule only warns.
	Config, Warn bool
}

// Bind substitutes the setting's tags and parses it. It is false if a tag has
// no known value. A bad value gives a limit that is Invalid.
func (s *Setting) Bind(vars Vars) (timeouts.Limit, bool) {
	text, ok := vars.Substitute(s.Text)
	return s.With(text), ok
}

// With is the setting as a limit with the given value.
func (s *Setting) With(text string) timeouts.Limit {
	limit, _ := timeouts.NewLimit(s.Rule.Name, text, s.Source)
	limit.Revocable, limit.Warn = s.Config, s.Warn
	return limit
}

// Limits lists what is set for a template, in the order of the table of
// limits. A limit that is set to none is listed.
func (r *Resolved) Limits(found Found) []Setting {
	var settings []Setting
	for _, rule := range api.Rules() {
		if rule.OnWorkflow {
			continue
		}
		if setting, ok := r.setting(found, rule); ok {
			settings = append(settings, setting)
		}
	}
	return settings
}

func (r *Resolved) setting(found Found, rule *api.Rule) (Setting, bool) {
	setting, ok := written(found.Template, rule)
	if ok && !setting.Field && r.fromPodMetadata(found, setting) {
		setting.Text, setting.Field = field(found.Template, rule), true
		ok = setting.Text != ""
	}
	if ok {
		setting.Source = "template " + found.Label
		return setting, true
	}
	if !found.Kind().Inherits() {
		return Setting{}, false
	}
	for _, l := range r.layers {
		if setting, ok := written(l.TemplateDefaults, rule); ok {
			// Argo copies its defaults into the workflow, and so does the rewrite.
			setting.Source = SourceTemplateDefaults
			if argo, ok := written(r.argoDefaults().TemplateDefaults, rule); ok && argo.Text == setting.Text {
				setting.Source = SourceWorkflowDefaults
			}
			return setting, true
		}
	}
	return r.configured(rule, found.Label)
}

func (r *Resolved) argoDefaults() *api.WorkflowSpec {
	if defaults := r.env.Argo.WorkflowDefaults; defaults != nil {
		return &defaults.Spec
	}
	return &noDefaults
}

var noDefaults api.WorkflowSpec

// written reads one limit off a template, which may be nil.
func written(template *api.Template, rule *api.Rule) (Setting, bool) {
	if template == nil {
		return Setting{}, false
	}
	if text, ok := annotated(template.Metadata, rule); ok {
		return Setting{Rule: rule, Text: text}, true
	}
	text := field(template, rule)
	return Setting{Rule: rule, Text: text, Field: true}, text != ""
}

// annotated reads a limit's annotation. An empty one is unset, as is an empty field.
func annotated(metadata *api.Metadata, rule *api.Rule) (string, bool) {
	if metadata == nil || len(metadata.Annotations) == 0 {
		return "", false
	}
	text, _ := metadata.Annotation(rule.Name.Annotation())
	return text, text != ""
}

func field(template *api.Template, rule *api.Rule) string {
	if text := template.Field(rule.Field); text != blank {
		return text
	}
	return ""
}

// fromPodMetadata reports whether an annotation can have come from podMetadata,
// which sets no limits but which Argo and its CLI copy into templates.
func (r *Resolved) fromPodMetadata(found Found, setting Setting) bool {
	same := func(metadata *api.Metadata) bool {
		text, ok := annotated(metadata, setting.Rule)
		return ok && text == setting.Text
	}
	if found.Scope.Name == "" {
		for _, l := range r.layers {
			if same(l.PodMetadata) {
				return true
			}
		}
		return false
	}
	h := r.holder(found.Scope)
	if h.err != nil || !same(h.Spec.PodMetadata) {
		return false
	}
	i, ok := h.index[found.Name]
	if !ok {
		return false
	}
	own, _ := written(&h.Spec.Templates[i], setting.Rule)
	return own.Text != setting.Text
}

// InPodMetadata reports whether podMetadata puts a limit's annotation on the
// workflow's pods, so that finding it on a pod proves nothing.
func (r *Resolved) InPodMetadata(rule *api.Rule) bool {
	for _, l := range r.layers {
		if _, ok := annotated(l.PodMetadata, rule); ok {
			return true
		}
	}
	for _, h := range r.holders {
		if h.err == nil {
			if _, ok := annotated(h.Spec.PodMetadata, rule); ok {
				return true
			}
		}
	}
	return false
}

// WorkflowLimits lists what is set for the workflow as a whole.
func (r *Resolved) WorkflowLimits() []Setting {
	var settings []Setting
	for _, rule := range api.Rules() {
		if !rule.OnWorkflow {
			continue
		}
		if setting, ok := r.workflowSetting(rule); ok {
			settings = append(settings, setting)
		}
	}
	return settings
}

func (r *Resolved) workflowSetting(rule *api.Rule) (Setting, bool) {
	own := r.workflow.Annotations[rule.Name.Annotation()]
	text, _ := annotated(r.workflow.Spec.WorkflowMetadata, rule)
	fill(&text, own)
	for _, l := range r.layers[1:] {
		inherited, _ := annotated(l.WorkflowMetadata, rule)
		fill(&text, inherited)
	}
	setting := Setting{Rule: rule, Source: SourceWorkflow}
	if defaults := r.env.Argo.WorkflowDefaults; defaults != nil {
		argo, _ := annotated(defaults.Spec.WorkflowMetadata, rule)
		fill(&argo, defaults.Annotations[rule.Name.Annotation()])
		if fill(&text, argo); text == argo {
			setting.Source = SourceWorkflowDefaults
		}
	}
	if setting.Text = text; text != "" {
		return setting, true
	}
	return r.configured(rule, "")
}

// configured is the loosest setting among the configs since submission.
func (r *Resolved) configured(rule *api.Rule, template string) (Setting, bool) {
	var loosest Setting
	var most api.Value
	warn := false
	for i, config := range r.env.Configs {
		setting := r.inConfig(config, rule, template)
		value, _ := rule.Parse(setting.Text)
		warn = warn || setting.Warn
		if i == 0 || looser(value, most) {
			loosest, most = setting, value
		}
	}
	loosest.Warn = warn
	return loosest, loosest.Config
}

// looser orders values: a duration, then a longer one, then none, then expected.
func looser(a, b api.Value) bool {
	switch {
	case a.Expected || b.Expected:
		return !b.Expected
	case a.IsNone() || b.IsNone():
		return !b.IsNone()
	}
	return a.Duration > b.Duration
}

func (r *Resolved) inConfig(config *api.Config, rule *api.Rule, template string) Setting {
	for i := range config.Rules {
		entry := &config.Rules[i]
		if text, ok := entry.Limits[rule.Name]; ok && entry.Matches(&r.workflow.ObjectMeta, template) {
			return Setting{Rule: rule, Text: string(text), Source: fmt.Sprintf("config rules[%d]", i), Config: true, Warn: entry.Mode == api.ModeWarn}
		}
	}
	if text, ok := config.Defaults[rule.Name]; ok {
		return Setting{Rule: rule, Text: string(text), Source: SourceConfigDefaults, Config: true}
	}
	return Setting{Rule: rule, Text: api.None}
}

// limitName is the limit that an annotation key names, known or not.
func limitName(key string) (api.Name, bool) {
	name, ok := strings.CutPrefix(key, api.Prefix)
	return api.Name(name), ok
}
