package client

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// A call shows that the service is queueing when it takes slowFactor times its baseline, and over slowFloor.
	slowFactor = 4
	slowFloor  = time.Second
	// Slowness alone never takes the limit under this: a slow service still has several workers.
	slowLimit = 4
	// After this long without a call, what was learnt of the load is out of date.
	idleReset = 30 * time.Second
)

// limiter bounds the calls under way to one service, and starts them in order of arrival. The limit starts at the cap,
// halves on a 429, a 503 or a timeout, falls by a quarter on slow answers, and grows by one for each round of good ones.
type limiter struct {
	mu         sync.Mutex
	cap        float64
	limit      float64
	running    int
	waiting    []chan generation
	generation generation
	baseline   map[string]time.Duration // by operation
	lastUsed   time.Time
}

// generation counts the cuts of the limit. Calls started before a cut cannot cause another: they tell of the same overload.
type generation int

func newLimiter(most int) *limiter {
	return &limiter{cap: float64(most), limit: float64(most), baseline: map[string]time.Duration{}}
}

func (l *limiter) acquire(ctx context.Context) (generation, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	started := make(chan generation, 1)
	l.mu.Lock()
	if l.running == 0 && time.Since(l.lastUsed) > idleReset {
		l.limit = l.cap
	}
	l.waiting = append(l.waiting, started)
	l.dispatch()
	l.mu.Unlock()
	select {
	case r := <-started:
		return r, nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiting, started); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	} else {
		l.running--
		l.dispatch()
	}
	return 0, ctx.Err()
}

// dispatch starts waiting calls while there is room under the limit.
func (l *limiter) dispatch() {
	for len(l.waiting) > 0 && l.running < int(l.limit) {
		l.waiting[0] <- l.generation
		l.waiting = l.waiting[1:]
		l.running++
	}
}

func (l *limiter) release(started generation, operation string, r reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cut := func(to float64) {
		if started == l.generation && to < l.limit {
			l.limit = to
			l.generation++
		}
	}
	switch {
	case r.status == http.StatusTooManyRequests, r.status == http.StatusServiceUnavailable, r.timedOut:
		cut(max(l.limit/2, 1))
	case !r.succeeded():
	case operation != "" && l.slow(operation, r.took) && l.running > slowLimit:
		cut(max(l.limit*3/4, slowLimit))
	default:
		l.limit = min(l.limit+1/l.limit, l.cap)
	}
	l.running--
	l.lastUsed = time.Now()
	l.dispatch()
}

// slow also learns the baseline time: the best seen, drifting up so that a listing that has grown is not slow for ever.
func (l *limiter) slow(operation string, took time.Duration) bool {
	baseline, ok := l.baseline[operation]
	if !ok || took < baseline {
		baseline = took
	}
	l.baseline[operation] = baseline + (took-baseline)/64
	return took > slowFloor && took > slowFactor*baseline
}
