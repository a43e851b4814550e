package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A new object for which the old one had to go is on trial until the parts that rest on it are made: a port until its server has it,
// and a listener until it has its pool and members. Its record keeps Record.Undo meanwhile.
//
// If one of those parts is refused, the executor gives the object up: it notes the refusal as that of the object's own create, and
// names the object in Record.Successor. The next plan deletes it, and puts the old one back as undo.go describes.
//
// The new object of a handover is on trial too, if it holds no data, but only in the plan that makes it. The old one is still there,
// and gets its record and its parts back.

// onTrial reports whether the match's record is that of such a new object.
func (m *match) onTrial() bool {
	return m.record != nil && m.record.Undo != nil && m.record.Undo.Attempt != ""
}

// abandonedID returns the ID of a new object that was given up, or "". It is never the resource's object again.
func (m *match) abandonedID() string {
	if m.record == nil || m.record.Successor == nil || m.record.Successor.Attempt != "" {
		return ""
	}
	return m.record.Successor.ID
}

// withoutAbandoned returns the objects that can be the match's.
func (m *match) withoutAbandoned(objects []*resource.Object) []*resource.Object {
	if m.abandonedID() == "" {
		return objects
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *resource.Object) bool { return o.ID == m.abandonedID() })
}

// goesWithAbandoned reports whether an object was given up, or refers to one that was.
func (p *planner) goesWithAbandoned(o *resource.Object) bool {
	if len(p.abandoned) == 0 {
		return false
	}
	return p.abandoned[o.ID] || slices.ContainsFunc(resource.AllRefs(o.Spec), func(at resource.RefAt) bool { return p.abandoned[at.Ref.ID] })
}

// restingOn returns the desired parts that rest on a node's object, however far up. It also reports whether the object could be
// deleted again. It cannot once something that is no part has moved to it, as a port does to a new subnet.
func (d *draft) restingOn(n *node) (parts []*node, reversible bool) {
	reversible = true
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		own, users := d.dependents(queue[0])
		for _, user := range slices.Concat(own, users) {
			switch {
			case !user.isPart():
				reversible = reversible && !user.fresh() && !user.movesTo(queue[0]) && !user.hasMovedTo(queue[0])
			case namesResource(user.kind, user.spec, queue[0].key) && !slices.Contains(parts, user):
				parts = append(parts, user)
				queue = append(queue, user)
			}
		}
	}
	return parts, reversible
}

// namesResource reports whether a spec refers to a resource. A floating IP's association names its port, for example, and
// only needs the router's interface.
func namesResource(kind *resource.Kind, spec any, key resource.Key) bool {
	return slices.ContainsFunc(kind.Refs(spec), func(at resource.RefAt) bool { return at.Ref.Key == key })
}

// hasMovedTo reports whether the node's object already refers to another's, in a way that keeps that from being deleted.
func (n *node) hasMovedTo(other *node) bool {
	return n.object != nil && other.object != nil && !other.fresh() && n.requires(other) && refersTo(n.kind, n.object.Spec, other.object)
}

// staysOnTrial reports whether the node's new object still lacks a part that is being made.
func (d *draft) staysOnTrial(n *node) bool {
	if !n.recorded() || n.record.Undo == nil || n.fresh() {
		return false
	}
	createWasCutOff := n.record.Intent == resource.Creating && !n.pinned
	if !n.onTrial() && !createWasCutOff {
		return false
	}
	parts, _ := d.restingOn(n)
	return slices.ContainsFunc(parts, func(part *node) bool {
		waitsForRoot := part.object == nil && part.root != nil && part.root.object != nil && part.root.object.State == resource.Busy
		return part.action == Create || waitsForRoot
	})
}

// orderTrials tells each create which new objects depend on it.
func (g *orderer) orderTrials() {
	for _, n := range g.draft.nodes {
		if n.r == nil || n.restores != nil {
			continue
		}
		begins := n.fresh() && (len(n.saved) > 0 || len(g.draft.displacedBy(n)) > 0 || g.handovers[n] && restorable(n.kind))
		if !begins && !g.draft.staysOnTrial(n) {
			continue
		}
		parts, reversible := g.draft.restingOn(n)
		for _, part := range parts {
			if create := g.writes[part]; reversible && create != nil && part.action == Create {
				create.Completes = append(create.Completes, n.slot)
				create.HasFallback = true
			}
		}
	}
}
