package executor

import (
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// delete checks that the object is still ours, journals the intent, calls, and reads until it finds nothing.
func (r *run) delete(t *task) error {
	if r.takenByCreate(t) {
		return r.dropRecord(t)
	}
	id := t.Object.ID
	seen, err := r.poller(t, false).read(r.ctx, id, 0)
	o := seen[id]
	if err == nil && o == nil {
		o, err = t.cloud.Get(r.ctx, t.Key.Kind, id)
	}
	switch {
	case err != nil:
		return err
	case o != nil && !t.stillOurs(o):
		return resource.Errorf(resource.Waiting, "its marker or its content changed after the plan was made, so it was not deleted")
	}

	if t.Interim {
		err = r.saveCarryover(t, o)
		if err != nil {
			return err
		}
	}

	before := r.journal.Record(t.Key)
	journalled := before.ID == id || before.ID == ""
	if journalled {
		record := before
		record.ID = id
		record.Intent = resource.Deleting
		record.Since = time.Now()
		record.Marker = *t.Marker
		if before.ID == id {
			record.Marker = before.Marker
		}
		if err := r.put(resource.Records{t.Key: &record}); err != nil {
			return err
		}
	}
	t.sent = true
	if o != nil {
		if err := r.deleteAndWait(t, o); err != nil {
			if journalled && resource.ClassOf(err) == resource.Terminal {
				_ = r.put(resource.Records{t.Key: &before})
			}
			return err
		}
	}
	return r.dropRecord(t)
}

func (t *task) stillOurs(o *resource.Object) bool {
	if t.Kind.Ownership == resource.Recorded {
		return t.Kind.Content(o.Spec) == t.Kind.Content(t.Object.Spec)
	}
	return o.Marker.Same(t.Object.Marker)
}

func (r *run) sendDelete(t *task, o *resource.Object) (err error) {
	target := *o
	target.Spared = t.Spares
	for try := range maxTries {
		err = t.cloud.Delete(r.calls, &target)
		if !retryable(err) || r.pauseAfter(try, err, t) != nil {
			break
		}
	}
	return err
}

func (r *run) deleteAndWait(t *task, o *resource.Object) error {
	err := r.sendDelete(t, o)
	if retryable(err) && r.ctx.Err() == nil { // a call may have been taken, and only its reply lost
		if now, readErr := r.poll(t, o.ID, o, time.Now(), true); readErr == nil && now == nil {
			return nil
		} else if readErr == nil && now.State == resource.Busy {
			o = now
		}
	}
	if err != nil && o.State == resource.Busy && r.ctx.Err() == nil {
		refusal := err
		// Most services refuse to delete what they are working on, and that may be this very delete, or an earlier pass's.
		for start := time.Now(); o != nil && o.State == resource.Busy; {
			o, err = r.poll(t, o.ID, o, start, false)
			if err != nil {
				return err
			}
		}
		if o == nil {
			return nil
		}
		r.announceRetry(0, refusal, 0, t)
		err = r.sendDelete(t, o)
	}
	// A small object is usually gone by the time of the answer, so the first read does not wait.
	start := time.Now()
	began := false
	purging := o.SoftDeleted
	for first := t.Kind.Duration <= time.Second; err == nil && o != nil; first = false {
		o, err = r.poll(t, o.ID, o, start, first)
		if o != nil && o.SoftDeleted && !purging {
			purging = true
			began = false
			err = r.sendDelete(t, o)
			if err != nil && resource.ClassOf(err) == resource.Waiting && !t.Interim {
				return nil // the cloud removes it in its own time, and no new object waits for that
			}
			continue
		}
		if o != nil && o.State != resource.Busy && (began || o.State == resource.Failed && time.Since(start) > graceTicks*r.Tick) {
			return resource.Errorf(resource.Terminal, "OpenStack could not delete it, and has it as %s", o.Status)
		}
		began = began || o != nil && o.State == resource.Busy && t.Kind.Ownership != resource.Part
	}
	return err
}

// dropRecord removes the record of a deleted object. That of a replacement stays, as the journal of its unfinished step.
func (r *run) dropRecord(t *task) error {
	if t.Interim || r.journal.Record(t.Key).ID != t.Object.ID {
		return nil
	}
	return r.put(resource.Records{t.Key: nil})
}
