package planner

import "github.com/osgitops/osgitops/internal/resource"

// Two repositories can be given one owner name by mistake. If both have a Volume/data, both take one volume for theirs, and
// the first to drop it would delete the other's. So for what holds data or an address, the marker says which repository made
// the object, and the record says whether this installation made it or only found it.

// source is what the marker of a new object of a kind says of the repository.
func (p *planner) source(kind *resource.Kind) string {
	if !kind.Loss.Any() || !resource.SourceFits(p.Owner) {
		return ""
	}
	return p.Guards.Source
}

// sourceFor is what the marker of a resource's present object must say. That differs from what it says when the repository
// has moved, and when a second one finds the object: the mark that it leaves is how the first one learns of it.
func (p *planner) sourceFor(m *match) string {
	prior, own := m.prior(), p.source(m.kind)
	switch {
	case m.r.Existing != nil:
		return ""
	case prior == nil || m.method == byPolicy:
		return own
	case own == "" || prior.Source == "" || prior.Source == own:
		return prior.Source
	case p.found(m) || prior.Source == resource.SeveralSources:
		return resource.SeveralSources
	}
	return own // this installation made it, and its repository or its folder has moved since
}

// found reports whether nothing shows that this installation, or an earlier one for the same repository, made an object.
func (p *planner) found(m *match) bool {
	prior := m.prior()
	switch {
	case !m.kind.Loss.Any() || prior == nil:
		return false
	case prior.Source != "" && prior.Source == p.Guards.Source:
		return false
	}
	if !m.recorded() || m.record.Found {
		return true
	}
	return prior.Source != m.record.Marker.Source && prior.Source != resource.SeveralSources // another has put its name on it
}

const claimedTwice = "two repositories with this owner name both have it, so the other may be using it"

// whyNotSurelyOurs says why deleting an object may take it from another installation, if it may.
func (p *planner) whyNotSurelyOurs(m *match) string {
	switch {
	case m.prior().Source == resource.SeveralSources:
		return claimedTwice
	case p.found(m) && m.prior().Group == "": // a pool gives up addresses in its ordinary work
		return "it was made before this state file knew it, so another installation with the same owner name may be using it"
	}
	return ""
}
