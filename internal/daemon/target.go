package daemon

import (
	"context"

	"github.com/osgitops/osgitops/internal/reconcile"
)

// revision is one state of the manifests. It has either what they ask for, or why they are refused.
type revision struct {
	id, subject string
	desired     *reconcile.Desired
	refusal     error
	// size is that of the files that were read for it, if it is a commit.
	size int64
}

// origin is where revisions come from.
type origin interface {
	String() string
	// latest returns the newest revision. It returns known itself, which may be nil, if that still is.
	latest(ctx context.Context, known *revision) (*revision, error)
	// watch signals when a look may be worth it before the next is due. The channel may be nil.
	watch(ctx context.Context) (<-chan struct{}, error)
}

// target is what passes work toward. It is replaced, never changed.
type target struct {
	// tip is the newest revision, and good the newest that was not refused. Either may be nil.
	tip, good *revision
	// unreachable is why the last look failed.
	unreachable error
}

// look brings the target up to date, and reports whether that calls for a pass. With afresh it reads the manifests again even
// if they are unchanged, since the keys that they need may not be.
func (s *session) look(ctx context.Context, afresh bool) bool {
	was := s.target.Load()
	now, known := *was, was.tip
	if afresh {
		known = nil
	}
	tip, err := s.source.latest(ctx, known)
	if ctx.Err() != nil {
		return false
	}
	if now.unreachable = err; err == nil {
		if now.tip = tip; tip.refusal == nil {
			now.good = tip
		}
	}
	if s.repository != nil {
		if enforced := s.memory.get().Enforced; now.good == nil && enforced != "" && afresh {
			if last := s.repository.open(ctx, enforced); last.refusal == nil {
				now.good = last
			}
		}
		if now.good != nil && now.good != was.good {
			s.enforce(now.good.id)
		}
		if s.repository.takeBranchesChanged() {
			s.previews.send()
		}
	}
	s.target.Store(&now)
	// They are out of date, and the pass should not have to share the processor or the cloud's connections with them.
	if abandon := s.abandonPreviews.Load(); abandon != nil && now.tip != was.tip {
		(*abandon)()
	}
	// A look that fails is reported by the next pass that is due, so that one lost packet makes no commit.
	return now.tip != was.tip || err == nil && was.unreachable != nil && s.board.failing()
}

// enforce keeps a revision for after a restart, and notes where the search for approvals starts.
func (s *session) enforce(id string) {
	if err := s.repository.Pin(id); err != nil {
		s.log.Warn("the revision will not outlive a force-push and a restart", "revision", id, "error", err)
	}
	s.note(func(m *remembered) {
		if history, err := s.repository.History(id, m.Enforced); err != nil || !history.Continuous {
			m.Since = id
		}
		m.Enforced = id
	})
}
