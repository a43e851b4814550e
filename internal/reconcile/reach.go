package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// An admin can see every project, and a pass lists only those in its reach: the projects that manifests name, those that this
// owner has made, and those in which it still has an object. The state keeps the last of these, since their manifests may be gone.

// reachValue names the state's lists of project IDs, one for each cloud.
const reachValue = "reach"

func (r *Reconciler) storedReach() map[string][]string {
	var reach map[string][]string
	r.Store.Value(reachValue, &reach)
	return reach
}

// observe returns the snapshot with all the listings that a request needs.
func (r *Reconciler) observe(ctx context.Context, snapshot *resource.Snapshot, req *Request, records resource.Records) *resource.Snapshot {
	also := append(r.orphanScopes(req, records), r.scopesForRules(req, records)...)
	snapshot = r.WithProjects(ctx, snapshot, req.Desired, records, also...)
	stored := r.storedReach()
	for cloud := range r.Clouds {
		snapshot = r.Widened(snapshot, cloud, slices.Concat(stored[cloud], r.namedProjects(snapshot, cloud, req.Desired, records)))
	}
	return r.Complete(ctx, snapshot, req.Desired, records, also...)
}

// namedProjects returns the IDs of a cloud's projects that are this owner's, or that a resource may stand for or refer to.
func (r *Reconciler) namedProjects(snapshot *resource.Snapshot, cloud string, desired []*resource.Resource, records resource.Records) (ids []string) {
	scope := resource.Scope{Cloud: cloud, Kind: resource.ProjectKind}
	projects := snapshot.Listings[scope].Objects
	if len(projects) == 0 {
		return nil
	}
	kind := r.Kinds.Kind(scope.Kind)
	filters := r.projectFilters(scope, desired, records)
	for _, project := range projects {
		selects := func(filter *resource.Filter) bool { return filter.Matches(kind, project) }
		if r.owns(project) || slices.ContainsFunc(filters, selects) {
			ids = append(ids, project.ID)
		}
	}
	return ids
}

func (r *Reconciler) owns(o *resource.Object) bool {
	return o.Marker != nil && o.Marker.Owner == r.Owner
}

// projectFilters returns a filter for each way in which the resources and their records name a project.
func (r *Reconciler) projectFilters(scope resource.Scope, desired []*resource.Resource, records resource.Records) (filters []*resource.Filter) {
	named := map[resource.Key]bool{} // a Project manifest can be in another entry
	for _, wanted := range desired {
		ref := resource.ProjectOf(wanted.Spec)
		if ref == nil || wanted.Key.Cloud != scope.Cloud {
			continue
		}
		named[ref.Key] = true
		if ref.Existing != nil {
			filters = append(filters, ref.Existing)
		}
	}
	for _, wanted := range desired {
		if wanted.Key.Scope() != scope && !named[wanted.Key] {
			continue
		}
		if record := records[wanted.Key]; record != nil && record.ID != "" {
			filters = append(filters, &resource.Filter{ID: record.ID})
		}
		names := r.Kinds.Kind(scope.Kind).Texts(wanted.Spec, "name")
		switch {
		case wanted.Existing != nil:
			filters = append(filters, wanted.Existing)
		case wanted.Policy.AdoptID() != "":
			filters = append(filters, &resource.Filter{ID: wanted.Policy.AdoptID()})
		case len(names) > 0:
			filters = append(filters, &resource.Filter{Name: names[0]})
		default:
			filters = append(filters, &resource.Filter{Name: wanted.Key.Name})
		}
	}
	return filters
}

// saveReach stores the projects that the next pass must list, whatever its manifests are. It must run before a plan's first write.
func (r *Reconciler) saveReach(req *Request, snapshot *resource.Snapshot) error {
	records := r.Store.Records()
	stored := r.storedReach()
	reach := maps.Clone(stored) // a cloud that the host has dropped may come back
	if reach == nil {
		reach = map[string][]string{}
	}
	for cloud := range r.Clouds {
		reach[cloud] = snapshot.Reach[cloud]
		if inUse, known := r.projectsInUse(snapshot, cloud); known && !hasWriteUnderWay(records) {
			named := r.namedProjects(snapshot, cloud, req.Desired, records)
			reach[cloud] = slices.DeleteFunc(slices.Clone(reach[cloud]), func(id string) bool { return !inUse[id] && !slices.Contains(named, id) })
		}
		if len(reach[cloud]) == 0 {
			delete(reach, cloud)
		}
	}
	if maps.EqualFunc(reach, stored, slices.Equal) {
		return nil
	}
	return r.Store.SetValue(reachValue, reach)
}

// projectsInUse returns the projects in which this owner has an object, and whether the snapshot shows them all.
func (r *Reconciler) projectsInUse(snapshot *resource.Snapshot, cloud string) (inUse map[string]bool, known bool) {
	if len(snapshot.Reach[cloud]) == 0 {
		return nil, true
	}
	recorded := map[string]bool{}
	for _, record := range r.Store.Records() {
		recorded[record.ID] = true
	}
	inUse = map[string]bool{}
	for scope, listing := range snapshot.Listings {
		if scope.Cloud != cloud {
			continue
		}
		if listing.Err != nil && !listing.Unsupported {
			return nil, false
		}
		for _, o := range listing.Objects {
			inUse[o.Project] = inUse[o.Project] || r.owns(o) || recorded[o.ID]
		}
	}
	return inUse, true
}

// hasWriteUnderWay reports whether an object may be about to appear, or to be put back.
func hasWriteUnderWay(records resource.Records) bool {
	for _, record := range records {
		if record.Intent == resource.Creating || record.Successor != nil || record.Undo != nil || !record.UnseenSince.IsZero() {
			return true
		}
	}
	return false
}
