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

// revisionChanges is what a new good revision brings besides its manifests. It is stored when the revision is first seen, because its
// pass may never come: the daemon may be paused, the cloud down, or the next revision a second away.
type revisionChanges struct {
	// before are the policies of the last good commit, and between those of the commits since, without the new one.
	before, between reconcile.Policies
	// readErr is why some policies are not known.
	readErr error
	// abandoned is the last good commit, if the new one does not descend from it.
	abandoned string
	// rewound says that the new commit is an ancestor of that one.
	rewound bool
	// previouslyWatched is where the last good revision came from, if the new one comes from elsewhere.
	previouslyWatched string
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
func (m persistedState) lastSeenCommit() string {
	if m.Seen == "" && m.Enforced != "" { // a state from before there was a backlog
		return cmp.Or(m.Recorded, m.Enforced)
	}
	return m.Enforced
}

// changesOf reads what a good revision brings. It returns nil for one that has been seen.
func (s *session) changesOf(ctx context.Context, good *revision) *revisionChanges {
	m := s.persisted.get()
	if m.Seen == s.seenName(good) || m.Seen == "" && m.Recorded == good.id {
		return nil
	}
	changes := &revisionChanges{readErr: s.backlogErr}
	if m.Watched != s.watched() {
		changes.previouslyWatched = m.Watched
	}
	base := m.lastSeenCommit()
	if s.repository == nil || base == "" {
		return changes
	}
	span, err := s.repository.Span(good.id, base)
	if err != nil {
		changes.readErr = err
		return changes
	}
	if !span.Descends {
		changes.abandoned = base
		changes.rewound = len(span.Commits) == 0
	}
	// The cache knows a later good commit than a state that was restored from a backup.
	_, pinned := s.repository.Cached()
	if span.Descends && pinned != "" && pinned != base && !s.repository.descends(good.id, pinned) {
		changes.abandoned = pinned
		changes.rewound = s.repository.descends(pinned, good.id)
	}
	// The records should have these already, unless someone has applied another folder with this state since.
	changes.before = s.repository.policiesAt(ctx, base, commitPolicies{}).policies
	earlier := slices.DeleteFunc(slices.Clone(span.Commits), func(id string) bool { return id == good.id })
	changes.between, err = s.repository.policiesOf(ctx, earlier, span, base)
	changes.readErr = cmp.Or(changes.readErr, err)
	return changes
}

// storeChanges stores what a good revision brings. The revision must not be enforced if that fails.
func (s *session) storeChanges(good *revision, changes *revisionChanges) error {
	var holds reconcile.Backlog
	if changes.previouslyWatched != "" {
		holds.HoldLosses = fmt.Sprintf("the manifests now come from %s, and came from %s", s.watched(), changes.previouslyWatched)
	}
	if changes.abandoned != "" {
		holds.HoldLosses = fmt.Sprintf("history was rewritten: commit %.7s does not descend from %.7s", good.id, changes.abandoned)
	}
	if changes.readErr != nil {
		holds.HoldDeletes = fmt.Sprintf("policies from before %.7s may have gone unread: %v", good.id, changes.readErr)
	}
	err := reconcile.ChangeBacklog(s.store, func(b *reconcile.Backlog) {
		b.Policies = b.Policies.Then(changes.before.Untrusted()).Then(b.Refused).Then(changes.between).Then(reconcile.PoliciesOf(good.desired.Resources))
		b.Refused = nil
		if len(holds.Reasons()) > 0 {
			b.HoldLosses = cmp.Or(holds.HoldLosses, b.HoldLosses)
			b.HoldDeletes = cmp.Or(holds.HoldDeletes, b.HoldDeletes)
			b.Holds++
		}
	})
	s.backlogErr = err
	if err == nil && changes.abandoned != "" {
		err = s.voidOldRequests(good.id)
	}
	if err != nil {
		return err
	}
	for _, reason := range holds.Reasons() {
		s.log.Warn(reason)
	}
	if changes.abandoned != "" {
		s.voidOldApprovals(good.id, changes.rewound)
	}
	return nil
}

// voidOldApprovals keeps approvals that were given for another history from releasing anything in this one. A trailer on the new
// tip counts only as the answer to what is held now, as when someone amends the tip with the code that the status shows.
func (s *session) voidOldApprovals(tip string, rewound bool) {
	var shown string
	last := s.statuses.lastFinished()
	if last != nil && !rewound {
		shown = last.Approval
	}
	found, _ := s.repository.Approvals(tip, "", nil) // what cannot be read releases nothing
	s.persist(func(m *persistedState) {
		answers := !slices.Contains(m.VoidCodes, shown)
		m.VoidCodes = slices.DeleteFunc(found.Codes, func(code string) bool { return answers && code == shown })
		if !answers && !slices.Contains(m.VoidCodes, shown) {
			m.VoidCodes = append(m.VoidCodes, shown)
		}
		m.Codes = nil
		m.Since = tip
	})
}

// storeRefusedPolicies stores the policies of a refused tip, and of the commits below it, since the next tip may not descend from them.
func (s *session) storeRefusedPolicies(ctx context.Context, tip *revision) {
	policies := tip.policies
	if s.repository != nil {
		base := s.persisted.get().lastSeenCommit()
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
		s.backlogErr = err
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
