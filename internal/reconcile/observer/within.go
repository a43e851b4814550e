package observer

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A kind with Def.ListedWithin shows some of its objects only to a request that says what they are in, as users may show only
// with their domain. This file works out which of those requests a pass needs.

// filtersWithin returns a filter for each lookup and each manifest that the listing has no object for. Each gives the name or the ID
// of what its object is in, where the manifests say that. Those for manifests have Own set.
func (o Observer) filtersWithin(scope resource.Scope, listing resource.Listing, desired []*resource.Resource, records resource.Records) []*resource.Filter {
	var filters []*resource.Filter
	kind, index := o.Kinds.Kind(scope.Kind), resource.NewIndex(o.Kinds, desired)
	field := kind.ListedWithin
	for _, f := range o.desiredFilters(scope, desired) {
		if key, related := f.Refs[field]; related {
			f = new(*f)
			f.Fields = map[string]string{field: o.nameOf(index, &resource.Ref{Key: key})}
		}
		filters = append(filters, f)
	}
	for _, r := range desired {
		if r.Key.Scope() != scope || r.Existing != nil {
			continue
		}
		for _, at := range kind.Refs(r.Spec) {
			if at.Top.Name == field {
				filters = append(filters, &resource.Filter{Name: o.nameIn(r), Own: true, Fields: map[string]string{field: o.nameOf(index, at.Ref)}})
			}
		}
	}
	byName := map[string][]*resource.Object{}
	for _, object := range listing.Objects {
		byName[object.Name] = append(byName[object.Name], object)
	}
	filters = slices.DeleteFunc(filters, func(f *resource.Filter) bool {
		return slices.ContainsFunc(byName[cmp.Or(f.Name, f.NameOrID)], func(object *resource.Object) bool { return f.Matches(kind, object) })
	})
	// These come last, since the others are likely to find them. A filter with no ID is not enough for what Git has dropped.
	for key, record := range records {
		if key.Scope() == scope && record.ID != "" {
			filters = append(filters, &resource.Filter{ID: record.ID})
		}
	}
	return filters
}

// nameOf returns the name or the ID that Git gives for what a reference stands for. It is empty if only the cloud can tell.
func (o Observer) nameOf(index *resource.Index, ref *resource.Ref) string {
	f := ref.Existing
	if r := index.Get(ref.Key); r != nil {
		if r.Existing == nil {
			return cmp.Or(r.Policy.AdoptID(), o.nameIn(r))
		}
		f = r.Existing
	}
	if f == nil {
		return ""
	}
	return cmp.Or(f.ID, f.NameOrID, f.Name)
}

// nameIn returns the name that a manifest gives its object.
func (o Observer) nameIn(r *resource.Resource) string {
	return cmp.Or(append(o.Kinds.Kind(r.Key.Kind).Texts(r.Spec, "name"), r.Key.Name)...)
}

// companionScopes returns the scopes that are listed beside those in which the owner has, or may have, objects.
func (o Observer) companionScopes(desired []*resource.Resource, records resource.Records, also []resource.Scope) (scopes []resource.Scope) {
	managed := RecordedScopes(records)
	for _, scope := range also {
		managed[scope] = true
	}
	for _, r := range desired {
		if r.Existing == nil {
			managed[r.Key.Scope()] = true
		}
	}
	for scope := range managed {
		if kind := o.Kinds.Kind(scope.Kind); kind != nil {
			for _, name := range kind.ListedBeside {
				scopes = append(scopes, resource.Scope{Cloud: scope.Cloud, Kind: name})
			}
		}
	}
	return scopes
}
