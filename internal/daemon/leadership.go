package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// This file leads from one term to the next. A daemon with --etcd stands by until it is elected, leads until its lease is in
// doubt, and stands by again. A dry run is no candidate, so that it can never keep a daemon that writes from leading.

// restAfterFailure is how long a daemon that was elected and could not lead leaves the election to the others.
const restAfterFailure = 10 * time.Second

// openingTerm takes the state file. With etcd it takes only that file's lock, which also guards the socket and the Git cache.
func (d *Daemon) openingTerm(set *config.Settings) (*term, error) {
	if len(set.Etcd) == 0 {
		store, err := statestore.Open(set.State, set.Owner)
		if err != nil {
			return nil, err
		}
		return newTerm(report.Leading, endless{}, store), nil
	}
	var err error
	d.unlock, err = statestore.Lock(set.State)
	if err != nil {
		return nil, err
	}
	d.etcd, err = etcd.Connect(set)
	if err != nil {
		d.unlock()
		return nil, err
	}
	return standbyTerm(nil), nil
}

func standbyTerm(failure error) *term {
	return newTerm(report.StandingBy, newCandidacy(failure), statestore.Memory())
}

// join takes the daemon's first part in the election, if there is one. A single pass does not wait for its turn.
func (d *Daemon) join(ctx context.Context, once bool) (*session, error) {
	s := d.session.Load()
	switch {
	case s.leaderRole != report.StandingBy:
		return s, nil
	case s.DryRun:
		s, err := d.beginObserving(ctx, s)
		if err == nil && !once {
			s.look(ctx)
		}
		return s, err
	case !once:
		d.campaign(s, 0)
		return s, nil
	}
	won, err := d.etcd.TryCampaign(ctx, etcd.Self("run --once"))
	if _, led := errors.AsType[*etcd.LedError](err); led {
		return nil, fmt.Errorf("%w, so this pass was not made; run `osgitops sync` there, or add --dry-run", err)
	} else if err != nil {
		return nil, err
	}
	return d.beginLeading(s, won, true)
}

func (d *Daemon) campaign(s *session, rest time.Duration) {
	s.mandate.(*candidacy).start(d.etcd, d.self(), rest, func() *slog.Logger { return d.session.Load().log })
}

// self is what the other daemons hear of this one.
func (d *Daemon) self() etcd.Candidate {
	self := etcd.Self("run")
	if d.listener != nil {
		self.Listen = d.Address()
	}
	return self
}

// nextTerm returns the session to go on with once a term is over. It fails only if the state is not in etcd at all.
func (d *Daemon) nextTerm(ctx context.Context, old *session) (*session, error) {
	c, elected := old.mandate.(*candidacy)
	if !elected {
		var failure error
		if old.mandate.Check() == nil { // the lease was good, so etcd has refused a write
			failure = old.store.Err()
		}
		old.log.Error("this daemon has lost the lead, writes nothing more, and stands by", "error", old.over())
		_ = old.close() // etcd has every write that counts
		return d.beginStandingBy(old, failure), nil
	}
	s, err := d.beginLeading(old, c.take(), false)
	if errors.Is(err, statestore.ErrMoved) {
		return nil, err
	} else if err != nil {
		old.log.Error("this daemon was elected and cannot lead, so it stands by again", "error", err)
		return d.beginStandingBy(old, err), nil
	}
	s.log.Info("this daemon leads")
	ctx, stop := s.during(ctx)
	defer stop()
	s.refresh(ctx, true)
	return s, nil
}

// beginLeading reads the state and the credentials afresh. It resigns if that fails.
func (d *Daemon) beginLeading(old *session, won *etcd.Term, once bool) (*session, error) {
	store, err := d.etcd.OpenState(won)
	if err != nil {
		won.Resign()
		return nil, err
	}
	t := newTerm(report.Leading, won, store)
	t.cluster = won.ClusterID
	t.stateChecked.Store(won.Inherited)
	if err := t.checkState(old, once); err != nil {
		return nil, errors.Join(err, t.close())
	}
	s, err := d.newSession(old.Settings, t)
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	s.reloadErr.Store(old.reloadErr.Load())
	d.session.Store(s)
	return s, nil
}

// beginStandingBy keeps of the last term only its settings, its last status and the way to the source. It reads no file, so
// it cannot fail.
func (d *Daemon) beginStandingBy(old *session, failure error) *session {
	s := d.bareSession(old.Settings, standbyTerm(failure))
	s.leadersStatus.status = StoredStatus(old.store) // until etcd answers again
	s.Host = old.Host
	s.webhookSecret = old.webhookSecret
	s.source = old.source
	s.repository = old.repository
	s.reloadErr.Store(old.reloadErr.Load())
	d.metrics.quotas.Store(&map[string]float64{})
	d.metrics.unmanaged.Store(&map[string]int{})
	d.session.Store(s)
	var rest time.Duration
	if failure != nil {
		rest = restAfterFailure
	}
	d.campaign(s, rest)
	return s
}

// beginObserving starts a dry run on a copy of the state. The status branch and the other sinks are the leader's.
func (d *Daemon) beginObserving(ctx context.Context, old *session) (*session, error) {
	store, err := d.etcd.PeekState(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		store = statestore.Memory()
		err = store.CheckLeftBehind(old.State)
	}
	if err != nil {
		return nil, err
	}
	s, err := d.newSession(old.Settings, newTerm(report.Observing, endless{}, store))
	if err != nil {
		return nil, err
	}
	d.session.Store(s)
	return s, nil
}

// catchUp gives a dry run the records and the pause as the leader has them now.
func (s *session) catchUp(ctx context.Context) {
	current, err := s.etcd.PeekState(ctx)
	if err != nil {
		s.log.Debug("the dry run keeps the records that it had", "error", err)
		return
	}
	records := current.Records()
	for key := range s.store.Records() {
		if records[key] == nil {
			records[key] = nil // which removes it
		}
	}
	_ = s.store.Put(records) // a store in memory cannot fail
	s.persist(func(m *persistedState) { m.Paused = loadPersistedState(current).get().Paused })
}
