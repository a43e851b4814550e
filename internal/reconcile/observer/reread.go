package observer

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/resource"
)

// Reread returns an old snapshot with some objects as they are now, and without some listings, which Complete then reads again.
// It returns false if one of the objects is gone or cannot be read.
func (o Observer) Reread(ctx context.Context, old *resource.Snapshot, listings []resource.Scope, objects []resource.ObjectID) (*resource.Snapshot, bool) {
	clouds := o.CloudsOf(old)
	fresh := make([]*resource.Object, len(objects))
	var group errgroup.Group
	group.SetLimit(maxConcurrentGets)
	for i, id := range objects {
		group.Go(func() (err error) {
			fresh[i], err = clouds[id.Cloud].Get(ctx, id.Kind, id.ID)
			return err
		})
	}
	if group.Wait() != nil || slices.Contains(fresh, nil) {
		return nil, false
	}
	s := &resource.Snapshot{Projects: old.Projects, Reach: old.Reach, Listings: maps.Clone(old.Listings)}
	for i, id := range objects {
		listing := s.Listings[id.Scope]
		at := slices.IndexFunc(listing.Objects, func(listed *resource.Object) bool { return listed.ID == id.ID })
		if at < 0 {
			return nil, false
		}
		listing.Objects = slices.Clone(listing.Objects)
		listing.Objects[at] = fresh[i]
		s.Listings[id.Scope] = listing
	}
	for _, scope := range listings {
		delete(s.Listings, scope)
	}
	return s, true
}
