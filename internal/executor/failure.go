package executor

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxTries bounds the calls that one operation makes in the face of transient errors.
const maxTries = 4

// The back-off between passes doubles from its first value up to its last.
const (
	firstTransient, lastTransient = 30 * time.Second, 10 * time.Minute
	firstTerminal, lastTerminal   = 10 * time.Minute, 6 * time.Hour
)

// retryable reports whether a call that failed so is worth making again in this pass.
func retryable(err error) bool {
	return err != nil && (resource.ClassOf(err) == resource.Transient || resource.ClassOf(err) == resource.Uncertain)
}

func jitter(d time.Duration) time.Duration { return d + rand.N(d/4+1) }

func (r *run) retryDelay(try int) time.Duration { return jitter(5 * r.Tick << try) }

// pauseAfter sleeps after a try that failed, unless the run ends first. The first try is 0. The last is followed by no other,
// so it is not announced.
func (r *run) pauseAfter(try int, err error, tasks ...*task) error {
	delay := r.retryDelay(try)
	if try+1 < maxTries {
		r.announceRetry(try, err, delay, tasks...)
	}
	return r.pause(delay)
}

// announceRetry tells the observer that the call which the tasks share is about to be made again.
func (r *run) announceRetry(try int, err error, delay time.Duration, tasks ...*task) {
	if r.ctx.Err() == nil {
		r.Observe(Event{Op: tasks[0].Op, Phase: Retrying, Err: err, Try: try + 1, Delay: delay, Others: len(tasks) - 1})
	}
}

// pause sleeps, unless the run ends first.
func (r *run) pause(d time.Duration) error {
	select {
	case <-r.ctx.Done():
		return r.ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (r *run) put(changes resource.Records) error {
	if len(changes) == 0 {
		return nil
	}
	err := r.journal.Put(changes)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.journalErr = err
	}
	return err
}

// recordFailures stores the errors of the tasks, and when to try again. What was only interrupted has not failed.
func (r *run) recordFailures(tasks []*task) {
	changes := resource.Records{}
	for _, t := range tasks {
		if t.err == nil || t.Verb == planner.OpWait || r.ctx.Err() != nil {
			continue
		}
		record := r.journal.Record(t.Key)
		f := &resource.Failure{Class: resource.ClassOf(t.err), Message: t.err.Error(), Count: 1, At: time.Now(), Attempt: t.failedAttempt()}
		if last := record.Failure; last != nil && last.Attempt == f.Attempt {
			f.Count += last.Count
		}
		switch doublings := min(f.Count-1, 10); {
		case f.Class == resource.Terminal:
			f.Until = f.At.Add(jitter(min(firstTerminal<<doublings, lastTerminal)))
		case f.Class != resource.Waiting && f.Count > 1: // the first is tried again in the next pass
			f.Until = f.At.Add(jitter(min(firstTransient<<(doublings-1), lastTransient)))
		}
		if t.Verb == planner.OpCreate && t.Supersedes == nil && record.ID != "" && record.Intent == resource.Creating && f.Class == resource.Terminal {
			// A driver may take back an object that it could not finish, which has then not vanished.
			if o, err := t.cloud.Get(r.ctx, t.Key.Kind, record.ID); err == nil && o == nil {
				record.ID, record.Intent = "", ""
			}
		}
		if t.shown {
			record.UnseenSince = time.Time{}
		}
		if resource.WasTakenBack(t.err) {
			record.ID, record.Intent = "", ""
		}
		record.Failure = f
		changes[t.Key] = &record
		maps.Copy(changes, r.recordsOfGivenUp(t, *f))
	}
	_ = r.put(changes) // the run reports a journal that cannot be written
}

// failedAttempt identifies the step that a task's failure holds back. Once its object has been taken back, that is a create.
func (t *task) failedAttempt() string {
	op := *t.Op
	if resource.WasTakenBack(t.err) {
		op.Object = nil
	}
	return cmp.Or(op.PreparesFor, op.Attempt(t.spec))
}
