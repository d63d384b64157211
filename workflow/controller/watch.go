package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

const byOwner = "owner"

func (c *Controller) namespaces() []string {
	if len(c.options.Namespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return c.options.Namespaces
}

// watch starts the informers in the order that steps needs, and waits for each.
func (c *Controller) watch(ctx context.Context) error {
	core := c.client.CoreV1().RESTClient()
	argo := argoClient{core}
	checkers := c.library.start(ctx, argo, c.namespaces())
	for _, namespace := range c.namespaces() {
		store, checker := informer[*corev1.Pod, *steps.Pod]{
			source: selected(core, "pods", namespace, steps.PodSelector, ""), example: &corev1.Pod{}, slim: steps.NewPod,
			indexers: cache.Indexers{byOwner: func(pod any) ([]string, error) { return []string{string(as[*steps.Pod](pod).Owner)}, nil }},
			set:      c.setPod, remove: c.removePod,
		}.start(ctx)
		c.pods[namespace], checkers = as[cache.Indexer](store), append(checkers, checker)
	}
	if err := synced(ctx, append(checkers, c.watchHosts(ctx))...); err != nil {
		return err
	}

	checkers = nil
	for _, namespace := range c.namespaces() {
		_, checker := informer[*workflowObject, *workflowObject]{
			source: listWatch(argo, "workflows", namespace, api.ArgoLabelCompleted+"!=true", decode[api.Workflow]), example: &workflowObject{},
			set: c.setWorkflow, remove: c.removeWorkflow,
		}.start(ctx)
		checkers = append(checkers, checker)
	}
	if err := synced(ctx, checkers...); err != nil {
		return err
	}

	checkers = nil
	for _, namespace := range c.namespaces() {
		_, checker := informer[*corev1.Event, *steps.Hint]{
			source: selected(core, "events", namespace, "", steps.EventSelector), example: &corev1.Event{}, slim: steps.NewHint, set: c.setHint,
		}.start(ctx)
		checkers = append(checkers, checker)
	}
	return synced(ctx, checkers...)
}

func (c *Controller) podsIn(namespace string) cache.Indexer {
	if pods, ok := c.pods[namespace]; ok {
		return pods
	}
	return c.pods[metav1.NamespaceAll]
}

// owner is the workflow that a pod is a step of, or nil.
func (c *Controller) owner(pod *steps.Pod) *tracked {
	if t := c.find(pod.Owner); t != nil && t.namespace == pod.Namespace {
		return t
	}
	return nil
}

func (c *Controller) setPod(pod *steps.Pod, replaced **steps.Pod, sight steps.Sight) {
	if replaced != nil && ((*replaced).UID != pod.UID || (*replaced).Owner != pod.Owner) {
		c.removePod(*replaced)
	}
	if t := c.owner(pod); t != nil {
		c.update(t, func(w *steps.Workflow) []string { return w.SetPod(pod, sight) })
	}
}

func (c *Controller) removePod(pod *steps.Pod) {
	if t := c.owner(pod); t != nil {
		c.update(t, func(w *steps.Workflow) []string { return w.DeletePod(pod, time.Now()) })
	}
}

func (c *Controller) setHint(hint *steps.Hint, replaced **steps.Hint, sight steps.Sight) {
	if hint.PodName == "" || replaced != nil && (*replaced).ResourceVersion == hint.ResourceVersion {
		return
	}
	object, found, _ := c.podsIn(hint.Namespace).GetByKey(hint.Namespace + "/" + hint.PodName)
	if !found {
		return
	}
	pod := as[*steps.Pod](object)
	if t := c.owner(pod); t != nil {
		c.update(t, func(w *steps.Workflow) []string { return w.Hint(pod, hint, sight) })
	}
}

func (c *Controller) setWorkflow(object *workflowObject, replaced **workflowObject, sight steps.Sight) {
	if replaced != nil && (*replaced).UID != object.UID {
		c.removeWorkflow(*replaced)
	}
	if !c.Settings().Argo.Serves(&object.ObjectMeta) {
		c.removeWorkflow(object)
		return
	}
	c.mu.Lock()
	t := c.workflows[object.UID]
	fresh := t == nil || t.closed
	if fresh {
		t = &tracked{namespace: object.Namespace, name: object.Name, uid: object.UID, state: steps.New(c)}
		c.workflows[t.uid] = t
	}
	c.mu.Unlock()
	if fresh {
		c.update(t, func(w *steps.Workflow) []string {
			pods, _ := c.podsIn(t.namespace).ByIndex(byOwner, string(t.uid))
			for _, object := range pods {
				if pod := as[*steps.Pod](object); pod.Namespace == t.namespace {
					w.SetPod(pod, sight)
				}
			}
			return nil
		})
	}
	c.load(t, object, sight)
}

// load takes in a version of a workflow. Compressed nodes are unpacked on the
// side, so that a large workflow holds up no other.
func (c *Controller) load(t *tracked, object *workflowObject, sight steps.Sight) {
	if object.err != nil || object.value.Status.CompressedNodes == "" {
		c.take(t, object.value, false, object.err, sight)
		return
	}
	t.mu.Lock()
	if t.packed == nil || t.packedSight.Witnessed {
		t.packedSight = sight
	}
	t.packed, t.packedSight.Now = object, sight.Now
	t.mu.Unlock()
	c.unpacking.Add(task{workflow: t, job: jobUnpack})
}

func (c *Controller) unpack(_ context.Context, task task) error {
	t := task.workflow
	t.mu.Lock()
	object, sight := t.packed, t.packedSight
	t.packed = nil
	t.mu.Unlock()
	if object != nil {
		workflow := *object.value
		err := workflow.Status.Unpack()
		c.take(t, &workflow, true, err, sight)
	}
	return nil
}

func (c *Controller) take(t *tracked, workflow *api.Workflow, compressed bool, unreadable error, sight steps.Sight) {
	c.update(t, func(w *steps.Workflow) []string {
		recovered := t.unreadable != nil
		if t.unreadable = unreadable; unreadable != nil {
			return []string{""}
		}
		if changed := w.Set(workflow, compressed, sight); !recovered {
			return changed
		}
		return w.Live()
	})
}

// linger is how long a finished workflow is remembered, for what is seen of its pods later.
const linger = 30 * time.Second

func (c *Controller) removeWorkflow(object *workflowObject) {
	c.mu.Lock()
	t := c.workflows[object.UID]
	if t == nil || t.closed {
		c.mu.Unlock()
		return
	}
	t.closed = true
	c.mu.Unlock()
	c.update(t, (*steps.Workflow).Close)
	time.AfterFunc(linger, func() {
		c.mu.Lock()
		if c.workflows[t.uid] == t {
			delete(c.workflows, t.uid)
		}
		c.mu.Unlock()
		// Timers cannot be cancelled, and keep t for as long as they run.
		t.mu.Lock()
		defer t.mu.Unlock()
		if !c.leading.Load() || !t.state.Unsaved() {
			t.state = steps.New(c)
		}
	})
}
