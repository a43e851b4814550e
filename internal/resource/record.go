package resource

import (
	"encoding/json"
	"time"
)

// Record is what the state file knows of one resource. Its JSON is a stored format, which docs/formats.md describes.
type Record struct {
	ID string `json:"id,omitempty"`
	// Intent is the journal: a write that was about to be sent at Since, and is not known to be complete.
	Intent Intent    `json:"intent,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// UnseenSince is when the object was made, for as long as no read has shown it.
	UnseenSince time.Time `json:"unseenSince,omitzero"`
	// Marker is the one last applied, also for kinds that cannot carry it.
	Marker Marker `json:"marker,omitzero"`
	// Policy holds the flags that the manifest last asked for, which may not have reached the object's marker.
	Policy Flags `json:"policy,omitzero"`
	// Borrowed objects are used and never written.
	Borrowed bool `json:"borrowed,omitempty"`
	// Content is a digest of an object that cannot carry a marker, which tells it from a later one under the same ID.
	Content string `json:"content,omitempty"`
	// Applied is nil until the resource has been complete once.
	Applied *Applied `json:"applied,omitempty"`
	// PartsComplete says that the resource's parts have been complete once, so that a further one was added by hand.
	PartsComplete bool `json:"settled,omitempty"`
	// Leader is that of the resource's manifest, as Key.String gives it.
	Leader string `json:"leader,omitempty"`
	// Held is why the object's deletion waits for approval, where the plan that showed the reason will not be seen again.
	Held string `json:"held,omitempty"`
	// Found says that the object had this owner's marker before the state knew of it, so another installation may have made it.
	Found bool `json:"found,omitempty"`
	// Removed is set once a plan has seen that Git no longer has the resource, if its object holds data or an address.
	Removed *Removal `json:"removed,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Accepted holds a digest of each restricted field as it was last sent for this object.
	Accepted map[string]string `json:"accepted,omitempty"`
	// Memo is the resource's, as the last plan had it.
	Memo map[string]string `json:"memo,omitempty"`
	// Carryover is what a replacement under way must carry to the new object.
	Carryover *Carryover `json:"legacy,omitempty"`
	// Successor is the new object of a replacement that creates first, until that is complete.
	Successor *Successor `json:"successor,omitempty"`
	// Superseded says that the object's replacement is complete, so that it only remains to delete this one.
	Superseded bool `json:"superseded,omitempty"`
	// Renewal is why a disposable object is to be replaced along with its user, although no spec has changed.
	Renewal string `json:"renewal,omitempty"`
	// Undo holds what is deleted to make room for the resource's new object, until that is there.
	Undo *Undo `json:"undo,omitempty"`
}

// Successor is the journal of a create that was about to be sent at Since. It has an ID once the cloud has answered.
type Successor struct {
	ID    string    `json:"id,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Attempt is a digest of what was asked for. It is empty once the object has been given up.
	Attempt string `json:"attempt,omitempty"`
}

// Undo is what it takes to put objects back.
type Undo struct {
	// Objects has each after those that it refers to.
	Objects []SavedObject `json:"objects"`
	// Used says that one of them has been deleted, although it may be back by now.
	Used bool `json:"used,omitempty"`
	// Attempt is set once the new object has been made, and until it has its parts. It is a digest of what was asked for.
	Attempt string `json:"attempt,omitempty"`
}

// SavedObject is an object that holds no data, as it was before its delete.
type SavedObject struct {
	ID     string `json:"id"`
	Marker Marker `json:"marker"`
	// Content is as in Record.
	Content string `json:"content,omitempty"`
	// Unrecorded says that it is a part which had no record, and so may be someone else's. It gets none by being put back.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Specs are the ways to ask for it, the most exact first.
	Specs []json.RawMessage `json:"specs"`
}

// Removal is what was known when a resource left Git.
type Removal struct {
	// Successors are the resources that were new at that time, and that it may have been renamed to.
	Successors []Key `json:"successors,omitempty"`
}

// Intent is a journalled write.
type Intent string

// The writes that are journalled.
const (
	Creating Intent = "create"
	Deleting Intent = "delete"
)

// Applied tells, field by field, a change in Git from drift.
type Applied struct {
	// Fields holds a digest of each field's value, with references as IDs.
	Fields map[string]string `json:"fields,omitempty"`
	// Entries holds, for each field that others may add to, digests of the entries that the manifest set.
	Entries map[string][]string `json:"entries,omitempty"`
	// Inputs holds a digest of each value of another resource that the fields were computed from, by its name in expressions.
	Inputs map[string]string `json:"inputs,omitempty"`
}

// Failure is the last error of a resource, and its back-off.
type Failure struct {
	Class   Class     `json:"class"`
	Message string    `json:"message"`
	Count   int       `json:"count"`
	At      time.Time `json:"at"`
	Until   time.Time `json:"until,omitzero"`
	// Attempt is a digest of what was tried. Trying something else ends the back-off.
	Attempt string `json:"attempt"`
	// Undone says that the new object was made, and given up for the old one because it could not be completed.
	Undone bool `json:"undone,omitempty"`
}

// Records are those of one owner. In a set of changes, a nil record is one to remove.
type Records map[Key]*Record

// PausedLeader returns the leader in a key's record, if that is among the resources and is paused.
func (records Records) PausedLeader(key Key, resources []*Resource) *Resource {
	record := records[key]
	if record == nil || record.Leader == "" {
		return nil
	}
	for _, r := range resources {
		if r.Policy.Paused && r.Key.Cloud == key.Cloud && r.Key.String() == record.Leader {
			return r
		}
	}
	return nil
}
