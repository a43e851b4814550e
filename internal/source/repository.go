package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxObject is the most that one read brings into memory.
const maxObject = 64 << 20

// repository is a folder of Git objects in go-git's filesystem storage. It keeps its files open, so it can still be read after
// the folder is removed. They close when nothing refers to it any more.
type repository struct {
	dir     string
	recent  gitcache.Object
	damaged atomic.Bool

	mu      sync.Mutex // go-git's storage is not safe for concurrent use
	storage *filesystem.Storage
	files   map[string]openFile // by name; load replaces the map, and nothing changes it
}

// receive adds a pack. It is written through a storage of its own, so readers do not wait while go-git indexes it.
func (r *repository) receive(ctx context.Context, pack io.Reader) error {
	disk := osfs.New(r.dir)
	writer := filesystem.NewStorage(customOpen{disk, func(name string) (billy.File, error) {
		file, err := disk.Open(name)
		return interruptibleFile{file, ctx}, err
	}}, r.recent)
	err := packfile.WritePackfileToObjectStorage(writer, pack)
	return cmp.Or(err, r.load())
}

// load opens and checks the files that are new, and removes what a failed fetch has left.
func (r *repository) load() error {
	dir := filepath.Join(r.dir, "objects", "pack")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	files := map[string]openFile{}
	maps.Copy(files, r.openFiles())
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if !strings.HasPrefix(e.Name(), "pack-") {
			_ = os.Remove(path) // the next load tries again
		} else if files[e.Name()].File == nil {
			files[e.Name()], err = openChecked(path)
		}
		if err != nil {
			r.damaged.Store(true)
			return err
		}
	}
	storage := filesystem.NewStorageWithOptions(customOpen{osfs.New(r.dir), func(name string) (billy.File, error) {
		file, found := files[filepath.Base(name)]
		if !found {
			return nil, fs.ErrNotExist
		}
		_, err := file.Seek(0, io.SeekStart)
		return file, err
	}}, r.recent, filesystem.Options{KeepDescriptors: true})
	// The first search lists the packs and reads their indexes, which has to happen while the folder is there.
	err = storage.HasEncodedObject(plumbing.ZeroHash)
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		r.damaged.Store(true)
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.storage = storage
	r.files = files
	return nil
}

func (r *repository) openFiles() map[string]openFile {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files
}

// intact reports whether no read has failed, and the files are still on disk as they were.
func (r *repository) intact() bool {
	for _, file := range r.openFiles() {
		info, err := os.Stat(file.Name())
		if err != nil || info.Size() != file.info.Size() {
			return false
		}
	}
	return !r.damaged.Load()
}

// has may be called on nil, which has nothing.
func (r *repository) has(hash plumbing.Hash) bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.storage.HasEncodedObject(hash) == nil
}

func (r *repository) objectSize(hash plumbing.Hash) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	size, err := r.storage.EncodedObjectSize(hash)
	if err != nil {
		return 0, r.markDamaged(hash)
	}
	return size, nil
}

// object returns an object in memory. go-git would read a large one later, outside the lock.
func (r *repository) object(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	object, err := r.storage.EncodedObject(plumbing.AnyObject, hash)
	if onDisk, ok := object.(*packfile.FSObject); ok {
		if onDisk.Size() > maxObject {
			return nil, fmt.Errorf("%w: over %d MiB", ErrTooLarge, maxObject>>20)
		}
		var data []byte
		data, err = contentOf(onDisk)
		object = memoryObject(onDisk.Type(), data)
	}
	if err != nil || object.Hash() != hash {
		return nil, r.markDamaged(hash)
	}
	return object, nil
}

func (r *repository) markDamaged(hash plumbing.Hash) error {
	r.damaged.Store(true)
	return fmt.Errorf("the Git cache is damaged at object %s; the next poll fetches it again", hash)
}

// customOpen is a file system with another way to open a file for reading.
type customOpen struct {
	billy.Filesystem
	open func(name string) (billy.File, error)
}

func (c customOpen) Open(name string) (billy.File, error) { return c.open(name) }

// interruptibleFile lets a context stop go-git while it indexes a pack, in which it seeks to each object.
type interruptibleFile struct {
	billy.File
	ctx context.Context
}

func (f interruptibleFile) Seek(offset int64, whence int) (int64, error) {
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	return f.File.Seek(offset, whence)
}

// openFile is a pack or an index that go-git cannot close. Its readers share one position, since each of them seeks first.
type openFile struct {
	*os.File
	info fs.FileInfo
}

func (openFile) Close() error  { return nil }
func (openFile) Lock() error   { return errors.ErrUnsupported }
func (openFile) Unlock() error { return errors.ErrUnsupported }

// openChecked does two things that go-git does not: it compares the file with the checksum that ends it, and flushes it to disk.
func openChecked(path string) (openFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return openFile{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return openFile{}, err
	}
	sum := sha1.New()
	_, contentErr := io.CopyN(sum, file, info.Size()-sha1.Size)
	recorded, err := io.ReadAll(file)
	if contentErr != nil || err != nil || !bytes.Equal(sum.Sum(nil), recorded) {
		return openFile{}, errors.New("a pack or its index does not match its checksum")
	}
	return openFile{file, info}, file.Sync()
}
