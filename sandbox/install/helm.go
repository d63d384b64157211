// Package install puts the Helm chart to use in tests. Its own tests hold the chart to the
// controller's code, and those in live install it on a cluster.
package install

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// Name is the release's, and that of its service account, Deployment and Service.
const Name = "argo-timeouts"

// Chart returns the chart's folder.
func Chart() string { return filepath.Join(sandbox.Checkout(), "charts", Name) }

// Registration returns the name of the MutatingWebhookConfiguration of the release in a namespace.
func Registration(namespace string) string { return Name + "-" + namespace }

// Render returns the chart's YAML for a release in a namespace. args go to `helm template`.
func Render(ctx context.Context, namespace string, args ...string) ([]byte, error) {
	return run(ctx, os.DevNull, nil, "helm", append([]string{"template", Name, Chart(), "--namespace", namespace}, args...)...)
}

// Helm runs helm against a cluster, and returns its standard output.
func Helm(ctx context.Context, cluster *sandbox.Cluster, args ...string) ([]byte, error) {
	return run(ctx, cluster.Kubeconfig, nil, "helm", args...)
}

// Kubectl runs kubectl against a cluster with the given standard input, and returns its standard output.
func Kubectl(ctx context.Context, cluster *sandbox.Cluster, input []byte, args ...string) ([]byte, error) {
	return run(ctx, cluster.Kubeconfig, input, "kubectl", args...)
}

// run gives a program from [sandbox.KubeBin] an empty home, so that none of the user's settings apply.
func run(ctx context.Context, kubeconfig string, input []byte, program string, args ...string) ([]byte, error) {
	home, err := os.MkdirTemp("", program+"-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(sandbox.KubeBin(), program), args...)
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "PATH=" + os.Getenv("PATH")}
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return output, fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return output, nil
}
