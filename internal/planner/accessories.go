package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// An accessory, such as a certificate, is made for the parts of one manifest; see resource.Kind.IsAccessory. It comes before any of
// those parts is taken down, and renewing it waits for nobody else who uses the old one.

// accessoryRefs returns the references of the node's resolved spec to such objects.
func (n *node) accessoryRefs() []resource.RefAt {
	return slices.DeleteFunc(n.kind.Refs(n.spec), func(at resource.RefAt) bool {
		kind := n.draft.planner.kinds[at.Field.Ref]
		return kind == nil || !kind.IsAccessory()
	})
}

// lacksAccessory reports whether the node names one that does not exist.
func (n *node) lacksAccessory() bool {
	return slices.ContainsFunc(n.accessoryRefs(), func(at resource.RefAt) bool { return at.Ref.ID == "" })
}

// knowsAllButAccessories reports whether those are all that is unknown of the node's spec. No field is derived from one.
func (n *node) knowsAllButAccessories() bool {
	refs := n.accessoryRefs()
	return !slices.ContainsFunc(n.unknown, func(f *resource.Field) bool {
		return !slices.ContainsFunc(refs, func(at resource.RefAt) bool { return at.Top == f })
	})
}

// orderAccessories keeps a manifest's old parts until its new accessories are there. If the cloud refuses a certificate, the
// listener that a TLS listener was to succeed then goes on serving.
func (g *orderer) orderAccessories() {
	for _, accessory := range g.draft.nodes {
		if accessory.action != Create || !accessory.kind.IsAccessory() {
			continue
		}
		var removals []*Op
		for _, n := range g.draft.nodes {
			if g.deletes[n] != nil && n.isPart() && !n.isDrift && n.root != nil && slices.Contains(accessory.path, n.root.key) {
				removals = append(removals, g.deletes[n])
			}
		}
		putAfter(g.writes[accessory], removals)
	}
}
