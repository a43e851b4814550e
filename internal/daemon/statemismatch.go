package daemon

import (
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// A state in etcd may be emptied, replaced or restored, and a pause would be lost with it. This file notices that, and pauses again.

// headCheckInterval is how often a daemon looks at the head of the state.
const headCheckInterval = 2 * time.Second

// checkState compares the state of a new term with the one that this host last saw. On a mismatch, a daemon stores a pause, and
// a single pass is refused.
func (t *term) checkState(s *session, once bool) error {
	mismatch, err := t.store.CheckLastSeen(s.State)
	switch {
	case err != nil || mismatch == "":
		return err
	case once:
		return statestore.RefuseMismatch(mismatch, s.State)
	}
	t.stateChecked.Store(false)
	s.log.Warn(mismatchWarning(mismatch))
	return t.persisted.update(func(m *persistedState) {
		m.Paused = true
		m.Mismatch = mismatch
	})
}

func mismatchWarning(mismatch string) string {
	return "osgitops has paused itself, since a pause or approvals may be lost: " + mismatch +
		"; check --etcd and the steps that wait, and then run `osgitops resume`"
}

// MismatchWarning says why a daemon has paused a state unasked, or is "".
func MismatchWarning(store *statestore.Store) string {
	if mismatch := loadPersistedState(store).get().Mismatch; mismatch != "" {
		return mismatchWarning(mismatch)
	}
	return ""
}

// watchState looks at the head of the state until ctx ends. A standby notes it. A leader that misses its own state writes that
// again, or loses the lead if there is another in its place.
func (s *session) watchState(ctx context.Context) {
	var told string
	for wait := time.Duration(0); sleep(ctx, wait); wait = headCheckInterval {
		seen, err := s.etcd.CheckHead(ctx, s.State)
		if err != nil { // the election and the status tell of that
			continue
		}
		var trouble string
		switch {
		case seen.Mismatch != "" && s.leaderRole == report.Leading:
			trouble = seen.Mismatch + "; this daemon still has the state, and writes it again if it is missing"
			_ = s.store.Put(nil) // a failure ends the term
		case seen.Mismatch != "":
			trouble = seen.Mismatch + "; this daemon would write nothing after a takeover, and `osgitops doctor` says what to do"
		default:
			if s.leaderRole == report.StandingBy {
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
