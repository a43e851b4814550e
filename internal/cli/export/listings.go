package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
)

// observeAndSelect returns the listings, and the selection if there is one.
func observeAndSelect(ctx context.Context, from observer.Observer, o Options) (*resource.Snapshot, *Selection, error) {
	if o.AllProjects {
		return observeCloud(ctx, from)
	}
	snapshot, err := observe(ctx, from)
	if err != nil || o.Select == nil {
		return snapshot, nil, err
	}
	selection, err := o.Select(snapshot)
	return snapshot, selection, err
}

// observe lists every kind that a project can have, and then those that its objects refer to.
func observe(ctx context.Context, from observer.Observer) (*resource.Snapshot, error) {
	snapshot, err := from.Login(ctx)
	if err != nil {
		return nil, err
	}
	var writable []resource.Scope
	for _, k := range from.Kinds {
		if (!k.Internal || k.Ownership == resource.Part) && !k.AdminOnly && !k.CloudWide {
			writable = append(writable, resource.Scope{Kind: k.Name})
		}
	}
	return withReferents(ctx, from, from.Complete(ctx, snapshot, nil, nil, writable...))
}

// withReferents adds the listings of the kinds that a snapshot's objects refer to. It is an error if any listing has failed.
func withReferents(ctx context.Context, from observer.Observer, snapshot *resource.Snapshot) (*resource.Snapshot, error) {
	var named []*resource.Resource
	for _, listing := range snapshot.Listings {
		for _, o := range listing.Objects {
			named = append(named, &resource.Resource{Key: resource.Key{Kind: o.Kind}, Spec: o.Spec})
		}
	}
	// These are no manifests, so a listing that is withheld stays a note, and the export goes on without it.
	referredTo := slices.Collect(maps.Keys(from.NamedScopes(named)))
	snapshot = from.Complete(ctx, snapshot, nil, nil, referredTo...)
	failed := map[string]error{}
	for scope, listing := range snapshot.Listings {
		if listing.Err != nil && !listing.Unsupported {
			failed[scope.Kind] = listing.Err
		}
	}
	if len(failed) > 0 {
		kind := slices.Min(slices.Collect(maps.Keys(failed)))
		return nil, ListingFailed(kind, failed[kind])
	}
	return snapshot, nil
}

// ListingFailed is the error of an export whose listing of a kind has failed.
func ListingFailed(kind string, err error) error {
	return fmt.Errorf("nothing was written, as the %s listing failed and the export would lack something: %w", resource.Lower(kind), err)
}
