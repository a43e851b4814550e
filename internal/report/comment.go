package report

import (
	"slices"
	"strings"
)

const (
	// maxCommentName bounds a name in a sentence of a comment, and maxCommentSentence a sentence about losses.
	maxCommentName, maxCommentSentence = 100, 400
	// maxCommentLink keeps a link from taking the plan's room.
	maxCommentLink = 2000
)

// Comment makes the texts of one owner's comment on a pull request.
type Comment struct {
	Owner string
	// Limit is the most bytes that the forge takes.
	Limit int
	// Link is the address of the whole preview, or "".
	Link string
}

// CommentMarker is the hidden first line of an owner's comment, by which it is found again.
func CommentMarker(owner string) string { return "<!-- osgitops plan: " + fileName(owner) + " -->" }

// Of returns the comment that shows a preview.
func (c Comment) Of(p Preview) string {
	head := blocks(c.heading(), subjectOfComment(p))
	foot := c.footer()
	if p.Plan == nil {
		lead, lines := whyNoPlan(p)
		head = blocks(head, p.rejectionRemark(), lead)
		room := c.Limit - len(head) - len(foot) - commentReserve
		return blocks(head, fenced("", linesWithin(defuseLines(lines, maxLine), room)), foot)
	}
	v := p.view()
	v.Warnings = distinct(slices.Concat(v.Warnings, p.Warnings))
	head = blocks(head, inertSentence(v.ownTotals(), maxCommentSentence), inertSentence(v.pendingLoss(), maxCommentSentence), p.remarks(v))
	foot = blocks(inertSentence(v.Losses.heldSentence(), maxCommentSentence), v.approvalInComment(), foot)
	return blocks(head, v.commentBody(c.Limit-len(head)-len(foot)-commentReserve), foot)
}

// Withdrawn returns the comment that takes the place of a plan that no longer holds. why is a sentence of the program's own.
func (c Comment) Withdrawn(why string) string {
	return blocks(c.heading(), "**There is no plan.** "+why)
}

func (c Comment) heading() string {
	return CommentMarker(c.Owner) + "\n### osgitops plan for " + codeSpan(c.Owner, maxCommentName)
}

func (c Comment) footer() string {
	link := strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", "@", "%40", "`", "%60").Replace(Line(c.Link))
	if link == "" || len(link) > maxCommentLink {
		return "`osgitops plan` shows the whole plan."
	}
	return "[The whole plan](" + link + ") is on the status branch."
}

func subjectOfComment(p Preview) string {
	what := "this branch"
	if p.Commit != "" {
		what = "commit " + codeSpan(Short(p.Commit), maxCommentName)
	}
	return "For merging " + what + " into " + codeSpan(p.Into, maxCommentName) + ". Nothing has been changed."
}

// whyNoPlan returns a sentence, and the lines that it leads to.
func whyNoPlan(p Preview) (lead, lines string) {
	t := &text{}
	if len(p.Conflicts) > 0 {
		for _, path := range p.Conflicts {
			t.line(Line(path))
		}
		return "**It would conflict.** Merge or rebase it to get a plan. Both sides changed:", t.lines()
	}
	t.notes(distinct(messages(p.Errors)), p.Warnings)
	return "**There is no plan.** Mend this first:", stripVolatile(t.lines())
}

// approvalInComment says how to approve, in a way that holds for each of a forge's ways to merge.
func (v previewView) approvalInComment() string {
	if v.Approval == "" {
		return ""
	}
	lead := "To release the held " + heldNoun(v.Steps) + ", put this line in the message of the merge or squash commit:"
	more := "A rebase or a fast-forward makes no such commit, so first add the line to the message of a commit on this branch. " +
		"A commit after the merge will do too."
	if v.signed {
		lead = approvalPrompt(v.Steps, true)
		more = "A squash or a rebase drops that signature. Use a merge commit, or push the signed commit after the merge."
	}
	if len(releasable(v.inherited)) > 0 {
		more = "**That line also releases what is already waiting on the watched branch.** " + more
	}
	return blocks(lead, fenced("", Trailer(v.Approval)+"\n"), more)
}
