package etcd

import (
	"sync"
	"time"
)

// A lease lasts for leaseTime from when etcd gets a renewal, which is never before that was sent. Its holder acts for
// safeTime from the sending, and the rest is for calls that are on their way and for clocks that run at different rates.
const (
	leaseTime  = 10 * time.Second
	safeTime   = 7 * time.Second
	renewEvery = 500 * time.Millisecond
)

// instant is a reading of both of the host's clocks. The monotonic one cannot be set back, but stands still while the
// host is suspended. The wall clock counts that time too.
type instant struct{ monotonic, wall time.Duration }

// since returns the longer of the times that the two clocks have counted.
func (i instant) since(earlier instant) time.Duration {
	return max(i.monotonic-earlier.monotonic, i.wall-earlier.wall)
}

func hostClock() func() instant {
	start := time.Now()
	return func() instant {
		now := time.Now()
		return instant{monotonic: now.Sub(start), wall: time.Duration(now.UnixNano())}
	}
}

// deadline knows whether a lease is certain to last a while longer. Once it has passed, no renewal brings it back.
type deadline struct {
	now func() instant

	mu      sync.Mutex
	renewed instant
	passed  bool
	// extended is closed by the next extension. It is nil while nobody waits for that.
	extended chan struct{}
}

// extend notes that etcd has confirmed a renewal that was sent at the given time. Answers may come in any order.
func (d *deadline) extend(sent instant) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.holdsLocked() || sent.monotonic <= d.renewed.monotonic {
		return
	}
	d.renewed = sent
	if d.extended != nil {
		close(d.extended)
		d.extended = nil
	}
}

// renewedSince reports whether a renewal that was sent at or after a time has been confirmed. If not, next tells when to ask again.
func (d *deadline) renewedSince(asked instant) (renewed bool, next <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.extended == nil {
		d.extended = make(chan struct{})
	}
	return d.renewed.monotonic >= asked.monotonic, d.extended
}

func (d *deadline) holds() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.holdsLocked()
}

func (d *deadline) holdsLocked() bool {
	d.passed = d.passed || d.now().since(d.renewed) >= safeTime
	return !d.passed
}
