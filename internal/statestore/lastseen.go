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
// saw there, and reports a mismatch if etcd has one that does not follow from it.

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

// seenHead is what a host last saw in etcd. It is empty if there was no state yet. Its JSON is a stored format.
type seenHead struct {
	ID   string `json:"id,omitempty"`
	Last uint64 `json:"last,omitempty"`
}

// lastSeen is what the host with the state file at path knows of the state in etcd.
type lastSeen struct {
	path string
	head seenHead
	// err is why there is no note, or why it cannot be read.
	err error
}

func readLastSeen(path string) *lastSeen {
	seen := &lastSeen{path: path}
	var text []byte
	text, seen.err = os.ReadFile(path + SeenSuffix)
	if seen.err == nil {
		seen.err = json.Unmarshal(text, &seen.head)
	}
	return seen
}

// mismatch says why a head may not be that of the state which this host knew, or is "".
func (seen *lastSeen) mismatch(h head) string {
	switch {
	case exists(seen.path):
		return fmt.Sprintf("this host also has the state file %s", seen.path)
	case seen.err != nil && !errors.Is(seen.err, fs.ErrNotExist):
		return fmt.Sprintf("%s cannot be read (%v)", seen.path+SeenSuffix, seen.err)
	case h.Last == 0 && (seen.head.Last > 0 || exists(seen.path+MovedSuffix)):
		return "etcd has no state of this owner, though this host has seen one there"
	case seen.head.ID == "" || slices.Contains(h.Replaces, seen.head.ID):
		return ""
	case h.ID != seen.head.ID:
		return "the state in etcd is not the one that this host last saw there"
	case h.Last < seen.head.Last:
		return fmt.Sprintf("the state in etcd has gone back from write %d to write %d, as after a restore", seen.head.Last, h.Last)
	}
	return ""
}

// keep notes a head, unless the note already says the same.
func (seen *lastSeen) keep(h head) error {
	var now seenHead
	if h.Last > 0 {
		now = seenHead{ID: h.ID, Last: h.Last}
	}
	// A head with no entries is also the first step of writing a removed state again.
	if seen.err == nil && (now == seen.head || h.Last == 0) {
		return nil
	}
	if err := writeSeenHead(seen.path, now); err != nil {
		return fmt.Errorf("cannot write %s, by which this host would know a lost or restored state: %w", seen.path+SeenSuffix, err)
	}
	seen.head, seen.err = now, nil
	return nil
}

func writeSeenHead(path string, n seenHead) error {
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

// HeadCheck is the head of a state in etcd, compared with the one that this host last saw.
type HeadCheck struct {
	// Mismatch says why the state may not be the one that the host knew, or is "".
	Mismatch string

	lastSeen *lastSeen
	head     head
}

// CheckHead reads only the head of the state in etcd, and compares it with what lies beside the state file at path. It writes nothing.
func CheckHead(ctx context.Context, kv clientv3.KV, prefix, owner, path string) (HeadCheck, error) {
	seen := readLastSeen(path) // first, or a leader on this host could note a later head meanwhile
	l := newEtcdLog(ctx, kv, prefix, owner, clientv3.Cmp{})
	defer l.lose(nil)
	var answer *clientv3.GetResponse
	err := retry(l.ctx, readTimeLimit, func(ctx context.Context) (err error) {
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
		return HeadCheck{}, err
	}
	return HeadCheck{Mismatch: seen.mismatch(l.head), lastSeen: seen, head: l.head}, nil
}

// Keep notes what was seen, unless it is a mismatch.
func (s HeadCheck) Keep() error {
	if s.Mismatch != "" {
		return nil
	}
	return s.lastSeen.keep(s.head)
}

// CheckLastSeen compares a store that OpenEtcd has just returned with what lies beside the state file at path, and has each of its
// writes noted there. If it returns a mismatch, the caller must close the store or make a pause its first write: that write ends the
// mismatch for every host.
func (s *Store) CheckLastSeen(path string) (mismatch string, err error) {
	if err := s.CheckLeftBehind(path); err != nil {
		return "", err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	l := s.backend.(*etcdLog)
	l.lastSeen = readLastSeen(path)
	mismatch = l.lastSeen.mismatch(l.head)
	if mismatch == "" {
		l.noteHead()
		return "", nil
	}
	replaces := slices.Concat(l.lineage.Replaces, []string{l.lineage.ID, l.lastSeen.head.ID})
	replaces = slices.Compact(slices.DeleteFunc(replaces, func(id string) bool { return id == "" }))
	l.lineage = lineage{ID: rand.Text(), Replaces: replaces[max(0, len(replaces)-maxReplaced):]}
	return mismatch, nil
}

// noteHead keeps the host's note up to date. A full disk must not stop a state that is in etcd, and an older note causes no false mismatch.
func (l *etcdLog) noteHead() {
	if l.lastSeen != nil && (l.head.Last > 0 || l.headText == "") {
		_ = l.lastSeen.keep(l.head)
	}
}

// MismatchAdvice says what to do about a mismatch on the host with the state file at path.
func MismatchAdvice(path string) string {
	return fmt.Sprintf("check --etcd; to go on with what etcd has now, start the daemon, which pauses until `osgitops resume`, "+
		"or remove %s and any %s", path+SeenSuffix, path+MovedSuffix)
}

// RefuseMismatch returns the error of a command that will not write to a state after a mismatch.
func RefuseMismatch(mismatch, path string) error {
	return fmt.Errorf("%s, so a pause or approvals may be lost, and nothing was changed; %s", mismatch, MismatchAdvice(path))
}
