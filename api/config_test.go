package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const configHeader = "apiVersion: argo-timeouts/v1alpha1\nkind: Config\n"

func mustConfig(t *testing.T, body string) *Config {
	t.Helper()
	config, err := ParseConfig([]byte(configHeader + body))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestConfig(t *testing.T) {
	const body = `defaults: {pending-timeout: 1800, stuck.lock: expected}
rules:
  - namespaces: [ml]
    selector: {matchLabels: {team: vision}}
    templates: ["train-*"]
    mode: warn
    limits: {pending-timeout: 4h}
degradedAfter: 90s
`
	saved, err := ParseConfig([]byte("\ufeff" + strings.ReplaceAll(configHeader+body, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	for _, config := range []*Config{mustConfig(t, body), saved} {
		if config.Defaults[PendingTimeout] != "1800" || config.Inertia() != 90*time.Second {
			t.Errorf("%+v", config)
		}
		vision := map[string]string{"team": "vision"}
		rule := &config.Rules[0]
		if !rule.Matches(&metav1.ObjectMeta{Namespace: "ml", Labels: vision}, "train-big") ||
			rule.Matches(&metav1.ObjectMeta{Namespace: "web", Labels: vision}, "train-big") ||
			rule.Matches(&metav1.ObjectMeta{Namespace: "ml"}, "train-big") ||
			rule.Matches(&metav1.ObjectMeta{Namespace: "ml", Labels: vision}, "test") {
			t.Error("a rule has to match on all its conditions")
		}
	}
}

func TestConfigErrors(t *testing.T) {
	for body, want := range map[string]string{
		"default: {}":                                            `unknown field "default"`,
		"defaults: {timeout: 0}":                                 "defaults.timeout: ",
		"defaults: {timeout: 1s, timeout: 2s}":                   "already set",
		"defaults: {timeout: '{{workflow.name}}'}":               "not a duration",
		"rules: [{limits: {stuck.mount: expected}}]":             "rules[0].limits.stuck.mount: ",
		"rules: [{}, {mode: off}]":                               "rules[1].mode",
		"rules: [{templates: ['[']}]":                            "rules[0].templates",
		"rules: [{templates: [a], limits: {queue-timeout: 1m}}]": "whole workflow",
		"degradedAfter: never":                                   "degradedAfter",
		"#" + strings.Repeat("x", MaxConfigSize):                 "at most",
	} {
		if _, err := ParseConfig([]byte(configHeader + body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %v, want %q", body, err, want)
		}
	}
}

func TestHistory(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(int64(seconds), 0).UTC() }
	timeout := func(seconds int) *Config { return mustConfig(t, fmt.Sprintf("defaults: {timeout: %d}", seconds)) }
	history := (&History{Installed: at(10)}).With(timeout(1), at(10)).With(timeout(1), at(15)).With(timeout(2), at(20))
	history, err := ParseHistory(history.Data())
	if err != nil {
		t.Fatal(err)
	}
	since := func(submitted int) (values string) {
		for _, config := range history.Since(&metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(at(submitted))}) {
			values += "[" + string(config.Defaults[Timeout]) + "]"
		}
		return values
	}
	for submitted, want := range map[int]string{9: "[2]", 10: "[2][1]", 19: "[2][1]", 20: "[2]"} {
		if got := since(submitted); got != want {
			t.Errorf("submitted at %d: %s, want %s", submitted, got, want)
		}
	}
	for i := range 100 {
		history = history.With(timeout(3+i), at(30+i))
	}
	if len(history.Revisions) != maxRevisions || !strings.HasSuffix(since(10), "[]") {
		t.Errorf("%d revisions, and a workflow older than them gets %s", len(history.Revisions), since(10))
	}
}

func TestEachNamespaceHasItsOwnInstall(t *testing.T) {
	history := &History{Installed: time.Unix(10, 0)}
	for i, namespaces := range [][]string{{"ml"}, {"ml", "etl"}, {"ml"}, {metav1.NamespaceAll}, {"web"}} {
		history = history.Serving(namespaces, time.Unix(int64(10+10*i), 0))
	}
	for namespace, first := range map[string]int64{"ml": 10, "etl": 20, "web": 40, "other": 40} {
		predates := func(seconds int64) bool {
			return history.Predates(&metav1.ObjectMeta{Namespace: namespace, CreationTimestamp: metav1.Unix(seconds, 0)})
		}
		if !predates(first-1) || predates(first) {
			t.Errorf("%s is not served from %d on: %v", namespace, first, history.Namespaces)
		}
	}
}

func TestArgoConfigLayouts(t *testing.T) {
	for _, data := range []map[string]string{
		{"instanceID": "a", "workflowDefaults": "spec:\n  templateDefaults: {timeout: 5m}\n", "executor": "image: x"},
		{"config": "instanceID: a\nfuture: 1\nworkflowDefaults:\n  spec:\n    templateDefaults: {timeout: 5m}\n"},
	} {
		config, err := ParseArgoConfig(data)
		if err != nil || config.WorkflowDefaults.Spec.TemplateDefaults.Timeout != "5m" {
			t.Fatalf("%v gives %+v, %v", data, config, err)
		}
		if !config.Serves(&metav1.ObjectMeta{Labels: map[string]string{ArgoLabelInstanceID: "a"}}) || config.Serves(&metav1.ObjectMeta{}) {
			t.Error("it has to serve its own instance only")
		}
	}
}
