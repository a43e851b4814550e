package executor

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// A create with no answer has a grace period in which it may still take effect: graceTicks after it was sent. A slow cloud
// adds three times as long as the call went unanswered, and graceListings times as long as a listing takes. A call that we
// cancelled ourselves is most likely still being worked on, and adds abandonedTicks.
const (
	abandonedTicks = 3000
	graceTicks     = 150
	graceListings  = 10
)

// create journals the intent, calls with the marker, stores the ID, and waits.
func (r *run) create(tasks []*task) {
	for _, t := range tasks {
		if t.Supersedes != nil {
			t.err = r.saveCarryover(t, t.Supersedes.Object)
		}
	}
	objects := r.send(slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.err != nil }))
	changes := resource.Records{}
	for t, o := range objects {
		t.sent = true
		changes[t.Key] = r.recordOfMade(t, o)
	}
	err := r.put(changes)
	var group sync.WaitGroup
	for t, o := range objects {
		t.err = err
		if err == nil {
			group.Go(func() { t.err = r.converge(t, o) })
		}
	}
	group.Wait()
}

// send returns the object of each task, or sets its error. A create whose outcome is unknown, in this pass or an earlier
// one, is never sent again before the cloud has had time to show it.
func (r *run) send(tasks []*task) map[*task]*resource.Object {
	objects := map[*task]*resource.Object{}
	var err error
	for try := 0; ; try++ {
		var searchErr error
		tasks, searchErr = r.findCreated(tasks, objects)
		if searchErr != nil || len(tasks) == 0 || try == maxTries {
			return failAll(tasks, cmp.Or(searchErr, err), objects)
		}
		// One bad entry fails a whole call, and some that a service takes singly make its bulk call crash.
		if len(tasks) > 1 && err != nil && resource.ClassOf(err) != resource.Transient {
			return r.sendSingly(tasks, objects)
		}
		sent := time.Now()
		if err := r.journalIntent(tasks, resource.Creating, sent); err != nil {
			return failAll(tasks, err, objects)
		}
		err = r.call(tasks, objects)
		if err == nil {
			return objects
		}
		class := resource.ClassOf(err)
		var intent resource.Intent
		var since time.Time
		if class == resource.Uncertain {
			for _, t := range tasks {
				t.sent = true
			}
			intent = resource.Creating
			since = sent.Add(3 * time.Since(sent))
			if r.calls.Err() != nil {
				since = since.Add(abandonedTicks * r.Tick)
			}
		}
		if journalErr := r.journalIntent(tasks, intent, since); journalErr != nil {
			return failAll(tasks, journalErr, objects)
		}
		if retryable(err) && r.pauseAfter(try, err, tasks...) != nil || !retryable(err) && len(tasks) == 1 {
			return failAll(tasks, err, objects)
		}
		if !retryable(err) { // the entries of the refused batch are sent one by one
			r.announceRetry(try, err, 0, tasks...)
		}
	}
}

// sendSingly sends the tasks of a batch that is known to have made nothing.
func (r *run) sendSingly(tasks []*task, objects map[*task]*resource.Object) map[*task]*resource.Object {
	if err := r.journalIntent(tasks, "", time.Time{}); err != nil {
		return failAll(tasks, err, objects)
	}
	for _, t := range tasks {
		t.err = r.ctx.Err()
		if t.err == nil {
			maps.Copy(objects, r.send([]*task{t}))
		}
	}
	return objects
}

func failAll(tasks []*task, err error, objects map[*task]*resource.Object) map[*task]*resource.Object {
	for _, t := range tasks {
		t.err = err
	}
	return objects
}

func (r *run) call(tasks []*task, objects map[*task]*resource.Object) error {
	writes := make([]resource.Write, len(tasks))
	for i, t := range tasks {
		writes[i] = resource.Write{Spec: t.spec, Marker: t.markerToWrite()}
	}
	made, err := tasks[0].cloud.Create(r.calls, tasks[0].Key.Kind, writes)
	if err != nil {
		return err
	}
	if len(made) != len(tasks) || slices.ContainsFunc(made, func(o *resource.Object) bool { return o == nil || o.ID == "" }) {
		return resource.Errorf(resource.Uncertain, "the answer to its create does not say what was made")
	}
	for i, t := range tasks {
		objects[t] = made[i]
	}
	return nil
}

// findCreated finds what earlier creates of the tasks made after all. It returns the tasks that have nothing.
func (r *run) findCreated(tasks []*task, objects map[*task]*resource.Object) ([]*task, error) {
	var sent time.Time
	unanswered := map[*task]bool{}
	for _, t := range tasks {
		if since, open := r.openCreate(t); open {
			unanswered[t] = true
			if since.After(sent) {
				sent = since
			}
		}
	}
	start := time.Now()
	end := sent.Add(graceTicks * r.Tick)
	for delay := time.Duration(0); len(unanswered) > 0; delay = min(2*delay+5*r.Tick, graceTicks*r.Tick) {
		asked := time.Now()
		listed, err := r.poller(tasks[0], true).read(r.ctx, "", min(delay, time.Until(end)))
		if err != nil {
			return without(tasks, objects), resource.Errorf(resource.Uncertain, "cannot tell whether it was made: %w", err)
		}
		if delay == 0 {
			end = end.Add(graceListings * time.Since(asked))
		}
		for _, o := range listed {
			for t := range unanswered {
				if t.isResult(o) {
					objects[t] = o
					delete(unanswered, t)
				}
			}
		}
		// The cloud itself refuses the same part twice.
		if !time.Now().Before(end) || tasks[0].Kind.Ownership == resource.Part {
			break
		}
		if delay == 0 && len(unanswered) > 0 {
			missing := without(tasks, objects)
			r.Observe(Event{Op: missing[0].Op, Phase: Searching, Delay: time.Until(end), Others: len(missing) - 1})
		}
		tasks[0].releaseSlot()
		if len(unanswered) > 0 && time.Since(start) > r.WaitTimeout {
			return without(tasks, objects), resource.Errorf(resource.Waiting, "its create got no answer, and may still take effect")
		}
	}
	return without(tasks, objects), nil
}

func without(tasks []*task, objects map[*task]*resource.Object) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return objects[t] != nil })
}

// isResult reports whether an object is what the task's create makes.
func (t *task) isResult(o *resource.Object) bool {
	switch t.Kind.Ownership {
	case resource.Marked:
		return t.marker.Same(o.Marker) && (t.Step == nil || t.Step.ID != o.ID)
	case resource.Part:
		return t.Kind.Identity(t.spec) == t.Kind.Identity(o.Spec)
	}
	_, differing := t.Kind.Diff(t.spec, o.Spec, resource.Comparison{})
	return len(differing) == 0 && !o.Foreign
}
