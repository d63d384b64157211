// Package witness keeps an independent record of what happens on a cluster:
// every version of every workflow and step pod, with the time it was seen.
package witness

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

// Seen is one version of an object.
type Seen[T any] struct {
	At     time.Time
	Object *T
}

// History is the versions of one object, the oldest first.
type History[T any] []Seen[T]

// Last is the newest version.
func (h History[T]) Last() *T { return h[len(h)-1].Object }

// First finds the oldest version that passes the test.
func (h History[T]) First(test func(*T) bool) (Seen[T], bool) {
	if i := slices.IndexFunc(h, func(s Seen[T]) bool { return test(s.Object) }); i >= 0 {
		return h[i], true
	}
	return Seen[T]{}, false
}

// Run is what has been seen of a workflow.
type Run struct {
	// Workflow has its nodes unpacked.
	Workflow History[api.Workflow]
	// Pods is in the order of their creation.
	Pods []History[corev1.Pod]

	podIndex map[types.UID]int
}

// Witness watches a cluster.
type Witness struct {
	mu      sync.Mutex
	runs    map[types.NamespacedName]*Run
	changed map[types.NamespacedName]chan struct{}
}

// Start watches until ctx ends.
func Start(ctx context.Context, cluster *sandbox.Cluster) (*Witness, error) {
	w := &Witness{runs: map[types.NamespacedName]*Run{}, changed: map[types.NamespacedName]chan struct{}{}}
	pods := informers.NewSharedInformerFactoryWithOptions(cluster.Client, 0, informers.WithTweakListOptions(func(o *metav1.ListOptions) {
		o.LabelSelector = api.ArgoLabelWorkflow
	})).Core().V1().Pods().Informer()
	workflows := dynamicinformer.NewDynamicSharedInformerFactory(cluster.Dynamic, 0).ForResource(sandbox.Workflows).Informer()
	if err := errors.Join(follow(ctx, pods, w.sawPod), follow(ctx, workflows, w.sawWorkflow)); err != nil {
		return nil, err
	}
	return w, nil
}

func follow[T any](ctx context.Context, informer cache.SharedIndexInformer, saw func(time.Time, *T)) error {
	handle := func(object any) {
		if typed, ok := object.(*T); ok {
			saw(time.Now(), typed)
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }}); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return ctx.Err()
	}
	return nil
}

func (w *Witness) sawPod(at time.Time, pod *corev1.Pod) {
	w.note(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Labels[api.ArgoLabelWorkflow]}, func(run *Run) {
		i, known := run.podIndex[pod.UID]
		if !known {
			i, run.podIndex[pod.UID] = len(run.Pods), len(run.Pods)
			run.Pods = append(run.Pods, nil)
		}
		run.Pods[i] = append(run.Pods[i], Seen[corev1.Pod]{at, pod})
	})
}

func (w *Witness) sawWorkflow(at time.Time, object *unstructured.Unstructured) {
	workflow := new(api.Workflow)
	data, err := object.MarshalJSON()
	if err != nil || json.Unmarshal(data, workflow) != nil || workflow.Status.Unpack() != nil {
		return // Tests make such workflows on purpose.
	}
	w.note(types.NamespacedName{Namespace: workflow.Namespace, Name: workflow.Name}, func(run *Run) {
		run.Workflow = append(run.Workflow, Seen[api.Workflow]{at, workflow})
	})
}

func (w *Witness) note(name types.NamespacedName, add func(*Run)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs[name] == nil {
		w.runs[name] = &Run{podIndex: map[types.UID]int{}}
	}
	add(w.runs[name])
	if changed := w.changed[name]; changed != nil {
		close(changed)
		delete(w.changed, name)
	}
}

// Await gives what has been seen of a workflow, as soon as that passes the test.
// If ctx ends first it gives what there is, with an error.
func (w *Witness) Await(ctx context.Context, namespace, workflow string, test func(Run) bool) (Run, error) {
	name := types.NamespacedName{Namespace: namespace, Name: workflow}
	for {
		var run Run
		w.mu.Lock()
		if seen := w.runs[name]; seen != nil {
			run = Run{Workflow: seen.Workflow, Pods: slices.Clone(seen.Pods)}
		}
		if w.changed[name] == nil {
			w.changed[name] = make(chan struct{})
		}
		changed := w.changed[name]
		w.mu.Unlock()
		if len(run.Workflow) > 0 && test(run) {
			return run, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return run, ctx.Err()
		}
	}
}
