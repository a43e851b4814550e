// Package statestore keeps the records, the journal and a few named values in a bbolt file, or in etcd. All of it is also held
// in memory, so reads cost nothing and a state that is lost under a running program is written again. Nothing in it is needed to
// know what is ours: a damaged file is set aside, and the markers rebuild it.
package statestore

import (
	"context"
	"encoding/json"
	"maps"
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

	// writing is held while the backend is written. A store in memory has none.
	writing sync.Mutex
	backend backend
	// writable ends when a store in etcd takes no more writes. Other stores have none.
	writable context.Context
	// prefix is that of the keys of a store that was read from etcd.
	prefix string
}

// backend is where a store is kept. Its methods are called one at a time.
type backend interface {
	// write stores changes, all or none. The state before them is all, from which a lost one is made again.
	write(changes, all content) error
	close() error
}

// content is the whole state, or a set of changes in which nil removes.
type content struct {
	records resource.Records
	values  map[string][]byte
}

func newContent() content { return content{resource.Records{}, map[string][]byte{}} }

func (c content) clone() content { return content{maps.Clone(c.records), maps.Clone(c.values)} }

func (c content) empty() bool { return len(c.records)+len(c.values) == 0 }

func (c content) apply(changes content) {
	maps.Copy(c.values, changes.values)
	for key, record := range changes.records {
		c.records[key] = record
		if record == nil {
			delete(c.records, key)
		}
	}
}

// batch gathers the changes that arrive during one commit, so that they share the next.
type batch struct {
	content
	done bool
	err  error
}

// Memory returns an empty store that is kept nowhere.
func Memory() *Store { return &Store{content: newContent()} }

// Copy returns a store in memory with what s holds now.
func (s *Store) Copy() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Store{content: s.content.clone()}
}

// Close ends the writing, and releases the file if there is one.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.backend == nil {
		return nil
	}
	return s.backend.close()
}

// Lost is closed when a store in etcd takes no more writes: its term has ended, a write has failed, or it was closed.
// That of another store never is.
func (s *Store) Lost() <-chan struct{} {
	if s.writable == nil {
		return nil
	}
	return s.writable.Done()
}

// Err says why Lost is closed, and is nil until then.
func (s *Store) Err() error {
	if s.writable == nil {
		return nil
	}
	return whyLost(s.writable)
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
// With no changes it only makes sure that the state is still there.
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
	if s.backend != nil {
		// Only the holder of s.writing changes s.content, so it may read it.
		b.err = s.backend.write(b.content, s.content)
		if b.err != nil {
			return b.err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.content.apply(b.content)
	return nil
}
