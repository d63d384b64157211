package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
)

const (
	defaultArgoNamespace = "argo"
	argoConfigMap        = "workflow-controller-configmap"
	// argoHealthPort is one that Argo opens on every interface, and carries on without.
	argoHealthPort = 6060
)

// ArgoOptions describe one Argo controller. Several can share a cluster if their namespaces differ,
// and so do their instance ids or managed namespaces.
type ArgoOptions struct {
	// Namespace holds the controller's ConfigMap. The default is "argo".
	Namespace string
	// InstanceID restricts the controller to workflows with that label.
	InstanceID string
	// ManagedNamespace restricts the controller to one namespace.
	ManagedNamespace string
	// Config is the data of workflow-controller-configmap, in either of its layouts.
	Config map[string]string
	// Args are added to the command line, and Env (NAME=value) to the environment.
	Args, Env []string
}

// Argo is a running workflow-controller.
type Argo struct {
	*Process
	// Namespace holds the controller's ConfigMap.
	Namespace string
	// InstanceID is empty if the controller has none.
	InstanceID string

	cluster *Cluster
}

// StartArgo starts Argo's own controller. Its settings are the defaults, except that it elects no
// leader, serves no metrics and uses the sandbox's executor image.
func (c *Cluster) StartArgo(ctx context.Context, options ArgoOptions) (*Argo, error) {
	argo := &Argo{Namespace: cmp.Or(options.Namespace, defaultArgoNamespace), InstanceID: options.InstanceID, cluster: c}
	if err := c.CreateNamespace(ctx, argo.Namespace); err != nil {
		return nil, err
	}
	if err := argo.SetConfig(ctx, options.Config); err != nil {
		return nil, err
	}
	args := []string{"--kubeconfig=" + c.Kubeconfig, "--namespace=" + argo.Namespace, "--executor-image=" + executorImage}
	if options.ManagedNamespace != "" {
		args = append(args, "--namespaced", "--managed-namespace="+options.ManagedNamespace)
	}
	argo.Process = &Process{
		name: "workflow-controller-" + argo.Namespace,
		path: filepath.Join(ArgoDir(), "workflow-controller"),
		args: append(args, options.Args...),
		env:  append([]string{"LEADER_ELECTION_DISABLE=true"}, options.Env...),
		// Argo has no readiness endpoint. It logs this once its caches are filled.
		ready: func(context.Context) bool { return argo.hasLogged("Performing periodic GC") },
	}
	blockPort(argoHealthPort)
	if err := c.launch(ctx, argo.Process); err != nil {
		return nil, err
	}
	return argo, nil
}

// SetConfig replaces the data of the controller's ConfigMap, keeping its instance id.
func (a *Argo) SetConfig(ctx context.Context, config map[string]string) error {
	data := map[string]string{}
	maps.Copy(data, config)
	setDefault(data, "metricsConfig", "{enabled: false}") // Or Argo listens on every interface.
	if a.InstanceID != "" {
		setDefault(data, "instanceID", a.InstanceID)
	}
	configMap := corev1apply.ConfigMap(argoConfigMap, a.Namespace).WithData(data)
	if _, err := a.cluster.Client.CoreV1().ConfigMaps(a.Namespace).Apply(ctx, configMap, applyOptions); err != nil {
		return fmt.Errorf("writing Argo's ConfigMap: %w", err)
	}
	return nil
}

// setDefault adds a setting that data lacks: to the YAML under "config", or as a key of its own.
func setDefault(data map[string]string, name, value string) {
	switch document, single := data["config"]; {
	case !single:
		data[name] = cmp.Or(data[name], value)
	case !strings.Contains("\n"+document, "\n"+name+":"):
		data["config"] = fmt.Sprintf("%s\n%s: %s\n", document, name, value)
	}
}

// CLI returns a command that runs the real `argo` against this controller's instance.
func (a *Argo) CLI(ctx context.Context, args ...string) *exec.Cmd {
	return a.Command(ctx, filepath.Join(ArgoDir(), "argo"), args...)
}

// Command returns a command for any program, with KUBECONFIG and ARGO_INSTANCEID set for this
// controller and the real `argo` first on its PATH.
func (a *Argo) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// The user's own ARGO_SERVER would send `argo` to another cluster.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ARGO_") })
	cmd.Env = append(cmd.Env,
		"KUBECONFIG="+a.cluster.Kubeconfig,
		"ARGO_INSTANCEID="+a.InstanceID,
		"PATH="+ArgoDir()+string(os.PathListSeparator)+os.Getenv("PATH"),
	)
	return cmd
}
