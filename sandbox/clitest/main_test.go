package clitest

import (
	"context"
	"encoding/json"
	"log"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

var (
	cluster *sandbox.Cluster
	// argo has its default settings, and a controller beside it.
	argo *sandbox.Argo
)

func TestMain(m *testing.M) {
	sandbox.Isolate()
	ctx := context.Background()
	var err error
	if cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	if _, err = cluster.AddNode(ctx, sandbox.NodeOptions{}); err != nil {
		log.Panic(err)
	}
	if argo, err = cluster.StartArgo(ctx, sandbox.ArgoOptions{}); err != nil {
		log.Panic(err)
	}
	config := filepath.Join(sandbox.Checkout(), "sandbox", "clitest", "testdata", "config.yaml")
	if _, err = cluster.StartTimeouts(ctx, sandbox.TimeoutsOptions{Args: []string{"--config", config}}); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// user runs commands in a namespace of the test's own.
type user struct {
	*testing.T
	namespace string
}

func newUser(t *testing.T, namespace string) user {
	t.Parallel()
	if err := cluster.CreateNamespace(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	return user{t, namespace}
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (u user) run(program, stdin string, args ...string) outcome {
	u.Helper()
	var stdout, stderr strings.Builder
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	defer cancel()
	cmd := argo.Command(ctx, program, append(args, "-n", u.namespace)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Exited()) {
		u.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (u user) try(stdin string, args ...string) outcome {
	u.Helper()
	return u.run(sandbox.TimeoutsBinary(), stdin, args...)
}

func (u user) ok(got outcome) string {
	u.Helper()
	if got.code != 0 {
		u.Fatalf("got %+v", got)
	}
	return got.stdout
}

func (u user) kubectl(stdin string, args ...string) string {
	u.Helper()
	return u.ok(u.run(filepath.Join(sandbox.KubeBin(), "kubectl"), stdin, args...))
}

func (u user) submit(workflow string) string {
	u.Helper()
	return strings.TrimSpace(u.ok(u.try(workflow, "submit", "-", "-o", "name")))
}

func decode[T any](u user, text string) T {
	u.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		u.Fatalf("%v in %s", err, text)
	}
	return value
}

const patience = 5 * time.Minute

// await runs a command until its output has all the given parts.
func (u user) await(args []string, parts ...string) string {
	u.Helper()
	var text string
	err := wait.PollUntilContextTimeout(u.Context(), time.Second, patience, true, func(context.Context) (bool, error) {
		text = u.ok(u.try("", args...))
		return lacking(text, parts) == "", nil
	})
	if err != nil {
		u.Fatalf("%q never says %q:\n%s", args, lacking(text, parts), text)
	}
	return text
}

func lacking(text string, parts []string) string {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return part
		}
	}
	return ""
}

func (u user) expect(text string, parts ...string) {
	u.Helper()
	if part := lacking(text, parts); part != "" {
		u.Errorf("no %q in\n%s", part, text)
	}
}

// workflow is a Workflow that starts at main, with the given lines in its spec.
func workflow(spec string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {generateName: w-}\nspec:\n  entrypoint: main" + spec + "\n"
}
