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

// board holds what readers are shown.
type board struct {
	mu sync.Mutex
	// last is the status of the last pass that finished, also before a restart, and underway that of one that is applying.
	last, underway *report.Status
	recent         []page.Pass
	// planned says that the last pass reached the cloud with a good revision.
	planned bool
}

// post records a pass that has ended. Of a run of passes that did nothing and ended alike, the newest stands for all.
func (b *board) post(status *report.Status, began time.Time, done []report.Step, planned bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	pass := page.Pass{Started: began, Duration: time.Since(began), Revision: status.Revision.Attempted, State: status.State, Summary: report.Tally(done)}
	if len(b.recent) > 0 {
		if newest := b.recent[0]; newest.Summary+pass.Summary == "" && newest.State == pass.State && newest.Revision == pass.Revision {
			b.recent = b.recent[1:]
		}
	}
	b.recent = slices.Concat([]page.Pass{pass}, b.recent[:min(len(b.recent), maxRecent-1)])
	b.last, b.underway, b.planned = status, nil, planned
}

func (b *board) announce(status *report.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.underway = status
}

func (b *board) finished() *report.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last
}

func (b *board) failing() bool {
	last := b.finished()
	return last == nil || len(last.Errors) > 0
}

func (b *board) ready() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.planned
}

func (b *board) passes() []page.Pass {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.recent
}

// current returns the newest status, or nil.
func (b *board) current() *report.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cmp.Or(b.underway, b.last)
}

// Status says how things stand now.
func (d *Daemon) Status() *report.Status {
	status := d.board.current()
	s := d.session.Load()
	if status == nil {
		status = report.Summarize(report.Input{Owner: s.Owner, Paused: d.memory.get().Paused})
	}
	return s.publisher.withFailure(status)
}
