package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// webhook times the webhook as the API server calls it, 50 times a second, for workflows
// whose templates all have a limit and stand in five WorkflowTemplates.
func webhook(ctx context.Context) error {
	return withRig(ctx, "defaults", "ours", func(ctx context.Context, r *rig) error {
		registration, err := r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, "argo-timeouts-argo", metav1.GetOptions{})
		if err != nil {
			return err
		}
		target := registration.Webhooks[0].ClientConfig
		client, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: target.CABundle}})
		if err != nil {
			return err
		}
		for _, size := range []int{10, 100, 1000} {
			review, err := r.review(ctx, size)
			if err != nil {
				return err
			}
			var times sample
			pace := rate.NewLimiter(50, 1)
			for i := 0; i < 50000/max(size, 100) && pace.Wait(ctx) == nil; i++ {
				start := time.Now()
				if err := call(ctx, client, *target.URL, review); err != nil {
					return err
				}
				times.values = append(times.values, time.Since(start))
			}
			slices.Sort(times.values)
			fmt.Printf("%d referenced templates, %d calls: %s (p50 / p99 / max).\n", size, len(times.values), times)
		}
		return nil
	})
}

func (r *rig) review(ctx context.Context, size int) ([]byte, error) {
	const holders = 5
	var templates, tasks strings.Builder
	for i := range size {
		if i < size/holders {
			fmt.Fprintf(&templates, "{name: t%d, timeout: 5m, container: {image: busybox, command: [sh, -c], args: ['echo step %d']}},", i, i)
		}
		fmt.Fprintf(&tasks, "{name: t%d, templateRef: {name: lib%d-%d, template: t%d}},", i, size, i%holders, i/holders)
	}
	if err := r.create(ctx, sandbox.WorkflowTemplates, "WorkflowTemplate", fmt.Sprint("lib", size), "spec: {templates: ["+templates.String()+"]}", holders, 100); err != nil {
		return nil, err
	}
	object, err := parse("Workflow", "spec: {entrypoint: main, templates: [{name: main, dag: {tasks: ["+tasks.String()+"]}}]}")
	if err != nil {
		return nil, err
	}
	return json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Namespace: namespace, Resource: metav1.GroupVersionResource(sandbox.Workflows), Object: runtime.RawExtension{Object: object},
	}})
}

func call(ctx context.Context, client *http.Client, url string, review []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(review))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(answer, []byte(`"patchType"`)) {
		return fmt.Errorf("the webhook took nothing over: %.200s", answer)
	}
	return err
}
