package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

func claims(spec any) []string {
	if c, ok := spec.(resource.Claimer); ok {
		return c.Claims()
	}
	return nil
}

// conflict reports whether a spec that wants a claim cannot have it beside another spec.
func conflict(want, have any, claim string) bool {
	narrow, ok := want.(resource.Clasher)
	return slices.Contains(claims(have), claim) && (!ok || narrow.Clashes(have))
}

// orderClaims puts each write after whatever frees the things that it needs, and blocks it if nothing will.
func (g *graph) orderClaims() {
	holders := map[resource.Scope]map[string][]*resource.Object{}
	for _, n := range g.nodes {
		if n.r == nil || n.action == "" {
			continue
		}
		scope := n.key.Scope()
		for _, claim := range claims(n.spec) {
			if holders[scope] == nil {
				holders[scope] = map[string][]*resource.Object{}
				for _, o := range g.shelf(scope).Objects {
					for _, held := range claims(o.Spec) {
						holders[scope][held] = append(holders[scope][held], o)
					}
				}
			}
			if !n.fresh() && conflict(n.spec, n.object.Spec, claim) {
				continue // it has it already
			}
			for _, holder := range holders[scope][claim] {
				if holder != n.object && conflict(n.spec, holder.Spec, claim) {
					g.claimFrom(n, holder, claim)
				}
			}
		}
	}
}

func (g *graph) claimFrom(n *node, holder *resource.Object, claim string) {
	if remove := g.removal(n.key.Cloud, holder); remove != nil {
		g.writeOf(n).follow(remove)
		g.early[remove] = true
		return
	}
	if other := g.byObject[holder]; other != nil && other.action == Update && !conflict(n.spec, other.merged, claim) {
		g.writeOf(n).follow(g.writes[other])
		return
	}
	if n.implied {
		n = n.parent
	}
	g.blocked[n.slot] = standing{Waiting, ReasonInUse, "what it needs is taken by " + g.describe(n.key.Cloud, holder)}
}
