package statestore

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged wraps what shows that a file is no state file any more.
var ErrDamaged = errors.New("the state file is damaged")

const lockTimeout = 100 * time.Millisecond

// Each time that bbolt enlarges its memory map, it copies all that the transaction has written. So the map, which costs only
// addresses, has room for the largest estate from the start. The file itself then grows in steps of growthStep.
const (
	mapSize    = 256 << 20
	growthStep = 32 << 10
)

// file is the bbolt database behind a store.
type file struct {
	path, owner string
	lock        *os.File
	db          *bolt.DB
	// written is how the file stood after our last write. If it differs, someone else removed or changed it.
	written fs.FileInfo
}

// Open opens an owner's state file for writing, making it if there is none.
func Open(path, owner string) (*Store, error) {
	lock, err := lockFile(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, owner: owner, lock: lock}
	s := &Store{backend: f}
	s.content, s.SetAside, err = f.open()
	if err != nil {
		unlockFile(lock)
		return nil, err
	}
	return s, nil
}

// open reads the file, or starts a new one in place of a missing or a damaged one.
func (f *file) open() (all content, setAside string, err error) {
	if err := checkNotMoved(f.path); err != nil {
		return all, "", err
	}
	all, err = read(f.path, f.path, f.owner)
	switch {
	case errors.Is(err, ErrDamaged):
		setAside = f.path + ".damaged"
		if err := os.Rename(f.path, setAside); err != nil {
			return all, "", fmt.Errorf("cannot set the damaged state file aside: %w", err)
		}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return all, "", err
	}
	// Writing it anew frees the space that is no longer used.
	if err := f.rewrite(all); err != nil {
		return all, "", fmt.Errorf("cannot write the state file %s: %w; check its disk, or choose another with --state", f.path, err)
	}
	return all, setAside, nil
}

// read returns the content of the state file at path, which errors call name. The content is empty if there is an error.
func read(path, name, owner string) (content, error) {
	info, err := os.Stat(path)
	if err != nil {
		return newContent(), err
	}
	if !info.Mode().IsRegular() {
		return newContent(), fmt.Errorf("the state %s is not a file; give --state a file's path", path)
	}
	var all content
	err = recoverDamage(func() error {
		db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, bolterrors.ErrTimeout) {
			return fmt.Errorf("cannot open the state file %s: %w", path, err)
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		defer func() { _ = db.Close() }()
		return db.View(func(tx *bolt.Tx) error {
			if tx.Size() > info.Size() {
				return fmt.Errorf("%w: it is cut short", ErrDamaged)
			}
			if err := check(path); err != nil {
				return err
			}
			all, err = decode(tx, name, owner)
			return err
		})
	})
	if err != nil {
		return newContent(), err
	}
	return all, nil
}

// recoverDamage turns into an error the panic or the memory fault with which bbolt meets a damaged page.
func recoverDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

// rewrite replaces the file, in one step, by one that holds all.
func (f *file) rewrite(all content) error {
	next := f.path + ".new"
	_ = os.Remove(next)
	db, err := bolt.Open(next, 0o600, &bolt.Options{FreelistType: bolt.FreelistMapType, InitialMmapSize: mapSize})
	if err == nil {
		db.AllocSize = growthStep
		err = db.Update(func(tx *bolt.Tx) error { return encode(tx, f.owner, all) })
		if err == nil {
			err = os.Rename(next, f.path)
		}
		if err != nil {
			_ = db.Close()
		}
	}
	if err != nil {
		_ = os.Remove(next)
		return err
	}
	_ = f.closeDatabase()
	f.db = db
	syncFolderOf(f.path)
	f.written, err = os.Stat(f.path)
	return err
}

func syncFolderOf(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // not every file system can
		_ = folder.Close()
	}
}

func (f *file) write(changes, all content) error {
	if err := f.update(changes, all); err != nil {
		return fmt.Errorf("cannot write the state file %s: %w; check its disk", f.path, err)
	}
	return nil
}

// update stores changes. If the file is no longer the one that was written, it is first made again from all.
func (f *file) update(changes, all content) (err error) {
	if f.db == nil {
		return fs.ErrClosed
	}
	if !f.unchanged() {
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.path), 0o700), f.rewrite(all)); err != nil {
			return err
		}
	}
	if changes.empty() {
		return nil
	}
	if err := recoverDamage(func() error { return f.db.Update(func(tx *bolt.Tx) error { return encode(tx, f.owner, changes) }) }); err != nil {
		f.written = nil
		return err
	}
	f.written, err = os.Stat(f.path)
	return err
}

// unchanged reports whether the file is as our last write left it.
func (f *file) unchanged() bool {
	now, err := os.Stat(f.path)
	if err != nil || f.written == nil {
		return false
	}
	return os.SameFile(now, f.written) && now.Size() == f.written.Size() && now.ModTime().Equal(f.written.ModTime())
}

func (f *file) close() error {
	defer unlockFile(f.lock)
	return f.closeDatabase()
}

func (f *file) closeDatabase() error {
	if db := f.db; db != nil {
		f.db = nil
		return db.Close()
	}
	return nil
}

// Peek returns a store in memory with what a state file holds now, also while another process has it open.
// An empty owner accepts any. The error wraps fs.ErrNotExist if there is no file.
func Peek(path, owner string) (*Store, error) {
	if err := checkNotMoved(path); err != nil {
		return nil, err
	}
	original, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = original.Close() }()
	scratch, err := os.CreateTemp("", "osgitops-state-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(scratch.Name()) }()
	err = copyAtRest(scratch, original)
	if err = errors.Join(err, scratch.Close()); err != nil {
		return nil, err
	}
	all, err := read(scratch.Name(), path, owner)
	if err != nil {
		return nil, err
	}
	return &Store{content: all}, nil
}

// copyAtRest copies a file that another process may be writing. Two equal reads in a row saw no commit between them.
func copyAtRest(to, from *os.File) error {
	seed := maphash.MakeSeed()
	for range 20 {
		if err := to.Truncate(0); err != nil {
			return err
		}
		copied, err := copyAndHash(io.NewOffsetWriter(to, 0), from, seed)
		if err != nil {
			return err
		}
		again, err := copyAndHash(io.Discard, from, seed)
		if err != nil || again == copied {
			return err
		}
	}
	return nil
}

func copyAndHash(to io.Writer, from *os.File, seed maphash.Seed) (uint64, error) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	_, err := io.Copy(io.MultiWriter(to, &hash), io.NewSectionReader(from, 0, math.MaxInt64))
	return hash.Sum64(), err
}
