package reconcile

import (
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/statestore"
)

const requestsValue = "replace"

// ReadRequests returns a state's requests for replacements, the oldest first. Every pass with that state honours them.
func ReadRequests(store *statestore.Store) []planner.Request {
	var requests []planner.Request
	store.Value(requestsValue, &requests)
	return requests
}

// ChangeRequests edits a state's requests. It may be called while a pass runs, whose next round then sees the change.
func ChangeRequests(store *statestore.Store, edit func([]planner.Request) []planner.Request) error {
	return statestore.Update(store, requestsValue, func(requests *[]planner.Request) { *requests = edit(*requests) })
}

// NewRequest returns a request that a person makes on the host.
func NewRequest(name string) planner.Request { return planner.Request{Name: name, Serial: rand.Text()} }

// takeRequests makes a pass's names into requests. One that an earlier run has begun is not made again, so that running the
// same command after a kill finishes the job.
func (r *Reconciler) takeRequests(req *Request) {
	req.Unstored = slices.Clone(req.Unstored)
	for _, name := range req.Replace {
		same := func(other planner.Request) bool {
			return other.Name == name && other.Commit == "" && other.Refusal == ""
		}
		if !slices.ContainsFunc(ReadRequests(r.Store), same) && !slices.ContainsFunc(req.Unstored, same) {
			req.Unstored = append(req.Unstored, NewRequest(name))
		}
	}
}

// refusedRequest returns the error for the first of a pass's own requests that its plan refuses.
func refusedRequest(req *Request, plan *planner.Plan) error {
	for _, r := range plan.Requests {
		if r.Refusal != "" && slices.ContainsFunc(req.Unstored, r.Is) {
			return RefusalOf(r.Name, r.Refusal)
		}
	}
	return nil
}

// RefusalOf is the error for a name that cannot be replaced.
func RefusalOf(name, why string) error { return fmt.Errorf("cannot replace %.200q: %s", name, why) }

// saveRequests stores what a plan that is about to be executed says of the requests. One of the pass's own is stored once it has
// begun, so that one which was refused, declined or held leaves nothing behind.
func (r *Reconciler) saveRequests(req *Request, plan *planner.Plan) error {
	requests := slices.Clone(plan.Requests)
	var unstored, begun []planner.Request
	for i := range requests {
		request := &requests[i]
		// The first steps of a roll with a surge are not the request's own.
		prepared := len(plan.Steps) > 0 && slices.ContainsFunc(plan.Later, request.Covers)
		request.Begun = request.Begun || prepared || slices.ContainsFunc(plan.Steps, request.Covers)
		switch {
		case !slices.ContainsFunc(req.Unstored, request.Is):
		case request.Begun:
			begun = append(begun, *request)
		default:
			unstored = append(unstored, *request)
		}
	}
	req.Unstored = unstored
	return updateRequests(r.Store, requests, begun)
}

// NoteRequests stores what a plan that was not executed has found of a state's requests, such as their objects.
func NoteRequests(store *statestore.Store, plan *planner.Plan) error {
	return updateRequests(store, plan.Requests, nil)
}

// updateRequests leaves alone the requests that were withdrawn while the plan was made.
func updateRequests(store *statestore.Store, found, added []planner.Request) error {
	if len(added) == 0 && len(ReadRequests(store)) == 0 {
		return nil
	}
	return ChangeRequests(store, func(stored []planner.Request) []planner.Request {
		for i, old := range stored {
			if at := slices.IndexFunc(found, old.Is); at >= 0 && !old.Ended() {
				stored[i] = found[at]
				stored[i].Begun = old.Begun || found[at].Begun
			}
		}
		return append(stored, added...)
	})
}

// ForgetEndedRequests removes those that were made on the host. Those of commits are the daemon's to remove.
func ForgetEndedRequests(store *statestore.Store) error {
	ended := func(r planner.Request) bool { return r.Commit == "" && r.Ended() }
	if !slices.ContainsFunc(ReadRequests(store), ended) {
		return nil
	}
	return ChangeRequests(store, func(stored []planner.Request) []planner.Request { return slices.DeleteFunc(stored, ended) })
}

// WithdrawRequests ends the requests for some names. If one of the names has none, it ends none.
func WithdrawRequests(store *statestore.Store, names []string) error {
	var open []string
	for _, r := range ReadRequests(store) {
		if !r.Done {
			open = append(open, r.Name)
		}
	}
	for _, name := range names {
		switch {
		case len(open) == 0:
			return fmt.Errorf("cannot withdraw %.200q: no replacement that was asked for is waiting", name)
		case !slices.Contains(open, name):
			return fmt.Errorf("cannot withdraw %.200q: the requests that wait are for %.200q", name, open)
		}
	}
	return ChangeRequests(store, func(stored []planner.Request) []planner.Request {
		for i, r := range stored {
			if slices.Contains(names, r.Name) {
				stored[i].Done, stored[i].Refusal = true, ""
			}
		}
		return stored
	})
}

// RequestWarnings tells of the requests that were refused, and of those that are not done.
func RequestWarnings(requests []planner.Request) (warnings []string) {
	for _, r := range requests {
		switch {
		case r.Refusal != "":
			warnings = append(warnings, fmt.Sprintf("%.200q, asked for %s, is not replaced: %s", r.Name, r.Origin(), r.Refusal))
		case !r.Done:
			why := ""
			if r.Waits != "" {
				why = " (" + r.Waits + ")"
			}
			warnings = append(warnings, fmt.Sprintf("the replacement of %s, asked for %s, is not done%s; to withdraw it, run osgitops replace --withdraw %s",
				r.Name, r.Origin(), why, r.Name))
		}
	}
	return warnings
}
