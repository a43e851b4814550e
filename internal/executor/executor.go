// Package executor carries out a plan's operations in parallel, each as soon as those before it are done. It names no kind.
// It journals every create and delete before the call, and keeps nothing in memory that a later pass would need.
package executor

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Journal is the state store, as the executor needs it.
type Journal interface {
	Record(key resource.Key) resource.Record
	Put(changes resource.Records) error
}

// Options tune an executor. The zero value has the defaults.
type Options struct {
	// Concurrency bounds the writes that are under way at one service.
	Concurrency int
	// WaitTimeout bounds how long one operation waits for OpenStack to finish.
	WaitTimeout time.Duration
	// Tick is the unit of every delay: between polls, before a retry, and for a create that may still be on its way.
	Tick time.Duration
	// Observe is told of each operation's start, retries and end, one event at a time.
	Observe func(Event)
}

// The defaults of Options.
const (
	DefaultConcurrency = 16
	DefaultWaitTimeout = 15 * time.Minute
	DefaultTick        = 100 * time.Millisecond
)

// WithDefaults returns the options with the defaults in place of zeros.
func (o Options) WithDefaults() Options {
	o.Concurrency = cmp.Or(o.Concurrency, DefaultConcurrency)
	o.WaitTimeout = cmp.Or(o.WaitTimeout, DefaultWaitTimeout)
	o.Tick = cmp.Or(o.Tick, DefaultTick)
	if o.Observe == nil {
		o.Observe = func(Event) {}
	}
	return o
}

// Event reports the start, a retry or the end of an operation.
type Event struct {
	Op    *planner.Op
	Phase Phase
	// Err is set when it failed, or when a try did.
	Err error
	// Try numbers the try that failed, from 1, and Delay is the wait before the next.
	Try   int
	Delay time.Duration
	// Others counts the operations that share the call. They get no Retrying or Searching event of their own.
	Others int
	// Object is what a create or an update has left, once it is Done.
	Object *resource.Object
}

// Phase is what an event says.
type Phase int

// The phases. An operation that follows a failed one has no event.
const (
	Started Phase = iota
	Done
	Failed
	// Retrying says that a call failed, and is made again after Delay unless it turns out to have taken effect.
	Retrying
	// Searching says that a create may have taken effect, and is looked for during about Delay.
	Searching
)

// Outcome is what one run did.
type Outcome struct {
	// Done holds the steps whose every operation succeeded.
	Done []*planner.Step
	// Begun holds the other steps for which OpenStack may have taken a write.
	Begun []*planner.Step
	// Progress says that an operation succeeded, a wait had a result or a failure has a fallback, so that planning again may find more to do.
	Progress bool
	// Err is why the journal could not be written.
	Err error
}

// Executor runs the plans of one pass.
type Executor struct {
	Options
	clouds  map[string]resource.Cloud
	journal Journal

	mu sync.Mutex
	// timedOut holds the objects that have already used up their WaitTimeout, and writeCounts how often each write has succeeded.
	timedOut    map[string]bool
	writeCounts map[string]int
	// failureCounts holds how often each write that has a fallback has failed.
	failureCounts map[string]int
}

// New returns an executor for one pass.
func New(clouds map[string]resource.Cloud, journal Journal, options Options) *Executor {
	options = options.WithDefaults()
	options.Observe = serialized(options.Observe)
	return &Executor{
		Options: options, clouds: clouds, journal: journal,
		timedOut: map[string]bool{}, writeCounts: map[string]int{}, failureCounts: map[string]int{},
	}
}

// SetClouds gives the clouds for the next runs. It must not be called during one.
func (e *Executor) SetClouds(clouds map[string]resource.Cloud) { e.clouds = clouds }

// serialized lets each operation's own goroutine tell of its retries.
func serialized(observe func(Event)) func(Event) {
	var mu sync.Mutex
	return func(e Event) {
		mu.Lock()
		defer mu.Unlock()
		observe(e)
	}
}

// finishTicks is how long calls that are under way may take after a run is cancelled. A create that is cut off has an
// unknown outcome, and the next pass would have to search for it.
const finishTicks = 30

// Run carries out operations that are sorted as in a plan. When ctx ends it starts no more, and waits for nothing slow.
func (e *Executor) Run(ctx context.Context, ops []*planner.Op) Outcome {
	calls, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(finishTicks*e.Tick, cancel) })()

	r := &run{
		Executor: e, ctx: ctx, calls: calls,
		completed: map[resource.Key]*resource.Object{}, interim: map[resource.Key]*resource.Object{}, pollers: map[pollerKey]*poller{},
		handovers: map[resource.Key]*task{},
	}
	return newSchedule(r, ops).runAll()
}

// run is the state that the operations of one plan share.
type run struct {
	*Executor
	// ctx ends waits, and calls ends writes a little later.
	ctx, calls context.Context

	// These are guarded by mu.

	// completed holds the objects that are as asked, and interim those that a first update has left half way.
	completed, interim map[resource.Key]*resource.Object
	pollers            map[pollerKey]*poller
	journalErr         error
	// handovers holds the creates that have superseded an object.
	handovers map[resource.Key]*task
}

// task is an operation on its way.
type task struct {
	*planner.Op
	cloud resource.Cloud
	// spec and marker are filled in when the task is ready.
	spec   any
	marker *resource.Marker
	// releaseSlot gives the task's place at its service to another, once it only waits.
	releaseSlot func()
	err         error
	// shown says that a read has found the task's object.
	shown bool
	// sent says that OpenStack may have taken the task's write.
	sent bool

	next    []*task
	pending int
	// rank is the duration of the longest path that starts here.
	rank        time.Duration
	index       int
	batch, lock string
	started     bool
}

// resolveSpec completes the spec with what earlier operations made.
func (r *run) resolveSpec(t *task) error {
	t.spec = t.Spec
	t.marker = t.Marker
	if t.Verb == planner.OpDelete || t.Verb == planner.OpWait || t.Marker == nil || t.Interim {
		return nil
	}
	t.spec = resource.Clone(t.Spec)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, at := range t.Kind.Refs(t.spec) {
		if o := r.completed[at.Ref.Key]; o != nil {
			if planned := at.Ref.Object; planned != nil && planned.Foreign != o.Foreign { // it is another entry's
				o = new(*o)
				o.Foreign = planned.Foreign
			}
			at.Ref.ID = o.ID
			at.Ref.Object = o
		}
	}
	if t.Kind.Derive != nil && !t.Restores {
		if err := t.Kind.Derive(t.spec); err != nil {
			return err
		}
	}
	marker := *t.Marker
	marker.WriteOnlyHashes = t.Kind.HashWriteOnly(t.spec, marker.WriteOnlyHashes, t.Ignore)
	t.marker = &marker
	return nil
}

// markerToWrite is the marker that the object must carry.
func (t *task) markerToWrite() *resource.Marker {
	if t.Kind.Ownership != resource.Marked {
		return nil
	}
	return t.marker
}

// perform carries out one task, or a batch of creates, and sets their errors.
func (r *run) perform(tasks []*task) {
	switch t := tasks[0]; {
	case t.err != nil:
	case r.writtenTooOften(t):
		for _, t := range tasks {
			t.err = resource.Errorf(resource.Terminal, "it was written %d times in one pass and does not stay as asked; look for something else that changes it", maxRepeats)
		}
	case t.Verb == planner.OpCreate:
		r.create(tasks)
	case t.Verb == planner.OpDelete:
		t.err = r.delete(t)
	default:
		t.err = r.converge(t, r.latest(t))
	}
	r.recordFailures(tasks)
}

// latest is the last that this run has seen of a task's object.
func (r *run) latest(t *task) *resource.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.interim[t.Key], t.Object)
}

const maxRepeats = 3

// writtenTooOften reports whether the very same write has succeeded so often in this pass that it will never be the last.
func (r *run) writtenTooOften(t *task) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return t.Verb != planner.OpWait && r.writeCounts[t.identity()] >= maxRepeats
}

func (t *task) identity() string {
	return t.Key.Cloud + " " + t.Key.String() + " " + string(t.Verb) + " " + t.Attempt(t.spec)
}
