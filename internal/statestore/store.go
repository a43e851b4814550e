// Package statestore keeps the records, the journal and a few named values in a bbolt file. All of it is also held in memory,
// so reads cost nothing and a file that is lost under a running program is written again. Nothing in it is needed to know what
// is ours: a damaged file is set aside, and the markers rebuild it.
package statestore

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/osgitops/osgitops/internal/resource"
)

// Store is one owner's state. It is safe for concurrent use.
type Store struct {
	// SetAside is where Open moved a damaged file, if it found one.
	SetAside string

	mu      sync.Mutex
	content content
	pending *batch
	// updating is held from the reading of a value to its writing.
	updating sync.Mutex

	// writing is held while the file is written. A store in memory has no file.
	writing sync.Mutex
	file    *file
	lock    *os.File
}

// content is the whole state, or a set of changes in which nil removes.
type content struct {
	records resource.Records
	values  map[string][]byte
}

func newContent() content { return content{resource.Records{}, map[string][]byte{}} }

// batch gathers the changes that arrive during one commit, so that they share the next.
type batch struct {
	content
	done bool
	err  error
}

// Memory returns an empty store that is kept nowhere.
func Memory() *Store { return &Store{content: newContent()} }

// Open opens an owner's state file for writing, making it if there is none.
func Open(path, owner string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the state's folder: %w; choose another with --state", err)
	}
	lock, err := lockFile(path)
	if err != nil {
		return nil, err
	}
	s := &Store{lock: lock, file: &file{path: path, owner: owner}}
	s.content, s.SetAside, err = s.file.open()
	if err != nil {
		unlockFile(lock)
		return nil, err
	}
	return s, nil
}

// Copy returns a store in memory with what s holds now.
func (s *Store) Copy() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Store{content: content{maps.Clone(s.content.records), maps.Clone(s.content.values)}}
}

// Close releases the file.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.file == nil {
		return nil
	}
	defer unlockFile(s.lock)
	return s.file.close()
}

// Records returns all records. The map is the caller's; the records are shared, and must not be changed.
func (s *Store) Records() resource.Records {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.content.records)
}

// Record returns a copy of one record, which is empty if there is none.
func (s *Store) Record(key resource.Key) resource.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record := s.content.records[key]; record != nil {
		return *record
	}
	return resource.Record{}
}

// Put stores changes to the records, all or none, and returns when they are on disk.
// With no changes it only makes sure that the file is still there.
func (s *Store) Put(changes resource.Records) error { return s.commit(content{records: changes}) }

// Value reads the named value into out, and reports whether there is one.
func (s *Store) Value(name string, out any) bool {
	s.mu.Lock()
	data := s.content.values[name]
	s.mu.Unlock()
	return data != nil && json.Unmarshal(data, out) == nil
}

// SetValue stores a value as JSON under a name. An unchanged one is not written.
func (s *Store) SetValue(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	s.mu.Lock()
	same := string(s.content.values[name]) == string(data)
	s.mu.Unlock()
	if same {
		return nil
	}
	return s.commit(content{values: map[string][]byte{name: data}})
}

func (s *Store) commit(changes content) error {
	s.mu.Lock()
	if s.pending == nil {
		s.pending = &batch{content: newContent()}
	}
	b := s.pending
	maps.Copy(b.records, changes.records)
	maps.Copy(b.values, changes.values)
	s.mu.Unlock()

	s.writing.Lock()
	defer s.writing.Unlock()
	if b.done {
		return b.err
	}
	s.mu.Lock()
	s.pending, b.done = nil, true
	s.mu.Unlock()
	if s.file != nil {
		// Only the holder of s.writing changes s.content, so it may read it.
		b.err = s.file.write(b.content, s.content)
		if b.err != nil {
			b.err = fmt.Errorf("cannot write the state file %s: %w; check its disk", s.file.path, b.err)
			return b.err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.content.values, b.values)
	for key, record := range b.records {
		s.content.records[key] = record
		if record == nil {
			delete(s.content.records, key)
		}
	}
	return nil
}
