// Package slimtypes holds tests only. They compare the product's slim view of Argo's objects with
// Argo's own Go types, which the product does not import.
package slimtypes
