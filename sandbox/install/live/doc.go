// Package live tests the ways to install argo-timeouts, on a cluster with a real kubelet.
package live
