package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

// readFile reads a settings file strictly, since a guard with a misspelt name would otherwise be off.
func readFile(path string, table []setting) (map[string]entry, error) {
	data, err := os.ReadFile(path)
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
	for i := 0; i+1 < len(root.Content); i += 2 {
		key, node := root.Content[i], root.Content[i+1]
		where := fmt.Sprintf("%s:%d", path, key.Line)
		row, ok := known[key.Value]
		_, repeats := row.value.(list)
		switch text, plain := spelling(node, repeats); {
		case !ok:
			errs = append(errs, fmt.Errorf("%s: %.64q is not a setting of this file%s", where, key.Value, resource.Suggest(key.Value, maps.Keys(known))))
		case lines[row.name] != 0:
			errs = append(errs, fmt.Errorf("%s: %s is already set on line %d; keep one", where, row.name, lines[row.name]))
		case !plain:
			errs = append(errs, fmt.Errorf("%s: %s needs one plain value; give it one, or remove the line", where, row.name))
		default:
			entries[row.name], lines[row.name] = entry{text, where + ": " + row.name, filepath.Dir(path)}, key.Line
		}
	}
	return entries, errors.Join(errs...)
}

// parse returns the file's one mapping, which is empty if the file has only comments.
func parse(data []byte) (*yaml.Node, error) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	root := &yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			if line, slip := textfile.Slip(data, err); slip != "" {
				return nil, fmt.Errorf("line %d: %s", line, slip)
			}
			return nil, err
		case document.Content[0].Tag == "!!null":
		case document.Content[0].Kind != yaml.MappingNode || root.Kind != 0:
			return nil, fmt.Errorf("line %d: the settings are one document of lines such as \"owner: prod\"", document.Content[0].Line)
		default:
			root = document.Content[0]
		}
	}
}

// spelling returns a value as it was written, so that an owner 0123 or a branch 1.10 stays that.
func spelling(node *yaml.Node, repeats bool) (text string, plain bool) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.SequenceNode || !repeats {
		return node.Value, node.Kind == yaml.ScalarNode && (node.Value != "" || node.Tag != "!!null")
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		if items[i], plain = spelling(item, false); !plain {
			return "", false
		}
	}
	return strings.Join(items, ","), true
}
