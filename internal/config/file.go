package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

// readFile reads a settings file strictly, since a guard with a misspelt name would otherwise be off.
func readFile(path string, table []setting) (map[string]entry, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	root, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	known := map[string]setting{}
	for _, row := range table {
		known[row.name] = row
	}
	delete(known, "config")
	delete(known, "instance")

	entries, lines := map[string]entry{}, map[string]int{}
	var errs []error
	for key, node := range yamltree.Pairs(root) {
		where := fmt.Sprintf("%s:%d", path, key.Line)
		row, ok := known[key.Value]
		_, repeats := row.to.(*[]string)
		text, plain := literal(node, repeats)
		switch {
		case !ok:
			errs = append(errs, fmt.Errorf("%s: %.64q is not a setting of this file%s", where, key.Value, resource.Suggest(key.Value, maps.Keys(known))))
		case lines[row.name] != 0:
			errs = append(errs, fmt.Errorf("%s: %s is already set on line %d; keep one", where, row.name, lines[row.name]))
		case !plain:
			errs = append(errs, fmt.Errorf("%s: %s needs one plain value; give it one, or remove the line", where, row.name))
		default:
			entries[row.name] = entry{text, where + ": " + row.name, filepath.Dir(path)}
			lines[row.name] = key.Line
		}
	}
	return entries, errors.Join(errs...)
}

// parse returns the file's one mapping, or nil if the file has only comments.
func parse(text []byte) (root *yaml.Node, err error) {
	for document, fault := range yamltree.TrustedDocuments(text) {
		if fault != nil {
			return nil, fmt.Errorf("line %d: %w", max(fault.Line, 1), fault)
		}
		if document.Kind != yaml.MappingNode || root != nil {
			return nil, fmt.Errorf("line %d: the settings are one document of lines such as \"owner: prod\"", document.Line)
		}
		root = document
	}
	return root, nil
}

// literal returns a value as it was written, so that an owner 0123 or a branch 1.10 stays that.
func literal(node *yaml.Node, repeats bool) (text string, plain bool) {
	if node.Kind != yaml.SequenceNode || !repeats {
		return node.Value, node.Kind == yaml.ScalarNode && (node.Value != "" || node.Tag != "!!null")
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		items[i], plain = literal(item, false)
		if !plain {
			return "", false
		}
	}
	return strings.Join(items, ","), true
}
