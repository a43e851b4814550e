package source

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/memory"
)

// maxObject is the most that one read brings into memory.
const maxObject = 64 << 20

// store is a go-git storage that keeps new objects in memory, and finds fetched ones in packs.
type store struct {
	*memory.Storage
	packs []*pack
}

func newStore(packs ...*pack) store { return store{Storage: memory.NewStorage(), packs: packs} }

// with returns a store that also has another pack, and none of the new objects.
func (s store) with(p *pack) store { return newStore(append(slices.Clip(s.packs), p)...) }

func missingObject(hash plumbing.Hash) error {
	return fmt.Errorf("the repository lacks object %s", hash)
}

// find returns the pack that has an object, or nil.
func (s store) find(hash plumbing.Hash) *pack {
	for _, p := range s.packs {
		if found, _ := p.objects.Contains(hash); found { // it never fails
			return p
		}
	}
	return nil
}

// EncodedObjectSize implements storer.EncodedObjectStorer.
func (s store) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	if object := s.Objects[hash]; object != nil {
		return object.Size(), nil
	}
	if p := s.find(hash); p != nil {
		return p.objectSize(hash)
	}
	return 0, missingObject(hash)
}

// EncodedObject implements storer.EncodedObjectStorer.
func (s store) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	size, err := s.EncodedObjectSize(hash)
	if err != nil {
		return nil, err
	}
	if s.Objects[hash] != nil {
		return s.Storage.EncodedObject(kind, hash)
	}
	if size > maxObject {
		return nil, fmt.Errorf("%w: over %d MiB", ErrTooLarge, maxObject>>20)
	}
	object, err := s.find(hash).object(hash)
	if err == nil && kind != plumbing.AnyObject && kind != object.Type() {
		return nil, missingObject(hash)
	}
	return object, err
}

func (s store) readBlob(hash plumbing.Hash) ([]byte, error) {
	object, err := s.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, err
	}
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

func memoryObject(kind plumbing.ObjectType, data []byte) *plumbing.MemoryObject {
	object := &plumbing.MemoryObject{}
	object.SetType(kind)
	_, _ = object.Write(data) // to memory
	return object
}

func (s store) putBlob(data []byte) plumbing.Hash {
	hash, _ := s.SetEncodedObject(memoryObject(plumbing.BlobObject, data)) // only an unknown type fails
	return hash
}

// put stores a new tree or commit.
func (s store) put(encode func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	object := s.NewEncodedObject()
	if err := encode(object); err != nil {
		return plumbing.ZeroHash, err
	}
	return s.SetEncodedObject(object)
}
