// Package reconcile runs a pass: it observes, plans and executes, in rounds, until nothing more can be done.
// `plan`, `apply`, `destroy`, previews and the daemon all come through here.
//
// There are rounds because some values are known only once another object exists, and because a roll changes a few members at
// a time. The last round only plans, so a result describes what the cloud has after the writes.
package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile/observer"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
)

// Reconciler runs the passes of one owner, one at a time.
type Reconciler struct {
	observer.Observer
	Owner    string
	Store    *statestore.Store
	Executor executor.Options
	// Resolver gives the addresses of host names in manifests. Nil is the system's.
	Resolver compose.Resolver
}

// Request is what one pass is asked to do.
type Request struct {
	Desired []*resource.Resource
	// LeftOut is that of the same revision.
	LeftOut Policies
	// Guards are the host's. The pass fills in Approved, Replace, Former, Started, Only and OnlyRepairs.
	Guards planner.Guards
	// Replace names what to replace once, and Unstored holds further requests for that. The pass adds those of the state.
	Replace  []string
	Unstored []planner.Request
	// ReadOnly plans, and writes nothing to the cloud or the state.
	ReadOnly bool
	// Backlog is the state's as it was when Desired was the newest revision. If it is nil, the pass reads it, and adds the
	// policies of Desired if it cannot record them.
	Backlog *Backlog
	// History returns the policies that removed manifests had after all that the backlog knows. It is asked only if something
	// is removed.
	History func() (map[resource.Key]resource.Policy, error)
	// Confirm, if set, is shown the first plan before any write, and may refuse it. Later rounds then act only on the
	// manifests that this plan named.
	Confirm func(*planner.Plan) bool
	// Planned, if set, is shown each plan that is about to be executed.
	Planned func(*planner.Plan)
	// Permit, if set, is shown each plan with its snapshot before anything of it is stored or executed, and may end the pass there.
	Permit func(*planner.Plan, *resource.Snapshot) bool

	// Previous, if set, is the result of the last pass, which ended well, and since which no pass has written anything. It allows the
	// shortcuts in shortcuts.go. With FullInterval, an idle pass may reuse a listing of up to that age.
	Previous     *Result
	FullInterval time.Duration

	// asked is Desired before its host names were resolved.
	asked []*resource.Resource
	// policiesUnsaved says that the backlog lacks the policies of Desired.
	policiesUnsaved bool
}

// Result is what a pass found and did.
type Result struct {
	// First is the plan that the pass began with, and Last says how things stand at its end.
	First, Last *planner.Plan
	// Tried holds the steps that the pass finished or began, round by round, and Done those that it finished.
	Tried, Done []*planner.Step
	// Snapshot is the one that Last was made from.
	Snapshot *resource.Snapshot

	// asked is that of the request.
	asked []*resource.Resource
}

// Pass brings the clouds toward the desired resources. What fails for one resource is in the result. An error means that the
// pass could not begin, or was cut short, by ctx too; the result is nil only in the first case.
func (r *Reconciler) Pass(ctx context.Context, req Request) (*Result, error) {
	req.Guards.Started = time.Now()
	r.applyBacklog(&req)
	r.takeRequests(&req)
	result, err := r.rounds(ctx, &req)
	if result == nil && req.Confirm == nil {
		// The policies were asked for, and must count even though the cloud is down.
		err = errors.Join(err, r.savePolicies(&req))
	}
	return result, err
}

func (r *Reconciler) rounds(ctx context.Context, req *Request) (*Result, error) {
	snapshot, err := r.login(ctx, !req.ReadOnly)
	if err != nil {
		return nil, err
	}
	req.asked = req.Desired
	req.Desired = compose.ResolveHosts(ctx, req.Desired, r.Resolver)
	run := executor.New(r.Clouds, r.Store, r.Executor)
	var result *Result
	fruitless := 0 // how many operations the last round had, if none succeeded
	lastProgress := time.Now()
	for {
		first := result == nil
		plan, whole, err := r.planRound(ctx, &snapshot, req, first)
		if err != nil {
			return result, err
		}
		if first {
			if err := refusedRequest(req, plan); err != nil {
				return nil, err
			}
			result = &Result{First: plan, asked: req.asked}
		}
		result.Last = plan
		result.Snapshot = snapshot
		if req.ReadOnly || first && !confirm(req, plan) {
			return result, nil
		}
		if req.Permit != nil && !req.Permit(plan, snapshot) {
			return result, nil
		}
		if err := r.savePlanState(req, plan, snapshot); err != nil {
			return result, err
		}

		// A plan that has lost a refused step may have others that only waited for their turn behind it.
		stuck := fruitless > 0 && len(plan.Ops) >= fruitless
		if len(plan.Ops) > 0 && !stuck {
			if req.Planned != nil {
				req.Planned(plan)
			}
			run.SetClouds(r.CloudsOf(snapshot))
			outcome := run.Run(ctx, plan.Ops)
			result.Tried = slices.Concat(result.Tried, outcome.Done, outcome.Begun)
			result.Done = append(result.Done, outcome.Done...)
			if outcome.Err != nil {
				return result, outcome.Err
			}
			// A step that is refused in every round must not keep a roll waiting for ever.
			fruitless = len(plan.Ops)
			if outcome.Progress || !whole { // the first whole plan may have other steps
				fruitless = 0
				lastProgress = time.Now()
			}
		} else {
			if !r.sleepUntil(ctx, plan.Wake, lastProgress) {
				return result, ctx.Err()
			}
			fruitless = 0
		}
		snapshot = r.reusableSnapshot(snapshot, plan, whole)
	}
}

// planRound is plan, but for a first round that can take a shortcut. whole says that it took none.
func (r *Reconciler) planRound(ctx context.Context, snapshot **resource.Snapshot, req *Request, first bool) (plan *planner.Plan, whole bool, err error) {
	if first {
		short, read := r.shortcut(ctx, *snapshot, req)
		if short != nil {
			*snapshot = read
			return short, false, nil
		}
	}
	plan, err = r.plan(ctx, snapshot, req)
	return plan, true, err
}

// plan completes the snapshot and computes a plan. It reads the history only if a manifest was removed, and the contents,
// quotas and choices only if the plan needs them.
func (r *Reconciler) plan(ctx context.Context, snapshot **resource.Snapshot, req *Request) (*planner.Plan, error) {
	if err := r.checkEntries((*snapshot).Projects, req.Desired); err != nil {
		return nil, err
	}
	records := r.Store.Records()
	*snapshot = r.observe(ctx, *snapshot, req, records)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var in planner.Input
	var fromHistory Policies
	compute := func() *planner.Plan {
		in = r.input(*snapshot, req, records, fromHistory)
		return planner.Compute(in)
	}
	plan := compute()
	if req.History != nil && slices.ContainsFunc(plan.Statuses, func(s *planner.ResourceStatus) bool { return s.Removed && !s.Part }) {
		later, err := req.History()
		if err != nil {
			return nil, err
		}
		for key, policy := range later {
			fromHistory = append(fromHistory, Stated(key, policy)...)
		}
		plan = compute()
	}
	for len(plan.NeedsContents) > 0 {
		*snapshot = r.Contents(ctx, *snapshot, plan.NeedsContents)
		plan = compute()
	}
	if len(plan.NeedsQuota) > 0 {
		*snapshot = r.Quotas(ctx, *snapshot, plan.NeedsQuota, quotasOfCreates(plan))
		if hasQuotaLimits(*snapshot) {
			plan = compute()
		}
	}
	for len(plan.NeedsChoices) > 0 {
		*snapshot = r.Choices(ctx, *snapshot, plan.NeedsChoices)
		plan = compute()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := planner.Verify(in, plan); err != nil {
		return nil, err
	}
	return plan, nil
}

// input completes the request's guards from the state, and returns what the planner needs.
func (r *Reconciler) input(snapshot *resource.Snapshot, req *Request, records resource.Records, fromHistory Policies) planner.Input {
	req.Guards.Approved = nil
	r.Store.Value(approvedValue, &req.Guards.Approved)
	req.Guards.Replace = append(ReadRequests(r.Store), req.Unstored...)
	seen := req.Backlog.Policies.Then(fromHistory).Then(req.Backlog.Refused).Then(req.LeftOut)
	req.Guards.Former = seen.forRemoved(r.Owner, records, snapshot)
	return planner.Input{
		Kinds: r.Kinds, Owner: r.Owner, Desired: req.Desired, Snapshot: snapshot, Records: records, Health: r.readHealth(),
		Guards: req.Guards, Now: time.Now(),
	}
}

// quotasOfCreates returns the quotas that a plan of nothing but creates can use. For any other plan it returns nil, which stands for all.
func quotasOfCreates(plan *planner.Plan) []string {
	if len(plan.Held)+len(plan.Later) > 0 {
		return nil
	}
	names := map[string]int{}
	for _, op := range plan.Ops {
		switch {
		case op.Verb == planner.OpCreate:
			maps.Copy(names, op.Kind.Quota(op.Spec))
		case !writesOnlyMarker(op):
			return nil
		}
	}
	return slices.Collect(maps.Keys(names))
}

func hasQuotaLimits(snapshot *resource.Snapshot) bool {
	for _, quotas := range snapshot.Quotas {
		for _, quota := range quotas {
			if quota.Limit >= 0 || quota.Unread {
				return true
			}
		}
	}
	return false
}

// Preview returns the plan for other resources against the snapshot of a pass. It writes nothing, may run beside a pass,
// and reads the cloud only for kinds that the snapshot lacks.
func (r *Reconciler) Preview(ctx context.Context, snapshot *resource.Snapshot, req Request) (*planner.Plan, error) {
	r.applyBacklog(&req)
	req.Desired = compose.ResolveHosts(ctx, req.Desired, r.Resolver)
	snapshot = new(*snapshot)
	snapshot.Quotas = nil // the pass may have read only some
	return r.plan(ctx, &snapshot, &req)
}

// confirm asks whether to go on, and keeps the later rounds to what was shown.
func confirm(req *Request, plan *planner.Plan) bool {
	if req.Confirm == nil {
		return true
	}
	req.Guards.Only = map[resource.Key]bool{}
	changing := map[resource.Key]bool{}
	for _, op := range plan.Ops { // an object that cannot be completed is replaced by the old one again
		for _, key := range op.Completes {
			changing[key] = true
		}
	}
	for _, s := range plan.Statuses { // each comes after those it needs, and may have to follow them
		if s.State != planner.Ready || changing[s.Key] || slices.ContainsFunc(s.Needs, func(need resource.Key) bool { return changing[need] }) {
			changing[s.Key] = true
			req.Guards.Only[resource.Origin(s.Key, s.Path)] = true
		}
	}
	req.Guards.OnlyRepairs = map[resource.Key]bool{}
	for _, step := range slices.Concat(plan.Steps, plan.Later, plan.Held) { // one replacement can lift the brake on another
		if step.Repair {
			req.Guards.OnlyRepairs[step.Key] = true
		}
	}
	return req.Confirm(plan)
}

// sleepUntil waits for the time at which a roll may go on, and reports whether it did. It does not wait longer than WaitTimeout
// after the last progress.
func (r *Reconciler) sleepUntil(ctx context.Context, wake, lastProgress time.Time) bool {
	if wake.IsZero() || wake.Sub(lastProgress) > r.Executor.WithDefaults().WaitTimeout {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Until(wake)):
		return true
	}
}

// reusableSnapshot returns the listings that are still valid after a plan was executed. There are none, unless they were whole and
// every write was to a kind that changes no other; a small change then does not list the whole cloud again.
func (r *Reconciler) reusableSnapshot(snapshot *resource.Snapshot, plan *planner.Plan, whole bool) *resource.Snapshot {
	left := &resource.Snapshot{Projects: snapshot.Projects, Reach: snapshot.Reach, Listings: map[resource.Scope]resource.Listing{}}
	contained := whole && len(plan.Ops) > 0
	written := map[string]bool{}
	for _, op := range plan.Ops {
		contained = contained && op.Kind.Contained
		written[op.Kind.Service] = true
	}
	for scope, listing := range snapshot.Listings {
		kind := r.Kinds.Kind(scope.Kind)
		untouched := contained && (!kind.Contained || !written[kind.Service])
		// A cloud that refused the login stays unknown for the whole pass.
		if untouched || snapshot.Projects[scope.Cloud].ID == "" {
			left.Listings[scope] = listing
		}
	}
	return left
}
