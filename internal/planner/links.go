package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// subject is what objects of one cloud point at: an object's ID, or what a link is about.
type subject struct{ cloud, name string }

// linkCache holds what is worked out from links on first use.
type linkCache struct {
	desired  *resource.Index
	byObject map[*resource.Object][]resource.Link
	uses     map[subject][]use
	offered  map[subject]bool
}

func (p *planner) linksOfSpec(kind *resource.Kind, spec any) []resource.Link {
	if p.links.desired == nil {
		p.links.desired = resource.NewIndex(p.Kinds, p.Desired)
		p.links.byObject = map[*resource.Object][]resource.Link{}
	}
	return kind.Links(spec, p.links.desired)
}

// linksOf returns an object's links: those of its spec, and those that its driver read.
func (p *planner) linksOf(cloud string, o *resource.Object) []resource.Link {
	links, known := p.links.byObject[o]
	if !known {
		links = slices.Concat(p.linksOfSpec(p.kinds[o.Kind], p.linked(cloud, o)), o.Links)
		p.links.byObject[o] = links
	}
	return links
}

// strength is how firmly one object depends on another.
type strength int

const (
	// required is a reference or a need: the cloud refuses to delete what is used.
	required strength = iota
	// loose is a reference whose target can be deleted all the same, as a server's image can.
	loose
	// ordering is a link that only puts two deletes in order.
	ordering
)

// use is one object's dependency on another.
type use struct {
	object   *resource.Object
	strength strength
	// field holds the reference, if the use is one. Otherwise it is the link.
	field *resource.Field
	link  resource.Link
}

// users returns the uses of an object.
func (p *planner) users(cloud string, o *resource.Object) []use {
	if p.links.uses == nil {
		p.indexUses()
	}
	uses := slices.Clone(p.links.uses[p.subject(cloud, o.ID)])
	for _, offer := range resource.OfType(p.linksOf(cloud, o), resource.LinkOffers) {
		for _, u := range p.links.uses[p.subject(cloud, offer.Subject())] {
			if offer.Overlaps(u.link) {
				uses = append(uses, u)
			}
		}
	}
	return slices.DeleteFunc(uses, func(u use) bool { return u.object == o })
}

func (p *planner) indexUses() {
	uses := map[subject][]use{}
	seen := map[subject]bool{}
	for _, scope := range p.scopes {
		add := func(name string, u use) {
			uses[p.subject(scope.Cloud, name)] = append(uses[p.subject(scope.Cloud, name)], u)
		}
		for _, o := range p.indexes[scope].Objects {
			if len(p.peers(scope)) > 1 { // several may list it, and it counts once
				o = p.object(scope.Cloud, scope.Kind, o.ID)
				once := p.subject(scope.Cloud, o.Kind+" "+o.ID)
				if seen[once] {
					continue
				}
				seen[once] = true
			}
			for _, at := range p.kinds[o.Kind].Refs(o.Spec) {
				u := use{object: o, field: at.Top}
				if at.Field.Loose {
					u.strength = loose
				}
				add(at.Ref.ID, u)
			}
			for _, link := range resource.OfType(p.linksOf(scope.Cloud, o), resource.LinkNeeds) {
				add(link.Subject(), use{object: o, strength: required, link: link})
			}
			for _, link := range resource.OfType(p.linksOf(scope.Cloud, o), resource.LinkFollows) {
				add(link.Subject(), use{object: o, strength: ordering, link: link})
			}
		}
	}
	p.links.uses = uses
}

// isCleanedUp reports whether a service made an object for itself, and can be expected to remove it.
func (p *planner) isCleanedUp(cloud string, o *resource.Object) bool {
	if !o.Incidental || len(o.Serves) == 0 {
		return o.Incidental || o.ComesWithProject
	}
	if p.links.offered == nil {
		p.indexOffers()
	}
	return slices.ContainsFunc(o.Serves, func(name string) bool { return p.links.offered[p.subject(cloud, name)] })
}

func (p *planner) indexOffers() {
	p.links.offered = map[subject]bool{}
	for _, scope := range p.scopes {
		for _, o := range p.indexes[scope].Objects {
			for _, name := range resource.Subjects(p.linksOf(scope.Cloud, o), resource.LinkOffers) {
				p.links.offered[p.subject(scope.Cloud, name)] = true
			}
		}
	}
}

// claimsAmong returns the links by which an object of a kind holds something itself, and not through a part.
func claimsAmong(kind *resource.Kind, links []resource.Link) []resource.Link {
	return slices.DeleteFunc(resource.OfType(links, resource.LinkHolds), func(link resource.Link) bool {
		return link.Field != "" && kind.Field(link.Field).Parts
	})
}

// plannedClaims are those that the node's object has once its step is done.
func (n *node) plannedClaims() []resource.Link {
	return claimsAmong(n.kind, n.draft.planner.linksOfSpec(n.kind, n.outcome()))
}

func (p *planner) claimsOf(cloud string, o *resource.Object) []resource.Link {
	return claimsAmong(p.kinds[o.Kind], p.linksOf(cloud, o))
}

// conflicts reports whether a claim cannot be had beside some others.
func conflicts(claim resource.Link, others []resource.Link) bool {
	return slices.ContainsFunc(others, func(other resource.Link) bool { return other.Subject() == claim.Subject() && other.Overlaps(claim) })
}
