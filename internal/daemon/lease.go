package daemon

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// maxStandbys bounds the daemons that the writer file lists as standing by.
	maxStandbys = 8
	// maxName bounds an ID or a host name in it.
	maxName = 64
)

var notInName = regexp.MustCompile(`[^\w.-]`)

// identity tells one daemon from another with the same owner.
type identity struct {
	ID   string `json:"id"`
	Host string `json:"host"`
}

// identity makes the ID from the state's random seed and its place, so that a copied state is another daemon. All daemons that
// share a state in etcd are one, since its election lets only one of them write.
func (t *term) identity(statePath string) identity {
	if t.cluster != 0 {
		return identity{ID: resource.Digest(12, t.seed, strconv.FormatUint(t.cluster, 16)), Host: "etcd"}
	}
	return newIdentity(t.seed, statePath)
}

func newIdentity(seed, statePath string) identity {
	host, _ := os.Hostname() // the seed is enough without it
	path, _ := filepath.Abs(statePath)
	return identity{ID: resource.Digest(12, seed, host, path), Host: host}.sanitized()
}

func (i identity) String() string {
	return "the daemon " + i.ID + " on " + cmp.Or(i.Host, "an unnamed host")
}

// sanitized leaves only what an ID or a host name can have, as anyone who can push may have written it.
func (i identity) sanitized() identity {
	clean := func(text string) string {
		text = notInName.ReplaceAllString(text, "?")
		return text[:min(len(text), maxName)]
	}
	return identity{ID: clean(i.ID), Host: clean(i.Host)}
}

// lease is the status branch's writer file. It does not expire. Its JSON is a stored format.
type lease struct {
	// Writer is the one daemon that may write to the cloud. It is zero if the branch names none.
	Writer identity `json:"writer"`
	// Standbys have noticed the writer, and have stopped writing.
	Standbys []identity `json:"standbys,omitempty"`
}

// parseLease returns an empty lease for a file that is not valid.
func parseLease(data []byte) lease {
	var read lease
	if json.Unmarshal(data, &read) != nil || read.Writer.ID == "" {
		return lease{}
	}
	r := lease{Writer: read.Writer.sanitized()}
	for _, standby := range read.Standbys[:min(len(read.Standbys), maxStandbys)] {
		r.Standbys = append(r.Standbys, standby.sanitized())
	}
	return r
}

func (r lease) encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // it holds only strings
	return append(data, '\n')
}

func (r lease) standsBy(id string) bool {
	return slices.ContainsFunc(r.Standbys, func(standby identity) bool { return standby.ID == id })
}
