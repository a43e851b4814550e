package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// A burst of writes is reported once it has been quiet for debounceTime, or has lasted maxBurst.
	debounceTime = 150 * time.Millisecond
	maxBurst     = 2 * time.Second
	// No event tells that a link somewhere above the folder was repointed, so the folder is looked at this often.
	swapCheck = 250 * time.Millisecond
)

// Watch signals after files change anywhere in the revision's FS, until ctx
// ends. A signal is a hint: Revision's ID says whether any content changed.
func (f *Folder) Watch(ctx context.Context) (<-chan struct{}, error) {
	w := &watch{folder: f}
	if err := w.restart(); err != nil {
		return nil, err
	}
	changed := make(chan struct{}, 1)
	go w.run(ctx, changed)
	return changed, nil
}

type watch struct {
	folder  *Folder
	watcher *fsnotify.Watcher
	watched fs.FileInfo // the folder, or nil while it is missing
	ignored []string
	stale   bool // there are folders that the watcher does not cover
}

// restart watches every folder anew, which is simpler than following their renames.
func (w *watch) restart() error {
	w.watched, _ = os.Stat(w.folder.dir)
	root, _, err := locate(w.folder.dir)
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching %s: %w", root, err)
	}
	err = w.folder.walk(root, func(name string, e fs.DirEntry, unreadable error) error {
		if unreadable == nil && e.IsDir() {
			if err := watcher.Add(filepath.Join(root, name)); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		_ = watcher.Close()
		return fmt.Errorf("watching %s: %w", root, err)
	}
	if w.watcher != nil {
		_ = w.watcher.Close()
	}
	w.watcher, w.ignored, w.stale = watcher, w.folder.ignored(), false
	return nil
}

func (w *watch) swapped() bool {
	now, _ := os.Stat(w.folder.dir)
	if now == nil && w.watched == nil || os.SameFile(now, w.watched) {
		return false
	}
	w.watched = now
	return true
}

func (w *watch) run(ctx context.Context, changed chan<- struct{}) {
	defer func() { _ = w.watcher.Close() }()
	check := time.NewTicker(swapCheck)
	defer check.Stop()
	var quiet, overdue <-chan time.Time
	report := func() {
		quiet, overdue = nil, nil
		// Before the signal, so that what the new watcher misses, the reader sees.
		if w.stale && w.restart() != nil && w.watched != nil {
			overdue = time.After(maxBurst)
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-quiet:
			report()
			continue
		case <-overdue:
			report()
			continue
		case <-check.C:
			if !w.swapped() {
				continue
			}
			w.stale = true
		case <-w.watcher.Errors: // events were lost
			w.stale = true
		case event := <-w.watcher.Events:
			if filepath.Base(event.Name) == ".git" || slices.Contains(w.ignored, event.Name) {
				continue
			}
			// A folder that is removed and made again can get its old inode back.
			if info, err := os.Lstat(event.Name); err == nil && info.IsDir() || event.Has(fsnotify.Remove) {
				w.stale = true
			}
		}
		quiet = time.After(debounceTime)
		if overdue == nil {
			overdue = time.After(maxBurst)
		}
	}
}
