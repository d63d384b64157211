package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

var (
	argoAPI = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}
	crdAPI  = schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}
)

// Argo's resources, for [Cluster.Dynamic].
var (
	Workflows                = argoAPI.WithResource("workflows")
	WorkflowTemplates        = argoAPI.WithResource("workflowtemplates")
	ClusterWorkflowTemplates = argoAPI.WithResource("clusterworkflowtemplates")
	CronWorkflows            = argoAPI.WithResource("cronworkflows")
	WorkflowTaskResults      = argoAPI.WithResource("workflowtaskresults")
)

// installCRDs creates Argo's CRDs and waits until they are served.
func (c *Cluster) installCRDs(ctx context.Context, full bool) error {
	folder := filepath.Join(ArgoDir(), "crds", "minimal")
	if full {
		folder = filepath.Join(ArgoDir(), "crds", "full")
	}
	files, _ := filepath.Glob(filepath.Join(folder, "argoproj.io_*.yaml"))
	if len(files) == 0 {
		return fmt.Errorf("%s holds no argoproj.io_*.yaml", folder)
	}
	var names []string
	for _, file := range files {
		name, err := c.createCRD(ctx, file)
		if err != nil {
			return fmt.Errorf("installing %s: %w", file, err)
		}
		names = append(names, name)
	}
	return c.APIServer.await(ctx, func(context.Context) bool {
		served, err := c.Client.Discovery().ServerResourcesForGroupVersion(argoAPI.String())
		if err != nil {
			return false
		}
		for _, resource := range served.APIResources {
			names = slices.DeleteFunc(names, func(name string) bool { return name == resource.Name+"."+argoAPI.Group })
		}
		return len(names) == 0
	})
}

func (c *Cluster) createCRD(ctx context.Context, file string) (name string, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return "", err
	}
	_, err = c.Dynamic.Resource(crdAPI.WithResource("customresourcedefinitions")).Create(ctx, &crd, metav1.CreateOptions{})
	return crd.GetName(), err
}
