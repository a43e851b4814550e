package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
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

// packScanner reads a pack's entries in order, and fails before it would unpack more than the limits allow.
type packScanner struct {
	scanner   *packfile.Scanner
	limits    packLimits
	remaining uint32 // entries
	inflated  uint64
}

func newPackScanner(pack io.Reader, limits packLimits) (*packScanner, error) {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	return &packScanner{scanner: scanner, limits: limits, remaining: count}, err
}

// next returns an entry's header and its data, which for a delta are the instructions.
func (s *packScanner) next() (*packfile.ObjectHeader, []byte, error) {
	s.remaining--
	header, err := s.scanner.NextObjectHeader()
	if err != nil {
		return nil, nil, err
	}
	if err := s.count(uint64(header.Length)); err != nil {
		return nil, nil, err
	}
	var data bytes.Buffer
	if _, _, err := s.scanner.NextObject(&data); err != nil {
		return nil, nil, err
	}
	if !header.Type.IsDelta() {
		return header, data.Bytes(), nil
	}
	// A delta starts with the size of its base, and then the size of its result.
	sizes := bytes.NewReader(data.Bytes())
	_, baseErr := binary.ReadUvarint(sizes)
	resultSize, resultErr := binary.ReadUvarint(sizes)
	return header, data.Bytes(), errors.Join(baseErr, resultErr, s.count(resultSize))
}

func (s *packScanner) count(size uint64) error {
	if size > s.limits.inflated-s.inflated {
		return fmt.Errorf("%w: over %d MiB unpacked", ErrTooLarge, s.limits.inflated>>20)
	}
	s.inflated += size
	return nil
}

// check reads a whole pack, and fails if it has too many objects or unpacks to too much.
func (l packLimits) check(ctx context.Context, pack io.Reader) error {
	s, err := newPackScanner(pack, l)
	if err != nil {
		return err
	}
	if s.remaining > l.objects {
		return fmt.Errorf("%w: over %d Git objects", ErrTooLarge, l.objects)
	}
	for s.remaining > 0 && ctx.Err() == nil {
		if _, _, err := s.next(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// readCommits calls visit for the commits at the start of a pack. Git puts them before all trees and files, so the rest need
// not be downloaded, however large it is.
func (l packLimits) readCommits(pack io.Reader, visit func(plumbing.Hash, *commitInfo)) error {
	s, err := newPackScanner(io.LimitReader(pack, l.download), l)
	if err != nil {
		return err
	}
	commits := map[int64][]byte{} // by offset, as a later commit may be a delta of one
	for s.remaining > 0 && len(commits) < int(l.objects) {
		header, raw, err := s.next()
		if err != nil {
			return err
		}
		if header.Type == plumbing.OFSDeltaObject {
			raw, err = packfile.PatchDelta(commits[header.OffsetReference], raw)
		} else if header.Type != plumbing.CommitObject {
			return nil
		}
		if err != nil {
			return err
		}
		commits[header.Offset] = raw
		commit := memoryObject(plumbing.CommitObject, raw)
		if info := parseCommit(commit); info != nil {
			visit(commit.Hash(), info)
		}
	}
	return nil
}
