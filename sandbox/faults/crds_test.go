package faults

import (
	"math/rand/v2"
	"testing"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox"
	"github.com/argo-timeouts/argo-timeouts/sandbox/witness"
)

// TestFullCRDs runs each shape of workflow where the API server checks and prunes
// all that we write. It swaps the cluster, so it runs alone.
func TestFullCRDs(t *testing.T) {
	shared, sharedWitness := cluster, seen
	t.Cleanup(func() { cluster, seen = shared, sharedWitness })
	full, err := sandbox.Start(t.Context(), sandbox.Options{FullCRDs: true})
	check(t, err)
	t.Cleanup(full.Stop)
	cluster = full
	seen, err = witness.Start(t.Context(), full)
	check(t, err)

	s := newSite(t, "full", map[string]string{"workflowDefaults": "spec:\n  templateDefaults: {timeout: 1h}\n"}, 0)
	s.timeouts = s.replica()
	_, err = s.create(sandbox.WorkflowTemplates, s.object("WorkflowTemplate", "lib", step("timeout: 4s", "sleep 9999")))
	check(t, err)
	whole := s.submit("whole", "spec: {workflowTemplateRef: {name: lib}}")
	part := s.submit("part", "spec: {entrypoint: a, templates: [{name: a, steps: [[{name: b, templateRef: {name: lib, template: main}}]]}]}")
	s.exercise(6, 19, func(*rand.Rand) {})
	s.ends(whole, api.PhaseFailed, "Timeout: 4s (template main)")
	if run := s.ends(part, api.PhaseFailed, ""); run.Pods[0].Last().Labels[api.KeyExpired] != string(api.ReasonTimeout) {
		t.Errorf("%s", describe(run))
	}
}
