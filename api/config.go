package api

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

// What a config file has to say it is.
const (
	ConfigAPIVersion = "argo-timeouts/v1alpha1"
	ConfigKind       = "Config"
)

// MaxConfigSize bounds a config file.
const MaxConfigSize = 256 << 10

// DefaultDegradedAfter applies when the config does not set degradedAfter.
const DefaultDegradedAfter = 5 * time.Minute

// Mode says what happens when a limit of a config rule runs out.
type Mode string

// The modes.
const (
	ModeEnforce Mode = "enforce"
	ModeWarn    Mode = "warn"
)

// Config is the controller's config file. Get one from ParseConfig; the zero
// value is a config that sets nothing.
type Config struct {
	APIVersion    string          `json:"apiVersion"`
	Kind          string          `json:"kind"`
	Defaults      map[Name]Scalar `json:"defaults,omitempty"`
	Rules         []ConfigRule    `json:"rules,omitempty"`
	DegradedAfter Scalar          `json:"degradedAfter,omitempty"`
}

// ConfigRule sets limits for the steps that match all of its conditions.
type ConfigRule struct {
	Namespaces []string `json:"namespaces,omitempty"`
	// Selector matches the Workflow's labels.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Templates holds shell patterns for the template's name.
	Templates []string        `json:"templates,omitempty"`
	Mode      Mode            `json:"mode,omitempty"`
	Limits    map[Name]Scalar `json:"limits,omitempty"`

	selector labels.Selector
}

// ParseConfig reads and checks a config file. The error names every mistake
// with its place.
func ParseConfig(data []byte) (*Config, error) {
	if len(data) > MaxConfigSize {
		return nil, fmt.Errorf("a config may have at most %d KiB", MaxConfigSize>>10)
	}
	config := new(Config)
	if err := yaml.UnmarshalStrict(data, config); err != nil {
		return nil, err
	}
	if config.APIVersion != ConfigAPIVersion || config.Kind != ConfigKind {
		return nil, fmt.Errorf("a config starts with apiVersion: %s and kind: %s", ConfigAPIVersion, ConfigKind)
	}
	errs := checkLimits("defaults", config.Defaults)
	if text := string(config.DegradedAfter); text != "" {
		if d, err := ParseDuration(text); err != nil || d <= 0 {
			errs = append(errs, fmt.Errorf("degradedAfter: %s is not a duration above zero", Quote(text)))
		}
	}
	for i := range config.Rules {
		errs = append(errs, config.Rules[i].compile(fmt.Sprintf("rules[%d]", i))...)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return config, nil
}

func checkLimits(place string, limits map[Name]Scalar) []error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if _, err := name.Parse(string(limits[name])); err != nil {
			errs = append(errs, fmt.Errorf("%s.%s: %w", place, Clip(string(name), 64), err))
		}
	}
	return errs
}

func (r *ConfigRule) compile(place string) []error {
	errs := checkLimits(place+".limits", r.Limits)
	if r.Mode != "" && r.Mode != ModeEnforce && r.Mode != ModeWarn {
		errs = append(errs, fmt.Errorf("%s.mode: %s is neither %s nor %s", place, Quote(string(r.Mode)), ModeEnforce, ModeWarn))
	}
	if r.Selector != nil {
		var err error
		if r.selector, err = metav1.LabelSelectorAsSelector(r.Selector); err != nil {
			errs = append(errs, fmt.Errorf("%s.selector: %w", place, err))
		}
	}
	for _, pattern := range r.Templates {
		if _, err := path.Match(pattern, ""); err != nil {
			errs = append(errs, fmt.Errorf("%s.templates: %s: %w", place, Quote(pattern), err))
		}
	}
	for _, rule := range rules {
		if _, set := r.Limits[rule.Name]; set && rule.OnWorkflow && len(r.Templates) > 0 {
			errs = append(errs, fmt.Errorf("%s.limits.%s: this limit is for a whole workflow: put it in a rule without templates", place, rule.Name))
		}
	}
	return errs
}

// Matches reports whether the rule applies to a template of a workflow.
func (r *ConfigRule) Matches(workflow *metav1.ObjectMeta, template string) bool {
	if len(r.Namespaces) > 0 && !slices.Contains(r.Namespaces, workflow.Namespace) {
		return false
	}
	if r.selector != nil && !r.selector.Matches(labels.Set(workflow.Labels)) {
		return false
	}
	return len(r.Templates) == 0 || slices.ContainsFunc(r.Templates, func(pattern string) bool {
		matched, _ := path.Match(pattern, template)
		return matched
	})
}

// Inertia is how long a cause has to last before its step is Degraded.
func (c *Config) Inertia() time.Duration {
	if d, err := ParseDuration(string(c.DegradedAfter)); err == nil {
		return d
	}
	return DefaultDegradedAfter
}
