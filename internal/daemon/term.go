package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// mandate says for how long a term lasts, and whether the daemon may call out in it.
type mandate interface {
	client.Lease
	// Context ends with the term.
	Context() context.Context
	// Resign ends the term.
	Resign()
}

// endless is the mandate of a daemon that shares its state with no other.
type endless struct{}

func (endless) Check() error                  { return nil }
func (endless) Confirm(context.Context) error { return nil }
func (endless) Context() context.Context      { return context.Background() }
func (endless) Resign()                       {}

// term is the daemon in one role, with one reading of its state. It outlives a reload of the settings, and nothing in it
// outlives the role, so a daemon that comes to lead starts as one that was restarted. With a state file there is one term.
type term struct {
	leaderRole report.Role
	mandate    mandate

	store     *statestore.Store
	persisted *stateKeeper
	statuses  statusCache
	queue     workQueue
	// leadersStatus is what a standby shows.
	leadersStatus leadersStatus

	// cluster is the ID of the etcd that holds the state, or 0 for a file.
	cluster uint64
	// seed is the random part of the daemon's identity, and resumed says that a person has run `osgitops resume` since the last pass.
	seed    string
	resumed atomic.Bool
	// stateChecked says that the state is known not to be an old copy, and inheritedCodes are those that it held at the start.
	stateChecked   atomic.Bool
	inheritedCodes []string
	// inheritedRequests are the requests for replacements that it held then, and that had not begun.
	inheritedRequests []planner.Request
	// backlogErr is why the policies of a revision could not be stored. Only refresh uses it.
	backlogErr error
}

func newTerm(leaderRole report.Role, m mandate, store *statestore.Store) *term {
	t := &term{leaderRole: leaderRole, mandate: m, store: store, persisted: loadPersistedState(store), queue: workQueue{due: newSignal()}}
	t.statuses.Store(restoreStatuses(store))
	t.seed = cmp.Or(t.persisted.get().Seed, rand.Text())
	t.inheritedCodes = t.persisted.get().Codes
	t.inheritedRequests = waitingRequests(store)
	return t
}

// leads reports whether the daemon may write at this instant.
func (t *term) leads() bool { return t.leaderRole == report.Leading && t.over() == nil }

// over says why the term has ended, and is nil until then.
func (t *term) over() error {
	if t.leaderRole == report.Leading && t.mandate.Check() != nil {
		return t.mandate.Check()
	}
	return cmp.Or(context.Cause(t.mandate.Context()), t.store.Err())
}

// during returns a context that also ends with the term.
func (t *term) during(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-ctx.Done():
		case <-t.mandate.Context().Done():
		case <-t.store.Lost():
		}
		cancel(t.over())
	}()
	return ctx, func() { cancel(nil) }
}

// close releases the state, and then the lead.
func (t *term) close() error {
	defer t.mandate.Resign()
	return t.store.Close()
}

// errStandingBy keeps a standby from every call, should one ever be tried.
var errStandingBy = errors.New("this daemon stands by")
