package controller

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/templates"
)

type storedObject = object[api.Stored]

// library finds WorkflowTemplates and ClusterWorkflowTemplates in the informers' caches.
type library struct {
	argo             argoClient
	clusterTemplates bool

	mu sync.RWMutex
	// stores is by namespace, and has the cluster's templates under clusterStore.
	stores map[string]cache.Store
}

const clusterStore = "/"

var (
	errNotFound  = errors.New("not found")
	errNoCluster = errors.New("the controller runs with --cluster-templates=false")
)

func (l *library) start(ctx context.Context, argo argoClient, namespaces []string) (checkers []cache.DoneChecker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	watch := func(key, resource, namespace string) {
		store, checker := informer[*storedObject, *storedObject]{source: listWatch(argo, resource, namespace, "", decode[api.Stored]), example: &storedObject{}}.start(ctx)
		l.stores[key], checkers = store, append(checkers, checker)
	}
	for _, namespace := range namespaces {
		watch(namespace, "workflowtemplates", namespace)
	}
	if l.clusterTemplates {
		watch(clusterStore, "clusterworkflowtemplates", "")
	}
	return checkers
}

// Find answers from memory.
func (l *library) Find(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error) {
	l.mu.RLock()
	store, key := l.stores[namespace], namespace+"/"+ref.Name
	if ref.ClusterScope {
		store, key = l.stores[clusterStore], ref.Name
	} else if store == nil {
		store = l.stores[metav1.NamespaceAll]
	}
	l.mu.RUnlock()
	if store == nil {
		return nil, errNoCluster
	}
	item, found, _ := store.GetByKey(key)
	if !found {
		return nil, errNotFound
	}
	return as[*storedObject](item).value, as[*storedObject](item).err
}

func (l *library) fetch(ctx context.Context, namespace string, ref api.WorkflowTemplateRef, accept string) (*api.Stored, error) {
	resource := "workflowtemplates"
	if ref.ClusterScope {
		if resource, namespace = "clusterworkflowtemplates", ""; !l.clusterTemplates {
			return nil, errNoCluster
		}
	}
	data, err := l.argo.get(ctx, resource, namespace, ref.Name, accept)
	if apierrors.IsNotFound(err) {
		return nil, errNotFound
	} else if err != nil {
		return nil, err
	}
	stored := decode[api.Stored](data)
	return stored.value, stored.err
}

type libraryFunc func(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error)

func (f libraryFunc) Find(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error) {
	return f(namespace, ref)
}

// Rewrite takes over the limits of a Workflow that is being created.
//
// A template that was edited an instant ago may not have reached the cache, and
// Argo would run our copy of the old one. So an outcome that rests on templates
// stands only once their versions have been confirmed.
func (c *Controller) Rewrite(ctx context.Context, workflow *api.Workflow) templates.Takeover {
	if c.podsIn(workflow.Namespace) == nil {
		// An upgrade that adds a namespace sends its workflows to the old replicas too.
		return templates.Takeover{}
	}
	settings := c.Settings()
	rewrite := func(find libraryFunc) templates.Takeover {
		env := templates.Env{Library: find, Argo: settings.Argo, Configs: []*api.Config{settings.History.Current()}}
		return templates.Resolve(workflow, env).Rewrite()
	}
	used := map[api.WorkflowTemplateRef]*api.Stored{}
	takeover := rewrite(func(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error) {
		stored, err := c.library.Find(namespace, ref)
		used[ref] = stored
		return stored, err
	})
	if len(takeover.Patch)+len(takeover.Problems) == 0 && takeover.Obstacle != templates.ObstacleReference {
		return takeover
	}
	var group errgroup.Group
	group.SetLimit(stopWorkers)
	for ref, cached := range used {
		group.Go(func() error {
			live, err := c.library.fetch(ctx, workflow.Namespace, ref, acceptMetadata)
			if err == nil && (cached == nil || cached.ResourceVersion != live.ResourceVersion) {
				return errors.New("stale")
			}
			if cached == nil {
				return nil
			}
			return err
		})
	}
	if group.Wait() == nil {
		return takeover
	}
	return rewrite(func(namespace string, ref api.WorkflowTemplateRef) (*api.Stored, error) {
		return c.library.fetch(ctx, namespace, ref, acceptJSON)
	})
}
