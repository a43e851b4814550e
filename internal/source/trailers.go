package source

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// trailerStart matches a line up to the trailer's name. A squash indents or bullets the messages that it gathers, so a trailer may
// be on any line. One that is quoted, commented out or inside a sentence is none.
const trailerStart = `(?im)^[ \t]*(?:[-*+][ \t]+)*`

// Trailers are what some commits ask for.
type Trailers struct {
	// Approvals has the newest first, and Replacements the oldest.
	Approvals    []Approval
	Replacements []Replacement
}

// BranchTrailers reads the trailers of the commits that merging a branch from Branches would add to the revision tip.
func (g *Git) BranchTrailers(ctx context.Context, tip string, branch Branch, approvers *Keys) (Trailers, error) {
	var found Trailers
	err := g.eachAddedCommit(ctx, tip, branch, func(commit *object.Commit) {
		found.Approvals = append(found.Approvals, approvalsIn(commit, approvers)...)
		found.Replacements = append(found.Replacements, replacementsIn(commit, approvers)...)
	})
	slices.Reverse(found.Replacements)
	return found, err
}

// eachAddedCommit visits the commits that merging a branch from Branches would add to the revision tip, the newest first.
func (g *Git) eachAddedCommit(ctx context.Context, tip string, branch Branch, visit func(*object.Commit)) error {
	ours, watched, err := g.cache.lookup(tip)
	if err != nil || branch.fetched.repo == nil {
		return err
	}
	merged := map[plumbing.Hash]bool{}
	if err := eachAncestor(ours, func(commit plumbing.Hash) { merged[commit] = true }); err != nil {
		return err
	}
	theirs, err := object.GetCommit(newStore(watched, branch.fetched.repo), parseID(branch.ID))
	if err != nil {
		return err
	}
	return object.NewCommitPreorderIter(theirs, merged, nil).ForEach(func(commit *object.Commit) error {
		visit(commit)
		return ctx.Err()
	})
}

// trailerCommits returns the commits whose trailers count, the newest first. If the tip does not descend from since, that is the tip alone.
func (g *Git) trailerCommits(tip, since string) ([]string, error) {
	span, err := g.Span(tip, since)
	if err != nil {
		return nil, err
	}
	if !span.Descends {
		return []string{tip}, nil
	}
	return span.Commits, nil
}
