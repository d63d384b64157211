package controller

import (
	"context"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

type job uint8

const (
	jobStep job = iota
	jobPlan
	jobRecord
	jobReport
	jobOutputs
	jobUnpack
	jobWake
)

// task is one thing to do for a workflow, or for one of its steps.
type task struct {
	workflow *tracked
	job      job
	step     string
	// touch is the write of a jobWake.
	touch *steps.PodWrite
}

// queue is client-go's delaying queue, with namespaces taking turns.
type queue struct {
	workqueue.TypedRateLimitingInterface[task]
	// gate, if it is set, is passed before each task.
	gate func(context.Context)
}

func newQueue() queue {
	base := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[task]{Queue: &turns{waiting: map[string][]task{}}})
	return queue{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[task](5*time.Millisecond, 2*time.Second),
		workqueue.TypedRateLimitingQueueConfig[task]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[task]{Queue: base}),
		})}
}

// requestTimeout bounds one task, so that a request which hangs is tried again.
const requestTimeout = 15 * time.Second

// run does tasks until ctx ends. One that fails is tried again with backoff.
func (q queue) run(ctx context.Context, workers int, do func(context.Context, task) error) {
	context.AfterFunc(ctx, q.ShutDown)
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for q.next(ctx, do) {
			}
		})
	}
	group.Wait()
}

func (q queue) next(ctx context.Context, do func(context.Context, task) error) bool {
	t, closed := q.Get()
	if closed {
		return false
	}
	defer q.Done(t)
	if q.gate != nil {
		q.gate(ctx)
	}
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := do(bounded, t)
	if err == nil || ctx.Err() != nil {
		q.Forget(t)
		return ctx.Err() == nil
	}
	// A conflict is the normal end of a race, and a lasting fault is told of ever less often.
	if tries := q.NumRequeues(t); tries&(tries-1) == 0 && (tries > 4 || !apierrors.IsConflict(err)) {
		t.workflow.log().WithError(err).WithField("tries", tries+1).Warn("A write failed and will be tried again")
	}
	q.AddRateLimited(t)
	return true
}

// turns hands out the tasks of one namespace after another, so that a flood in
// one delays the others by one task each.
type turns struct {
	order   []string
	waiting map[string][]task
	length  int
}

func (*turns) Touch(task) {}

func (q *turns) Len() int { return q.length }

func (q *turns) Push(t task) {
	namespace := t.workflow.namespace
	if len(q.waiting[namespace]) == 0 {
		q.order = append(q.order, namespace)
	}
	q.waiting[namespace] = append(q.waiting[namespace], t)
	q.length++
}

func (q *turns) Pop() task {
	namespace := q.order[0]
	q.order = q.order[1:]
	tasks := q.waiting[namespace]
	t := tasks[0]
	if tasks[0] = (task{}); len(tasks) == 1 {
		delete(q.waiting, namespace)
	} else {
		q.waiting[namespace], q.order = tasks[1:], append(q.order, namespace)
	}
	q.length--
	return t
}

// persist tries something until it works or ctx ends.
func persist(ctx context.Context, what string, try func() error) error {
	delay := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 8, Cap: 5 * time.Second}.DelayFunc()
	return delay.Until(ctx, true, true, func(context.Context) (bool, error) {
		err := try()
		if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) {
			logrus.WithError(err).Warnf("Failed at %s; trying again", what)
		}
		return err == nil, nil
	})
}

func (t *tracked) log() *logrus.Entry {
	return logrus.WithFields(logrus.Fields{"namespace": t.namespace, "workflow": t.name})
}
