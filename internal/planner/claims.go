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
		scope, want := n.key.Scope(), n.outcome()
		for _, claim := range claims(want) {
			// A create may simply try. A replacement may not, as it deletes first.
			if why := g.unseenRivals(n); why != nil && n.action == Replace {
				g.blocked[n.slot] = *why
			}
			if holders[scope] == nil {
				holders[scope] = g.holders(scope.Cloud, n.kind)
			}
			if !n.fresh() && conflict(want, n.object.Spec, claim) {
				continue // it has it already
			}
			for _, holder := range holders[scope][claim] {
				if holder != n.object && conflict(want, holder.Spec, claim) {
					g.claimFrom(n, holder, claim)
				}
			}
		}
	}
}

// unseenRivals returns why it cannot be told whether something else has what a node claims, or nil.
func (p *planner) unseenRivals(n *node) *standing {
	for _, name := range n.kind.Rivals {
		s := p.shelf(resource.Scope{Cloud: n.key.Cloud, Kind: name})
		if s.Err != nil && !s.Unsupported {
			return new(s.unknown(name))
		}
	}
	return nil
}

// holders indexes by their claims the objects of a kind and of its rivals. A rival that one of the kind's own objects
// provides, as a load balancer does its port, only holds them for that one.
func (p *planner) holders(cloud string, kind *resource.Kind) map[string][]*resource.Object {
	holders, provided := map[string][]*resource.Object{}, map[string]bool{}
	for _, name := range append([]string{kind.Name}, kind.Rivals...) {
		for _, o := range p.shelf(resource.Scope{Cloud: cloud, Kind: name}).Objects {
			if provided[o.ID] {
				continue
			}
			for _, held := range claims(o.Spec) {
				holders[held] = append(holders[held], o)
			}
			for _, id := range o.Provides {
				provided[id] = true
			}
		}
	}
	return holders
}

func (g *graph) claimFrom(n *node, holder *resource.Object, claim string) {
	write := g.writeOf(n)
	if remove := g.removal(n.key.Cloud, holder); remove != nil {
		write.follow(remove)
		g.early[remove] = true
		return
	}
	if other := g.byObject[holder]; other != nil && other.action == Update && !conflict(n.outcome(), other.merged, claim) {
		write.follow(g.freeing(other, claim, write))
		return
	}
	if n.implied {
		n = n.parent
	}
	g.blocked[n.slot] = standing{Waiting, ReasonInUse, "what it needs is taken by " + g.describe(n.key.Cloud, holder)}
}

// freeing returns the operation by which a node that is updated gives up a claim. In a swap, its update waits for the write
// that wants the claim, so it must let go before that: a part is lifted off, and anything else yields the claim alone.
func (g *graph) freeing(n *node, claim string, wanting *Op) *Op {
	_, yields := n.object.Spec.(resource.Yielder)
	switch swap := g.writes[n].awaits(func(first *Op) bool { return first == wanting }); {
	case swap && n.isPart():
		g.lift[n.key] = true
	case swap && yields:
		op := g.interim(n)
		op.lessen(op.Spec.(resource.Yielder).Yield(claim))
		return op
	}
	return g.writes[n]
}
