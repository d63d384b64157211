// Package admission is the mutating webhook: it takes limits over from Argo when
// a Workflow is created, and amends a few pods and what their kubelets report.
// It also keeps the webhook's certificate and registration.
package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/sirupsen/logrus"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

// Enforcer is what the webhook asks of the controller.
type Enforcer interface {
	Settings() *steps.Settings
	Rewrite(ctx context.Context, workflow *api.Workflow) templates.Takeover
	HoldsBack(pod *steps.Pod) bool
}

// maxReviewSize is above what the API server sends for two versions of its largest object.
const maxReviewSize = 8 << 20

// maxProblems bounds the mistakes that one refusal lists.
const maxProblems = 10

type handler struct{ enforcer Enforcer }

// outcome is the answer to one review. The zero value admits the object as it is.
type outcome struct {
	patch    api.Patch
	refusal  string
	warnings []string
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewSize)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "expected an AdmissionReview", http.StatusBadRequest)
		return
	}
	var result outcome
	switch review.Request.Resource.Resource {
	case "workflows":
		result = h.workflow(r.Context(), review.Request)
	case "pods":
		result = h.pod(review.Request)
	case "configmaps":
		result = h.probe(review.Request)
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: result.refusal == "", Warnings: result.warnings}
	if !response.Allowed {
		response.Result = &metav1.Status{Code: http.StatusBadRequest, Reason: metav1.StatusReasonBadRequest, Message: result.refusal}
	} else if len(result.patch) > 0 {
		response.Patch, response.PatchType = api.Set("", result.patch).Value, new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}); err != nil {
		logrus.WithError(err).Debug("The API server did not take the webhook's answer")
	}
}

func (h handler) workflow(ctx context.Context, request *admissionv1.AdmissionRequest) outcome {
	var workflow api.Workflow
	// One that cannot be read is Argo's to judge, and the controller warns of it.
	if json.Unmarshal(request.Object.Raw, &workflow) != nil {
		return outcome{}
	}
	workflow.Namespace = request.Namespace
	settings := h.enforcer.Settings()
	if !settings.Argo.Serves(&workflow.ObjectMeta) || workflow.Labels[api.ArgoLabelCompleted] == "true" {
		return outcome{}
	}
	if _, probing := workflow.Annotations[api.KeyProbe]; probing && request.DryRun != nil && *request.DryRun {
		return h.probe(request)
	}
	takeover := h.enforcer.Rewrite(ctx, &workflow)
	var problems []string
	for _, problem := range takeover.Problems[:min(len(takeover.Problems), maxProblems)] {
		problems = append(problems, problem.Error())
	}
	switch {
	case settings.DryRun:
		return outcome{warnings: prefixed("argo-timeouts would refuse this: ", problems)}
	case len(problems) > 0:
		if more := len(takeover.Problems) - len(problems); more > 0 {
			problems = append(problems, fmt.Sprintf("and %d more", more))
		}
		return outcome{refusal: strings.Join(problems, "; ")}
	case takeover.Obstacle != "" && takeover.Fields:
		return outcome{warnings: prefixed("argo-timeouts leaves timeout and pendingTimeout to Argo: ", []string{takeover.Detail.Error()})}
	}
	return outcome{patch: takeover.Patch}
}

// prefixed makes warnings, which travel in a header.
func prefixed(prefix string, texts []string) (warnings []string) {
	for _, text := range texts {
		warnings = append(warnings, api.Clip(prefix+text, 250))
	}
	return warnings
}

func (h handler) pod(request *admissionv1.AdmissionRequest) outcome {
	var before, after corev1.Pod
	if json.Unmarshal(request.Object.Raw, &after) != nil || h.enforcer.Settings().DryRun {
		return outcome{}
	}
	if request.Operation == admissionv1.Create {
		return outcome{patch: steps.DelayExecutor(&after)}
	}
	if json.Unmarshal(request.OldObject.Raw, &before) != nil {
		return outcome{}
	}
	pod := steps.NewPod(&after)
	if patch := steps.KeepExpiry(steps.NewPod(&before), pod); len(patch) > 0 {
		return outcome{patch: patch}
	}
	if h.enforcer.HoldsBack(pod) {
		return outcome{patch: steps.HideReady(pod)}
	}
	return outcome{}
}

// probe answers a dry run that asks whether the webhook is being called.
func (h handler) probe(request *admissionv1.AdmissionRequest) outcome {
	if request.DryRun == nil || !*request.DryRun {
		return outcome{}
	}
	answer := api.ProbeEnforce
	if h.enforcer.Settings().DryRun {
		answer = api.ProbeDryRun
	}
	return outcome{patch: api.Patch{api.Set("/metadata/annotations", map[string]string{api.KeyProbe: answer})}}
}
