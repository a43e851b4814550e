package observer

import (
	"context"
	"errors"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/resource"
)

var errNoInspector = errors.New("the cloud cannot show its contents")

// Contents returns base with the contents of some objects.
func (o Observer) Contents(ctx context.Context, base *resource.Snapshot, enclosures []resource.ObjectID) *resource.Snapshot {
	read := make([]resource.Contents, len(enclosures))
	var group errgroup.Group
	group.SetLimit(maxConcurrentGets)
	for i, e := range enclosures {
		group.Go(func() error {
			read[i].Err = errNoInspector
			if inspector, ok := o.Clouds[e.Cloud].(resource.Inspector); ok {
				read[i] = inspector.Contents(ctx, e.Kind, e.ID)
			}
			return nil
		})
	}
	_ = group.Wait()
	s := new(*base)
	s.Contents = map[resource.ObjectID]resource.Contents{}
	maps.Copy(s.Contents, base.Contents)
	for i, e := range enclosures {
		s.Contents[e] = read[i]
	}
	return s
}
