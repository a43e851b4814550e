package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// grace is how long a patient request lets the running pass go on. A step that is cut off after its write is missing from the
// status branch's story and from the metrics, and most passes end within this.
const grace = 5 * time.Second

// request calls for a pass.
type request struct {
	// retry ends every back-off.
	retry bool
	// patient says that the running pass is not out of date.
	patient bool
	// reply, if set, has room for the outcome of a pass that began after the request.
	reply chan<- *report.Status
}

// turn is what has been asked of one pass.
type turn struct {
	retry   bool
	replies []chan<- *report.Status
	// impatient passes wait only so long for OpenStack, because another follows.
	impatient bool
}

// agenda holds the requests for the next pass, and cuts the running one short for them.
type agenda struct {
	due signal

	mu     sync.Mutex
	next   turn
	cancel context.CancelFunc
}

func (a *agenda) add(r request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.next.retry = a.next.retry || r.retry; r.reply != nil {
		a.next.replies = append(a.next.replies, r.reply)
	}
	switch {
	case a.cancel == nil:
	case r.patient:
		time.AfterFunc(grace, a.cancel)
	default:
		a.cancel()
	}
	a.due.send()
}

// begin takes all requests, and returns a context that the next one ends.
func (a *agenda) begin(ctx context.Context) (context.Context, turn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	select {
	case <-a.due:
	default:
	}
	t := a.next
	t.impatient, a.next = true, turn{}
	ctx, a.cancel = context.WithCancel(ctx)
	return ctx, t
}

// end gives the requests of an unfinished pass to the next.
func (a *agenda) end(t turn, finished bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cancel(); !finished {
		a.next.retry, a.next.replies = a.next.retry || t.retry, append(a.next.replies, t.replies...)
	}
}
