package daemon

import (
	"context"
	"slices"
	"time"
)

// This file has what the loops and a pass do about other daemons. writerelection.go has the rules.

// watchWriterFile calls for a pass if a poll has brought news of another daemon.
func (s *session) watchWriterFile(ctx context.Context) {
	stoodBy := s.standsBy()
	s.followWriterFile(ctx)
	reported := s.reportedWriters.Load()
	switch {
	case s.standsBy() && !stoodBy:
		s.queue.add(passRequest{}) // cuts the running pass short
	case reported != nil && !slices.Equal(*reported, s.writerWarnings()) || s.mustAckHandover():
		s.queue.due.send()
	}
}

// joinElection runs before each plan, when no call of this daemon's is under way.
func (s *session) joinElection(ctx context.Context, asked passRequest) {
	if s.Reports() == "" || s.target.Load().unreachable != nil {
		return
	}
	s.followWriterFile(ctx)
	if s.resumed.Swap(false) {
		s.forgetStandbys(ctx)
	}
	// A daemon that stays takes over at once, as that is safest while there is nothing to do. A single pass does so only if it must.
	if asked.continuous && s.isOther(s.lastWriterFile()) && s.mayTakeOver() {
		s.takeOver(ctx)
	}
	if s.mustAckHandover() && sleep(ctx, time.Until(s.passState.lastWrite.Add(s.options.timing.drain))) {
		s.editStandbys(ctx, "Stand by on "+s.election.self.Host, func(r *writerFile) bool {
			owed := s.mustAckHandover()
			r.Standbys = append(r.Standbys, s.election.self)
			return owed
		})
	}
}

// mustAckHandover reports whether the writer has yet to be told that this daemon has stopped.
func (s *session) mustAckHandover() bool {
	current := s.lastWriterFile()
	listed := current.standsBy(s.election.self.ID) || len(current.Standbys) >= maxStandbys
	return s.standsBy() && !s.DryRun && s.isOther(current) && !listed
}

// forgetStandbys clears the writer's list. Those that still run put themselves back.
func (s *session) forgetStandbys(ctx context.Context) {
	if len(s.lastWriterFile().Standbys) == 0 {
		return
	}
	s.editStandbys(ctx, "Forget the daemons that stood by", func(r *writerFile) bool {
		r.Standbys = nil
		return r.Writer.ID == s.election.self.ID
	})
}

// awaitHandover waits until the old writer says that it has stopped, or has had the time to. It reports whether there was one.
func (s *session) awaitHandover(ctx context.Context) (waited bool) {
	delays := s.options.timing
	old := s.role()
	if old.Awaits == "" {
		return false
	}
	left := min(time.Until(old.Since.Add(delays.handover)), delays.handover) // the clock may have been set back
	deadline := time.Now().Add(left)
	s.log.Info("waiting for the daemon that wrote before to stop", "writer", old.Awaits, "limit", max(left, 0).Round(time.Second))
	defer s.statuses.waitFor("the daemon that wrote before to stop")()
	for time.Now().Before(deadline) && !s.lastWriterFile().standsBy(old.Awaits) && !s.standsBy() {
		if !sleep(ctx, delays.check/3) {
			return true
		}
		s.heartbeat.beat()
		s.readWriterFile(ctx)
	}
	s.endHandover()
	return true
}

func (s *session) endHandover() {
	s.persist(func(m *persistedState) {
		m.Role.Awaits = ""
		m.Role.Since = time.Time{}
	})
}

// guardWrites looks at the branch while a pass writes, and calls stop if another daemon takes over.
func (s *session) guardWrites(ctx context.Context, stop func()) {
	for sleep(ctx, s.options.timing.check) {
		s.readWriterFile(ctx)
		if s.standsBy() {
			stop()
		}
	}
}
