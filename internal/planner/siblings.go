package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A part can refer to another of the same manifest without belonging to it, as a pool does to its listener, and a listener's routes
// to their pools. That other part then counts together with its own parts.

// orderSiblings keeps traffic from being led to a new part before that has its own parts, and from being left with nowhere to go.
func (g *orderer) orderSiblings() {
	for _, n := range g.draft.nodes {
		if !n.isPart() || n.root == nil {
			continue
		}
		if write := g.writes[n]; write != nil && n.action != "" {
			for _, sibling := range n.needs {
				if sibling != n.parent && sibling.fresh() {
					g.putAfterPartsOf(sibling, write)
				}
			}
		}
		if remove := g.deletes[n]; remove != nil && !g.early[remove] && !n.isDrift {
			for _, at := range resource.AllRefs(n.object.Spec) {
				target := g.planner.target(n.key.Cloud, at)
				if sibling := g.draft.byObject[target]; sibling != nil && sibling != n.parent {
					g.putAfterPartsOf(sibling, remove)
				}
			}
		}
	}
}

// putAfterPartsOf makes an operation follow the writes of a part's own parts, but for those that may take long.
func (g *orderer) putAfterPartsOf(sibling *node, op *Op) {
	if !sibling.isPart() {
		return
	}
	for _, part := range g.draft.parts[sibling.root] {
		if part.parent == sibling && part.action != "" && !part.awaitsAnotherResource() && !slices.Contains(op.After, g.writes[part]) {
			putAfter(g.writes[part], []*Op{op})
		}
	}
}
