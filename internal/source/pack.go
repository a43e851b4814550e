package source

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// pack is one packfile, as a remote sent it, which go-git indexes and reads. It never changes, and its file stays open for as
// long as anything refers to it, so a revision can be read after the cache has dropped the file.
//
// go-git's filesystem.Storage is not put on top. It opens a pack by name for each large object, so the file would have to
// stay, and it cannot be interrupted while it indexes, nor be read meanwhile.
type pack struct {
	file    *os.File
	size    int64
	index   *idxfile.MemoryIndex
	commits map[plumbing.Hash]*commitInfo
	damaged atomic.Bool

	mu      sync.Mutex // go-git's reader is not safe for concurrent use
	objects *packfile.Packfile
}

// billyFile adds the two methods that go-git requires of a file, and does not call on a pack.
type billyFile struct{ *os.File }

func (billyFile) Lock() error   { return errors.ErrUnsupported }
func (billyFile) Unlock() error { return errors.ErrUnsupported }

// openPack builds the pack's index if none is given, and reads its commits.
func openPack(ctx context.Context, file *os.File, index *idxfile.MemoryIndex, recent gitcache.Object) (*pack, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	p := &pack{file: file, size: info.Size(), index: index, commits: map[plumbing.Hash]*commitInfo{}}
	if index == nil {
		if err := p.buildIndex(ctx); err != nil {
			return nil, err
		}
	}
	p.objects = packfile.NewPackfileWithCache(p.index, nil, billyFile{file}, recent, 0)
	commits, err := p.objects.GetByType(plumbing.CommitObject)
	if err != nil {
		return nil, err
	}
	err = commits.ForEach(func(commit plumbing.EncodedObject) error {
		p.commits[commit.Hash()] = parseCommit(commit)
		return context.Cause(ctx)
	})
	return p, err
}

// indexWriter is go-git's, with a hook after each object that the parser has unpacked.
type indexWriter struct {
	idxfile.Writer
	stopped func() error
}

func (w *indexWriter) OnInflatedObjectHeader(_ plumbing.ObjectType, size, _ int64) error {
	// The parser holds up to 96 MiB of objects and copies each one. Left to itself, the collector lets that double.
	const large = 8 << 20
	if size > large {
		runtime.GC()
	}
	return w.stopped()
}

func (p *pack) buildIndex(ctx context.Context) error {
	writer := &indexWriter{stopped: func() error { return context.Cause(ctx) }}
	parser, err := packfile.NewParser(packfile.NewScanner(io.NewSectionReader(p.file, 0, p.size)), writer)
	if err != nil {
		return err
	}
	if _, err := parser.Parse(); err != nil {
		return err
	}
	p.index, err = writer.Index()
	return err
}

func indexPath(pack *os.File) string { return strings.TrimSuffix(pack.Name(), ".pack") + ".idx" }

// loadIndex returns nil unless the saved index is intact, and the pack still has the checksum that the index records.
func loadIndex(pack *os.File) *idxfile.MemoryIndex {
	file, err := os.Open(indexPath(pack))
	if err != nil {
		return nil
	}
	defer file.Close()
	index := idxfile.NewMemoryIndex()
	info, err := pack.Stat()
	if err != nil || idxfile.NewDecoder(file).Decode(index) != nil {
		return nil
	}
	sum := sha1.New()
	_, err = io.Copy(sum, io.NewSectionReader(pack, 0, info.Size()-sha1.Size))
	if err != nil || !bytes.Equal(sum.Sum(nil), index.PackfileChecksum[:]) {
		return nil
	}
	return index
}

// saveIndex spares the next start the work of indexing. If it fails, that start does the work.
func (p *pack) saveIndex() {
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(p.index); err == nil {
		_ = os.WriteFile(indexPath(p.file), encoded.Bytes(), 0o600)
	}
}

func (p *pack) objectSize(hash plumbing.Hash) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, err := p.objects.FindOffset(hash)
	if err != nil {
		return 0, missingObject(hash)
	}
	size, err := p.objects.GetSizeByOffset(offset)
	if err != nil {
		return 0, p.markDamaged(hash)
	}
	return size, nil
}

func (p *pack) object(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	object, err := p.objects.Get(hash)
	if err != nil || object.Hash() != hash {
		return nil, p.markDamaged(hash)
	}
	return object, nil
}

func (p *pack) markDamaged(hash plumbing.Hash) error {
	p.damaged.Store(true)
	return fmt.Errorf("the Git cache is damaged at object %s; the next poll fetches it again", hash)
}
