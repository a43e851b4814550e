package daemon

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/report/page"
)

const maxRecent = 30

// statusCache holds the latest status and the recent passes, for HTTP, the metrics and the control socket. Only the goroutine
// that runs the passes writes it, by replacing the whole value.
type statusCache struct{ atomic.Pointer[cachedStatus] }

type cachedStatus struct {
	// last is the status of the last pass that finished, also before a restart, and inProgress that of one that is applying.
	last, inProgress *report.Status
	recent           []page.Pass
	// planned says that the last pass reached the cloud with a good revision.
	planned bool
}

// recordPass records a pass that has ended. Consecutive idle passes with the same result keep only the newest entry.
func (c *statusCache) recordPass(status *report.Status, began time.Time, done []report.Step, planned bool) {
	pass := page.Pass{Started: began, Duration: time.Since(began), Revision: status.Revision.Attempted, State: status.State, Summary: report.Tally(done)}
	recent := c.Load().recent
	if len(recent) > 0 {
		if newest := recent[0]; newest.Summary+pass.Summary == "" && newest.State == pass.State && newest.Revision == pass.Revision {
			recent = recent[1:]
		}
	}
	recent = slices.Concat([]page.Pass{pass}, recent[:min(len(recent), maxRecent-1)])
	c.Store(&cachedStatus{last: status, recent: recent, planned: planned})
}

func (c *statusCache) setInProgress(status *report.Status) {
	next := *c.Load()
	next.inProgress = status
	c.Store(&next)
}

func (c *statusCache) lastFinished() *report.Status { return c.Load().last }
func (c *statusCache) passes() []page.Pass          { return c.Load().recent }
func (c *statusCache) ready() bool                  { return c.Load().planned }

func (c *statusCache) failing() bool {
	last := c.lastFinished()
	return last == nil || len(last.Errors) > 0
}

// Status returns the status of the pass that is applying, or else of the last one.
func (d *Daemon) Status() *report.Status {
	cached := d.statuses.Load()
	status := cmp.Or(cached.inProgress, cached.last)
	s := d.session.Load()
	if status == nil {
		status = report.Summarize(report.Input{Owner: s.Owner, Paused: d.persisted.get().Paused})
	}
	return s.publisher.withFailure(status)
}
