package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// orderWithdrawals treats an update that takes back an offer like a delete of that offer: whatever needs it goes first, and a part
// that stays in the estate is detached. A router's interface needs its subnet's gateway, for example, so it is deleted before the
// gateway changes, and made again afterwards.
func (g *orderer) orderWithdrawals() {
	for _, n := range g.draft.nodes {
		if n.action != Update && n.action != Adopt {
			continue
		}
		var blockers []*resource.Object
		for _, o := range n.usersOfWithdrawn() {
			user := g.draft.byObject[o]
			remove := g.removal(g.draft, n.key.Cloud, o)
			switch {
			case remove != nil:
				g.deleteFirst(remove, g.writes[n])
			case user != nil && user.r != nil && user.isPart() && !user.pinned:
				g.detach(user, nil)
				blockers = append(blockers, o) // until the next draft deletes it
			default:
				blockers = append(blockers, o)
			}
		}
		if len(blockers) > 0 {
			g.blocked[n.slot] = g.whyInUse(n, blockers)
		}
	}
}

// withdrawn returns the subjects that the node's object offers now, and will not once it is updated.
func (n *node) withdrawn() []string {
	if len(n.fields) == 0 {
		return nil
	}
	p := n.draft.planner
	offered := resource.Subjects(p.linksOfSpec(n.kind, p.linked(n.key.Cloud, n.object)), resource.LinkOffers)
	kept := resource.Subjects(p.linksOfSpec(n.kind, n.merged), resource.LinkOffers)
	return slices.DeleteFunc(offered, func(subject string) bool { return slices.Contains(kept, subject) })
}

// usersOfWithdrawn returns the objects that need what the node's update withdraws.
func (n *node) usersOfWithdrawn() (objects []*resource.Object) {
	for _, subject := range n.withdrawn() {
		for _, u := range n.draft.planner.users(n.key.Cloud, n.object) {
			if u.strength == required && u.link.Subject() == subject {
				objects = append(objects, u.object)
			}
		}
	}
	return objects
}

// detachedForRefusedStep reports whether a part is missing under a parent whose withdrawal or replacement the cloud has refused. It is made
// again, so that it does not stay away for as long as that step fails.
func (n *node) detachedForRefusedStep() bool {
	parent := n.parent
	if n.object != nil || parent.cause != refused || parent.object == nil || parent.object.State != resource.Ready {
		return false
	}
	return parent.undone() || !parent.remake && len(parent.withdrawn()) > 0
}
