package statestore

import (
	"encoding/binary"
	"errors"
)

// The sizes and flags of bbolt's pages.
const (
	pageHeader   = 16
	elementSize  = 16
	bucketHeader = 16
	branchPage   = 0x01
	leafPage     = 0x02
	bucketEntry  = 0x01
)

var errPages = errors.New("its pages do not form a tree")

// pages checks a file's tree before bbolt walks it. bbolt trusts every offset and link that it finds: one that points outside
// the file or back up the tree ends in a fault or a full stack, from which Go cannot recover.
type pages struct {
	file []byte
	size uint64
	seen map[uint64]bool
}

func checkPages(file []byte, size int, root uint64) error {
	if size < pageHeader || !(pages{file, uint64(size), map[uint64]bool{}}).sound(root) {
		return errPages
	}
	return nil
}

func (p pages) sound(id uint64) bool {
	if p.seen[id] || id >= uint64(len(p.file))/p.size {
		return false
	}
	p.seen[id] = true
	page := p.file[id*p.size:]
	length := (1 + number32(page[12:])) * p.size
	return binary.NativeEndian.Uint64(page) == id && length <= uint64(len(page)) && p.soundElements(page[:length], false)
}

// soundElements checks a page, or a small bucket that lies inline in its parent's.
func (p pages) soundElements(page []byte, inline bool) bool {
	if len(page) < pageHeader {
		return false
	}
	flags, count := binary.NativeEndian.Uint16(page[8:]), int(binary.NativeEndian.Uint16(page[10:]))
	branch := flags == branchPage && count > 0 && !inline
	if !branch && flags != leafPage || pageHeader+count*elementSize > len(page) {
		return false
	}
	for i := range count {
		element := page[pageHeader+i*elementSize:]
		if branch {
			if number32(element)+number32(element[4:]) > uint64(len(element)) || !p.sound(binary.NativeEndian.Uint64(element[8:])) {
				return false
			}
			continue
		}
		start := number32(element[4:]) + number32(element[8:])
		end := start + number32(element[12:])
		if end > uint64(len(element)) || number32(element)&bucketEntry != 0 && (inline || !p.soundBucket(element[start:end])) {
			return false
		}
	}
	return true
}

func (p pages) soundBucket(value []byte) bool {
	if len(value) < bucketHeader {
		return false
	}
	if root := binary.NativeEndian.Uint64(value); root != 0 {
		return p.sound(root)
	}
	return p.soundElements(value[bucketHeader:], true)
}

func number32(data []byte) uint64 { return uint64(binary.NativeEndian.Uint32(data)) }
