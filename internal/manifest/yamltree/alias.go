package yamltree

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// What aliases may add to a file, in bytes, where each node counts for nodeWeight beside its text.
const (
	nodeWeight     = 32
	leastExpansion = 64 << 10
	expansionRatio = 200
	mostExpansion  = 16 << 20
)

type extent struct{ weight, height int }

// expander replaces aliases by what they name, and measures the result without building it.
type expander struct {
	anchors map[*yaml.Node]extent
	budget  int
}

func newExpander(size int) *expander {
	return &expander{map[*yaml.Node]extent{}, min(leastExpansion+expansionRatio*size, mostExpansion)}
}

func (e *expander) expand(n *yaml.Node, depth int, anchored bool) (*yaml.Node, extent, *Fault) {
	size := extent{nodeWeight + len(n.Value), 1}
	if n.Kind == yaml.AliasNode {
		var complete bool
		if size, complete = e.anchors[n.Alias]; !complete {
			return nil, size, Faultf(n, "an alias is inside the value that it names")
		}
		e.budget -= size.weight
	} else if anchored = anchored || n.Anchor != ""; anchored {
		e.budget -= nodeWeight // the parser keeps what has an anchor until the file ends
	}
	switch {
	case e.budget < 0:
		return nil, size, Faultf(n, "anchors and aliases make the file far larger than it is written; use fewer, or split it")
	case depth+size.height-1 > maxDepth:
		return nil, size, tooDeep(n.Line, n.Column)
	case n.Kind == yaml.AliasNode:
		return n.Alias, size, nil
	}
	for i, child := range n.Content {
		target, inner, fault := e.expand(child, depth+1, anchored)
		if fault != nil {
			return nil, size, fault
		}
		n.Content[i], size = target, extent{size.weight + inner.weight, max(size.height, inner.height+1)}
	}
	if n.Anchor != "" {
		e.anchors[n] = size
	}
	return n, size, nil
}

// Merge carries out the merge keys under a node. It returns a fault for each key that is repeated or is no text, and
// for each tag, all of which would otherwise lose something in silence.
func Merge(n *yaml.Node) (faults []*Fault) {
	merge(n, false, &faults)
	return faults
}

const maxFaults = 100

func merge(n *yaml.Node, secret bool, faults *[]*Fault) {
	add := func(at *yaml.Node, format string, args ...any) {
		if len(*faults) < maxFaults {
			*faults = append(*faults, Faultf(at, format, args...))
		}
	}
	switch n.Tag {
	case "!!str", "!!map", "!!seq", "!!int", "!!bool", "!!null", "!!float", "!!timestamp", "!!merge":
	default:
		add(n, "YAML tags are not supported; put a text that starts with ! in quotes")
	}
	for i, child := range n.Content {
		merge(child, secret || n.Kind == yaml.MappingNode && i%2 == 1 && HoldsSecrets(n.Content[i-1].Value), faults)
	}
	if n.Kind != yaml.MappingNode {
		return
	}
	seen, own := map[string]*yaml.Node{}, n.Content[:0]
	var sources []*yaml.Node
	for key, value := range Pairs(n) {
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			add(key, "a key must be a text, not %s; put a text that starts with { or [ in quotes", Sort(key))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case first != nil && secret:
			add(key, "a key is repeated; it is first at line %d, column %d", first.Line, first.Column)
		case first != nil && (key.Value == "apiVersion" || key.Value == "kind"):
			add(key, "the key %q is repeated; it is first at line %d, column %d; is a --- missing between two documents?",
				key.Value, first.Line, first.Column)
		case first != nil:
			add(key, "the key %.64q is repeated; it is first at line %d, column %d", key.Value, first.Line, first.Column)
		default:
			seen[key.Value], own = key, append(own, key, value)
		}
	}
	own = slices.Clip(own)
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			add(source, "<< merges a mapping or a list of mappings, not %s", Sort(source))
		}
		for key, value := range Pairs(source) {
			if seen[key.Value] == nil {
				seen[key.Value], own = key, append(own, key, value)
			}
		}
	}
	n.Content = own
}
