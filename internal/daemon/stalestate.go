package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
)

// A state file that was restored from a backup names an old commit as the last good one. While the remote is down or its tip is
// refused, enforcing that commit would roll the cloud back. This file looks for evidence that the state is old: first in the Git
// cache, and then, as the cache may come from the same backup, in the cloud.

// staleStateReason words the evidence for Status.Waiting.
func staleStateReason(evidence string) string {
	return "the state file may be an old copy, since " + evidence + "; nothing is written until the remote gives a good revision"
}

// checkPin runs before the first poll of a process. The cache pins each good commit, so it should have the state's. It has an
// earlier one if the state was in etcd meanwhile, and another host led.
func (s *session) checkPin() {
	_, pinned := s.repository.Cached()
	enforced := s.persisted.get().Enforced
	if pinned != "" && enforced != "" && pinned != enforced && !s.repository.descends(enforced, pinned) {
		s.markStateStale(fmt.Sprintf("its last good commit is %.7s and the Git cache's is %.7s", enforced, pinned))
	}
}

// checkLaterCommits looks for a good commit that the state has never heard of. It reports whether the remote has shown that there
// is none, by a tip that descends from the state's commit through refused ones alone.
func (s *session) checkLaterCommits(ctx context.Context, reachable bool) (confirmed bool) {
	m := s.persisted.get()
	tip, _ := s.repository.Cached()
	span, err := s.repository.Span(tip, m.Enforced)
	if err != nil || m.StaleEvidence != "" {
		return false
	}
	if span.Truncated {
		s.markStateStale(fmt.Sprintf("the branch has more than %d commits after %.7s", source.MaxHistory, m.Enforced))
		return false
	}
	// A good commit that came in one push with a refused tip was never enforced, and is no evidence.
	known := span.Ancestors(m.Refused)
	for _, id := range span.Commits {
		if id == m.Refused || known[id] || s.repository.open(ctx, id).refusal != nil {
			continue
		}
		excused := reachable && s.statusBranchAgrees(ctx, m)
		if !excused && ctx.Err() == nil {
			s.markStateStale(fmt.Sprintf("its last good commit is %.7s and the branch has the later %.7s", m.Enforced, id))
		}
		return false
	}
	return reachable && span.Descends
}

// statusBranchAgrees reports whether the last pass on the status branch is one that the state knows of. Later commits then arrived
// while no daemon ran.
func (s *session) statusBranchAgrees(ctx context.Context, m persistedState) bool {
	if s.Reports() == "" {
		return false
	}
	files, err := s.repository.Published(ctx)
	var published report.Status
	if err != nil || json.Unmarshal(files["status.json"], &published) != nil {
		return false
	}
	attempted := published.Revision.Attempted
	return attempted != "" && published.Revision.Applied == m.Applied && (attempted == m.Enforced || attempted == m.Refused)
}

// markStateStale remembers the evidence until the remote gives a good revision, and drops the approvals that the state holds.
func (s *session) markStateStale(evidence string) {
	s.dropStoredApprovals()
	s.persist(func(m *persistedState) { m.StaleEvidence = evidence })
}

// dropStoredApprovals is for a state that may be old: what was approved then may have been taken back since.
func (s *session) dropStoredApprovals() {
	s.persist(func(m *persistedState) { m.Codes = nil })
	err := errors.Join(reconcile.ForgetApprovals(s.store), s.refuseInheritedRequests())
	if err != nil {
		s.log.Warn(err.Error()) // a pass that cannot write the state writes nothing to the cloud either
	}
}

// evidenceOfLaterWrite returns evidence that someone wrote as this owner after the records were made, or "".
func (s *session) evidenceOfLaterWrite(snapshot *resource.Snapshot) string {
	byID := map[string]*resource.Record{}
	journalled := map[resource.Key]bool{}
	for key, record := range s.store.Records() {
		if !record.Borrowed {
			byID[key.Kind+" "+record.ID] = record
		}
		journalled[key] = record.Intent != ""
	}
	var found []string
	for scope, listing := range snapshot.Listings {
		for _, o := range listing.Objects {
			if o.Marker == nil || o.Marker.Owner != s.Owner || o.Marker.Key.Kind != scope.Kind {
				continue
			}
			key, _ := o.Marker.In(scope.Cloud)
			record := byID[scope.Kind+" "+o.ID]
			switch {
			case journalled[key]: // a write of this state's own was cut off
			case record == nil:
				found = append(found, fmt.Sprintf("it has no record of %s", key))
			case !o.Marker.Same(&record.Marker):
				found = append(found, fmt.Sprintf("%s has been applied since it was recorded", key))
			}
		}
	}
	if len(found) == 0 {
		return ""
	}
	return slices.Min(found)
}

// evidenceOfLaterRemoval returns evidence that a later commit deleted or released an object that the plan would bring back, or "". It is
// weaker than evidenceOfLaterWrite, since a deletion by hand looks the same.
func (s *session) evidenceOfLaterRemoval(plan *planner.Plan) string {
	acted := map[resource.Key]bool{}
	for _, step := range slices.Concat(plan.Steps, plan.Later) {
		acted[step.Key] = true
	}
	for _, at := range plan.Statuses {
		record := s.store.Record(at.Key)
		if !acted[at.Key] || at.Part || record.ID == "" || record.Intent != "" || record.Borrowed {
			continue
		}
		if at.Object == nil {
			return fmt.Sprintf("%s has gone since it was recorded", at.Key)
		}
		if at.Object.Marker == nil && s.Kinds.Kind(at.Key.Kind).RewritesMarker() {
			return fmt.Sprintf("%s has lost its marker since it was recorded", at.Key)
		}
	}
	return ""
}

// evidenceOfUnappliedRevision returns evidence that the revision was never carried out, or "". If a later commit reverted it
// before any pass could write, the cloud shows nothing of that commit.
func evidenceOfUnappliedRevision(plan *planner.Plan) string {
	for _, step := range slices.Concat(plan.Steps, plan.Later) {
		if !step.Drift {
			return fmt.Sprintf("its last good commit has yet to %s %s, and may have been reverted", step.Action, resource.Origin(step.Key, step.Path))
		}
	}
	return ""
}

// checkCloud compares the state with the first complete snapshot that this process has. It returns why the pass may not
// write, or asks for another plan because it has dropped approvals.
func (s *session) checkCloud(t *target, plan *planner.Plan, snapshot *resource.Snapshot) (readOnlyReason string, replan bool) {
	if s.stateChecked.Load() {
		return "", false
	}
	evidence := s.evidenceOfLaterWrite(snapshot)
	if !t.fromState {
		s.stateChecked.Store(true)
		if evidence == "" || len(s.inheritedCodes)+len(s.inheritedRequests) == 0 && !reconcile.HasApprovals(s.store) {
			return "", false
		}
		s.log.Warn("the approvals in the state file are dropped: it may be an old copy, since " + evidence)
		s.dropStoredApprovals()
		return "", true
	}
	if evidence == "" && !t.confirmed {
		evidence = cmp.Or(s.evidenceOfLaterRemoval(plan), evidenceOfUnappliedRevision(plan))
	}
	if evidence != "" {
		s.markStateStale(evidence)
		return staleStateReason(evidence), true
	}
	if len(plan.Errors) > 0 {
		return "the last good revision comes from the state file alone, and that cannot be checked while a listing fails", false
	}
	s.stateChecked.Store(true)
	return "", false
}
