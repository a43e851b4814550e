package statestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrMoved is wrapped in the error for a state that is kept in another place than the settings say, or whose move was cut short.
var ErrMoved = errors.New("the state is elsewhere")

// What a move adds to the name of a state file.
const (
	// MovedSuffix marks the file that was set aside when the state went to etcd.
	MovedSuffix = ".moved"
	// IncomingSuffix marks a copy from etcd that is not in use yet.
	IncomingSuffix = ".incoming"
)

// checkNotMoved keeps a state file that has gone to etcd from being taken for one that was never made.
func checkNotMoved(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	switch {
	case exists(path + IncomingSuffix):
		return kindError{ErrMoved, fmt.Sprintf("the move of the state from etcd to %s was cut short; run `osgitops state move --to file` again", path)}
	case exists(path + MovedSuffix):
		return kindError{ErrMoved, fmt.Sprintf("the state %s was moved to etcd; give --etcd, or bring it back with `osgitops state move --to file`; "+
			"if that etcd is gone for good, remove %s to have the state rebuilt from the markers", path, path+MovedSuffix)}
	}
	return nil
}

func (l *etcdLog) checkNotMoved() error {
	switch {
	case l.head.MovingFrom != "":
		return kindError{ErrMoved, fmt.Sprintf("the move of the state from %q to etcd is not finished; "+
			"if it was cut short, run `osgitops state move --to etcd` there again", l.head.MovingFrom)}
	case l.head.MovedTo != "":
		return kindError{ErrMoved, fmt.Sprintf("the state was moved from etcd to %q; leave --etcd out there, or run `osgitops state move --to etcd` there; "+
			"if that file is gone for good, run `etcdctl del --prefix %s` to have the state rebuilt from the markers", l.head.MovedTo, l.prefix)}
	}
	return nil
}

// CheckLeftBehind returns an error if a store from etcd is empty while there is a state file at path. Starting afresh would
// forget that file's pause, approvals and journal.
func (s *Store) CheckLeftBehind(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.content.empty() || !exists(path) {
		return nil
	}
	return kindError{ErrMoved, fmt.Sprintf("etcd has no state of this owner, and the file %s has one; "+
		"move it with `osgitops state move --to etcd`, or remove it to have the state rebuilt from the markers", path)}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
