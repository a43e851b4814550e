package daemon

import (
	"cmp"
	"context"
	"time"

	notifications "github.com/osgitops/osgitops/internal/notify"
)

// notifyKind is the label in metrics of the sinks for notifications.
const notifyKind = "notify"

// notificationSink is one destination of --notify-file.
type notificationSink struct {
	s     *session
	queue *notifications.Queue
}

// addNotificationSinks reads --notify-file, and adds a sink for each destination.
func (s *session) addNotificationSinks() error {
	if s.NotifyFile == "" {
		return nil
	}
	destinations, err := notifications.ReadFile(s.NotifyFile, notifications.Options{})
	if err != nil || len(destinations) == 0 {
		return err
	}
	s.outbox = notifications.NewOutbox(s.store, destinations, s.log)
	for _, destination := range destinations {
		to := &notificationSink{s: s, queue: s.outbox.Queue(destination)}
		worker := newSinkWorker(notifyKind, "notify-file "+destination.String(), to)
		worker.durable = true
		worker.due.send() // what waited at the last stop need not wait for a pass too
		s.sinks = append(s.sinks, worker)
	}
	return nil
}

// add has nothing to do, since reportOutcome has put the events for all destinations in the outbox.
func (n *notificationSink) add(outcome) {}

func (n *notificationSink) setPreviews([]branchPreview) bool { return false }

func (n *notificationSink) flush(ctx context.Context) error {
	var lost error
	err := n.queue.Flush(ctx, func() bool {
		lost = n.s.mandate.Confirm(ctx)
		return lost == nil && !n.s.standsBy()
	})
	return cmp.Or(err, lost)
}

// reportOutcome gives the outcome of a pass that has ended to the sinks. Its events are queued first, so that a destination which is
// woken finds them.
func (s *session) reportOutcome(o outcome) {
	if s.outbox != nil && !o.private && !s.standsBy() {
		s.outbox.Add(notifications.Pass{Status: o.status, Done: o.done, DryRun: s.DryRun, Time: time.Now()})
	}
	s.sinks.add(o)
}

// keepUnreportedSteps has the next start tell of what a pass did before a stop cut it short.
func (s *session) keepUnreportedSteps() {
	if done := s.passState.history.Take(nil); s.outbox != nil && len(done) > 0 && !s.standsBy() {
		s.outbox.Keep(done)
	}
}
