package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxSubject is the width that Git's tools show in full.
const maxSubject = 72

// approvalKey matches the trailer that approves, which text from elsewhere must not spell.
var approvalKey = regexp.MustCompile(`(?i)(osgitops)-(approve)`)

// CommitMessage tells what happened between two statuses. previous may be nil, and done comes from Done.
// Unlike the branch's files, it keeps the request IDs of failures.
func CommitMessage(previous, now *Status, done []Step) string {
	t := &text{}
	t.line(clip(Subject(previous, now, done), maxSubject))
	t.paragraph()
	if r := now.Revision; r.Attempted != "" {
		t.line("At revision " + Line(r.Attempted+" "+r.Subject))
	}
	t.remarks(now.RevisionNote())
	t.remarks(now.ProgressNotes()...)
	t.paragraph()
	lost := lostIn(done)
	if lost != "" {
		t.line("This pass " + Line(lost) + ".")
	}
	t.paragraph()
	t.excerpt(done, maxRows)
	t.paragraph()
	for _, message := range HeadOf(now.Errors, maxRows).Items {
		t.line("! " + Line(message))
	}
	for _, r := range HeadOf(now.Troubled(), maxRows).Items {
		t.troubled(r)
	}
	t.paragraph()
	t.excerpt(now.Held, maxRows)
	t.paragraph()
	t.sentences(now.PendingLoss(), now.HeldLoss())
	t.remarks(now.ApprovalNotes()...)
	if now.Approval != "" {
		t.line("The approval code is " + Line(now.Approval) + ".")
	}
	return approvalKey.ReplaceAllString(t.lines(), "$1 $2")
}

// Subject says in one line what happened between two statuses, and is the first of CommitMessage.
func Subject(previous, now *Status, done []Step) string {
	was := cmp.Or(previous, &Status{}).normalized()
	is := now.normalized()
	// Steps belong to the revision in force, which is not the newest one if that was rejected.
	newest := cmp.Or(Short(is.Revision.Attempted), "the manifests")
	revision := cmp.Or(Short(is.Revision.InForce()), newest)
	fresh := is.Revision.Attempted != was.Revision.Attempted || was.Revision.Pending && !is.Revision.Pending
	stuck := newly(was.Troubled(), is.Troubled(), func(r Resource) string { return r.Message })
	failed := filtered(stuck, func(r Resource) bool { return r.State == planner.Failed })
	waiting := filtered(stuck, func(r Resource) bool { return r.State == planner.Waiting })
	drifting := newly(was.Drifting(), is.Drifting(), func(r Resource) string { return string(encodeJSON(r.Drift)) })
	advanced := filtered(is.Progress, func(c Completion) bool { return c.Done > 0 && len(is.Pending) > 0 && !slices.Contains(was.Progress, c) })
	switch repair := repairSubject(done); {
	case repair != "" && (!fresh || len(is.Errors) > 0):
		return repair
	case len(done) > 0 && !slices.ContainsFunc(done, func(s Step) bool { return !s.Drift }) && (!fresh || len(is.Errors) > 0):
		return "Correct drift in " + named(done)
	case len(done) > 0:
		return "Apply " + revision + ": " + tally(done, true) + unfinishedSummary(is)
	case len(is.Errors) > 0 && fresh && is.Revision.Attempted != is.Revision.Applied:
		if is.rejected {
			return "Reject " + newest + ": " + Line(is.Errors[0])
		}
		return "Fail " + newest + ": " + Line(is.Errors[0])
	case len(is.Errors) > 0 && !slices.Equal(is.Errors, was.Errors):
		return "Report an error: " + Line(is.Errors[0])
	case is.Paused && !was.Paused:
		return "Pause"
	case is.Revision.Pending && fresh:
		return "Receive " + newest + ": it waits for the cloud"
	case len(failed) > 0 && fresh && is.Revision.Attempted != is.Revision.Applied:
		return "Fail " + revision + ": " + named(failed)
	case len(failed) > 0:
		return "Report the failure of " + named(failed)
	case !fresh && len(newRepairs(was.Pending, is.Pending)) > 0:
		return "Plan to repair " + named(newRepairs(was.Pending, is.Pending))
	case !fresh && len(advanced) > 0:
		return "Continue " + revision + ": " + advanced[0].inSubject()
	case len(is.Held) > 0 && (fresh || is.Approval != was.Approval || len(is.Held) != len(was.Held)):
		return "Hold " + revision + ": " + tally(is.Held, false) + " (" + named(worstFirst(is.Held)) + ")"
	case len(drifting) > 0:
		return "Report drift in " + named(drifting)
	case len(waiting) > 0:
		return "Wait for " + named(waiting)
	case len(is.Pending) > 0 && (fresh || len(was.Pending) == 0):
		return "Plan " + revision + ": " + tally(is.Pending, false)
	case fresh && is.Revision.Attempted == is.Revision.Applied:
		return "Apply " + revision + ": nothing to change"
	case was.Paused && !is.Paused:
		return "Resume"
	case is.State == Synced && was.State != Synced && previous != nil:
		return "Return to sync at " + revision
	case len(is.Approvals) > 0 && !slices.Equal(is.Approvals, was.Approvals):
		return "Report the approval " + Line(is.Approvals[0].Code)
	case now.Same(previous):
		return "Update the previews"
	case len(is.Progress) > 0 && is.State == Progressing:
		return "Continue " + revision + ": " + is.Progress[0].inSubject()
	case is.underWay:
		return "Continue " + revision + ": " + is.StateCounts()
	}
	return "Update the status: " + is.StateCounts()
}

func unfinishedSummary(s *Status) (text string) {
	counts := map[planner.State]int{planner.Held: len(s.Held)}
	for _, r := range s.Troubled() {
		counts[r.State]++
	}
	for _, state := range []planner.State{planner.Failed, planner.Held, planner.Waiting} {
		if counts[state] > 0 {
			text += ", " + strconv.Itoa(counts[state]) + " " + string(state)
		}
	}
	return text
}

// newly returns the resources of a list that were not in it before, or were for another cause.
func newly(was, is []Resource, cause func(Resource) string) []Resource {
	before := map[string]string{}
	for _, r := range was {
		before[r.Key()] = cause(r)
	}
	return filtered(is, func(r Resource) bool { return before[r.Key()] != cause(r) })
}

func named[T interface{ Key() string }](items []T) string {
	switch len(items) {
	case 1:
		return Line(items[0].Key())
	case 2:
		return Line(items[0].Key() + " and " + items[1].Key())
	}
	return Line(items[0].Key()) + " and " + resource.Count(len(items)-1, "other")
}
