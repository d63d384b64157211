package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/argo-timeouts/argo-timeouts/workflow/controller/steps"
)

// hostSet holds the Kubernetes nodes that are not lost.
type hostSet struct {
	mu    sync.RWMutex
	alive map[string]bool
}

func (h *hostSet) lost(name string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return !h.alive[name]
}

// set reports whether the node's state has changed.
func (h *hostSet) set(name string, lost bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.alive == nil {
		h.alive = map[string]bool{}
	}
	changed := h.alive[name] == lost
	if h.alive[name] = true; lost {
		delete(h.alive, name)
	}
	return changed
}

type host struct {
	metav1.ObjectMeta
	lost bool
}

func (c *Controller) watchHosts(ctx context.Context) cache.DoneChecker {
	_, checker := informer[*corev1.Node, *host]{
		source: selected(c.client.CoreV1().RESTClient(), "nodes", "", "", ""), example: &corev1.Node{},
		slim: func(node *corev1.Node) *host {
			return &host{ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion}, lost: steps.NodeLost(node)}
		},
		set: func(h *host, _ **host, sight steps.Sight) {
			if sight.Witnessed {
				c.setHost(h.Name, h.lost)
			} else {
				c.hosts.set(h.Name, h.lost)
			}
		},
		remove: func(h *host) { c.setHost(h.Name, true) },
	}.start(ctx)
	return checker
}

func (c *Controller) setHost(name string, lost bool) {
	if !c.hosts.set(name, lost) {
		return
	}
	for _, pods := range c.pods {
		for _, object := range pods.List() {
			if pod := as[*steps.Pod](object); pod.Host == name {
				if t := c.owner(pod); t != nil {
					c.update(t, func(w *steps.Workflow) []string { return w.HostChanged(pod, time.Now()) })
				}
			}
		}
	}
}
