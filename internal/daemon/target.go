package daemon

import (
	"context"
	"fmt"

	"github.com/osgitops/osgitops/internal/reconcile"
)

// revision is one state of the manifests. It has either what they ask for, or why they are refused.
type revision struct {
	id, subject string
	desired     *reconcile.Desired
	refusal     error
	// size is that of the files that were read for it, if it is a commit.
	size int64
	// source identifies the repository and the folder, if it is a good commit.
	source string
	// policies are those of a folder that is refused.
	policies reconcile.Policies
}

// revisionSource is where revisions come from.
type revisionSource interface {
	String() string
	// latest returns the newest revision. It returns known itself, which may be nil, if that still is.
	latest(ctx context.Context, known *revision) (*revision, error)
}

// target is what passes work toward. It is replaced, never changed.
type target struct {
	// tip is the newest revision, and good the newest that was not refused. Either may be nil.
	tip, good *revision
	// unreachable is why the last poll failed.
	unreachable error
	// unreadable is why good could not be taken from the state.
	unreadable error
	// fromState says that good comes from the state file alone, and confirmed that the remote's history has no later good commit.
	fromState, confirmed bool
}

// refresh brings the target up to date, and reports whether that calls for a pass. With force it reads the manifests again even
// if they are unchanged, since the keys that they need may not be.
func (s *session) refresh(ctx context.Context, force bool) bool {
	was := s.target.Load()
	now := *was
	known := was.tip
	if force {
		known = nil
	}
	tip, err := s.source.latest(ctx, known)
	if ctx.Err() != nil {
		return false
	}
	now.unreachable = err
	if err == nil {
		now.tip = tip
	}
	var changes *revisionChanges
	fresh := err == nil && tip.refusal == nil && tip != was.good
	if fresh {
		changes = s.changesOf(ctx, tip)
	} else if err == nil && tip != was.tip {
		s.storeRefusedPolicies(ctx, tip)
	}
	if s.repository != nil && !fresh && force {
		s.loadLastGood(ctx, &now)
	}
	if ctx.Err() != nil {
		return false
	}
	s.targetMu.Lock()
	if fresh {
		now.unreachable = s.accept(&now, changes)
	} else if s.repository != nil && err == nil && tip.refusal != nil && now.good != nil {
		s.persist(func(m *persistedState) { m.Refused = tip.id })
	}
	s.target.Store(&now)
	s.targetMu.Unlock()

	if s.repository != nil && s.repository.takeBranchesChanged() {
		s.previews.send()
	}
	// The running previews are out of date, and the pass should not have to share the processor or the cloud's connections with them.
	if cancel := s.cancelPreviews.Load(); cancel != nil && now.tip != was.tip {
		(*cancel)()
	}
	// A poll that fails is reported by the next pass that is due, so that one lost packet makes no commit.
	return now.tip != was.tip || now.good != was.good || now.unreachable == nil && was.unreachable != nil && s.statuses.failing()
}

// loadLastGood takes the last good revision from the state, if the remote has given none.
func (s *session) loadLastGood(ctx context.Context, t *target) {
	enforced := s.persisted.get().Enforced
	if t.good != nil || enforced == "" {
		return
	}
	last := s.repository.open(ctx, enforced)
	if last.refusal != nil {
		t.unreadable = fmt.Errorf("nothing is enforced until a good commit arrives, since the last good one, %.7s, cannot be used: %s", enforced, last.refusal.Error())
		return
	}
	t.good = last
	t.fromState = true
	if !s.stateChecked.Load() {
		t.confirmed = s.checkLaterCommits(ctx, t.unreachable == nil)
	}
}

// accept makes the tip the good revision, and keeps it for after a restart. changes is nil if it has been seen before.
func (s *session) accept(t *target, changes *revisionChanges) error {
	if changes != nil {
		err := s.storeChanges(t.tip, changes)
		if err != nil {
			return fmt.Errorf("revision %.7s waits until its policies are stored: %w", t.tip.id, err)
		}
	}
	t.good = t.tip
	t.fromState = false
	id := t.good.id
	if s.repository != nil {
		if err := s.repository.Pin(id); err != nil {
			s.log.Warn("the revision will not outlive a force-push and a restart", "revision", id, "error", err)
		}
	}
	s.persist(func(m *persistedState) {
		if changes != nil {
			m.Seen = s.seenName(t.good)
		}
		m.Watched = s.watched()
		if m.Evaluated != "" && m.Evaluated == m.Enforced && id != m.Enforced {
			m.Since = m.Evaluated
		}
		// The search for approvals starts anew after a force-push. So it does with an old state, whose commits have had their passes.
		if s.repository != nil && (m.StaleEvidence != "" && id != m.Enforced || !s.repository.descends(id, m.Enforced)) {
			m.Since = id
		}
		if s.repository != nil {
			m.Enforced = id
		}
		m.StaleEvidence = ""
		m.Refused = ""
	})
	return nil
}
