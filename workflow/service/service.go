// Package service runs the controller and its webhook as one process, with
// leader election, probes and metrics.
package service

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/sirupsen/logrus"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/argo-timeouts/argo-timeouts/workflow/admission"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller"
)

// LeaseName is the Lease, in the controller's namespace, that the leader holds.
const LeaseName = "argo-timeouts"

// Options configures the process.
type Options struct {
	Controller  controller.Options
	Webhook     admission.Options
	LeaderElect bool
	// The addresses to listen on. "0" turns one off.
	HealthAddress, MetricsAddress, ProfileAddress string
}

// everyReplica is work that does not wait for leadership.
type everyReplica struct{ manager.RunnableFunc }

func (everyReplica) NeedLeaderElection() bool { return false }

// Run runs until ctx ends, or until leadership is lost, which is an error.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	enforcer, err := controller.New(config, options.Controller)
	if err != nil {
		return err
	}
	webhook, err := admission.NewServer(enforcer.Client(), enforcer, options.Webhook)
	if err != nil {
		return err
	}
	metrics.Registry.MustRegister(append(enforcer.Collectors(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	mgr, err := manager.New(config, manager.Options{
		LeaderElection: options.LeaderElect, LeaderElectionID: LeaseName, LeaderElectionNamespace: options.Controller.Namespace,
		// With these another replica leads within 17 s of the leader's last sign of life.
		LeaseDuration: new(12 * time.Second), RenewDeadline: new(10 * time.Second), RetryPeriod: new(time.Second),
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        options.HealthAddress,
		PprofBindAddress:              options.ProfileAddress,
		Metrics:                       server.Options{BindAddress: options.MetricsAddress},
	})
	if err != nil {
		return err
	}
	started := make(chan struct{})
	watch := func(ctx context.Context) error {
		if err := enforcer.Start(ctx); err != nil {
			return unlessEnded(ctx, err)
		}
		close(started)
		return webhook.Run(ctx)
	}
	lead := func(ctx context.Context) error {
		select {
		case <-started:
			logrus.WithField("dryRun", options.Controller.DryRun).Info("Leading")
			webhook.Claim()
			enforcer.Lead(ctx)
		case <-ctx.Done():
		}
		return nil
	}
	err = errors.Join(
		mgr.Add(everyReplica{watch}),
		mgr.Add(manager.RunnableFunc(lead)),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		// A Service sends the API server only to a pod that is ready, so a pod's own
		// probe leaves the second check out.
		mgr.AddReadyzCheck("serving", func(*http.Request) error { return webhook.Serving() }),
		mgr.AddReadyzCheck("called", func(r *http.Request) error { return webhook.Called(r.Context()) }),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
