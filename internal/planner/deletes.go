package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// removal returns the operation after which an object is gone: its own delete, or that of something it dies with.
func (g *graph) removal(d *draft, cloud string, o *resource.Object) *Op {
	if remove := g.deletes[d.byObject[o]]; remove != nil {
		return remove
	}
	for _, at := range resource.AllRefs(o.Spec) {
		if !at.Field.Dies {
			continue
		}
		if carrier := d.planner.target(cloud, at); carrier != nil {
			if remove := g.removal(d, cloud, carrier); remove != nil {
				return remove
			}
		}
	}
	return nil
}

// userChange is what happens in a draft to an object that uses one which is deleted.
type userChange int

const (
	// stays is a user that goes on using it.
	stays userChange = iota
	// stuck is a part that has to go first and cannot, or that would be taken along while it is paused.
	stuck
	// goes is a user that is deleted too.
	goes
	// goesWithDependency is one that is deleted along with what the object itself refers to. A borrowed address's association goes
	// with a server's port in this way.
	goesWithDependency
	// goesLater is data or an address that is deleted only after the object; see outlasts.
	goesLater
	// cleanedUp is a user that the service made for itself, and removes by itself.
	cleanedUp
	// letsGo is a user whose update drops the reference.
	letsGo
)

// effect is what a user does to a delete.
type effect int

const (
	noEffect effect = iota
	blocks
	// goesFirst puts the delete after the user's own delete or update.
	goesFirst
	// goesFirstUnlessReplaced leaves a replacement alone, since the user's step may well wait for the new object.
	goesFirstUnlessReplaced
	// goesFirstUnlessEarly leaves alone any delete that some write waits for, since the user's update may be among those.
	goesFirstUnlessEarly
	// detachesFirst is goesFirst, but detaches the user from such a delete.
	detachesFirst
)

// effectOf is the rule for ordering deletes: what happens to the user, by how firmly it depends on the object.
func effectOf(c userChange, s strength) effect {
	return [...][3]effect{
		//                  required, loose, ordering
		stays:              {blocks, noEffect, noEffect},
		stuck:              {blocks, blocks, blocks},
		goes:               {goesFirst, goesFirstUnlessReplaced, goesFirst},
		goesWithDependency: {goesFirst, noEffect, noEffect},
		goesLater:          {noEffect, noEffect, noEffect},
		cleanedUp:          {noEffect, noEffect, noEffect},
		letsGo:             {detachesFirst, goesFirstUnlessEarly, noEffect},
	}[c][s]
}

// changeTo returns what happens to a user of the node's object, and the operation by which it stops being one, if there is any.
func (g *orderer) changeTo(u use, n *node) (userChange, *Op) {
	user, gone := g.draft.byObject[u.object], g.removal(g.draft, n.key.Cloud, u.object)
	takenAlong := gone == g.deletes[n]
	part := user != nil && user.isPart()
	switch {
	case part && !takenAlong && user.r == nil && user.pinned && u.object.State != resource.Failed:
		return stuck, nil
	case part && takenAlong && user.cause == paused:
		return stuck, nil
	case gone != nil && g.outlasts(g.draft.byObject[gone.Object], n):
		return goesLater, gone
	case gone != nil && refersTo(n.kind, n.object.Spec, gone.Object):
		return goesWithDependency, gone
	case gone != nil:
		return goes, gone
	case g.planner.isCleanedUp(n.key.Cloud, u.object):
		return cleanedUp, nil
	case user != nil && (user.action == Update || user.action == Adopt) && slices.Contains(user.fields, u.field) && !user.keeps(n.object):
		return letsGo, g.writes[user]
	}
	return stays, nil
}

// attachment is a user that stays in the estate, and that may have to be detached from a deleted node's object.
type attachment struct {
	user, deleted *node
	field         *resource.Field
	effect        effect
}

// orderDeletes puts each delete after whatever frees its object, and blocks it if nothing will.
func (g *orderer) orderDeletes() {
	var attachments []attachment
	unseen := map[resource.Scope]*status{}
	for _, n := range g.draft.nodes {
		if !n.isDeleted() {
			continue
		}
		scope := n.key.Scope()
		if _, asked := unseen[scope]; !asked {
			unseen[scope] = g.unseenUsers(scope)
		}
		attachments = append(attachments, g.orderDelete(n)...)
		if why := cmp.Or(g.collateral(n), unseen[scope]); why != nil {
			g.blocked[n.slot] = *why
		}
	}
	g.orderLastLosses()
	g.orderDrains()
	g.orderRemovedFirst()
	g.orderRemovedBeforeUpdate()
	for remove := range g.early {
		g.prioritise(remove)
	}
	for _, a := range attachments {
		g.orderAttachment(a)
	}
	g.orderSuccessors()
	g.orderUnfinished()
}

// orderDelete applies effectOf to each user. It returns those whose order depends on whether the delete turns out to be early.
func (g *orderer) orderDelete(n *node) (attachments []attachment) {
	var blockers []*resource.Object
	for _, u := range g.planner.users(n.key.Cloud, n.object) {
		user := g.draft.byObject[u.object]
		change, freeing := g.changeTo(u, n)
		effect := effectOf(change, u.strength)
		switch effect {
		case goesFirst:
			g.deletes[n].follow(freeing)
		case goesFirstUnlessReplaced:
			if n.action != Replace {
				g.deletes[n].follow(freeing)
			}
		case detachesFirst, goesFirstUnlessEarly:
			attachments = append(attachments, attachment{user, n, u.field, effect})
		case blocks:
			blockers = append(blockers, u.object)
			if change == stays && user != nil && user.r != nil && user.isPart() && !user.pinned {
				attachments = append(attachments, attachment{user, n, nil, effect})
			}
		}
	}
	if g.handovers[n] && (n.kind.KeptForReaders || n.kind.IsAccessory() && len(blockers) > 0) {
		g.postponed = append(g.postponed, g.deletes[n])
		return nil
	}
	if len(blockers) > 0 {
		g.blocked[n.slot] = g.whyInUse(n, resource.WithoutRepeats(blockers))
	}
	return attachments
}

// orderAttachment frees a deleted object of a user that stays in the estate. For example, a port is detached from a subnet that is
// replaced, and its own update then gives it an address in the new one. A part that blocks the delete keeps its
// reference, and is detached only if the object will be back.
func (g *orderer) orderAttachment(a attachment) {
	remove := g.deletes[a.deleted]
	switch {
	case a.effect == blocks:
		if g.early[remove] || a.deleted.returns() {
			g.detach(a.user, nil)
		}
	case !g.early[remove]:
		remove.follow(g.writes[a.user])
	case a.effect == detachesFirst && a.user.isPart() && !g.writes[a.user].awaitsDelete():
		remove.follow(g.writes[a.user]) // detaching would delete the whole part, and its update has nothing to wait for
	case a.effect == detachesFirst:
		op := g.detach(a.user, func(spec any) any {
			return resource.Without(spec, a.field, func(id string) bool { return id == remove.Object.ID })
		})
		for _, u := range g.planner.users(a.user.key.Cloud, a.user.object) { // a part may stand on what it gives up
			if part := g.draft.byObject[u.object]; part != nil && part.isPart() && g.early[g.deletes[part]] {
				op.follow(g.deletes[part])
			}
		}
		remove.follow(op)
	}
}

// outlasts reports whether a node's data or address is given up only after another's object has gone: that of the server or the
// balancer which is removed with it. If the cloud refuses to delete a locked server, putting the manifest back then restores all.
func (g *orderer) outlasts(n, served *node) bool {
	if n == nil || n.action != Delete || n.method == asDuplicate || !irreplaceable(n.kind, &n.marker) {
		return false
	}
	serves := served.r == nil && served.method != asDuplicate && served.kind.Loss.Any() && !served.kind.Loss.Data && served.kind.Loss.Address == ""
	return serves && g.planner.unit(n.key, n.path) == g.planner.unit(served.key, served.path)
}

func (g *orderer) orderLastLosses() {
	units := map[resource.Key][]*node{}
	for _, m := range g.planner.orphans {
		unit := g.planner.unit(m.key, m.path)
		units[unit] = append(units[unit], g.draft.bySlot[m.slot])
	}
	for _, unit := range units {
		for _, n := range unit {
			for _, served := range unit {
				switch {
				case !g.outlasts(n, served):
				case served.action == Delete:
					g.deletes[n].follow(g.deletes[served])
				case served.pinned && served.cause != none:
					g.blocked[n.slot] = *served.awaited()
				}
			}
		}
	}
}

// returns reports whether something takes the place of the node's object.
func (n *node) returns() bool {
	same := n.draft.bySlot[n.key]
	return n.action == Replace || same != nil && same.action == Create || n.isPart() && n.parent != nil && n.parent.action == Replace
}

// keeps reports whether the node still refers to an object after its update.
func (n *node) keeps(o *resource.Object) bool {
	return refersTo(n.kind, n.merged, o)
}

// refersTo reports whether a spec itself, and not one of its parts, refers to an object.
func refersTo(kind *resource.Kind, spec any, o *resource.Object) bool {
	return slices.ContainsFunc(kind.Refs(spec), func(at resource.RefAt) bool { return at.Ref.ID == o.ID })
}

// prioritise marks the deletes that an early one follows as early too.
func (g *orderer) prioritise(remove *Op) {
	for _, first := range remove.After {
		if first.Verb == OpDelete && !g.early[first] {
			g.early[first] = true
			g.prioritise(first)
		}
	}
}

// orderRemovedFirst deletes the old parts of such a kind before any new one beside them is made.
func (g *orderer) orderRemovedFirst() {
	for _, n := range g.draft.nodes {
		if n.action != Delete || !n.kind.RemovedFirst || n.parent == nil {
			continue
		}
		for _, other := range g.draft.parts[n.root] {
			if other.kind == n.kind && other.parent == n.parent && other.action == Create {
				g.deleteFirst(g.deletes[n], g.writeOf(other))
			}
		}
	}
}

// orderSuccessors keeps an old part until the new ones beside it are there, unless it is in something's way or was never ours.
func (g *orderer) orderSuccessors() {
	for _, n := range g.draft.nodes {
		if remove := g.deletes[n]; remove != nil && n.isPart() && n.parent != nil && !g.early[remove] && !n.isDrift {
			for _, other := range g.draft.parts[n.root] {
				if other.kind == n.kind && other.parent == n.parent && other.action == Create && !other.drains() {
					remove.follow(g.writes[other])
				}
			}
			for _, other := range g.draft.firstPartsOfSiblings(n) {
				if other.action == Create && !other.awaitsAnotherResource() {
					putAfter(g.writes[other], []*Op{remove})
				}
			}
		}
	}
}

// firstPartsOfSiblings returns the missing parts without which a desired part beside an old one cannot take over from it: the
// members of a pool that has none yet, for example.
func (d *draft) firstPartsOfSiblings(old *node) (missing []*node) {
	type place struct {
		parent *node
		kind   *resource.Kind
	}
	begun := map[place]bool{}
	for _, part := range d.parts[old.root] {
		if sibling := part.parent; sibling.kind == old.kind && sibling.parent == old.parent {
			begun[place{sibling, part.kind}] = begun[place{sibling, part.kind}] || part.object != nil
			missing = append(missing, part)
		}
	}
	return slices.DeleteFunc(missing, func(part *node) bool { return begun[place{part.parent, part.kind}] })
}

// awaitsAnotherResource reports whether a part follows a step of something other than what it belongs to, which may take long.
func (n *node) awaitsAnotherResource() bool {
	return slices.ContainsFunc(n.needs, func(need *node) bool { return need != n.root && need.root != n.root && need.action != "" })
}

// orderUnfinished finishes what is under way in an object before a part is taken off it, which the cloud may refuse until
// then. The object's own update cannot do that, as it may need what is made after the part has gone.
func (g *orderer) orderUnfinished() {
	for _, n := range g.draft.nodes {
		if remove := g.deletes[n]; remove != nil && n.isPart() && n.parent != nil && n.parent.action == Update && n.parent.unfinished() {
			finish := g.interim(n.parent)
			finish.Finishes = true
			remove.follow(finish)
		}
	}
}

// drains reports whether a part waits for a resource that this plan interrupts or makes, which may take long.
func (n *node) drains() bool {
	return n.hasUnknown() && drainable(n.kind)
}

func drainable(kind *resource.Kind) bool {
	return slices.ContainsFunc(kind.Fields(), func(f *resource.Field) bool { return f.Drains })
}

// markDrains has the pass plan again if an interruption fails, so that the parts which were taken out for it are put back.
func (g *orderer) markDrains() {
	for _, n := range g.draft.nodes {
		if n.action != Create || !n.isPart() || !n.drains() {
			continue
		}
		if served := n.drainsWith(); served != nil && served.disrupts() {
			cmp.Or(g.deletes[served], g.writes[served]).HasFallback = true
		}
	}
}

// orderDrains puts an update that interrupts a resource after the deletes of the parts that drain with it.
func (g *orderer) orderDrains() {
	for _, n := range g.draft.nodes {
		if n.action != Update || !n.disrupts() {
			continue
		}
		for _, u := range g.planner.users(n.key.Cloud, n.object) {
			if user := g.draft.byObject[u.object]; u.strength != required && user != nil && user.isPart() && g.deletes[user] != nil {
				g.deleteFirst(g.deletes[user], g.writes[n])
			}
		}
	}
}
