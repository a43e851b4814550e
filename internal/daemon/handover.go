package daemon

import (
	"context"
	"slices"
	"time"
)

// This file has what the loops and a pass do about other daemons. election.go has the rules.

// watchRoster calls for a pass if a poll has brought news of another daemon.
func (s *session) watchRoster(ctx context.Context) {
	stoodBy := s.standsBy()
	s.followRoster(ctx)
	reported := s.reportedWriters.Load()
	switch {
	case s.standsBy() && !stoodBy:
		s.agenda.add(request{}) // cuts the running pass short
	case reported != nil && !slices.Equal(*reported, s.writerWarnings()) || s.owesNote():
		s.agenda.due.send()
	}
}

// takePart runs before each plan, when no call of this daemon's is under way.
func (s *session) takePart(ctx context.Context, t turn) {
	if s.Reports() == "" || s.target.Load().unreachable != nil {
		return
	}
	s.followRoster(ctx)
	if s.resumed.Swap(false) {
		s.forgetStandbys(ctx)
	}
	// A daemon that stays takes over at once, as that is safest while there is nothing to do. A single pass does so only if it must.
	if t.impatient && s.isOther(s.lastRoster()) && s.mayTakeOver() {
		s.takeOver(ctx)
	}
	if s.owesNote() && sleep(ctx, time.Until(s.carried.wrote.Add(s.options.takeoverTiming().settle))) {
		s.editStandbys(ctx, "Stand by on "+s.election.self.Host, func(r *roster) bool {
			owed := s.owesNote()
			r.Standbys = append(r.Standbys, s.election.self)
			return owed
		})
	}
}

// owesNote reports whether the writer has yet to be told that this daemon has stopped.
func (s *session) owesNote() bool {
	current := s.lastRoster()
	listed := current.standsBy(s.election.self.ID) || len(current.Standbys) >= maxStandbys
	return s.standsBy() && !s.DryRun && s.isOther(current) && !listed
}

// forgetStandbys clears the writer's list. Those that still run put themselves back.
func (s *session) forgetStandbys(ctx context.Context) {
	if len(s.lastRoster().Standbys) == 0 {
		return
	}
	s.editStandbys(ctx, "Forget the daemons that stood by", func(r *roster) bool {
		r.Standbys = nil
		return r.Writer.ID == s.election.self.ID
	})
}

// awaitHandover waits until the old writer says that it has stopped, or has had the time to. It reports whether there was one.
func (s *session) awaitHandover(ctx context.Context) (waited bool) {
	delays := s.options.takeoverTiming()
	old := s.role()
	if old.Awaits == "" {
		return false
	}
	left := min(time.Until(old.Since.Add(delays.handover)), delays.handover) // the clock may have been set back
	deadline := time.Now().Add(left)
	s.log.Info("waiting for the daemon that wrote before to stop", "writer", old.Awaits, "limit", max(left, 0).Round(time.Second))
	for time.Now().Before(deadline) && !s.lastRoster().standsBy(old.Awaits) && !s.standsBy() {
		if !sleep(ctx, delays.check/3) {
			return true
		}
		s.pulse.beat()
		s.readRoster(ctx)
	}
	s.endHandover()
	return true
}

func (s *session) endHandover() {
	s.note(func(m *remembered) {
		m.Role.Awaits = ""
		m.Role.Since = time.Time{}
	})
}

// guardWrites looks at the branch while a pass writes, and calls stop if another daemon takes over.
func (s *session) guardWrites(ctx context.Context, stop func()) {
	for sleep(ctx, s.options.takeoverTiming().check) {
		s.readRoster(ctx)
		if s.standsBy() {
			stop()
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
