package source

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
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
func (g *Git) Span(tip, base string) (Span, error) {
	h, err := g.cache.lookup(tip)
	if err != nil {
		return Span{}, err
	}
	return g.span(h, base), nil
}

func (g *Git) span(h history, baseID string) Span {
	base := parseID(baseID)
	gained := h.ancestorsUntil(base, h.commit)
	span := Span{Descends: gained[base] != nil, Parents: map[string][]string{}}
	delete(gained, base)
	// Usually every path from the tip ends at the base, and older history need not be walked. If one passed it by, as from a
	// branch that started earlier, it ran on to a first commit and took in commits that the base has too.
	passedBase := false
	for _, info := range gained {
		passedBase = passedBase || len(info.parents) == 0
	}
	// After a force-push the base is only in the pinned packs.
	old, err := g.cache.lookup(baseID)
	if passedBase && err == nil {
		for commit := range old.ancestors(base) {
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
	return span
}

// newestFirst lists at most MaxHistory of the gained commits, from tip down, each before its parents.
func newestFirst(tip plumbing.Hash, gained map[plumbing.Hash]*commitInfo) []string {
	if gained[tip] == nil {
		return nil
	}
	children := map[plumbing.Hash]int{}
	for _, info := range gained {
		for _, parent := range info.parents {
			children[parent]++
		}
	}
	// Clocks can be wrong, so they only choose among commits whose children are all listed.
	var commits []string
	for ready := []plumbing.Hash{tip}; len(ready) > 0 && len(commits) < MaxHistory; {
		next := slices.MaxFunc(ready, func(a, b plumbing.Hash) int { return gained[a].time.Compare(gained[b].time) })
		ready = slices.DeleteFunc(ready, func(c plumbing.Hash) bool { return c == next })
		commits = append(commits, next.String())
		for _, parent := range gained[next].parents {
			children[parent]--
			if children[parent] == 0 && gained[parent] != nil {
				ready = append(ready, parent)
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
	h, err := g.cache.lookup(id)
	if err != nil {
		return "", err
	}
	root, err := h.root(h.commit)
	return idOf(root), err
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
