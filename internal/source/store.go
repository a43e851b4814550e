package source

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// store is a go-git storage that keeps new objects in memory, and finds fetched ones in repositories.
type store struct {
	*memory.Storage
	fetched []*repository
}

func newStore(fetched ...*repository) store { return store{memory.NewStorage(), fetched} }

// find returns the repository that has an object.
func (s store) find(hash plumbing.Hash) (*repository, error) {
	i := slices.IndexFunc(s.fetched, func(r *repository) bool { return r.has(hash) })
	if i < 0 {
		return nil, fmt.Errorf("the repository lacks object %s", hash)
	}
	return s.fetched[i], nil
}

// EncodedObjectSize implements storer.EncodedObjectStorer.
func (s store) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	if s.Objects[hash] != nil {
		return s.Storage.EncodedObjectSize(hash)
	}
	r, err := s.find(hash)
	if err != nil {
		return 0, err
	}
	return r.objectSize(hash)
}

// EncodedObject implements storer.EncodedObjectStorer.
func (s store) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	if s.Objects[hash] != nil {
		return s.Storage.EncodedObject(kind, hash)
	}
	r, err := s.find(hash)
	if err != nil {
		return nil, err
	}
	found, err := r.object(hash)
	if err == nil && kind != plumbing.AnyObject && kind != found.Type() {
		return nil, fmt.Errorf("object %s is not a %s", hash, kind)
	}
	return found, err
}

func (s store) readBlob(hash plumbing.Hash) ([]byte, error) {
	blob, err := s.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, err
	}
	return contentOf(blob)
}

func contentOf(encoded plumbing.EncodedObject) ([]byte, error) {
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

func memoryObject(kind plumbing.ObjectType, data []byte) *plumbing.MemoryObject {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(kind)
	_, _ = encoded.Write(data) // to memory
	return encoded
}

func (s store) putBlob(data []byte) plumbing.Hash {
	hash, _ := s.SetEncodedObject(memoryObject(plumbing.BlobObject, data)) // only an unknown type fails
	return hash
}

// put stores a new tree or commit.
func (s store) put(o object.Object) (plumbing.Hash, error) {
	encoded := s.NewEncodedObject()
	if err := o.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return s.SetEncodedObject(encoded)
}
