package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// gracePeriod is how long a graceful request lets the running pass go on. A step that is cut off after its write is missing from the
// status branch's story and from the metrics, and most passes end within this.
const gracePeriod = 5 * time.Second

// request calls for a pass.
type request struct {
	// retry ends every back-off.
	retry bool
	// graceful lets the running pass go on for gracePeriod, because its revision is still the newest.
	graceful bool
	// reply, if set, has room for the outcome of a pass that began after the request.
	reply chan<- *report.Status
}

// passOptions is what has been asked of one pass.
type passOptions struct {
	retry   bool
	replies []chan<- *report.Status
	// continuous is false for `run --once`. A continuous pass limits its waits for OpenStack, because another pass follows.
	continuous bool
}

// workQueue holds the requests for the next pass, and cuts the running one short for them.
type workQueue struct {
	due signal

	mu     sync.Mutex
	next   passOptions
	cancel context.CancelFunc
}

func (q *workQueue) add(r request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.next.retry = q.next.retry || r.retry
	if r.reply != nil {
		q.next.replies = append(q.next.replies, r.reply)
	}
	switch {
	case q.cancel == nil:
	case r.graceful:
		time.AfterFunc(gracePeriod, q.cancel)
	default:
		q.cancel()
	}
	q.due.send()
}

// begin takes all requests, and returns a context that the next one ends.
func (q *workQueue) begin(ctx context.Context) (context.Context, passOptions) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.due:
	default:
	}
	opts := q.next
	opts.continuous = true
	q.next = passOptions{}
	ctx, q.cancel = context.WithCancel(ctx)
	return ctx, opts
}

// finish gives the requests of an unfinished pass to the next.
func (q *workQueue) finish(opts passOptions, finished bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.cancel()
	if !finished {
		q.next.retry = q.next.retry || opts.retry
		q.next.replies = append(q.next.replies, opts.replies...)
	}
}
