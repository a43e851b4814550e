package source

import (
	"fmt"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// entry is what a name in a tree stands for. The zero value is "nothing there".
type entry struct {
	mode filemode.FileMode
	hash plumbing.Hash
}

func (e entry) exists() bool { return e != entry{} }
func (e entry) isDir() bool  { return e.mode == filemode.Dir }
func (e entry) isFile() bool { return e.mode.IsRegular() || e.mode == filemode.Executable }

func emptyTree() plumbing.Hash { return plumbing.ComputeHash(plumbing.TreeObject, nil) }

// tree returns a tree's entries by name. The zero hash is an empty tree.
func (s store) tree(hash plumbing.Hash) (map[string]entry, error) {
	if hash.IsZero() || hash == emptyTree() {
		return map[string]entry{}, nil
	}
	tree, err := object.GetTree(s, hash)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]entry, len(tree.Entries))
	for _, e := range tree.Entries {
		if entries[e.Name].exists() || e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") {
			return nil, fmt.Errorf("tree %s has the invalid or repeated name %q", hash, e.Name)
		}
		entries[e.Name] = entry{e.Mode, e.Hash}
	}
	return entries, nil
}

func (s store) putTree(entries map[string]entry) (plumbing.Hash, error) {
	var tree object.Tree
	for name, e := range entries {
		tree.Entries = append(tree.Entries, object.TreeEntry{Name: name, Mode: e.mode, Hash: e.hash})
	}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	return s.put(&tree)
}

// edit returns the tree that results from setting each path to its entry, or
// removing it for a zero entry. It also returns the paths, under prefix, that
// would have to be both a file and a folder.
func (s store) edit(tree plumbing.Hash, prefix string, edits map[string]entry) (plumbing.Hash, []string, error) {
	entries, err := s.tree(tree)
	if err != nil {
		return tree, nil, err
	}
	files, folders := map[string]entry{}, map[string]map[string]entry{}
	for path, e := range edits {
		name, rest, nested := strings.Cut(path, "/")
		switch {
		case !nested && e.exists():
			files[name] = e
		case !nested:
			delete(entries, name)
		case folders[name] == nil:
			folders[name] = map[string]entry{rest: e}
		default:
			folders[name][rest] = e
		}
	}
	var clashes []string
	for name, inside := range folders {
		if entries[name].exists() && !entries[name].isDir() {
			clashes = append(clashes, prefix+name)
			continue
		}
		hash, more, err := s.edit(entries[name].hash, prefix+name+"/", inside)
		if err != nil {
			return tree, nil, err
		}
		clashes = append(clashes, more...)
		entries[name] = entry{filemode.Dir, hash}
		if hash == emptyTree() {
			delete(entries, name)
		}
	}
	for name, e := range files {
		if entries[name].isDir() {
			clashes = append(clashes, prefix+name)
		}
		entries[name] = e
	}
	edited, err := s.putTree(entries)
	return edited, clashes, err
}
