package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

const (
	// A pass waits for OpenStack for about one interval, within these bounds, so that drift elsewhere is not left for long.
	minPatience, maxPatience = 30 * time.Second, 5 * time.Minute
	// longApply is how long a revision may take before the status branch says that it is under way.
	longApply = 15 * time.Second
)

// carried is what one pass leaves to the next.
type carried struct {
	// done holds the steps of passes that were cut short, and so not reported, and began is when the first of those began.
	done  []report.Step
	began time.Time
	wake  time.Time
	// announced is the last revision that the status branch showed as under way, and logged the last status in the log.
	announced string
	logged    *report.Status
	// former holds the policies that Git's history gave between two commits.
	former     policies
	formerSpan [2]string
}

// pass enforces the target, and reports. It returns nil if ctx cut it short.
func (s *session) pass(ctx context.Context, t turn) *report.Status {
	began, target, memory := time.Now(), s.target.Load(), s.memory.get()
	if ctx.Err() != nil {
		return nil
	}
	if s.carried.began.IsZero() {
		s.carried.began = began
	}
	in := s.circumstances(target, memory)
	var result *reconcile.Result
	if target.good != nil {
		request, standstill := s.request(target.good, memory, &in)
		request.Guards.Retry = t.retry
		err := s.addHistory(ctx, &request, target.good.id, memory.Recorded)
		if err == nil {
			result, err = s.enforceOnce(ctx, t, request, in)
		}
		if ctx.Err() != nil {
			return nil
		}
		if in.Errors = append(in.Errors, err); result != nil {
			in.Plan, s.carried.wake = result.Last, result.Last.Wake
			if len(in.Plan.Steps) > 0 {
				in.Waiting = standstill
			}
			in.Warnings = append(in.Warnings, unmatched(request.Guards.Codes, in.Plan)...)
			s.view.Store(&view{target: target, snapshot: result.Snapshot, store: s.store.Copy(), former: s.carried.former})
		}
		if err == nil && len(in.Plan.Errors) == 0 {
			in.Revision.Applied = s.advance(target.good.id, in.Plan, request, memory.Codes)
			s.metrics.succeeded(in.Plan)
		}
	}

	in.Done = s.carried.done
	status, done := s.summarize(in), in.Done
	s.carried.done, s.carried.began = nil, time.Time{}
	s.board.post(status, began, done, result != nil)
	s.metrics.passed(status, time.Since(began))
	if err := SaveStatus(s.store, status); err != nil {
		s.log.Warn(err.Error())
	}
	// An empty repository takes no status branch, and its history should not begin with that complaint once it does.
	unborn := status.Revision.Attempted == "" && errors.Is(target.unreachable, source.ErrNoBranch)
	s.publisher.add(entry{status: status, done: done, replies: t.replies, private: unborn})
	if s.options.Reported != nil {
		s.options.Reported(status, done)
	}
	return status
}

// circumstances returns what a status says beside the plan.
func (s *session) circumstances(t *target, m remembered) report.Input {
	in := report.Input{Owner: s.Owner, Paused: m.Paused, Revision: report.Revision{Attempted: m.Enforced, Applied: m.Applied}}
	in.SignApproval = s.signsApprovals()
	if in.Previous = s.board.finished(); t.good != nil {
		in.Manifests, in.Revision.Subject, in.Warnings = t.good.desired.Manifests, t.good.subject, warnings(t.good.desired)
	}
	if t.tip != nil {
		in.Revision.Attempted, in.Revision.Subject, in.Errors = t.tip.id, t.tip.subject, []error{t.tip.refusal}
		in.Rejected = t.tip.refusal != nil
	}
	if in.Errors = append(in.Errors, t.unreachable); s.refused != nil {
		in.Warnings = append(in.Warnings, s.refused.Error())
	}
	return in
}

// request returns what to ask of the pass and, if it may not write for another reason than a pause, why.
func (s *session) request(good *revision, m remembered, in *report.Input) (r reconcile.Request, standstill string) {
	if opens := s.Window.Opens(time.Now()); s.DryRun {
		standstill = "this is a dry run"
	} else if !opens.IsZero() {
		standstill = "the window opens on " + opens.Format("Mon 2 Jan at 15:04 MST")
	}
	r = reconcile.Request{Desired: good.desired.Resources, Guards: s.Guards(), ReadOnly: m.Paused || standstill != ""}
	if r.Guards.Codes = m.Codes; s.repository == nil {
		return r, standstill
	}
	codes, ignored := s.repository.codes(good.id, m)
	r.Guards.Codes, in.Warnings = slices.Concat(codes, m.Codes), append(in.Warnings, ignored...)
	return r, standstill
}

// addHistory gives a request the policies of the commits between the last that the records know and the tip.
func (s *session) addHistory(ctx context.Context, r *reconcile.Request, tip, recorded string) error {
	if span := [2]string{tip, recorded}; s.repository != nil && s.carried.formerSpan != span {
		former, err := s.repository.former(ctx, tip, recorded)
		if err != nil {
			return err
		}
		s.carried.former, s.carried.formerSpan = former, span
	}
	former := s.carried.former
	r.Desired, r.History = inherit(r.Desired, former), func() (policies, error) { return former, nil }
	return nil
}

// unmatched tells whoever gave the newest approval why steps are held all the same.
func unmatched(codes []string, plan *planner.Plan) []string {
	if len(codes) == 0 || plan.Approval == "" {
		return nil
	}
	return []string{"the approval " + codes[0] + " does not release the steps that are held now; their code is " + plan.Approval}
}

// enforceOnce runs the reconciler, and shows a new revision as under way meanwhile.
func (s *session) enforceOnce(ctx context.Context, t turn, request reconcile.Request, in report.Input) (*reconcile.Result, error) {
	r := s.Reconciler(s.store)
	r.Executor.Observe = func(e executor.Event) { s.observe(ctx, e) }
	if t.impatient {
		r.Executor.Patience = min(max(s.Interval, minPatience), maxPatience)
	}
	withdraw := func() (late bool) { return false }
	request.Planned = func(plan *planner.Plan) {
		if in.Plan != nil || len(plan.Steps) == 0 || in.Revision.Attempted == in.Revision.Applied {
			return
		}
		in.Plan = plan
		status := report.Summarize(in)
		if s.board.announce(status); t.impatient && s.carried.announced != in.Revision.Attempted {
			withdraw = s.publisher.addLater(status, cmp.Or(s.options.longApply, longApply)-time.Since(s.carried.began))
			notifyStatus(status)
		}
	}
	result, err := r.Pass(ctx, request)
	if late := withdraw(); late {
		s.carried.announced = in.Revision.Attempted
	}
	if result != nil {
		done := report.Done(result.First, result.Done)
		s.carried.done = append(s.carried.done, done...)
		s.metrics.corrected(done)
	}
	return result, err
}

// advance remembers how far a pass that saw the whole cloud has brought a revision, and returns the last applied one.
func (s *session) advance(id string, plan *planner.Plan, request reconcile.Request, spent []string) (applied string) {
	complete := len(plan.Held) == 0 &&
		!slices.ContainsFunc(slices.Concat(plan.Steps, plan.Later), func(step *planner.Step) bool { return !step.Drift }) &&
		!slices.ContainsFunc(plan.Standings, func(at *planner.Standing) bool { return at.State == planner.Failed || at.State == planner.Waiting })
	s.note(func(m *remembered) {
		if !request.ReadOnly { // the approvals that matched are in the journal by now
			m.Recorded, m.Codes = id, slices.DeleteFunc(m.Codes, func(code string) bool { return slices.Contains(spent, code) })
		}
		// An approved step that only undoes drift still needs its trailer until a pass may write.
		if complete && (!request.ReadOnly || len(plan.Approved) == 0) {
			if m.Applied = id; m.Enforced == id {
				m.Since = id
			}
		}
		applied = m.Applied
	})
	return applied
}

// summarize makes the status. If there is no plan, the resources stay as they were last seen, and so does the inventory.
func (s *session) summarize(in report.Input) *report.Status {
	status := report.Summarize(in)
	if last := s.board.finished(); in.Plan == nil && last != nil {
		status.Resources, status.Held, status.Approval, status.SignApproval = last.Resources, last.Held, last.Approval, last.SignApproval
	}
	return status
}
