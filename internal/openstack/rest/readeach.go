package rest

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxReadsAtOnce bounds the objects that are read side by side.
const maxReadsAtOnce = 16

// ReadEach reads the entries of a listing that does not show whole objects. It leaves out those that have been deleted since.
func ReadEach[E any](ctx context.Context, entries []E, read func(context.Context, E) (*resource.Object, error)) ([]*resource.Object, error) {
	objects := make([]*resource.Object, len(entries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReadsAtOnce)
	for i, entry := range entries {
		group.Go(func() (err error) {
			objects[i], err = read(ctx, entry)
			if client.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(o *resource.Object) bool { return o == nil }), nil
}
