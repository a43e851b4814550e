package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// flowWidth is the most text that a list or a mapping may hold and still be written on one line.
const flowWidth = 80

// Marshal writes manifests as a person would: fields in their structs' order, short forms, and nothing that was left
// out or is a default. Load reads the result back the same, but for secrets and inline user data, which are hidden.
// A manifest of v2 is written in v2, and any other in v1.
func Marshal(manifests []*resource.Manifest) ([]byte, error) {
	var out bytes.Buffer
	for i, m := range manifests {
		e := Envelope{APIVersion, m.Key.Kind, Metadata{Name: m.Key.Name, Labels: m.Labels}, m.Key.Cloud, resource.ProjectOf(m.Spec), m.Policy.Written(), m.Existing, m.Spec}
		if m.APIVersion == APIVersion2 {
			e.APIVersion = APIVersion2
		}
		root := write(reflect.ValueOf(e), nil)
		if e.APIVersion == APIVersion2 {
			escapeExpressions(root)
		}
		for key, value := range yamltree.Pairs(root) {
			if key.Value != "project" {
				value.Style &^= yaml.FlowStyle
			}
			if key.Value == "existing" && len(m.Existing.Refs) > 0 {
				var refs []string
				for _, field := range slices.Sorted(maps.Keys(m.Existing.Refs)) {
					refs = append(refs, fmt.Sprintf("%s is %q", field, m.Existing.Refs[field]))
				}
				key.HeadComment = "Its " + strings.Join(refs, ", and its ") + "."
			}
		}
		if spec := yamltree.Get(root, "spec"); spec != nil && (m.Existing != nil || spec.Kind == yaml.MappingNode && len(spec.Content) == 0) {
			yamltree.Set(root, "spec", nil)
		}
		root.Style = 0
		if i > 0 {
			out.WriteString("---\n")
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := cmp.Or(encoder.Encode(root), encoder.Close()); err != nil {
			return nil, fmt.Errorf("writing %s: %w", m.Key, err)
		}
	}
	return out.Bytes(), nil
}

// computedTag marks the expression of a value that only the cloud can give, until the other texts have been escaped.
const computedTag = "!computed"

// escapeExpressions keeps each text and each key from being read as an expression.
func escapeExpressions(root *yaml.Node) {
	for n := range yamltree.All(root) {
		if n.Tag == computedTag {
			n.Tag = "!!str"
		} else {
			n.Value = strings.ReplaceAll(n.Value, "${{", "${{ '${{' }}")
		}
	}
}

func write(v reflect.Value, f *resource.Field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return write(v.Elem(), f)
	case reflect.String:
		if resource.IsPlaceholder(v.String()) {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: computedTag, Value: resource.Readable(v.String())}
		}
		return writeText(fmt.Sprint(v.Interface()), f)
	case reflect.Struct:
		return writeStruct(v, f)
	case reflect.Slice:
		n.Kind = yaml.SequenceNode
		for _, item := range v.Seq2() {
			n.Content = append(n.Content, write(item, f))
		}
		if f.Many && len(n.Content) == 1 {
			return n.Content[0]
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			if resource.IsPlaceholder(key.String()) { // it stands for the whole mapping
				return write(key, nil)
			}
			n.Content = append(n.Content, writeText(key.String(), nil), write(v.MapIndex(key), nil))
		}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
	}
	return fold(n)
}

// writeStruct writes the value of a field, or an entry of it. The field is nil for a whole document.
func writeStruct(v reflect.Value, of *resource.Field) *yaml.Node {
	switch special := v.Interface().(type) {
	case resource.Ref:
		switch {
		case special.Name != "":
			return writeText(special.Name, nil)
		case !special.Key.IsZero():
			return writeText(special.Key.Name, nil)
		case special.Existing == nil:
			v = reflect.ValueOf(resource.Ref{Existing: &resource.Filter{NameOrID: special.ID}})
		}
	case resource.Payload:
		if special.File+special.Template+special.Secret == "" {
			return writeText(fmt.Sprint(special.Text), nil)
		}
		special.Text = ""
		v = reflect.ValueOf(special)
	}
	n := &yaml.Node{Kind: yaml.MappingNode}
	var short *yaml.Node
	var defaults []*yaml.Node
	for _, f := range resource.FieldsOf(v.Type()) {
		value := f.Of(v)
		if f.Internal || f.Envelope || value.IsZero() || resource.IsEmpty(value) && (value.Kind() == reflect.Map || f.Always || f.Additive) {
			continue
		}
		if f.Emptied != "" && !f.MayBeNone && resource.IsEmpty(value) {
			continue
		}
		written := write(value, f)
		if f.Default != "" && written.Value == f.Default {
			defaults = append(defaults, &yaml.Node{Kind: yaml.ScalarNode, Value: f.Name}, written)
			continue
		}
		if f.Short && written.Kind == yaml.ScalarNode {
			short = written
		}
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.Name}, written)
	}
	if short != nil && len(n.Content) == 2 {
		return short
	}
	// The reader refuses {} as such an entry, so a rule that allows everything is written {direction: ingress}.
	if len(n.Content) == 0 && of != nil && of.EmptyEntry != "" {
		n.Content = defaults
	}
	yamltree.Set(n, "-", nil)
	return fold(n)
}

// fold puts a short list of scalars, or a short mapping of scalars and such lists, on one line.
func fold(n *yaml.Node) *yaml.Node {
	width := 0
	for _, child := range n.Content {
		if child.Kind != yaml.ScalarNode && (child.Style != yaml.FlowStyle || n.Kind == yaml.SequenceNode) {
			return n
		}
		width += widthOf(child)
	}
	if width <= flowWidth {
		n.Style = yaml.FlowStyle
	}
	return n
}

func widthOf(n *yaml.Node) int {
	width := len(n.Value) + len(", ") + flowWidth*strings.Count(n.Value, "\n")
	for _, child := range n.Content {
		width += widthOf(child)
	}
	return width
}

// yaml11 matches the texts that the library leaves bare although older readers take them for something else.
var yaml11 = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|=|<<|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$`)

func writeText(text string, f *resource.Field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\ufffd")}
	number, err := strconv.Atoi(text)
	switch {
	case f != nil && f.Boolish && (text == "true" || text == "false"),
		f != nil && f.Many && err == nil && strconv.Itoa(number) == text:
		n.Tag = ""
	case yaml11.MatchString(text), strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
