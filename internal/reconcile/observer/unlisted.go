package observer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// addUnlisted adds to a cloud's listings the objects that they leave out and that something asks for, such as a hidden image
// that a manifest names by its ID, or that a server runs. The fresh listings were just read, and are changed in place. One of
// base that grows becomes a fresh one.
func (o Observer) addUnlisted(ctx context.Context, cloud string, include func(*resource.Kind) bool, fresh map[string]resource.Listing,
	base *resource.Snapshot, desired []*resource.Resource, records resource.Records,
) {
	finder, ok := o.Clouds[cloud].(resource.Finder)
	if !ok {
		return
	}
	for _, kind := range o.Kinds {
		scope := resource.Scope{Cloud: cloud, Kind: kind.Name}
		listing, isFresh := fresh[kind.Name]
		read := isFresh
		if !isFresh {
			listing, read = base.Listings[scope]
		}
		if !kind.PartlyListed || !include(kind) || !read || listing.Err != nil {
			continue
		}
		filters := o.desiredFilters(scope, desired)
		if kind.ListedWithin != "" {
			filters = o.filtersWithin(scope, listing, desired, records)
		}
		// What others' role assignments refer to would cost a request each, and only an export needs it.
		if isFresh && (kind.ListedWithin == "" || len(desired) == 0) {
			filters = append(filters, filtersInUse(scope, fresh, base, records)...)
		}
		fresh[kind.Name] = extend(ctx, finder, kind.Name, listing, filters)
	}
}

// desiredFilters returns the lookups in the resources that select objects of a scope.
func (o Observer) desiredFilters(scope resource.Scope, desired []*resource.Resource) (filters []*resource.Filter) {
	for _, r := range desired {
		kind := o.Kinds.Kind(r.Key.Kind)
		if r.Key.Cloud != scope.Cloud || kind.Ownership == resource.Virtual {
			continue
		}
		if r.Key.Kind == scope.Kind && r.Existing != nil {
			filters = append(filters, r.Existing)
		}
		for _, at := range kind.Refs(r.Spec) {
			if at.Field.Ref == scope.Kind && at.Ref.Existing != nil {
				filters = append(filters, at.Ref.Existing)
			}
		}
	}
	return filters
}

// filtersInUse returns a filter for each ID of a scope that a record has, or that an object of the project refers to.
func filtersInUse(scope resource.Scope, fresh map[string]resource.Listing, base *resource.Snapshot, records resource.Records) (filters []*resource.Filter) {
	for key, record := range records {
		if key.Scope() == scope && record.Borrowed {
			filters = append(filters, &resource.Filter{ID: record.ID})
		}
	}
	listings := slices.Collect(maps.Values(fresh))
	for other, listing := range base.Listings {
		if other.Cloud == scope.Cloud {
			listings = append(listings, listing)
		}
	}
	for _, listing := range listings {
		for _, object := range listing.Objects {
			if object.Foreign || object.Spec == nil {
				continue
			}
			for _, at := range resource.AllRefs(object.Spec) {
				if at.Field.Ref == scope.Kind {
					filters = append(filters, &resource.Filter{ID: at.Ref.ID})
				}
			}
		}
	}
	return filters
}

// extend returns the listing with what the filters find outside it. If that cannot be read, the listing has failed.
func extend(ctx context.Context, finder resource.Finder, kind string, listing resource.Listing, filters []*resource.Filter) resource.Listing {
	listed := make(map[string]bool, len(listing.Objects))
	for _, object := range listing.Objects {
		listed[object.ID] = true
	}
	filters = slices.DeleteFunc(filters, func(f *resource.Filter) bool { return listed[f.NameOrID+f.ID] })
	found, err := finder.Find(ctx, kind, filters)
	if err != nil {
		return resource.Listing{Err: fmt.Errorf("the search for what its listing leaves out failed: %w", err)}
	}
	found = slices.DeleteFunc(found, func(object *resource.Object) bool { return listed[object.ID] })
	listing.Objects = append(slices.Clip(listing.Objects), found...)
	return listing
}
