package notify

import (
	"cmp"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxRemembered bounds each list of what was told, so that the state's value stays small in an estate of any size.
const maxRemembered = 1000

// Pass is the outcome of a pass that has ended.
type Pass struct {
	Status *report.Status
	Done   []report.Step
	DryRun bool
	Time   time.Time
}

// Told is what people have been told so far. Its JSON is a stored format, and its zero value is that of a first start.
type Told struct {
	Work      toldWork      `json:"work,omitzero"`
	Hold      toldHold      `json:"hold,omitzero"`
	Failures  toldFailures  `json:"failures,omitzero"`
	Drift     toldDrift     `json:"drift,omitempty"`
	LeftDrift toldLeftDrift `json:"leftDrift,omitempty"`
}

// After returns what has been told once a pass's events have, and those events, which lack their IDs. What needs a person comes last.
func (t Told) After(p Pass) (Told, []Event) {
	p.Time = p.Time.UTC().Truncate(time.Second)
	var drift, work, leftDrift, failures, hold []Event
	t.Drift, drift = t.Drift.after(p)
	t.Work, work = t.Work.after(p)
	t.LeftDrift, leftDrift = t.LeftDrift.after(p)
	t.Failures, failures = t.Failures.after(p)
	t.Hold, hold = t.Hold.after(p)
	return t, slices.Concat(drift, repairs(p), work, leftDrift, failures, hold)
}

// event begins an event about the revision in force.
func (p Pass) event(of Type, title string) Event {
	s := p.Status
	e := Event{Type: of, Time: p.Time, Owner: s.Owner, State: s.State, Revision: s.Revision.InForce(), DryRun: p.DryRun}
	e.Title = s.Owner + ": " + title
	if p.DryRun {
		e.Title += " (dry run)"
	}
	return e
}

// repairs needs no memory: a repair is done once, and a group bounds its tries.
func repairs(p Pass) []Event {
	repaired := report.Repaired(p.Done)
	if len(repaired) == 0 {
		return nil
	}
	e := p.event(Repaired, "repaired "+named(repaired))
	e.describeDone(nil, repaired, nil)
	return []Event{e}
}

// toldHold is the hold that was last told of, and the newest revision that was seen to have it.
type toldHold struct {
	// Code is the approval code or, where no code releases anything, a digest of the held steps.
	Code     string `json:"code"`
	Revision string `json:"revision"`
}

func (t toldHold) after(p Pass) (toldHold, []Event) {
	s := p.Status
	revision := s.Revision.InForce()
	// A failed listing hides held steps for a while, and gives the rest another code.
	unsure := len(s.Errors) > 0 && !s.Revision.Rejected
	if len(s.Held) == 0 {
		if !unsure && revision != t.Revision {
			return toldHold{}, nil
		}
		return t, nil
	}
	var steps []string
	for _, step := range s.Held {
		steps = append(steps, string(step.Action)+" "+step.Key())
	}
	now := toldHold{Code: cmp.Or(s.Approval, digest(steps...)), Revision: revision}
	switch {
	case now.Code == t.Code:
		return now, nil
	case unsure && t.Code != "" && revision == t.Revision:
		return t, nil
	case s.CodeToGive() != s.Approval: // someone has given it already
		return t, nil
	}
	return now, []Event{heldEvent(p)}
}

func heldEvent(p Pass) Event {
	s := p.Status
	e := p.event(Held, "held"+at(s.Revision.InForce())+": "+resource.Count(len(s.Held), "step")+" for a person to decide")
	e.Approval = s.Approval
	if loss := s.Losses().Held; loss != nil {
		e.Loss = clip(report.Line(loss.Summary), maxSentence)
	}
	tail := []string{s.PendingLoss(), s.HeldLoss()}
	switch {
	case s.Approval == "":
		tail = append(tail, "No approval code releases this.")
	case s.SignApproval:
		tail = append(tail, "To release what is held, have an approver sign a commit with:", report.Indent+report.Trailer(s.Approval))
	default:
		tail = append(tail, "To release what is held, commit with:", report.Indent+report.Trailer(s.Approval))
	}
	head := []string{revisionLine(s, e.Revision), s.ReadOnlyReason()}
	if notes := s.ApprovalNotes(); len(notes) > 0 {
		head = append(head, notes[0])
	}
	e.describe(head, s.Held, func(left report.Excerpt, _ int) string { return left.Rest }, tail)
	return e
}

// digest stands for some texts in the state.
func digest(texts ...string) string { return resource.Digest(12, texts...) }
