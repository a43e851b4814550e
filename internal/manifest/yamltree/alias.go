package yamltree

import "go.yaml.in/yaml/v3"

// What aliases may add to a file, in bytes, where each node counts for nodeWeight beside its text.
const (
	nodeWeight     = 32
	minExpansion   = 64 << 10
	expansionRatio = 200
	maxExpansion   = 16 << 20
)

type extent struct{ weight, height int }

// expander replaces aliases by what they name, and measures the result without building it.
type expander struct {
	anchors   map[*yaml.Node]extent
	budget    int
	unlimited bool
}

func newExpander(size int) *expander {
	return &expander{anchors: map[*yaml.Node]extent{}, budget: min(minExpansion+expansionRatio*size, maxExpansion)}
}

func (e *expander) expand(n *yaml.Node, depth int, anchored bool) (*yaml.Node, extent, *Fault) {
	size := extent{nodeWeight + len(n.Value), 1}
	anchored = anchored || n.Anchor != ""
	if n.Kind == yaml.AliasNode {
		var complete bool
		size, complete = e.anchors[n.Alias]
		if !complete {
			return nil, size, Faultf(n, "an alias is inside the value that it names; a value cannot hold itself, or be merged into itself")
		}
		e.budget -= size.weight
	} else if anchored {
		e.budget -= nodeWeight // the parser keeps what has an anchor until the file ends
	}
	switch {
	case !e.unlimited && e.budget < 0:
		return nil, size, Faultf(n, "anchors and aliases make the file far larger than it is written; use fewer, or split it")
	case !e.unlimited && depth+size.height-1 > maxDepth:
		return nil, size, tooDeep(n.Line, n.Column)
	case n.Kind == yaml.AliasNode:
		return n.Alias, size, nil
	}
	for i, child := range n.Content {
		target, inner, fault := e.expand(child, depth+1, anchored)
		if fault != nil {
			return nil, size, fault
		}
		n.Content[i] = target
		size = extent{size.weight + inner.weight, max(size.height, inner.height+1)}
	}
	if n.Anchor != "" {
		e.anchors[n] = size
	}
	return n, size, nil
}
