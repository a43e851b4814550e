package manifest

import (
	"cmp"
	"hash/crc64"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// positionIndex is all that is kept of a document's nodes: 24 bytes for each, where the node has 160.
type positionIndex struct {
	files   []string
	entries []indexEntry
}

type indexEntry struct {
	path               uint64 // a hash
	file, line, column int32
}

func hashPath(prefix uint64, part string) uint64 {
	return crc64.Update(prefix, crc64.MakeTable(crc64.ECMA), []byte(part))
}

// index returns a Manifest.Locate for the tree under root.
func (d document) index(root *yaml.Node) func(string) resource.Position {
	p := &positionIndex{entries: make([]indexEntry, 0, countValues(root))}
	p.add(d, root, root, 0, "")
	slices.SortFunc(p.entries, func(a, b indexEntry) int { return cmp.Compare(a.path, b.path) })
	return p.locate
}

func countValues(n *yaml.Node) int {
	count := 1
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			count += countValues(child)
		}
	}
	return count
}

func (p *positionIndex) add(d document, n, at *yaml.Node, path uint64, dot string) {
	place := d.place(at)
	file := slices.Index(p.files, place.File)
	if file < 0 {
		file = len(p.files)
		p.files = append(p.files, place.File)
	}
	p.entries = append(p.entries, indexEntry{path, int32(file), int32(place.Line), int32(place.Column)})
	for i, item := range yamltree.Items(n) {
		p.add(d, item, item, hashPath(path, "["+strconv.Itoa(i)+"]"), ".")
	}
	for key, value := range yamltree.Pairs(n) {
		at := value
		if value.Kind != yaml.ScalarNode {
			at = key // a block starts on the line of its first entry, which would mislead
		}
		p.add(d, value, at, hashPath(path, dot+key.Value), ".")
	}
}

func (p *positionIndex) locate(path string) resource.Position {
	for {
		if i, ok := slices.BinarySearchFunc(p.entries, hashPath(0, path), func(s indexEntry, h uint64) int { return cmp.Compare(s.path, h) }); ok {
			s := p.entries[i]
			return resource.Position{File: p.files[s.file], Line: int(s.line), Column: int(s.column)}
		}
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
}
