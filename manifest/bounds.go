package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// bounds holds a file to MaxDepth and MaxExpansion without expanding an alias.
// Code that walks a checked document needs no guards of its own.
type bounds struct {
	anchored map[*yaml.Node]extent
	expanded int
}

// extent is the size and depth of a node with its aliases expanded.
type extent struct{ size, depth int }

// nodeOverhead is what a node counts for besides its text.
const nodeOverhead = 8

func newBounds() *bounds { return &bounds{anchored: map[*yaml.Node]extent{}} }

func (b *bounds) spent() bool { return b.expanded > MaxExpansion }

func (b *bounds) check(root *yaml.Node) *fault {
	_, f := b.measure(root, 0)
	return f
}

func (b *bounds) measure(node *yaml.Node, depth int) (extent, *fault) {
	whole := extent{size: nodeOverhead + len(node.Value)}
	if node.Kind == yaml.AliasNode {
		var done bool
		if whole, done = b.anchored[node.Alias]; !done {
			return whole, &fault{node: node, message: "this alias stands inside its own anchor", fix: "Remove it."}
		}
		if b.expanded += whole.size; b.spent() {
			return whole, &fault{node: node, message: fmt.Sprintf("aliases expand to more than %d MiB", MaxExpansion>>20), fix: "Use fewer aliases inside anchors."}
		}
	}
	if depth+whole.depth > MaxDepth {
		return whole, &fault{node: node, message: fmt.Sprintf("values are nested more than %d deep", MaxDepth), fix: "Flatten the document."}
	}
	for _, child := range node.Content {
		part, f := b.measure(child, depth+1)
		if f != nil {
			return whole, f
		}
		whole = extent{whole.size + part.size, max(whole.depth, part.depth+1)}
	}
	if node.Anchor != "" {
		b.anchored[node] = whole
	}
	return whole, nil
}
