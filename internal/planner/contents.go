package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// This file has the rules for deleting an object that others are in, such as a project.

// whyNotEmpty returns why an object that encloses others cannot be deleted. While its contents have not been read, the plan asks
// for them, and is then made again. If it can be deleted, its step is told what could not be checked.
func (g *orderer) whyNotEmpty(n *node) *status {
	if !n.object.Encloses {
		return nil
	}
	if g.planner.isLoggedInWith(n.object) {
		return new(invalid.because(fmt.Sprintf("osgitops is logged in with this %s, and never deletes it; "+
			"to let go of it, first apply its manifest with policy.onDelete: keep", resource.Lower(n.kind.Name))))
	}
	enclosure := resource.ObjectID{Scope: n.key.Scope(), ID: n.object.ID}
	contents, read := g.planner.Snapshot.Contents[enclosure]
	if !read {
		if !slices.Contains(g.planner.unreadContents, enclosure) {
			g.planner.unreadContents = append(g.planner.unreadContents, enclosure)
		}
		return new(unknownListing.because("what is in it has not been read"))
	}
	strangers := slices.DeleteFunc(slices.Clone(contents.Occupants), func(o resource.Occupant) bool { return g.accountsFor(n.key.Cloud, o) })
	switch {
	case len(strangers) > 0:
		return new(inUse.because(resource.StillHas(strangers)))
	case contents.Err != nil:
		return new(unknownListing.because(fmt.Sprintf("cannot tell whether it is empty: %v", contents.Err)))
	}
	if len(contents.Unseen) > 0 {
		n.why += "; not checked, as an admin cannot look there: " + strings.Join(contents.Unseen, ", ")
	}
	if n.hold == "" {
		n.hold = contents.WhyConfirm
	}
	return nil
}

// accountsFor reports whether the order of deletes already deals with an occupant, which refers to what it is in.
func (g *orderer) accountsFor(cloud string, occupant resource.Occupant) bool {
	o := g.planner.find(cloud, occupant.ID)
	return o != nil && (g.planner.owners[o] != nil || g.planner.isCleanedUp(cloud, o))
}

// isLoggedInWith reports whether the credentials of any cloud rest on an object.
func (p *planner) isLoggedInWith(o *resource.Object) bool {
	return slices.ContainsFunc(view{planner: p}.Logins(), func(login resource.Project) bool { return login.RestsOn(o.ID) })
}

// keptForProjects pins what has left Git with a project that cannot go yet: what is in it or refers to it, and what those refer to.
// Its servers then keep their networks, and its users can still log in and empty it.
func (d *draft) keptForProjects() pins {
	k := keeper{draft: d, pins: pins{}, seen: map[*resource.Object]bool{}}
	for _, m := range d.planner.orphans {
		n := d.bySlot[m.slot]
		if n.kind.Name == resource.ProjectKind && n.method != asDuplicate && n.pinned && n.cause != none {
			k.keepUsers(n.key.Cloud, n.object, *n.awaited())
		}
	}
	for key, record := range d.planner.Records {
		if key.Kind != resource.ProjectKind || record.ID == "" || record.Borrowed || d.planner.desired[key] != nil {
			continue
		}
		if s := d.planner.indexes[key.Scope()]; s != nil && s.Err != nil {
			k.keepUsers(key.Cloud, &resource.Object{Kind: key.Kind, ID: record.ID, Spec: s.kind.New()}, s.unknown(key.Kind))
		}
	}
	return k.pins
}

// keeper collects the pins of keptForProjects.
type keeper struct {
	draft *draft
	pins  pins
	seen  map[*resource.Object]bool
}

func (k keeper) keepUsers(cloud string, project *resource.Object, why status) {
	for _, u := range k.draft.planner.users(cloud, project) {
		k.keep(cloud, u.object, why)
	}
}

// keep pins the delete of an object, of its parts, and of whatever those refer to.
func (k keeper) keep(cloud string, o *resource.Object, why status) {
	if o == nil || k.seen[o] || !k.hasLeftGit(o) {
		return
	}
	k.seen[o] = true
	p := k.draft.planner
	if n := k.draft.byObject[o]; n != nil && n.action == Delete {
		k.pins[n.slot] = why
	}
	for _, at := range resource.AllRefs(o.Spec) {
		k.keep(cloud, p.target(cloud, at), why)
	}
	for _, u := range p.users(cloud, o) {
		if parents := p.parentsOf(cloud, u.object); len(parents) > 0 && parents[0].object == o {
			k.keep(cloud, u.object, why)
		}
	}
}

// hasLeftGit reports whether an object may have been removed with a project. Another project has its own turn.
func (k keeper) hasLeftGit(o *resource.Object) bool {
	n := k.draft.byObject[o]
	if n == nil { // a part that dies with its parent has no node
		return k.draft.planner.kinds[o.Kind].Ownership == resource.Part
	}
	replaced := !n.isPart() && k.draft.planner.desired[n.key] != nil
	return n.r == nil && o.Kind != resource.ProjectKind && !n.isDrift && n.method != asDuplicate && !replaced
}
