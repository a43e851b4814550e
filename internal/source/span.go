package source

import (
	"github.com/go-git/go-git/v5/plumbing"
)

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
func (g *Git) Span(tip, base string) (Span, error) {
	h, err := g.cache.holding(tip)
	if err != nil {
		return Span{}, err
	}
	gained := h.ancestors(h.commit)
	span := Span{Descends: gained[parseID(base)] != nil, Parents: map[string][]string{}}
	// After a force-push the base is only in the pinned packs.
	old, err := g.cache.holding(base)
	if err == nil {
		for commit := range old.ancestors(old.commit) {
			delete(gained, commit)
		}
	}
	span.Truncated = len(gained) > MaxHistory
	span.Commits = newestFirst(h.commit, gained)
	for _, id := range span.Commits {
		for _, parent := range gained[parseID(id)].parents {
			span.Parents[id] = append(span.Parents[id], parent.String())
		}
	}
	return span, nil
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
	h, err := g.cache.holding(id)
	if err != nil {
		return "", err
	}
	commit := h.commit
	for {
		l := h.lineage(commit)
		if l == nil {
			return "", missingObject(commit)
		}
		if len(l.parents) == 0 {
			return commit.String(), nil
		}
		commit = l.parents[0]
	}
}

// Cached returns the tip that was last fetched and the pinned revision, also from before a restart. Either may be "".
func (g *Git) Cached() (tip, pinned string) {
	g.cache.mu.Lock()
	defer g.cache.mu.Unlock()
	return idOf(g.cache.tip.commit), idOf(g.cache.pinned.commit)
}

func idOf(commit plumbing.Hash) string {
	if commit.IsZero() {
		return ""
	}
	return commit.String()
}
