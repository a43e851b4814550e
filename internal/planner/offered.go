package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Some plain names need no manifest, as a flavor's does not, and are looked up. If another entry of the same cloud has a manifest of
// that name, only the cloud can tell which is meant. The lookup counts if the resource has it pinned, or if it finds another object
// than the manifest's. Otherwise the name stands for the manifest, and goes on doing so while the resource uses that one's object.

// bindOffered returns the resources with such names bound to their manifests, or nil if there are none.
func (p *planner) bindOffered() []*resource.Resource {
	if len(p.clouds) == 0 {
		return nil
	}
	var estate *resource.Estate
	for _, r := range p.Desired {
		m := p.desired[r.Key]
		if r.Existing != nil || m.kind.Ownership == resource.Virtual {
			continue
		}
		for i, at := range m.kind.Refs(r.Spec) {
			named := p.manifestsNamed(r.Key.Cloud, at.Field.Ref, at.Ref)
			if len(named) == 0 || !p.meansManifest(m, at, named) {
				continue
			}
			if estate == nil {
				estate = &resource.Estate{Resources: slices.Clone(p.Desired)}
			}
			if len(named) > 1 {
				estate.Block(r.Key, ambiguity(named))
				continue
			}
			edited := estate.Edit(r.Key)
			bindTo(m.kind.Refs(edited.Spec)[i].Ref, named[0].r)
			edited.After = slices.Concat(edited.After, p.offering(m.kind, edited, named[0].key))
		}
	}
	if estate == nil {
		return nil
	}
	return estate.Resources
}

// manifestsNamed returns the manifests of other entries that a plain name which is looked up may stand for.
func (p *planner) manifestsNamed(cloud, kind string, ref *resource.Ref) (named []*match) {
	if ref.Name == "" || ref.Existing == nil || !ref.Key.IsZero() {
		return nil
	}
	var unknown []*match
	for _, other := range p.clouds {
		m, login := p.desired[resource.Key{Cloud: other, Kind: kind, Name: ref.Name}], p.Snapshot.Projects[other]
		switch {
		case m == nil || other == cloud:
		case p.Snapshot.Projects[cloud].CanUse(login, m.kind):
			named = append(named, m)
		case login.ID == "" && !m.kind.PerUser:
			unknown = []*match{m}
		}
	}
	if len(named) == 0 {
		return unknown // an entry that did not log in may be another cloud, so it counts only if there is no better
	}
	return named
}

// meansManifest reports whether a reference of m stands for one of the manifests that have its name, and not for a lookup.
func (p *planner) meansManifest(m *match, at resource.RefAt, named []*match) bool {
	prior := m.prior()
	if prior == nil && m.record != nil && !m.record.Borrowed && m.kind.Ownership == resource.Part {
		prior = &m.record.Marker
	}
	if prior != nil && prior.Lookups[at.LookupHash()] != "" {
		return false
	}
	found, why := p.lookup(resource.Scope{Cloud: m.key.Cloud, Kind: at.Field.Ref}, p.askedBy(m.r, at.Ref.Existing))
	if why != nil && (why.cause == notFound || why.cause == notOffered) {
		return true
	}
	return slices.ContainsFunc(named, func(manifest *match) bool {
		if p.index(manifest.key.Scope()).Err != nil { // whatever it has now may be the manifest's, so it waits
			return prior != nil && !slices.Contains(m.r.Policy.IgnoreFields, at.Top.Name)
		}
		theirs := manifest.object
		if manifest.r.Existing != nil {
			theirs = view{p, manifest.key.Cloud}.borrowed(manifest)
		}
		if theirs != nil && (found != nil && theirs.ID == found.ID || m.object != nil && refersTo(m.kind, m.object.Spec, theirs)) {
			return true
		}
		return m.wasBound(at, manifest)
	})
}

// wasBound reports whether m's object was last given this very spec, with the reference bound to the manifest. It may have lost
// the manifest's object since, as a server does a flavor that is replaced.
func (m *match) wasBound(at resource.RefAt, manifest *match) bool {
	if m.prior() == nil || slices.Contains(m.r.Policy.IgnoreFields, at.Top.Name) {
		return false
	}
	spec := resource.Clone(m.r.Spec)
	for _, same := range m.kind.Refs(spec) {
		if same.Path == at.Path {
			bindTo(same.Ref, manifest.r)
		}
	}
	return m.prior().Digest == m.kind.Digest(spec, m.r.Policy.IgnoreFields)
}

func bindTo(ref *resource.Ref, manifest *resource.Resource) {
	ref.Key, ref.Existing = manifest.Key, nil
	if manifest.Existing.Picks() {
		ref.Existing = manifest.Existing
	}
}

// offering returns the resources that offer what r needs of a manifest, as the subnets of an external network do.
func (p *planner) offering(kind *resource.Kind, r *resource.Resource, manifest resource.Key) (keys []resource.Key) {
	about := func(link resource.Link) bool { return len(link.Of) == 1 && link.Of[0].Key == manifest }
	for _, need := range p.linksOfSpec(kind, r.Spec) {
		if !about(need) || need.Type != resource.LinkNeeds && need.Type != resource.LinkFollows {
			continue
		}
		offers := func(link resource.Link) bool {
			return link.Type == resource.LinkOffers && link.Name == need.Name && about(link)
		}
		for _, other := range p.Kinds {
			for _, offerer := range p.links.desired.Referrers(manifest, other.Name) {
				if offerer.Existing == nil && slices.ContainsFunc(p.linksOfSpec(other, offerer.Spec), offers) {
					keys = append(keys, offerer.Key)
				}
			}
		}
	}
	return keys
}

func ambiguity(named []*match) string {
	var clouds []string
	for _, m := range named {
		clouds = append(clouds, resource.CloudName(m.key.Cloud))
	}
	return fmt.Sprintf("%s each have %s; give them different names", strings.Join(clouds, " and "), resource.WithArticle(named[0].key.String()))
}
