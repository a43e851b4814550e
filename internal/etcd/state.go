package etcd

import (
	"context"

	"github.com/osgitops/osgitops/internal/statestore"
)

// OpenState opens the owner's state for the leader of a term. It takes writes for as long as the term lasts.
func (c *Cluster) OpenState(term *Term) (*statestore.Store, error) {
	return statestore.OpenEtcd(term.Context(), c.Client, c.StatePrefix(), c.owner, term.Guard())
}

// PeekState returns a copy in memory of the owner's state, and needs no lead. The error wraps fs.ErrNotExist if there is none.
func (c *Cluster) PeekState(ctx context.Context) (*statestore.Store, error) {
	if err := c.Reach(ctx); err != nil { // it finds the cause, where a read only runs out of time
		return nil, err
	}
	return statestore.PeekEtcd(ctx, c.Client, c.StatePrefix(), c.owner)
}

// CheckHead compares the owner's state with the one that the host with the state file at path last saw.
func (c *Cluster) CheckHead(ctx context.Context, path string) (statestore.HeadCheck, error) {
	return statestore.CheckHead(ctx, c.Client, c.StatePrefix(), c.owner, path)
}
