package planner

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A replacement is a handover wherever the two objects can exist together. The new object is made and given its parts, the users
// move over to it, and only then is the old one deleted. A create that the cloud refuses has then cost nothing.
//
// A handover can be cut off in two states, which the records tell apart:
//   - The new object is not complete. The resource's record is still that of the old one, and Record.Successor names the new one.
//   - The new object is complete, and has the resource's record. The old one has a record of its own, with Record.Superseded.

// mayHandOver reports whether a replacement can begin with its create, as far as that shows before the operations are ordered.
func (n *node) mayHandOver() bool {
	if n.action != Replace || n.object.State == resource.Failed || n.record != nil && n.record.Intent == resource.Deleting {
		return false
	}
	if id, _ := n.kind.Outputs(n.spec)["id"].(string); id == n.object.ID {
		return false
	}
	held := n.draft.planner.claimsOf(n.key.Cloud, n.object)
	if slices.ContainsFunc(n.plannedClaims(), func(claim resource.Link) bool { return conflicts(claim, held) || n.mayYetTake(claim, held) }) {
		return false
	}
	// The cloud lacked something for a second object, such as a free address. The old one may have it, and can be put back.
	failure := n.failure()
	lacksRoom := failure != nil && failure.Class == resource.Waiting && !failure.Undone && !n.hasSuccessor()
	return !lacksRoom || !restorable(n.kind)
}

// mayYetTake reports whether the node's object is busy, and may be about to hold another resource's object that it does not show
// yet. A server that is being built shows no ports at first, for example.
func (n *node) mayYetTake(claim resource.Link, held []resource.Link) bool {
	if n.object.State != resource.Busy || len(claim.Of) != 1 || claim.Of[0].Object == nil {
		return false
	}
	return !slices.ContainsFunc(held, func(shown resource.Link) bool { return shown.Name == claim.Name })
}

// impossibleHandovers returns the replacements of a draft that must delete first after all.
func (d *draft) impossibleHandovers() (nodes []*node) {
	if len(d.graph.handovers) == 0 {
		return nil
	}
	exceeded, shared := d.exceededQuotas(), d.drawnFrom()
	for _, n := range d.nodes {
		if !d.graph.handovers[n] {
			continue
		}
		lacksQuota := false
		for name := range n.kind.Quota(n.spec) {
			_, over := exceeded[quotaName{n.key.Cloud, name}]
			lacksQuota = lacksQuota || over
		}
		if d.graph.circular[n] || shared[n] || lacksQuota && !n.hasSuccessor() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// drawnFrom returns the replacements whose offer a new object takes up without naming them. A port that names only its network
// takes an address from any subnet, for example, and would keep the old one from being deleted.
func (d *draft) drawnFrom() map[*node]bool {
	drawn := map[*node]bool{}
	for _, n := range d.nodes {
		if !n.fresh() || n.isPart() {
			continue
		}
		for _, key := range n.r.After {
			offerer := d.bySlot[key]
			if !d.graph.handovers[offerer] || !d.planner.offersAnything(key.Cloud, offerer.object) || offerer.offersAnew() {
				continue
			}
			if !slices.ContainsFunc(n.kind.Refs(n.spec), func(at resource.RefAt) bool { return at.Field.Ref == key.Kind }) {
				drawn[offerer] = true
			}
		}
	}
	return drawn
}

// offersAnew reports whether the new object of a replacement will offer nothing that the old one does, as a DNS zone with another
// name. The old one is then of no use to what follows the new one.
func (n *node) offersAnew() bool {
	if !n.remake || !n.resolved || n.object == nil {
		return false
	}
	p := n.draft.planner
	old := resource.Subjects(p.linksOf(n.key.Cloud, n.object), resource.LinkOffers)
	planned := slices.DeleteFunc(p.linksOfSpec(n.kind, n.spec), func(link resource.Link) bool { return link.Type != resource.LinkOffers })
	mayBeOld := func(link resource.Link) bool { return link.Subject() == "" || slices.Contains(old, link.Subject()) }
	return len(planned) > 0 && !slices.ContainsFunc(planned, mayBeOld)
}

func (p *planner) offersAnything(cloud string, o *resource.Object) bool {
	return len(resource.OfType(p.linksOf(cloud, o), resource.LinkOffers)) > 0
}

// addHandover adds the delete of a replacement that creates first. By then the old object's record is in a slot of its own.
func (g *orderer) addHandover(n *node, create *Op) {
	remove := g.newOp(OpDelete, n)
	remove.Key, remove.Spec, remove.Marker = spareSlot(n.key, n.object), n.spec, &n.marker
	remove.follow(create)
	create.Supersedes, create.HasFallback = remove, true
	g.deletes[n] = remove
	g.handovers[n] = true
}

// replacement returns the node that takes over from this one's object in a handover, or nil.
func (g *orderer) replacement(n *node) *node {
	switch {
	case g.handovers[n]:
		return n
	case n.action == Delete && n.superseded():
		return g.draft.bySlot[n.key]
	}
	return nil
}

// orderSwaps takes a part off an object that is superseded before the same part is made for the new one. A server's new volume
// then gets the device name of the old, for example. A part that others rest on, such as a router's interface, stays for their sake.
func (g *orderer) orderSwaps() {
	for _, old := range g.draft.nodes {
		same := g.draft.bySlot[old.key]
		if !old.isPart() || old.action != Delete || same == nil || same.action != Create || same.implied {
			continue
		}
		if g.planner.offersAnything(old.key.Cloud, old.object) {
			continue
		}
		for _, p := range g.planner.parentsOf(old.key.Cloud, old.object) {
			if above := g.draft.byObject[p.object]; above != nil && g.replacement(above) != nil {
				g.displace(same, g.deletes[old])
			}
		}
	}
}

// orderHandovers keeps everything that rests on an old object in place until the new one is there with its parts. A floating IP
// stays on the old port until the server has the new one, for example.
func (g *orderer) orderHandovers() {
	for _, old := range g.draft.nodes {
		replacement := g.replacement(old)
		if replacement == nil {
			continue
		}
		parts, users := g.draft.dependents(replacement)
		starts := []*Op{g.deletes[old]}
		for _, n := range slices.Concat(parts, users) {
			starts = append(starts, g.writes[n])
		}
		takedowns := takedownsBefore(starts)
		var moves []*Op
		for _, user := range users {
			if user.action == Update && user.movesTo(replacement) {
				moves = append(moves, g.writes[user])
			}
		}
		for _, n := range append([]*node{replacement}, parts...) {
			putAfter(g.writes[n], slices.Concat(takedowns, moves))
		}
		last := slices.DeleteFunc(takedownsBefore([]*Op{g.deletes[old]}), func(op *Op) bool { return op.Verb != OpDelete || g.early[op] })
		for _, move := range moves {
			putAfter(move, last)
		}
		for _, user := range users {
			if user.isMissingLink() && user.action == Create {
				putAfter(g.writeOf(user), []*Op{g.deletes[old]})
			}
		}
	}
	for n := range g.handovers {
		g.circular[n] = g.writes[n].ancestors()[g.deletes[n]]
	}
}

// putAfter makes operations follow a write, but for those that the write itself waits for.
func putAfter(write *Op, ops []*Op) {
	if write == nil || len(ops) == 0 {
		return
	}
	earlier := write.ancestors()
	for _, op := range ops {
		if !earlier[op] {
			op.follow(write)
		}
	}
}

// isMissingLink reports whether a user is a part that has yet to be made, such as a floating IP's association with a new port.
// One that drains is left out, as it may wait for long.
func (n *node) isMissingLink() bool {
	return n.isPart() && n.object == nil && !drainable(n.kind)
}

// takedownsBefore returns the deletes and detachments among some operations, and those that directly lead up to any of them.
func takedownsBefore(starts []*Op) (found []*Op) {
	seen := map[*Op]bool{nil: true}
	var visit func(op *Op, start bool)
	visit = func(op *Op, start bool) {
		if seen[op] {
			return
		}
		takesDown := op.Verb == OpDelete || op.Interim
		if takesDown {
			seen[op] = true
			found = append(found, op)
		}
		if takesDown || start {
			for _, first := range op.After {
				visit(first, false)
			}
		}
	}
	for _, op := range starts {
		visit(op, true)
	}
	return found
}

// dependents returns the desired parts that belong to a node, as an attachment does to its port, and the other resources that need it.
func (d *draft) dependents(n *node) (parts, users []*node) {
	if d.neededBy == nil {
		d.neededBy = map[*node][]*node{}
		for _, user := range d.nodes {
			for _, need := range resource.WithoutRepeats(slices.Clone(user.needs)) {
				d.neededBy[need] = append(d.neededBy[need], user)
			}
		}
	}
	parts = slices.Clone(d.parts[n])
	for _, user := range d.neededBy[n] {
		switch {
		case user.root == n:
		case slices.ContainsFunc(user.kind.Refs(user.spec), func(at resource.RefAt) bool { return at.Field.Parent && at.Ref.Key == n.key }):
			parts = append(parts, user)
		default:
			users = append(users, user)
		}
	}
	return parts, users
}

// stalledHandovers pins an old object, and the steps by which its users would move, while the new one does not serve.
func (d *draft) stalledHandovers() pins {
	out := pins{}
	for _, old := range d.nodes {
		replacement := d.bySlot[old.key]
		if old.method != asDuplicate || replacement == nil || replacement.r == nil || replacement.object == nil {
			continue
		}
		incomplete := replacement.object.State == resource.Failed || replacement.health().Unfinished != ""
		if old.action == Delete && !old.abandoned() && (incomplete || old.superseded() && replacement.pinned) {
			out[old.slot] = dependency.because(fmt.Sprintf("the other object with this name stays until %s is ready", replacement.object.ID))
		}
		if !old.superseded() {
			continue
		}
		parts, users := d.dependents(replacement)
		failed := func(part *node) bool { return part.cause == refused || part.cause == invalid }
		for _, user := range users {
			if user.isMissingLink() && failed(user) {
				out[old.slot] = *user.awaited()
			}
		}
		i := slices.IndexFunc(parts, failed)
		if i < 0 {
			continue
		}
		out[old.slot] = *parts[i].awaited()
		for _, user := range users {
			if user.movesTo(replacement) {
				out[user.slot] = *parts[i].awaited()
			}
		}
	}
	return out
}

// movesTo reports whether the node's step turns something that exists toward another node's object.
func (n *node) movesTo(other *node) bool {
	return n.isPart() && n.action == Create || n.action == Update && slices.ContainsFunc(n.kind.Refs(n.spec), func(at resource.RefAt) bool {
		return at.Ref.Key == other.key && slices.Contains(n.fields, at.Top)
	})
}

// dropPostponed takes out the deletes that a handover leaves for later: of an accessory that something else still uses, and of
// an object that is kept for its readers. The next plan finds such an object superseded, and says what keeps it.
func (g *orderer) dropPostponed() {
	g.ops = slices.DeleteFunc(g.ops, func(op *Op) bool { return slices.Contains(g.postponed, op) })
}
