package daemon

import (
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// This file keeps a state in etcd that was emptied, replaced or restored from taking a pause with it.

// sightEvery is how often a daemon looks at the head of the state.
const sightEvery = 2 * time.Second

// checkState judges the state of a term that begins. If it is in doubt, a daemon stores a pause, and a single pass is refused.
func (t *term) checkState(s *session, once bool) error {
	doubt, err := t.store.Witness(s.State)
	switch {
	case err != nil || doubt == "":
		return err
	case once:
		return statestore.RefuseDoubt(doubt, s.State)
	}
	t.stateChecked.Store(false)
	s.log.Warn(doubtWarning(doubt))
	return t.persisted.update(func(m *persistedState) {
		m.Paused = true
		m.Doubt = doubt
	})
}

func doubtWarning(doubt string) string {
	return "osgitops has paused itself, since a pause or approvals may be lost: " + doubt +
		"; check --etcd and the steps that wait, and then run `osgitops resume`"
}

// DoubtWarning says why a daemon has paused a state unasked, or is "".
func DoubtWarning(store *statestore.Store) string {
	if doubt := loadPersistedState(store).get().Doubt; doubt != "" {
		return doubtWarning(doubt)
	}
	return ""
}

// watchState looks at the head of the state until ctx ends. A standby notes it. A leader that misses its own state writes that
// again, or loses the lead if there is another in its place.
func (s *session) watchState(ctx context.Context) {
	var told string
	for wait := time.Duration(0); sleep(ctx, wait); wait = sightEvery {
		seen, err := statestore.Sight(ctx, s.etcd.Client, s.etcd.StatePrefix(), s.Owner, s.State)
		if err != nil { // the election and the status tell of that
			continue
		}
		var trouble string
		switch {
		case seen.Doubt != "" && s.standing == report.Leading:
			trouble = seen.Doubt + "; this daemon still has the state, and writes it again if it is missing"
			_ = s.store.Put(nil) // a failure ends the term
		case seen.Doubt != "":
			trouble = seen.Doubt + "; this daemon would write nothing after a takeover, and `osgitops doctor` says what to do"
		default:
			if s.standing == report.StandingBy {
				err = seen.Keep()
			}
			if err != nil {
				trouble = err.Error()
			}
		}
		if trouble != "" && trouble != told {
			s.log.Warn(trouble)
		}
		told = trouble
	}
}
