package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Replace asks for what has these names to be replaced once, and returns the outcome of the next pass. It needs Run.
func (d *Daemon) Replace(ctx context.Context, names []string) (*report.Status, error) {
	s, err := d.readyToReplace(ctx, names)
	if err != nil {
		return nil, err
	}
	var asked []planner.Request
	err = reconcile.ChangeRequests(s.store, func(stored []planner.Request) []planner.Request {
		for _, name := range names {
			stored = slices.DeleteFunc(stored, func(r planner.Request) bool { return r.Name == name && r.Commit == "" && r.Ended() })
			if !slices.ContainsFunc(stored, isOpenFor(name)) {
				asked = append(asked, reconcile.NewRequest(name))
				stored = append(stored, asked[len(asked)-1])
			}
		}
		return stored
	})
	if err != nil {
		return nil, fmt.Errorf("the request cannot be stored: %w", err)
	}
	s.log.Info("asked for a replacement on the control socket", "resources", names)
	status, err := d.nextPass(ctx)
	for _, r := range reconcile.ReadRequests(s.store) {
		if err == nil && r.Refusal != "" && slices.ContainsFunc(asked, r.Is) {
			return nil, reconcile.RefusalOf(r.Name, r.Refusal)
		}
	}
	return status, err
}

func isOpenFor(name string) func(planner.Request) bool {
	return func(r planner.Request) bool { return r.Name == name && !r.Ended() }
}

// PlanReplace returns the status whose steps Replace would lead to, as far as the last pass tells. It changes nothing.
func (d *Daemon) PlanReplace(ctx context.Context, names []string) (*report.Status, error) {
	s, err := d.readyToReplace(ctx, names)
	if err != nil {
		return nil, err
	}
	in := report.Input{Owner: s.Owner}
	if base := s.previewBase.Load(); base != nil {
		good := s.target.Load().good
		request := reconcile.Request{Desired: good.desired.Resources, LeftOut: good.desired.LeftOut, Guards: s.guards(good)}
		for _, name := range names {
			if !slices.ContainsFunc(reconcile.ReadRequests(base.store), isOpenFor(name)) {
				request.Unstored = append(request.Unstored, reconcile.NewRequest(name))
			}
		}
		in.Plan, err = s.Reconciler(base.store).Preview(ctx, base.snapshot, request)
	}
	return report.Summarize(in), err
}

// readyToReplace returns the session, if it can take a request for these names.
func (d *Daemon) readyToReplace(ctx context.Context, names []string) (*session, error) {
	s := d.session.Load()
	switch {
	case s.standsBy():
		return nil, errors.New(s.standbyReason() + "; ask there, or with a commit")
	case s.DryRun:
		return nil, errors.New("the daemon makes a dry run, and replaces nothing; `osgitops plan --replace` shows what it would do")
	case s.checkReplaceable(names) == nil:
		return s, nil
	}
	// It may rest on a commit that has not been fetched yet.
	if _, err := d.fetchAndPass(ctx, passRequest{}); err != nil {
		return nil, err
	}
	s = d.session.Load()
	return s, s.checkReplaceable(names)
}

// checkReplaceable looks for the names in the revision that is enforced.
func (s *session) checkReplaceable(names []string) error {
	good := s.target.Load().good
	switch {
	case len(names) == 0:
		return errors.New("nothing is named; write a kind and a name, such as Machine/web-0")
	case good == nil:
		return errors.New("the daemon has no valid revision yet; `osgitops status` says why")
	}
	for _, name := range names {
		if _, err := planner.Replaceable(s.Reconciler(s.store).Kinds, good.desired.Resources, name); err != nil {
			return reconcile.RefusalOf(name, err.Error())
		}
	}
	return nil
}

// Withdraw ends the requests to replace what has these names, and returns the outcome of the next pass. It needs Run.
func (d *Daemon) Withdraw(ctx context.Context, names []string) (*report.Status, error) {
	s := d.session.Load()
	if err := reconcile.WithdrawRequests(s.store, names); err != nil {
		return nil, err
	}
	s.log.Info("withdrew a replacement on the control socket", "resources", names)
	return d.nextPass(ctx)
}

// waitingRequests returns those of a state that have neither begun nor ended.
func waitingRequests(store *statestore.Store) []planner.Request {
	return slices.DeleteFunc(reconcile.ReadRequests(store), func(r planner.Request) bool { return r.Begun || r.Ended() })
}

// refuseInheritedRequests is for a state that may be old: what waited then may have been withdrawn since.
func (s *session) refuseInheritedRequests() error {
	if len(s.inheritedRequests) == 0 {
		return nil
	}
	return reconcile.ChangeRequests(s.store, func(stored []planner.Request) []planner.Request {
		for i, r := range stored {
			if !r.Ended() && slices.ContainsFunc(s.inheritedRequests, r.Is) {
				stored[i].Refusal = "the state file may be an old copy; ask again"
			}
		}
		return stored
	})
}
