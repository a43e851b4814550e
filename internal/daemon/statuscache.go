package daemon

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/report/page"
)

const (
	maxRecent = 30
	// A reading of the cloud is overdue once it has taken this many times as long as the last one, and longer than slowRead.
	overdueFactor = 3
)

// statusCache holds the latest status and the recent passes, for HTTP, the metrics and the control socket. Only the goroutine
// that runs the passes writes it, by replacing the whole value.
type statusCache struct{ atomic.Pointer[cachedStatus] }

type cachedStatus struct {
	// last is the status of the last pass that finished, also before a restart, and live that of a later one, if it says more.
	last   *report.Status
	live   *liveStatus
	recent []page.Pass
	// planned says that the last pass reached the cloud with a good revision.
	planned bool

	// readAt is when the whole cloud was last read, and restored says that this comes from the state file.
	readAt   time.Time
	restored bool
	// readingSince is when a pass began its first reading, until that ends, and readTook how long the last whole one took.
	readingSince time.Time
	readTook     time.Duration
	// waitingFor is what the pass has waited for since waitingSince, while that is not the cloud.
	waitingFor   string
	waitingSince time.Time
	// confirmed says that a pass of this process has ended, or has made a plan.
	confirmed bool
}

func (c *statusCache) change(edit func(*cachedStatus)) {
	next := *c.Load()
	edit(&next)
	c.Store(&next)
}

// beginReading notes that a pass turns to the cloud. A pass that was cut short while it waited leaves its wait to the next.
func (c *statusCache) beginReading() {
	c.change(func(next *cachedStatus) {
		if next.readingSince.IsZero() {
			next.readingSince = time.Now()
		}
	})
}

// waitFor notes that the pass waits for something else than the cloud, until end is called. That time counts toward no reading.
func (c *statusCache) waitFor(what string) (end func()) {
	c.change(func(next *cachedStatus) {
		next.waitingFor = what
		next.waitingSince = time.Now()
	})
	return func() {
		c.change(func(next *cachedStatus) {
			if !next.readingSince.IsZero() {
				next.readingSince = next.readingSince.Add(time.Since(next.waitingSince))
			}
			next.waitingFor = ""
		})
	}
}

// endReading notes that the cloud has answered with a plan, or has failed to if plan is nil.
func (c *cachedStatus) endReading(plan *planner.Plan) {
	if plan != nil && len(plan.Errors) == 0 {
		c.readAt = time.Now().UTC().Truncate(time.Second)
		c.restored = false
		if !c.readingSince.IsZero() {
			c.readTook = time.Since(c.readingSince)
		}
	}
	c.readingSince = time.Time{}
	c.confirmed = true
}

// recordPass records a pass that has ended, with its last plan or nil. Consecutive idle passes with the same result keep only the newest entry.
func (c *statusCache) recordPass(status *report.Status, began time.Time, done []report.Step, plan *planner.Plan) {
	pass := page.Pass{Started: began, Duration: time.Since(began), State: status.State, Summary: report.Tally(done)}
	pass.Revision = cmp.Or(status.Revision.InForce(), status.Revision.Attempted)
	if status.Revision.Rejected && status.Revision.Attempted != pass.Revision {
		pass.Rejected = status.Revision.Attempted
	}
	recent := c.Load().recent
	if len(recent) > 0 {
		newest := recent[0]
		if newest.Summary+pass.Summary == "" && newest.State == pass.State && newest.Revision == pass.Revision && newest.Rejected == pass.Rejected {
			recent = recent[1:]
		}
	}
	recent = slices.Concat([]page.Pass{pass}, recent[:min(len(recent), maxRecent-1)])
	c.change(func(next *cachedStatus) {
		next.last = status
		next.live = nil
		next.recent = recent
		next.planned = plan != nil
		next.endReading(plan)
	})
}

func (c *statusCache) showOpening(pass *liveStatus) {
	c.change(func(next *cachedStatus) { next.live = pass })
}

// showRound shows a pass that has a new plan.
func (c *statusCache) showRound(pass *liveStatus, plan *planner.Plan) {
	c.change(func(next *cachedStatus) {
		next.live = pass
		next.endReading(plan)
	})
}

// shown returns the newest status, or nil.
func (c *statusCache) shown() *report.Status { return c.Load().shown() }

func (c *cachedStatus) shown() *report.Status {
	if c.live != nil {
		return c.live.status()
	}
	return c.last
}

func (c *statusCache) lastFinished() *report.Status { return c.Load().last }
func (c *statusCache) passes() []page.Pass          { return c.Load().recent }
func (c *statusCache) ready() bool                  { return c.Load().planned }

func (c *statusCache) failing() bool {
	last := c.lastFinished()
	return last == nil || len(last.Errors) > 0
}

// Status returns the status of the pass that is under way, or else of the last one, and says how old it is. A standby
// returns the one that the leader has stored.
func (d *Daemon) Status() *report.Status {
	s := d.session.Load()
	if s.leaderRole == report.StandingBy {
		return s.standbyStatus()
	}
	cached := s.statuses.Load()
	status := cached.shown()
	if status == nil {
		status = report.Summarize(report.Input{Owner: s.Owner, Paused: s.persisted.get().Paused})
	}
	freshness := report.Freshness{ReadAt: cached.readAt, Restored: cached.restored}
	since, usual := cached.readingSince, overdueFactor*cached.readTook
	if cached.waitingFor != "" {
		since, usual = cached.waitingSince, 0
	}
	if !cached.confirmed || time.Since(since) > max(d.options.slowRead, usual) {
		freshness.WaitingSince = since.UTC().Truncate(time.Second)
		freshness.WaitingFor = cached.waitingFor
	}
	status = status.WithFreshness(freshness)
	if !cached.confirmed && status.State == report.Synced { // the remote may hang before any pass begins
		status.State = report.Progressing
	}
	return s.sinks.withFailures(s.withRemoteTrouble(status.WithLeadership(s.leadership(context.Background()))))
}
