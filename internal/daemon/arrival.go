package daemon

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/source"
)

// arrival is what a new good revision brings besides its manifests. It is stored when the revision is first seen, because its
// pass may never come: the daemon may be paused, the cloud down, or the next revision a second away.
type arrival struct {
	// before are the policies of the last good commit, and between those of the commits since, without the new one.
	before, between reconcile.Policies
	// unread is why some policies are not known.
	unread error
	// abandoned is the last good commit, if the new one does not descend from it.
	abandoned string
	// rewound says that the new commit is an ancestor of that one.
	rewound bool
	// formerlyWatched is where the last good revision came from, if the new one comes from elsewhere.
	formerlyWatched string
}

// watched names the branch and the folder that revisions come from.
func (s *session) watched() string {
	if s.repository == nil {
		folder, _ := filepath.Abs(s.source.String()) // with no working folder, no revision could have been read
		return "folder " + folder
	}
	return fmt.Sprintf("folder %s of branch %s", s.repository.folder(), *s.repository.branch.Load())
}

// seenName identifies a revision together with the folder that was read of it.
func (s *session) seenName(r *revision) string {
	if s.repository == nil {
		return r.id
	}
	return r.id + ":" + s.repository.folder()
}

// lastSeenCommit is the last good commit whose policies are in the records or the backlog, or "".
func (m remembered) lastSeenCommit() string {
	if m.Seen == "" && m.Enforced != "" { // a state from before there was a backlog
		return cmp.Or(m.Recorded, m.Enforced)
	}
	return m.Enforced
}

// examine reads what a good revision brings. It returns nil for one that has been seen.
func (s *session) examine(ctx context.Context, good *revision) *arrival {
	m := s.memory.get()
	if m.Seen == s.seenName(good) || m.Seen == "" && m.Recorded == good.id {
		return nil
	}
	a := &arrival{unread: s.unstored}
	if m.Watched != s.watched() {
		a.formerlyWatched = m.Watched
	}
	base := m.lastSeenCommit()
	if s.repository == nil || base == "" {
		return a
	}
	span, err := s.repository.Span(good.id, base)
	if err != nil {
		a.unread = err
		return a
	}
	if !span.Descends {
		a.abandoned = base
		a.rewound = len(span.Commits) == 0
	}
	// The cache knows a later good commit than a state that was restored from a backup.
	_, pinned := s.repository.Cached()
	if span.Descends && pinned != "" && pinned != base && !s.repository.descends(good.id, pinned) {
		a.abandoned = pinned
		a.rewound = s.repository.descends(pinned, good.id)
	}
	// The records should have these already, unless someone has applied another folder with this state since.
	a.before, _, _ = s.repository.policiesAt(ctx, base)
	earlier := slices.DeleteFunc(slices.Clone(span.Commits), func(id string) bool { return id == good.id })
	a.between, err = s.repository.policiesOf(ctx, earlier, span, base)
	a.unread = cmp.Or(a.unread, err)
	return a
}

// admit stores what a good revision brings. The revision must not be enforced if that fails.
func (s *session) admit(good *revision, a *arrival) error {
	var holds reconcile.Backlog
	if a.formerlyWatched != "" {
		holds.HoldLosses = fmt.Sprintf("the manifests now come from %s, and came from %s", s.watched(), a.formerlyWatched)
	}
	if a.abandoned != "" {
		holds.HoldLosses = fmt.Sprintf("history was rewritten: commit %.7s does not descend from %.7s", good.id, a.abandoned)
	}
	if a.unread != nil {
		holds.HoldDeletes = fmt.Sprintf("policies from before %.7s may have gone unread: %v", good.id, a.unread)
	}
	err := reconcile.ChangeBacklog(s.store, func(b *reconcile.Backlog) {
		b.Policies = b.Policies.Then(a.before.Untrusted()).Then(b.Refused).Then(a.between).Then(reconcile.PoliciesOf(good.desired.Resources))
		b.Refused = nil
		if len(holds.Reasons()) > 0 {
			b.HoldLosses = cmp.Or(holds.HoldLosses, b.HoldLosses)
			b.HoldDeletes = cmp.Or(holds.HoldDeletes, b.HoldDeletes)
			b.Holds++
		}
	})
	s.unstored = err
	if err != nil {
		return err
	}
	for _, reason := range holds.Reasons() {
		s.log.Warn(reason)
	}
	if a.abandoned != "" {
		s.voidOldApprovals(good.id, a.rewound)
	}
	return nil
}

// voidOldApprovals keeps approvals that were given for another history from releasing anything in this one. A trailer on the new
// tip counts only as the answer to what is held now, as when someone amends the tip with the code that the status shows.
func (s *session) voidOldApprovals(tip string, rewound bool) {
	var shown string
	last := s.board.finished()
	if last != nil && !rewound {
		shown = last.Approval
	}
	found, _ := s.repository.Approvals(tip, "", nil) // what cannot be read releases nothing
	s.note(func(m *remembered) {
		answers := !slices.Contains(m.Void, shown)
		m.Void = slices.DeleteFunc(found.Codes, func(code string) bool { return answers && code == shown })
		if !answers && !slices.Contains(m.Void, shown) {
			m.Void = append(m.Void, shown)
		}
		m.Codes = nil
		m.Since = tip
	})
}

// keepRefused stores the policies of a refused tip, and of the commits below it, since the next tip may not descend from them.
func (s *session) keepRefused(ctx context.Context, tip *revision) {
	policies := tip.policies
	if s.repository != nil {
		base := s.memory.get().lastSeenCommit()
		span := source.Span{Commits: []string{tip.id}}
		if base != "" {
			span, _ = s.repository.Span(tip.id, base) // the tip is in the cache, or its refusal says that it is not
		}
		// Nothing is parsed of a commit that no signature vouches for.
		signed := slices.DeleteFunc(slices.Clone(span.Commits), func(id string) bool { return s.repository.verify(id) != nil })
		policies, _ = s.repository.policiesOf(ctx, signed, span, base) // the next good revision holds deletions if its history has a gap
	}
	policies = policies.Untrusted()
	if len(policies) == 0 {
		return
	}
	err := reconcile.ChangeBacklog(s.store, func(b *reconcile.Backlog) { b.Refused = b.Refused.Then(policies) })
	if err != nil {
		s.unstored = err
		s.log.Warn(err.Error())
	}
}

// holdWarnings says why steps need approval that otherwise would not.
func holdWarnings(b reconcile.Backlog) (warnings []string) {
	if b.HoldLosses != "" {
		warnings = append(warnings, b.HoldLosses+", so every step that loses data or an address needs approval; "+
			"if that was a mistake, push the earlier history back or restore the setting")
	}
	if b.HoldDeletes != "" {
		warnings = append(warnings, b.HoldDeletes+", so every deletion and replacement needs approval")
	}
	return warnings
}
