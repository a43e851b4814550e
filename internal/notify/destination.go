package notify

import (
	"context"
	"fmt"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// sendTimeout bounds one try.
	sendTimeout = 15 * time.Second
	// late is the age from which a message says when its event happened.
	late = 2 * time.Minute
)

// Destination is one line of the file.
type Destination struct {
	// Service is slack, mattermost, matrix, teams, mail or webhook.
	Service string
	Line    int
	// key names its queue in the state. It stays when the line moves, or its password, token or secret changes.
	key string
	// send is a function so that no way of printing a Destination shows its URL.
	send func(context.Context, message) error
}

// String names the destination without a secret, as in "line 3 (slack)".
func (d *Destination) String() string { return fmt.Sprintf("line %d (%s)", d.Line, d.Service) }

// Send makes one try to deliver an event. Its error holds no part of the URL.
func (d *Destination) Send(ctx context.Context, e Event) error {
	return d.deliver(ctx, message{Event: e, sent: time.Now()})
}

func (d *Destination) deliver(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return d.send(ctx, m)
}

// message is an event on its way to one destination.
type message struct {
	Event
	// dropped is the number of events before it that the destination will never get.
	dropped int
	sent    time.Time
}

// body is the event's text, after what the reader must know of its delivery.
func (m message) body() string {
	var dropped, delayed string
	if m.dropped > 0 {
		dropped = "Dropped before this one: " + resource.Count(m.dropped, "message") + " that could not be delivered. See osgitops status."
	}
	if m.sent.Sub(m.Time) >= late {
		delayed = "This message is late. It is from " + clock(m.Time) + "."
	}
	return paragraphs(sentences(dropped, delayed), m.Text)
}
