package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
)

// Text is the status for a terminal: resource by resource, and what needs a person last.
func (s *Status) Text(colour bool) string { return s.text(&text{colour: colour}, "") }

// TextAt is Text with the age that the status has at a time.
func (s *Status) TextAt(now time.Time, colour bool) string {
	return s.text(&text{colour: colour}, s.Freshness.Note(now))
}

// UnfoldedTextAt is TextAt with a line for each machine, each port and each error.
func (s *Status) UnfoldedTextAt(now time.Time, colour bool) string {
	return s.text(&text{colour: colour, unfolded: true}, s.Freshness.Note(now))
}

func (s *Status) text(t *text, age string) string {
	t.line(t.paint(bold, Line(s.Owner)) + " is " + t.paint(colourOf(s.State), Line(string(s.State))) + ": " + s.StateCounts())
	if r := s.Revision; r.Attempted != "" {
		t.line("revision " + Short(r.Attempted) + " " + Line(r.Subject))
		t.remarks(s.RevisionNote())
		if r.Applied != r.Attempted && r.Applied != r.Enforced && r.Applied != "" {
			t.line("last applied in full: " + Short(r.Applied))
		}
	}
	t.remarks(s.Leadership.Note(), age, s.ReadOnlyReason())
	t.remarks(s.ProgressNotes()...)
	t.paragraph()
	t.resources(s.Rows())
	t.paragraph()
	t.outputs(OutputRows(s.Outputs))
	t.ignored(s.Ignored())
	t.notes(s.Errors, s.OtherWarnings())
	if t.folded {
		t.line(t.paint(dim, "What is alike shares a line; osgitops status --all shows each."))
	}
	t.held(s)
	return t.lines()
}

// Outcome is what is left to say after a pass whose progress was shown: what failed, what waits, and what is held.
func (s *Status) Outcome(colour bool) string {
	t := &text{colour: colour}
	t.notes(s.Errors, s.Warnings)
	t.remarks(s.RevisionNote())
	t.ignored(s.Ignored())
	t.troubles(s.Troubled())
	t.held(s)
	return t.lines()
}

// remarks writes each sentence that is not empty on a line of its own.
func (t *text) remarks(sentences ...string) {
	for _, sentence := range sentences {
		if sentence != "" {
			t.line(Line(sentence))
		}
	}
}

// held ends a status with the held steps, what will be lost, the approvals that were seen, and the code.
func (t *text) held(s *Status) {
	t.paragraph()
	t.steps(worstLast(s.Held))
	t.paragraph()
	t.sentences(s.PendingLoss(), s.HeldLoss())
	t.remarks(s.ApprovalNotes()...)
	if s.CodeToGive() != "" {
		t.line(approvalPrompt(s.Held, s.SignApproval))
		t.line(Indent + t.paint(bold, Trailer(s.Approval)))
	}
}

// Headline is the state with the revision, as in "held at 1a2b3c4". It is not escaped.
func (s *Status) Headline() string {
	if s.Revision.Attempted == "" {
		return string(s.State)
	}
	return string(s.State) + " at " + Short(s.Revision.Attempted)
}

// StateCounts counts the resources by state, as in "9 ready, 1 held".
func (s *Status) StateCounts() string {
	if s.Unread {
		return "the resources are not known yet"
	}
	counts := map[planner.State]int{}
	for _, r := range s.Resources {
		counts[r.State]++
	}
	var phrases []string
	for _, state := range ResourceStates() {
		if counts[state] > 0 {
			phrases = append(phrases, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return cmp.Or(strings.Join(phrases, ", "), "no resources")
}

// ReadOnlyReason says why changes are not being made, if they are not. It is not escaped.
func (s *Status) ReadOnlyReason() string {
	switch {
	case s.Paused:
		return "Paused: nothing is changed until someone runs osgitops resume."
	case s.Waiting != "":
		return "Changes wait: " + strings.TrimSuffix(s.Waiting, ".") + "."
	}
	return ""
}
