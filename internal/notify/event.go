// Package notify tells people and programs of changes of state, through chat, mail and a signed webhook.
//
// Told.After decides what is news, and is pure. An Outbox keeps the news in the state until each Destination has taken it.
// A destination's URL is a secret, so nothing that this package returns or stores holds any part of one but its scheme.
// It assumes that a status holds no secret, and trusts none of its text.
package notify

import (
	"crypto/rand"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// Type says what an event tells of.
type Type string

// The types of events.
const (
	Applied        Type = "applied"
	Held           Type = "held"
	Failed         Type = "failed"
	Recovered      Type = "recovered"
	DriftCorrected Type = "drift_corrected"
	Drifted        Type = "drifted"
	Repaired       Type = "repaired"
	Test           Type = "test"
)

// Event is one piece of news. Its JSON is both a stored format and the webhook's.
type Event struct {
	// ID is the same for every try and every destination.
	ID    string       `json:"id"`
	Type  Type         `json:"type"`
	Time  time.Time    `json:"timestamp"`
	Owner string       `json:"owner"`
	State report.State `json:"state,omitempty"`
	// Revision is the commit that the event is about.
	Revision string `json:"revision,omitempty"`
	// Title is one line that holds nothing which a chat could take for markup. Text has the details, and may hold anything visible.
	Title string `json:"title"`
	Text  string `json:"text"`
	// Partial says that steps of the revision remain, Rejected that it was refused, and DryRun that the daemon changes nothing.
	Partial  bool `json:"partial,omitempty"`
	Rejected bool `json:"rejected,omitempty"`
	DryRun   bool `json:"dryRun,omitempty"`
	// Approval is the code that releases the held steps.
	Approval string `json:"approval,omitempty"`
	// Steps are the most destructive ones, with the worst last, and MoreSteps counts the others. Loss is that of them all.
	Steps     []Step `json:"steps,omitempty"`
	MoreSteps int    `json:"moreSteps,omitempty"`
	Loss      string `json:"loss,omitempty"`
	// Errors are the first ones, and MoreErrors counts the others.
	Errors     []string `json:"errors,omitempty"`
	MoreErrors int      `json:"moreErrors,omitempty"`
}

// Step is what was done to one resource, or is held.
type Step struct {
	Action string `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
}

// TestEvent returns the event with which an operator tries the destinations.
func TestEvent(owner string, now time.Time) Event {
	return Event{
		ID: newID(), Type: Test, Time: now.UTC().Truncate(time.Second), Owner: owner, Title: owner + ": this is a test",
		Text: "Someone ran osgitops notify test. Nothing has changed.",
	}
}

func newID() string { return "evt_" + rand.Text() }
