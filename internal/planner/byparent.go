package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// recordedPartKeys returns the keys of the parts that are listed under the node's object, and that the state has.
func (n *node) recordedPartKeys() (keys []string) {
	p := n.draft.planner
	for _, scope := range p.scopes {
		s := p.indexes[scope]
		if scope.Cloud != n.key.Cloud || !s.kind.ListedByParent || s.kind.ParentField().Ref != n.kind.Name {
			continue
		}
		for id := range s.recorded {
			if parent, key := resource.SplitPartID(id); parent == n.object.ID {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

// orderRemovedBeforeUpdate deletes the old parts of such a kind before their parent changes.
func (g *orderer) orderRemovedBeforeUpdate() {
	for _, n := range g.draft.nodes {
		if n.action != Delete || !n.kind.RemovedBeforeUpdate || n.parent == nil {
			continue
		}
		if (n.parent.action == Update || n.parent.action == Adopt) && len(n.parent.fields) > 0 {
			g.deleteFirst(g.deletes[n], g.writes[n.parent])
		}
	}
}
