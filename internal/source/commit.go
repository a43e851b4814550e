package source

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrUnknownRevision means that the cache has no commit with that ID.
var ErrUnknownRevision = errors.New("not in the Git cache")

// commitInfo is a commit's place in history, which each pack keeps in memory.
type commitInfo struct {
	tree    plumbing.Hash
	parents []plumbing.Hash
	time    time.Time
}

// parseCommit returns nil for a malformed commit.
func parseCommit(encoded plumbing.EncodedObject) *commitInfo {
	var commit object.Commit
	if commit.Decode(encoded) != nil {
		return nil
	}
	return &commitInfo{tree: commit.TreeHash, parents: commit.ParentHashes, time: commit.Committer.When}
}

// commitInfo returns nil unless the store has that commit.
func (s store) commitInfo(hash plumbing.Hash) *commitInfo {
	for _, p := range s.packs {
		if info := p.commits[hash]; info != nil {
			return info
		}
	}
	return nil
}

// ancestors returns the given commits and all before them, as far as the store has them.
func (s store) ancestors(from ...plumbing.Hash) map[plumbing.Hash]*commitInfo {
	return s.ancestorsUntil(plumbing.ZeroHash, from...)
}

// ancestorsUntil is ancestors, but does not go on to the parents of stop.
func (s store) ancestorsUntil(stop plumbing.Hash, from ...plumbing.Hash) map[plumbing.Hash]*commitInfo {
	found := map[plumbing.Hash]*commitInfo{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		commit := queue[0]
		info := s.commitInfo(commit)
		if info == nil || found[commit] != nil {
			continue
		}
		found[commit] = info
		if commit != stop {
			queue = append(queue, info.parents...)
		}
	}
	return found
}

// root returns the first commit of a history, by first parents.
func (s store) root(commit plumbing.Hash) (plumbing.Hash, error) {
	for {
		info := s.commitInfo(commit)
		if info == nil {
			return plumbing.ZeroHash, missingObject(commit)
		}
		if len(info.parents) == 0 {
			return commit, nil
		}
		commit = info.parents[0]
	}
}

func (s store) revision(hash plumbing.Hash) (Revision, error) {
	commit, err := object.GetCommit(s, hash)
	if err != nil {
		return Revision{}, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
	return Revision{ID: hash.String(), Subject: oneLine(subject), FS: newTreeFS(s, commit.TreeHash)}, nil
}

// parseID returns the zero hash for anything but a whole commit ID.
func parseID(id string) plumbing.Hash {
	if !plumbing.IsHash(id) {
		return plumbing.ZeroHash
	}
	return plumbing.NewHash(id)
}
