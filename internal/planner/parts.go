package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// decidePart finds a desired part among the observed ones by its identity, as it has no marker.
func (d *draft) decidePart(n *node, s *index) {
	var prior *resource.Marker
	if n.record != nil {
		prior = &n.record.Marker
	}
	n.marker.Flags = n.partFlags()
	d.compute(n)
	blocked := d.resolve(n, prior)
	blocked = cmp.Or(n.lack, blocked)
	if n.parent != nil {
		n.root = cmp.Or(n.parent.root, n.parent)
		d.parts[n.root] = append(d.parts[n.root], n)
	}
	if s.Err != nil {
		blocked = new(s.unknown(n.key.Kind))
	}
	if n.kind.ListedByParent && n.parent != nil && n.parent.borrowed && n.kind.PartOf != "" {
		blocked = new(invalid.because(n.parent.key.String() + " was there before, and is only used; to change it, set policy.adopt"))
	}
	if blocked != nil && n.record != nil && n.parent != nil && n.parent.object == nil && n.parent.cause == none {
		blocked = &n.parent.status // it went with its parent, and that drift is ignored
	}
	if blocked != nil {
		n.stop(*blocked)
		return
	}
	identified := !slices.ContainsFunc(n.unknown, func(f *resource.Field) bool { return f.Derived && f.Immutable })
	if found := n.withoutAbandoned(s.byIdentity[n.kind.Identity(n.spec)]); len(found) > 0 && identified && !d.detached[n.key] {
		n.object = preferred(found, n.record)
	}
	switch {
	case n.parent != nil && n.parent.frozen() && !n.detachedForRefusedStep():
		if n.object == nil {
			n.stop(*n.parent.awaited())
		}
		n.pinned = true
	case n.ignored(n.root) && !n.root.fresh():
	case d.byObject[n.object] != nil: // another entry means the same part, and has the say
	case n.object != nil:
		d.decideExisting(n)
	default:
		d.decideMissingPart(n)
	}
	if n.action != "" {
		d.preflight(n)
	}
}

// frozen reports whether a node's parts must stay as they are.
func (n *node) frozen() bool {
	return n.pinned && n.cause != rolling && (!n.awaitsValue || n.isPart()) && !n.isHeldAlone() || n.takesNoWrites()
}

// takesNoWrites reports whether a node's object stays, and is busy or has failed.
func (n *node) takesNoWrites() bool {
	return !n.isDeleted() && n.object != nil && (n.object.State == resource.Busy || n.object.State == resource.Failed)
}

// ignored reports whether the part stands for a field of root that was set at creation and is left alone.
func (n *node) ignored(root *node) bool {
	return root != nil && root.r != nil && slices.Contains(root.r.Policy.IgnoreFields, n.kind.PartOf) &&
		(root.partsWereComplete() || root.marker.Adopted)
}

// partsWereComplete reports whether the node's parts are known to have been complete, so that what differs was done by hand.
func (n *node) partsWereComplete() bool {
	if n.recorded() {
		return n.record.PartsComplete
	}
	return n.unchanged()
}

func (d *draft) decideMissingPart(n *node) {
	if failure := n.failure(); failure != nil && failure.Class == resource.Waived {
		n.warning = failure.Message
		return
	}
	if record := n.record; record != nil && record.Applied != nil {
		n.isDrift = record.Intent == "" && !n.hasUnknown() && !d.detached[n.key] && maps.Equal(record.Applied.Fields, n.applied().Fields)
	} else {
		n.isDrift = record == nil && !n.hasUnknown() && !d.detached[n.key] && n.root != nil && !n.root.recorded() && n.root.unchanged()
	}
	n.isDrift = n.isDrift && !n.awaitedBySurge()
	why := n.whyNew()
	if n.isDrift {
		why = "it was removed outside Git"
	}
	if !d.leaveDrift(n, why) {
		n.do(Create, why)
		n.implied = n.r.Implied && n.parent != nil && n.parent.fresh()
	}
}

// parent is what an observed part belongs to. Its object is nil if it is not listed.
type parent struct {
	object *resource.Object
	dies   bool
}

func (p *planner) parentsOf(cloud string, o *resource.Object) (parents []parent) {
	for _, at := range resource.AllRefs(o.Spec) {
		if at.Field.Parent {
			parents = append(parents, parent{p.target(cloud, at), at.Field.Dies})
		}
	}
	return parents
}

// addExtraParts decides about the observed parts that no desired one is.
func (d *draft) addExtraParts() {
	seen := map[*resource.Object]bool{}
	for _, scope := range d.planner.scopes {
		if s := d.planner.indexes[scope]; s.kind.Ownership == resource.Part {
			for _, o := range s.Objects {
				d.extraPart(scope.Cloud, o, seen)
			}
		}
	}
}

// extraPart returns the node of an object if it is ours, first deciding about it if it is an extra part.
func (d *draft) extraPart(cloud string, o *resource.Object, seen map[*resource.Object]bool) *node {
	if o == nil || d.byObject[o] != nil || seen[o] || d.planner.kinds[o.Kind].Ownership != resource.Part {
		return d.byObject[o]
	}
	seen[o] = true
	key, recorded := d.planner.recordedAs(cloud, o)
	if recorded && d.planner.index(key.Scope()).Err != nil {
		return nil // it is in an entry that cannot be worked in now
	}
	n := &node{match: match{kind: d.planner.kinds[o.Kind], object: o}, draft: d}
	parents := d.planner.parentsOf(cloud, o)
	owned, parentDeleted, held := len(parents) > 0, false, false
	for i, p := range parents {
		above := d.extraPart(cloud, p.object, seen)
		if above == nil && i == 0 && p.object != nil && d.planner.kinds[p.object.Kind].Ownership == resource.Part {
			return nil // it is under a part that is left alone, or that goes with its own parent
		}
		if m := d.planner.owners[p.object]; m != nil && m.fault != nil {
			held = true // the object has no node while its resource is an error, and stays as it is
		}
		// An entry that is not shown the part has no say in it, unless the state knows that it was made here.
		if above == nil || above.borrowed || !recorded && !d.planner.lists(above.key.Cloud, o) {
			owned = false
			continue
		}
		if i == 0 {
			n.parent, n.root = above, cmp.Or(above.root, above)
		}
		parentDeleted = parentDeleted || above.isDeleted()
		held = held || above.r == nil && above.held() && above.withheld == "" && !above.isHeldAlone()
	}
	if !recorded && !owned && (n.parent == nil || !n.parent.isDeleted()) || n.parent != nil && n.parent.isDeleted() && parents[0].dies {
		return nil // it is another's, or goes with its parent
	}
	n.name(key, recorded)

	switch {
	case n.kind.Permanent && recorded && n.parent != nil && n.parent.frozen():
		n.stop(status{}) // its record stays, in case the parent's manifest comes back
	case n.kind.Permanent:
		return nil
	case n.parent != nil && (d.releasesWhole(n.root) || n.root.withheld == Delete):
		return nil
	case d.planner.goesWithAbandoned(o) && (n.parent == nil || !n.parent.takesNoWrites()):
		n.do(Delete, "it was to be the replacement, and could not be completed")
	case n.parent != nil && n.parent.frozen(), held, d.mayBeDesired(n),
		!parentDeleted && (d.servesHeld(n) || d.completesKept(n, seen) || d.keptForUndo(n) || d.standsInForData(n)):
		n.stop(status{})
	case parentDeleted:
		n.do(Delete, "what it belongs to goes")
	case d.servesTemporary(n):
		n.do(Delete, RollIsOver)
	case n.ignored(n.root) || n.isKeptPart() || !recorded && (n.tolerated() || n.leftToOthers()):
		return nil
	case recorded || !n.root.partsWereComplete():
		n.do(Delete, "it is not in Git")
	default:
		n.isDrift = true
		if !d.leaveDrift(n, "it was added outside Git") {
			n.do(Delete, "it was added outside Git")
		}
	}
	d.applyPins(n)
	d.hasUnknownExtra[n.root] = d.hasUnknownExtra[n.root] || !n.isDrift
	d.add(n)
	return n
}

// releasesWhole reports whether a node's object stops being owned with its parts as they are. A public address that a remaining
// machine has dropped does not: it is kept, but must no longer lead to the machine.
func (d *draft) releasesWhole(n *node) bool {
	dropped := n.kind.Loss.Address != "" && d.planner.desired[d.planner.unit(n.key, n.path)] != nil
	return n.action == Release && !dropped
}

// name gives an extra part its key: that of its record, or one under its root.
func (n *node) name(key resource.Key, recorded bool) {
	if recorded {
		n.record, n.recordKey = n.draft.planner.Records[key], key
		n.key, n.path = n.record.Marker.In(key.Cloud)
	} else {
		n.key = spareSlot(n.root.key.Sibling(n.kind.Name, n.root.key.Name), n.object)
		n.record, n.recordKey = n.draft.planner.Records[n.key], n.key
	}
	if n.root != nil && (!recorded || len(n.path) > 0) {
		n.path = append(slices.Clone(n.root.path), n.root.key)
	}
	n.marker = resource.Marker{Version: resource.MarkerVersion, Owner: n.draft.planner.Owner, Key: n.key, Path: n.path} // for the journal of its delete
	n.slot = n.key
	if n.draft.planner.desired[n.key] != nil {
		n.slot = spareSlot(n.key, n.object)
	}
}

// tolerated reports whether others may add parts such as this one. They may where the field is shared, and where the manifest
// leaves it to the cloud: that of an adopted object, or any if the field is revocable.
func (n *node) tolerated() bool {
	r := n.root.r
	if r == nil {
		return false
	}
	f := n.root.kind.Field(n.kind.PartOf)
	leftOut := f != nil && !f.Always && f.Encode(r.Spec) == nil && (!f.MayBeNone || !f.Stated(r.Spec))
	return slices.Contains(r.Shared, n.kind.PartOf) || leftOut && (n.root.marker.Adopted || f.Revocable)
}

// leftToOthers reports whether an extra part's kind takes it for someone else's.
func (n *node) leftToOthers() bool {
	var parent any
	if n.parent.r != nil {
		parent = n.parent.r.Spec
	}
	return n.kind.Leaves(n.object.Spec, parent)
}

// servesHeld reports whether an extra part drains with an object whose deletion waits for a person. Taking it off is the
// first step of that deletion.
func (d *draft) servesHeld(n *node) bool {
	return drainable(n.kind) && slices.ContainsFunc(d.planner.orphans, func(m *match) bool {
		orphan := d.bySlot[m.slot]
		return (orphan.cause == needsApproval || orphan.cause == paused || orphan.keptByRule()) && n.restsOn(m)
	})
}

// keptByRule reports whether an orphan stays because a rule has stopped its deletion, or the making of its successor.
func (n *node) keptByRule() bool {
	return n.cause == denied || n.cause == dependency && n.draft.planner.rules != nil && n.draft.planner.rules.predecessors[n.slot]
}

// mayBeDesired reports whether an extra part must stay for the sake of a desired one that is pinned: it may be that very
// part, which cannot be identified yet, or the old one that a part which failed was to succeed.
func (d *draft) mayBeDesired(n *node) bool {
	if same := d.bySlot[n.key]; same != nil && same.pinned {
		return !same.awaitsValue || !n.yields() && !d.precedesDisruption(n)
	}
	if n.recorded() && slices.ContainsFunc(d.firstPartsOfSiblings(n), func(part *node) bool { return part.cause == refused }) {
		return !d.precedesDisruption(n)
	}
	return slices.ContainsFunc(d.parts[n.root], func(other *node) bool {
		if other.kind != n.kind || !other.pinned || other.object != nil {
			return false
		}
		if other.awaitsValue {
			// Without its value it cannot be told from this one, unless a record shows that it is another.
			return other.parent == n.parent && (other.record == nil || other.record.ID == "") && !n.yields() && !d.precedesDisruption(n)
		}
		if other.cause == refused || other.cause == invalid || other.cause == notOffered || other.lacksAccessory() {
			return other.parent == n.parent && (n.recorded() || n.holdsClaimOf(other)) && !d.precedesDisruption(n)
		}
		unsure := !n.root.recorded() || !n.root.record.PartsComplete || other.awaitsListing()
		return !n.recorded() && other.record == nil && unsure
	})
}

// awaitsListing reports whether a node cannot be identified because the listing of something that it refers to has failed.
func (n *node) awaitsListing() bool {
	return n.cause == unknownListing || !n.waitsFor.IsZero() && n.draft.planner.index(n.waitsFor.Scope()).failed()
}

// standsInForData reports whether a part that Git has dropped must stay because a new one beside it, which would bring other data,
// cannot be made. A server thus keeps its volume until the one that is restored for it is there.
func (d *draft) standsInForData(n *node) bool {
	isData := func(at resource.RefAt) bool {
		return d.planner.kinds[at.Field.Ref].Loss.Data && !at.Field.Loose && at.Ref.Key != n.parent.key
	}
	return n.parent != nil && slices.ContainsFunc(d.parts[n.root], func(other *node) bool {
		missing := other.kind == n.kind && other.parent == n.parent && other.pinned && other.object == nil
		return missing && slices.ContainsFunc(other.kind.Refs(other.spec), isData)
	})
}

// holdsClaimOf reports whether the node's object has something that a desired part needs for itself. Even with no record,
// the listener on TCP port 80 is thus known to be the one that an HTTP listener on that port was to succeed.
func (n *node) holdsClaimOf(desired *node) bool {
	p := n.draft.planner
	held := p.claimsOf(n.key.Cloud, n.object)
	wanted := claimsAmong(desired.kind, p.linksOfSpec(desired.kind, desired.spec))
	return slices.ContainsFunc(wanted, func(claim resource.Link) bool { return conflicts(claim, held) })
}

// precedesDisruption reports whether an extra part must go before something that this draft deletes or interrupts,
// as a member must before its server.
func (d *draft) precedesDisruption(n *node) bool {
	return slices.ContainsFunc(d.nodes, func(other *node) bool {
		return (other.isDeleted() || other.disrupts()) && n.restsOn(&other.match)
	})
}

// completesKept reports whether an extra part refers to another that stays for the sake of a desired one. A listener that is
// kept would be of no use without its pool.
func (d *draft) completesKept(n *node, seen map[*resource.Object]bool) bool {
	return slices.ContainsFunc(resource.AllRefs(n.object.Spec), func(at resource.RefAt) bool {
		target := d.planner.target(n.key.Cloud, at)
		other := d.extraPart(n.key.Cloud, target, seen)
		return other != nil && other.isPart() && other.r == nil && other.pinned && d.mayBeDesired(other)
	})
}
