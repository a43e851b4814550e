package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// holder is an object with one of its claims.
type holder struct {
	object *resource.Object
	claim  resource.Link
}

// orderClaims puts each write after whatever frees the things that it needs, and blocks it if nothing will.
func (g *orderer) orderClaims() {
	for _, n := range g.draft.nodes {
		if n.r == nil || n.action == "" {
			continue
		}
		for _, claim := range n.plannedClaims() {
			// A create may simply try. A replacement may not, as it deletes first.
			rivals := g.planner.index(resource.Scope{Cloud: n.key.Cloud, Kind: claim.Rival})
			if n.action == Replace && claim.Rival != "" && rivals.failed() {
				g.blocked[n.slot] = rivals.unknown(claim.Rival)
			}
			if !n.fresh() && conflicts(claim, g.planner.claimsOf(n.key.Cloud, n.object)) {
				continue // it has it already
			}
			for _, h := range g.holdersOf(n, claim) {
				if h.object != n.object && !n.goesOnWith(h.object) && h.claim.Overlaps(claim) {
					g.claimFrom(n, claim, h)
				}
			}
		}
	}
}

// holderScope names the objects among which a claim can conflict: those of a kind, and of the claim's rival.
type holderScope struct {
	resource.Scope
	rival string
}

// holdersOf returns the objects that hold the subject of a node's claim. A rival that one of the kind's own objects offers, as a
// load balancer does its port, only holds things for that object, and is left out.
func (g *orderer) holdersOf(n *node, claim resource.Link) []holder {
	scope := holderScope{n.key.Scope(), claim.Rival}
	if g.holders[scope] != nil {
		return g.holders[scope][claim.Subject()]
	}
	holders, offered := map[string][]holder{}, map[string]bool{}
	rivals := g.planner.everywhere(resource.Scope{Cloud: scope.Cloud, Kind: scope.rival})
	for _, o := range slices.Concat(g.planner.everywhere(scope.Scope), rivals) {
		if offered[o.ID] {
			continue
		}
		for _, held := range g.planner.claimsOf(scope.Cloud, o) {
			// What only a peer lists may hold a mere name in its own project. A claim on an object counts everywhere.
			if g.planner.lists(scope.Cloud, o) || slices.ContainsFunc(held.Of, func(ref resource.Ref) bool { return ref.Object != nil }) {
				holders[held.Subject()] = append(holders[held.Subject()], holder{o, held})
			}
		}
		for _, id := range resource.Subjects(o.Links, resource.LinkOffers) {
			offered[id] = true
		}
	}
	g.holders[scope] = holders
	return holders[claim.Subject()]
}

func (g *orderer) claimFrom(n *node, claim resource.Link, h holder) {
	write := g.writeOf(n)
	if remove := cmp.Or(g.removal(g.draft, n.key.Cloud, h.object), g.cleanup(n.key.Cloud, h.object)); remove != nil {
		g.displace(n, remove)
		return
	}
	other := g.draft.byObject[h.object]
	if other != nil && other.action == Update && !conflicts(claim, other.plannedClaims()) {
		write.follow(g.freeing(other, h.claim, write))
		return
	}
	if n.implied {
		n = n.parent
	}
	g.blocked[n.slot] = inUse.because(g.planner.describeTaken(n.key.Cloud, h.object, claim))
}

// cleanup returns the delete with which a service takes back what it made for itself, as a subnet's does its router's port.
func (g *orderer) cleanup(cloud string, o *resource.Object) *Op {
	if !g.planner.isCleanedUp(cloud, o) {
		return nil
	}
	for _, at := range resource.AllRefs(g.planner.linked(cloud, o)) {
		if remove := g.deletes[g.draft.byObject[at.Ref.Object]]; remove != nil {
			return remove
		}
	}
	return nil
}

// freeing returns the operation by which a node that is updated gives up a claim. In a swap, that update waits for the write
// which wants the claim, so the node is detached from it first.
func (g *orderer) freeing(n *node, claim resource.Link, wanting *Op) *Op {
	swap := g.writes[n].awaits(func(first *Op) bool { return first == wanting })
	list := n.kind.Field(claim.Field)
	detachable := n.isPart() || list != nil && list.Type.Kind() == reflect.Slice && list.Compared()
	if !swap || !detachable {
		return g.writes[n]
	}
	return g.detach(n, func(spec any) any {
		return resource.WithoutEntry(spec, list, list.Of(reflect.ValueOf(n.object.Spec)).Index(claim.Entry))
	})
}
