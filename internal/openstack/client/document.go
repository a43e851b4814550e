package client

import (
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/textfile"
)

// document is a clouds.yaml or one of its companions. It is read as nodes, so that every scalar keeps its
// spelling, and its errors give lines but never quote the file, which holds secrets.
//
// Gophercloud's clouds.Parse is not used. It has no per-service keys such as compute_endpoint_override and no list of
// regions, and it lets OS_REGION_NAME and OS_INTERFACE override an entry.
type document struct {
	path string
	root *yaml.Node
}

// readDocument reads the first YAML document of a file.
func readDocument(path string) (*document, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	for root, fault := range yamltree.TrustedDocuments(text) {
		if fault != nil {
			return nil, fault.In(path)
		}
		return &document{path: path, root: root}, nil
	}
	return &document{path: path}, nil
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

func (d *document) mapping(n *yaml.Node) (map[string]*yaml.Node, error) {
	fields, fault := yamltree.Fields(n)
	if fault != nil {
		return nil, fault.In(d.path)
	}
	return fields, nil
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
				return e, yamltree.Faultf(value, "this value is not read as text; put it in quotes").In(d.path)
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
		return nil, yamltree.Faultf(list, "regions must be a list; for one region, use region_name").In(d.path)
	}
	var regions []region
	for _, item := range list.Content {
		if item.Kind == yaml.ScalarNode && !yamltree.IsNull(item) {
			regions = append(regions, region{name: item.Value})
			continue
		}
		fields, err := d.mapping(item)
		if err != nil {
			return nil, err
		}
		if fields["name"] == nil {
			return nil, yamltree.Faultf(item, "this region needs a name").In(d.path)
		}
		regions = append(regions, region{fields["name"].Value, d, fields["values"]})
	}
	return regions, nil
}
