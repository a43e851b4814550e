package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/statestore"
)

// orSync ends the refusal of a command whose work a running daemon can do.
const orSync = ", or tell it what to do with `osgitops sync`"

func syncDoesInstead(command string) bool { return command == "apply" || command == "run" }

// suggestSync adds to the error for a locked state file, if that helps with this command.
func suggestSync(command string, err error) error {
	if errors.Is(err, statestore.ErrLocked) && syncDoesInstead(command) {
		return fmt.Errorf("%w"+orSync, err)
	}
	return err
}

// lead is a command's term as the owner's leader in etcd.
type lead struct {
	*etcd.Term
	cluster *etcd.Cluster
}

// takeLead makes a command the leader, or says who is.
func takeLead(ctx context.Context, s *config.Settings, command string) (*lead, error) {
	cluster, err := etcd.Connect(s)
	if err != nil {
		return nil, err
	}
	term, err := cluster.TryCampaign(ctx, etcd.Self(command))
	if err == nil {
		return &lead{term, cluster}, nil
	}
	cluster.Close()
	var led *etcd.LedError
	switch {
	case !errors.As(err, &led):
		return nil, err
	case led.Leader.Command == "run":
		err = fmt.Errorf("the state is in use: %w; stop its standbys and then that", err)
		if syncDoesInstead(command) {
			err = fmt.Errorf("%w"+orSync+" on its host", err)
		}
		return nil, err
	}
	return nil, fmt.Errorf("the state is in use: %w; wait until that has ended, or for some seconds if it was killed", err)
}

func (l *lead) giveUp() {
	l.Resign()
	l.cluster.Close()
}

// heldState is a state that no other process can write.
type heldState struct {
	*statestore.Store
	// lead is nil for a state file, which has a lock instead.
	lead *lead
}

// openState opens the state that the settings name, for a command that writes it.
func openState(ctx context.Context, s *config.Settings, command string) (*heldState, error) {
	if len(s.Etcd) == 0 {
		store, err := statestore.Open(s.State, s.Owner)
		if err != nil {
			return nil, suggestSync(command, err)
		}
		return &heldState{Store: store}, nil
	}
	l, err := takeLead(ctx, s, command)
	if err != nil {
		return nil, err
	}
	store, err := l.cluster.OpenState(l.Term)
	var mismatch string
	if err == nil {
		mismatch, err = store.CheckLastSeen(s.State)
	}
	if mismatch != "" {
		err = statestore.RefuseMismatch(mismatch, s.State)
	}
	if err != nil {
		l.giveUp()
		return nil, err
	}
	return &heldState{store, l}, nil
}

// whileWritable returns a context that also ends when the state takes no more writes.
func (h *heldState) whileWritable(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-h.Lost():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Close releases the file, or gives up the lead.
func (h *heldState) Close() error {
	if h.lead != nil {
		defer h.lead.giveUp()
	}
	return h.Store.Close()
}

// currentLeader returns who leads in etcd, or nil.
func currentLeader(ctx context.Context, s *config.Settings) (*etcd.Candidate, error) {
	if err := s.CheckOwner(); err != nil {
		return nil, err
	}
	cluster, err := etcd.Connect(s)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	return cluster.Leader(ctx)
}

// pointToLeader turns the error for a host with no daemon into one that says where the leader is, if there is one.
func pointToLeader(ctx context.Context, s *config.Settings, err error) error {
	if len(s.Etcd) == 0 || !errors.Is(err, daemon.ErrNotRunning) {
		return err
	}
	leader, etcdErr := currentLeader(ctx, s)
	if leader == nil || leader.Command != "run" {
		return errors.Join(err, etcdErr)
	}
	return fmt.Errorf("no daemon is running here, and %s leads; give this command on that host", leader)
}
