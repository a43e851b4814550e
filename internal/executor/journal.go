package executor

import (
	"fmt"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// This file says what the records hold at each stage of a write. A create that supersedes an object leaves that object's record
// in place, and journals in Record.Successor, until the new one is complete.

// journalIntent journals that creates may take effect from a given time or, with no intent, that they had none.
func (r *run) journalIntent(tasks []*task, intent resource.Intent, since time.Time) error {
	changes := resource.Records{}
	for _, t := range tasks {
		record := r.journal.Record(t.Key)
		switch {
		case t.Supersedes == nil:
			record = resource.Record{
				Intent: intent, Since: since, Marker: *t.marker, Policy: t.marker.Asked(),
				Failure: record.Failure, Carryover: r.carryoverAtCreate(t), Undo: record.Undo, Borrowed: t.Restores && record.Borrowed,
			}
			if t.Kind.Ownership == resource.Part && intent != "" { // it is then ours to remove, even if Git drops it before an answer is stored
				record.ID, _ = t.Kind.Outputs(t.spec)["id"].(string)
			}
		case intent == "":
			record.Successor = nil
		default:
			record.Successor = &resource.Successor{Since: since, Attempt: t.Attempt(t.spec)}
		}
		changes[t.Key] = &record
	}
	return r.put(changes)
}

// openCreate reports whether an earlier create of the task may have made its object, and since when.
func (r *run) openCreate(t *task) (since time.Time, open bool) {
	record := r.journal.Record(t.Key)
	// The plan has cleared the attempt of a successor that is of no more use. Comparing it again would fail if an earlier step of
	// this run has changed the marker of something that the spec refers to.
	if successor := record.Successor; successor != nil && successor.Attempt != "" {
		return successor.Since, true
	}
	return record.Since, record.Intent == resource.Creating && record.ID == ""
}

// recordOfMade is the task's record once the ID of its new object is known.
func (r *run) recordOfMade(t *task, o *resource.Object) *resource.Record {
	record := r.journal.Record(t.Key)
	if t.Supersedes != nil {
		since, _ := r.openCreate(t)
		record.Successor = &resource.Successor{ID: o.ID, Since: since, Attempt: t.Attempt(t.spec)}
		return &record
	}
	record.ID, record.Intent, record.Successor = o.ID, resource.Creating, nil
	if t.Kind.Ownership != resource.Part { // the cloud itself refuses the same part twice
		record.UnseenSince = time.Now()
	}
	return &record
}

// recordsOfComplete are the changes to the state once the task's object is as asked.
func (r *run) recordsOfComplete(t *task, o *resource.Object) resource.Records {
	record := &resource.Record{ID: o.ID, Marker: *t.marker, Policy: t.marker.Asked()}
	if t.Restores { // no manifest asked for what is put back, and it may be someone else's
		record.Borrowed = r.journal.Record(t.Key).Borrowed
	} else {
		record.Applied = t.Kind.Applied(t.spec, o.Spec, t.Ignore, t.Compare.Shared)
		if t.Verb != planner.OpCreate { // a new object has nothing of what the old one was given
			record.Applied.Keep(r.journal.Record(t.Key).Applied, t.Deferred)
		}
	}
	if t.Kind.Ownership == resource.Recorded {
		record.Content = t.Kind.Content(o.Spec)
	}
	changes := resource.Records{t.Key: record}
	switch old := r.journal.Record(t.Key); {
	case t.Supersedes != nil:
		old.Superseded = true
		old.Successor, old.Failure, old.Carryover, old.Undo = nil, nil, nil, nil
		changes[t.Supersedes.Key] = &old
		r.mu.Lock()
		r.handovers[t.Key] = t
		r.mu.Unlock()
	case old.ID == o.ID:
		// Parts that Git has just changed are told from drift by their own records.
		record.PartsComplete, record.Accepted = old.PartsComplete, old.Accepted
		record.Found, record.Successor, record.Memo = old.Found, old.Successor, old.Memo
		record.Undo = undoOnTrial(t, old.Undo)
		if !t.shown {
			record.UnseenSince = old.UnseenSince
		}
	}
	record.Accepted = t.Kind.Accept(record.Accepted, t.spec, t.Compare.Skip)
	return changes
}

// undoOnTrial is what a record keeps of its Undo once a write is complete. A new object keeps it until it has its parts.
func undoOnTrial(t *task, undo *resource.Undo) *resource.Undo {
	switch {
	case undo != nil && t.Verb == planner.OpCreate:
		return &resource.Undo{Objects: undo.Objects, Used: true, Attempt: t.Attempt(t.spec)}
	case undo != nil && undo.Attempt != "":
		return undo
	}
	return nil
}

// recordsOfGivenUp gives up the new objects that a failed create was to complete. Its failure becomes that of their own creates.
func (r *run) recordsOfGivenUp(t *task, failure resource.Failure) resource.Records {
	mayPass := failure.Class == resource.Waiting && failure.Count < 2 // what a delete has freed may not show yet
	failure.Message = fmt.Sprintf("the new one could not get its %s: %s", resource.Lower(t.Kind.Name), failure.Message)
	failure.Until = failure.At.Add(lastTransient) // each try interrupts service
	failure.Undone = true
	changes := resource.Records{}
	for _, key := range t.Completes {
		record, own := r.journal.Record(key), failure
		givenUp := &resource.Successor{ID: record.ID}
		handover, old := r.supersededAt(key)
		switch {
		case old.Superseded && old.Intent == "":
			own.Attempt = handover.Attempt(handover.spec)
			old.Superseded, old.Successor, old.Failure = false, givenUp, &own
			changes[key], changes[handover.Supersedes.Key] = &old, nil
		case record.Undo != nil && record.Undo.Attempt != "" && !mayPass:
			own.Attempt = record.Undo.Attempt
			undo := &resource.Undo{Objects: record.Undo.Objects, Used: true}
			changes[key] = &resource.Record{Marker: record.Marker, Policy: record.Policy, Failure: &own, Successor: givenUp, Undo: undo}
		}
	}
	return changes
}

// supersededAt returns the create of this run that gave a resource a new object, and the record of the old one, if there is any.
func (r *run) supersededAt(key resource.Key) (create *task, old resource.Record) {
	r.mu.Lock()
	create = r.handovers[key]
	r.mu.Unlock()
	if create == nil {
		return nil, resource.Record{}
	}
	return create, r.journal.Record(create.Supersedes.Key)
}
