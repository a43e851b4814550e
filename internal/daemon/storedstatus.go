package daemon

import (
	"cmp"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// statusValue is the name of the state's value that holds the status of the last pass that ended.
const statusValue = "status"

// These values of the state keep the status true after a stop. A pass with nothing to do writes neither.
const (
	// unfinishedValue is the status of a pass that had not ended.
	unfinishedValue = "unfinished"
	// readAtValue is a time at which the whole cloud was read. The status has not changed since, but the cloud may have been read.
	readAtValue = "readAt"
)

// LastStatus returns the status that a state holds, or nil.
func LastStatus(store *statestore.Store) (status *report.Status) {
	if !store.Value(statusValue, &status) {
		return nil
	}
	if status != nil {
		status.Outputs = LastOutputs(store)
	}
	return status
}

// SaveStatus stores a status for `osgitops status` and `osgitops output`.
func SaveStatus(store *statestore.Store, status *report.Status) error {
	rest := *status
	rest.Outputs = nil
	if err := saveOutputs(store, status.Outputs); err != nil {
		return err
	}
	if err := store.SetValue(statusValue, &rest); err != nil {
		return err
	}
	return dropUnfinished(store)
}

// StoredStatus returns the newest status that a state holds, with its age, or nil. Its pass may not have ended.
func StoredStatus(store *statestore.Store) *report.Status {
	status := cmp.Or(unfinishedStatus(store), LastStatus(store))
	if status == nil {
		return nil
	}
	if at := storedReadAt(store); !at.IsZero() {
		return status.WithFreshness(report.Freshness{ReadAt: at, Restored: true})
	}
	return status
}

// restoreStatuses returns what a daemon shows until its first pass has something to tell.
func restoreStatuses(store *statestore.Store) *cachedStatus {
	cached := &cachedStatus{last: LastStatus(store), readAt: storedReadAt(store)}
	cached.restored = cached.last != nil || !cached.readAt.IsZero()
	if status := unfinishedStatus(store); status != nil {
		cached.live = &liveStatus{fixed: status}
	}
	return cached
}

func storedReadAt(store *statestore.Store) (at time.Time) {
	store.Value(readAtValue, &at)
	return at
}

func unfinishedStatus(store *statestore.Store) (status *report.Status) {
	if !store.Value(unfinishedValue, &status) || status == nil {
		return nil
	}
	status.Outputs = LastOutputs(store)
	return status
}

func dropUnfinished(store *statestore.Store) error {
	var stored *struct{}
	if !store.Value(unfinishedValue, &stored) || stored == nil {
		return nil
	}
	return store.SetValue(unfinishedValue, nil)
}

// saveUnfinished stores the status of a pass that has not ended, so that a restart does not go back to the one before.
func (s *session) saveUnfinished(status *report.Status) {
	rest := *status
	rest.Outputs = nil
	if err := s.store.SetValue(unfinishedValue, &rest); err != nil {
		s.log.Warn(err.Error())
	}
	s.saveReadAt()
}

func (s *session) saveReadAt() {
	at := s.statuses.Load().readAt
	if at.IsZero() {
		return
	}
	if err := s.store.SetValue(readAtValue, at); err != nil {
		s.log.Warn(err.Error())
	}
}

// saveAtStop stores what the daemon knows and the state does not, once no pass runs.
func (s *session) saveAtStop() {
	s.keepUnreportedSteps()
	if pass := s.statuses.Load().live; pass != nil && (pass.news || pass.stepsDone() > 0) {
		s.saveUnfinished(pass.status())
	}
	s.saveReadAt()
}
