package daemon

import (
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// watch looks at the source, and calls for a pass when it has changed or a person asks.
func (s *session) watch(ctx context.Context) {
	var saves <-chan struct{}
	if folder, ok := s.source.(*folder); ok {
		var err error
		saves, err = folder.Watch(ctx)
		if err != nil {
			s.log.Warn("changes are noticed only at each --git-interval", "error", err)
		} else {
			s.fetches.send() // for a save between the first look and the watch
		}
	}
	ticker := time.NewTicker(s.GitInterval)
	defer ticker.Stop()
	for {
		var asked passRequest
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-saves:
		case <-s.fetches:
		case asked = <-s.syncs:
		}
		// A person who waits must not lose the turn to the ticker, which is always due after a poll that hung.
		if len(asked.replies) == 0 {
			select {
			case asked = <-s.syncs:
			default:
			}
		}
		was := s.target.Load().tip
		changed := s.refresh(ctx, asked.retry)
		asked.patient = asked.patient && !changed
		answered := asked.patient && s.answerFromRunningPass(asked)
		if !answered && (changed || len(asked.replies) > 0) {
			now := s.target.Load().tip
			asked.graceful = was != nil && now != nil && was.id == now.id
			s.queue.add(asked)
		}
		if asked.fetched != nil {
			close(asked.fetched)
		}
		s.writerChecks.send()
	}
}

// answerFromRunningPass replies with the status of the pass that is under way, if that has planned the target. It reports whether it did.
func (s *session) answerFromRunningPass(asked passRequest) bool {
	cached, good := s.statuses.Load(), s.target.Load().good
	if good == nil || cached.live == nil || !cached.confirmed || !cached.readingSince.IsZero() {
		return false
	}
	status := cached.shown()
	if status.Revision.InForce() != good.id {
		return false
	}
	for _, reply := range asked.replies {
		reply <- status
	}
	return true
}

// reconcile runs a pass at once, then whenever one is called for or due.
func (s *session) reconcile(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		passCtx, opts := s.queue.begin(ctx)
		s.heartbeat.start()
		if s.leaderRole == report.Observing {
			s.catchUp(passCtx)
		}
		status := s.pass(passCtx, opts)
		s.heartbeat.stop()
		s.queue.finish(opts, status != nil)
		if status != nil {
			s.logPass(status)
			notifyStatus(status)
			s.previews.send()
			s.quotas.send()
		}
		select {
		case <-ctx.Done():
		case <-s.queue.due:
		case <-time.After(s.untilNextPass(began)):
		}
	}
}

// untilNextPass is the time until the next pass is due.
func (s *session) untilNextPass(began time.Time) time.Duration {
	now := time.Now()
	due := began.Add(s.Interval)
	for _, sooner := range []time.Time{s.Window.Opens(began), s.passState.wake} {
		if sooner.After(began) && sooner.Before(due) {
			due = sooner
		}
	}
	return max(due.Sub(now), min(s.Interval, time.Second)) // a slow cloud still gets a pause between passes
}
