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
	if err := cluster.Reach(ctx); err != nil { // it finds the cause, where a read only runs out of time
		return nil, err
	}
	store, err := statestore.PeekEtcd(ctx, cluster.Client, cluster.StatePrefix(), s.Owner)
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

// StateMismatch says why the state in etcd may not be the one that this host knew. It is "" if there is no doubt, or no etcd.
func StateMismatch(ctx context.Context, s *config.Settings) (string, error) {
	if len(s.Etcd) == 0 {
		return "", nil
	}
	cluster, err := etcd.Connect(s)
	if err != nil {
		return "", err
	}
	defer cluster.Close()
	seen, err := statestore.CheckHead(ctx, cluster.Client, cluster.StatePrefix(), s.Owner, s.State)
	return seen.Mismatch, err
}

// StatePlace says where the state is, in words that follow "the state".
func StatePlace(s *config.Settings) string {
	if len(s.Etcd) > 0 {
		return "in etcd"
	}
	return "at " + s.State
}
