package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOperationsPageIsComplete(t *testing.T) {
	page := read(t, sandbox.Checkout(), "docs", "operations.md")
	help, err := exec.CommandContext(t.Context(), sandbox.TimeoutsBinary(), "controller", "--help").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []struct{ what, text, pattern string }{
		{"value", read(t, Chart(), "values.yaml"), `(?m)^(\w+):`},
		{"alert", read(t, Chart(), "monitoring", "alerts.yaml"), `alert: (\w+)`},
		{"metric", read(t, Chart(), "monitoring", "dashboard.json"), `(argo_timeouts_\w+?)(?:_bucket|_count)?\b`},
		{"resource", read(t, Chart(), "templates", "_rbac.tpl"), `resources: \[(.+)\]`},
		{"flag", string(help), `(?m)^ +(--(?:argo|webhook|log|leader|dry|\w+-address)[\w-]*)`},
	} {
		matches := regexp.MustCompile(source.pattern).FindAllStringSubmatch(source.text, -1)
		if len(matches) == 0 {
			t.Errorf("found no %s to look for", source.what)
		}
		for _, match := range matches {
			if !strings.Contains(page, "`"+match[1]) {
				t.Errorf("docs/operations.md leaves out the %s %s", source.what, match[1])
			}
		}
	}
}
