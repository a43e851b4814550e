package source

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrUnknownRevision means that the cache has no commit with that ID.
var ErrUnknownRevision = errors.New("not in the Git cache")

// lineage is a commit's place in history, which the index keeps in memory.
type lineage struct {
	tree    plumbing.Hash
	parents []plumbing.Hash
	time    time.Time
}

// parseLineage reads the headers as git does: the tree first, then the parents.
func parseLineage(raw []byte) *lineage {
	headers, _, _ := bytes.Cut(raw, []byte("\n\n"))
	l := &lineage{}
	for i, line := range bytes.Split(headers, []byte("\n")) {
		name, value, _ := bytes.Cut(line, []byte(" "))
		switch {
		case string(name) == "tree" && i == 0:
			l.tree = plumbing.NewHash(string(value))
		case string(name) == "parent" && i == len(l.parents)+1:
			l.parents = append(l.parents, plumbing.NewHash(string(value)))
		case string(name) == "committer":
			var committer object.Signature
			committer.Decode(value)
			l.time = committer.When
		}
	}
	if l.tree.IsZero() {
		return nil
	}
	return l
}

// lineage returns nil unless the store has that commit.
func (s store) lineage(hash plumbing.Hash) *lineage {
	if _, found := s.find(hash); found != nil {
		return found.commit
	}
	return nil
}

// ancestors returns the given commits and all before them, as far as the store has them.
func (s store) ancestors(from ...plumbing.Hash) map[plumbing.Hash]*lineage {
	found := map[plumbing.Hash]*lineage{}
	for queue := append([]plumbing.Hash(nil), from...); len(queue) > 0; queue = queue[1:] {
		if l := s.lineage(queue[0]); l != nil && found[queue[0]] == nil {
			found[queue[0]] = l
			queue = append(queue, l.parents...)
		}
	}
	return found
}

func commitMessage(raw []byte) string {
	_, message, _ := bytes.Cut(raw, []byte("\n\n"))
	return string(message)
}

func (s store) revision(hash plumbing.Hash) (Revision, error) {
	l := s.lineage(hash)
	if l == nil {
		return Revision{}, fmt.Errorf("revision %s: %w", hash, ErrUnknownRevision)
	}
	raw, err := s.read(plumbing.CommitObject, hash)
	if err != nil {
		return Revision{}, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(commitMessage(raw)), "\n")
	return Revision{ID: hash.String(), Subject: oneLine(subject), FS: &treeFS{store: s, root: l.tree}}, nil
}

// parseID returns the zero hash for anything but a whole commit ID.
func parseID(id string) plumbing.Hash {
	if !plumbing.IsHash(id) {
		return plumbing.ZeroHash
	}
	return plumbing.NewHash(id)
}
