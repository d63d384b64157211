package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

const namespace = "bench"

// argoSettings are the ways to run Argo. Our controller is told the same delay.
var argoSettings = map[string]struct {
	args  []string
	delay time.Duration
}{
	"defaults": {nil, 10 * time.Second},
	"raised":   {[]string{"--qps=500", "--burst=1000"}, 10 * time.Second},
	"tuned":    {[]string{"--qps=500", "--burst=1000"}, 2 * time.Second},
}

// rig is a new cluster with one simulated node, Argo, and perhaps our controller.
type rig struct {
	*sandbox.Cluster
	*watcher
	argo *sandbox.Argo
	// timeouts is nil for stock Argo.
	timeouts      *sandbox.Timeouts
	folder, pprof string
}

// withRig runs some work on a rig, and removes it.
func withRig(ctx context.Context, setting, side string, work func(context.Context, *rig) error) error {
	options, ok := argoSettings[setting]
	if !ok {
		return fmt.Errorf("-argo: there is no %q", setting)
	}
	folder, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	r := &rig{folder: folder}
	audit, err := r.auditArgs()
	if err != nil {
		return err
	}
	if r.Cluster, err = sandbox.Start(ctx, sandbox.Options{APIServerArgs: audit}); err != nil {
		return err
	}
	defer r.Stop()
	// The watches end before their server.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err = r.AddNode(ctx, sandbox.NodeOptions{Capacity: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1M")}})
	if err = errors.Join(err, r.CreateNamespace(ctx, namespace)); err != nil {
		return err
	}
	if r.argo, err = r.StartArgo(ctx, sandbox.ArgoOptions{Args: options.args, Env: []string{"DEFAULT_REQUEUE_TIME=" + options.delay.String()}}); err != nil {
		return err
	}
	if side == "ours" {
		port, err := sandbox.FreePort()
		if err != nil {
			return err
		}
		r.pprof = fmt.Sprintf("127.0.0.1:%d", port)
		if r.timeouts, err = r.StartTimeouts(ctx, sandbox.TimeoutsOptions{Args: []string{"--argo-requeue-time", options.delay.String(), "--pprof-address", r.pprof}}); err != nil {
			return err
		}
	}
	if r.watcher, err = watch(ctx, r.Cluster); err != nil {
		return err
	}
	return work(ctx, r)
}

func parse(kind, body string) (*unstructured.Unstructured, error) {
	object := new(unstructured.Unstructured)
	return object, yaml.Unmarshal([]byte("apiVersion: argoproj.io/v1alpha1\nkind: "+kind+"\n"+body), object)
}

// create makes objects named PREFIX-0 and so on, so many a second.
func (r *rig) create(ctx context.Context, resource schema.GroupVersionResource, kind, prefix, body string, count int, perSecond rate.Limit) error {
	object, err := parse(kind, body)
	if err != nil {
		return err
	}
	pace := rate.NewLimiter(perSecond, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for i := 0; i < count && pace.Wait(ctx) == nil; i++ {
		group.Go(func() error {
			named := object.DeepCopy()
			named.SetName(fmt.Sprintf("%s-%d", prefix, i))
			_, err := r.Dynamic.Resource(resource).Namespace(cmp.Or(named.GetNamespace(), namespace)).Create(ctx, named, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

func (r *rig) submit(ctx context.Context, prefix, body string, count int, perSecond rate.Limit) error {
	return r.create(ctx, sandbox.Workflows, "Workflow", prefix, body, count, perSecond)
}
