package daemon

import (
	"errors"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
)

// liveStatus is the status of a pass that has not ended. The pass only notes what happens. The status is made when someone asks for
// it, and kept until something has changed, so a pass that nobody watches pays next to nothing.
type liveStatus struct {
	// news says that the pass has something to tell that the last finished one did not, even before it has done anything.
	news bool
	// fixed is the whole status while the pass has no plan. The other fields are then unused.
	fixed *report.Status

	mu      sync.Mutex
	in      report.Input
	work    report.Work
	outputs []report.Output
	changed bool

	// making is held while the status is made, which the pass does not wait for.
	making sync.Mutex
	made   *report.Status
}

func (u *liveStatus) change(edit func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	edit()
	u.changed = true
}

// planned begins a round.
func (u *liveStatus) planned(in report.Input, plan *planner.Plan) {
	u.change(func() {
		u.in = in
		u.work.Planned(plan)
	})
}

func (u *liveStatus) setOutputs(outputs []report.Output) { u.change(func() { u.outputs = outputs }) }

func (u *liveStatus) observe(e executor.Event) {
	switch e.Phase {
	case executor.Started:
		u.change(func() { u.work.Started(e.Op) })
	case executor.Done:
		u.change(func() { u.work.Done(e.Op, e.Object) })
	case executor.Failed:
		u.change(func() { u.work.Failed(e.Op, e.Err) })
	case executor.Retrying, executor.Searching:
	}
}

func (u *liveStatus) stepsDone() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.work.StepsDone()
}

func (u *liveStatus) status() *report.Status {
	if u.fixed != nil {
		return u.fixed
	}
	u.making.Lock()
	defer u.making.Unlock()
	u.mu.Lock()
	in, outputs := u.in, u.outputs
	if u.changed {
		in.Work = u.work.Copy()
		u.changed = false
	}
	u.mu.Unlock()
	if in.Work != nil {
		in.Plan = in.Work.Plan()
		u.made = report.Summarize(in)
		u.made.SetOutputsUnderWay(outputs)
	}
	return u.made
}

// showOpening shows what the daemon knows before it has read the cloud, which may hang: a new revision, a pause, an approval.
// A pass that brings none of those leaves the status as it is.
func (s *session) showOpening(in report.Input) {
	last := s.statuses.lastFinished()
	news := isNews(in, last)
	if !news && s.statuses.Load().live == nil {
		return
	}
	shown := s.statuses.shown()
	same := shown != nil && sameRevision(shown.Revision, in.Revision)
	if same {
		in.Warnings = slices.Concat(in.Warnings, shown.Warnings)
		in.Errors = slices.Clip(in.Errors)
		for _, message := range shown.Errors {
			in.Errors = append(in.Errors, errors.New(message))
		}
	}
	status := summarize(in, shown)
	status.Outputs = LastOutputs(s.store)
	if same {
		status.Pending = shown.Pending
		status.Progress = shown.Progress
	}
	s.statuses.showOpening(&liveStatus{news: news, fixed: status})
	s.forge.opened(status)
}

// showRound shows a plan that the pass is about to carry out, or to wait on.
func (s *session) showRound(pass *liveStatus, in report.Input, given *givenApprovals, plan *planner.Plan) {
	in.Approvals = given.seen(plan)
	in.Warnings = slices.Concat(in.Warnings, holdWarnings(reconcile.ReadBacklog(s.store)), s.writerWarnings())
	keepIgnored(&in, given.taken)
	pass.planned(in, plan)
	first := s.statuses.Load().live != pass
	s.statuses.showRound(pass, plan)
	if first && pass.news {
		notifyStatus(pass.status())
	}
}

// isNews reports whether a pass begins with something that the last status, which may be nil, lacks.
func isNews(in report.Input, last *report.Status) bool {
	if last == nil || !sameRevision(last.Revision, in.Revision) || last.Paused != in.Paused {
		return true
	}
	return slices.ContainsFunc(in.Approvals, func(given report.SeenApproval) bool {
		return given.Code == last.CodeToGive() && given.Ignored == ""
	})
}

func sameRevision(a, b report.Revision) bool {
	return a.Attempted == b.Attempted && a.InForce() == b.InForce()
}

// summarize makes a status. If there is no plan, the resources stay as shown has them, and so does the inventory. shown may be nil.
func summarize(in report.Input, shown *report.Status) *report.Status {
	if in.Plan != nil {
		return report.Summarize(in)
	}
	var readFor string
	if shown != nil {
		readFor = shown.Revision.ReadFor()
	}
	revision := &in.Revision
	if readFor != revision.InForce() {
		revision.Shown = readFor
		revision.Pending = !revision.Rejected && revision.Attempted != ""
	}
	status := report.Summarize(in)
	if shown != nil {
		status.Resources = shown.Resources
		status.Held = shown.Held
		status.Approval = shown.Approval
		status.SignApproval = shown.SignApproval
	}
	return status
}
