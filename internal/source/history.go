package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// MaxHistory bounds the commits that are searched for approvals and policies.
const MaxHistory = 1000

// History is what a branch gained between two commits.
type History struct {
	// Commits are IDs for Git.Open, newest first: each comes before its parents. There are at most MaxHistory.
	Commits []string
	// Continuous is false if the earlier commit is empty, unknown or no
	// ancestor of the tip, as after a force-push. Commits is then the tip alone.
	Continuous bool
}

// History returns the commits that tip has, through any parent, and since has not.
func (g *Git) History(tip, since string) (History, error) {
	h, err := g.cache.holding(tip)
	if err != nil {
		return History{}, err
	}
	return h.since(parseID(since)), nil
}

func (h history) since(since plumbing.Hash) History {
	if since == h.commit {
		return History{Continuous: true}
	}
	gained := h.ancestors(h.commit)
	if gained[since] == nil {
		return History{Commits: []string{h.commit.String()}}
	}
	for old := range h.ancestors(since) {
		delete(gained, old)
	}
	return History{Commits: newestFirst(h.commit, gained), Continuous: true}
}

// newestFirst lists at most MaxHistory of the gained commits, from tip down, each before its parents.
func newestFirst(tip plumbing.Hash, gained map[plumbing.Hash]*lineage) []string {
	if gained[tip] == nil {
		return nil
	}
	children := map[plumbing.Hash]int{}
	for _, l := range gained {
		for _, parent := range l.parents {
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
			if children[parent]--; children[parent] == 0 && gained[parent] != nil {
				ready = append(ready, parent)
			}
		}
	}
	return commits
}

// Approvals are the codes that commits give in Osgitops-Approve trailers.
type Approvals struct {
	// Codes count. They are in lower case, newest first, each once.
	Codes []string
	// Ignored says why, for each code that only commits without an approver's signature give.
	Ignored map[string]error
}

// A squash indents or bullets the messages that it gathers, so a trailer may be
// on any line. One that is quoted, commented out or inside a sentence is none.
var approvalTrailer = regexp.MustCompile(`(?im)^[ \t]*(?:[-*+][ \t]+)*osgitops-approve[ \t]*:[ \t]*([0-9a-z]{1,64})[ \t\r]*$`)

// Approvals reads the trailers of History(tip, since). With approvers, only
// commits signed by one of those keys count.
func (g *Git) Approvals(tip, since string, approvers *Keys) (Approvals, error) {
	h, err := g.cache.holding(tip)
	if err != nil {
		return Approvals{}, err
	}
	found := Approvals{Ignored: map[string]error{}}
	counted := map[string]bool{}
	for _, id := range h.since(parseID(since)).Commits {
		raw, err := h.read(plumbing.CommitObject, parseID(id))
		if err != nil {
			return Approvals{}, err
		}
		trailers := approvalTrailer.FindAllStringSubmatch(commitMessage(raw), -1)
		var refusal error
		if len(trailers) > 0 && approvers != nil {
			_, refusal = approvers.verify(raw)
		}
		for _, trailer := range trailers {
			switch code := strings.ToLower(trailer[1]); {
			case counted[code]:
			case refusal != nil:
				found.Ignored[code] = fmt.Errorf("commit %.7s: %w", id, refusal)
			default:
				counted[code] = true
				found.Codes = append(found.Codes, code)
				delete(found.Ignored, code)
			}
		}
	}
	return found, nil
}
