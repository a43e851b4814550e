package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// The kernel's limits on symbolic links.
const (
	maxLinks      = 40
	maxLinkTarget = 4096
)

// treeFS is a Git tree as a file system. A submodule is listed as a folder that
// cannot be opened, so that no reader takes it for an empty one.
type treeFS struct {
	store store
	root  plumbing.Hash

	mu      sync.Mutex
	folders map[plumbing.Hash]*treeFolder
}

// treeFolder is a tree that has been read, with a record of what was asked of it.
type treeFolder struct {
	entries  map[string]entry
	lookedUp sync.Map // the names, whether or not they exist
	listed   atomic.Bool
}

var _ fs.ReadLinkFS = (*treeFS)(nil)

func newTreeFS(s store, root plumbing.Hash) *treeFS {
	return &treeFS{store: s, root: root, folders: map[plumbing.Hash]*treeFolder{}}
}

func (t *treeFS) folder(dir entry) (*treeFolder, error) {
	if dir.mode == filemode.Submodule {
		return nil, ErrSubmodule
	}
	if !dir.isDir() {
		return nil, syscall.ENOTDIR
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.folders[dir.hash] == nil {
		entries, err := t.store.tree(dir.hash)
		if err != nil {
			return nil, err
		}
		t.folders[dir.hash] = &treeFolder{entries: entries}
	}
	return t.folders[dir.hash], nil
}

// SameAsRead reports whether all that has been read from r so far is the same in another revision from Git, so that reading that
// one would give the same result. For example, a commit that changes only README.md is the same to a reader of the folder cloud/,
// unless a manifest there refers to README.md.
func (r Revision) SameAsRead(other Revision) bool {
	read, readFromGit := r.FS.(*treeFS)
	unread, unreadFromGit := other.FS.(*treeFS)
	return readFromGit && unreadFromGit && read.sameAsRead(entry{filemode.Dir, read.root}, unread, entry{filemode.Dir, unread.root})
}

func (t *treeFS) sameAsRead(ours entry, other *treeFS, theirs entry) bool {
	if ours == theirs {
		return true
	}
	ourFolder, err := t.folder(ours)
	if err != nil || ourFolder.listed.Load() {
		return false
	}
	theirFolder, err := other.folder(theirs)
	if err != nil {
		return false
	}
	for key := range ourFolder.lookedUp.Range {
		name, _ := key.(string)
		if !t.sameAsRead(ourFolder.entries[name], other, theirFolder.entries[name]) {
			return false
		}
	}
	return true
}

func (t *treeFS) target(link entry) (string, error) {
	if size, _ := t.store.EncodedObjectSize(link.hash); size > maxLinkTarget {
		return "", syscall.ENAMETOOLONG
	}
	data, err := t.store.readBlob(link.hash)
	return string(data), err
}

// resolve walks name part by part, so that ".." after a link means what it does on a disk.
func (t *treeFS) resolve(name string, followLast bool) (entry, error) {
	if !fs.ValidPath(name) {
		return entry{}, fs.ErrInvalid
	}
	trail, links := []entry{{filemode.Dir, t.root}}, 0
	for parts := strings.Split(name, "/"); len(parts) > 0; {
		part := parts[0]
		parts = parts[1:]
		folder, err := t.folder(trail[len(trail)-1])
		if err != nil {
			return entry{}, err
		}
		folder.lookedUp.Store(part, true)
		switch e := folder.entries[part]; {
		case part == "." || part == "":
		case part == ".." && len(trail) == 1:
			return entry{}, ErrOutside
		case part == "..":
			trail = trail[:len(trail)-1]
		case !e.exists():
			return entry{}, fs.ErrNotExist
		case e.mode == filemode.Symlink && (followLast || len(parts) > 0):
			links++
			if links > maxLinks {
				return entry{}, syscall.ELOOP
			}
			target, err := t.target(e)
			if err != nil {
				return entry{}, err
			}
			if path.IsAbs(target) {
				return entry{}, ErrOutside
			}
			parts = append(strings.Split(target, "/"), parts...)
		default:
			trail = append(trail, e)
		}
	}
	return trail[len(trail)-1], nil
}

func (t *treeFS) describe(name string, e entry) (info treeInfo, err error) {
	info = treeInfo{name: name, entry: e}
	if !info.IsDir() {
		info.size, err = t.store.EncodedObjectSize(e.hash)
	}
	return info, err
}

func (t *treeFS) stat(op, name string, followLast bool) (treeInfo, error) {
	e, err := t.resolve(name, followLast)
	if err != nil {
		return treeInfo{}, pathError(op, name, err)
	}
	info, err := t.describe(path.Base(name), e)
	return info, pathError(op, name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (t *treeFS) Stat(name string) (fs.FileInfo, error)  { return t.stat("stat", name, true) }
func (t *treeFS) Lstat(name string) (fs.FileInfo, error) { return t.stat("lstat", name, false) }

func (t *treeFS) ReadLink(name string) (string, error) {
	info, err := t.stat("readlink", name, false)
	if err != nil {
		return "", err
	}
	if info.mode != filemode.Symlink {
		return "", pathError("readlink", name, fs.ErrInvalid)
	}
	target, err := t.target(info.entry)
	return target, pathError("readlink", name, err)
}

func (t *treeFS) Open(name string) (fs.File, error) {
	info, err := t.stat("open", name, true)
	if err != nil {
		return nil, err
	}
	file := &treeFile{info: info, path: name, content: sync.OnceValues(func() ([]byte, error) {
		return t.store.readBlob(info.hash)
	})}
	if info.IsDir() {
		file.list, err = t.list(info.entry)
	} else if info.size < maxLFSPointer {
		var data []byte
		data, err = file.content()
		if isLFSPointer(data) {
			err = ErrLFS
		}
	}
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return file, nil
}

func (t *treeFS) list(dir entry) ([]fs.DirEntry, error) {
	folder, err := t.folder(dir)
	if err != nil {
		return nil, err
	}
	folder.listed.Store(true)
	entries := folder.entries
	list := make([]fs.DirEntry, 0, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		info, err := t.describe(name, entries[name])
		if err != nil {
			return nil, err
		}
		list = append(list, fs.FileInfoToDirEntry(info))
	}
	return list, nil
}

type treeInfo struct {
	entry
	name string
	size int64
}

func (i treeInfo) Name() string     { return i.name }
func (i treeInfo) Size() int64      { return i.size }
func (i treeInfo) IsDir() bool      { return i.Mode().IsDir() }
func (treeInfo) ModTime() time.Time { return time.Time{} }
func (treeInfo) Sys() any           { return nil }

func (i treeInfo) Mode() fs.FileMode {
	switch i.mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o555
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o555
	default:
		return 0o444
	}
}

type treeFile struct {
	info    treeInfo
	path    string
	content func() ([]byte, error)
	reader  *bytes.Reader
	list    []fs.DirEntry
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (*treeFile) Close() error                 { return nil }

func (f *treeFile) Read(p []byte) (int, error) {
	if f.info.IsDir() {
		return 0, pathError("read", f.path, errors.New("is a directory"))
	}
	if f.reader == nil {
		data, err := f.content()
		if err != nil {
			return 0, pathError("read", f.path, err)
		}
		f.reader = bytes.NewReader(data)
	}
	return f.reader.Read(p)
}

func (f *treeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	switch {
	case !f.info.IsDir():
		return nil, pathError("readdir", f.path, syscall.ENOTDIR)
	case n > 0 && len(f.list) == 0:
		return nil, io.EOF
	case n <= 0 || n > len(f.list):
		n = len(f.list)
	}
	list := f.list[:n:n]
	f.list = f.list[n:]
	return list, nil
}
