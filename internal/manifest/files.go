package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/kustomize"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

const (
	ignoreFile = ".osgitopsignore"

	maxFileSize  = 8 << 20
	maxTotalSize = 64 << 20
	maxEntries   = 200_000
	maxLinks     = 40
)

var errOutside = errors.New("it leads out of the repository; use a relative path or link to a file inside it")

// resolve returns the path of a file with no link in it. Unlike fs.FS, it takes ".." in name.
func resolve(fsys fs.FS, dir, name string) (string, error) {
	links := 0
	for parts := strings.Split(name, "/"); len(parts) > 0; {
		part := parts[0]
		next := path.Join(dir, part)
		parts = parts[1:]
		if path.IsAbs(name) || next == ".." {
			return "", errOutside
		}
		if part == "" || part == "." || part == ".." {
			dir = next
			continue
		}
		info, err := fs.Lstat(fsys, next)
		if err != nil {
			return "", cause(err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			dir = next
			continue
		}
		links++
		if links > maxLinks {
			return "", errors.New("its symbolic links form a loop")
		}
		name, err = fs.ReadLink(fsys, next)
		if err != nil {
			return "", cause(err)
		}
		parts = append(strings.Split(name, "/"), parts...)
	}
	return dir, nil
}

// find is resolve that also says whether the target is a folder.
func find(fsys fs.FS, dir, name string) (target string, isDir bool, err error) {
	target, err = resolve(fsys, dir, name)
	if err != nil {
		return "", false, err
	}
	info, err := fs.Stat(fsys, target)
	return target, err == nil && info.IsDir(), cause(err)
}

// cause drops the operation and the path, which a problem gives in its own way.
func cause(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fs.ErrNotExist
	}
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		return wrapped.Err
	}
	return err
}

var errTooLarge = errors.New("the file is larger than the limit of 8 MiB; split it, or list it in " + ignoreFile)

// readFile counts what it reads against the limit for the whole revision.
func (l *loader) readFile(name string, limit int64, tooLarge error) ([]byte, error) {
	file, err := l.fsys.Open(name)
	if err != nil {
		return nil, cause(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, cause(err)
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case info.Size() > limit:
		return nil, tooLarge
	case l.size.Add(info.Size()) > maxTotalSize:
		err = fmt.Errorf("the files hold more than the limit of %d MiB in all", maxTotalSize>>20)
		l.stop(err)
		return nil, err
	}
	data := make([]byte, info.Size())
	if _, err = io.ReadFull(file, data); err != nil {
		return nil, cause(err)
	}
	return data, nil
}

func (l *loader) readText(name string) ([]byte, error) {
	data, err := l.readFile(name, maxFileSize, errTooLarge)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if bytes.Contains(text, []byte(expression.Open)) {
		l.sources.Store(name, text)
	}
	return text, err
}

// input is a file of manifests, or a folder for kustomize to build.
type input struct {
	path   string
	folder bool
}

// walker finds the inputs under a folder. What several links lead to is found once.
type walker struct {
	*loader
	seen     map[string]bool
	entries  int
	inputs   []input
	skipped  []skippedFile
	problems resource.Problems
}

func (w *walker) fail(name string, err error) {
	w.problems = append(w.problems, resource.Problem{Position: resource.Position{File: name}, Message: err.Error()})
}

func (w *walker) start(dir string) {
	target, err := resolve(w.fsys, ".", dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the folder does not exist; check the path")
	}
	if err != nil {
		w.fail(dir, err)
		return
	}
	var at []string
	var patterns []gitignore.Pattern
	if target != "." {
		at = strings.Split(target, "/")
	}
	for i := range at {
		patterns = append(patterns, w.patterns(path.Join(at[:i]...), at[:i])...)
	}
	// A folder that is asked for by name is read, even if one above it ignores it.
	w.walk(target, at, slices.DeleteFunc(patterns, func(p gitignore.Pattern) bool { return p.Match(at, true) == gitignore.Exclude }))
}

func (w *walker) patterns(dir string, at []string) (patterns []gitignore.Pattern) {
	name := path.Join(dir, ignoreFile)
	text, err := w.readText(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.fail(name, err)
	}
	const maxPatterns = 1000
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		patterns = append(patterns, gitignore.ParsePattern(line, at))
		if len(patterns) > maxPatterns {
			w.fail(name, fmt.Errorf("it has more than the limit of %d patterns", maxPatterns))
			return nil
		}
	}
	return patterns
}

// walk reads the folder dir, which was reached by the names in at.
func (w *walker) walk(dir string, at []string, patterns []gitignore.Pattern) {
	w.seen[dir] = true
	entries, err := fs.ReadDir(w.fsys, dir)
	if err != nil {
		w.fail(dir, fmt.Errorf("the folder cannot be read: %w", cause(err)))
		return
	}
	w.entries += len(entries)
	if w.entries > maxEntries {
		w.stop(fmt.Errorf("the folder holds more than the limit of %d files", maxEntries))
	}
	for _, entry := range entries {
		if kustomize.IsKustomization(entry.Name()) {
			w.inputs = append(w.inputs, input{dir, true})
			return
		}
		if entry.Name() == ignoreFile {
			patterns = slices.Concat(patterns, w.patterns(dir, at))
		}
	}
	ignored := gitignore.NewMatcher(patterns)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		inner := append(slices.Clip(at), entry.Name())
		isDir := entry.IsDir()
		isLink := entry.Type()&fs.ModeSymlink != 0
		if w.ctx.Err() != nil || entry.Name()[0] == '.' || ignored.Match(inner, isDir) {
			continue
		}
		if isLink {
			target, folder, err := find(w.fsys, dir, entry.Name())
			if err == nil && (target == "." || strings.HasPrefix(dir+"/", target+"/")) {
				err = errors.New("it leads to a folder that it is in, which is a loop")
			}
			if (err != nil || folder) && ignored.Match(inner, true) {
				continue
			} else if err != nil {
				w.fail(name, fmt.Errorf("the link cannot be followed: %w", err))
				continue
			}
			name = target
			isDir = folder
		}
		switch extension := strings.ToLower(path.Ext(entry.Name())); {
		case w.seen[name]:
		case isDir:
			w.walk(name, inner, patterns)
		case extension == ".yaml" || extension == ".yml" || extension == ".json":
			w.seen[name] = true
			w.inputs = append(w.inputs, input{path: name})
		case isNearMiss(entry.Name()):
			w.skipped = append(w.skipped, skippedFile{shown: path.Join(dir, entry.Name()), target: name})
		}
	}
}
