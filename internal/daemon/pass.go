package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
)

// A pass waits for OpenStack for about one interval, within these bounds, so that drift elsewhere is not left for long.
const minWaitTimeout, maxWaitTimeout = 30 * time.Second, 5 * time.Minute

// passState is what one pass leaves to the next.
type passState struct {
	// history holds the steps that are not reported yet, because they are unfinished or their pass was cut short.
	history report.History
	// began is when the first pass since the last report began.
	began time.Time
	wake  time.Time
	// announcer is used only by the goroutine that announce starts, and logged is the last status in the log.
	announcer announcer
	logged    *report.Status
	// lastWrite is when a pass last wrote to the cloud.
	lastWrite time.Time
	// previous is the result of the last pass, for as long as it shows what that pass left in the cloud and in the state.
	previous *reconcile.Result
}

// pass enforces the target, and reports. It returns nil if ctx cut it short.
func (s *session) pass(ctx context.Context, asked passRequest) *report.Status {
	began := time.Now()
	if ctx.Err() != nil {
		return nil
	}
	if s.passState.began.IsZero() {
		s.passState.began = began
	}
	last := s.attempts(ctx, asked)
	if ctx.Err() != nil {
		return nil
	}
	in := last.in
	target := last.target
	writers := s.writerWarnings()
	s.reportedWriters.Store(&writers)
	in.Warnings = slices.Concat(in.Warnings, holdWarnings(reconcile.ReadBacklog(s.store)), writers)

	done := s.passState.history.Take(last.settled)
	s.metrics.corrected(done)
	s.noteRepairs(done)
	in.Done = done
	in.LastOutputs = LastOutputs(s.store)
	keepIgnored(&in, s.persisted.get().Taken)
	var shown *report.Status
	if in.Plan == nil {
		shown = s.statuses.shown()
	}
	in.LastSeen = s.lastSeen(in.Plan)
	status := summarize(in, shown)
	status.Warnings = append(status.Warnings, status.InventoryWarnings()...)
	s.passState.began = time.Time{}
	s.statuses.recordPass(status, began, done, in.Plan)
	s.metrics.passed(status, time.Since(began))
	s.countUnmanaged(last.snapshot)
	if err := SaveStatus(s.store, status); err != nil {
		s.log.Warn(err.Error())
	}
	if len(done) > 0 || !status.Same(in.Previous) {
		s.saveReadAt()
	}
	// No status branch is pushed to an empty repository. Once it has commits, the branch should not begin with that old error.
	emptyRepository := status.Revision.Attempted == "" && errors.Is(target.unreachable, source.ErrNoBranch)
	s.reportOutcome(outcome{status: status, done: done, replies: asked.replies, private: emptyRepository})
	if s.options.Reported != nil {
		s.options.Reported(status, done)
	}
	return status
}

// lastSeen returns the status that fills in what a plan, which may be nil, does not show. That of a pass under way is newer but
// has to be made first, so it is used only where the cloud was not read.
func (s *session) lastSeen(plan *planner.Plan) *report.Status {
	if plan == nil || len(plan.Unlisted) > 0 {
		return s.statuses.shown()
	}
	return s.statuses.lastFinished()
}

// attempt is the outcome of one run of the reconciler.
type attempt struct {
	target *target
	in     report.Input
	// snapshot is the last one, or nil if the run did not see the cloud.
	snapshot *resource.Snapshot
	// settled is the plan that was made after the run's last write, or nil if an error ended the run.
	settled *planner.Plan
	// replan says that the run was ended for a reason that changes its plan, such as a takeover.
	replan bool
}

// attempts runs the reconciler until a run needs no other after it, and tells the status branch if that takes long.
func (s *session) attempts(ctx context.Context, asked passRequest) attempt {
	if asked.continuous {
		defer s.announce(ctx, s.passState.began)()
	}
	last := s.attempt(ctx, asked)
	for last.replan && ctx.Err() == nil {
		last = s.attempt(ctx, asked)
	}
	return last
}

func (s *session) attempt(ctx context.Context, asked passRequest) attempt {
	s.joinElection(ctx, asked)
	s.targetMu.Lock()
	target := s.target.Load()
	persisted := s.persisted.get()
	backlog := reconcile.ReadBacklog(s.store)
	trailersErr := s.takeTrailers(target, persisted)
	s.targetMu.Unlock()
	in := s.baseReport(target, persisted)
	if target.good == nil {
		in.Approvals = s.givenApprovals(target, persisted, nil).seen(nil)
		return attempt{target: target, in: in}
	}
	request, readOnlyReason := s.request(target, persisted, &in)
	request.Backlog = &backlog
	request.Guards.Retry = asked.retry
	if !asked.retry && !request.ReadOnly { // `sync` lists everything
		request.Previous = s.passState.previous
		request.FullInterval = s.FullInterval
	}
	given := s.givenApprovals(target, persisted, request.Guards.Codes)
	given.forbid(persisted.Paused, readOnlyReason)
	in.Approvals = given.seen(nil)
	s.statuses.beginReading()
	in.LastSeen = s.lastSeen(nil)
	s.showOpening(in)

	runCtx, stop := context.WithCancel(ctx)
	permit := &permit{s: s, target: target, stop: stop}
	request.Permit = func(plan *planner.Plan, snapshot *resource.Snapshot) bool {
		s.passState.previous = nil
		allowed := permit.allows(runCtx, plan, snapshot)
		if allowed {
			s.noteTaken(given, plan)
		}
		return allowed
	}
	result, err := s.enforceOnce(runCtx, asked, request, in, given)
	permit.end()
	if permit.writing {
		s.passState.lastWrite = time.Now()
	}
	if permit.replan || ctx.Err() != nil {
		return attempt{replan: true}
	}
	if permit.readOnlyReason != "" {
		readOnlyReason = permit.readOnlyReason
		request.ReadOnly = true
		given.forbid(persisted.Paused, readOnlyReason)
	}

	var settled *planner.Plan
	if err == nil {
		settled = result.Last
	}
	s.passState.previous = nil
	if err == nil && !request.ReadOnly {
		s.passState.previous = result
	}
	err = errors.Join(err, trailersErr) // the trailers must not lapse unread
	in.Errors = append(in.Errors, err)
	in.Warnings = append(in.Warnings, s.noteRequests(target.good.id, result)...)
	if target.fromState && persisted.StaleEvidence != "" {
		in.Waiting = readOnlyReason // also with no step to wait, since drift would not be corrected
	}
	if result == nil {
		return attempt{target: target, in: in}
	}
	in.Plan = result.Last
	in.Approvals = given.seen(in.Plan)
	s.passState.wake = wakeAfter(result.Last)
	if err == nil && request.ReadOnly {
		in.Errors = append(in.Errors, s.Reconciler(s.store).NoteHealth(result))
	}
	if len(in.Plan.Steps) > 0 {
		in.Waiting = readOnlyReason
	}
	in.Warnings = append(in.Warnings, unmatched(request.Guards.Codes, given.taken, in.Plan)...)
	if err == nil && !request.ReadOnly && !target.fromState {
		in.Errors = append(in.Errors, s.Reconciler(s.store).EndHolds(backlog, in.Plan))
	}
	s.previewBase.Store(&previewBase{target: target, snapshot: result.Snapshot, store: s.store.Copy()})
	if err == nil && len(in.Plan.Errors) == 0 {
		in.Revision.Applied = s.advance(target.good.id, in.Plan, request, persisted.Codes)
		s.metrics.succeeded(in.Plan)
	}
	return attempt{target: target, in: in, snapshot: result.Snapshot, settled: settled}
}

// baseReport returns what a status says beside the plan.
func (s *session) baseReport(t *target, m persistedState) report.Input {
	in := report.Input{Owner: s.Owner, Paused: m.Paused, Revision: report.Revision{Attempted: m.Enforced, Applied: m.Applied}}
	in.SignApproval = s.signsApprovals()
	in.Previous = s.statuses.lastFinished()
	if t.good != nil {
		in.Manifests = t.good.desired.Manifests
		in.Revision.Subject = t.good.subject
		in.Warnings = warnings(t.good.desired)
	}
	if t.tip != nil {
		in.Revision.Attempted = t.tip.id
		in.Revision.Subject = t.tip.subject
		in.Errors = []error{t.tip.refusal}
		in.Revision.Rejected = t.tip.refusal != nil
		in.Revision.AcceptedBefore = in.Revision.Rejected && (t.tip.id == m.Enforced || t.tip.id == m.Applied)
	}
	if t.tip != nil && t.good != nil && (in.Revision.Rejected || t.tip.id != t.good.id) {
		in.Revision.Enforced = t.good.id
		in.Revision.Pending = !in.Revision.Rejected
	}
	in.Errors = append(in.Errors, t.unreachable)
	if t.good == nil {
		in.Errors = append(in.Errors, t.unreadable)
	}
	if m.Mismatch != "" {
		in.Warnings = append(in.Warnings, mismatchWarning(m.Mismatch))
	}
	if err := s.reloadErr.Load(); err != nil {
		in.Warnings = append(in.Warnings, (*err).Error())
	}
	return in
}

// request returns what to ask of the pass and, if it may not write for another reason than a pause, why.
func (s *session) request(t *target, m persistedState, in *report.Input) (r reconcile.Request, readOnlyReason string) {
	good := t.good
	opens := s.Window.Opens(time.Now())
	switch {
	case s.DryRun:
		readOnlyReason = "this is a dry run"
	case s.standsBy():
		readOnlyReason = s.standbyReason()
	case t.fromState && m.StaleEvidence != "":
		readOnlyReason = staleStateReason(m.StaleEvidence)
	case !opens.IsZero():
		readOnlyReason = "the window opens on " + opens.Format("Mon 2 Jan at 15:04 MST")
	}
	r = reconcile.Request{Desired: good.desired.Resources, LeftOut: good.desired.LeftOut, Guards: s.guards(good), ReadOnly: m.Paused || readOnlyReason != ""}
	r.Guards.Codes = m.Codes
	if s.repository != nil {
		codes, ignored := s.repository.codes(good.id, m)
		r.Guards.Codes = slices.Concat(codes, m.Codes)
		in.Warnings = append(in.Warnings, ignored...)
	}
	return r, readOnlyReason
}

// guards returns the host's guards, for a revision and for the previews against it.
func (s *session) guards(good *revision) planner.Guards {
	guards := s.Guards()
	guards.Source = good.source
	return guards
}

// unmatched returns a warning if the newest approval code does not match the steps that are held.
func unmatched(codes, taken []string, plan *planner.Plan) []string {
	if len(codes) == 0 || plan.Approval == "" || slices.Contains(taken, codes[0]) {
		return nil
	}
	return []string{"the approval " + codes[0] + " does not release the steps that are held now; their code is " + plan.Approval}
}

// enforceOnce runs the reconciler, and has the status follow it meanwhile.
func (s *session) enforceOnce(
	ctx context.Context, asked passRequest, request reconcile.Request, in report.Input, given *givenApprovals,
) (*reconcile.Result, error) {
	pass := &liveStatus{news: isNews(in, in.Previous), outputs: LastOutputs(s.store)}
	r := s.Reconciler(s.store)
	r.Executor.Observe = func(e executor.Event) {
		pass.observe(e)
		s.observe(ctx, e)
	}
	if asked.continuous {
		r.Executor.WaitTimeout = min(max(s.Interval, minWaitTimeout), maxWaitTimeout)
	}
	permit := request.Permit
	request.Permit = func(plan *planner.Plan, snapshot *resource.Snapshot) bool {
		allowed := permit(plan, snapshot)
		if allowed && (len(plan.Ops) > 0 || !plan.Wake.IsZero()) { // after any other plan the pass ends
			in.LastSeen = s.lastSeen(plan)
			s.showRound(pass, in, given, plan)
		}
		return allowed
	}
	warned := map[string]bool{}
	request.Planned = func(plan *planner.Plan) {
		pass.setOutputs(s.withdrawOutputs(in, plan))
		for _, warning := range report.NewRuleWarnings(plan, warned) { // the status has them only while their steps are to come
			s.log.Warn("a rule warns", "message", warning)
		}
	}
	result, err := r.Pass(ctx, request)
	if result != nil && len(result.Tried) > 0 {
		s.passState.history.Add(result.First, result.Tried, result.Done)
	}
	return result, err
}

// advance remembers how far a pass that saw the whole cloud has brought a revision, and returns the last applied one.
func (s *session) advance(id string, plan *planner.Plan, request reconcile.Request, spent []string) (applied string) {
	complete := len(plan.Held) == 0 &&
		!slices.ContainsFunc(slices.Concat(plan.Steps, plan.Later), func(step *planner.Step) bool { return !step.Drift }) &&
		!slices.ContainsFunc(plan.Statuses, func(at *planner.ResourceStatus) bool {
			return at.State == planner.Failed || at.State == planner.Waiting
		})
	s.persist(func(m *persistedState) {
		if !request.ReadOnly { // the approvals that matched are in the journal by now
			m.Recorded = id
			m.Codes = slices.DeleteFunc(m.Codes, func(code string) bool { return slices.Contains(spent, code) })
		}
		// A pass that may not write keeps only the approvals that still have their steps.
		m.Codes = slices.DeleteFunc(m.Codes, func(code string) bool { return slices.Contains(spent, code) && plan.Covered[code] == nil })
		m.Evaluated = ""
		if !request.ReadOnly || len(plan.Covered) == 0 {
			m.Evaluated = id
		}
		// An approved step that only undoes drift still needs its trailer until a pass may write.
		if complete && (!request.ReadOnly || len(plan.Approved) == 0) {
			m.Applied = id
			if m.Enforced == id {
				m.Since = id
			}
		}
		applied = m.Applied
	})
	return applied
}
