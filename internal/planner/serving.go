package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// This file keeps objects that have left Git in service while what their removal belongs with cannot go ahead.

// stillServing pins the delete of an orphan while a resource that is to serve the same name has no step that gets it there.
func (d *draft) stillServing() pins {
	out := pins{}
	var unserved map[subject]*node
	for _, old := range d.nodes {
		if old.action != Delete || old.method == asDuplicate {
			continue
		}
		for _, name := range resource.Subjects(d.planner.linksOf(old.key.Cloud, old.object), resource.LinkServes) {
			if unserved == nil {
				unserved = d.unserved()
			}
			successor := unserved[d.planner.subject(old.key.Cloud, name)]
			// The value that a successor lacks may come of the very write that waits for this delete.
			if successor == nil || d.graph.early[d.graph.deletes[old]] && successor.awaitsValues() {
				continue
			}
			why := dependency.because(fmt.Sprintf("it stays until %s, which has the same name, can be made", successor.key))
			why.inherited = successor.awaited().inherited
			out[old.slot] = why
		}
	}
	return out
}

// unserved returns the resources that have no step, by the names that they are to serve and do not yet.
func (d *draft) unserved() map[subject]*node {
	found := map[subject]*node{}
	for _, n := range d.nodes {
		if n.r == nil || n.action != "" || n.r.Existing != nil || n.kind.Ownership != resource.Marked {
			continue
		}
		for _, name := range resource.Subjects(d.planner.linksOfSpec(n.kind, cmp.Or(n.spec, n.r.Spec)), resource.LinkServes) {
			if n.object == nil || !slices.Contains(resource.Subjects(d.planner.linksOf(n.key.Cloud, n.object), resource.LinkServes), name) {
				found[d.planner.subject(n.key.Cloud, name)] = n
			}
		}
	}
	return found
}

// holdContents holds the removal of an object's content for as long as the object's own is held or forbidden. It comes after all
// that can hold the object.
func (c *holdFinder) holdContents() {
	held := map[subject]string{}
	for _, r := range slices.Concat(c.removals, c.protected) {
		if r.node == nil || !r.marker.Protect && c.heldFor(r) == "" {
			continue
		}
		offers := resource.Subjects(c.planner.linksOf(r.key.Cloud, r.node.object), resource.LinkOffers)
		for _, name := range append(offers, r.node.object.ID) {
			held[c.planner.subject(r.key.Cloud, name)] = fmt.Sprintf("it goes with %s, whose deletion is held", r.key)
		}
	}
	for _, r := range c.removals {
		if r.node == nil {
			continue
		}
		for _, name := range resource.Subjects(c.planner.linksOf(r.key.Cloud, r.node.object), resource.LinkFills) {
			if why := held[c.planner.subject(r.key.Cloud, name)]; why != "" {
				c.hold(r.slot, why, false)
			}
		}
	}
}
