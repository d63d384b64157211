package live

import (
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox"
	"github.com/argo-timeouts/argo-timeouts/sandbox/install"
)

const plainValues = `
argo: {namespace: argo-plain, requeueTime: 1s, clusterTemplates: false}
namespaces: [served]
replicas: 1
`

// The other way to install: plain YAML, for chosen namespaces, with a dry run first.
func TestPlainManifests(t *testing.T) {
	sandbox.RequireRealNode(t)
	t.Parallel()
	argo := startArgo(t, "argo-plain")
	r, served, other := newRelease(t, "plain"), newTeam(t, argo, "served"), newTeam(t, argo, "other")
	defer r.explainFailure(t)
	apply := func(values string) []byte {
		manifests, err := install.Render(t.Context(), r.namespace, valuesFlag(t, values))
		check(t, err)
		r.kubectl(t, manifests, "apply", "--filename=-")
		r.kubectl(t, nil, "rollout", "status", "--namespace="+r.namespace, "deployment/"+install.Name, "--timeout=2m")
		return manifests
	}
	const limited = unschedulable + ", metadata: {annotations: {argo-timeouts/pending-timeout: 2s}}"

	apply(plainValues + "dryRun: true")
	served.wantTakeover(t, false)
	served.submit(t, "rehearsed", limited)
	served.awaitEvent(t, "rehearsed", api.EventWouldExpire)

	dry := r.pods(t)
	manifests := apply(plainValues)
	for pod := range dry {
		r.kubectl(t, nil, "wait", "--namespace="+r.namespace, "--for=delete", "pod/"+pod, "--timeout=60s")
	}
	served.wantTakeover(t, true)
	other.wantTakeover(t, false)
	other.submit(t, "elsewhere", limited)
	served.submit(t, "enforced", limited)
	served.awaitFailure(t, "enforced", "PendingTimeout: 2s", 2*time.Second, inHandover)
	served.wantUnstopped(t, "rehearsed")
	other.wantUnstopped(t, "elsewhere")
	for namespace, want := range map[string]bool{served.namespace: true, other.namespace: false} {
		got, err := install.Allowed(t.Context(), cluster, r.namespace, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "pods", Namespace: namespace})
		if err != nil || got != want {
			t.Errorf("may patch pods in %s: %t, want %t; error: %v", namespace, got, want, err)
		}
	}
	requests(t, r.namespace)

	// What the controller has filled in is no drift, and survives another apply.
	state := r.state(t)
	r.kubectl(t, manifests, "apply", "--filename=-")
	if r.state(t) != state {
		t.Error("applying again changed the certificate, the history or the registration")
	}
	r.kubectl(t, manifests, "diff", "--filename=-")

	r.kubectl(t, manifests, "delete", "--filename=-")
	r.wantGone(t, manifests)
	served.wantTakeover(t, false)
}
