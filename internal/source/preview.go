package source

import (
	"context"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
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
// would give. It does not contact the remote, and holds no lock.
func (g *Git) Merge(ctx context.Context, tip string, branch Branch) (Merge, error) {
	if branch.Err != nil {
		return Merge{}, branch.Err
	}
	ours, err := g.cache.lookup(tip)
	if err != nil {
		return Merge{}, err
	}
	if branch.fetched.pack == nil || ours.commitInfo(branch.fetched.base) == nil {
		return Merge{}, fmt.Errorf("branch %q: %w; list the branches again", branch.Name, ErrUnknownRevision)
	}
	ctx, cancel := g.previews.withTimeLimit(ctx)
	defer cancel()
	m := &merger{store: ours.with(branch.fetched.pack)}
	theirs := parseID(branch.ID)
	base, err := m.baseTree(ctx, []plumbing.Hash{ours.commit}, theirs, 0)
	if err != nil {
		return Merge{}, err
	}
	if base.IsZero() {
		return Merge{Outcome: Unrelated}, nil
	}
	ourTree := m.commitInfo(ours.commit).tree
	tree, conflicts, err := m.mergeTrees(ctx, base, ourTree, m.commitInfo(theirs).tree)
	switch {
	case err != nil:
		return Merge{}, err
	case len(conflicts) > 0:
		return Merge{Outcome: Conflicting, Conflicts: conflicts}, nil
	case tree == ourTree:
		return Merge{Outcome: AlreadyMerged}, nil
	}
	revision, err := m.revision(theirs)
	revision.ID = tree.String()
	revision.FS = newTreeFS(m.store, tree)
	return Merge{Outcome: Clean, Revision: revision}, err
}
