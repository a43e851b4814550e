package source

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// idleTimer ends a session whose remote has sent nothing for too long.
type idleTimer struct {
	timer   *time.Timer
	timeout time.Duration
	cancel  context.CancelCauseFunc
	// heard is when the remote last sent something. It is nil while nothing is expected of it.
	heard atomic.Pointer[time.Time]
}

func startIdleTimer(timeout time.Duration, cancel context.CancelCauseFunc) *idleTimer {
	t := &idleTimer{timeout: timeout, cancel: cancel}
	t.heard.Store(new(time.Now()))
	t.timer = time.AfterFunc(timeout, func() { t.expire(timeout) })
	return t
}

func (t *idleTimer) expire(after time.Duration) {
	t.cancel(fmt.Errorf("%w: no answer for %s", ErrTimeout, after))
}

func (t *idleTimer) restart() {
	t.heard.Store(new(time.Now()))
	t.timer.Reset(t.timeout)
}

func (t *idleTimer) stop() {
	t.heard.Store(nil)
	t.timer.Stop()
}

// Line shows another goroutine how the remote answers one sort of work, whose sessions come one after another.
type Line struct {
	current atomic.Pointer[idleTimer]
}

// Polls is the line that Poll uses.
func (g *Git) Polls() *Line { return &g.polls }

// Reports is the line over which the status branch is read and written.
func (g *Git) Reports() *Line { return &g.reports }

// Silence is how long the open session has waited for the remote's next byte. It is 0 if none waits.
func (l *Line) Silence() time.Duration { return l.current.Load().silence() }

// DropIfSilent makes the open session time out now, if the remote has sent it nothing for that long.
func (l *Line) DropIfSilent(limit time.Duration) {
	if t := l.current.Load(); t.silence() >= limit {
		t.expire(limit)
	}
}

func (t *idleTimer) silence() time.Duration {
	if t == nil {
		return 0
	}
	if heard := t.heard.Load(); heard != nil {
		return time.Since(*heard)
	}
	return 0
}
