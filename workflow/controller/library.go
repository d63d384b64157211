package controller

import (
	"context"
	"errors"
	"iter"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/argo-timeouts/argo-timeouts/api"
)

type (
	storedObject = object[api.Stored]
	templateRef  = api.WorkflowTemplateRef
)

// library finds WorkflowTemplates and ClusterWorkflowTemplates in the informers' caches,
// or asks the API server for them.
type library struct {
	argo             argoClient
	metadata         metadata.Interface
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

func newLibrary(config *rest.Config, clusterTemplates bool) (*library, error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	l := &library{argo: argoClient{client.CoreV1().RESTClient()}, clusterTemplates: clusterTemplates, stores: map[string]cache.Store{}}
	l.metadata, err = metadata.NewForConfig(config)
	return l, err
}

func (l *library) start(ctx context.Context, argo argoClient, namespaces []string) (checkers []cache.DoneChecker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	watch := func(key string, clusterScope bool) {
		if resource, namespace, ok := l.place(key, clusterScope); ok {
			store, checker := informer[*storedObject, *storedObject]{source: listWatch(argo, resource, namespace, "", decode[api.Stored]), example: &storedObject{}}.start(ctx)
			l.stores[key], checkers = store, append(checkers, checker)
		}
	}
	for _, namespace := range namespaces {
		watch(namespace, false)
	}
	watch(clusterStore, true)
	return checkers
}

// Find answers from memory.
func (l *library) Find(namespace string, ref templateRef) (*api.Stored, error) {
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

// place is where a reference from the given namespace points. It is false if that may not be read.
func (l *library) place(namespace string, clusterScope bool) (resource, in string, ok bool) {
	if clusterScope {
		return "clusterworkflowtemplates", metav1.NamespaceNone, l.clusterTemplates
	}
	return "workflowtemplates", namespace, true
}

// fetch asks the API server.
func (l *library) fetch(ctx context.Context, namespace string, ref templateRef) (*api.Stored, error) {
	resource, namespace, ok := l.place(namespace, ref.ClusterScope)
	if !ok {
		return nil, errNoCluster
	}
	data, err := l.argo.get(ctx, resource, namespace, ref.Name)
	if apierrors.IsNotFound(err) {
		return nil, errNotFound
	} else if err != nil {
		return nil, err
	}
	stored := decode[api.Stored](data)
	return stored.value, stored.err
}

// maxGets is the most templates that are asked for one by one. A list is one request, but
// holds the whole namespace, and the API server may take 100 ms to be sure that it is current.
const maxGets = 16

// versions asks the API server for the resourceVersions of templates. It leaves out any
// that is missing or cannot be read.
func (l *library) versions(ctx context.Context, namespace string, refs iter.Seq[templateRef]) map[templateRef]string {
	namesByScope := map[bool][]string{}
	for ref := range refs {
		namesByScope[ref.ClusterScope] = append(namesByScope[ref.ClusterScope], ref.Name)
	}
	var mu sync.Mutex
	var requests sync.WaitGroup
	versions := map[templateRef]string{}
	for clusterScope, names := range namesByScope {
		resource, namespace, ok := l.place(namespace, clusterScope)
		if !ok {
			continue
		}
		client := l.metadata.Resource(argoAPI.WithResource(resource)).Namespace(namespace)
		note := func(objects ...metav1.PartialObjectMetadata) {
			mu.Lock()
			defer mu.Unlock()
			for i := range objects {
				versions[templateRef{Name: objects[i].Name, ClusterScope: clusterScope}] = objects[i].ResourceVersion
			}
		}
		if len(names) > maxGets {
			requests.Go(func() {
				if list, err := client.List(ctx, metav1.ListOptions{}); err == nil {
					note(list.Items...)
				}
			})
			continue
		}
		for _, name := range names {
			requests.Go(func() {
				if object, err := client.Get(ctx, name, metav1.GetOptions{}); err == nil {
					note(*object)
				}
			})
		}
	}
	requests.Wait()
	return versions
}
