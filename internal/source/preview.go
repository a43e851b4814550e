package source

import (
	"context"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Outcome is how a merge would end.
type Outcome int

// The outcomes of a merge.
const (
	// Clean means that the merge succeeds and changes files.
	Clean Outcome = iota + 1
	// AlreadyMerged means that it changes nothing, as after a squash.
	AlreadyMerged
	// Conflicting means that a person has to resolve it.
	Conflicting
	// Unrelated means that the branch shares no history with the watched one.
	Unrelated
)

// Merge is what merging a branch would give.
type Merge struct {
	Outcome Outcome
	// Revision is the merged tree of a Clean merge. Its ID is the tree's hash,
	// which changes only when the result does; its subject is the branch tip's.
	Revision Revision
	// Conflicts are the sorted paths of a Conflicting merge; untrusted text.
	Conflicts []string
}

// Merge works out what merging a branch from Branches into the revision tip
// would give. It does not contact the remote, and locks the cache only for one object at a time.
func (g *Git) Merge(ctx context.Context, tip string, branch Branch) (Merge, error) {
	if branch.Err != nil {
		return Merge{}, branch.Err
	}
	ours, watched, err := g.cache.lookup(tip)
	if err != nil {
		return Merge{}, err
	}
	if branch.fetched.repo == nil || !watched.has(branch.fetched.base) {
		return Merge{}, fmt.Errorf("branch %q: %w; list the branches again", branch.Name, ErrUnknownRevision)
	}
	ctx, cancel := g.previews.withTimeLimit(ctx)
	defer cancel()
	m := &merger{store: newStore(watched, branch.fetched.repo)}
	theirs, err := object.GetCommit(m.store, parseID(branch.ID))
	if err != nil {
		return Merge{}, err
	}
	base, err := m.baseTree(ctx, []*object.Commit{ours}, theirs, 0)
	if err != nil {
		return Merge{}, err
	}
	if base.IsZero() {
		return Merge{Outcome: Unrelated}, nil
	}
	tree, conflicts, err := m.mergeTrees(ctx, base, ours.TreeHash, theirs.TreeHash)
	switch {
	case err != nil:
		return Merge{}, err
	case len(conflicts) > 0:
		return Merge{Outcome: Conflicting, Conflicts: conflicts}, nil
	case tree == ours.TreeHash:
		return Merge{Outcome: AlreadyMerged}, nil
	}
	return Merge{Outcome: Clean, Revision: Revision{ID: tree.String(), Subject: subject(theirs), FS: newTreeFS(m.store, tree)}}, nil
}
