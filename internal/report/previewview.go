package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// BranchApproval is an approval trailer in a commit of a branch.
type BranchApproval struct {
	Commit, Code string
	// Ignored says why it does not count, if its commit lacks an approver's signature.
	Ignored string
}

// previewView is a branch's plan, with what is the branch's own told from what is held on the watched branch already.
// A step that is held there, and of which the rest goes ahead, is in both lists.
type previewView struct {
	planView
	own, inherited []Step
}

// view leaves out the code if that is the watched branch's own, since those steps are not for the branch's author to approve.
func (p Preview) view() previewView {
	v := previewView{planView: viewOf(p.Plan)}
	v.signed = p.SignApproval
	waits := p.waitsOnWatched()
	for i, s := range v.Steps {
		if waits(s) {
			v.Steps[i].Held = "already waiting on the watched branch: " + s.Held
			v.inherited = append(v.inherited, s)
		}
		if !waits(s) || s.Partly {
			v.own = append(v.own, s)
		}
	}
	if len(v.inherited) > 0 && v.Approval == p.watched().Approval {
		v.Approval = ""
	}
	return v
}

// ownTotals counts the inherited steps apart.
func (v previewView) ownTotals() string {
	if len(v.inherited) == 0 {
		return v.totals()
	}
	own := v.planView
	own.Steps = v.own
	totals, _, _ := strings.Cut(strings.TrimSuffix(own.totals(), "."), ":") // the cloud does not match the manifests
	return totals + "; the watched branch already has " + resource.Count(len(v.inherited), "step") + " waiting."
}

func (p Preview) watched() *Status { return cmp.Or(p.Watched, &Status{}) }

// waitsOnWatched returns a test of whether all that is held of a step is held on the watched branch too.
func (p Preview) waitsOnWatched() func(Step) bool {
	type deed struct {
		key, cloud, id string
		action         planner.Action
	}
	deedsOf := func(s Step) []deed {
		_, held := splitHeld(append([]Step{s}, s.Parts...))
		return mapped(held, func(s Step) deed { return deed{s.Key(), s.Cloud, s.ID, s.Action} })
	}
	waiting := map[deed]bool{}
	for _, d := range slices.Concat(mapped(p.watched().Held, deedsOf)...) {
		waiting[d] = true
	}
	return func(s Step) bool {
		return s.Held != "" && !slices.ContainsFunc(deedsOf(s), func(d deed) bool { return !waiting[d] })
	}
}

// releasable returns the steps that an approval code releases.
func releasable(steps []Step) []Step {
	return filtered(steps, func(s Step) bool { return s.Held != "" && !s.onlyProtected() })
}

// approver returns the trailer that releases the steps which the plan would otherwise hold.
func (p Preview) approver() (BranchApproval, bool) {
	for _, t := range p.Trailers {
		if p.Unapproved != nil && t.Ignored == "" && t.Code == p.Unapproved.Approval {
			return t, true
		}
	}
	return BranchApproval{}, false
}

// idleTrailers returns the trailers that release nothing. With part of the cloud unread, that cannot be told.
func (p Preview) idleTrailers() []BranchApproval {
	return filtered(p.Trailers, func(t BranchApproval) bool { return p.Plan.Covered[t.Code] == nil && len(p.Plan.Errors) == 0 })
}

// overQuota returns what will not fit a quota, apart from what waits for one on the watched branch already.
func (p Preview) overQuota() (troubles []string) {
	known := map[string]bool{}
	for _, r := range p.watched().Resources {
		known[r.Key()] = r.Reason == planner.ReasonQuota
	}
	for _, s := range p.Plan.Statuses {
		if key := unitOf(s.Key, s.Path).String(); s.Reason == planner.ReasonQuota && !s.RoomComes && !known[key] {
			known[key] = true
			troubles = append(troubles, key+": "+s.Message)
		}
	}
	return troubles
}

// ownErrors returns the errors for which the watched branch is not rejected too.
func (p Preview) ownErrors() []string {
	theirs := map[string]bool{}
	for _, text := range p.watched().Errors {
		theirs[text] = p.watched().Revision.Rejected
	}
	return filtered(distinct(messages(p.Errors)), func(text string) bool { return !theirs[text] })
}
