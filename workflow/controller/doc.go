// Package controller enforces limits on a cluster. It watches workflows, pods,
// Events and nodes, feeds them to package steps, sleeps until the next limit on
// client-go's delaying workqueue, and carries out the writes that steps decides on.
package controller
