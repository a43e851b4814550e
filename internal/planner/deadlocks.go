package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A step that lacks a value waits, and its old object stays. That is a deadlock if the step which gives the value waits for this one:
// a route to a port's address keeps the subnet that must be replaced before the port gets its next address.
//
// The steps of a deadlock then yield. An old part is deleted now, and its successor is made once it has the value. Any other
// object is made without the fields that wait, if an update can give it those.

// deadlock is a set of steps that wait for each other, some of them for a value. It is named by the slot of one.
type deadlock resource.Key

// deadlocks returns the deadlock that each step would be in. The draft is one that looks ahead, so it has all the steps.
func (d *draft) deadlocks() map[resource.Key]deadlock {
	waits := d.waits()
	found := map[resource.Key]deadlock{}
	for _, circle := range components(d.nodes, waits) {
		members := make(map[*node]bool, len(circle))
		for _, n := range circle {
			members[n] = true
		}
		readsMember := func(n *node) bool {
			return slices.ContainsFunc(n.sources, func(source *node) bool { return members[source] })
		}
		if slices.ContainsFunc(circle, readsMember) {
			for _, n := range circle {
				found[n.slot] = deadlock(circle[0].slot)
			}
		}
	}
	return found
}

// waits returns, for each step, those without which it does not begin. A draft has all of a step's operations or none of them.
func (d *draft) waits() map[*node][]*node {
	steps := map[*Op]*node{}
	for _, ops := range []map[*node]*Op{d.graph.writes, d.graph.deletes, d.graph.interims} {
		for n, op := range ops {
			steps[op] = n
		}
	}
	waits := map[*node][]*node{}
	for _, op := range d.graph.ops {
		for _, first := range op.After {
			if steps[op] != nil && steps[first] != nil {
				waits[steps[op]] = append(waits[steps[op]], steps[first])
			}
		}
	}
	for _, n := range d.nodes {
		if n.action != "" {
			waits[n] = slices.Concat(waits[n], n.sources, n.possibleSuccessors(), n.deletedParents())
		}
	}
	return waits
}

// deletedParents returns the nodes for whose sake an extra part goes.
func (n *node) deletedParents() (nodes []*node) {
	if n.r != nil || !n.isPart() || n.object == nil {
		return nil
	}
	for _, p := range n.draft.planner.parentsOf(n.key.Cloud, n.object) {
		if above := n.draft.byObject[p.object]; above != nil && above.isDeleted() {
			nodes = append(nodes, above)
		}
	}
	return nodes
}

// possibleSuccessors returns the desired parts for whose sake an extra one may be kept.
func (n *node) possibleSuccessors() (parts []*node) {
	if n.r != nil || !n.isPart() {
		return nil
	}
	for _, other := range n.draft.parts[n.root] {
		if other.kind == n.kind && (other.key == n.key || len(other.sources) > 0 || other.fresh() && !n.recorded()) {
			parts = append(parts, other)
		}
	}
	return parts
}

// components returns the strongly connected components that have more than one node, by Tarjan's algorithm.
func components(nodes []*node, edges map[*node][]*node) (all [][]*node) {
	var stack []*node
	// depth is a node's place on the stack, from 1. One that has left the stack is deeper than any.
	depth := map[*node]int{}
	var visit func(n *node) int
	visit = func(n *node) int {
		if depth[n] > 0 {
			return depth[n]
		}
		stack = append(stack, n)
		own := len(stack)
		depth[n] = own
		lowest := own
		for _, next := range edges[n] {
			lowest = min(lowest, visit(next))
		}
		if lowest < own {
			return lowest
		}
		component := stack[own-1:]
		for _, member := range component {
			depth[member] = len(nodes) + 1
		}
		if len(component) > 1 {
			all = append(all, slices.Clone(component))
		}
		stack = stack[:own-1]
		return depth[n]
	}
	for _, n := range nodes {
		visit(n)
	}
	return all
}

// yieldWhereBlocked adds the deadlocks in which a step is really blocked, and reports whether any of them is new.
func (d *draft) yieldWhereBlocked() (more bool) {
	for slot := range d.graph.blocked {
		if lock, found := d.planner.deadlocks[slot]; found && d.knownOnly && !d.yielding[lock] {
			d.yielding[lock], more = true, true
		}
	}
	return more
}

// yields reports whether the node's step goes ahead although it, or the part that succeeds it, lacks a value.
func (n *node) yields() bool {
	if !n.inYieldingDeadlock() || slices.ContainsFunc(n.unavailable, n.cannotComeLater) {
		return false
	}
	// A server, which is what takes user data, may read its metadata only when it boots. Its parts yield in its place.
	return !n.fresh() || !slices.ContainsFunc(n.kind.Fields(), func(f *resource.Field) bool { return resource.Elem(f.Type) == resource.PayloadType })
}

func (n *node) inYieldingDeadlock() bool {
	lock, found := n.draft.planner.deadlocks[n.slot]
	return found && n.draft.yielding[lock]
}

// deadlockedWith reports whether two steps are in one deadlock, so that neither can be left for a later round.
func (n *node) deadlockedWith(other *node) bool {
	lock, found := n.draft.planner.deadlocks[n.slot]
	return found && lock == n.draft.planner.deadlocks[other.slot]
}

func (n *node) cannotComeLater(f *resource.Field) bool {
	refers := slices.ContainsFunc(n.kind.Refs(n.r.Spec), func(at resource.RefAt) bool { return at.Top == f })
	return refers || f.Required || f.Immutable || f.Fixed || f.WriteOnly
}
