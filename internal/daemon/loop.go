package daemon

import (
	"context"
	"time"
)

// watch looks at the source, and calls for a pass when it has changed or a person asks.
func (s *session) watch(ctx context.Context) {
	saves, err := s.source.watch(ctx)
	if err != nil {
		s.log.Warn("changes are noticed only at each --git-interval", "error", err)
	} else if saves != nil {
		s.fetches.send() // for a save between the first look and the watch
	}
	ticker := time.NewTicker(s.GitInterval)
	defer ticker.Stop()
	for {
		var asked request
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-saves:
		case <-s.fetches:
		case asked = <-s.syncs:
		}
		was := s.target.Load().tip
		if changed := s.look(ctx, asked.retry); changed || asked.reply != nil {
			now := s.target.Load().tip
			asked.patient = was != nil && now != nil && was.id == now.id
			s.agenda.add(asked)
		}
		s.rosters.send()
	}
}

// reconcile runs a pass at once, then whenever one is called for or due.
func (s *session) reconcile(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		passCtx, t := s.agenda.begin(ctx)
		s.pulse.start()
		status := s.pass(passCtx, t)
		s.pulse.stop()
		if s.agenda.end(t, status != nil); status != nil {
			s.logPass(status)
			notifyStatus(status)
			s.previews.send()
			s.quotas.send()
		}
		select {
		case <-ctx.Done():
		case <-s.agenda.due:
		case <-time.After(s.rest(began)):
		}
	}
}

// rest is the time until the next pass is due.
func (s *session) rest(began time.Time) time.Duration {
	now := time.Now()
	due := began.Add(s.Interval)
	for _, sooner := range []time.Time{s.Window.Opens(began), s.carried.wake} {
		if sooner.After(began) && sooner.Before(due) {
			due = sooner
		}
	}
	return max(due.Sub(now), min(s.Interval, time.Second)) // a slow cloud gets a breath between passes
}
