package source

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// MaxHistory bounds the commits that are searched for approvals and policies.
const MaxHistory = 1000

// Span is the commits that a tip has and a base has not, whether or not the tip descends from the base.
type Span struct {
	// Commits are IDs for Git.Open, newest first: each comes before its parents.
	Commits []string
	// Parents has those of each listed commit.
	Parents map[string][]string
	// Truncated says that there are more than MaxHistory, and that the oldest are left out.
	Truncated bool
	// Descends says that the base is the tip or one of its ancestors.
	Descends bool
}

// Span compares a tip with a base. If the cache lacks the base, every commit of the tip counts as new.
func (g *Git) Span(tipID, baseID string) (Span, error) {
	tip, _, err := g.cache.lookup(tipID)
	if err != nil {
		return Span{}, err
	}
	baseHash := parseID(baseID)
	span := Span{Descends: tip.Hash == baseHash, Parents: map[string][]string{}}
	gained := map[plumbing.Hash]*object.Commit{}
	// Usually every path from the tip ends at the base, and older history need not be walked. If one passes it by, as from a
	// branch that started earlier, it runs on to a first commit and takes in commits that the base has too.
	passedBase := false
	err = object.NewCommitPreorderIter(tip, nil, []plumbing.Hash{baseHash}).ForEach(func(c *object.Commit) error {
		gained[c.Hash] = c
		span.Descends = span.Descends || slices.Contains(c.ParentHashes, baseHash)
		passedBase = passedBase || c.NumParents() == 0
		return nil
	})
	if err != nil {
		return Span{}, err
	}
	base, _, missing := g.cache.lookup(baseID)
	if passedBase && missing == nil {
		err = eachAncestor(base, func(commit plumbing.Hash) { delete(gained, commit) })
	}
	span.Truncated = len(gained) > MaxHistory
	for _, c := range newestFirst(tip.Hash, gained) {
		id := c.Hash.String()
		span.Commits = append(span.Commits, id)
		for _, parent := range c.ParentHashes {
			span.Parents[id] = append(span.Parents[id], parent.String())
		}
	}
	return span, err
}

// eachAncestor visits a commit and all before it.
func eachAncestor(from *object.Commit, visit func(plumbing.Hash)) error {
	return object.NewCommitPreorderIter(from, nil, nil).ForEach(func(c *object.Commit) error {
		visit(c.Hash)
		return nil
	})
}

// newestFirst lists at most MaxHistory of the gained commits, from tip down, each before its parents. go-git sorts by date alone,
// but clocks can be wrong, so here they only choose among commits whose children are all listed.
func newestFirst(tip plumbing.Hash, gained map[plumbing.Hash]*object.Commit) (commits []*object.Commit) {
	if gained[tip] == nil {
		return nil
	}
	children := map[plumbing.Hash]int{}
	for _, c := range gained {
		for _, parent := range c.ParentHashes {
			children[parent]++
		}
	}
	for ready := []*object.Commit{gained[tip]}; len(ready) > 0 && len(commits) < MaxHistory; {
		next := slices.MaxFunc(ready, func(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) })
		ready = slices.DeleteFunc(ready, func(c *object.Commit) bool { return c == next })
		commits = append(commits, next)
		for _, parent := range next.ParentHashes {
			children[parent]--
			if children[parent] == 0 && gained[parent] != nil {
				ready = append(ready, gained[parent])
			}
		}
	}
	return commits
}

// Ancestors returns the listed commits that come before id, and their parents.
func (s Span) Ancestors(id string) map[string]bool {
	found := map[string]bool{}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		for _, parent := range s.Parents[queue[0]] {
			if !found[parent] {
				found[parent] = true
				queue = append(queue, parent)
			}
		}
	}
	return found
}

// Root returns the first commit of a revision's history, by first parents. Merging another history in does not change it.
func (g *Git) Root(id string) (string, error) {
	commit, _, err := g.cache.lookup(id)
	for err == nil && commit.NumParents() > 0 {
		commit, err = commit.Parent(0)
	}
	if err != nil {
		return "", err
	}
	return commit.Hash.String(), nil
}
