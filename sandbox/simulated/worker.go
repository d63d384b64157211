package simulated

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// repairPeriod is how often a kubelet compares each pod's status in the API with its own.
	repairPeriod = 10 * time.Second
	// retryDelay follows a failed request.
	retryDelay = 500 * time.Millisecond
)

// A worker connects one simulated pod to the API server.
//
// Like a kubelet, it syncs the pod when its spec or metadata change or a container does something,
// but not when only its status changes. So a foreign status is overwritten at the next repair,
// unless a sync sees it first.
type worker struct {
	node   *Node
	latest atomic.Pointer[corev1.Pod] // From the watch.
	resync atomic.Bool                // Sync even if the pod has not changed.
	wake   chan struct{}
	cancel context.CancelFunc

	mu       sync.Mutex // Held during a pass, and to signal a container.
	pod      *pod
	syncAt   alarm
	repairAt alarm
	unsent   bool        // The pod's status has not reached the API server.
	written  *corev1.Pod // Our last write's result, until the watch has caught up.
	outdated string      // The resourceVersion that this write replaced.
}

func (w *worker) run(ctx context.Context) {
	timer := time.NewTimer(0)
	timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		case <-timer.C:
		}
		if w.node.dead.Load() {
			continue
		}
		w.node.syncs <- struct{}{}
		next := w.pass(ctx, time.Now())
		<-w.node.syncs
		if timer.Stop(); next.isSet() {
			timer.Reset(time.Until(next.at))
		}
	}
}

// pass does what is due, and returns when to come back.
func (w *worker) pass(ctx context.Context, now time.Time) alarm {
	w.mu.Lock()
	defer w.mu.Unlock()
	object := w.current()
	if w.pod == nil {
		w.pod = newPod(w.node, object, now)
		w.resync.Store(true)
	}
	if w.resync.Swap(false) || w.syncAt.isDue(now) || specOrMetadataChanged(w.pod.object, object) {
		w.syncAt = w.pod.sync(ctx, object, now)
		w.unsent = true
	}
	if w.repairAt.isDue(now) {
		w.repairAt, w.unsent = alarm{}, true
	}

	next := w.syncAt
	if err := w.report(ctx, object, now); err != nil {
		next.set(now.Add(retryDelay))
	}
	next.set(w.repairAt.at)
	return next
}

func (w *worker) current() *corev1.Pod {
	object := w.latest.Load()
	if object.ResourceVersion == w.outdated {
		return w.written
	}
	w.written, w.outdated = nil, ""
	return object
}

// report writes the status if it is unsent, and removes a deleted pod once it has ended.
func (w *worker) report(ctx context.Context, object *corev1.Pod, now time.Time) error {
	pods := w.node.client.CoreV1().Pods(object.Namespace)
	switch status := w.pod.mergedStatus(object); {
	case equality.Semantic.DeepEqual(status, object.Status):
	case w.unsent:
		update := *object
		update.Status = status
		written, err := pods.UpdateStatus(ctx, &update, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
		if w.written = written; w.outdated == "" {
			w.outdated = object.ResourceVersion
		}
	default:
		w.repairAt.set(now.Add(repairPeriod - now.Sub(w.node.booted)%repairPeriod))
	}
	w.unsent = false

	grace := object.DeletionGracePeriodSeconds
	if grace == nil || *grace == 0 || !w.pod.ended {
		return nil
	}
	err := pods.Delete(ctx, object.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(object.UID)),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func specOrMetadataChanged(old, pod *corev1.Pod) bool {
	return !maps.Equal(old.Labels, pod.Labels) ||
		!maps.Equal(old.Annotations, pod.Annotations) ||
		!old.DeletionTimestamp.Equal(pod.DeletionTimestamp) ||
		!equality.Semantic.DeepEqual(old.Spec, pod.Spec)
}
