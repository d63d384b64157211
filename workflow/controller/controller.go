package controller

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/argo-timeouts/argo-timeouts/workflow/controller/serverclock"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// Options configures a Controller.
type Options struct {
	// Namespace is the controller's own, where it keeps its history.
	Namespace string
	// ArgoNamespace and ArgoConfigMap name the config of the Argo that is served.
	ArgoNamespace, ArgoConfigMap string
	// Namespaces holds the namespaces to serve, or nothing for all.
	Namespaces []string
	// ClusterTemplates says that ClusterWorkflowTemplates may be read.
	ClusterTemplates bool
	// ConfigFile is our config, or empty for none.
	ConfigFile string
	DryRun     bool
	// ArgoDelay is Argo's DEFAULT_REQUEUE_TIME, or 0 never to wake Argo early.
	ArgoDelay time.Duration
	// QPS and Burst bound the requests that stop steps, and apart from them the
	// webhook's. All other requests share a bound of half as many.
	QPS   float32
	Burst int
}

// Controller enforces the limits of the workflows of one Argo.
type Controller struct {
	options Options
	clock   *serverclock.Clock
	// urgent is the client for stopping steps, and client the one for all else.
	urgent, client kubernetes.Interface
	metrics        *metrics

	settings  *settingsKeeper
	library   *library
	pods      map[string]cache.Indexer
	hosts     hostSet
	unpacking queue

	mu        sync.RWMutex
	workflows map[types.UID]*tracked

	// Every replica keeps the clocks, so that any can take over. Only the leader decides.
	leading              atomic.Bool
	stops, wakes, chores queue
	rush                 rush
}

// tracked is a workflow that the controller follows.
type tracked struct {
	namespace, name string
	uid             types.UID
	// closed says that the workflow has left the watch. The controller's lock guards it.
	closed bool

	mu    sync.Mutex
	state *steps.Workflow
	// packed is a version whose nodes are yet to be unpacked.
	packed      *workflowObject
	packedSight steps.Sight
	// unreadable is why the last version could not be read, and warned says that we have said so.
	unreadable error
	warned     bool
	reports    []steps.Report
}

// New makes a controller. It makes no request.
func New(config *rest.Config, options Options) (*Controller, error) {
	c := &Controller{
		options: options, clock: &serverclock.Clock{}, workflows: map[types.UID]*tracked{}, pods: map[string]cache.Indexer{},
		stops: newQueue(), wakes: newQueue(), chores: newQueue(), unpacking: newQueue(),
	}
	limited := func(share float32) *rest.Config {
		config := rest.CopyConfig(config)
		config.Wrap(c.clock.Wrap)
		config.ContentType = runtime.ContentTypeProtobuf
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(options.QPS*share, max(1, int(float32(options.Burst)*share)))
		return config
	}
	var err error
	if c.urgent, err = kubernetes.NewForConfig(limited(1)); err != nil {
		return nil, err
	}
	if c.client, err = kubernetes.NewForConfig(limited(0.5)); err != nil {
		return nil, err
	}
	// However many workflows are submitted, they take nothing from the stops.
	if c.library, err = newLibrary(limited(1), options.ClusterTemplates); err != nil {
		return nil, err
	}
	c.metrics = newMetrics(c)
	c.settings = &settingsKeeper{controller: c}
	return c, c.settings.loadFile()
}

// Client is a client for work that can wait.
func (c *Controller) Client() kubernetes.Interface { return c.client }

// Offset relates the API server's clock to ours.
func (c *Controller) Offset() serverclock.Offset { return c.clock.Offset() }

// HostLost reports whether a Kubernetes node is gone or not Ready.
func (c *Controller) HostLost(name string) bool { return c.hosts.lost(name) }

// Settings gives the settings in force.
func (c *Controller) Settings() *steps.Settings { return c.settings.current.Load() }

// HoldsBack reports whether a pod is a daemon's that has yet to be ready for its min-ready.
func (c *Controller) HoldsBack(pod *steps.Pod) bool {
	t := c.find(pod.Owner)
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state.HoldsBack(pod)
}

// Start fills the caches, and keeps them so until ctx ends.
func (c *Controller) Start(ctx context.Context) error {
	err := persist(ctx, "reading the API server's clock", func() error { return c.clock.Calibrate(ctx, c.client.CoreV1().RESTClient()) })
	if err != nil {
		return err
	}
	if err := c.settings.start(ctx); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	go c.unpacking.run(ctx, 1, c.unpack)
	return c.watch(ctx)
}

// The most requests that are under way at once for stops, for waking Argo, and for other
// writes. A wake passes other people's webhooks on pods, which must hold up no stop.
const (
	stopWorkers  = 16
	wakeWorkers  = 8
	choreWorkers = 4
)

// Lead enforces limits until ctx ends. Start must have returned.
func (c *Controller) Lead(ctx context.Context) {
	c.leading.Store(true)
	c.reconsiderAll()
	c.chores.gate = c.rush.giveWay
	var others sync.WaitGroup
	others.Go(func() { c.chores.run(ctx, choreWorkers, c.chore) })
	others.Go(func() { c.wakes.run(ctx, wakeWorkers, c.wake) })
	c.stops.run(ctx, stopWorkers, c.enforce)
	others.Wait()
	c.flush(context.WithoutCancel(ctx))
}

func (c *Controller) find(uid types.UID) *tracked {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.workflows[uid]
}

func (c *Controller) all() []*tracked {
	c.mu.RLock()
	defer c.mu.RUnlock()
	list := make([]*tracked, 0, len(c.workflows))
	for _, t := range c.workflows {
		list = append(list, t)
	}
	return list
}

func (c *Controller) reconsiderAll() {
	for _, t := range c.all() {
		c.update(t, (*steps.Workflow).Live)
	}
}

// update changes what is known of a workflow, and queues the steps that the change names.
func (c *Controller) update(t *tracked, change func(*steps.Workflow) []string) {
	t.mu.Lock()
	ids := change(t.state)
	unsettled, size := t.state.Unsettled(), t.state.Size()
	t.mu.Unlock()
	if !c.leading.Load() {
		return
	}
	for _, id := range ids {
		c.stops.Add(task{workflow: t, job: jobStep, step: id})
	}
	if unsettled {
		// A plan goes through the whole workflow, so in a large one it waits for the changes that follow.
		c.stops.AddAfter(task{workflow: t, job: jobPlan}, time.Duration(size/100)*5*time.Millisecond)
	}
}
