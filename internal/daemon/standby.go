package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// This file has what a daemon does and says while another leads.

const (
	// peekEvery bounds how often those who ask a standby can make it read the state.
	peekEvery = 2 * time.Second
	// peekTimeout is how long they wait for that.
	peekTimeout = 3 * time.Second
)

// keepWarm fetches, so that the daemon can take over while the remote is down.
func (s *session) keepWarm(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.GitInterval):
		case <-s.fetches:
		}
		s.look(ctx)
	}
}

// look is a session's look at its source. A standby only fetches.
func (s *session) look(ctx context.Context) {
	switch {
	case s.leaderRole != report.StandingBy:
		s.refresh(ctx, true)
	case s.repository != nil:
		if _, err := s.repository.Poll(ctx); ctx.Err() == nil {
			s.target.Store(&target{unreachable: err})
		}
	}
}

// canStart reports whether there is a revision to work with, or to take over with.
func (s *session) canStart() bool {
	if s.leaderRole == report.StandingBy && s.repository != nil {
		tip, _ := s.repository.Cached()
		return tip != ""
	}
	return s.target.Load().good != nil
}

// leadership says who leads, or is nil for a daemon with a state file.
func (s *session) leadership(ctx context.Context) *report.Leadership {
	c, isCandidate := s.mandate.(*candidacy)
	switch {
	case s.etcd == nil:
		return nil
	case isCandidate:
		return c.leadership()
	case s.leaderRole == report.Observing:
		ctx, cancel := context.WithTimeout(ctx, peekTimeout)
		defer cancel()
		leader, err := s.etcd.Leader(ctx)
		return newLeadership(report.Observing, leader, err)
	case !s.leads():
		return newLeadership(report.StandingBy, nil, s.over())
	}
	l := newLeadership(report.Leading, new(s.self()), nil)
	if s.standsBy() {
		l.YieldsTo = s.role().YieldedTo.String()
	}
	return l
}

// leadersStatus is the status that the leader has stored, as last read.
type leadersStatus struct {
	mu     sync.Mutex
	status *report.Status
	err    error
	// readAt is the time of the last try, and goodAt that of the last that gave a status. Until then, status is this daemon's own.
	readAt, goodAt time.Time
}

// outOfDateWarning says that the status may be out of date, and how old it is.
func (l *leadersStatus) outOfDateWarning() string {
	switch {
	case l.status == nil:
		return "the leader's status cannot be read from etcd"
	case l.goodAt.IsZero():
		return "this status may be out of date: it is from when this daemon last led, since etcd cannot be read"
	}
	return "this status may be out of date: it is what etcd had at " + l.goodAt.UTC().Format(time.RFC3339) + ", since etcd cannot be read now"
}

// standbyStatus returns the leader's stored status, with what is wrong on this host.
func (s *session) standbyStatus() *report.Status {
	leadership := s.leadership(context.Background())
	last := &s.leadersStatus
	last.mu.Lock()
	defer last.mu.Unlock()
	unreachable := s.mandate.(*candidacy).seen.Load().err != nil
	if !unreachable && time.Since(last.readAt) >= peekEvery {
		ctx, cancel := context.WithTimeout(context.Background(), peekTimeout)
		defer cancel()
		var store *statestore.Store
		store, last.err = statestore.PeekEtcd(ctx, s.etcd.Client, s.etcd.StatePrefix(), s.Owner)
		if last.err == nil {
			last.status = StoredStatus(store)
			last.goodAt = time.Now()
		}
		last.readAt = time.Now()
	}
	status := last.status
	if status == nil {
		status = report.Summarize(report.Input{Owner: s.Owner})
	}
	switch {
	case unreachable: // the leadership has the error
		status = withWarning(status, last.outOfDateWarning())
	case errors.Is(last.err, fs.ErrNotExist) && last.status == nil: // no leader has stored one yet
	case last.err != nil:
		status = withWarning(status, last.outOfDateWarning()+": "+last.err.Error())
	}
	if err := s.reloadErr.Load(); err != nil {
		status = withWarning(status, (*err).Error())
	}
	return s.withRemoteTrouble(status.WithLeadership(leadership))
}

// asLeader runs a command that only the leader takes, for no longer than it leads.
func (d *Daemon) asLeader(ctx context.Context, command func(context.Context) (*report.Status, error)) (*report.Status, error) {
	s := d.session.Load()
	if !s.leads() {
		return nil, errNotLeading(s.leadership(ctx))
	}
	ctx, stop := s.during(ctx)
	defer stop()
	status, err := command(ctx)
	if err != nil && s.over() != nil {
		return nil, fmt.Errorf("%w; the command may or may not have taken effect, and `osgitops status` shows that, and who leads now", s.over())
	}
	return status, err
}

func errNotLeading(l *report.Leadership) error {
	what := "this daemon stands by"
	if l.Role == report.Observing {
		what = "this daemon makes a dry run"
	}
	switch {
	case l.Leader != nil:
		return fmt.Errorf("%s, so nothing was changed; give the command on the leader's host: %s", what, report.Line(l.Leader.String()))
	case l.Error != "":
		return fmt.Errorf("%s, so nothing was changed, and no leader is known: %s", what, l.Error)
	}
	return fmt.Errorf("%s, so nothing was changed; etcd names no leader at the moment, so try again when `osgitops status` names a leader", what)
}

func (m *metrics) addLeaderGauges(d *Daemon) {
	m.gauge("leader", "1 if this daemon leads, as one without --etcd always does. 0 for a standby, and for a dry run with --etcd.", []string{"owner"},
		func(emit emit) {
			s := d.session.Load()
			emit(boolValue(s.leads()), s.Owner)
		})
	m.gauge("leader_info", "Always 1, with the host and the address of the leader, while this daemon has --etcd and knows of one.",
		[]string{"owner", "host", "listen"}, func(emit emit) {
			s := d.session.Load()
			if l := s.leadership(context.Background()); l != nil && l.Leader != nil {
				emit(1, s.Owner, l.Leader.Host, l.Leader.Listen)
			}
		})
}
