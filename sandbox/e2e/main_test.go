// Package e2e tests the controller beside the real Argo, on a real API server
// and a real kubelet. The scenarios run side by side on one cluster.
package e2e

import (
	"context"
	"flag"
	"log"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
	"github.com/argo-timeouts/argo-timeouts/sandbox/install"
	"github.com/argo-timeouts/argo-timeouts/sandbox/witness"
)

var punctual = flag.Bool("punctual", false, "hold stops to the documented lateness, which needs an otherwise idle machine")

var (
	cluster *sandbox.Cluster
	seen    *witness.Witness
	// standard is an Argo with default settings, and our controller with no config.
	standard *site
	// brisk is the same but for an Argo that reacts in two seconds, for long scenarios.
	brisk *site
)

// site is one Argo, and our controller for it if there is one.
type site struct {
	argo     *sandbox.Argo
	timeouts *sandbox.Timeouts
}

func TestMain(m *testing.M) {
	sandbox.Isolate()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var err error
	if cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	if err := setUp(ctx); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func setUp(ctx context.Context) (err error) {
	if sandbox.CheckRealNode() == nil {
		if _, err := cluster.AddRealNode(ctx, sandbox.NodeOptions{}); err != nil {
			return err
		}
	}
	if _, err := cluster.AddNode(ctx, sandbox.NodeOptions{Name: "simulated"}); err != nil {
		return err
	}
	if seen, err = witness.Start(ctx, cluster); err != nil {
		return err
	}
	if standard, err = newSite(ctx, sandbox.ArgoOptions{Namespace: "argo"}); err != nil {
		return err
	}
	brisk, err = newSite(ctx, briskArgo("brisk", nil), "--argo-requeue-time=2s")
	return err
}

func briskArgo(name string, config map[string]string) sandbox.ArgoOptions {
	return sandbox.ArgoOptions{Namespace: name, InstanceID: name, Config: config, Env: []string{"DEFAULT_REQUEUE_TIME=2s"}, Args: []string{"--qps=200", "--burst=400"}}
}

// newSite starts an Argo, and our controller under the chart's RBAC.
func newSite(ctx context.Context, options sandbox.ArgoOptions, args ...string) (*site, error) {
	argo, err := cluster.StartArgo(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &site{argo: argo}
	return s, s.startTimeouts(ctx, args...)
}

func (s *site) startTimeouts(ctx context.Context, args ...string) error {
	kubeconfig, err := install.Kubeconfig(ctx, cluster, s.argo.Namespace, nil)
	if err != nil {
		return err
	}
	s.timeouts, err = cluster.StartTimeouts(ctx, sandbox.TimeoutsOptions{ArgoNamespace: s.argo.Namespace, Kubeconfig: kubeconfig, Args: args})
	return err
}

// starting lets one program start at a time, so that the scenarios under way keep their share of the CPU.
var starting sync.Mutex

// ownSite starts a site that ends with the test.
func ownSite(t *testing.T, options sandbox.ArgoOptions, args ...string) *site {
	t.Helper()
	s := stockSite(t, options)
	starting.Lock()
	defer starting.Unlock()
	check(t, s.startTimeouts(t.Context(), append(args, "--argo-requeue-time=2s")...))
	t.Cleanup(s.timeouts.Kill)
	return s
}

// stockSite starts an Argo without us.
func stockSite(t *testing.T, options sandbox.ArgoOptions) *site {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()
	argo, err := cluster.StartArgo(t.Context(), options)
	check(t, err)
	t.Cleanup(argo.Kill)
	return &site{argo: argo}
}

// reserved keeps a node for the pods that tolerate it.
func reserved(name string) sandbox.NodeOptions {
	return sandbox.NodeOptions{Name: name, Taints: []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
