package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// This file finds and decides the two objects of a handover that was cut off; see handover.go.

// superseded reports whether the match is the old object of a replacement whose new one is complete.
func (m *match) superseded() bool {
	return m.method == asDuplicate && m.recorded() && m.record.Superseded
}

// takeBack gives a resource the object that it had before a handover, if that still exists and Git has returned to it. It reports
// whether it did. The newer object is then a duplicate.
func (p *planner) takeBack(m *match, found []*resource.Object) bool {
	newer := preferred(found, m.record)
	digest := m.kind.Digest(m.r.Spec, m.r.Policy.IgnoreFields)
	// A subnet's manifest is the same before and after its network's replacement, so it goes back if the network does.
	restsOnGivenUp := slices.ContainsFunc(m.kind.Refs(newer.Spec), func(at resource.RefAt) bool { return p.givenUp[at.Ref.ID] })
	if newer.Marker.Digest == digest && !restsOnGivenUp {
		return false
	}
	for _, old := range found {
		slot := spareSlot(m.key, old)
		if record := p.Records[slot]; old != newer && record != nil && record.Superseded && record.Intent == "" && old.Marker.Digest == digest {
			m.record, m.recordKey = record, slot
			p.givenUp[newer.ID] = true
			p.take(m, old, byMarker)
			return true
		}
	}
	return false
}

// successor returns the journal of the incomplete new object that the node's replacement can go on with, or nil.
func (n *node) successor() *resource.Successor {
	if n.record == nil || n.record.Successor == nil || n.record.Successor.Attempt == "" {
		return nil
	}
	successor, failure := n.record.Successor, n.record.Failure
	made := n.draft.planner.index(n.key.Scope()).byID[successor.ID]
	switch {
	case made != nil && made.State == resource.Failed:
		return nil
	case failure != nil && failure.Attempt == successor.Attempt && failure.Class == resource.Terminal && failure.At.After(successor.Since):
		return nil
	case n.pinned && !n.remake: // what Git asks for is not known now
		return successor
	case n.remake && successor.Attempt == n.createAttempt():
		return successor
	}
	return nil
}

// hasSuccessor reports whether the new object of the node's handover is listed already, and so counts against the quotas.
func (n *node) hasSuccessor() bool {
	successor := n.successor()
	return successor != nil && n.draft.planner.index(n.key.Scope()).byID[successor.ID] != nil
}

// successorRecord is what the node's record must say of an incomplete new object. One that is of no more use keeps only its ID,
// until it has been deleted.
func (n *node) successorRecord() *resource.Successor {
	if !n.recorded() || n.record.Successor == nil {
		return nil
	}
	if successor := n.successor(); successor != nil {
		return successor
	}
	if n.draft.planner.index(n.key.Scope()).byID[n.record.Successor.ID] == nil {
		return nil
	}
	return &resource.Successor{ID: n.record.Successor.ID}
}

// awaitedSuccessor reports whether an orphan is the incomplete new object that a replacement will go on with.
func (n *node) awaitedSuccessor() bool {
	owner := n.draft.bySlot[n.key]
	if n.method != asDuplicate || owner == nil || owner.r == nil || owner.successor() == nil {
		return false
	}
	id := owner.successor().ID
	return id == n.object.ID || id == "" && n.record == nil && n.marker.Digest == owner.marker.Digest
}

// goesOnWith reports whether an object is the incomplete new one of the node's replacement, or a part that came with that.
func (n *node) goesOnWith(o *resource.Object) bool {
	other := n.draft.byObject[o]
	if n.implied && other != nil && other.parent != nil {
		return n.parent.goesOnWith(other.parent.object)
	}
	return other != nil && other.key == n.key && other.awaitedSuccessor()
}

// abandoned reports whether an orphan is a new object that never became complete, so that nothing has been built on it.
func (n *node) abandoned() bool {
	record := n.draft.planner.Records[n.key]
	return n.method == asDuplicate && record != nil && record.Successor != nil && record.Successor.ID == n.object.ID
}

// belongsToHandover reports whether an orphan is one of a replacement's two objects, and so no stray duplicate.
func (n *node) belongsToHandover() bool {
	return n.superseded() || n.abandoned() || n.awaitedSuccessor()
}

// orderAbandoned deletes such an object before its replacement is tried again or the old one is put back. Either create could
// otherwise take it for its own result.
func (g *orderer) orderAbandoned() {
	for _, n := range g.draft.nodes {
		owner := cmp.Or(n.restores, n)
		if !n.fresh() || owner.record == nil || owner.record.Successor == nil {
			continue
		}
		made := g.planner.index(owner.key.Scope()).byID[owner.record.Successor.ID]
		if other := g.draft.byObject[made]; other != nil && other.action == Delete {
			g.deleteFirst(g.deletes[other], g.writeOf(n))
		}
	}
}
