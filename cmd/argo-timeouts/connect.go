package main

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// connect gives the cluster and the namespace that kubectl's flags name.
func connect(kube clientcmd.ClientConfig) (*rest.Config, string, error) {
	cluster, err := kube.ClientConfig()
	if err != nil {
		return nil, "", err
	}
	// The API server's warnings would reach the terminal unchecked.
	cluster.WarningHandler = rest.NoWarnings{}
	namespace, _, err := kube.Namespace()
	return cluster, namespace, err
}
