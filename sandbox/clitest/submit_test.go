package clitest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

var neverStarts = workflow(`
  templates:
  - {name: main, pendingTimeout: "{{workflow.parameters.budget}}", ` + noNode + `}`)

func TestSubmitGivesArgosExitCode(t *testing.T) {
	u := newUser(t, "submit-wait")
	got := u.try(neverStarts, "submit", "--wait", "-", "--name", "late", "-p", "budget=2s")
	if got.code != 1 || strings.Contains(got.stderr, "warning") {
		t.Errorf("got %+v", got)
	}
	u.expect(u.kubectl("", "get", "workflow", "late", "-o", "jsonpath={.status.message}"), "PendingTimeout: 2s (template main); unschedulable")
}

func TestSubmitTakesWhatArgoAloneRefuses(t *testing.T) {
	u := newUser(t, "submit-messy")
	text := "\ufeff" + strings.ReplaceAll(`kind: List
items:
- apiVersion: argoproj.io/v1alpha1
  kind: Workflow
  metadata: {name: messy, annotations: {argo-timeouts/workflow-timeout: 600}}
  spec:
    entrypoint: main
    templates:
    - &base {name: base, timeout: 60, container: {image: busybox, command: [echo]}}
    - {<<: *base, name: main, daemon: no}
`, "\n", "\r\n")
	u.ok(u.try(text, "submit", "-", "--wait"))
	u.expect(u.ok(u.try("", "status", "messy")), "Succeeded", "No limit fired.")
}

func TestSubmitSaysWhoEnforces(t *testing.T) {
	u := newUser(t, "submit-probe")
	submit := func(flags ...string) string {
		got := u.try(neverStarts, append([]string{"submit", "-", "-p", "budget=1m", "--server-dry-run", "-o", "name"}, flags...)...)
		u.ok(got)
		return got.stderr
	}
	u.expect(submit("--instanceid", "alone"), "warning: no argo-timeouts controller answers")

	if _, err := cluster.StartArgo(t.Context(), sandbox.ArgoOptions{Namespace: "trial", InstanceID: "trial"}); err != nil {
		t.Fatal(err)
	}
	if _, err := cluster.StartTimeouts(t.Context(), sandbox.TimeoutsOptions{ArgoNamespace: "trial", Args: []string{"--dry-run"}}); err != nil {
		t.Fatal(err)
	}
	u.expect(submit("--instanceid", "trial"), "runs with --dry-run")
	if left := u.kubectl("", "get", "workflows", "-o", "name"); left != "" {
		t.Errorf("dry runs left %s", left)
	}
}

func TestLintCluster(t *testing.T) {
	u := newUser(t, "lint")
	text, err := os.ReadFile(filepath.Join(sandbox.Checkout(), "testdata", "cli", "nightly.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	u.kubectl(string(text), "create", "-f", "-")
	got := u.ok(u.try("", "lint", "--cluster"))
	u.expect(got, "[cron-overrun]", `template "load": Argo alone adds the wait`, "in 2 Argo objects")

	above, _, _ := strings.Cut(u.kubectl("", "get", "cronworkflow", "nightly", "-o", "yaml"), "concurrencyPolicy:")
	u.expect(got, "cronworkflows/lint/nightly:"+strconv.Itoa(1+strings.Count(above, "\n"))+":3: warning")
}
