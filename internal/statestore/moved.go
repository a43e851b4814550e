package statestore

import (
	"cmp"
	"encoding/json"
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
			"if that etcd is gone for good, remove %s and any %s to have the state rebuilt from the markers", path, path+MovedSuffix, path+SeenSuffix)}
	case exists(path + SeenSuffix):
		return kindError{ErrMoved, fmt.Sprintf("this host has run with the state in etcd, and has no state file; give --etcd, or bring the state here "+
			"with `osgitops state move --to file`; if that state is gone for good, remove %s to have it rebuilt from the markers", path+SeenSuffix)}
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

// CheckLeftBehind returns an error if there is a state file at path beside a store from etcd. Going on would
// forget that file's pause, approvals and journal.
func (s *Store) CheckLeftBehind(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !exists(path):
	case s.content.empty():
		return kindError{ErrMoved, fmt.Sprintf("etcd has no state of this owner, and the file %s has one; "+
			"move it with `osgitops state move --to etcd`, or remove it to have the state rebuilt from the markers", path)}
	case s.prefix != "":
		return twoStates(path, s.prefix, s.content)
	}
	return nil
}

// twoStates returns the error for a state file beside a state in etcd, with what a person can choose by.
func twoStates(path, prefix string, inEtcd content) error {
	inFile := "cannot be read"
	if file, err := Peek(path, ""); err == nil {
		inFile = file.content.summary()
	}
	return kindError{ErrMoved, fmt.Sprintf("there are two states, and a move overwrites neither: the file %s %s, and the state in etcd %s; "+
		"to keep the one in etcd, remove the file; to keep the file, stop all daemons, run `etcdctl del --prefix %s`, "+
		"remove the other hosts' *%s, and run `osgitops state move --to etcd`", path, inFile, inEtcd.summary(), prefix, SeenSuffix)}
}

func (c content) summary() string {
	var daemon struct {
		Paused  bool   `json:"paused"`
		Applied string `json:"applied"`
	}
	_ = json.Unmarshal(c.values["daemon"], &daemon) // no daemon may have run
	paused := "not paused"
	if daemon.Paused {
		paused = "paused"
	}
	return fmt.Sprintf("is %s (records: %d, last applied revision: %.7s)", paused, len(c.records), cmp.Or(daemon.Applied, "none"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
