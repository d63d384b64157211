package simulated

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// A reference names a Secret or ConfigMap that a pod needs, and perhaps one of its keys.
type reference struct {
	kind, name, key string
	optional        *bool
}

// checkVolumes returns the kubelet's message for the first volume that cannot be mounted.
func (p *pod) checkVolumes(ctx context.Context) error {
	for _, volume := range p.object.Spec.Volumes {
		var err error
		if s := volume.Secret; s != nil {
			err = p.resolve(ctx, reference{kind: kindSecret, name: s.SecretName, optional: s.Optional})
		} else if m := volume.ConfigMap; m != nil {
			err = p.resolve(ctx, reference{kind: kindConfigMap, name: m.Name, optional: m.Optional})
		}
		if err != nil {
			return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
	}
	return nil
}

// checkEnvironment returns the kubelet's message for the first variable that has no source.
func (p *pod) checkEnvironment(ctx context.Context, spec *corev1.Container) error {
	var references []reference
	for _, source := range spec.EnvFrom {
		if s := source.SecretRef; s != nil {
			references = append(references, reference{kind: kindSecret, name: s.Name, optional: s.Optional})
		} else if m := source.ConfigMapRef; m != nil {
			references = append(references, reference{kind: kindConfigMap, name: m.Name, optional: m.Optional})
		}
	}
	for _, variable := range spec.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if s := variable.ValueFrom.SecretKeyRef; s != nil {
			references = append(references, reference{kindSecret, s.Name, s.Key, s.Optional})
		} else if m := variable.ValueFrom.ConfigMapKeyRef; m != nil {
			references = append(references, reference{kindConfigMap, m.Name, m.Key, m.Optional})
		}
	}
	for _, r := range references {
		if err := p.resolve(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (p *pod) resolve(ctx context.Context, r reference) error {
	if r.optional != nil && *r.optional {
		return nil
	}
	keys, err := p.keysOf(ctx, r)
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s %q not found", strings.ToLower(r.kind), r.name)
	case err == nil && r.key != "" && !slices.Contains(keys, r.key):
		return fmt.Errorf("couldn't find key %s in %s %s/%s", r.key, r.kind, p.object.Namespace, r.name)
	default:
		return err
	}
}

func (p *pod) keysOf(ctx context.Context, r reference) ([]string, error) {
	core := p.node.client.CoreV1()
	if r.kind == kindSecret {
		secret, err := core.Secrets(p.object.Namespace).Get(ctx, r.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return slices.Collect(maps.Keys(secret.Data)), nil
	}
	configMap, err := core.ConfigMaps(p.object.Namespace).Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(configMap.Data)), nil
}
