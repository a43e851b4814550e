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
	// outbox is set on the first destination only. That works out the events for all, before any of the others is woken.
	outbox *notifications.Outbox
}

// addNotificationSinks reads --notify-file, and adds a sink for each destination.
func (s *session) addNotificationSinks() error {
	if s.NotifyFile == "" {
		return nil
	}
	destinations, err := notifications.ReadFile(s.NotifyFile, notifications.Options{})
	if err != nil {
		return err
	}
	outbox := notifications.NewOutbox(s.store, destinations, s.log)
	for i, destination := range destinations {
		to := &notificationSink{s: s, queue: outbox.Queue(destination)}
		if i == 0 {
			to.outbox = outbox
		}
		worker := newSinkWorker(notifyKind, "notify-file "+destination.String(), to)
		worker.durable = true
		worker.due.send() // what waited at the last stop need not wait for a pass too
		s.sinks = append(s.sinks, worker)
	}
	return nil
}

func (n *notificationSink) add(o outcome) {
	if n.outbox == nil || o.interim || o.private || n.s.standsBy() {
		return
	}
	n.outbox.Add(notifications.Pass{Status: o.status, Done: o.done, DryRun: n.s.DryRun, Time: time.Now()})
}

func (n *notificationSink) setPreviews([]branchPreview) bool { return false }

func (n *notificationSink) flush(ctx context.Context) error {
	var lost error
	err := n.queue.Flush(ctx, func() bool {
		lost = n.s.mandate.Confirm(ctx)
		return lost == nil && !n.s.standsBy()
	})
	return cmp.Or(err, lost)
}

// keepUnreportedSteps has the next start tell of what a pass did before a stop cut it short.
func (s *session) keepUnreportedSteps() {
	if len(s.passState.done) == 0 || s.standsBy() {
		return
	}
	for _, worker := range s.sinks {
		if n, is := worker.sink.(*notificationSink); is && n.outbox != nil {
			n.outbox.Keep(s.passState.done)
		}
	}
}
