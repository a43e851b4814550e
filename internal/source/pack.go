package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// ErrTooLarge means that a branch or a file is over a limit.
var ErrTooLarge = errors.New("too large")

// packLimits bound what one fetch may bring.
type packLimits struct {
	download int64 // bytes on the wire
	inflated int64 // bytes after decompression and deltas
	objects  int64
}

func unlimited() packLimits { return packLimits{math.MaxInt64, math.MaxInt64, math.MaxInt64} }

// maxDeltaDepth is the longest chain of deltas that git writes.
const maxDeltaDepth = 4095

// pack is an open packfile and its index. go-git's own storage is not safe for
// concurrent readers and holds whole blobs in memory to index them, so only its
// scanner is used. A pack never changes, and its file stays open for as long as
// anything refers to it, so a revision outlives the file's removal.
type pack struct {
	file    *os.File
	size    int64
	objects map[plumbing.Hash]*packed
	damaged atomic.Bool
}

// packed is what the index knows of an object without reading it.
type packed struct {
	offset, size int64
	kind         plumbing.ObjectType
	base         *packed // of a delta
	commit       *lineage
}

// indexPack reads the whole file, and so also proves that it is intact.
func indexPack(ctx context.Context, file *os.File, limits packLimits) (*pack, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	x := indexer{
		pack:     &pack{file: file, size: info.Size(), objects: map[plumbing.Hash]*packed{}},
		limits:   limits,
		byOffset: map[int64][]*packed{},
		byHash:   map[plumbing.Hash][]*packed{},
	}
	scanner := x.scanner()
	_, count, err := scanner.Header()
	if err != nil {
		return nil, err
	}
	if int64(count) > limits.objects {
		return nil, fmt.Errorf("%w: over %d Git objects", ErrTooLarge, limits.objects)
	}
	for range count {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err := x.scan(scanner); err != nil {
			return nil, err
		}
	}
	if _, err := scanner.Checksum(); err != nil {
		return nil, err
	}
	for _, hash := range x.whole {
		if err := x.resolve(ctx, hash, x.objects[hash], nil, 0); err != nil {
			return nil, err
		}
	}
	if len(x.byOffset)+len(x.byHash) > 0 {
		return nil, errors.New("the pack has a delta without its base")
	}
	return x.pack, nil
}

type indexer struct {
	*pack
	limits   packLimits
	inflated int64
	whole    []plumbing.Hash // objects that are not deltas
	// Deltas that wait for their base.
	byOffset map[int64][]*packed
	byHash   map[plumbing.Hash][]*packed
}

func (x *indexer) charge(size int64) error {
	if size < 0 || size > x.limits.inflated-x.inflated {
		return fmt.Errorf("%w: over %d MiB unpacked", ErrTooLarge, x.limits.inflated>>20)
	}
	x.inflated += size
	return nil
}

func (x *indexer) scan(scanner *packfile.Scanner) error {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if err := x.charge(header.Length); err != nil {
		return err
	}
	object := &packed{offset: header.Offset, size: header.Length, kind: header.Type}
	if header.Type.IsDelta() {
		if header.Type == plumbing.OFSDeltaObject {
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], object)
		} else {
			x.byHash[header.Reference] = append(x.byHash[header.Reference], object)
		}
		_, _, err := scanner.NextObject(io.Discard)
		return err
	}
	hasher := plumbing.NewHasher(header.Type, header.Length)
	var data bytes.Buffer
	var sink io.Writer = hasher
	if header.Type == plumbing.CommitObject {
		sink = io.MultiWriter(hasher, &data)
	}
	if _, _, err := scanner.NextObject(sink); err != nil {
		return err
	}
	x.whole = append(x.whole, hasher.Sum())
	x.add(hasher.Sum(), object, data.Bytes())
	return nil
}

func (x *indexer) add(hash plumbing.Hash, object *packed, data []byte) {
	if object.kind == plumbing.CommitObject {
		object.commit = parseLineage(data)
	}
	x.objects[hash] = object
}

// resolve indexes the deltas that build on base, whose content is data if that is at hand.
func (x *indexer) resolve(ctx context.Context, hash plumbing.Hash, base *packed, data []byte, depth int) (err error) {
	deltas := slices.Concat(x.byOffset[base.offset], x.byHash[hash])
	if len(deltas) == 0 {
		return nil
	}
	delete(x.byOffset, base.offset)
	delete(x.byHash, hash)
	if depth > maxDeltaDepth {
		return fmt.Errorf("%w: a chain of over %d deltas", ErrTooLarge, maxDeltaDepth)
	}
	if data == nil {
		if data, err = x.content(base); err != nil {
			return err
		}
	}
	for _, object := range deltas {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		delta, err := x.inflate(object.offset)
		if err != nil {
			return err
		}
		if err := x.charge(deltaTargetSize(delta)); err != nil {
			return err
		}
		result, err := packfile.PatchDelta(data, delta)
		if err != nil {
			return err
		}
		object.base, object.kind, object.size = base, base.kind, int64(len(result))
		sum := plumbing.ComputeHash(object.kind, result)
		x.add(sum, object, result)
		if err := x.resolve(ctx, sum, object, result, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// deltaTargetSize is the second of the two sizes that open a delta, or -1.
func deltaTargetSize(delta []byte) int64 {
	_, n := binary.Uvarint(delta)
	size, m := binary.Uvarint(delta[max(n, 0):])
	if n <= 0 || m <= 0 || size > math.MaxInt64 {
		return -1
	}
	return int64(size)
}

func (p *pack) scanner() *packfile.Scanner {
	return packfile.NewScanner(io.NewSectionReader(p.file, 0, p.size))
}

func (p *pack) inflate(offset int64) ([]byte, error) {
	scanner := p.scanner()
	if _, err := scanner.SeekObjectHeader(offset); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	_, _, err := scanner.NextObject(&data)
	return data.Bytes(), err
}

func (p *pack) content(object *packed) ([]byte, error) {
	if object.base == nil {
		return p.inflate(object.offset)
	}
	base, err := p.content(object.base)
	if err != nil {
		return nil, err
	}
	delta, err := p.inflate(object.offset)
	if err != nil {
		return nil, err
	}
	return packfile.PatchDelta(base, delta)
}

// read returns an object's content, or marks the pack as damaged.
func (p *pack) read(hash plumbing.Hash) ([]byte, error) {
	object := p.objects[hash]
	data, err := p.content(object)
	if err != nil || plumbing.ComputeHash(object.kind, data) != hash {
		p.damaged.Store(true)
		return nil, fmt.Errorf("the Git cache is damaged at object %s; the next poll fetches it again", hash)
	}
	return data, nil
}
