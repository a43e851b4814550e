package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

const (
	// slowRead is how long the cloud may take to answer before the status branch says that a revision waits for it.
	slowRead = 10 * time.Second
	// longApply is how long a revision may take before the status branch says that it is under way.
	longApply = 15 * time.Second
	// progressGap is the least time between two commits that only tell of progress.
	progressGap = 15 * time.Second
)

// announcer decides when the status branch hears of a pass that has not ended. A quick pass gets one commit, for its outcome.
// A long one also gets a commit for each tenth that it finishes, and for any change once it has gone on half as long again.
// So the commits are bounded by ten and the logarithm of the time, however many rounds there are.
type announcer struct {
	slowRead, longApply, progressGap time.Duration
	// revision is the last one whose plan was announced.
	revision string

	// These are of the last announcement.
	pass   *liveStatus
	status *report.Status
	at     time.Time
	tenths int
	// checked is when a status was last made only to count its progress.
	checked time.Time
}

// due returns the status to publish now, or nil. began is when the first of the passes that have not been reported began.
func (a *announcer) due(pass *liveStatus, began, now time.Time) *report.Status {
	elapsed := now.Sub(began)
	if pass == nil {
		return nil
	}
	if pass.fixed != nil {
		if !pass.news || pass == a.pass || elapsed < a.slowRead {
			return nil
		}
		a.note(pass, pass.fixed, now, 0)
		return pass.fixed
	}
	if elapsed < a.longApply || now.Sub(a.checked) < a.progressGap/5 {
		return nil
	}
	first := pass != a.pass
	gap := now.Sub(a.at)
	if !first && gap < a.progressGap {
		return nil
	}
	a.checked = now
	status := pass.status()
	revision := status.Revision
	tenths := tenthsDone(status)
	switch {
	case first && pass.news:
	case first && revision.Attempted != revision.Applied && revision.Attempted != a.revision && len(status.Pending) > 0:
	case first && pass.stepsDone() > 0 && gap >= a.progressGap:
	case !first && (tenths > a.tenths || gap >= a.at.Sub(began)/2) && !status.Same(a.status):
		tenths = max(tenths, a.tenths)
	default:
		return nil
	}
	a.revision = revision.Attempted
	a.note(pass, status, now, tenths)
	return status
}

func (a *announcer) note(pass *liveStatus, status *report.Status, now time.Time, tenths int) {
	a.pass = pass
	a.status = status
	a.at = now
	a.tenths = tenths
}

func tenthsDone(status *report.Status) int {
	var done, total int
	for _, c := range status.Progress {
		done += c.Done
		total += c.Total
	}
	return 10 * done / max(total, 1)
}

// announce publishes the pass that is under way whenever that is due, until stop is called. Nothing is added once stop has
// returned, so no announcement follows the outcome.
func (s *session) announce(ctx context.Context, began time.Time) (stop func()) {
	a := &s.passState.announcer
	a.slowRead, a.longApply, a.progressGap = s.options.slowRead, s.options.longApply, s.options.progressGap
	poll := max(min(a.slowRead, a.longApply, a.progressGap, time.Second), 5*time.Millisecond)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for sleep(ctx, poll) {
			status := a.due(s.statuses.Load().live, began, time.Now())
			if status == nil {
				continue
			}
			s.saveUnfinished(status)
			s.sinks.add(outcome{status: status, interim: true})
			notifyStatus(status)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
