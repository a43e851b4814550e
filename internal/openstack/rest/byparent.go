package rest

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/resource"
)

var _ resource.PartLister = (*Cloud)(nil)

// ListParts implements resource.PartLister.
func (c *Cloud) ListParts(ctx context.Context, parents map[string][]string) map[string]resource.Listing {
	s := c.session()
	listings := make(map[string]resource.Listing, len(parents))
	var group sync.WaitGroup
	var mu sync.Mutex
	for kind, ids := range parents {
		group.Go(func() {
			var listing resource.Listing
			if len(ids) > 0 || c.kinds[kind].Permanent { // the second must tell of a missing service before there is a parent
				objects, err := c.kinds[kind].Driver.ListUnder(ctx, s, ids)
				listing.Objects = c.finish(kind, objects...)
				if err != nil {
					listing = resource.Listing{Err: err, Unsupported: IsUnavailable(err), Withheld: isWithheld(err)}
				}
			}
			mu.Lock()
			defer mu.Unlock()
			listings[kind] = listing
		})
	}
	group.Wait()
	return listings
}

// ByParent completes the driver of a kind whose parts are listed by their parents. It needs ListUnder, and candidates, which
// gives all the objects that can have such parts.
func ByParent(d Driver, candidates func(ctx context.Context, s *Session) ([]string, error)) Driver {
	d.List = func(ctx context.Context, s *Session) ([]*resource.Object, error) {
		parents, err := candidates(ctx, s)
		if err != nil || len(parents) == 0 {
			return nil, err
		}
		return d.ListUnder(ctx, s, parents)
	}
	if d.Poll == nil {
		d.Poll = func(ctx context.Context, s *Session, ids []string) ([]*resource.Object, error) {
			return d.ListUnder(ctx, s, ParentIDs(ids))
		}
	}
	d.Get = func(ctx context.Context, s *Session, id string) (*resource.Object, error) {
		parts, err := d.Poll(ctx, s, []string{id})
		return WithID(parts, id), err
	}
	return d
}

// OwnIDs returns the candidates for ByParent: the listed objects that a manifest could have, and whose spec passes a test, if one is given.
func OwnIDs[S any](list func(context.Context, *Session) ([]*resource.Object, error), test func(*S) bool) func(context.Context, *Session) ([]string, error) {
	return func(ctx context.Context, s *Session) (ids []string, err error) {
		objects, err := list(ctx, s)
		for _, o := range objects {
			if !o.Foreign && (test == nil || test(o.Spec.(*S))) {
				ids = append(ids, o.ID)
			}
		}
		return ids, err
	}
}

// maxParentsAtOnce bounds the requests of ForEachParent that are under way.
const maxParentsAtOnce = 8

// ForEachParent joins what read gives for each parent, where the API has no listing for several.
func ForEachParent[T any](parents []string, read func(parent string) ([]T, error)) ([]T, error) {
	found := make([][]T, len(parents))
	var group errgroup.Group
	group.SetLimit(maxParentsAtOnce)
	for i, parent := range parents {
		group.Go(func() (err error) {
			found[i], err = read(parent)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}
