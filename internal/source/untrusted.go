package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// ErrTooLarge means that a branch or a file is over a limit.
var ErrTooLarge = errors.New("too large")

// packLimits bound what one fetch of an untrusted branch may bring. go-git has no such limits, and a pack of a few kilobytes
// can unpack to gigabytes, so a pack is checked before go-git indexes it.
type packLimits struct {
	download int64  // bytes on the wire
	inflated uint64 // bytes after decompression and deltas
	objects  uint32
}

// copy writes a pack to a file, whose position stays at the start, and fails if the pack is over a limit.
func (l packLimits) copy(ctx context.Context, file *os.File, pack io.Reader) error {
	size, err := io.Copy(io.NewOffsetWriter(file, 0), io.LimitReader(pack, l.download))
	if size == l.download {
		return fmt.Errorf("%w: over %d MiB to fetch", ErrTooLarge, l.download>>20)
	}
	if err != nil {
		return err
	}
	return l.scan(io.NewSectionReader(file, 0, size), func(*packfile.ObjectHeader, []byte) error { return context.Cause(ctx) })
}

// scan calls visit with each entry of a pack, and its data, which for a delta are the instructions. It fails before it would
// unpack more than the limits allow.
func (l packLimits) scan(pack io.Reader, visit func(*packfile.ObjectHeader, []byte) error) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	allowed := l.inflated
	spend := func(size uint64) error {
		if size > allowed {
			return fmt.Errorf("%w: over %d MiB unpacked", ErrTooLarge, l.inflated>>20)
		}
		allowed -= size
		return nil
	}
	for range min(count, l.objects) {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := spend(uint64(header.Length)); err != nil {
			return err
		}
		var data bytes.Buffer
		if _, _, err := scanner.NextObject(&data); err != nil {
			return err
		}
		if header.Type.IsDelta() {
			// A delta starts with the size of its base, and then the size of its result.
			sizes := bytes.NewReader(data.Bytes())
			_, baseErr := binary.ReadUvarint(sizes)
			resultSize, resultErr := binary.ReadUvarint(sizes)
			if err := errors.Join(baseErr, resultErr, spend(resultSize)); err != nil {
				return err
			}
		}
		if err := visit(header, data.Bytes()); err != nil {
			return err
		}
	}
	if count > l.objects {
		return fmt.Errorf("%w: over %d Git objects", ErrTooLarge, l.objects)
	}
	return nil
}

// readCommits calls visit for the commits at the start of a pack. Git puts them before all trees and files, so the rest need
// not be downloaded, however large it is.
func (l packLimits) readCommits(pack io.Reader, visit func(*object.Commit)) error {
	commits := map[int64][]byte{} // by offset, as a later commit may be a delta of one
	err := l.scan(io.LimitReader(pack, l.download), func(header *packfile.ObjectHeader, data []byte) (err error) {
		if header.Type == plumbing.OFSDeltaObject {
			data, err = packfile.PatchDelta(commits[header.OffsetReference], data)
		} else if header.Type != plumbing.CommitObject {
			return storer.ErrStop
		}
		commits[header.Offset] = data
		var commit object.Commit
		if err == nil && commit.Decode(memoryObject(plumbing.CommitObject, data)) == nil {
			visit(&commit)
		}
		return err
	})
	if errors.Is(err, storer.ErrStop) {
		return nil
	}
	return err
}
