package planner

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// token is a name under which objects of one cloud point at another.
type token struct{ cloud, name string }

// use is one object's hold on another.
type use struct {
	object *resource.Object
	// field holds the reference, if the use is one.
	field *resource.Field
	// soft uses only order deletes.
	soft bool
}

// users returns the uses of an object.
func (g *graph) users(cloud string, o *resource.Object) []use {
	if g.uses == nil {
		g.indexUses()
	}
	uses := slices.Clone(g.uses[token{cloud, o.ID}])
	for _, name := range o.Provides {
		uses = append(uses, g.uses[token{cloud, name}]...)
	}
	return slices.DeleteFunc(uses, func(u use) bool { return u.object == o })
}

func (g *graph) indexUses() {
	g.uses = map[token][]use{}
	for _, scope := range g.scopes {
		note := func(name string, u use) {
			g.uses[token{scope.Cloud, name}] = append(g.uses[token{scope.Cloud, name}], u)
		}
		for _, o := range g.shelves[scope].Objects {
			for _, at := range resource.AllRefs(o.Spec) {
				if !at.Top.Parts {
					note(at.Ref.ID, use{o, at.Top, at.Field.Loose})
				}
			}
			for _, name := range o.Uses {
				note(name, use{object: o})
			}
			for _, name := range o.Precedes {
				note(name, use{object: o, soft: true})
			}
		}
	}
}

// removal returns the operation after which an object is gone: its own delete, or that of something it dies with.
func (g *graph) removal(cloud string, o *resource.Object) *Op {
	if n := g.byObject[o]; n != nil && g.deletes[n] != nil {
		return g.deletes[n]
	}
	for _, at := range resource.AllRefs(o.Spec) {
		if !at.Field.Dies {
			continue
		}
		if carrier := g.shelf(resource.Scope{Cloud: cloud, Kind: at.Field.Ref}).byID[at.Ref.ID]; carrier != nil {
			if remove := g.removal(cloud, carrier); remove != nil {
				return remove
			}
		}
	}
	return nil
}

// release is a survivor that must stop using an object before it is deleted.
type release struct {
	user   *node
	field  *resource.Field
	remove *Op
}

// orderDeletes puts each delete after whatever frees its object, and blocks it if nothing will.
func (g *graph) orderDeletes() {
	var releases []release
	unseen := map[resource.Scope]*standing{}
	for _, n := range g.nodes {
		if !n.dying() {
			continue
		}
		scope := n.key.Scope()
		if _, asked := unseen[scope]; !asked {
			unseen[scope] = g.unseenUsers(scope)
		}
		releases = append(releases, g.orderDelete(n)...)
		if why := g.collateral(n); why != nil {
			g.blocked[n.slot] = *why
		} else if unseen[scope] != nil {
			g.blocked[n.slot] = *unseen[scope]
		}
	}
	g.orderLastLosses()
	g.orderDrains()
	for remove := range g.early {
		g.hasten(remove)
	}
	for n, parts := range g.standsOn {
		for _, part := range parts {
			if g.early[g.deletes[n]] || n.returns() {
				g.lift[part.key] = true
			}
		}
	}
	for _, r := range releases {
		if g.early[r.remove] {
			r.remove.follow(g.letGo(r))
		} else {
			r.remove.follow(g.writes[r.user])
		}
	}
	g.orderSuccessors()
	g.orderUnfinished()
}

func (g *graph) orderDelete(n *node) (releases []release) {
	remove := g.deletes[n]
	var blockers []*resource.Object
	for _, u := range g.users(n.key.Cloud, n.object) {
		user := g.byObject[u.object]
		switch gone := g.removal(n.key.Cloud, u.object); {
		case user != nil && user.r == nil && user.isPart() && user.pinned && u.object.State != resource.Failed && gone != remove:
			blockers = append(blockers, u.object) // it must go first, and cannot yet
		case user != nil && user.isPart() && user.reason == ReasonPaused && gone == remove:
			blockers = append(blockers, u.object) // OpenStack would take it along, and it could not be put back
		case gone != nil && u.soft && refersTo(n.kind, n.object.Spec, gone.Object):
			// It goes with something that must outlast this object, as a borrowed address's association goes with a server's port.
		case gone != nil && g.outlasts(g.byObject[gone.Object], n):
		case gone != nil:
			if !u.soft || n.action != Replace || u.field == nil {
				remove.follow(gone)
			}
		case u.object.Incidental:
		case u.soft:
			if user != nil && n.action == Delete && slices.Contains(user.fields, u.field) {
				remove.follow(g.writes[user])
			}
		case user != nil && (user.action == Update || user.action == Adopt) && slices.Contains(user.fields, u.field) && !user.keeps(n.object):
			releases = append(releases, release{user, u.field, remove})
		default:
			if user != nil && user.r != nil && user.isPart() && !user.pinned {
				g.standsOn[n] = append(g.standsOn[n], user)
			}
			blockers = append(blockers, u.object)
		}
	}
	if len(blockers) > 0 {
		g.blocked[n.slot] = g.inUse(n, slices.Compact(blockers))
	}
	return releases
}

// outlasts reports whether a node's data or address is given up only after another's object has gone: that of the server or the
// balancer which is removed with it. If the cloud refuses to delete a locked server, putting the manifest back then restores all.
func (g *graph) outlasts(n, served *node) bool {
	if n == nil || n.action != Delete || n.tie == asDuplicate || !irreplaceable(n.kind, &n.marker) {
		return false
	}
	serves := served.r == nil && served.tie != asDuplicate && served.kind.Precious != "" && !served.kind.Data && addressField(served.kind) == nil
	return serves && g.unit(n.key, n.path) == g.unit(served.key, served.path)
}

func (g *graph) orderLastLosses() {
	units := map[resource.Key][]*node{}
	for _, m := range g.orphans {
		unit := g.unit(m.key, m.path)
		units[unit] = append(units[unit], g.bySlot[m.slot])
	}
	for _, unit := range units {
		for _, n := range unit {
			for _, served := range unit {
				switch {
				case !g.outlasts(n, served):
				case served.action == Delete:
					g.deletes[n].follow(g.deletes[served])
				case served.pinned && served.state != Ready:
					g.blocked[n.slot] = *served.awaited()
				}
			}
		}
	}
}

// returns reports whether something takes the place of the node's object.
func (n *node) returns() bool {
	same := n.from.bySlot[n.key]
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

// inUse is the standing of a delete that others block. If they only wait for a person, so does it.
func (g *graph) inUse(n *node, blockers []*resource.Object) standing {
	why := standing{Waiting, ReasonInUse, "it is in use by " + g.describeAll(n.key.Cloud, blockers)}
	for _, o := range blockers {
		if part := g.byObject[o]; part != nil && part.isPart() && part.reason == ReasonInUse {
			return part.standing // what keeps the part says more than the part does
		}
		if parents := g.parentsOf(n.key.Cloud, o); len(parents) > 0 {
			o = parents[0].object
		}
		user := g.byObject[o]
		switch {
		case user != nil && user.reason == ReasonRolling:
			return user.standing
		case user == nil || user.state != Held && user.state != Paused:
			why.state = Waiting
			return why
		}
		why.state = user.state
	}
	return why
}

// unseenUsers returns why objects of a kind cannot be deleted now: a listing of what might use them has failed.
func (g *graph) unseenUsers(scope resource.Scope) *standing {
	for _, other := range g.scopes {
		if s := g.shelves[other]; other.Cloud == scope.Cloud && s.Err != nil && !s.Unsupported && mayUse(s.kind.Spec, scope.Kind) {
			return new(s.unknown(other.Kind))
		}
	}
	return nil
}

func mayUse(spec reflect.Type, kind string) bool {
	return slices.ContainsFunc(resource.FieldsOf(spec), func(f *resource.Field) bool {
		inner := resource.Elem(f.Type)
		return !f.Parts && (f.Ref == kind || f.Ref == "" && inner.Kind() == reflect.Struct && mayUse(inner, kind))
	})
}

// collateral refuses a delete that would take along something that is meant to stay, or something that cannot be seen.
func (g *graph) collateral(n *node) *standing {
	for _, id := range n.object.Takes {
		o := g.find(n.key.Cloud, id)
		if o == nil {
			if why := g.anyUnknown(n.key.Cloud); why != nil {
				return why
			}
			continue
		}
		other := g.byObject[o]
		if other == nil && (n.action == Replace || n.isPart()) || other != nil && !other.dying() {
			why := &standing{Failed, ReasonInvalid, fmt.Sprintf("OpenStack would delete %s along with it; undo the change, or remove both from Git", g.describe(n.key.Cloud, o))}
			if other != nil && other.state == Held {
				why.state, why.reason = Held, ReasonInUse
			}
			return why
		}
	}
	return nil
}

// anyUnknown returns the standing that the first failed listing of a cloud gives, or nil.
func (g *graph) anyUnknown(cloud string) *standing {
	for _, scope := range g.scopes {
		if s := g.shelves[scope]; scope.Cloud == cloud && s.Err != nil && !s.Unsupported && !s.kind.Advisory {
			return new(s.unknown(scope.Kind))
		}
	}
	return nil
}

// hasten marks the deletes that an early one follows as early too.
func (g *graph) hasten(remove *Op) {
	for _, first := range remove.After {
		if first.Verb == OpDelete && !g.early[first] {
			g.early[first] = true
			g.hasten(first)
		}
	}
}

// letGo returns an update that only takes references to early deletes out of a survivor. Its real update cannot do that,
// as it may need what is made after them.
func (g *graph) letGo(r release) *Op {
	op := g.interim(r.user)
	for _, u := range g.users(r.user.key.Cloud, r.user.object) { // a part may stand on what it lets go of
		if part := g.byObject[u.object]; part != nil && part.isPart() && g.early[g.deletes[part]] {
			op.follow(g.deletes[part])
		}
	}
	op.lessen(resource.Without(op.Spec, r.field, func(id string) bool { return id == r.remove.Object.ID }))
	return op
}

// orderSuccessors keeps an old part until the new ones beside it are there, unless it is in something's way or was never ours.
func (g *graph) orderSuccessors() {
	for _, n := range g.nodes {
		if remove := g.deletes[n]; remove != nil && n.isPart() && n.parent != nil && !g.early[remove] && !n.isDrift {
			for _, other := range g.parts[n.root] {
				if other.kind == n.kind && other.parent == n.parent && other.action == Create && !other.drains() {
					remove.follow(g.writes[other])
				}
			}
		}
	}
}

// orderUnfinished finishes what is under way in an object before a part is taken off it, which the cloud may refuse until
// then. The object's own update cannot do that, as it may need what is made after the part has gone.
func (g *graph) orderUnfinished() {
	for _, n := range g.nodes {
		if remove := g.deletes[n]; remove != nil && n.isPart() && n.parent != nil && n.parent.action == Update && n.parent.unfinished() {
			finish := g.interim(n.parent)
			finish.Finishes = true
			remove.follow(finish)
		}
	}
}

// drains reports whether a part waits for a resource that this plan interrupts or makes, which may take long.
func (n *node) drains() bool {
	return n.unknown && drainable(n.kind)
}

func drainable(kind *resource.Kind) bool {
	return slices.ContainsFunc(kind.Fields(), func(f *resource.Field) bool { return f.Drains })
}

// orderDrains puts an update that interrupts a resource after the deletes of the parts that drain with it.
func (g *graph) orderDrains() {
	for _, n := range g.nodes {
		if n.action != Update || !n.disrupts() {
			continue
		}
		for _, u := range g.users(n.key.Cloud, n.object) {
			if user := g.byObject[u.object]; u.soft && user != nil && user.isPart() && g.deletes[user] != nil {
				g.writes[n].follow(g.deletes[user])
				g.early[g.deletes[user]] = true
			}
		}
	}
}
