package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// gracePeriod is how long a graceful request lets the running pass go on. Most passes end within this.
const gracePeriod = 5 * time.Second

// passRequest is what is asked of a pass.
type passRequest struct {
	// retry ends every back-off.
	retry bool
	// replies have room for the outcome of a pass that began after the request.
	replies []chan<- *report.Status
	// fetched, if it is not nil, is closed once the source has been looked at for this request.
	fetched chan struct{}
	// graceful lets the running pass go on for gracePeriod, because its revision is still the newest.
	graceful bool
	// patient asks only how the newest revision stands. It never cuts short a pass of that revision.
	patient bool
	// continuous is false for `run --once`. A continuous pass limits its waits for OpenStack, because another pass follows.
	continuous bool
}

// include has one pass serve another request too.
func (r *passRequest) include(other passRequest) {
	r.retry = r.retry || other.retry
	r.replies = append(r.replies, other.replies...)
}

// workQueue holds the requests for the next pass, and cuts the running one short for them.
type workQueue struct {
	due signal

	mu     sync.Mutex
	next   passRequest
	cancel context.CancelFunc
}

func (q *workQueue) add(r passRequest) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.next.include(r)
	switch {
	case q.cancel == nil, r.patient:
	case r.graceful:
		time.AfterFunc(gracePeriod, q.cancel)
	default:
		q.cancel()
	}
	q.due.send()
}

// begin takes all requests, and returns a context that the next one ends.
func (q *workQueue) begin(ctx context.Context) (context.Context, passRequest) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.due:
	default:
	}
	asked := q.next
	asked.continuous = true
	q.next = passRequest{}
	ctx, q.cancel = context.WithCancel(ctx)
	return ctx, asked
}

// finish gives the requests of an unfinished pass to the next.
func (q *workQueue) finish(asked passRequest, finished bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.cancel()
	if !finished {
		q.next.include(asked)
	}
}
