package report

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// unlisted holds the kinds whose listings failed, each as a key with no name.
type unlisted []resource.Key

// hides reports whether the object that stands for a resource or a part was not listed.
func (u unlisted) hides(cloud, kind string) bool {
	return slices.Contains(u, primaryOf(resource.Key{Cloud: cloud, Kind: kind}))
}

// hidesAddresses reports whether a resource may answer at an address that the other listings do not show.
func (u unlisted) hidesAddresses(r *Resource) bool {
	answers := r.isHost() || r.Kind == portKind || r.Kind == balancerKind
	return answers && (u.hides(r.Cloud, portKind) || u.hides(r.Cloud, floatingIPKind))
}

// hidesSomeOf reports whether a resource had an object, or a machine with one, that was not listed.
func (u unlisted) hidesSomeOf(r Resource) bool {
	return r.ID != "" && u.hides(r.Cloud, r.Kind) ||
		slices.ContainsFunc(r.Parts, func(p Part) bool { return p.ID != "" && u.hides(r.Cloud, p.Kind) })
}

func (r Resource) fullKey() resource.Key {
	return resource.Key{Cloud: r.Cloud, Kind: r.Kind, Name: r.Name}
}

// addLastSeen adds to the resources of a plan what only an earlier status knows: what a failed listing hides, and what the manifest
// of a removed machine said. seen may be nil.
func addLastSeen(resources []Resource, plan *planner.Plan, seen *Status) []Resource {
	failed := unlisted(plan.Unlisted)
	if len(failed) == 0 && !slices.ContainsFunc(resources, func(r Resource) bool { return r.Removed }) {
		return resources
	}
	seen = cmp.Or(seen, &Status{Unread: true})
	earlier := make(map[resource.Key]*Resource, len(seen.Resources))
	for i := range seen.Resources {
		earlier[seen.Resources[i].fullKey()] = &seen.Resources[i]
	}
	for i := range resources {
		r := &resources[i]
		was := earlier[r.fullKey()]
		delete(earlier, r.fullKey())
		hidden := failed.hides(r.Cloud, r.Kind) || failed.hidesAddresses(r)
		r.Unread = hidden && (seen.Unread || was != nil && was.Unread)
		if was == nil {
			continue
		}
		r.keepFromManifest(was)
		if len(failed) > 0 {
			r.keepFromObjects(was, failed)
		}
	}
	// What has left Git is in a plan only if it was listed.
	for _, was := range earlier {
		if failed.hidesSomeOf(*was) {
			resources = append(resources, was.onlyLastSeen())
		}
	}
	slices.SortFunc(resources, func(a, b Resource) int { return compareKeys(a.fullKey(), b.fullKey()) })
	return resources
}

// keepFromManifest keeps the way to a host that has left Git.
func (r *Resource) keepFromManifest(was *Resource) {
	if !r.Removed || !r.isHost() || was.Removed && !was.LastManifest {
		return
	}
	r.LastManifest = true
	r.SSH = was.SSH
	r.Labels = was.Labels
	r.Cluster = was.Cluster
	r.Role = was.Role
}

// keepFromObjects fills in what the failed listings hide of a resource and its parts.
func (r *Resource) keepFromObjects(was *Resource, failed unlisted) {
	switch {
	case was.ID == "":
	case r.ID == "" && failed.hides(r.Cloud, r.Kind):
		r.Stale = true
		r.ID = was.ID
		r.Facts = was.Facts
		r.Addresses = was.Addresses
		r.Flavor = was.Flavor
		r.Image = was.Image
	case r.ID == was.ID:
		if failed.hidesAddresses(r) {
			r.Stale = true
			r.Addresses = was.Addresses
		}
		r.Flavor = r.earlierName("flavor", r.Flavor, was.Flavor, was)
		r.Image = r.earlierName("image", r.Image, was.Image, was)
	}
	parts := make(map[resource.Key]Part, len(was.Parts))
	for _, p := range was.Parts {
		parts[resource.Key{Kind: p.Kind, Name: p.Name}] = p
	}
	for i, p := range r.Parts {
		old := parts[resource.Key{Kind: p.Kind, Name: p.Name}]
		if p.ID == "" && old.ID != "" && failed.hides(r.Cloud, p.Kind) {
			r.Stale = true
			r.Parts[i].ID = old.ID
			r.Parts[i].Addresses = old.Addresses
			r.Parts[i].Facts = old.Facts
		}
	}
}

// earlierName returns the earlier name of what a fact refers to, if there is none now and the fact is the same.
func (r *Resource) earlierName(fact, name, earlier string, was *Resource) string {
	id, _ := r.Facts[fact].(string)
	earlierID, _ := was.Facts[fact].(string)
	if name == "" && id == earlierID {
		return earlier
	}
	return name
}

// onlyLastSeen returns a resource as it stands once neither Git nor a listing has it.
func (r Resource) onlyLastSeen() Resource {
	r.LastManifest = r.isHost() && (r.LastManifest || !r.Removed)
	r.Removed = true
	r.Stale = true
	r.Stuck = false
	r.Drift = nil
	r.State = planner.Waiting
	r.Reason = planner.ReasonUnknown
	r.Message = "it is shown as it was last seen, since its listing failed"
	return r
}
