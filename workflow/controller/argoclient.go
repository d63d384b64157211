package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// argoClient reaches Argo's resources as JSON, which it decodes straight into the slim types.
type argoClient struct{ rest.Interface }

var argoAPI = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}

const (
	acceptJSON     = runtime.ContentTypeJSON
	acceptMetadata = runtime.ContentTypeJSON + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

func (a argoClient) request(verb, resource, namespace, accept string) *rest.Request {
	return a.Verb(verb).AbsPath("/apis", argoAPI.Group, argoAPI.Version).NamespaceIfScoped(namespace, namespace != "").Resource(resource).SetHeader("Accept", accept)
}

// body is a reply's body. Unlike Result.Raw, it gives the server's own error.
func body(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func (a argoClient) get(ctx context.Context, resource, namespace, name string) ([]byte, error) {
	return body(a.request("GET", resource, namespace, acceptJSON).Name(name).Do(ctx))
}

func (a argoClient) patch(ctx context.Context, resource, namespace, name, accept string, kind types.PatchType, patch []byte) ([]byte, error) {
	return body(a.request("PATCH", resource, namespace, accept).Name(name).SetHeader("Content-Type", string(kind)).Body(patch).Do(ctx))
}

// object is one of Argo's objects. One that cannot be read still has its
// metadata, so that it spoils neither a list nor a watch.
type object[T any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	value *T
	err   error
}

type workflowObject = object[api.Workflow]

// DeepCopyObject shares the value, which nothing changes.
func (o *object[T]) DeepCopyObject() runtime.Object {
	clone := *o
	return &clone
}

func decode[T any, P interface {
	*T
	metav1.ObjectMetaAccessor
}](data []byte) *object[T] {
	o := &object[T]{value: new(T)}
	meta := P(o.value).GetObjectMeta()
	if o.err = json.Unmarshal(data, o.value); o.err != nil {
		var partial metav1.PartialObjectMetadata
		_ = json.Unmarshal(data, &partial) // The API server has checked the metadata.
		meta, o.value = &partial, nil
	}
	// The annotations tell the end of a watch's initial objects.
	o.ObjectMeta = metav1.ObjectMeta{
		Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: meta.GetUID(), ResourceVersion: meta.GetResourceVersion(),
		Labels: meta.GetLabels(), Annotations: meta.GetAnnotations(),
	}
	return o
}

type objectList[T any] struct {
	metav1.TypeMeta
	metav1.ListMeta
	Items []*object[T]
}

func (l *objectList[T]) DeepCopyObject() runtime.Object {
	clone := *l
	return &clone
}

func listWatch[T any](a argoClient, resource, namespace, labelSelector string, read func([]byte) *object[T]) *cache.ListWatch {
	request := func(options metav1.ListOptions) *rest.Request {
		options.LabelSelector = labelSelector
		return a.request("GET", resource, namespace, acceptJSON).VersionedParams(&options, scheme.ParameterCodec)
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			data, err := body(request(options).Do(ctx))
			if err != nil {
				return nil, err
			}
			var raw struct {
				Metadata metav1.ListMeta   `json:"metadata"`
				Items    []json.RawMessage `json:"items"`
			}
			if err := json.Unmarshal(data, &raw); err != nil {
				return nil, fmt.Errorf("list of %s: %w", resource, err)
			}
			list := &objectList[T]{ListMeta: raw.Metadata}
			for _, item := range raw.Items {
				list.Items = append(list.Items, read(item))
			}
			return list, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			stream, err := request(options).Stream(ctx)
			if err != nil {
				return nil, err
			}
			decoder := &eventDecoder[T]{stream: stream, json: json.NewDecoder(stream), read: read}
			return watch.NewStreamWatcher(decoder, decoder), nil
		},
	}
}

type eventDecoder[T any] struct {
	stream io.Closer
	json   *json.Decoder
	read   func([]byte) *object[T]
}

func (d *eventDecoder[T]) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := d.json.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := new(metav1.Status)
		return event.Type, status, json.Unmarshal(event.Object, status)
	}
	return event.Type, d.read(event.Object), nil
}

func (d *eventDecoder[T]) Close() { _ = d.stream.Close() }

func (*eventDecoder[T]) AsObject(err error) runtime.Object {
	return &metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
}
