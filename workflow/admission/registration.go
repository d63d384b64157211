package admission

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// register tells the API server how to call us.
//
// Behind a Service the install owns the registration, and we fill in only the
// bundle and the path. With a URL we own it. Replicas then have a URL each, so one
// takes it from another only when it claims it: as it starts or becomes leader.
func (s *Server) register(ctx context.Context, creds *credentials, claim bool) error {
	client := s.client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	found, err := client.Get(ctx, s.options.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && s.options.URL != "" {
		_, err = client.Create(ctx, &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: s.options.Name}, Webhooks: s.atURL(creds)}, metav1.CreateOptions{})
		return err
	} else if err != nil {
		return err
	}
	want := found.DeepCopy()
	if s.options.URL == "" {
		for i := range want.Webhooks {
			if config := &want.Webhooks[i].ClientConfig; config.Service != nil {
				config.CABundle, config.Service.Path = creds.bundle, new("/"+creds.token)
			}
		}
	} else if claim || len(found.Webhooks) == 0 || slices.ContainsFunc(found.Webhooks, func(hook registrationv1.MutatingWebhook) bool {
		return !bytes.Equal(hook.ClientConfig.CABundle, creds.bundle)
	}) {
		want.Webhooks = s.atURL(creds)
	}
	if !equality.Semantic.DeepEqual(found, want) {
		_, err = client.Update(ctx, want, metav1.UpdateOptions{})
	}
	return err
}

func (s *Server) atURL(creds *credentials) []registrationv1.MutatingWebhook {
	hooks := Webhooks(s.options.Namespaces, s.options.Namespace)
	for i := range hooks {
		hooks[i].ClientConfig = registrationv1.WebhookClientConfig{URL: new(strings.TrimSuffix(s.options.URL, "/") + "/" + creds.token), CABundle: creds.bundle}
	}
	return hooks
}

// Called fails unless the API server calls the webhook. It asks with a dry run of
// a change to our own ConfigMap.
func (s *Server) Called(ctx context.Context) error {
	if err := s.Serving(); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:""}}}`, api.KeyProbe)
	result, err := s.client.CoreV1().ConfigMaps(s.options.Namespace).Patch(ctx, api.HistoryConfigMap, types.MergePatchType, patch, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return err
	}
	if result.Annotations[api.KeyProbe] == "" {
		return errors.New("the API server does not reach the webhook")
	}
	return nil
}
