package steps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/timeouts"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// resolution is what follows from one spec under one Settings.
type resolution struct {
	*templates.Resolved
	settings *Settings
	// reportOnly says that nothing may be stopped.
	reportOnly bool
	templates  map[*api.Template]*resolvedTemplate
	// byName holds the workflow's pod templates, with nil for a name that several have.
	byName map[string]*templates.Found
}

type resolvedTemplate struct {
	templates.Found
	daemon, locks bool
	settings      []templates.Setting
	// inline holds the template's inline calls by name.
	inline map[string]*api.Call
}

// boundLimits is a step's template and limits, valid for one resolution.
type boundLimits struct {
	under    *resolution
	template *resolvedTemplate
	list     []timeouts.Limit
	// ignored says why some limit is not in the list.
	ignored string
}

func (w *Workflow) resolved() *resolution {
	settings := w.world.Settings()
	if w.resolution == nil || w.resolution.settings != settings {
		env := templates.Env{Library: settings.Library, Argo: settings.Argo, Configs: settings.History.Since(&w.object.ObjectMeta)}
		w.resolution = &resolution{
			Resolved:   templates.Resolve(w.object, env),
			settings:   settings,
			reportOnly: settings.DryRun || settings.History.Predates(&w.object.ObjectMeta),
			templates:  map[*api.Template]*resolvedTemplate{},
		}
	}
	return w.resolution
}

// Limits is the limits of a step that have an effect, with tags substituted.
func (w *Workflow) Limits(s *Step) []timeouts.Limit { return w.bound(s).list }

// Template is the template that a step runs. Its Template is nil if that is unknown.
func (w *Workflow) Template(s *Step) templates.Found { return w.bound(s).template.Found }

func (w *Workflow) daemon(s *Step) bool { return w.bound(s).template.daemon }

func (w *Workflow) isMain(s *Step, c container) bool {
	if template := w.Template(s).Template; template != nil && template.ContainerSet != nil {
		return slices.ContainsFunc(template.ContainerSet.Containers, func(main api.Container) bool { return main.Name == c.name })
	}
	return c.name == "main"
}

var unknownTemplate resolvedTemplate

func (w *Workflow) bound(s *Step) *boundLimits {
	r := w.resolved()
	if s.limits.under == r {
		return &s.limits
	}
	s.limits = boundLimits{under: r, template: &unknownTemplate}
	var settings []templates.Setting
	switch {
	case s == w.root:
		settings = r.WorkflowLimits()
	case s.structural():
	default:
		s.limits.template = w.templateOf(s)
		settings = s.limits.template.settings
	}
	for i := range settings {
		if limit, ok := w.bind(s, &settings[i]); ok {
			limit.Warn = limit.Warn || r.reportOnly
			s.limits.list = append(s.limits.list, limit)
		}
	}
	return &s.limits
}

// bind gives a setting its value for one step, and is false if it has no effect there.
func (w *Workflow) bind(s *Step, setting *templates.Setting) (timeouts.Limit, bool) {
	r, rule := s.limits.under, setting.Rule
	total := rule.Name == api.TotalTimeout
	if setting.Field && !r.reportOnly || rule.Name == api.MinReady && !s.limits.template.daemon || total && s.attempt >= 0 {
		return timeouts.Limit{}, false
	}
	text, known := setting.Text, true
	tagged := api.HasTags(text)
	if tagged {
		text, known = w.substitute(s, setting)
	}
	limit := setting.With(text)
	switch {
	case s.last != nil && !total && !limit.Expected:
		// The attempts have the other limits.
	case !known:
		// The pod will have the value, if there is to be one.
		if total || !s.is(api.NodePod, api.NodeRetry) {
			s.limits.ignored = fmt.Sprintf("%s (%s) is not enforced: only Argo can work out %s", rule.Name, setting.Source, api.Quote(text))
		}
	case strings.TrimSpace(text) == "":
		// To Argo too, an empty parameter is no limit.
	case limit.Invalid != nil && !tagged:
		s.limits.ignored = fmt.Sprintf("%s (%s) is not enforced: %s", rule.Name, setting.Source, limit.Invalid)
	default:
		return limit, limit.Invalid != nil || !limit.IsNone()
	}
	return timeouts.Limit{}, false
}

func (w *Workflow) substitute(s *Step, setting *templates.Setting) (string, bool) {
	r := s.limits.under
	if s.Pod != nil && !r.InPodMetadata(setting.Rule) {
		if text, ok := s.Pod.limit(setting.Rule); ok {
			return text, true
		}
	}
	vars := r.Globals()
	vars["retries"] = strconv.Itoa(max(s.attempt, 0))
	if s.Node != nil {
		vars = vars.WithInputs(s.Node.Inputs)
	}
	return vars.Substitute(setting.Text)
}

func (w *Workflow) templateOf(s *Step) *resolvedTemplate {
	r := s.limits.under
	if s.Node == nil {
		return w.templateOfPod(s)
	}
	scope := templates.ParseScope(s.Node.TemplateScope)
	call := &api.Call{Template: s.Node.TemplateName, TemplateRef: s.Node.TemplateRef}
	if call.Template == "" && call.TemplateRef == nil {
		boundary := s.parent
		if s.attempt >= 0 {
			boundary = boundary.parent
		}
		if boundary == nil || !boundary.boundary() {
			return &unknownTemplate
		}
		if call = w.bound(boundary).template.inline[callName(boundary.Node.Name, s.Node.Name)]; call == nil {
			return &unknownTemplate
		}
	}
	found, err := r.Find(scope, call)
	if err != nil {
		return &unknownTemplate
	}
	return r.template(found)
}

// callName picks the step's name out of a node's, such as "wf[0].train(3:gpu)(1)".
func callName(boundary, node string) string {
	_, name, _ := strings.Cut(strings.TrimPrefix(node, boundary), ".")
	name, _, _ = strings.Cut(name, "(")
	return name
}

func (r *resolution) template(found templates.Found) *resolvedTemplate {
	t := r.templates[found.Template]
	if t == nil {
		merged := r.Inherited(found.Template)
		t = &resolvedTemplate{Found: found, daemon: merged.IsDaemon(), locks: merged.Synchronization != nil, settings: r.Limits(found)}
		for call := range found.Calls() {
			if call.Inline != nil {
				if t.inline == nil {
					t.inline = map[string]*api.Call{}
				}
				t.inline[call.Name] = call
			}
		}
		r.templates[found.Template] = t
	}
	return t
}

// templateOfPod finds the template of a pod whose node is not visible. Argo
// records a node after it has made the pod, under load long after, and never
// where we can see it if it offloads its nodes.
func (w *Workflow) templateOfPod(s *Step) *resolvedTemplate {
	r := s.limits.under
	if s.Pod == nil {
		return &unknownTemplate
	}
	if r.byName == nil {
		r.byName = map[string]*templates.Found{}
		reachable, _ := r.Reachable()
		for i, found := range reachable {
			if _, taken := r.byName[found.Label]; taken {
				r.byName[found.Label] = nil
			} else {
				r.byName[found.Label] = &reachable[i]
			}
		}
	}
	name := r.Spec().Entrypoint
	if s.ID != w.object.Name {
		// Argo names a pod WORKFLOW-TEMPLATE-HASH, and its node WORKFLOW-HASH.
		name = strings.TrimSuffix(s.Pod.Name, strings.TrimPrefix(s.ID, w.object.Name))
		name = strings.TrimPrefix(strings.TrimPrefix(name, w.object.Name), "-")
	}
	if found := r.byName[name]; found != nil && found.Kind() == api.KindPod {
		return r.template(*found)
	}
	// The annotations are all there is to go by. What they leave unset may be set in
	// a field that we cannot see, so our config does not fill it in.
	t := &resolvedTemplate{Found: templates.Found{Label: name}}
	for _, rule := range api.Rules() {
		if text, ok := s.Pod.limit(rule); ok && !rule.OnWorkflow && !r.InPodMetadata(rule) {
			t.settings = append(t.settings, templates.Setting{Rule: rule, Text: text, Source: "pod annotation"})
		}
	}
	if len(t.settings) > 0 {
		for _, setting := range r.Limits(templates.Found{Template: &api.Template{Container: &api.Container{}}, Label: name}) {
			if _, own := s.Pod.limit(setting.Rule); !own && setting.Text == api.Expected {
				t.settings = append(t.settings, setting)
			}
		}
	}
	return t
}
