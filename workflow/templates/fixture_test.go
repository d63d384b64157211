package templates

import (
	"encoding/json"
	"errors"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// shelf is a Library of specs in YAML, by name.
type shelf map[string]string

func (s shelf) Find(_ string, ref api.WorkflowTemplateRef) (*api.Stored, error) {
	spec, ok := s[ref.Name]
	if !ok {
		return nil, errors.New("not found")
	}
	stored := new(api.Stored)
	return stored, yaml.Unmarshal([]byte(spec), stored)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *api.Workflow {
	workflow := new(api.Workflow)
	must(0, json.Unmarshal(must(yaml.YAMLToJSON([]byte(text))), workflow))
	return workflow
}

func argoConfig(text string) *api.ArgoConfig {
	return must(api.ParseArgoConfig(map[string]string{"config": text}))
}

func config(text string) *api.Config {
	return must(api.ParseConfig([]byte("apiVersion: argo-timeouts/v1alpha1\nkind: Config\n" + text)))
}

func apply(text string, patch api.Patch) string {
	if len(patch) == 0 {
		return text
	}
	operations := must(jsonpatch.DecodePatch(must(json.Marshal(patch))))
	return string(must(operations.Apply(must(yaml.YAMLToJSON([]byte(text))))))
}

// rewritten takes a workflow over, and checks that doing so again changes nothing
// and that no field is left.
func rewritten(t *testing.T, text string, env Env) string {
	t.Helper()
	takeover := Resolve(parse(text), env).Rewrite()
	if len(takeover.Problems) > 0 || takeover.Obstacle != "" {
		t.Fatalf("%v %v", takeover.Problems, takeover.Detail)
	}
	result := apply(text, takeover.Patch)
	if again := Resolve(parse(result), env).Rewrite(); len(again.Patch) > 0 || again.Fields {
		t.Fatalf("a second rewrite of %s does %s, fields left: %v", result, must(json.Marshal(again.Patch)), again.Fields)
	}
	return result
}

func assertSame(t *testing.T, got, want string) {
	t.Helper()
	normal := func(text string) string { return string(must(yaml.JSONToYAML(must(yaml.YAMLToJSON([]byte(text)))))) }
	if normal(got) != normal(want) {
		t.Errorf("got\n%swant\n%s", normal(got), normal(want))
	}
}
