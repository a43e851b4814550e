package executor

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// The time between two reads of an object that is waited for starts at up to slowKindTicks, and grows to maxPollTicks.
// It is longer where reads are slow.
const slowKindTicks, maxPollTicks = 10, 100

// gatherTicks is how long a read that is wanted at once waits for the running deletes of its kind, so that they can share it.
// Ten deletes that run side by side then check their markers with one request, and confirm with another.
const gatherTicks = 10

// poll reads a task's object again, sooner while the wait is young. It returns nil if the object is gone.
func (r *run) poll(t *task, id string, last *resource.Object, start time.Time, atOnce bool) (*resource.Object, error) {
	for ; ; atOnce = false {
		delay := time.Duration(0)
		if t.Kind.Duration > time.Second {
			delay = r.Tick // long enough for others to share the read
		}
		if !atOnce {
			t.releaseSlot()
			if err := r.checkWaitTimeout(t, id, last, start); err != nil {
				return nil, err
			}
			// It is not worth asking more than four times within the usual time of a create.
			quarterTicks := int(t.Kind.Duration / 4 / DefaultTick)
			least := r.Tick * time.Duration(min(max(1, quarterTicks), slowKindTicks))
			delay = min(max(least, time.Since(start)/5), maxPollTicks*r.Tick)
		}
		seen, err := r.poller(t, false).read(r.ctx, id, delay)
		if err == nil || r.ctx.Err() != nil || time.Since(start) > graceTicks*r.Tick {
			return seen[id], err
		}
	}
}

func (r *run) checkWaitTimeout(t *task, id string, last *resource.Object, start time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := t.Key.Kind + " " + id
	if !r.timedOut[name] && time.Since(start) < r.WaitTimeout {
		return nil
	}
	r.timedOut[name] = true
	if last == nil || last.Status == "" {
		return resource.Errorf(resource.Waiting, "OpenStack has not finished with it yet")
	}
	return resource.Errorf(resource.Waiting, "OpenStack still has it as %s", last.Status)
}

type pollerKey struct {
	resource.Scope
	whole bool
}

// poller returns the one that reads the task's kind by IDs, or whole.
func (r *run) poller(t *task, whole bool) *poller {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := pollerKey{t.Key.Scope(), whole}
	if r.pollers[key] == nil {
		cloud := t.cloud
		r.pollers[key] = &poller{sooner: make(chan struct{}, 1), gather: gatherTicks * r.Tick, fetch: func(ctx context.Context, ids []string) (map[string]*resource.Object, error) {
			if !whole {
				return cloud.Poll(ctx, key.Kind, ids)
			}
			listing := cloud.List(ctx, []string{key.Kind})[key.Kind]
			byID := make(map[string]*resource.Object, len(listing.Objects))
			for _, o := range listing.Objects {
				byID[o.ID] = o
			}
			return byID, listing.Err
		}}
	}
	return r.pollers[key]
}

// poller serves everyone who waits for objects of one kind with one read at a time.
type poller struct {
	fetch  func(ctx context.Context, ids []string) (map[string]*resource.Object, error)
	sooner chan struct{}
	gather time.Duration

	mu      sync.Mutex
	next    *sharedRead
	running bool
	// deletes counts the deletes that are running. Each asks for a read before its call, and for one after it.
	deletes int
	// notBefore delays the next read by twice as long as the last one took, to spare a slow cloud.
	notBefore time.Time
}

// sharedRead is one read, which starts after all who share it have asked.
type sharedRead struct {
	ids []string
	due time.Time
	// urgent says that someone wants it at once, so it starts as soon as every running delete has asked.
	urgent  bool
	done    chan struct{}
	objects map[string]*resource.Object
	err     error
}

// read returns the result of a read that includes id and starts after this call: as soon as it can if within is 0, else about then.
func (p *poller) read(ctx context.Context, id string, within time.Duration) (map[string]*resource.Object, error) {
	p.mu.Lock()
	due := time.Now().Add(within)
	if within == 0 {
		due = due.Add(p.gather)
	} else if due.Before(p.notBefore) {
		due = p.notBefore
	}
	if p.next == nil {
		p.next = &sharedRead{due: due, done: make(chan struct{})}
	}
	mine := p.next
	mine.ids = append(mine.ids, id)
	mine.urgent = mine.urgent || within == 0
	if due.Before(mine.due) {
		mine.due = due
	}
	p.wake()
	if !p.running {
		p.running = true
		go p.serve(ctx)
	}
	p.mu.Unlock()

	select {
	case <-mine.done:
		return mine.objects, mine.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// addDeletes notes that n deletes have started or, for a negative n, ended.
func (p *poller) addDeletes(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deletes += n
	p.wake()
}

// wake has serve look again at when the next read is due.
func (p *poller) wake() {
	select {
	case p.sooner <- struct{}{}:
	default:
	}
}

func (p *poller) serve(ctx context.Context) {
	p.mu.Lock()
	for p.next != nil && ctx.Err() == nil {
		current := p.next
		wait := time.Until(current.due)
		if current.urgent && len(current.ids) >= p.deletes {
			wait = 0
		}
		if wait <= 0 {
			p.next = nil
		}
		p.mu.Unlock()
		start := time.Now()
		if wait > 0 {
			select {
			case <-time.After(wait):
			case <-p.sooner:
			case <-ctx.Done():
			}
			p.mu.Lock()
			continue
		}
		slices.Sort(current.ids)
		current.objects, current.err = p.fetch(ctx, slices.Compact(current.ids))
		p.mu.Lock()
		p.notBefore = time.Now().Add(2 * time.Since(start))
		close(current.done)
	}
	p.running = false
	p.mu.Unlock()
}
