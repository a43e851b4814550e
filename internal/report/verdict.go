package report

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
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

// Verdict says whether a branch is fit to be merged. watched is the status of the branch that it would be merged into, or nil.
// What is stuck there in the same way is not this branch's fault, and does not count against it.
func (p Preview) Verdict(watched *Status) Verdict {
	switch {
	case len(p.Conflicts) > 0:
		return NewVerdict(ResultFailure, "It conflicts with the watched branch in "+firstOf(p.Conflicts))
	case p.Plan == nil || len(p.Errors) > 0:
		return NewVerdict(ResultFailure, "There is no plan: "+firstOf(distinct(messages(p.Errors))))
	}
	v := viewOf(p.Plan)
	known := map[string]string{}
	for _, r := range cmp.Or(watched, &Status{}).Resources {
		known[r.Key()] = r.cause()
	}
	blocked := filtered(v.Blocked, func(r Resource) bool {
		return r.Stuck && !r.passing() && r.Reason != planner.ReasonUnknown && known[r.Key()] != r.cause()
	})
	protected := filtered(v.Steps, func(s Step) bool { return s.Protected })
	switch {
	case len(p.Plan.Denials()) > 0:
		return NewVerdict(ResultFailure, "Denied: "+firstOf(mapped(p.Plan.Denials(), func(m planner.RuleMatch) string {
			return unitOf(m.Key, m.Path).String() + ", by the rule " + m.Rule + ": " + m.Message
		})))
	case len(blocked) > 0:
		return NewVerdict(ResultFailure, "Blocked: "+firstOf(mapped(blocked, Resource.trouble)))
	case len(v.Errors) > 0:
		return NewVerdict(ResultPending, "The plan is not whole yet: "+v.Errors[0])
	case v.Approval != "":
		return NewVerdict(ResultSuccess, "Held until approved with "+v.Approval+": "+v.totals())
	case len(protected) > 0:
		return NewVerdict(ResultSuccess, "Held by protect: "+v.totals())
	}
	return NewVerdict(ResultSuccess, v.totals())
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
		return NewVerdict(ResultPending, s.ReadOnlyReason()+" Held: "+Trailer(s.Approval))
	case s.ReadOnlyReason() != "":
		return NewVerdict(ResultPending, s.ReadOnlyReason())
	case s.CodeToGive() != "":
		return NewVerdict(ResultPending, "Held until a commit has "+Trailer(s.Approval)+" ("+tally(s.Held, false)+": "+named(worstFirst(s.Held))+")")
	case len(s.Held) > 0 && s.Approval == "":
		return NewVerdict(ResultPending, "Held: "+s.Held[0].Key()+": "+s.Held[0].Held)
	}
	return UnderWay()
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
	return texts[0] + " (and " + count(len(texts)-1, "other") + ")"
}
