package executor

import (
	"container/heap"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxBatch bounds a bulk call, so that it ends well within a call's time limit.
const maxBatch = 25

// schedule decides what starts when. Only the goroutine in runAll touches it.
type schedule struct {
	*run
	tasks    []*task
	services map[resource.Scope]*service
	batches  map[string][]*task
	// locked holds, for each lock that is taken, the tasks that wait for it.
	locked  map[string][]*task
	running int
	events  chan func()
	// remaining counts the operations that each step still needs.
	remaining map[*planner.Step]int
	outcome   Outcome
}

// service is the ready tasks of one service of one cloud, the longest path first.
type service struct {
	ready  []*task
	active int
}

func (s *service) Len() int      { return len(s.ready) }
func (s *service) Swap(i, j int) { s.ready[i], s.ready[j] = s.ready[j], s.ready[i] }
func (s *service) Push(t any)    { s.ready = append(s.ready, t.(*task)) }
func (s *service) Less(i, j int) bool {
	a, b := s.ready[i], s.ready[j]
	return a.rank > b.rank || a.rank == b.rank && a.index < b.index
}

func (s *service) Pop() any {
	last := s.ready[len(s.ready)-1]
	s.ready = s.ready[:len(s.ready)-1]
	return last
}

func newSchedule(r *run, ops []*planner.Op) *schedule {
	s := &schedule{
		run: r, services: map[resource.Scope]*service{}, batches: map[string][]*task{}, locked: map[string][]*task{},
		events: make(chan func(), 2*len(ops)), remaining: map[*planner.Step]int{},
	}
	byOp := make(map[*planner.Op]*task, len(ops))
	for i, op := range ops {
		t := &task{Op: op, cloud: r.clouds[op.Key.Cloud], pending: len(op.After), index: i}
		s.tasks = append(s.tasks, t)
		byOp[op] = t
		s.remaining[op.Step]++
		for _, first := range op.After {
			byOp[first].next = append(byOp[first].next, t)
		}
	}
	for _, t := range slices.Backward(s.tasks) {
		for _, next := range t.next {
			t.rank = max(t.rank, next.rank)
		}
		t.rank += max(t.Kind.Duration, time.Second)
	}
	return s
}

func (s *schedule) runAll() Outcome {
	for _, t := range s.tasks {
		if t.pending == 0 {
			s.makeReady(t)
		}
	}
	s.dispatch()
	for s.running > 0 {
		(<-s.events)()
		for len(s.events) > 0 { // what became ready together can share a call
			(<-s.events)()
		}
		s.dispatch()
	}
	begun := map[*planner.Step]bool{}
	for _, t := range s.tasks {
		if t.sent && t.Step != nil && s.remaining[t.Step] > 0 && !begun[t.Step] {
			begun[t.Step] = true
			s.outcome.Begun = append(s.outcome.Begun, t.Step)
		}
	}
	s.outcome.Err = s.journalErr
	return s.outcome
}

func (s *schedule) makeReady(t *task) {
	t.err = s.resolveSpec(t)
	if t.err == nil && t.Verb != planner.OpWait {
		spec := t.spec
		if t.Verb == planner.OpDelete {
			spec = t.Object.Spec
		}
		if lock := t.Kind.Lock(spec); lock != "" {
			t.lock = lock // with no cloud, since two entries can write to one object
		} else if t.Verb == planner.OpUpdate {
			t.lock = t.Object.ID // so that its parts are not written meanwhile
		}
		if batch := t.Kind.Batch(spec); batch != "" && t.Verb == planner.OpCreate {
			t.batch = t.Key.Cloud + " " + t.Key.Kind + " " + batch
			s.batches[t.batch] = append(s.batches[t.batch], t)
		}
	}
	heap.Push(s.serviceOf(t), t)
}

func (s *schedule) serviceOf(t *task) *service {
	name := resource.Scope{Cloud: t.Key.Cloud, Kind: t.Kind.Service}
	if s.services[name] == nil {
		s.services[name] = &service{}
	}
	return s.services[name]
}

func (s *schedule) dispatch() {
	var starting []func()
	for _, service := range s.services {
		for service.Len() > 0 && service.active < s.Concurrency && s.ctx.Err() == nil {
			t := heap.Pop(service).(*task)
			if waiting, taken := s.locked[t.lock]; taken && !t.started {
				s.locked[t.lock] = append(waiting, t)
			} else if !t.started {
				starting = append(starting, s.reserve(service, s.batchOf(t)))
			}
		}
	}
	for _, work := range starting { // only now does each poller know all that will share its first read
		go work()
	}
}

// batchOf returns a task with the ready ones that can share its call.
func (s *schedule) batchOf(t *task) []*task {
	t.started = true
	tasks := []*task{t}
	others := s.batches[t.batch]
	for ; len(others) > 0 && len(tasks) < maxBatch; others = others[1:] {
		if other := others[0]; !other.started {
			tasks = append(tasks, other)
			other.started = true
		}
	}
	s.batches[t.batch] = others
	return tasks
}

// reserve takes a slot and the lock for the tasks of one call, and returns the work that performs them.
func (s *schedule) reserve(service *service, tasks []*task) (work func()) {
	lock := tasks[0].lock
	if lock != "" {
		s.locked[lock] = nil
	}
	service.active++
	s.running++
	releaseSlot := sync.OnceFunc(func() { s.events <- func() { service.active-- } })
	for _, t := range tasks {
		t.releaseSlot = releaseSlot
		s.Observe(Event{Op: t.Op, Phase: Started})
	}
	poller := s.poller(tasks[0], false)
	deletes := 0
	if tasks[0].Verb == planner.OpDelete {
		deletes = len(tasks)
	}
	poller.addDeletes(deletes)
	return func() {
		s.perform(tasks)
		poller.addDeletes(-deletes)
		releaseSlot()
		s.events <- func() {
			s.running--
			for _, waiting := range s.locked[lock] {
				heap.Push(s.serviceOf(waiting), waiting)
			}
			delete(s.locked, lock)
			for _, t := range tasks {
				s.finish(t)
			}
		}
	}
}

func (s *schedule) finish(t *task) {
	if t.err != nil {
		if errors.Is(t.err, context.Canceled) {
			t.err = resource.Errorf(resource.Waiting, "interrupted; the next pass goes on with it")
		}
		s.Observe(Event{Op: t.Op, Phase: Failed, Err: t.err})
		// A wait that ends with the object gone or failed has learnt something too.
		s.outcome.Progress = s.outcome.Progress || t.Verb == planner.OpWait && (errors.Is(t.err, errGone) || resource.ClassOf(t.err) == resource.Terminal)
		if t.HasFallback {
			s.failureCounts[t.identity()]++
			s.outcome.Progress = s.outcome.Progress || s.failureCounts[t.identity()] < maxRepeats
		}
		return
	}
	done := Event{Op: t.Op, Phase: Done}
	s.mu.Lock()
	s.writeCounts[t.identity()]++
	if t.Verb != planner.OpDelete {
		done.Object = s.completed[t.Key]
	}
	s.mu.Unlock()
	s.Observe(done)
	s.outcome.Progress = true
	s.remaining[t.Step]--
	if s.remaining[t.Step] == 0 && t.Step != nil {
		s.outcome.Done = append(s.outcome.Done, t.Step)
	}
	for _, next := range t.next {
		next.pending--
		if next.pending == 0 {
			s.makeReady(next)
		}
	}
}
