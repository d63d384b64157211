// Package cluster reads Argo's objects from a cluster, with a user's own rights.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/argo-timeouts/argo-timeouts/api"
	"github.com/argo-timeouts/argo-timeouts/workflow/controller/serverclock"
)

// Client reads from one cluster. An empty namespace means all of them.
type Client struct {
	*corev1client.CoreV1Client
	// Clock learns the API server's time from every reply.
	Clock *serverclock.Clock
}

// New makes a client. It sends nothing yet.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// The API server's warnings would reach the terminal unchecked.
	config.WarningHandler = rest.NoWarnings{}
	config.QPS, config.Burst = 50, 100
	clock := new(serverclock.Clock)
	config.Wrap(clock.Wrap)
	core, err := corev1client.NewForConfig(config)
	return &Client{core, clock}, err
}

// Argo starts a request for one of Argo's resources, such as "workflows".
func (c *Client) Argo(verb, namespace, resource string) *rest.Request {
	return c.RESTClient().Verb(verb).AbsPath("/apis/argoproj.io/v1alpha1").SetHeader("Accept", "application/json").
		NamespaceIfScoped(namespace, namespace != "").Resource(resource)
}

// Decode sends a request and reads its JSON reply.
func Decode[T any](ctx context.Context, request *rest.Request) (*T, error) {
	result := request.Do(ctx)
	// Only Error gives the API server's own message.
	if err := result.Error(); err != nil {
		return nil, err
	}
	data, _ := result.Raw()
	value := new(T)
	return value, json.Unmarshal(data, value)
}

// List gets the JSON of every object of one of Argo's resources that matches a label selector.
func (c *Client) List(ctx context.Context, namespace, resource, selector string) ([]json.RawMessage, error) {
	type page struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	var items []json.RawMessage
	options := metav1.ListOptions{LabelSelector: selector, Limit: 250}
	for {
		next, err := Decode[page](ctx, c.Argo("GET", namespace, resource).VersionedParams(&options, scheme.ParameterCodec))
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", resource, err)
		}
		items = append(items, next.Items...)
		if options.Continue = next.Metadata.Continue; options.Continue == "" {
			return items, nil
		}
	}
}

// ArgoConfig reads Argo's ConfigMap.
func (c *Client) ArgoConfig(ctx context.Context, namespace, name string) (*api.ArgoConfig, error) {
	configMap, err := c.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return api.ParseArgoConfig(configMap.Data)
}

// InstallNamespace is where the docs have the chart installed.
const InstallNamespace = "argo-timeouts"

// History reads the configs that the controller has had, from its namespace. If
// that is empty, it is Argo's or else InstallNamespace.
func (c *Client) History(ctx context.Context, namespace, argoNamespace string) (*api.History, error) {
	configMap, err := c.ConfigMaps(cmp.Or(namespace, argoNamespace)).Get(ctx, api.HistoryConfigMap, metav1.GetOptions{})
	if err != nil && namespace == "" {
		if history, otherErr := c.History(ctx, InstallNamespace, ""); !apierrors.IsNotFound(otherErr) {
			return history, otherErr
		}
	}
	if err != nil {
		return nil, err
	}
	return api.ParseHistory(configMap.Data)
}
