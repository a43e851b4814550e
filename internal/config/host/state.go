package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/statestore"
)

// PeekState returns a copy in memory of the state that the settings name, in a file or in etcd. It takes no lock and no lead.
// The error wraps fs.ErrNotExist if there is no state.
func PeekState(ctx context.Context, s *config.Settings) (*statestore.Store, error) {
	if len(s.Etcd) == 0 {
		return statestore.Peek(s.State, s.Owner)
	}
	if err := s.CheckOwner(); err != nil {
		return nil, err
	}
	cluster, err := etcd.Connect(s)
	if err != nil {
		return nil, errors.New(err.Error()) // a TLS file that is missing must not pass for a state that is
	}
	defer cluster.Close()
	return PeekStateIn(ctx, cluster, s)
}

// PeekStateIn is PeekState for a caller that is already connected to etcd.
func PeekStateIn(ctx context.Context, cluster *etcd.Cluster, s *config.Settings) (*statestore.Store, error) {
	store, err := cluster.PeekState(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, cmp.Or(statestore.Memory().CheckLeftBehind(s.State), err)
	}
	if err == nil {
		err = store.CheckLeftBehind(s.State)
	}
	if err != nil {
		return nil, err
	}
	return store, nil
}

// StatePlace says where the state is, in words that follow "the state".
func StatePlace(s *config.Settings) string {
	if len(s.Etcd) > 0 {
		return "in etcd"
	}
	return "at " + s.State
}
