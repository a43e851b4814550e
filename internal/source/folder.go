package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
)

const (
	// maxDigested is the size above which a file counts by its size alone; no manifest is larger.
	maxDigested = 8 << 20
	// maxFolderEntries stops a mistaken folder, such as a home, from being read whole.
	maxFolderEntries = 200_000
)

// Folder follows a folder on disk, which may be replaced or be a link that is repointed.
type Folder struct {
	dir    string
	ignore []string
}

// NewFolder follows dir. Changes to the ignored files and folders, such as the
// program's own state, neither change a revision's ID nor wake a watch.
func NewFolder(dir string, ignore ...string) *Folder {
	return &Folder{dir: dir, ignore: ignore}
}

// Revision opens the folder as OpenDir does. The ID covers the whole FS, as
// manifests may reach beyond their folder. The FS is live, not a copy.
func (f *Folder) Revision() (revision Revision, path string, err error) {
	d, path, err := openDir(f.dir)
	if err != nil {
		return Revision{}, "", err
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q\n", path)
	err = f.walk(d.root.Name(), func(name string, e fs.DirEntry, unreadable error) error {
		switch {
		case unreadable != nil:
			fmt.Fprintf(sum, "%q unreadable\n", name)
		case e.Type() == fs.ModeSymlink:
			target, _ := d.ReadLink(name)
			fmt.Fprintf(sum, "%q link %q\n", name, target)
		case e.Type().IsRegular():
			fmt.Fprintf(sum, "%q %s\n", name, digestFile(d, name, e))
		}
		return nil
	})
	if err != nil {
		return Revision{}, "", err
	}
	return Revision{ID: fmt.Sprintf("%.20x", sum.Sum(nil)), FS: d}, path, nil
}

// digestFile stands for a file's content. Whoever needs a file that cannot be read gets the error then.
func digestFile(d *dirFS, name string, e fs.DirEntry) string {
	info, err := e.Info()
	if err != nil {
		return "unreadable"
	}
	if info.Size() > maxDigested {
		return fmt.Sprintf("%d bytes", info.Size())
	}
	file, err := d.Open(name)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, info.Size()); err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// ignored returns the ignored paths with links resolved, as the walk and the watch see them.
func (f *Folder) ignored() (paths []string) {
	for _, path := range f.ignore {
		path, _ = filepath.Abs(path)
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		} else if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(parent, filepath.Base(path))
		}
		paths = append(paths, path)
	}
	return paths
}

// walk visits what is under root in order, except .git and what is ignored. Names are relative to root.
func (f *Folder) walk(root string, visit fs.WalkDirFunc) error {
	ignored, count := f.ignored(), 0
	return filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		if path != root && (e.Name() == ".git" || slices.Contains(ignored, path)) {
			if e.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		count++
		if count > maxFolderEntries {
			return fmt.Errorf("%s is %w: over %d files; keep the manifests in a folder or work tree of their own", root, ErrTooLarge, maxFolderEntries)
		}
		name, _ := filepath.Rel(root, path)
		return visit(filepath.ToSlash(name), e, err)
	})
}
