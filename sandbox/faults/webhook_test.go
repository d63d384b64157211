package faults

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox"
	"github.com/argo-timeouts/argo-timeouts/sandbox/witness"
)

// takenOver submits a workflow in a dry run, and reports whether it lost its field.
func (s *site) takenOver(body string) bool {
	s.Helper()
	object, err := s.create(sandbox.Workflows, s.object("Workflow", "probe", body), metav1.DryRunAll)
	check(s.T, err)
	text, err := object.MarshalJSON()
	check(s.T, err)
	return strings.Contains(string(text), api.Timeout.Annotation())
}

func (s *site) event(reason, text string) {
	s.Helper()
	s.eventually("an Event "+reason+" with "+text, func() bool {
		events, err := cluster.Client.CoreV1().Events(s.name).List(s.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		return err == nil && strings.Contains(fmt.Sprint(events.Items), text)
	})
}

func TestWebhookDown(t *testing.T) {
	s := begin(t, "webhook-down")
	s.timeouts.Kill()
	field := s.submit("field", step("timeout: 1h"+gate, "true"))
	annotation := s.submit("annotation", step(limited("timeout: 15s")+gate, "true"))
	check(t, s.timeouts.Restart(t.Context()))
	s.event(api.EventNotTakenOver, field)
	s.ends(annotation, api.PhaseFailed, "Timeout: 15s")

	check(t, s.timeouts.Freeze())
	if s.takenOver(step("timeout: 1h", "true")) {
		t.Error("a frozen webhook answered")
	}
}

func TestSubmissionGetsTemplatesThatTheWatchHasMissed(t *testing.T) {
	s := begin(t, "edited")
	// A few templates are confirmed one by one, and many by a list.
	const few, many = 3, 20
	for i := range many - 1 {
		_, err := s.create(sandbox.WorkflowTemplates, s.object("WorkflowTemplate", fmt.Sprint("t", i+1), step("timeout: 1h", "echo old")))
		check(t, err)
	}
	submitted := func(from, to int) string {
		var tasks strings.Builder
		for i := from; i < to; i++ {
			fmt.Fprintf(&tasks, "{name: t%d, templateRef: {name: t%d, template: main}},", i, i)
		}
		body := "spec: {entrypoint: main, templates: [{name: main, dag: {tasks: [" + tasks.String() + "]}}]}"
		object, err := s.create(sandbox.Workflows, s.object("Workflow", "probe", body), metav1.DryRunAll)
		check(t, err)
		return fmt.Sprint(object.Object["status"])
	}
	// Once this has expired, the controller has had ample time to see the templates.
	s.ends(s.submit("marker", step(limited("pending-timeout: 1s")+gate, "true")), api.PhaseFailed, "PendingTimeout")

	s.proxy.stall.Lock()
	defer s.proxy.stall.Unlock()
	_, err := s.create(sandbox.WorkflowTemplates, s.object("WorkflowTemplate", "t0", step("timeout: 1h", "echo created")))
	check(t, err)
	edit := []byte(`[{"op": "replace", "path": "/spec/templates/0/container/command/2", "value": "echo edited"}]`)
	_, err = cluster.Dynamic.Resource(sandbox.WorkflowTemplates).Namespace(s.name).Patch(t.Context(), "t1", types.JSONPatchType, edit, metav1.PatchOptions{})
	check(t, err)
	for _, to := range []int{few, many} {
		for from := range 2 {
			status := submitted(from, to)
			if strings.Count(status, "echo created") != 1-from || strings.Count(status, "echo edited") != 1 || strings.Count(status, "echo old") != to-2 {
				t.Errorf("templates %d to %d were stored as %s", from, to, status)
			}
		}
	}
}

func TestCertificateIsRenewedWithoutAGap(t *testing.T) {
	s := begin(t, "renewal", "--certificate-lifetime=30s")
	s.eventually("two renewals, and the first certificate to expire", func() bool {
		if !s.takenOver(step("timeout: 1h", "true")) {
			t.Fatal("a submission was not taken over")
		}
		s.last(400 * time.Millisecond)
		return strings.Count(s.timeouts.Log(), "Made a new certificate") >= 3
	})
}

func TestTemplateReferencing(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Strict", "Secure"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, strings.ToLower(mode), map[string]string{"workflowRestrictions": "templateReferencing: " + mode + "\n"}, 0)
			s.timeouts = s.replica()
			for name, body := range map[string]string{"field": step("timeout: 8s", "sleep 9999"), "annotation": step(limited("timeout: 5s"), "sleep 9999")} {
				_, err := s.create(sandbox.WorkflowTemplates, s.object("WorkflowTemplate", name, body))
				check(t, err)
			}
			field := s.submit("field", "spec: {workflowTemplateRef: {name: field}}")
			annotation := s.submit("annotation", "spec: {workflowTemplateRef: {name: annotation}}")
			// Argo refuses these two, and we must not change that.
			const borrower = "spec: {entrypoint: a, templates: [{name: a, steps: [[{name: b, templateRef: {name: field, template: main}}]]}]}"
			if s.takenOver(borrower) {
				t.Error("a workflow that Argo refuses was given a template")
			}
			s.ends(s.submit("borrower", borrower), api.PhaseError, "workflows must use workflowTemplateRef")

			s.ends(annotation, api.PhaseFailed, "Timeout: 5s (template main)")
			if mode == "Strict" {
				s.ends(field, api.PhaseFailed, "Timeout: 8s (template main)")
			} else {
				s.ends(field, api.PhaseFailed, "Pod was active")
				s.event(api.EventNotTakenOver, "Secure")
			}
		})
	}
}

func TestAnotherArgoIsLeftAlone(t *testing.T) {
	s := begin(t, "instance")
	other, err := cluster.StartArgo(t.Context(), sandbox.ArgoOptions{Namespace: "other", InstanceID: "other", ManagedNamespace: s.name})
	check(t, err)
	t.Cleanup(other.Kill)
	const theirs = "metadata: {labels: {" + api.ArgoLabelInstanceID + ": other}}"
	if s.takenOver(theirs + step("timeout: 1h", "true")) {
		t.Error("another Argo's workflow was taken over")
	}
	name := s.submit("theirs", theirs+step(limited("pending-timeout: 1s")+gate, "true"))
	s.pod(name, corev1.PodPending)
	s.ends(s.submit("ours", step(limited("pending-timeout: 5s")+gate, "true")), api.PhaseFailed, "PendingTimeout")
	if run := s.await(name, "anything", func(witness.Run) bool { return true }); run.Pods[0].Last().Status.Phase != corev1.PodPending {
		t.Error("another Argo's step was stopped")
	}
}

func TestUntrustedTenant(t *testing.T) {
	s := begin(t, "tenant")
	victim := s.submit("victim", step(limited("timeout: '{{workflow.parameters.t}}'")+"\n  arguments: {parameters: [{name: t, value: 40s}]}", "sleep 9999"))
	run := s.pod(victim, corev1.PodRunning)

	// Pods that claim to be the victim's step, with and without its owner.
	var forged []string
	for name, owners := range map[string][]metav1.OwnerReference{"ownerless": nil, "owned": run.Pods[0].Last().OwnerReferences} {
		pod := run.Pods[0].Last().DeepCopy()
		pod.ObjectMeta = metav1.ObjectMeta{Name: name, Annotations: pod.Annotations, OwnerReferences: owners, Labels: map[string]string{api.ArgoLabelWorkflow: victim}}
		pod.Annotations[api.Timeout.Annotation()], pod.Spec.NodeName, pod.Spec.NodeSelector = "1s", "", map[string]string{"none": "fits"}
		_, err := cluster.Client.CoreV1().Pods(s.name).Create(t.Context(), pod, metav1.CreateOptions{})
		check(t, err)
		forged = append(forged, name)
	}

	// A record that says that the step started long ago, as argo resubmit would copy one.
	recorded := s.submit("recorded", step(limited("timeout: 40s")+gate, "true"))
	workflow := s.pod(recorded, corev1.PodPending)
	started := s.await(recorded, "its start", func(run witness.Run) bool { return run.Workflow.Last().Status.StartedAt != "" }).Workflow.Last()
	record := api.Record{UID: workflow.Workflow.Last().UID, Run: started.Status.StartedAt, Clocks: []api.RecordedClocks{{Nodes: []string{"", "workflow"}, Start: 1, Begun: 1, Waited: [4]int64{-1 << 60}}}}
	patch := api.Patch{api.Set(api.Pointer("/metadata/annotations").To(api.AnnotationRecord), string(api.Set("", record).Value))}
	_, err := cluster.Dynamic.Resource(sandbox.Workflows).Namespace(s.name).Patch(t.Context(), recorded, types.JSONPatchType, api.Set("", patch).Value, metav1.PatchOptions{})
	check(t, err)
	check(t, s.timeouts.Restart(t.Context()))

	// A status that unpacks to more than we take.
	bomb := s.object("Workflow", "bomb", step("", "true"))
	packed, err := api.Deflate(make([]byte, api.MaxNodesSize+1))
	check(t, err)
	check(t, unstructured.SetNestedField(bomb.Object, packed, "status", "compressedNodes"))
	check(t, s.argo.Freeze())
	_, err = s.create(sandbox.Workflows, bomb)
	check(t, err)
	s.event(api.EventUnreadable, "unpacks to more than")
	check(t, cluster.Dynamic.Resource(sandbox.Workflows).Namespace(s.name).Delete(t.Context(), "bomb", metav1.DeleteOptions{}))
	check(t, s.argo.Thaw())

	// Templates that refer to each other.
	for name, next := range map[string]string{"ping": "pong", "pong": "ping"} {
		_, err := s.create(sandbox.WorkflowTemplates, s.object("WorkflowTemplate", name,
			"spec: {entrypoint: a, templates: [{name: a, steps: [[{name: s, templateRef: {name: "+next+", template: a}}, {name: t, template: b}]]}, {name: b, timeout: 1h, container: {image: busybox}}]}"))
		check(t, err)
	}
	if !s.takenOver("spec: {workflowTemplateRef: {name: ping}}") {
		t.Error("a loop of references was not taken over")
	}

	// A caller who has the certificate, which is public, but not the token.
	secret, err := cluster.Client.CoreV1().Secrets(s.name).Get(t.Context(), "argo-timeouts-webhook", metav1.GetOptions{})
	check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data[corev1.TLSCertKey])
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	for _, path := range []string{"/", "/mutate"} {
		review := `{"request": {"namespace": "tenant", "resource": {"resource": "workflows"}, "object": {"spec": {"workflowTemplateRef": {"name": "ping"}}}}}`
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.timeouts.WebhookURL+path, strings.NewReader(review))
		check(t, err)
		response, err := client.Do(request)
		check(t, err)
		if _ = response.Body.Close(); response.StatusCode != http.StatusForbidden {
			t.Errorf("%s answers %s", path, response.Status)
		}
	}

	s.onTime(victim, 40*time.Second)
	s.onTime(recorded, 40*time.Second)
	for _, name := range forged {
		pod, err := cluster.Client.CoreV1().Pods(s.name).Get(t.Context(), name, metav1.GetOptions{})
		if check(t, err); pod.Status.Phase != corev1.PodPending {
			t.Errorf("the pod %s was taken for a step", name)
		}
	}
}
