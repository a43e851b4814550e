package orc

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// rule translates the value n of a key, which is not null, into the mapping out.
type rule func(t *translator, key, n, out *yaml.Node)

// put sets a value under a name, at the place of the key that it came from. "a/b" is the key b of the mapping a.
func put(out, key *yaml.Node, name string, value *yaml.Node) {
	if outer, inner, nested := strings.Cut(name, "/"); nested {
		if yamltree.Get(out, outer) == nil {
			put(out, key, outer, yamltree.Mapping(key))
		}
		out = yamltree.Get(out, outer)
		name = inner
	}
	out.Content = append(out.Content, yamltree.Scalar(key, name), value)
}

func ignored(*translator, *yaml.Node, *yaml.Node, *yaml.Node) {}

func same(_ *translator, key, n, out *yaml.Node) { put(out, key, key.Value, n) }

func to(name string) rule {
	return func(_ *translator, key, n, out *yaml.Node) { put(out, key, name, n) }
}

// inline puts the fields of a mapping beside it.
func inline(f fields) rule {
	return func(t *translator, _, n, out *yaml.Node) { f.fill(t, n, out) }
}

func object(name string, f fields) rule {
	return func(t *translator, key, n, out *yaml.Node) {
		inner := yamltree.Mapping(n)
		f.fill(t, n, inner)
		put(out, key, name, inner)
	}
}

// entries translates each mapping of a list.
func (f fields) entries(t *translator, n *yaml.Node) (translated []*yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		t.fail(n, "%s must be a list, not %s", t.here(), yamltree.TypeName(n))
	}
	for _, item := range yamltree.Items(n) {
		entry := yamltree.Mapping(item)
		f.fill(t, item, entry)
		translated = append(translated, entry)
	}
	return translated
}

func list(name string, f fields) rule {
	return func(t *translator, key, n, out *yaml.Node) { put(out, key, name, yamltree.List(n, f.entries(t, n)...)) }
}

// pairs turns a list of names and values into a mapping.
func pairs(name, keyField string) rule {
	return func(t *translator, key, n, out *yaml.Node) {
		mapping := yamltree.Mapping(n)
		seen := map[string]bool{}
		for _, entry := range (fields{keyField: same, "value": same}).entries(t, n) {
			if k, v := yamltree.Text(entry, keyField), yamltree.Get(entry, "value"); k == "" || v == nil || seen[k] {
				t.fail(entry, "each entry of %s needs a %s of its own and a value", t.here(), keyField)
			} else {
				seen[k] = true
				mapping.Content = append(mapping.Content, yamltree.Get(entry, keyField), v)
			}
		}
		put(out, key, name, mapping)
	}
}

// choice translates a word. One that means "" leaves the field out.
func choice(name string, meanings map[string]string) rule {
	return func(t *translator, key, n, out *yaml.Node) {
		if meaning, ok := meanings[n.Value]; !ok {
			t.fail(n, "%s: %.64q is not one of %s", t.here(), n.Value, strings.Join(slices.Sorted(maps.Keys(meanings)), ", "))
		} else if meaning != "" {
			put(out, key, name, yamltree.Scalar(n, meaning))
		}
	}
}

// oneOf checks a word that another rule reads.
func oneOf(words ...string) rule {
	meanings := map[string]string{}
	for _, word := range words {
		meanings[word] = ""
	}
	return choice("", meanings)
}

// project moves a projectRef, of a resource or of a filter, to the envelope.
func project(t *translator, key, n, _ *yaml.Node) { put(t.Root, key, "project", n) }

// inProject is project for a filter, which then leaves out what other projects share.
// Records hold a digest of the filter, so own stays although the project implies it.
func inProject(t *translator, key, n, out *yaml.Node) {
	project(t, key, n, out)
	put(out, key, "own", yamltree.Scalar(n, "true"))
}

// refers is a filter's criterion that a field names what another manifest resolves to.
func refers(field, kind string) rule {
	return func(t *translator, _, n, _ *yaml.Node) {
		if t.Refs == nil {
			t.Refs = map[string]resource.Key{}
		}
		t.Refs[field] = resource.Key{Kind: kind, Name: n.Value}
	}
}

// equals is a filter's criterion for a field's value, which has one of resource.Field's formats, or none.
func equals(field, format string) rule {
	return func(t *translator, key, n, out *yaml.Node) {
		text, err := resource.Format(format, n.Value)
		switch {
		case err != nil:
			t.fail(n, "%s: %v", t.here(), err)
		case n.Tag == "!!bool":
			n = yamltree.Scalar(n, strings.ToLower(text))
		case format != "":
			n = yamltree.Scalar(n, text)
		}
		put(out, key, "fields/"+field, n)
	}
}
