package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find is Load for commands that ask about an installation that exists. Where the settings name neither etcd nor a state
// file that is there, it takes the only one on this host that fits them.
func (l *Loader) Find() (*Settings, error) {
	s, err := l.Load()
	if err != nil {
		return nil, err
	}
	usual := filepath.Join(l.stateFolder(s.Instance), s.Owner+".db")
	if s.State != "" && (s.State != usual || s.installed()) {
		return s, nil
	}

	var found []*Settings
	var choices []string
	add := func(candidate *Settings, choice string) {
		if (s.Owner == "" || s.Owner == candidate.Owner) && !slices.ContainsFunc(found, func(f *Settings) bool { return f.State == candidate.State }) {
			found, choices = append(found, candidate), append(choices, choice)
		}
	}
	var unreadable error
	if s.Instance == "" {
		for _, name := range namesIn(l.ConfigRoot, ".yaml") {
			switch instance, err := l.load(name); {
			case errors.Is(err, fs.ErrPermission):
				unreadable = err
			case err == nil && instance.installed():
				add(instance, "--instance "+name)
			}
		}
		for _, name := range namesIn(l.StateRoot, "") {
			for _, owner := range ownersIn(filepath.Join(l.StateRoot, name)) {
				state := filepath.Join(l.StateRoot, name, owner+".db")
				add(s.with(owner, state), "--state "+state)
			}
		}
	}
	folder := l.stateFolder(s.Instance)
	for _, owner := range ownersIn(folder) {
		add(s.with(owner, filepath.Join(folder, owner+".db")), "--owner "+owner)
	}

	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("this host has %d installations; choose one with %s", len(found), strings.Join(choices, " or "))
	case unreadable != nil:
		return nil, fmt.Errorf("%w; run this as root", unreadable)
	case s.State != "":
		return s, nil
	}
	return nil, errors.New("no installation was found on this host; name one with --instance, --config or --state")
}

func (s *Settings) with(owner, state string) *Settings {
	other := *s
	other.Owner, other.State = owner, state
	return &other
}

// installed reports whether there are signs of an installation. One that keeps its state in etcd has no state file.
func (s *Settings) installed() bool {
	return len(s.Etcd) > 0 || mayExist(s.State) || mayExist(s.Socket())
}

// ownersIn lists the owners that have a state file or a daemon's socket in a folder. A name may come twice.
func ownersIn(folder string) []string {
	return append(namesIn(folder, ".db"), namesIn(folder, ".db.sock")...)
}

func mayExist(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// namesIn lists the names in a folder that have a suffix, without it.
func namesIn(folder, suffix string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), suffix); ok {
			names = append(names, name)
		}
	}
	return names
}
