package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

const (
	// storedValue is the name of the state's value.
	storedValue = "notifications"
	// A destination's queue has at most maxQueued events, of maxQueuedBytes in all. The oldest make room.
	maxQueued      = 100
	maxQueuedBytes = 512 << 10
	// maxAge is how long a message is tried. It ends the wait behind one that a server fails on without saying so.
	maxAge = 72 * time.Hour
	// The delay after a failed try doubles from minDelay to maxDelay.
	minDelay, maxDelay = time.Second, 5 * time.Minute
	// stopGrace is how long a stop waits for the answer to a message that is on its way, which would else be sent twice.
	stopGrace = 500 * time.Millisecond
)

// Store keeps named values across restarts.
type Store interface {
	Value(name string, out any) bool
	SetValue(name string, value any) error
}

// stored is the state's value. What was told and what is queued are written together, so that a kill loses and repeats no event.
type stored struct {
	Told Told `json:"told,omitzero"`
	// Unreported are the steps of a pass that a stop has cut short. They count as the next one's.
	Unreported []report.Step `json:"unreported,omitempty"`
	// Events are those that some destination still lacks. They are numbered, and the first has the number First.
	Events []Event `json:"events,omitempty"`
	First  int     `json:"first,omitempty"`
	// Places has each destination's place among the events, by its key.
	Places map[string]place `json:"places,omitempty"`
}

type place struct {
	// Next is the number of the event after the last that it took or refused. Those between that and First were dropped.
	Next int `json:"next"`
	// Dropped counts the ones before Next that it never got, and has not been told of.
	Dropped int `json:"dropped,omitempty"`
}

// Outbox turns the outcomes of passes into events, and keeps those until each destination has them.
type Outbox struct {
	store        Store
	destinations []*Destination
	log          *slog.Logger
	now          func() time.Time

	mu sync.Mutex
	// state is nil until it is first needed, since the outbox of the settings before a reload may still be writing it.
	state      *stored
	storeFails bool
}

// NewOutbox returns the outbox for the destinations of a file.
func NewOutbox(store Store, destinations []*Destination, log *slog.Logger) *Outbox {
	return &Outbox{store: store, destinations: destinations, log: log, now: time.Now}
}

// load reads the state if it has not yet. A new destination begins with the next event, and one that has gone is forgotten.
func (o *Outbox) load() *stored {
	if o.state != nil {
		return o.state
	}
	s := &stored{}
	if !o.store.Value(storedValue, s) {
		s = &stored{}
	}
	places := map[string]place{}
	for _, d := range o.destinations {
		at, known := s.Places[d.key]
		if !known {
			at.Next = s.First + len(s.Events)
		}
		places[d.key] = at
	}
	s.Places = places
	o.state = s
	return s
}

// save drops the events that nobody needs or that there is no room for, and stores the rest. If that fails, messages still go out.
func (o *Outbox) save() {
	s := o.state
	keep := s.First + len(s.Events)
	for _, at := range s.Places {
		keep = min(keep, at.Next)
	}
	drop := max(keep-s.First, len(s.Events)-maxQueued, 0)
	size := 0
	for i, e := range slices.Backward(s.Events) {
		size += len(encode(e))
		if size > maxQueuedBytes {
			drop = max(drop, i+1)
			break
		}
	}
	s.Events = s.Events[drop:]
	s.First += drop
	err := o.store.SetValue(storedValue, s)
	if err != nil && !o.storeFails {
		o.log.Warn("notifications cannot be stored, so a restart may lose or repeat some", "error", err)
	}
	o.storeFails = err != nil
}

// Add queues a pass's events for every destination. The store gets an unchanged value if nothing has changed.
func (o *Outbox) Add(p Pass) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.load()
	p.Done = slices.Concat(s.Unreported, p.Done)
	s.Unreported = nil
	var events []Event
	s.Told, events = s.Told.After(p)
	for _, e := range events {
		e.ID = newID()
		s.Events = append(s.Events, e)
	}
	o.save()
}

// Keep stores the steps of a pass that will not end, without their details. Of very many it keeps the most destructive.
func (o *Outbox) Keep(done []report.Step) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.load()
	s.Unreported = report.ExcerptOf(slices.Concat(s.Unreported, done), maxRemembered).Steps
	for i := range s.Unreported {
		s.Unreported[i].Changes = nil
		s.Unreported[i].Parts = nil
	}
	o.save()
}

// peek returns a destination's next message with its event's number.
func (o *Outbox) peek(d *Destination) (m message, number int, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.load()
	at := s.Places[d.key]
	number = max(at.Next, s.First)
	if number-s.First >= len(s.Events) {
		return message{}, 0, false
	}
	return message{Event: s.Events[number-s.First], dropped: at.Dropped + number - at.Next, sent: o.now()}, number, true
}

func (o *Outbox) move(d *Destination, to place) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.state.Places[d.key] = to
	o.save()
}

// Queue is one destination's view of an outbox.
type Queue struct {
	outbox *Outbox
	to     *Destination
	// postponed is the last failure, while its message still waits, and delay is the back-off that followed it.
	postponed *Postponed
	delay     time.Duration
	// refused is set from a message that was given up until one gets through.
	refused error
}

// Queue returns the queue of one of the outbox's destinations.
func (o *Outbox) Queue(d *Destination) *Queue { return &Queue{outbox: o, to: d} }

// Postponed is the failure of a message that stays in its queue.
type Postponed struct {
	error
	at time.Time
}

// RetryAt is when the next try is due.
func (p *Postponed) RetryAt() time.Time { return p.at }

// Flush sends what waits, in order, and asks allowed before each try. It makes none during a back-off, and must not be called twice at once.
// Its error is a *Postponed, or says that the last message was given up.
func (q *Queue) Flush(ctx context.Context, allowed func() bool) error {
	o := q.outbox
	for {
		m, number, found := o.peek(q.to)
		switch {
		case !found:
			return q.refused
		case ctx.Err() != nil:
			return ctx.Err()
		case q.postponed != nil && m.sent.Before(q.postponed.at):
			return q.postponed
		case !allowed():
			return nil
		}
		failure, failed := errors.AsType[*sendError](q.send(ctx, m))
		next := place{Next: number + 1}
		switch {
		case !failed:
			q.refused = nil
			o.log.Debug("notified", "destination", q.to.String(), "event", m.Type, "id", m.ID)
		case failure.delivered:
			q.refused = fmt.Errorf("the last message reached only some recipients: %w", failure)
			o.log.Error("a notification reached only some recipients", "destination", q.to.String(), "event", m.Type, "error", failure)
		case !failure.final && ctx.Err() != nil:
			return ctx.Err()
		case failure.final || m.sent.Sub(m.Time) > maxAge:
			next.Dropped = m.dropped + 1
			q.refused = fmt.Errorf("the last message was dropped: %w", failure)
			o.log.Error("a notification is dropped", "destination", q.to.String(), "event", m.Type, "error", failure)
		default:
			q.delay = min(max(2*q.delay, minDelay), maxDelay)
			q.postponed = &Postponed{error: failure, at: o.now().Add(max(q.delay, failure.wait))}
			return q.postponed
		}
		q.postponed = nil
		q.delay = 0
		o.move(q.to, next)
	}
}

// send makes a try that outlasts ctx by stopGrace.
func (q *Queue) send(ctx context.Context, m message) error {
	try, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()
	return q.to.deliver(try, m)
}
