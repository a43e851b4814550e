package daemon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

// These say why a code that may be given releases nothing.
const (
	outOfDate      = "it is wrong or out of date, since the steps that are held now have the code "
	matchesNothing = "it matches no step that waits for approval"
)

// givenApprovals are all the codes that people have given, for the status to say what became of each.
type givenApprovals struct {
	// counted are those that a pass may act on, and taken those of them that one has.
	counted, taken []string
	// early ones are in commits after the enforced one, and count once a later commit is accepted.
	early   []string
	ignored []report.SeenApproval
	// inherited says that the history begins at the enforced commit, so an earlier state may have acted on its trailer.
	inherited bool
	// held is the code of the held steps as they were last seen, and judged what was then said of this revision's approvals.
	held   string
	judged []report.SeenApproval
	// forbidden is what a pass that may not write waits for.
	forbidden []string
}

// givenApprovals gathers the codes. counted are those of the pass's request.
func (s *session) givenApprovals(t *target, m persistedState, counted []string) *givenApprovals {
	given := &givenApprovals{counted: counted, taken: m.Taken}
	if shown := s.statuses.shown(); shown != nil {
		given.held = shown.Approval
		if t.good != nil && shown.Revision.InForce() == t.good.id {
			given.judged = shown.Approvals
		}
	}
	if s.repository == nil {
		return given
	}
	if t.good != nil {
		given.inherited = t.good.id == m.Since && m.Applied == ""
		_, given.ignored, _ = s.repository.approvals(t.good.id, m) // the request has a warning if they cannot be read
	}
	if t.tip == nil || t.good != nil && t.tip.id == t.good.id {
		return given
	}
	found, _ := s.repository.Approvals(t.tip.id, m.Enforced, s.repository.approvers) // the tip's refusal says if it cannot be read
	given.ignored = append(given.ignored, unsignedApprovals(found.Ignored)...)
	if len(found.Codes) == 0 || m.StaleEvidence == "" && m.Enforced != "" && s.repository.descends(t.tip.id, m.Enforced) {
		given.early = found.Codes
		return given
	}
	for _, code := range found.Codes {
		why := "it is in a rejected commit that does not follow the enforced one; give it again once a commit is accepted"
		given.ignored = append(given.ignored, report.SeenApproval{Code: code, Ignored: why})
	}
	return given
}

func unsignedApprovals(refusals map[string]error) (ignored []report.SeenApproval) {
	for _, code := range slices.Sorted(maps.Keys(refusals)) {
		ignored = append(ignored, report.SeenApproval{Code: code, Ignored: refusals[code].Error()})
	}
	return ignored
}

// forbid notes why the pass may not write, if it may not.
func (g *givenApprovals) forbid(paused bool, readOnlyReason string) {
	g.forbidden = nil
	if paused {
		g.forbidden = append(g.forbidden, "someone to run osgitops resume")
	}
	if readOnlyReason != "" {
		g.forbidden = append(g.forbidden, "changes to be allowed ("+readOnlyReason+")")
	}
}

// seen says what became of each code that no pass has acted on. plan is nil if the cloud has not been read.
func (g *givenApprovals) seen(plan *planner.Plan) (seen []report.SeenApproval) {
	held := g.held
	if plan != nil {
		held = plan.Approval
	}
	unread := plan == nil || len(plan.Errors) > 0
	add := func(approval report.SeenApproval) {
		if !slices.ContainsFunc(seen, func(other report.SeenApproval) bool { return other.Code == approval.Code }) {
			seen = append(seen, approval)
		}
	}
	waits := func(code string, things ...string) {
		add(report.SeenApproval{Code: code, Waits: strings.Join(slices.Concat(things, g.forbidden), ", and for ")})
	}
	for _, code := range g.counted {
		wrong := slices.IndexFunc(g.judged, func(a report.SeenApproval) bool { return a.Code == code && a.Ignored != "" })
		switch {
		case plan != nil && plan.Covered[code] != nil && len(g.forbidden) > 0:
			waits(code)
		case slices.Contains(g.taken, code) && code != held:
		case unread && wrong >= 0 && code != held:
			add(g.judged[wrong])
		case unread:
			waits(code, "the cloud to answer")
		case held != "":
			add(report.SeenApproval{Code: code, Ignored: outOfDate + held})
		case !g.inherited:
			add(report.SeenApproval{Code: code, Ignored: matchesNothing})
		}
	}
	for _, code := range g.early {
		what := "a commit that mends the rejected one"
		if code != held && code != g.held { // it may still be the code of what that commit holds
			what += " (it releases nothing that is held now)"
		}
		waits(code, what)
	}
	for _, approval := range g.ignored {
		add(approval)
	}
	return seen
}

// noteTaken remembers the codes that a plan is about to act on. Their trailers are read again until the revision is applied in
// full, and would then look like wrong ones.
func (s *session) noteTaken(given *givenApprovals, plan *planner.Plan) {
	if len(plan.Covered) == 0 {
		return
	}
	given.taken = slices.DeleteFunc(slices.Clone(given.counted), func(code string) bool {
		return plan.Covered[code] == nil && !slices.Contains(given.taken, code)
	})
	s.persist(func(m *persistedState) { m.Taken = given.taken })
}

// keepIgnored goes on saying which approvals of an applied tip did not count. Its trailers are no longer read, and dropping the
// words would be a commit for an idle pass. taken are the codes that have counted since.
func keepIgnored(in *report.Input, taken []string) {
	last := in.Previous
	if last == nil || last.Revision.Attempted != in.Revision.Attempted || in.Revision.Applied != in.Revision.Attempted {
		return
	}
	for _, approval := range last.Approvals {
		if approval.Ignored == "" || slices.ContainsFunc(in.Approvals, func(now report.SeenApproval) bool { return now.Code == approval.Code }) {
			continue
		}
		if slices.Contains(taken, approval.Code) && (approval.Ignored == matchesNothing || strings.HasPrefix(approval.Ignored, outOfDate)) {
			continue
		}
		if strings.HasPrefix(approval.Ignored, outOfDate) { // nothing is held once the tip is applied
			approval.Ignored = matchesNothing
		}
		in.Approvals = append(in.Approvals, approval)
		if warning := ignoredWarning(approval); slices.Contains(last.Warnings, warning) {
			in.Warnings = append(in.Warnings, warning)
		}
	}
}

func ignoredWarning(approval report.SeenApproval) string {
	return fmt.Sprintf("the approval %s does not count: %s", approval.Code, approval.Ignored)
}
