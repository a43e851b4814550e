package client

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/textfile"
)

const maxFileSize = 8 << 20

// document is a clouds.yaml or one of its companions. It is read as nodes, so that every scalar keeps its
// spelling, and its errors give lines but never quote the file, which holds secrets.
type document struct {
	path string
	root *yaml.Node
	read map[*yaml.Node]map[string]*yaml.Node // so that merge keys cost no more than the file's size
}

func readDocument(path string) (*document, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = textfile.Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var top yaml.Node
	if err := yaml.Unmarshal(data, &top); err != nil {
		line, slip := textfile.Slip(data, err)
		if line > 0 {
			path = fmt.Sprintf("%s:%d", path, line)
		}
		return nil, fmt.Errorf("%s: not valid YAML: %s", path, cmp.Or(slip, "check the indentation, and quote values that have punctuation in them"))
	}
	d := &document{path: path, read: map[*yaml.Node]map[string]*yaml.Node{}}
	if len(top.Content) > 0 {
		d.root = top.Content[0]
	}
	return d, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than 8 MiB, which is too large for credentials", path)
	}
	return data, err
}

func (d *document) errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d:%d: %s", d.path, n.Line, n.Column, fmt.Sprintf(format, args...))
}

// resolved follows an alias, and gives nil for a null.
func resolved(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n == nil || n.Tag == "!!null" {
		return nil
	}
	return n
}

// section returns the mapping under a top-level key. A nil document has none.
func (d *document) section(key string) (map[string]*yaml.Node, error) {
	if d == nil {
		return nil, nil
	}
	top, err := d.mapping(d.root)
	if err != nil {
		return nil, err
	}
	return d.mapping(top[key])
}

// mapping returns a mapping's values, with those of its merge keys.
func (d *document) mapping(n *yaml.Node) (map[string]*yaml.Node, error) {
	if n = resolved(n); n == nil {
		return nil, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, d.errorAt(n, `expected "key: value" lines here`)
	}
	if known, ok := d.read[n]; ok {
		if known == nil {
			return nil, d.errorAt(n, "this mapping is merged into itself")
		}
		return known, nil
	}
	d.read[n] = nil
	all, own, lines := map[string]*yaml.Node{}, map[string]*yaml.Node{}, map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if key.Tag != "!!merge" {
			if line, ok := lines[key.Value]; ok {
				return nil, d.errorAt(key, "this key repeats the one on line %d; remove one of them", line)
			}
			own[key.Value], lines[key.Value] = resolved(value), key.Line
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for j := len(sources) - 1; j >= 0; j-- {
			merged, err := d.mapping(sources[j])
			if err != nil {
				return nil, err
			}
			maps.Copy(all, merged)
		}
	}
	maps.Copy(all, own)
	d.read[n] = all
	return all, nil
}

// entry flattens one cloud's settings: those under "auth" join the rest.
func (d *document) entry(n *yaml.Node) (entry, error) {
	e := entry{settings: settings{}}
	fields, err := d.mapping(n)
	if err != nil {
		return e, err
	}
	auth, err := d.mapping(fields["auth"])
	if err != nil {
		return e, err
	}
	for _, level := range []map[string]*yaml.Node{fields, auth} {
		values := map[string]string{}
		for key, value := range level {
			key = strings.ReplaceAll(key, "-", "_")
			switch {
			case value == nil:
			case !strings.HasPrefix(value.Tag, "!!"), value.Kind != yaml.ScalarNode && isSecret(key):
				return e, d.errorAt(value, "this value is not read as text; put it in quotes")
			case value.Kind == yaml.ScalarNode:
				values[key] = value.Value
			}
		}
		maps.Copy(e.settings, canonical(values))
	}
	e.regions, err = d.regions(fields["regions"])
	return e, err
}

func (d *document) regions(list *yaml.Node) ([]region, error) {
	if list == nil {
		return nil, nil
	}
	if list.Kind != yaml.SequenceNode {
		return nil, d.errorAt(list, "regions must be a list; for one region, use region_name")
	}
	var regions []region
	for _, item := range list.Content {
		if n := resolved(item); n != nil && n.Kind == yaml.ScalarNode {
			regions = append(regions, region{name: n.Value})
			continue
		}
		fields, err := d.mapping(item)
		if err != nil {
			return nil, err
		}
		if fields["name"] == nil {
			return nil, d.errorAt(item, "this region needs a name")
		}
		regions = append(regions, region{fields["name"].Value, d, fields["values"]})
	}
	return regions, nil
}
