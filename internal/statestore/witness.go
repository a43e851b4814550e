package statestore

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Etcd cannot tell that it was emptied, restored or mistaken for another. So each host keeps a note of the state that it last
// saw there, and doubts one that does not go on from it.

// What is added to the name of a state file for that note, and for its next version.
const (
	SeenSuffix    = ".seen"
	NewSeenSuffix = ".seen.new"
)

// maxReplaced is how many earlier IDs a state remembers.
const maxReplaced = 16

// lineage tells one state in etcd from another. Its JSON is part of the head.
type lineage struct {
	ID string `json:"id,omitempty"`
	// Replaces are the IDs whose loss has been answered with a pause, so that no other host pauses for it again.
	Replaces []string `json:"replaces,omitempty"`
}

// note is what a host last saw in etcd. It is empty if there was no state yet. Its JSON is a stored format.
type note struct {
	ID   string `json:"id,omitempty"`
	Last uint64 `json:"last,omitempty"`
}

// witness is what the host with the state file at path knows of the state in etcd.
type witness struct {
	path string
	seen note
	// err is why there is no note, or why it cannot be read.
	err error
}

func readWitness(path string) *witness {
	w := &witness{path: path}
	var text []byte
	text, w.err = os.ReadFile(path + SeenSuffix)
	if w.err == nil {
		w.err = json.Unmarshal(text, &w.seen)
	}
	return w
}

// doubt says why a head may not be that of the state which this host knew, or is "".
func (w *witness) doubt(h head) string {
	switch {
	case exists(w.path):
		return fmt.Sprintf("this host also has the state file %s", w.path)
	case w.err != nil && !errors.Is(w.err, fs.ErrNotExist):
		return fmt.Sprintf("%s cannot be read (%v)", w.path+SeenSuffix, w.err)
	case h.Last == 0 && (w.seen.Last > 0 || exists(w.path+MovedSuffix)):
		return "etcd has no state of this owner, though this host has seen one there"
	case w.seen.ID == "" || slices.Contains(h.Replaces, w.seen.ID):
		return ""
	case h.ID != w.seen.ID:
		return "the state in etcd is not the one that this host last saw there"
	case h.Last < w.seen.Last:
		return fmt.Sprintf("the state in etcd has gone back from write %d to write %d, as after a restore", w.seen.Last, h.Last)
	}
	return ""
}

// keep notes a head, unless the note already says the same.
func (w *witness) keep(h head) error {
	var now note
	if h.Last > 0 {
		now = note{ID: h.ID, Last: h.Last}
	}
	// A head with no entries is also the first step of writing a removed state again.
	if w.err == nil && (now == w.seen || h.Last == 0) {
		return nil
	}
	if err := writeNote(w.path, now); err != nil {
		return fmt.Errorf("cannot write %s, by which this host would know a lost or restored state: %w", w.path+SeenSuffix, err)
	}
	w.seen, w.err = now, nil
	return nil
}

func writeNote(path string, n note) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next := path + NewSeenSuffix
	_ = os.Remove(next)
	f, err := os.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(n), f.Sync(), f.Close(), giveToFolderOwner(next)); err != nil {
		return err
	}
	return os.Rename(next, path+SeenSuffix)
}

// Sighting is the head of a state in etcd, as one host judges it.
type Sighting struct {
	// Doubt says why the state may not be the one that the host knew, or is "".
	Doubt string

	witness *witness
	head    head
}

// Sight reads only the head of the state in etcd, and compares it with what lies beside the state file at path. It writes nothing.
func Sight(ctx context.Context, kv clientv3.KV, prefix, owner, path string) (Sighting, error) {
	w := readWitness(path) // first, or a leader on this host could note a later head meanwhile
	l := newEtcdLog(ctx, kv, prefix, owner, clientv3.Cmp{})
	defer l.lose(nil)
	var answer *clientv3.GetResponse
	err := retry(l.ctx, readPatience, func(ctx context.Context) (err error) {
		answer, err = kv.Get(ctx, l.headKey())
		return err
	})
	if err == nil && len(answer.Kvs) > 0 {
		err = l.readHead(answer.Kvs[0].Value)
	}
	if err == nil {
		err = l.checkNotMoved()
	}
	if err != nil {
		return Sighting{}, err
	}
	return Sighting{Doubt: w.doubt(l.head), witness: w, head: l.head}, nil
}

// Keep notes what was seen, unless it is in doubt.
func (s Sighting) Keep() error {
	if s.Doubt != "" {
		return nil
	}
	return s.witness.keep(s.head)
}

// Witness judges a store that OpenEtcd has just returned by what lies beside the state file at path, and has each of its writes
// noted there. If it returns a doubt, the caller must close the store or make a pause its first write: that write ends the doubt
// for every host.
func (s *Store) Witness(path string) (doubt string, err error) {
	if err := s.CheckLeftBehind(path); err != nil {
		return "", err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	l := s.backend.(*etcdLog)
	l.witness = readWitness(path)
	doubt = l.witness.doubt(l.head)
	if doubt == "" {
		l.noteHead()
		return "", nil
	}
	replaces := slices.Concat(l.lineage.Replaces, []string{l.lineage.ID, l.witness.seen.ID})
	replaces = slices.Compact(slices.DeleteFunc(replaces, func(id string) bool { return id == "" }))
	l.lineage = lineage{ID: rand.Text(), Replaces: replaces[max(0, len(replaces)-maxReplaced):]}
	return doubt, nil
}

// noteHead keeps the host's note up to date. A full disk must not stop a state that is in etcd, and an older note raises no false doubt.
func (l *etcdLog) noteHead() {
	if l.witness != nil && (l.head.Last > 0 || l.headText == "") {
		_ = l.witness.keep(l.head)
	}
}

// DoubtAdvice says what to do about a doubt of the host with the state file at path.
func DoubtAdvice(path string) string {
	return fmt.Sprintf("check --etcd; to go on with what etcd has now, start the daemon, which pauses until `osgitops resume`, "+
		"or remove %s and any %s", path+SeenSuffix, path+MovedSuffix)
}

// RefuseDoubt returns the error of a command that will not write to a state in doubt.
func RefuseDoubt(doubt, path string) error {
	return fmt.Errorf("%s, so a pause or approvals may be lost, and nothing was changed; %s", doubt, DoubtAdvice(path))
}
