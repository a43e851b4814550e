package yamltree

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

const maxFaults = 100

// Merge carries out the merge keys under a node. It returns a fault for each key that is repeated or is no text, and
// for each tag, all of which would otherwise lose something in silence.
func Merge(n *yaml.Node) []*Fault {
	var m merger
	m.tree(n, false)
	return m.faults
}

// Fields returns the values of one mapping by key, with those of its merge keys. A null value is nil. Unlike Merge, it
// does not look into the values, so a mistake in one entry of clouds.yaml does not stop the others. Its faults quote no key.
func Fields(n *yaml.Node) (map[string]*yaml.Node, *Fault) {
	if !IsNull(n) && n.Kind != yaml.MappingNode {
		return nil, Faultf(n, `expected "key: value" lines here`)
	}
	m := merger{lastWins: true}
	m.withSources(n)
	if len(m.faults) > 0 {
		return nil, m.faults[0]
	}
	fields := map[string]*yaml.Node{}
	for key, value := range Pairs(n) {
		if IsNull(value) {
			value = nil
		}
		fields[key.Value] = value
	}
	return fields, nil
}

// merger rewrites mappings in place, so one that many aliases share is merged only once.
type merger struct {
	// lastWins is for a mapping with several << lines. The openstack command prefers the last, and manifests the first.
	lastWins bool
	faults   []*Fault
}

func (m *merger) fail(at *yaml.Node, format string, args ...any) {
	if len(m.faults) < maxFaults {
		m.faults = append(m.faults, Faultf(at, format, args...))
	}
}

// tree merges every mapping under n. Where secret is set, a fault does not quote the key.
func (m *merger) tree(n *yaml.Node, secret bool) {
	switch n.Tag {
	case "!!str", "!!map", "!!seq", "!!int", "!!bool", "!!null", "!!float", "!!timestamp", "!!merge":
	default:
		m.fail(n, "YAML tags are not supported; put a text that starts with ! in quotes")
	}
	for i, child := range n.Content {
		isValue := n.Kind == yaml.MappingNode && i%2 == 1
		m.tree(child, secret || isValue && HoldsSecrets(n.Content[i-1].Value))
	}
	m.mapping(n, secret)
}

// withSources merges the mappings that n's merge keys name, and then n.
func (m *merger) withSources(n *yaml.Node) {
	for _, source := range m.sources(n) {
		m.withSources(source)
	}
	m.mapping(n, true)
}

// sources returns what the merge keys of a mapping name, the strongest first.
func (m *merger) sources(n *yaml.Node) (sources []*yaml.Node) {
	for key, value := range Pairs(n) {
		if key.Tag != "!!merge" {
			continue
		}
		named := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			named = value.Content
		}
		if m.lastWins {
			sources = slices.Concat(named, sources)
		} else {
			sources = append(sources, named...)
		}
	}
	return sources
}

// mapping replaces the merge keys of n by the pairs of their sources, which must be merged already.
func (m *merger) mapping(n *yaml.Node, secret bool) {
	if n == nil || n.Kind != yaml.MappingNode {
		return
	}
	sources := m.sources(n)
	seen := map[string]*yaml.Node{}
	pairs := n.Content[:0]
	for key, value := range Pairs(n) {
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			m.fail(key, "a key must be a text, not %s; put a text that starts with { or [ in quotes", TypeName(key))
		case key.Tag == "!!merge":
		case first != nil && secret:
			m.fail(key, "this key repeats the one on line %d, column %d; remove one of them", first.Line, first.Column)
		case first != nil && (key.Value == "apiVersion" || key.Value == "kind"):
			m.fail(key, "the key %q is repeated; it is first at line %d, column %d; is a --- missing between two documents?",
				key.Value, first.Line, first.Column)
		case first != nil:
			m.fail(key, "the key %.64q is repeated; it is first at line %d, column %d", key.Value, first.Line, first.Column)
		default:
			seen[key.Value] = key
			pairs = append(pairs, key, value)
		}
	}
	pairs = slices.Clip(pairs)
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			m.fail(source, "<< merges a mapping or a list of mappings, not %s", TypeName(source))
		}
		for key, value := range Pairs(source) {
			if seen[key.Value] == nil {
				seen[key.Value] = key
				pairs = append(pairs, key, value)
			}
		}
	}
	n.Content = pairs
}
