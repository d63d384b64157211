// Package faults breaks things around the controller, and checks throughout
// that no step is stopped early, no expiry is missed, and every workflow ends.
package faults

import (
	"context"
	"flag"
	"log"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox"
	"github.com/argo-timeouts/argo-timeouts/sandbox/install"
	"github.com/argo-timeouts/argo-timeouts/sandbox/simulated"
	"github.com/argo-timeouts/argo-timeouts/sandbox/witness"
)

var punctual = flag.Bool("punctual", false, "hold stops to the documented lateness, which needs an otherwise idle machine")

var (
	cluster *sandbox.Cluster
	seen    *witness.Witness
)

// patience bounds each wait.
const patience = 5 * time.Minute

func TestMain(m *testing.M) {
	sandbox.Isolate()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var err error
	if cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	if seen, err = witness.Start(ctx, cluster); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a namespace with a node, an Argo and our controller of its own. Both
// controllers reach the API server through a proxy.
type site struct {
	*testing.T
	name             string
	node             *simulated.Node
	argo             *sandbox.Argo
	timeouts         *sandbox.Timeouts
	proxy, argoProxy *proxy

	mu      sync.Mutex
	outages []span
}

// span is a time in which a fault excuses lateness.
type span struct{ from, to time.Time }

// starting lets few sites start at once, since each starts two programs.
var starting = make(chan struct{}, 2)

// newSite starts a site but for our controller.
func newSite(t *testing.T, name string, config map[string]string, argoShift time.Duration) *site {
	t.Helper()
	starting <- struct{}{}
	defer func() { <-starting }()
	s := &site{T: t, name: name, argoProxy: newProxy(t, cluster.Kubeconfig)}
	s.argoProxy.shift.Store(int64(argoShift))
	check(t, cluster.CreateNamespace(t.Context(), name))
	var err error
	s.node, err = cluster.AddNode(t.Context(), sandbox.NodeOptions{Name: name})
	check(t, err)
	t.Cleanup(s.node.Stop)
	s.argo, err = cluster.StartArgo(t.Context(), sandbox.ArgoOptions{
		Namespace: name, InstanceID: name, ManagedNamespace: name, Config: config,
		Env: []string{"DEFAULT_REQUEUE_TIME=2s"}, Args: []string{"--qps=200", "--burst=400", "--kubeconfig=" + s.argoProxy.kubeconfig},
	})
	check(t, err)
	t.Cleanup(s.argo.Kill)
	kubeconfig, err := install.Kubeconfig(t.Context(), cluster, name, []string{name})
	check(t, err)
	s.proxy = newProxy(t, kubeconfig)
	return s
}

// begin runs a test beside the others, on a site of its own.
func begin(t *testing.T, name string, args ...string) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t, name, nil, 0)
	s.timeouts = s.replica(args...)
	return s
}

func (s *site) replica(args ...string) *sandbox.Timeouts {
	s.Helper()
	args = append(args, "--namespaces", s.name, "--argo-requeue-time=2s")
	replica, err := cluster.StartTimeouts(s.Context(), sandbox.TimeoutsOptions{ArgoNamespace: s.name, Kubeconfig: s.proxy.kubeconfig, Args: args})
	check(s.T, err)
	s.Cleanup(replica.Kill)
	return replica
}

// outage runs a fault from its start to the controller being back.
func (s *site) outage(fault func()) {
	from := time.Now()
	fault()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages = append(s.outages, span{from, time.Now()})
}

// last lets a fault last for a while.
func (s *site) last(d time.Duration) {
	select {
	case <-time.After(d):
	case <-s.Context().Done():
	}
}

func (s *site) eventually(what string, test func() bool) {
	s.Helper()
	err := wait.PollUntilContextTimeout(s.Context(), 100*time.Millisecond, patience, true, func(context.Context) (bool, error) { return test(), nil })
	if err != nil {
		s.Fatalf("waiting for %s: %v", what, err)
	}
}

// object reads one of Argo's objects, for the site's Argo unless it names another.
func (s *site) object(kind, name, body string) *unstructured.Unstructured {
	s.Helper()
	object := new(unstructured.Unstructured)
	check(s.T, yaml.Unmarshal([]byte("apiVersion: argoproj.io/v1alpha1\nkind: "+kind+"\n"+strings.ReplaceAll(body, "$NODE", s.name)), object))
	object.SetName(name)
	object.SetLabels(labels.Merge(labels.Set{api.ArgoLabelInstanceID: s.name}, object.GetLabels()))
	return object
}

func (s *site) create(resource schema.GroupVersionResource, object *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	return cluster.Dynamic.Resource(resource).Namespace(s.name).Create(s.Context(), object, metav1.CreateOptions{DryRun: dryRun})
}

// submit creates a workflow, and gives its name.
func (s *site) submit(name, body string) string {
	s.Helper()
	_, err := s.create(sandbox.Workflows, s.object("Workflow", s.name+"-"+name, body))
	check(s.T, err)
	return s.name + "-" + name
}

func (s *site) await(name, what string, test func(witness.Run) bool) witness.Run {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	run, err := seen.Await(ctx, s.name, name, test)
	if err != nil {
		s.Fatalf("waiting for %s of %s: %v\n%s", what, name, err, describe(run))
	}
	return run
}

func ended(run witness.Run) bool { return run.Workflow.Last().Status.Phase.Ended() }

func (s *site) ends(name string, phase api.Phase, message string) witness.Run {
	s.Helper()
	run := s.await(name, "the end", ended)
	if status := run.Workflow.Last().Status; status.Phase != phase || !strings.HasPrefix(status.Message, message) {
		s.Errorf("want %s %q, got %s", phase, message, describe(run))
	}
	return run
}

func (s *site) pod(name string, phase corev1.PodPhase) witness.Run {
	s.Helper()
	return s.await(name, "a pod that is "+string(phase), func(run witness.Run) bool {
		return len(run.Pods) > 0 && run.Pods[0].Last().Status.Phase == phase
	})
}

func describe(run witness.Run) string {
	if len(run.Workflow) == 0 {
		return "no workflow"
	}
	status := run.Workflow.Last().Status
	text := run.Workflow.Last().Name + " " + string(status.Phase) + " " + status.Message
	for _, node := range status.Nodes {
		text += "\n  " + node.Name + " " + string(node.Phase) + " " + api.Clip(node.Message, 120)
	}
	return api.Clip(text, 2000)
}

// step is a workflow of one template on the site's node.
func step(template, script string) string {
	return `
spec:
  entrypoint: main
  nodeSelector: {kubernetes.io/hostname: $NODE}
  templates:
  - name: main
    container: {image: busybox, command: [sh, -c, "` + script + `"]}
    ` + template
}

func limited(limit string) string { return "metadata: {annotations: {argo-timeouts/" + limit + "}}" }

const gate = "\n    podSpecPatch: '{\"schedulingGates\": [{\"name\": \"test/hold\"}]}'"

func (s *site) ungate(pod string) {
	s.Helper()
	_, err := cluster.Client.CoreV1().Pods(s.name).Patch(s.Context(), pod, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
	check(s.T, err)
}
