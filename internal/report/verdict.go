package report

import (
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxVerdict is the most characters that every forge takes in the description of a commit status.
const maxVerdict = 140

// Result is the state of a commit status.
type Result string

// The results, by the names that forges give them.
const (
	ResultPending Result = "pending"
	ResultSuccess Result = "success"
	ResultFailure Result = "failure"
)

// Verdict is what a commit status says. Its JSON is a stored format.
type Verdict struct {
	Result Result `json:"result"`
	Reason string `json:"reason"`
}

// NewVerdict makes any reason fit for a commit status, and the same for two tries that fail alike.
func NewVerdict(result Result, reason string) Verdict {
	return Verdict{Result: result, Reason: clip(Line(stripVolatile(reason)), maxVerdict)}
}

// Verdict says whether a branch is fit to be merged. What is stuck or held in the same way on the watched branch is not this
// branch's fault, and does not count against it.
func (p Preview) Verdict() Verdict {
	switch {
	case len(p.Conflicts) > 0:
		return NewVerdict(ResultFailure, "It conflicts with the watched branch in "+firstOf(p.Conflicts))
	case p.Plan == nil || len(p.Errors) > 0:
		return NewVerdict(ResultFailure, p.whyInvalid())
	}
	v := p.view()
	known := map[string]string{}
	for _, r := range p.watched().Resources {
		known[r.Key()] = r.cause()
	}
	blocked := filtered(v.Blocked, func(r Resource) bool {
		return r.Stuck && !r.passing() && r.Reason != planner.ReasonUnknown && r.Reason != planner.ReasonQuota && known[r.Key()] != r.cause()
	})
	troubles := append(mapped(blocked, Resource.trouble), p.overQuota()...)
	switch {
	case len(p.Plan.Denials()) > 0:
		return NewVerdict(ResultFailure, "Denied: "+firstOf(mapped(p.Plan.Denials(), func(m planner.RuleMatch) string {
			return unitOf(m.Key, m.Path).String() + ", by the rule " + m.Rule + ": " + m.Message
		})))
	case len(troubles) > 0:
		return NewVerdict(ResultFailure, "Blocked: "+firstOf(troubles))
	case len(v.Errors) > 0:
		return NewVerdict(ResultPending, "The plan is not whole yet: "+v.Errors[0])
	}
	return NewVerdict(ResultSuccess, p.onMerging(v)+p.whatWaits(v))
}

func (p Preview) whyInvalid() string {
	own := p.ownErrors()
	switch {
	case !p.watched().Revision.Rejected:
		return "There is no plan: " + firstOf(own)
	case len(own) == 0:
		return "The fault is on the watched branch, which is itself rejected: " + firstOf(distinct(messages(p.Errors)))
	}
	return "There is no plan, and the watched branch is rejected too: " + firstOf(own)
}

// onMerging says what the merge alone destroys, and who has approved that. It begins the line, so that it is not cut off.
func (p Preview) onMerging(v previewView) string {
	by, approved := p.approver()
	loss := v.Losses.Pending
	switch {
	case approved && loss != nil:
		return "Commit " + Short(by.Commit) + " approves, so merging " + loss.brief() + ". "
	case approved:
		return "Commit " + Short(by.Commit) + " approves, so merging carries out the steps that need it. "
	case loss != nil:
		return "With no approval, merging " + loss.brief() + ". "
	}
	return ""
}

// whatWaits gives the totals, and says whether the branch has held steps of its own.
func (p Preview) whatWaits(v previewView) string {
	totals := v.ownTotals()
	switch idle := p.idleTrailers(); {
	case slices.ContainsFunc(idle, func(t BranchApproval) bool { return t.Code == p.Plan.Approval }):
		totals += " Its trailer lacks an approver's signature."
	case len(idle) > 0 && p.Unapproved == nil:
		totals += " Its trailer does not match."
	}
	waits := p.waitsOnWatched()
	switch {
	case v.Approval != "":
		return "Held until approved with " + v.Approval + ": " + totals
	case slices.ContainsFunc(v.own, func(s Step) bool { return s.Protected && !waits(s) }):
		return "Held by protect: " + totals
	}
	return totals
}

// Seen is the verdict on a commit for which no pass has a plan yet.
func Seen() Verdict {
	return NewVerdict(ResultPending, "Seen: it has not been compared with the cloud yet.")
}

// UnderWay is the verdict on a commit that passes work on.
func UnderWay() Verdict { return NewVerdict(ResultPending, "Under way.") }

// Applied is the verdict on a commit that was applied in full.
func Applied() Verdict { return NewVerdict(ResultSuccess, "Applied in full.") }

// Verdict says how far the newest commit has come.
func (s *Status) Verdict() Verdict {
	switch r := s.Revision; {
	case r.Attempted == r.Applied:
		return Applied()
	case r.Rejected:
		return NewVerdict(ResultFailure, "Rejected: "+firstOf(s.Errors))
	case len(s.Errors) > 0:
		return NewVerdict(ResultFailure, "Failed: "+FoldErrors(s.Errors)[0].Text)
	case r.Pending:
		return Seen()
	}
	return s.VerdictInForce()
}

// VerdictInForce says how far the commit in force has come, if that is not applied. It leaves out the errors, which may be a later commit's.
func (s *Status) VerdictInForce() Verdict {
	failed := filtered(s.Troubled(), func(r Resource) bool { return !r.passing() })
	switch {
	case len(failed) > 0:
		return NewVerdict(ResultFailure, "Failed: "+firstOf(mapped(failed, Resource.trouble)))
	case s.ReadOnlyReason() != "" && s.CodeToGive() != "":
		return NewVerdict(ResultPending, s.ReadOnlyReason()+" "+s.wrongCode()+"Held: "+Trailer(s.Approval))
	case s.ReadOnlyReason() != "":
		return NewVerdict(ResultPending, s.ReadOnlyReason())
	case s.CodeToGive() != "":
		return NewVerdict(ResultPending, s.wrongCode()+"Held until a commit has "+Trailer(s.Approval)+" ("+approvalEffect(s.Held)+")")
	case len(s.Held) > 0 && s.Approval == "":
		return NewVerdict(ResultPending, "Held: "+s.Held[0].Key()+": "+s.Held[0].Held)
	}
	return UnderWay()
}

// wrongCode says, with a space after it, that a code was given in vain. It is empty if none was.
func (s *Status) wrongCode() string {
	ignored := filtered(s.Approvals, func(a SeenApproval) bool { return a.Ignored != "" })
	switch {
	case len(ignored) == 0:
		return ""
	case slices.ContainsFunc(ignored, func(a SeenApproval) bool { return a.Code == s.Approval }):
		if s.SignApproval {
			return "The given code needs an approver's new commit. "
		}
		return "The given code needs a new commit. "
	}
	return "The code " + clip(ignored[0].Code, codeLength) + " does not match. "
}

// approvalEffect says what approving would lose, or else what it would do. A machine whose server has gone loses only its volumes.
func approvalEffect(held []Step) string {
	held = worstFirst(held)
	total := lossesIn(held...).Held
	if total == nil {
		return tally(held, false) + ": " + named(held)
	}
	lost := filtered(slices.Concat(mapped(held, func(s Step) []Loss { return s.Losses })...), func(l Loss) bool { return l.Held })
	_, byDisposable := grouped(lost, func(l Loss) bool { return l.Disposable })
	text := total.brief() + ": " + named(slices.Concat(byDisposable[false], byDisposable[true]))
	if others := filtered(releasable(held), func(s Step) bool { return lossesIn(s).Held == nil }); len(others) > 0 {
		text += "; also " + tally(others, false)
	}
	return text
}

// passing reports whether a resource waits for something that ends by itself.
func (r Resource) passing() bool {
	return r.State == planner.Waiting && slices.Contains([]string{planner.ReasonPending, planner.ReasonBusy, planner.ReasonRolling}, r.Reason)
}

func (r Resource) denied() bool { return r.Reason == planner.ReasonDenied }

func (r Resource) trouble() string { return r.Key() + ": " + r.Message }

// firstOf returns the first text, and counts the others.
func firstOf(texts []string) string {
	switch len(texts) {
	case 0:
		return "no reason is known"
	case 1:
		return texts[0]
	}
	return texts[0] + " (and " + resource.Count(len(texts)-1, "other") + ")"
}
