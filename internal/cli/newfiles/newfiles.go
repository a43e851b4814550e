// Package newfiles adds a set of files to a folder, all or none. It assumes that the names are relative and the caller's own.
package newfiles

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Write saves files under dir, and makes the folders that they need. Without overwrite, the error for files that are already
// there wraps fs.ErrExist.
func Write(dir string, files map[string][]byte, overwrite bool) (err error) {
	names := slices.Sorted(maps.Keys(files))
	if err := checkFree(dir, names, overwrite); err != nil {
		return err
	}
	var made []string
	defer func() {
		if err != nil {
			for _, path := range slices.Backward(made) {
				_ = os.Remove(path)
			}
		}
	}()
	// A name with a dot in front is not read as a manifest, should the program be killed here.
	suffix := "." + rand.Text()
	staged := func(path string) string { return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+suffix) }
	for _, name := range names {
		path := filepath.Join(dir, name)
		made = append(append(made, missingFolders(filepath.Dir(path))...), staged(path))
		err = os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			err = os.WriteFile(staged(path), files[name], 0o666)
		}
		if err != nil {
			return fmt.Errorf("nothing was written: %s: %w", path, errors.Unwrap(err))
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.Rename(staged(path), path); err != nil {
			return err
		}
	}
	return nil
}

func checkFree(dir string, names []string, overwrite bool) error {
	var taken []string
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			return fmt.Errorf("nothing was written: %s is a folder; move it away", filepath.Join(dir, name))
		} else if err == nil && !overwrite {
			taken = append(taken, name)
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf("nothing was written: %w in %s: %s", fs.ErrExist, dir, strings.Join(taken, ", "))
	}
	return nil
}

// missingFolders returns those of a path that do not exist, outermost first.
func missingFolders(path string) []string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return nil
	}
	return append(missingFolders(filepath.Dir(path)), path)
}
