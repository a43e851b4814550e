package source

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxObject is the most that one read brings into memory.
const maxObject = 64 << 20

// store finds Git objects: fetched ones in packs, and those made here in memory.
type store struct {
	packs []*pack
	made  map[plumbing.Hash]madeObject
}

type madeObject struct {
	kind plumbing.ObjectType
	data []byte
}

func (o madeObject) encoded() *plumbing.MemoryObject {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(o.kind)
	_, _ = encoded.Write(o.data) // to memory
	return encoded
}

// with returns a store that also has the given packs, and room for made objects.
func (s store) with(packs ...*pack) store {
	return store{packs: slices.Concat(s.packs, packs), made: map[plumbing.Hash]madeObject{}}
}

func (s store) find(hash plumbing.Hash) (*pack, *packed) {
	for _, p := range s.packs {
		if found := p.objects[hash]; found != nil {
			return p, found
		}
	}
	return nil, nil
}

func missingObject(hash plumbing.Hash) error {
	return fmt.Errorf("the repository lacks object %s", hash)
}

func (s store) size(hash plumbing.Hash) (int64, error) {
	if made, ok := s.made[hash]; ok {
		return int64(len(made.data)), nil
	}
	if _, found := s.find(hash); found != nil {
		return found.size, nil
	}
	return 0, missingObject(hash)
}

// read returns an object's content, which the caller must not change.
func (s store) read(kind plumbing.ObjectType, hash plumbing.Hash) ([]byte, error) {
	if made, ok := s.made[hash]; ok && made.kind == kind {
		return made.data, nil
	}
	p, found := s.find(hash)
	if found == nil || found.kind != kind {
		return nil, missingObject(hash)
	}
	if found.size > maxObject {
		return nil, fmt.Errorf("%w: over %d MiB", ErrTooLarge, maxObject>>20)
	}
	return p.read(hash)
}

func (s store) put(kind plumbing.ObjectType, data []byte) plumbing.Hash {
	hash := plumbing.ComputeHash(kind, data)
	if _, ok := s.made[hash]; !ok {
		s.made[hash] = madeObject{kind, bytes.Clone(data)}
	}
	return hash
}

// entry is what a name in a tree stands for. The zero value is "nothing there".
type entry struct {
	mode filemode.FileMode
	hash plumbing.Hash
}

func (e entry) exists() bool { return e != entry{} }
func (e entry) isDir() bool  { return e.mode == filemode.Dir }
func (e entry) isFile() bool { return e.mode.IsRegular() || e.mode == filemode.Executable }

// tree returns a tree's entries by name. The zero hash is an empty tree.
func (s store) tree(hash plumbing.Hash) (map[string]entry, error) {
	if hash.IsZero() || hash == plumbing.ComputeHash(plumbing.TreeObject, nil) {
		return map[string]entry{}, nil
	}
	data, err := s.read(plumbing.TreeObject, hash)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(madeObject{plumbing.TreeObject, data}.encoded()); err != nil {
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

func (s store) putTree(entries map[string]entry) plumbing.Hash {
	sorted := make(object.TreeEntrySorter, 0, len(entries))
	for name, e := range entries {
		sorted = append(sorted, object.TreeEntry{Name: name, Mode: e.mode, Hash: e.hash})
	}
	sort.Sort(sorted)
	var data []byte
	for _, e := range sorted {
		data = append(fmt.Appendf(data, "%o %s\x00", uint32(e.Mode), e.Name), e.Hash[:]...)
	}
	return s.put(plumbing.TreeObject, data)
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
		if len(s.made[hash].data) == 0 {
			delete(entries, name)
		}
	}
	for name, e := range files {
		if entries[name].isDir() {
			clashes = append(clashes, prefix+name)
		}
		entries[name] = e
	}
	return s.putTree(entries), clashes, nil
}

// reach adds a tree and all that it holds to seen.
func (s store) reach(tree plumbing.Hash, seen map[plumbing.Hash]bool) error {
	if tree.IsZero() || seen[tree] {
		return nil
	}
	seen[tree] = true
	entries, err := s.tree(tree)
	for _, e := range entries {
		if !e.isDir() {
			seen[e.hash] = true
		} else if err := s.reach(e.hash, seen); err != nil {
			return err
		}
	}
	return err
}
