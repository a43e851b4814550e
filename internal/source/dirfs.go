package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/config"
)

// OpenDir opens a folder that a user named. The FS is rooted at the Git work tree
// around it if there is one, else at the folder; path is the folder's place in
// the FS. The FS refuses what a commit's would, and hides .git.
func OpenDir(dir string) (fsys fs.FS, path string, err error) {
	d, path, err := openDir(dir)
	if err != nil {
		return nil, "", err
	}
	return d, path, nil
}

// locate returns the real path of the work tree around dir, else of dir, and dir's path in it.
func locate(dir string) (root, path string, err error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", "", fmt.Errorf("folder %s: %w", dir, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return "", "", fmt.Errorf("%s is not a folder; give the folder that holds the manifests", dir)
	}
	// Links first: Abs would take ".." after a link by its text.
	dir, err = filepath.EvalSymlinks(dir)
	if err == nil && !filepath.IsAbs(dir) {
		var working string
		if working, err = os.Getwd(); err == nil {
			dir, err = filepath.EvalSymlinks(working + string(filepath.Separator) + dir)
		}
	}
	if err != nil {
		return "", "", err
	}
	for root = dir; !exists(filepath.Join(root, ".git")); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			return dir, ".", nil
		}
	}
	path, err = filepath.Rel(root, dir)
	return root, filepath.ToSlash(path), err
}

// dirFS is a folder on disk. Its root closes when nothing refers to it any more.
type dirFS struct {
	root       *os.Root
	submodules []string // that are not checked out
}

var _ fs.ReadLinkFS = (*dirFS)(nil)

func openDir(dir string) (*dirFS, string, error) {
	top, path, err := locate(dir)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, "", err
	}
	d, modules := &dirFS{root: root}, config.NewModules()
	if data, err := fs.ReadFile(d, ".gitmodules"); err == nil && modules.Unmarshal(data) == nil {
		for _, module := range modules.Submodules {
			if entries, err := fs.ReadDir(d, module.Path); err == nil && len(entries) == 0 {
				d.submodules = append(d.submodules, module.Path)
			}
		}
	}
	return d, path, nil
}

// within runs one of the root's methods, with this package's rules and errors.
func within[T any](d *dirFS, op, name string, call func(string) (T, error)) (result T, err error) {
	switch {
	case !fs.ValidPath(name):
		err = fs.ErrInvalid
	case slices.Contains(strings.Split(name, "/"), ".git"):
		err = fs.ErrNotExist
	case slices.ContainsFunc(d.submodules, func(s string) bool { return strings.HasPrefix(name, s+"/") || name == s && op == "open" }):
		err = ErrSubmodule
	default:
		result, err = call(name)
	}
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	if err != nil && err.Error() == "path escapes from parent" { // os does not export it
		err = ErrOutside
	}
	return result, pathError(op, name, err)
}

func (d *dirFS) Stat(name string) (fs.FileInfo, error) { return within(d, "stat", name, d.root.Stat) }
func (d *dirFS) Lstat(name string) (fs.FileInfo, error) {
	return within(d, "lstat", name, d.root.Lstat)
}
func (d *dirFS) ReadLink(name string) (string, error) {
	return within(d, "readlink", name, d.root.Readlink)
}
func (d *dirFS) Open(name string) (fs.File, error) { return within(d, "open", name, d.open) }

func (d *dirFS) open(name string) (fs.File, error) {
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := d.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		return dirFile{file}, nil
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case info.Size() < maxLFSPointer:
		data := make([]byte, info.Size())
		if n, _ := file.ReadAt(data, 0); isLFSPointer(data[:n]) {
			err = ErrLFS
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// dirFile is an open folder that does not list .git.
type dirFile struct{ *os.File }

func (f dirFile) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := f.File.ReadDir(n)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	if n > 0 && len(entries) == 0 && err == nil {
		return f.ReadDir(n)
	}
	return entries, err
}
