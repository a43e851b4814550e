package newfiles

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"
)

// Preview returns a file system as it would be once files were written to its folder dir. Their names must have no folders.
func Preview(base fs.FS, dir string, files map[string][]byte) fs.FS {
	p := preview{base: base, dir: dir, added: fstest.MapFS{}}
	for name, data := range files {
		p.added[path.Join(dir, name)] = &fstest.MapFile{Data: data}
	}
	return p
}

type preview struct {
	base  fs.FS
	dir   string
	added fstest.MapFS
}

func (p preview) holder(name string) fs.FS {
	if p.added[name] != nil {
		return p.added
	}
	return p.base
}

// Open implements fs.FS.
func (p preview) Open(name string) (fs.File, error) { return p.holder(name).Open(name) }

// Stat implements fs.StatFS.
func (p preview) Stat(name string) (fs.FileInfo, error) { return fs.Stat(p.holder(name), name) }

// Lstat implements fs.ReadLinkFS.
func (p preview) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(p.holder(name), name) }

// ReadLink implements fs.ReadLinkFS.
func (p preview) ReadLink(name string) (string, error) { return fs.ReadLink(p.holder(name), name) }

// ReadDir implements fs.ReadDirFS.
func (p preview) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.base, name)
	if err != nil || name != p.dir || len(p.added) == 0 {
		return entries, err
	}
	added, err := p.added.ReadDir(name)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return p.added[path.Join(name, e.Name())] != nil })
	entries = append(entries, added...)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
