package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// converge waits for an object and updates it until it is as the task wants it. A create has often not carried everything,
// and some changes take several calls.
func (r *run) converge(t *task, o *resource.Object) error {
	id := o.ID
	tried := map[string]int{}
	for {
		var err error
		o, err = r.await(t, id, o)
		if err != nil {
			return err
		}
		if t.Verb == planner.OpWait {
			return r.recordSuccess(t, o)
		}
		write, left, err := t.pendingUpdate(o)
		tried[left]++
		switch {
		case err != nil:
			return err
		case left == "":
			return r.recordSuccess(t, o)
		case tried[left] > maxRereads:
			return resource.Errorf(resource.Terminal, "OpenStack accepted the change, but %s", left)
		case tried[left] > 1: // the read may be behind the write
			o = nil
			err = r.pause(r.retryDelay(0))
		default:
			o, err = r.update(t, write)
			t.sent = t.sent || !t.Interim && (err == nil || r.calls.Err() != nil)
		}
		if err != nil {
			return err
		}
	}
}

const maxRereads = 3

var errGone = errors.New("the cloud does not show it")

// pendingUpdate returns the update that an object still needs, and says in words what that is.
func (t *task) pendingUpdate(o *resource.Object) (write resource.Write, left string, err error) {
	merged, fields := t.Kind.Diff(t.spec, o.Spec, t.Compare)
	write = resource.Write{Spec: merged, Marker: t.markerToWrite(), Object: o}
	var what []string
	for _, f := range fields {
		write.Fields = append(write.Fields, f.Name)
		what = append(what, fmt.Sprintf("%s is %s, not %s", f.Name, resource.Show(f.Encode(o.Spec)), resource.Show(f.Encode(merged))))
		if t.Kind.NeedsNewObject(f, t.spec) || f.Erases && !t.Rebuilds {
			return write, "", resource.Errorf(resource.Terminal, "OpenStack made it otherwise than asked: %s; write that in the manifest", what[len(what)-1])
		}
	}
	if t.Kind.RewritesMarker() && write.WritesMarker() {
		write.Fields = append(write.Fields, t.WriteOnly...)
		what = append(what, "its marker is not stored")
	}
	if err := t.askForRebuild(&write); err != nil {
		return write, "", err
	}
	if write.Rebuild {
		what = append(what, "it is not rebuilt")
	}
	unfinished := t.Kind.Health(t.spec, o).Unfinished
	if unfinished != "" && t.Marker != nil && (!t.Interim || t.Finishes) {
		what = append(what, "this is unfinished: "+unfinished)
	}
	return write, strings.Join(what, "; "), nil
}

// update sends a change. If its outcome is unknown, it returns no object, so that the caller reads what happened.
func (r *run) update(t *task, write resource.Write) (o *resource.Object, err error) {
	for try := range maxTries {
		write.LastTry = try == maxTries-1
		o, err = t.cloud.Update(r.calls, t.Key.Kind, write)
		if !retryable(err) || resource.WasTakenBack(err) || r.pauseAfter(try, err, t) != nil {
			break
		}
		o, _ = r.await(t, write.Object.ID, nil)
		if o == nil {
			break
		}
		var left string
		write, left, _ = t.pendingUpdate(o)
		if left == "" {
			return o, nil
		}
	}
	return o, err
}

// await returns the object once OpenStack has finished with it. o is the last that was seen of it, or nil.
func (r *run) await(t *task, id string, o *resource.Object) (*resource.Object, error) {
	start := time.Now()
	for first := o == nil; o == nil || o.State == resource.Busy; first = false {
		seen, err := r.poll(t, id, o, start, first)
		if err != nil {
			return nil, err
		}
		// A new object may be missing from the first reads.
		if seen == nil && (t.Verb != planner.OpCreate || time.Since(start) > graceTicks*r.Tick) {
			return nil, resource.Errorf(resource.Waiting, "%w: %s", errGone, id)
		}
		o = seen
		t.shown = t.shown || seen != nil
	}
	if o.State == resource.Failed && t.Marker != nil && !t.isAboutToRebuild(o) || o.State != resource.Ready && t.Verb == planner.OpWait {
		return nil, resource.Errorf(resource.Terminal, "OpenStack has it as %s", o.Status)
	}
	return o, nil
}

// recordSuccess records the object as complete, and offers it to the operations that follow.
func (r *run) recordSuccess(t *task, o *resource.Object) error {
	err := r.grantCarryover(t, o)
	if err != nil {
		return err
	}
	r.mu.Lock()
	if t.Interim {
		r.interim[t.Key] = o
	} else {
		r.completed[t.Key] = o
	}
	r.mu.Unlock()
	switch {
	case t.Interim || t.Verb == planner.OpWait:
		return nil
	case t.Marker == nil:
		return r.put(resource.Records{t.Key: nil})
	}
	return r.put(r.recordsOfComplete(t, o))
}

// takenByCreate reports whether another operation of this run has taken the object as its own.
func (r *run) takenByCreate(t *task) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return t.Kind.Ownership == resource.Part && slices.ContainsFunc(t.After, func(first *planner.Op) bool {
		o := r.completed[first.Key]
		return first.Verb == planner.OpCreate && o != nil && o.Kind == t.Object.Kind && o.ID == t.Object.ID
	})
}
