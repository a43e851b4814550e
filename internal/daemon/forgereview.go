package daemon

import (
	"github.com/osgitops/osgitops/internal/report"
)

// review is what a pull request should show for one commit of its branch.
type review struct {
	commit string
	// comment is the text, and verdict the commit status, which leads to link. A verdict that is zero leaves the status as it is.
	comment string
	verdict report.Verdict
	link    string
	// withdrawn says that there is no preview. The comment then only takes the place of an earlier one.
	withdrawn bool
	// unlisted says that the branch was not looked at, and that commit is all that is known.
	unlisted bool
}

// reviewOf renders a preview of a commit. f may be nil.
func (f *forgeSink) reviewOf(commit string, p report.Preview) review {
	if f == nil {
		return review{}
	}
	link := f.link(report.PreviewPath(p.Branch))
	comment := report.Comment{Owner: f.s.Owner, Limit: f.client.CommentLimit(), Link: link}
	return review{commit: commit, comment: comment.Of(p), verdict: p.Verdict(), link: link}
}

// reviewOfCandidate renders a branch that has no plan. f may be nil.
func (f *forgeSink) reviewOfCandidate(commit string, c *candidate) review {
	switch {
	case f == nil:
		return review{}
	case c.unrelated:
		return f.withoutPlan(commit, report.ResultFailure, "The branch shares no history with the watched one.")
	case c.skip:
		return f.withoutPlan(commit, report.ResultSuccess, nothingToMerge)
	}
	return f.reviewOf(commit, c.Preview)
}

const nothingToMerge = "Merging it would change no file."

// withoutPlan makes the review of a commit that has no preview. An empty result sets no status.
func (f *forgeSink) withoutPlan(commit string, result report.Result, why string) review {
	r := review{commit: commit, comment: report.Comment{Owner: f.s.Owner}.Withdrawn(why), withdrawn: true}
	if result != "" {
		r.verdict = report.NewVerdict(result, why)
	}
	return r
}

// otherTips returns the commit of every other branch, for withUnlisted. f may be nil.
func (f *forgeSink) otherTips() map[string]string {
	if f == nil {
		return nil
	}
	return f.s.repository.OtherTips()
}

// withUnlisted adds the branches that got no preview, since they are merged or too old. tips must be from before the previews were made.
func withUnlisted(previews []branchPreview, tips map[string]string) []branchPreview {
	for _, p := range previews {
		delete(tips, p.branch)
	}
	for branch, commit := range tips {
		previews = append(previews, branchPreview{branch: branch, commit: commit, review: review{commit: commit, unlisted: true}})
	}
	return previews
}
