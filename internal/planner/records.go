package planner

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// records returns the changes that bring the state in line with what the snapshot shows.
func (d *draft) records(holds map[resource.Key]hold) resource.Records {
	changes := resource.Records{}
	claimed := make(map[resource.Key]bool, len(d.nodes))
	for _, n := range d.nodes {
		var record *resource.Record
		switch {
		case n.restores != nil:
			record = n.restoreRecord()
		case n.r != nil:
			record = d.withUndo(n, d.desiredRecord(n))
		default:
			record = n.leftoverRecord(holds[n.slot])
		}
		if record == nil {
			continue
		}
		claimed[n.slot] = true
		if !reflect.DeepEqual(record, d.planner.Records[n.slot]) {
			changes[n.slot] = record
		}
	}
	for key, record := range d.planner.Records {
		if claimed[key] {
			continue
		}
		s := d.planner.index(key.Scope())
		// A create that was sent may still take effect, and its intent is what makes that object ours to delete.
		inFlight := d.planner.mayStillAppear(record) || d.planner.Now.Sub(record.UnseenSince) < appearWithin
		// A part that goes with its parent has no node, and is ours until the parent is gone.
		cascades := s.byID[record.ID] != nil && s.kind.Ownership == resource.Part && d.graph.removal(d, key.Cloud, s.byID[record.ID]) != nil &&
			d.byObject[s.byID[record.ID]] == nil
		if s.Err == nil && !inFlight && !cascades {
			changes[key] = nil
		}
	}
	return changes
}

// copyRecord returns the node's record to change, under the node's present key.
func (n *node) copyRecord() *resource.Record {
	if n.record == nil {
		return nil
	}
	record := *n.record
	return &record
}

// withUndo brings the saved objects in a desired node's record up to date.
func (d *draft) withUndo(n *node, record *resource.Record) *resource.Record {
	undo := d.undoRecord(n)
	if record == nil && undo != nil {
		record = &resource.Record{Marker: n.marker}
	}
	if record != nil {
		record.Undo = undo
	}
	return record
}

// restoreRecord is the journal of a create that puts an object back. The object is owed what its replacement would have got.
func (n *node) restoreRecord() *resource.Record {
	record := cmp.Or(n.copyRecord(), &resource.Record{Marker: n.marker})
	record.Borrowed = n.restoresUnrecorded
	if carryover := n.restores.record.Carryover; carryover != nil {
		record.Carryover = &resource.Carryover{Entries: carryover.Entries}
	}
	return record
}

func (n *node) leftoverRecord(h hold) *resource.Record {
	record := n.copyRecord()
	if record == nil || n.isPart() {
		return record
	}
	record.Policy = n.marker.Asked()
	if n.recorded() && n.object.Marker != nil && n.object.Marker.Protect {
		record.Marker.Protect = true // it may have been written after the manifest went
	}
	if h.lasting {
		record.Held = h.why
	}
	if record.Removed == nil && n.cause != none && isHeldAsRename(n.kind, &n.marker) {
		record.Removed = &resource.Removal{Successors: h.successors}
	}
	return record
}

func (d *draft) desiredRecord(n *node) *resource.Record {
	record := n.copyRecord()
	policy := n.marker.Asked()
	switch {
	case n.kind.Ownership == resource.Virtual:
		return nil
	case n.borrowed && n.object != nil:
		return &resource.Record{ID: n.object.ID, Borrowed: true, Marker: n.marker}
	case n.isPart() && n.object == nil && n.action == Create && !n.isDrift && record != nil && record.ID != "":
		return &resource.Record{Marker: n.marker} // the old object has a record of its own from now on
	case n.isPart() && n.object == nil && n.action == "" && !n.pinned && n.warning == "" && record == nil:
		return &resource.Record{Marker: n.marker, Applied: n.applied()} // it stays missing, and must go on counting as drift
	case n.object == nil || n.repeatsUnseen || n.method == byName || n.method == byPolicy:
		if record != nil {
			record.Policy, record.Held, record.Removed = policy, "", nil
		}
		return record
	}

	if !n.recorded() {
		record = &resource.Record{PartsComplete: n.unchanged()}
		if n.unchanged() && n.spec != nil {
			record.Applied = n.applied()
		}
		if n.record != nil {
			record.Failure, record.Carryover = n.record.Failure, n.record.Carryover
		}
	}
	if !record.Carryover.OwedTo(n.object) && n.action == "" && !n.pinned {
		record.Carryover = nil // the replacement was called off
	}
	record.ID, record.Policy, record.Found = n.object.ID, policy, d.planner.found(&n.match)
	record.Held, record.Removed, record.Leader = "", nil, ""
	if manifest := d.planner.desired[n.r.Origin()]; manifest != nil && !manifest.r.Leader.IsZero() && !n.isPart() {
		record.Leader = manifest.r.Leader.String()
	}
	record.UnseenSince, record.Memo = time.Time{}, n.r.Memo
	record.Successor, record.Superseded = n.successorRecord(), false
	record.Renewal = n.renewalRecord()
	record.Marker = n.marker
	if n.prior() != nil && (n.object.Marker != nil || n.kind.RewritesMarker() || n.pinned || n.action != "") {
		record.Marker = *n.prior()
		record.Marker.Key, record.Marker.Path, record.Marker.Stamp = n.key, n.path, ""
	}
	if n.object.State != resource.Busy && n.action != Replace {
		record.Intent, record.Since = "", time.Time{}
	}
	if n.action != "" || n.pinned || n.frozen() || n.awaitsValues() {
		return record
	}
	record.Applied, record.Failure = n.applied(), nil
	if n.kind.Ownership == resource.Recorded {
		record.Content = n.kind.Content(n.object.Spec)
	}
	record.PartsComplete = record.PartsComplete || !n.isPart() && d.complete(n)
	return record
}

// complete reports whether none of a node's parts is still to be made or removed for Git's sake.
func (d *draft) complete(n *node) bool {
	return !d.hasUnknownExtra[n] && !slices.ContainsFunc(d.parts[n], func(part *node) bool { return part.pinned || part.action != "" && !part.isDrift })
}

func (n *node) applied() *resource.Applied {
	have := n.spec
	if n.object != nil {
		have = n.object.Spec
	}
	applied := n.kind.Applied(n.spec, have, n.r.Policy.IgnoreFields, n.r.Shared)
	applied.Inputs = n.recordedInputs()
	return applied
}
