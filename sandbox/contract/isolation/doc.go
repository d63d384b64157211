// Package isolation holds tests only. They look at [sandbox.Isolate] from outside the namespaces,
// and at a cluster that has none.
package isolation
