// Package templates works out which limits a step has and where they come
// from, and holds the rewrite that takes the fields timeout and pendingTimeout
// over from Argo. It is pure, apart from the [Library] that its caller gives it.
package templates
