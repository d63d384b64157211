// Package api holds what users of argo-timeouts type and read: the names of
// limits, their values, reasons and causes, and the controller's config file.
// It also has a slim view of Argo's objects that ignores unknown fields.
package api
