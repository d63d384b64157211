package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The ConfigMap in the controller's namespace that holds the History.
const (
	HistoryConfigMap = "argo-timeouts-history"
	HistoryKey       = "history.json"
)

// The most that a History keeps.
const (
	maxRevisions   = 32
	maxHistorySize = 3 * MaxConfigSize
)

// History is when the controller was installed and which configs it has had.
// It is what lets a tightened config spare the workflows under way, across
// restarts too. Times are whole seconds on the API server's clock.
type History struct {
	Installed time.Time `json:"installed"`
	// Namespaces says when each namespace was first served, and under "" when all were.
	Namespaces map[string]time.Time `json:"namespaces,omitempty"`
	Revisions  []Revision           `json:"revisions"`
}

// Revision is a config, and the first submission time that it applies to in full.
type Revision struct {
	Since  time.Time `json:"since"`
	Config *Config   `json:"config"`
}

// ParseHistory reads a History from the data of its ConfigMap.
func ParseHistory(data map[string]string) (*History, error) {
	history := new(History)
	if err := json.Unmarshal([]byte(data[HistoryKey]), history); err != nil {
		return nil, fmt.Errorf("%s: %w", HistoryKey, err)
	}
	for i, revision := range history.Revisions {
		if revision.Config == nil {
			return nil, fmt.Errorf("%s: revision %d has no config", HistoryKey, i)
		}
		for j := range revision.Config.Rules {
			if errs := revision.Config.Rules[j].compile(fmt.Sprintf("revisions[%d].rules[%d]", i, j)); len(errs) > 0 {
				return nil, fmt.Errorf("%s: %w", HistoryKey, errs[0])
			}
		}
	}
	return history, nil
}

// With returns the history with config as its newest revision. It returns h
// itself if that is so already.
func (h *History) With(config *Config, since time.Time) *History {
	if n := len(h.Revisions); n > 0 && encoded(h.Revisions[n-1].Config) == encoded(config) {
		return h
	}
	next := &History{Installed: h.Installed, Namespaces: h.Namespaces}
	next.Revisions = append(append(next.Revisions, h.Revisions...), Revision{Since: since, Config: config})
	for len(next.Revisions) > 1 && (len(next.Revisions) > maxRevisions || len(encoded(next)) > maxHistorySize) {
		next.Revisions = next.Revisions[1:]
	}
	return next
}

// Serving returns the history with those namespaces added that it lacks. None is
// ever dropped, as replicas disagree on them during an upgrade.
func (h *History) Serving(namespaces []string, since time.Time) *History {
	next := &History{Installed: h.Installed, Namespaces: map[string]time.Time{}, Revisions: h.Revisions}
	if _, all := h.Namespaces[metav1.NamespaceAll]; !all {
		for _, namespace := range namespaces {
			next.Namespaces[namespace] = since
		}
	}
	maps.Copy(next.Namespaces, h.Namespaces)
	return next
}

// Predates reports whether a workflow was submitted before its namespace was served.
func (h *History) Predates(workflow *metav1.ObjectMeta) bool {
	return workflow.CreationTimestamp.Time.Before(cmp.Or(h.Namespaces[workflow.Namespace], h.Namespaces[metav1.NamespaceAll], h.Installed))
}

// Data is the history as the data of its ConfigMap.
func (h *History) Data() map[string]string { return map[string]string{HistoryKey: encoded(h)} }

// Current is the newest config.
func (h *History) Current() *Config {
	if len(h.Revisions) == 0 {
		return &Config{}
	}
	return h.Revisions[len(h.Revisions)-1].Config
}

// Since lists the configs that have been in force since a workflow was
// submitted. The loosest of them applies to it. A workflow from before the
// install is only reported on, by the current config.
func (h *History) Since(workflow *metav1.ObjectMeta) []*Config {
	if h.Predates(workflow) {
		return []*Config{h.Current()}
	}
	var configs []*Config
	for i := len(h.Revisions) - 1; i >= 0; i-- {
		configs = append(configs, h.Revisions[i].Config)
		if !workflow.CreationTimestamp.Time.Before(h.Revisions[i].Since) {
			return configs
		}
	}
	// What it was submitted under is forgotten, so assume that it set nothing.
	return append(configs, &Config{})
}

func encoded[T Config | History](value *T) string { return string(Set("", value).Value) }
