package manifest

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/argo-timeouts/argo-timeouts/api"
)

// ArgoConfigMap is the usual name of the ConfigMap of Argo's controller.
const ArgoConfigMap = "workflow-controller-configmap"

// ArgoConfig reads Argo's settings from files that hold its ConfigMap, alone or
// among other objects, or that hold just the settings.
func ArgoConfig(files []*File) (*api.ArgoConfig, error) {
	if err := Err(files); err != nil {
		return nil, err
	}
	var configMaps, bare []*yaml.Node
	for _, file := range files {
		for _, doc := range file.documents {
			configMaps = append(configMaps, doc.configMaps...)
			if doc.root != nil && doc.root.Kind == yaml.MappingNode && scalar(doc.root, "kind") == "" {
				bare = append(bare, doc.root)
			}
		}
	}
	if len(configMaps) > 1 {
		configMaps = slices.DeleteFunc(configMaps, func(node *yaml.Node) bool {
			meta, ok := member(node, "metadata")
			return !ok || scalar(meta.value, "name") != ArgoConfigMap
		})
	}
	switch {
	case len(configMaps) == 1:
		return api.ParseArgoConfig(configData(configMaps[0]))
	case len(bare) == 1:
		return api.ParseArgoConfig(map[string]string{"config": string(toJSON(bare[0]))})
	}
	return nil, fmt.Errorf("found no single ConfigMap named %s", ArgoConfigMap)
}

func configData(configMap *yaml.Node) map[string]string {
	data := map[string]string{}
	if found, ok := member(configMap, "data"); ok {
		for _, m := range entries(found.value) {
			if data[m.name()] = resolve(m.value).Value; resolve(m.value).Kind != yaml.ScalarNode {
				data[m.name()] = string(toJSON(m.value))
			}
		}
	}
	return data
}
