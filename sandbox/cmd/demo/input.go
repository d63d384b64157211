package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// An input is one of the user's files, after `argo-timeouts render`. Argo before 4.1 refuses the
// field pendingTimeout, which that turns into an annotation.
type input struct {
	file      string
	documents []document
}

type document struct {
	Kind     string
	Metadata struct{ Namespace string }
	Spec     struct{ ServiceAccountName string }
	text     []byte
}

func render(ctx context.Context, file string) (input, error) {
	rendered, err := output(exec.CommandContext(ctx, sandbox.TimeoutsBinary(), "render", file))
	if err != nil {
		return input{}, fmt.Errorf("rendering %s: %w", file, err)
	}
	in := input{file: file}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(rendered))); ; {
		var d document
		if d.text, err = reader.Read(); errors.Is(err, io.EOF) {
			return in, nil
		}
		if err := cmp.Or(err, yaml.Unmarshal(d.text, &d)); err != nil {
			return input{}, fmt.Errorf("reading %s: %w", file, err)
		}
		in.documents = append(in.documents, d)
	}
}

// prepare creates what the workflows refer to: their namespaces and service accounts, and the
// file's templates.
func (in input) prepare(ctx context.Context, cluster *sandbox.Cluster, argo *sandbox.Argo) error {
	for _, d := range in.documents {
		err := cluster.CreateNamespace(ctx, d.namespace())
		if err == nil && d.Spec.ServiceAccountName != "" {
			err = cluster.CreateExecutorAccount(ctx, d.namespace(), d.Spec.ServiceAccountName)
		}
		if err != nil {
			return err
		}
		switch d.Kind {
		case "Workflow", "":
		case "WorkflowTemplate":
			_, err = d.send(ctx, argo, "template", "create")
		case "ClusterWorkflowTemplate":
			_, err = d.send(ctx, argo, "cluster-template", "create")
		default:
			fmt.Fprintf(os.Stderr, "%s: leaving out a %s\n", in.file, d.Kind)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", in.file, err)
		}
	}
	return nil
}

// submit returns the names of the workflows that it started.
func (in input) submit(ctx context.Context, argo *sandbox.Argo) ([]string, error) {
	var names []string
	for _, d := range in.documents {
		if d.Kind != "Workflow" {
			continue
		}
		name, err := d.send(ctx, argo, "submit")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.file, err)
		}
		names = append(names, name)
	}
	return names, nil
}

func (d document) namespace() string { return cmp.Or(d.Metadata.Namespace, "default") }

// send pipes the document into a command of `argo`, and returns the name of what that created.
func (d document) send(ctx context.Context, argo *sandbox.Argo, command ...string) (string, error) {
	cmd := argo.CLI(ctx, append(command, "--namespace", d.namespace(), "--output", "name", "-")...)
	cmd.Stdin = bytes.NewReader(d.text)
	name, err := output(cmd)
	return strings.TrimSpace(string(name)), err
}

// output returns what a command prints. If it fails, its complaint is the error.
func output(cmd *exec.Cmd) ([]byte, error) {
	printed, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		complaint, _, _ := strings.Cut(string(exit.Stderr), "\nUsage:")
		return nil, errors.New(strings.TrimSpace(complaint))
	}
	return printed, err
}
