package reconcile

import (
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// A kind that is listed on demand costs a repository which does not use it no request. But an object whose manifest is gone, and
// whose record was lost with the state, is named by nothing. So such kinds are also listed when there is no state and when all is
// to be deleted, and from then on for as long as they show such an object.

// orphansValue names the state's list of the scopes that are listed for this reason.
const orphansValue = "orphans"

// orphanScopes returns the on-demand scopes that may hold objects of this owner which nothing names.
func (r *Reconciler) orphanScopes(req *Request, records resource.Records) (scopes []resource.Scope) {
	if len(records) > 0 && len(req.Desired) > 0 {
		r.Store.Value(orphansValue, &scopes)
		return scopes
	}
	for _, kind := range r.Kinds {
		if !kind.OnDemand || kind.AdminOnly || kind.Ownership != resource.Marked && kind.Ownership != resource.Part {
			continue
		}
		if kind.ListedByParent { // without a manifest or a record, such a part is left alone or goes with its parent
			continue
		}
		for _, cloud := range slices.Sorted(maps.Keys(r.Clouds)) {
			scopes = append(scopes, resource.Scope{Cloud: cloud, Kind: kind.Name})
		}
	}
	return scopes
}

// saveOrphanScopes keeps those that still have an orphan, or could not be listed. It must run before the plan's records are stored.
func (r *Reconciler) saveOrphanScopes(req *Request, plan *planner.Plan, snapshot *resource.Snapshot) error {
	scopes := r.orphanScopes(req, r.Store.Records())
	if len(scopes) == 0 {
		return nil
	}
	return r.Store.SetValue(orphansValue, slices.DeleteFunc(scopes, func(scope resource.Scope) bool {
		orphan := func(s *planner.ResourceStatus) bool { return s.Removed && s.Key.Scope() == scope }
		listing := snapshot.Listings[scope]
		return (listing.Err == nil || listing.Unsupported) && !slices.ContainsFunc(plan.Statuses, orphan)
	}))
}

// scopesForRules returns the on-demand scopes that tell the host's rules the names of what a removed object uses, such as its flavor.
func (r *Reconciler) scopesForRules(req *Request, records resource.Records) (scopes []resource.Scope) {
	if req.Guards.Rules == nil {
		return nil
	}
	wanted := make(map[resource.Key]bool, len(req.Desired))
	for _, each := range req.Desired {
		wanted[each.Key] = true
	}
	for key, record := range records {
		kind := r.Kinds.Kind(key.Kind)
		if wanted[key] || record.Borrowed || kind == nil {
			continue
		}
		for _, f := range kind.Fields() {
			scope := resource.Scope{Cloud: key.Cloud, Kind: f.Ref}
			if used := r.Kinds.Kind(f.Ref); used != nil && used.OnDemand && used.Offered != nil && !slices.Contains(scopes, scope) {
				scopes = append(scopes, scope)
			}
		}
	}
	return scopes
}
