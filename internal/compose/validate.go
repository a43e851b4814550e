package compose

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// addManifest checks a manifest by itself, and adds its own resource. One with no spec stands in for what the reader refused.
func (x *expansion) addManifest(m *resource.Manifest) {
	key, k := m.Key, x.kinds[m.Key.Kind]
	key = x.clouds.Key(key)
	unread := m.Spec == nil && m.Existing == nil
	if unread && (k == nil || key.Name == "" || k.Ownership == resource.Virtual && key.Kind != secretKindName) {
		x.unknownNames = true
	}
	if unread && (k == nil || key.Name == "") {
		return
	}
	if k == nil || k.Internal && m.Existing == nil && !unread {
		x.problems = append(x.problems, m.Problem("kind", "%q is not a kind of manifest", key.Kind))
		return
	}
	if first := x.manifests[key]; first != nil {
		x.problems = append(x.problems, m.Problem("metadata.name", "it is already defined at %s%s; remove or rename one of them", first.Position, first.Via))
		return
	}
	x.manifests[key] = m
	maps.Copy(x.deferred, m.Deferred)
	r := &resource.Resource{Key: key, Policy: resource.Clone(m.Policy), Spec: k.New(), Existing: resource.Clone(m.Existing), Revocable: m.Revocable}
	r.Labels = m.Labels
	r.NamedAfter = m.NamedAfter
	if !x.add(r) {
		return
	}
	if unread {
		r.Blocked, x.faulty[key] = "its manifest cannot be read", true
	}
	if !resource.IsName(key.Name) {
		x.fail(r, "metadata.name", "the name %q is not valid: %s; spec.name can be any text", key.Name, resource.NameRule)
	}
	if key.Cloud != "" && !x.clouds.Any && !slices.Contains(x.clouds.Extra, key.Cloud) {
		x.fail(r, "cloud", "cloud %q is not one that this host allows; pass --extra-cloud %s, or leave it out to use the default cloud", key.Cloud, key.Cloud)
	}
	x.checkPolicy(r, k)
	if m.Existing != nil && k.Ownership == resource.Virtual {
		x.fail(r, "kind", "%s is no object of the cloud, so it cannot be looked up", resource.WithArticle(k.Name))
		r.Existing = nil
	}
	if m.Existing == nil && m.Spec != nil && key.Kind != secretKindName {
		r.Spec = resource.Clone(m.Spec)
		for _, at := range resource.AllRefs(r.Spec) {
			at.Ref.Existing = resource.Clone(at.Ref.Existing)
		}
	}
	if r.Existing == nil {
		x.check(r)
		return
	}
	resource.SetProject(r.Spec, resource.Clone(resource.ProjectOf(m.Spec)))
	if resource.ProjectOf(r.Spec) != nil && r.Existing.Picks() {
		x.fail(r, "project", "a lookup that picks cannot have a project; give that project's ID in existing.owner")
	}
	for _, e := range append(resource.Check(r.Existing), k.CheckFilter(r.Existing)...) {
		x.fail(r, "existing."+e.Path, "%s", e.Message)
	}
}

func (x *expansion) checkPolicy(r *resource.Resource, k *resource.Kind) {
	p := &r.Policy
	for _, e := range resource.Check(new(p.Written())) {
		x.fail(r, "policy."+e.Path, "policy.%s", e.Message)
	}
	if p.AdoptID() == "" {
		p.Adopt = strings.ToLower(p.Adopt)
		if p.Adopt == "false" {
			p.Adopt = ""
		}
	}
	if id := p.AdoptID(); id != "" && (k.Name == "MachineGroup" || k.Name == "Cluster") {
		x.fail(r, "policy.adopt", "%s is many objects, so adopt cannot be one ID; use true to take them over by name", resource.WithArticle(k.Name))
	}
	x.checkIgnored(r, k)
	switch {
	case p.RenamedFrom == "":
	case !resource.IsName(p.RenamedFrom):
		x.fail(r, "policy.renamedFrom", "renamedFrom %q is not a valid name: %s", p.RenamedFrom, resource.NameRule)
	case p.RenamedFrom == r.Key.Name:
		x.fail(r, "policy.renamedFrom", "renamedFrom is the manifest's own name; give its previous one")
	default:
		r.Former = r.Key.Sibling(r.Key.Kind, p.RenamedFrom)
	}
}

// checkTakeovers refuses two resources that would end up with one object.
func (x *expansion) checkTakeovers() {
	renamed, adopted := map[resource.Key]*resource.Resource{}, map[resource.Key]*resource.Resource{}
	for _, r := range x.resources {
		if !r.Former.IsZero() && !x.faulty[r.Origin()] {
			if user := x.byKey[r.Former]; user != nil {
				x.fail(r, "policy.renamedFrom", "the former name %s is still in use by %s; remove that, or renamedFrom", r.Former, x.place(user))
			} else if first := renamed[r.Former]; first != nil {
				x.fail(r, "policy.renamedFrom", "%s is also renamed from %s; only one can take its place", x.place(first), r.Former)
			}
			renamed[r.Former] = r
		}
		if id := r.Policy.AdoptID(); id != "" {
			object := r.Key.Sibling(r.Key.Kind, id)
			if first := adopted[object]; first != nil && !x.faulty[r.Origin()] {
				x.fail(r, "policy.adopt", "%s also adopts %s; only one can own it", x.place(first), id)
			}
			adopted[object] = r
		}
	}
}
