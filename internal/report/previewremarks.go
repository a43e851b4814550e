package report

import (
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// maxRemarked bounds the steps that a remark names, and maxTrailers the trailers that get one.
	maxRemarked, maxTrailers = 10, 3
	// codeLength is that of an approval code. A trailer may hold a longer word.
	codeLength = 12
)

// remarks is Markdown about what the steps alone do not show. All text that is not the program's own is code, as a comment needs it.
func (p Preview) remarks(v previewView) string {
	var quota string
	if troubles := p.overQuota(); len(troubles) > 0 {
		quota = "**It does not fit the quota,** so it would not be applied in full: " + codeSpan(stripVolatile(firstOf(troubles)), maxCommentSentence)
	}
	return blocks(p.approvedRemark(), p.idleRemarks(), p.inheritedRemark(v), quota, p.rejectionRemark())
}

func (p Preview) approvedRemark() string {
	by, approved := p.approver()
	if !approved {
		return ""
	}
	steps := releasable(viewOf(p.Unapproved).Steps)
	text := "**Commit " + commitSpan(by.Commit) + " already approves, so merging carries out these steps with no further word:** " + keySpans(steps) + "."
	if theirs := filtered(steps, p.waitsOnWatched()); len(theirs) > 0 {
		text += " **That includes what is already waiting on the watched branch:** " + keySpans(theirs) + "."
	}
	if p.SignApproval {
		return text + " A squash or a rebase drops its signature, and the steps are then held."
	}
	return text + " If the merge drops that commit's trailer, as a squash may, the steps are held."
}

func (p Preview) idleRemarks() string {
	head := HeadOf(p.idleTrailers(), maxTrailers)
	remarks := mapped(head.Items, func(t BranchApproval) string {
		subject := "The approval " + codeSpan(t.Code, codeLength) + " in commit " + commitSpan(t.Commit)
		if t.Ignored != "" {
			return subject + " does not count: " + codeSpan(t.Ignored, maxCommentName)
		}
		return subject + " does not match this plan, and releases nothing."
	})
	return blocks(append(remarks, andMore(head.More))...)
}

func (p Preview) inheritedRemark(v previewView) string {
	if len(v.inherited) == 0 {
		return ""
	}
	text := "**Already waiting on " + codeSpan(p.Into, maxCommentName) + ", and not from this branch:** " + keySpans(v.inherited) + "."
	switch {
	case len(releasable(v.inherited)) == 0:
		return text
	case v.Approval != "":
		return text + " One code stands for all that is held, so the one below releases that too. Ask whoever made that change before you give it."
	}
	return text + " That needs an approval of its own, which this branch does not have to give."
}

func (p Preview) rejectionRemark() string {
	r := p.watched().Revision
	if !r.Rejected || len(p.Conflicts) > 0 {
		return ""
	}
	fact := "newest commit, " + commitSpan(r.Attempted) + ", is itself rejected."
	into := codeSpan(p.Into, maxCommentName)
	switch {
	case p.Plan != nil:
		return "The watched branch's " + fact + " So this plan also has what that branch has not applied."
	case len(p.ownErrors()) == 0:
		return "**The fault is on " + into + ":** its " + fact
	}
	return "**There is also a fault on " + into + ":** its " + fact
}

func commitSpan(commit string) string { return codeSpan(Short(commit), maxCommentName) }

// keySpans names steps, the most destructive first.
func keySpans(steps []Step) string {
	head := HeadOf(worstFirst(steps), maxRemarked)
	names := strings.Join(mapped(head.Items, func(s Step) string { return codeSpan(s.Key(), maxCommentName) }), ", ")
	if head.More > 0 {
		names += " and " + resource.Count(head.More, "other")
	}
	return names
}
