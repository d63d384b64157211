package sandbox

import (
	"cmp"
	"context"
	"errors"
	"net/http"
)

// TimeoutsOptions describe one argo-timeouts controller.
type TimeoutsOptions struct {
	// ArgoNamespace is where the Argo that it serves keeps its ConfigMap. The default is "argo".
	ArgoNamespace string
	// Kubeconfig sets its rights. The default is an administrator's.
	Kubeconfig string
	// Args are added to the command line, and Env (NAME=value) to the environment.
	Args, Env []string
}

// Timeouts is a running `argo-timeouts controller`.
type Timeouts struct {
	*Process
	// WebhookURL is where the API server calls it.
	WebhookURL string
	// ReadyURL and MetricsURL are its /readyz and /metrics.
	ReadyURL, MetricsURL string
}

// StartTimeouts runs [TimeoutsBinary] as a controller on loopback ports of its own, and waits until
// /readyz answers.
func (c *Cluster) StartTimeouts(ctx context.Context, options TimeoutsOptions) (*Timeouts, error) {
	webhook, webhookErr := FreePort()
	health, healthErr := FreePort()
	metrics, metricsErr := FreePort()
	if err := errors.Join(webhookErr, healthErr, metricsErr); err != nil {
		return nil, err
	}
	t := &Timeouts{
		WebhookURL: "https://" + loopbackAddress(webhook),
		ReadyURL:   "http://" + loopbackAddress(health) + "/readyz",
		MetricsURL: "http://" + loopbackAddress(metrics) + "/metrics",
	}
	namespace := cmp.Or(options.ArgoNamespace, defaultArgoNamespace)
	t.Process = &Process{
		name: "argo-timeouts-" + namespace,
		path: TimeoutsBinary(),
		args: append([]string{
			"controller",
			"--argo-namespace", namespace,
			"--webhook-url", t.WebhookURL,
			"--leader-elect=false",
			"--health-address", loopbackAddress(health),
			"--metrics-address", loopbackAddress(metrics),
		}, options.Args...),
		env:   append([]string{"KUBECONFIG=" + cmp.Or(options.Kubeconfig, c.Kubeconfig)}, options.Env...),
		ready: func(ctx context.Context) bool { return answersOK(ctx, t.ReadyURL) },
	}
	if err := c.launch(ctx, t.Process); err != nil {
		return nil, err
	}
	return t, nil
}

func answersOK(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
