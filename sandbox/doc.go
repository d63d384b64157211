// Package sandbox runs a real Kubernetes control plane and Argo's own controller on one machine,
// for the demo, the end-to-end tests and the benchmarks.
//
// A program calls [Isolate] first, then [Start], and adds what it needs: [Cluster.AddNode],
// [Cluster.AddRealNode], [Cluster.StartArgo] and [Cluster.StartTimeouts]. [Cluster.Stop] ends all
// of it. `make tools` installs the programs that it runs; docs/sandbox.md has the details.
package sandbox
