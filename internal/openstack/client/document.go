package client

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/textfile"
)

// document is a clouds.yaml or one of its companions. It is read as nodes, so that every scalar keeps its
// spelling, and its errors give lines but never quote the file, which holds secrets.
//
// Its methods go on after a mistake, with empty values. The caller checks err once it has read what it needs.
//
// Gophercloud's clouds.Parse is not used. It has no per-service keys such as compute_endpoint_override and no list of
// regions, and it lets OS_REGION_NAME and OS_INTERFACE override an entry.
type document struct {
	path string // empty if no file was found
	root *yaml.Node
	err  error // the first mistake
}

// findDocument reads the named file, or else the first of that stem in the folders.
func findDocument(named, stem string, folders []string) *document {
	if named != "" {
		d := readDocument(named)
		if errors.Is(d.err, fs.ErrNotExist) {
			d.err = fmt.Errorf("there is no file %s, which was given as the %s.yaml; correct the path: %w", named, stem, fs.ErrNotExist)
		}
		return d
	}
	for _, folder := range folders {
		for _, ext := range []string{".yaml", ".yml", ".json"} {
			path := filepath.Join(folder, stem+ext)
			// A folder that cannot be entered is passed over, but a file that is there must be readable.
			if _, err := os.Stat(path); err == nil {
				return readDocument(path)
			}
		}
	}
	return &document{}
}

// readDocument reads the first YAML document of a file.
func readDocument(path string) *document {
	text, err := textfile.Read(path)
	d := &document{path: path, err: err}
	for root, fault := range yamltree.TrustedDocuments(text) {
		d.root = root
		d.fail(fault)
		break
	}
	return d
}

func (d *document) fail(fault *yamltree.Fault) {
	if fault != nil && d.err == nil {
		d.err = fault.In(d.path)
	}
}

func (d *document) mapping(n *yaml.Node) map[string]*yaml.Node {
	fields, fault := yamltree.Fields(n)
	d.fail(fault)
	return fields
}

// section returns the mapping under a top-level key.
func (d *document) section(key string) map[string]*yaml.Node {
	return d.mapping(d.mapping(d.root)[key])
}

// entry flattens one cloud's settings: those under "auth" join the rest.
func (d *document) entry(n *yaml.Node) entry {
	fields := d.mapping(n)
	all := d.settings(fields)
	maps.Copy(all, d.settings(d.mapping(fields["auth"])))
	return entry{settings: all, regions: d.regions(fields["regions"])}
}

func (d *document) settings(fields map[string]*yaml.Node) settings {
	values := map[string]string{}
	for key, value := range fields {
		key = strings.ReplaceAll(key, "-", "_")
		switch {
		case value == nil:
		case !strings.HasPrefix(value.Tag, "!!"), value.Kind != yaml.ScalarNode && isSecret(key):
			d.fail(yamltree.Faultf(value, "this value is not read as text; put it in quotes"))
		case value.Kind == yaml.ScalarNode:
			values[key] = value.Value
		}
	}
	return canonical(values)
}

func (d *document) regions(list *yaml.Node) (regions []region) {
	if list != nil && list.Kind != yaml.SequenceNode {
		d.fail(yamltree.Faultf(list, "regions must be a list; for one region, use region_name"))
	}
	for _, item := range yamltree.Items(list) {
		if item.Kind == yaml.ScalarNode && !yamltree.IsNull(item) {
			regions = append(regions, region{item.Value, d, nil})
		} else if fields := d.mapping(item); fields["name"] != nil {
			regions = append(regions, region{fields["name"].Value, d, fields["values"]})
		} else {
			d.fail(yamltree.Faultf(item, "this region needs a name"))
		}
	}
	return regions
}
