package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Replacement is one name in an Osgitops-Replace trailer.
type Replacement struct {
	// Name is untrusted text.
	Commit, Name string
	// Ignored says why it does not count, if its commit lacks an approver's signature.
	Ignored error
}

var replaceTrailer = regexp.MustCompile(trailerStart + `osgitops-replace[ \t]*:(.*)$`)

// replacementsIn returns what a commit's trailers name, each once. A trailer holds one name, or several with commas between them.
// Anything else is returned as it stands, so that it is reported and nothing in it is taken for a name.
func replacementsIn(commit *object.Commit, approvers *Keys) (found []Replacement) {
	var names []string
	for _, trailer := range replaceTrailer.FindAllStringSubmatch(commit.Message, -1) {
		for name := range strings.SplitSeq(trailer[1], ",") {
			names = append(names, oneLine(name))
		}
	}
	var ignored error
	if len(names) > 0 && approvers != nil {
		_, ignored = approvers.verify(commit)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found = append(found, Replacement{Commit: commit.Hash.String(), Name: name, Ignored: ignored})
	}
	return found
}

// Replacements reads the trailers of the commits whose approvals Approvals would read, the oldest first.
func (g *Git) Replacements(tip, since string, approvers *Keys) ([]Replacement, error) {
	if since == "" {
		return g.replacementsOf([]string{tip}, approvers)
	}
	commits, err := g.trailerCommits(tip, since)
	if err != nil {
		return nil, err
	}
	return g.replacementsOf(commits, approvers)
}

// PastReplacements reads the trailers of a tip and of the commits before it, up to MaxHistory of them, whoever signed them.
func (g *Git) PastReplacements(tip string) ([]Replacement, error) {
	span, err := g.Span(tip, "")
	if err != nil {
		return nil, err
	}
	return g.replacementsOf(span.Commits, nil)
}

func (g *Git) replacementsOf(newestFirst []string, approvers *Keys) (found []Replacement, err error) {
	for _, id := range slices.Backward(newestFirst) {
		commit, _, err := g.cache.lookup(id)
		if err != nil {
			return nil, err
		}
		found = append(found, replacementsIn(commit, approvers)...)
	}
	return found, nil
}
