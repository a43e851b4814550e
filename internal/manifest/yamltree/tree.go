// Package yamltree parses YAML and JSON into nodes that know their place, within limits on time and memory.
// It is the one reader of manifests, of clouds.yaml and of the settings file.
// It assumes that the text is UTF-8 and may be hostile. No error repeats a value from it.
package yamltree

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Fault is something wrong at a place in a text. Line and Column are 0 where they are not known.
type Fault struct {
	Line, Column int
	Message      string
	// Node is where it lies, if the text could be parsed.
	Node *yaml.Node
}

func (f *Fault) Error() string { return f.Message }

// In returns the fault as an error that starts with its place, such as "clouds.yaml:4:17: ".
func (f *Fault) In(file string) error {
	switch {
	case f.Column > 0:
		return fmt.Errorf("%s:%d:%d: %w", file, f.Line, f.Column, f)
	case f.Line > 0:
		return fmt.Errorf("%s:%d: %w", file, f.Line, f)
	}
	return fmt.Errorf("%s: %w", file, f)
}

// Faultf returns a fault at a node.
func Faultf(at *yaml.Node, format string, args ...any) *Fault {
	return &Fault{at.Line, at.Column, fmt.Sprintf(format, args...), at}
}

// IsNull reports whether a node is absent or null.
func IsNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Pairs yields the keys and values of a mapping, and nothing for any other node.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// Items returns the entries of a list, and nothing for any other node.
func Items(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	return n.Content
}

// All yields a node and all that lies under it, parents first. A node that aliases share is yielded once for each.
func All(root *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		var stops func(*yaml.Node) bool
		stops = func(n *yaml.Node) bool { return n != nil && (!yield(n) || slices.ContainsFunc(n.Content, stops)) }
		stops(root)
	}
}

// Get returns the value under a path of keys, or nil if it is absent or null.
func Get(n *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		parent := n
		n = nil
		for key, value := range Pairs(parent) {
			if key.Value == name && !IsNull(value) {
				n = value
				break
			}
		}
	}
	return n
}

// Text returns the scalar under a path of keys, or "".
func Text(n *yaml.Node, path ...string) string {
	n = Get(n, path...)
	if n != nil {
		return n.Value
	}
	return ""
}

// Scalar returns a new text at the place of another node.
func Scalar(at *yaml.Node, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: at.Line, Column: at.Column}
}

// Mapping returns a new, empty mapping at the place of another node.
func Mapping(at *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: at.Line, Column: at.Column}
}

// List returns a new list at the place of another node.
func List(at *yaml.Node, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Line: at.Line, Column: at.Column, Content: items}
}

// Set puts a value under a key of a mapping. A nil value removes the key.
func Set(mapping *yaml.Node, name string, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			mapping.Content = append(mapping.Content[:i:i], mapping.Content[i+2:]...)
			break
		}
	}
	if value != nil {
		mapping.Content = append(mapping.Content, Scalar(value, name), value)
	}
}

// HoldsSecrets reports whether what lies under a key may be a secret or user data.
func HoldsSecrets(key string) bool { return key == "userData" || key == "stringData" || key == "data" }

// TypeName names the type of a node for a message, without its content.
func TypeName(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case IsNull(n):
		return "an empty value"
	}
	return "a single value"
}
