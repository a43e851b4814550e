package daemon

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/report/page"
)

const maxRecent = 30

// statusCache holds the latest status and the recent passes, for HTTP, the metrics and the control socket.
type statusCache struct {
	mu sync.Mutex
	// last is the status of the last pass that finished, also before a restart, and inProgress that of one that is applying.
	last, inProgress *report.Status
	recent           []page.Pass
	// planned says that the last pass reached the cloud with a good revision.
	planned bool
}

// recordPass records a pass that has ended. Consecutive idle passes with the same result keep only the newest entry.
func (c *statusCache) recordPass(status *report.Status, began time.Time, done []report.Step, planned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pass := page.Pass{Started: began, Duration: time.Since(began), Revision: status.Revision.Attempted, State: status.State, Summary: report.Tally(done)}
	if len(c.recent) > 0 {
		if newest := c.recent[0]; newest.Summary+pass.Summary == "" && newest.State == pass.State && newest.Revision == pass.Revision {
			c.recent = c.recent[1:]
		}
	}
	c.recent = slices.Concat([]page.Pass{pass}, c.recent[:min(len(c.recent), maxRecent-1)])
	c.last = status
	c.inProgress = nil
	c.planned = planned
}

func (c *statusCache) setInProgress(status *report.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inProgress = status
}

func (c *statusCache) lastFinished() *report.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

func (c *statusCache) failing() bool {
	last := c.lastFinished()
	return last == nil || len(last.Errors) > 0
}

func (c *statusCache) ready() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.planned
}

func (c *statusCache) passes() []page.Pass {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent
}

// current returns the newest status, or nil.
func (c *statusCache) current() *report.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.inProgress, c.last)
}

// Status says how things stand now.
func (d *Daemon) Status() *report.Status {
	status := d.statuses.current()
	s := d.session.Load()
	if status == nil {
		status = report.Summarize(report.Input{Owner: s.Owner, Paused: d.persisted.get().Paused})
	}
	return s.publisher.withFailure(status)
}
