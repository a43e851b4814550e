package export

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// project is what the cloud has, and what has been decided not to express of it.
type project struct {
	kinds resource.Catalog
	// snapshot has every object that may be exported as the owner's or as nobody's.
	snapshot *resource.Snapshot
	owner    string
	// selection is nil if the whole project is exported. reserved are the names that the owner has given to objects outside it.
	selection *Selection
	reserved  map[resource.Key]bool
	// ownerHasMore says that the owner has objects outside the selection.
	ownerHasMore bool

	byID      map[resource.Key]*resource.Object
	providers map[string][]*resource.Object

	// leftOut are the objects that get no manifest, and ignored the fields that are left alone, with their values or without.
	leftOut map[*resource.Object]bool
	ignored map[*resource.Object]map[string]bool
	notes   []note
}

// newProject orders the objects oldest first, so that the first of two namesakes keeps the name.
func newProject(kinds resource.Catalog, snapshot *resource.Snapshot, owner string, selection *Selection) *project {
	p := &project{
		kinds: kinds, snapshot: snapshot, owner: owner, byID: map[resource.Key]*resource.Object{}, providers: map[string][]*resource.Object{},
		leftOut: map[*resource.Object]bool{}, ignored: map[*resource.Object]map[string]bool{},
		selection: selection, reserved: map[resource.Key]bool{},
	}
	for _, k := range kinds {
		scope := resource.Scope{Kind: k.Name}
		listing, read := snapshot.Listings[scope]
		if !read {
			continue
		}
		if listing.Err != nil && !k.Internal {
			p.notes = append(p.notes, note{subject: k.Name, text: "cannot be listed: " + listing.Err.Error()})
		}
		objects := slices.SortedFunc(slices.Values(listing.Objects), func(a, b *resource.Object) int {
			return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
		})
		listing.Objects = slices.CompactFunc(objects, func(a, b *resource.Object) bool { return a.ID == b.ID })
		for i, o := range listing.Objects {
			if selection.excludes(o) {
				o = p.withOtherOwner(o, owner)
			} else if owner == "" {
				o = p.withFirstOwner(o)
			}
			listing.Objects[i], p.byID[resource.Key{Kind: k.Name, Name: o.ID}] = o, o
			for _, name := range resource.Subjects(o.Links, resource.LinkOffers) {
				p.providers[name] = append(p.providers[name], o)
			}
		}
		snapshot.Listings[scope] = listing
	}
	if selection != nil {
		p.notes = append(p.notes, selection.notes...)
	}
	// The trial plan needs an owner, and where nothing is marked any will do.
	p.owner = cmp.Or(p.owner, "export")
	for _, k := range kinds {
		for _, o := range p.Objects(k.Name) {
			p.screen(k, o)
		}
	}
	return p
}

// withFirstOwner returns a marked object as if the first owner that was found had it, so that one plan can try them all.
func (p *project) withFirstOwner(o *resource.Object) *resource.Object {
	if o.Marker == nil || o.Marker.Version > resource.MarkerVersion {
		return o
	}
	object, marker := *o, *o.Marker
	p.notes = append(p.notes, note{object: &object, text: fmt.Sprintf("the owner %q has it, and no other can apply its manifest in this project", marker.Owner)})
	p.owner = cmp.Or(p.owner, marker.Owner)
	object.Marker, marker.Owner = &marker, p.owner
	return &object
}

// withOtherOwner returns a marked object that is not selected as if another owner had it, or the trial plan would delete it.
func (p *project) withOtherOwner(o *resource.Object, owner string) *resource.Object {
	if o.Marker == nil {
		return o
	}
	if o.Marker.Owner == owner {
		p.ownerHasMore = p.ownerHasMore || !o.Foreign
		p.reserved[resource.Key{Kind: o.Kind, Name: o.Marker.Key.Name}] = true
		for _, whole := range o.Marker.Path {
			p.reserved[resource.Key{Kind: o.Kind, Name: whole.Name}] = true
		}
	}
	object, marker := *o, *o.Marker
	object.Marker, marker.Owner = &marker, marker.Owner+" (not selected)"
	return &object
}

// isOthers reports whether an object is no business of the export's, so that it is left out with no note.
func (p *project) isOthers(k *resource.Kind, o *resource.Object) bool {
	if p.selection != nil {
		return p.selection.excludes(o)
	}
	return o.Foreign || k.CloudWide || o.Marker == nil && (o.Incidental || k.AdminOnly || len(p.providers[o.ID]) > 0)
}

// screen leaves an object out unless it is selected or the project's own, and can be adopted now.
func (p *project) screen(k *resource.Kind, o *resource.Object) {
	switch {
	case k.Ownership == resource.Part:
	case p.isOthers(k, o):
		p.leftOut[o] = true
	case k.Ownership == resource.ReadOnly:
		p.leaveOut(o, "no manifest describes a "+resource.Lower(k.Name))
	case o.Marker != nil && (o.Marker.Owner != p.owner || o.Marker.Version > resource.MarkerVersion):
		p.leaveOut(o, fmt.Sprintf("the owner %q has it", o.Marker.Owner))
	case o.Marker == nil && (o.State != resource.Ready || k.Health(o.Spec, o).Unfinished != ""):
		p.leaveOut(o, "it cannot be adopted while OpenStack has it as "+o.Status)
	}
}

func (p *project) leaveOut(o *resource.Object, why string) {
	p.leftOut[o] = true
	p.notes = append(p.notes, note{object: o, text: "left out: " + why})
}

// Project implements resource.Drafts.
func (p *project) Project() resource.Project { return p.snapshot.Projects[""] }

// Objects implements resource.Drafts.
func (p *project) Objects(kind string) []*resource.Object {
	return p.snapshot.Listings[resource.Scope{Kind: kind}].Objects
}

// Object implements resource.Drafts.
func (p *project) Object(kind, id string) *resource.Object {
	return p.byID[resource.Key{Kind: kind, Name: id}]
}

// Providers implements resource.Drafts.
func (p *project) Providers(name string) []*resource.Object { return p.providers[name] }

// whole returns the object that a part is shown under, which may be nil, or else the object itself.
func (p *project) whole(o *resource.Object) *resource.Object {
	if o != nil {
		for _, at := range resource.AllRefs(o.Spec) {
			if at.Field.Parent {
				return p.whole(p.Object(at.Field.Ref, at.Ref.ID))
			}
		}
	}
	return o
}
