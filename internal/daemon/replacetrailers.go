package daemon

import (
	"errors"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/source"
)

// maxTrailerNames bounds the names that are taken from the commits of one push or one branch.
const maxTrailerNames = 200

// takeTrailers stores the requests of the commits whose approvals count now, before a pass for the target. It forgets the
// requests that ended at an earlier revision, unless their commits are among those.
func (s *session) takeTrailers(t *target, m persistedState) error {
	if t.good == nil {
		return nil
	}
	tip := t.good.id
	found, err := s.readTrailers(tip, m)
	if err != nil {
		return fmt.Errorf("the requests for replacements cannot be read: %w", err)
	}
	if len(found)+len(reconcile.ReadRequests(s.store)) == 0 {
		return nil
	}
	return reconcile.ChangeRequests(s.store, func(stored []planner.Request) []planner.Request {
		stored = slices.DeleteFunc(stored, func(r planner.Request) bool {
			return r.EndedAt != "" && r.EndedAt != tip && !slices.ContainsFunc(found, r.Is)
		})
		for _, r := range found {
			if !slices.ContainsFunc(stored, r.Is) {
				stored = append(stored, r)
			}
		}
		return noteEnds(stored, tip)
	})
}

// noteEnds forgets the host's requests that are done, and notes the revision at which others have ended.
func noteEnds(requests []planner.Request, tip string) []planner.Request {
	requests = slices.DeleteFunc(requests, func(r planner.Request) bool { return r.Done && r.Commit == "" })
	for i, r := range requests {
		if r.Ended() && r.EndedAt == "" {
			requests[i].EndedAt = tip
		}
	}
	return requests
}

func (s *session) readTrailers(tip string, m persistedState) ([]planner.Request, error) {
	if s.repository == nil || tip == m.Applied {
		return nil, nil
	}
	if tip != m.Since {
		found, err := s.repository.Replacements(tip, m.Since, s.repository.approvers)
		return requestsOf(found), err
	}
	// The history starts here, and the tip's own trailers count.
	found, err := s.repository.Replacements(tip, "", s.repository.approvers)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	past, err := s.repository.PastReplacements(tip)
	var earlier []string
	for _, trailer := range past {
		earlier = append(earlier, trailer.Commit)
	}
	earlier = slices.Compact(earlier)
	requests := requestsOf(found)
	for i := range requests {
		requests[i].Unsure, requests[i].Earlier = true, earlier
	}
	return requests, err
}

// requestsOf returns the requests that trailers make. Those that do not count are refused, and so stay in sight.
func requestsOf(trailers []source.Replacement) (requests []planner.Request) {
	if len(trailers) > maxTrailerNames {
		last := trailers[len(trailers)-1]
		refusal := fmt.Sprintf("it is one of %d names, and none counts if there are more than %d; name their groups", len(trailers), maxTrailerNames)
		return []planner.Request{{Name: last.Name, Commit: last.Commit, Refusal: refusal}}
	}
	for _, trailer := range trailers {
		r := planner.Request{Name: trailer.Name, Commit: trailer.Commit}
		if trailer.Ignored != nil {
			r.Refusal = "the trailer does not count: " + trailer.Ignored.Error()
		}
		requests = append(requests, r)
	}
	return requests
}

// voidOldRequests refuses the requests on the tip of a rewritten history, and those from before it that have not begun.
func (s *session) voidOldRequests(tip string) error {
	found, err := s.repository.Replacements(tip, "", nil)
	if err != nil || len(found)+len(reconcile.ReadRequests(s.store)) == 0 {
		return err
	}
	return reconcile.ChangeRequests(s.store, func(stored []planner.Request) []planner.Request {
		for i, r := range stored {
			if !r.Ended() && !r.Begun {
				stored[i].Refusal = "history was rewritten while it waited; ask again"
			}
		}
		for _, r := range requestsOf(found) {
			if !slices.ContainsFunc(stored, r.Is) {
				r.Refusal = "the trailer came with a rewritten history; give it in a new commit"
				stored = append(stored, r)
			}
		}
		return stored
	})
}

// noteRequests stores what a pass for the revision tip has found of the requests, and returns the warnings about them. result may be nil.
func (s *session) noteRequests(tip string, result *reconcile.Result) []string {
	early := s.earlyRequests(tip)
	if stored := reconcile.ReadRequests(s.store); len(stored) == 0 || result == nil {
		return append(reconcile.RequestWarnings(stored), early...)
	}
	plan := result.Last
	err := errors.Join(
		reconcile.NoteRequests(s.store, plan),
		reconcile.ChangeRequests(s.store, func(stored []planner.Request) []planner.Request { return noteEnds(stored, tip) }),
	)
	if err != nil {
		s.log.Warn(err.Error())
	}
	return append(reconcile.RequestWarnings(plan.Requests), early...)
}

// earlyRequests returns a warning for each trailer in the rejected commits that follow the enforced one.
func (s *session) earlyRequests(enforced string) (warnings []string) {
	tip := s.target.Load().tip
	if s.repository == nil || tip == nil || tip.refusal == nil || !s.repository.descends(tip.id, enforced) {
		return nil
	}
	found, _ := s.repository.Replacements(tip.id, enforced, s.repository.approvers) // the tip's refusal says if it cannot be read
	for _, r := range requestsOf(found) {
		if r.Refusal == "" {
			warnings = append(warnings, fmt.Sprintf("the request to replace %.200q %s was seen, and waits for a commit that is accepted", r.Name, r.Origin()))
		} else {
			warnings = append(warnings, reconcile.RequestWarnings([]planner.Request{r})...)
		}
	}
	return warnings
}

// branchRequests returns the requests that merging a branch would make. One that lacks an approver's signature is shown all the
// same, with a warning, since an approver's squash or merge may repeat its trailer.
func branchRequests(found []source.Replacement) (requests []planner.Request, warnings []string) {
	for i, trailer := range found {
		if trailer.Ignored != nil && len(warnings) == 0 {
			warnings = append(warnings, "the replacements that this branch asks for count only from a commit that an approver has signed")
		}
		found[i].Ignored = nil
	}
	return requestsOf(found), warnings
}

// refusalsIn returns the warnings for those of a branch's requests that its plan refuses. plan may be nil.
func refusalsIn(plan *planner.Plan, own []planner.Request) []string {
	if plan == nil {
		return nil
	}
	return reconcile.RequestWarnings(slices.DeleteFunc(slices.Clone(plan.Requests), func(r planner.Request) bool {
		return r.Refusal == "" || !slices.ContainsFunc(own, r.Is)
	}))
}
