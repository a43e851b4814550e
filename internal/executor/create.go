package executor

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// A create with no answer may still take effect for doubtTicks after it was sent. A cloud that is slow gets longer: twice as
// long again as the call went unanswered, and doubtListings times as long as a listing takes. A call that we gave up on
// ourselves is most likely still being worked on, and gets abandonedTicks more.
const (
	abandonedTicks = 3000
	doubtTicks     = 150
	doubtListings  = 10
)

// create journals the intent, calls with the marker, stores the ID, and waits.
func (r *run) create(tasks []*task) {
	tasks[0].err = r.saveLegacyEarly(tasks[0]) // such kinds are never made in batches
	if tasks[0].err != nil {
		return
	}
	objects := r.send(tasks)
	changes := resource.Records{}
	for t, o := range objects {
		record := r.journal.Record(t.Key)
		record.ID = o.ID
		changes[t.Key] = &record
	}
	err := r.put(changes)
	var group sync.WaitGroup
	for t, o := range objects {
		if t.err = err; err == nil {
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
		var doubt error
		if tasks, doubt = r.lookFor(tasks, objects); doubt != nil || len(tasks) == 0 || try == maxTries {
			return failAll(tasks, cmp.Or(doubt, err), objects)
		}
		// One bad entry fails a whole call, and some that a service takes singly make its bulk call crash.
		if len(tasks) > 1 && err != nil && resource.ClassOf(err) != resource.Transient {
			return r.sendSingly(tasks, objects)
		}
		sent := time.Now()
		if err = r.intend(tasks, resource.Creating, sent); err != nil {
			return failAll(tasks, err, objects)
		}
		if err = r.call(tasks, objects); err == nil {
			return objects
		}
		class := resource.ClassOf(err)
		intent, since := resource.Intent(""), time.Time{}
		if class == resource.Uncertain {
			intent, since = resource.Creating, sent.Add(3*time.Since(sent))
			if r.calls.Err() != nil {
				since = since.Add(abandonedTicks * r.Tick)
			}
		}
		if journalErr := r.intend(tasks, intent, since); journalErr != nil {
			return failAll(tasks, journalErr, objects)
		}
		if passing(err) && r.pauseAfter(try, err, tasks...) != nil || !passing(err) && len(tasks) == 1 {
			return failAll(tasks, err, objects)
		}
		if !passing(err) { // the entries of the refused batch are sent one by one
			r.announceRetry(try, err, 0, tasks...)
		}
	}
}

// sendSingly sends the tasks of a batch that is known to have made nothing.
func (r *run) sendSingly(tasks []*task, objects map[*task]*resource.Object) map[*task]*resource.Object {
	if err := r.intend(tasks, "", time.Time{}); err != nil {
		return failAll(tasks, err, objects)
	}
	for _, t := range tasks {
		if t.err = r.ctx.Err(); t.err == nil {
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
		writes[i] = resource.Write{Spec: t.spec, Marker: t.carried()}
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

// intend journals that creates may take effect from a given time or, with no intent, that they had none.
func (r *run) intend(tasks []*task, intent resource.Intent, since time.Time) error {
	changes := resource.Records{}
	for _, t := range tasks {
		changes[t.Key] = &resource.Record{Intent: intent, Since: since, Marker: *t.marker, Policy: t.marker.Asked(), Failure: r.journal.Record(t.Key).Failure}
		changes[t.Key].Legacy = r.legacyAtCreate(t)
	}
	return r.put(changes)
}

// lookFor finds what earlier creates of the tasks made after all. It returns the tasks that have nothing.
func (r *run) lookFor(tasks []*task, objects map[*task]*resource.Object) ([]*task, error) {
	var sent time.Time
	doubtful := map[*task]bool{}
	for _, t := range tasks {
		if record := r.journal.Record(t.Key); record.Intent == resource.Creating && record.ID == "" {
			if doubtful[t] = true; record.Since.After(sent) {
				sent = record.Since
			}
		}
	}
	start, end := time.Now(), sent.Add(doubtTicks*r.Tick)
	for delay := time.Duration(0); len(doubtful) > 0; delay = min(2*delay+5*r.Tick, doubtTicks*r.Tick) {
		asked := time.Now()
		listed, err := r.poller(tasks[0], true).read(r.ctx, "", min(delay, time.Until(end)))
		if err != nil {
			return without(tasks, objects), resource.Errorf(resource.Uncertain, "cannot tell whether it was made: %w", err)
		}
		if delay == 0 {
			end = end.Add(doubtListings * time.Since(asked))
		}
		for _, o := range listed {
			for t := range doubtful {
				if t.made(o) {
					objects[t] = o
					delete(doubtful, t)
				}
			}
		}
		// The cloud itself refuses the same part twice.
		if !time.Now().Before(end) || tasks[0].Kind.Ownership == resource.Part {
			break
		}
		if delay == 0 && len(doubtful) > 0 {
			missing := without(tasks, objects)
			r.Observe(Event{Op: missing[0].Op, Phase: Searching, Delay: time.Until(end), Others: len(missing) - 1})
		}
		if tasks[0].yield(); len(doubtful) > 0 && time.Since(start) > r.Patience {
			return without(tasks, objects), resource.Errorf(resource.Waiting, "its create got no answer, and may still take effect")
		}
	}
	return without(tasks, objects), nil
}

func without(tasks []*task, objects map[*task]*resource.Object) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return objects[t] != nil })
}

// made reports whether an object is what the task's create makes.
func (t *task) made(o *resource.Object) bool {
	switch t.Kind.Ownership {
	case resource.Marked:
		return t.marker.Same(o.Marker) && (t.Step == nil || t.Step.ID != o.ID)
	case resource.Part:
		return t.Kind.Identity(t.spec) == t.Kind.Identity(o.Spec)
	}
	_, differing := t.Kind.Diff(t.spec, o.Spec, resource.Comparison{})
	return len(differing) == 0 && !o.Foreign
}
