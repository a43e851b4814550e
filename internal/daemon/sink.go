package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// finalFlushTimeout is how long the last reports may delay a stop or a reload.
const finalFlushTimeout = 3 * time.Second

// A sink is a place that hears how passes went: the status branch, the forge, or a destination of notifications.
// Each has a queue and a goroutine of its own, so one that is down delays neither a pass nor another sink.
type sink interface {
	// add queues an outcome. It must not wait for the network, nor change what it is given.
	add(outcome)
	// setPreviews replaces all previews, and reports whether that gives the sink something to send. It must not wait either.
	setPreviews([]branchPreview) (changed bool)
	// flush sends what is queued. It is never called twice at once. After an error it is called again at the next
	// --git-interval, or at the time that a postponed error names.
	flush(context.Context) error
}

// outcome is how a pass went, or how it is going.
type outcome struct {
	status *report.Status
	done   []report.Step
	// replies get the status once the push was tried, so that whoever asked finds the status branch up to date.
	replies []chan<- *report.Status
	// private outcomes go only to their replies.
	private bool
	// interim outcomes are of a pass that has not ended. Whatever comes next takes the place of one that still waits.
	interim bool
}

// branchPreview is what merging one branch would do.
type branchPreview struct {
	branch, commit string
	// markdown is its file on the status branch. It is nil for a branch that would change nothing, or is not meant to be merged.
	markdown []byte
	// review is what its pull request shows. It is zero if there is no forge.
	review review
}

// postponed is an error that says when to try again, as a rate limit does.
type postponed interface {
	error
	RetryAt() time.Time
}

// sinkWorker flushes one sink whenever that has something to send, and remembers whether it is behind.
type sinkWorker struct {
	sink sink
	// kind is the sink's label in metrics, such as "forge", and name is what messages call it, such as "the forge".
	kind, name string
	due        signal
	// confirm, if it is set, fails once the daemon no longer leads.
	confirm func(context.Context) error
	// durable says that the sink keeps its queue in the state, so that neither a stop nor a reload need wait for it.
	durable bool

	failure atomic.Pointer[error]
	// unfinished says that the last flush failed or was cut short. Only flush and finalFlush use it.
	unfinished bool
}

func newSinkWorker(kind, name string, to sink) *sinkWorker {
	return &sinkWorker{sink: to, kind: kind, name: name, due: newSignal()}
}

// run flushes until ctx ends.
func (w *sinkWorker) run(ctx context.Context, log *slog.Logger, retryAfter time.Duration) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.due:
		case <-retry:
		}
		was := w.failing()
		err := w.flush(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil && was == nil:
			log.Error(w.name+" is behind; the cloud is still reconciled", "error", err)
		case err == nil && was != nil:
			log.Info(w.name + " has caught up")
		}
		retry = nil
		if later, is := errors.AsType[postponed](err); is && time.Until(later.RetryAt()) > 0 {
			retry = time.After(time.Until(later.RetryAt()))
		} else if err != nil {
			retry = time.After(retryAfter)
		}
	}
}

func (w *sinkWorker) flush(ctx context.Context) error {
	if w.confirm != nil {
		if err := w.confirm(ctx); err != nil {
			w.unfinished = true
			return err
		}
	}
	err := w.sink.flush(ctx)
	w.unfinished = err != nil
	if ctx.Err() == nil {
		w.failure.Store(&err)
	}
	return err
}

// failing returns the error of the last flush that was not cut short.
func (w *sinkWorker) failing() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// sinks are all the sinks of a session.
type sinks []*sinkWorker

func (all sinks) add(o outcome) {
	for _, w := range all {
		w.sink.add(o)
		w.due.send()
	}
}

func (all sinks) setPreviews(previews []branchPreview) {
	for _, w := range all {
		if w.sink.setPreviews(previews) {
			w.due.send()
		}
	}
}

// flush flushes all sinks side by side. Their workers must not be running.
func (all sinks) flush(ctx context.Context) error {
	errs := make([]error, len(all))
	var flushing sync.WaitGroup
	for i, w := range all {
		flushing.Go(func() {
			if err := w.flush(ctx); err != nil {
				errs[i] = fmt.Errorf("%s is behind: %w", w.name, err)
			}
		})
	}
	flushing.Wait()
	return errors.Join(errs...)
}

// finalFlush sends what still waits when the loops have ended.
func (all sinks) finalFlush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalFlushTimeout)
	defer cancel()
	waiting := slices.DeleteFunc(slices.Clone(all), func(w *sinkWorker) bool { return w.durable || !w.unfinished && len(w.due) == 0 })
	_ = waiting.flush(ctx) // the next start reports how things stand
}

// failing tells, for each kind of sink, whether one of that kind is behind.
func (all sinks) failing() map[string]bool {
	kinds := map[string]bool{}
	for _, w := range all {
		kinds[w.kind] = kinds[w.kind] || w.failing() != nil
	}
	return kinds
}

// withFailures adds a warning to a status for each sink that is behind.
func (all sinks) withFailures(status *report.Status) *report.Status {
	for _, w := range all {
		if err := w.failing(); err != nil {
			status = withWarning(status, w.name+" is behind: "+err.Error())
		}
	}
	return status
}

// withWarning returns a copy of a status with one more warning.
func withWarning(status *report.Status, warning string) *report.Status {
	warned := *status
	warned.Warnings = append(slices.Clip(status.Warnings), warning)
	return &warned
}
