package planner

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A manifest that adopts one object, under a name that the owner has given to another, was written for some other estate.
// That happens when two exports have the same names, and each is applied as all that the owner has.

// refuseContradiction makes a resource an error if it has one object and its policy names another that exists.
func (p *planner) refuseContradiction(m *match) {
	id := m.r.Policy.AdoptID()
	if id == "" || m.object == nil || m.object.ID == id || m.method == byName {
		return
	}
	s := p.index(m.key.Scope())
	named := s.byID[id]
	if named == nil || p.isPredecessor(m, s, named) {
		return
	}
	m.fail("it is already %s, but policy.adopt names %s; to have both, give this manifest another name and apply the folder "+
		"that holds all of this owner's manifests; to have only the first, take adopt out", m.object.ID, id)
	m.object = nil // it stays among the owners, and so is no orphan
	if p.owners[named] == nil {
		p.disputed[named] = m.key
	}
	if p.contradicted.IsZero() {
		p.contradicted = m.key
	}
}

// isPredecessor reports whether an object is the resource's too, as the old one is in the middle of a replacement.
func (p *planner) isPredecessor(m *match, s *index, o *resource.Object) bool {
	return slices.ContainsFunc([]resource.Key{m.key, p.former(m)}, func(key resource.Key) bool {
		return !key.IsZero() && (slices.Contains(s.marked[key.Name], o) || p.Records[spareSlot(key, o)] != nil)
	})
}

// holdBesideContradictions holds every deletion and replacement while the manifests may be the wrong ones for this owner.
func (c *holdFinder) holdBesideContradictions() {
	if c.planner.contradicted.IsZero() {
		return
	}
	why := fmt.Sprintf("%s adopts another object than the one it has, so this may not be the folder with all of this owner's manifests",
		c.planner.contradicted)
	for _, r := range c.removals {
		c.hold(r.slot, why, false)
	}
	for _, n := range c.nodes {
		if n.isDeleted() && !n.isPart() {
			c.hold(n.slot, why, false)
		}
	}
}

// whyDisputed says which resource names an orphan that it cannot have.
func (p *planner) whyDisputed(o *resource.Object) string {
	claimant, field := p.disputed[o], "renamedFrom"
	if p.desired[claimant].r.Policy.AdoptID() == o.ID {
		field = "adopt"
	}
	return fmt.Sprintf("%s names it in policy.%s, and cannot take it over", claimant, field)
}
