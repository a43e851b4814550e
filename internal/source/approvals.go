package source

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Approvals are the codes that commits give in Osgitops-Approve trailers.
type Approvals struct {
	// Codes count. They are in lower case, newest first, each once.
	Codes []string
	// Ignored says why, for each code that only commits without an approver's signature give.
	Ignored map[string]error
}

var approvalTrailer = regexp.MustCompile(trailerStart + `osgitops-approve[ \t]*:[ \t]*([0-9a-z]{1,64})[ \t\r]*$`)

// Approval is one Osgitops-Approve trailer. Its code is in lower case.
type Approval struct {
	Commit, Code string
	// Ignored says why it does not count, if its commit lacks an approver's signature.
	Ignored error
}

func approvalsIn(commit *object.Commit, approvers *Keys) (found []Approval) {
	trailers := approvalTrailer.FindAllStringSubmatch(commit.Message, -1)
	var ignored error
	if len(trailers) > 0 && approvers != nil {
		_, ignored = approvers.verify(commit)
	}
	for _, trailer := range trailers {
		found = append(found, Approval{Commit: commit.Hash.String(), Code: strings.ToLower(trailer[1]), Ignored: ignored})
	}
	return found
}

// Approvals reads the trailers of the commits that tip has and since has not. If tip does not descend from since, as after a
// force-push, it reads the tip alone. With approvers, only commits signed by one of those keys count.
func (g *Git) Approvals(tip, since string, approvers *Keys) (Approvals, error) {
	commits, err := g.trailerCommits(tip, since)
	if err != nil {
		return Approvals{}, err
	}
	found := Approvals{Ignored: map[string]error{}}
	counted := map[string]bool{}
	for _, id := range commits {
		commit, _, err := g.cache.lookup(id)
		if err != nil {
			return Approvals{}, err
		}
		for _, trailer := range approvalsIn(commit, approvers) {
			switch code := trailer.Code; {
			case counted[code]:
			case trailer.Ignored != nil:
				found.Ignored[code] = fmt.Errorf("commit %.7s: %w", id, trailer.Ignored)
			default:
				counted[code] = true
				found.Codes = append(found.Codes, code)
				delete(found.Ignored, code)
			}
		}
	}
	return found, nil
}
