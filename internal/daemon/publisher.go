package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

const (
	// maxQueued bounds the reports that wait while pushes fail.
	maxQueued = 32
	// finalFlushTimeout is how long the last reports may delay a stop or a reload.
	finalFlushTimeout = 3 * time.Second
)

// entry is the outcome of a pass, on its way to the status branch.
type entry struct {
	status *report.Status
	done   []report.Step
	// replies get the status once the push was tried, so that whoever asked finds the branch up to date.
	replies []chan<- *report.Status
	// private entries go only to their replies.
	private bool
	// interim entries are of a pass that has not ended. Whatever comes next takes the place of one that still waits.
	interim bool
}

// publisher writes the status branch, one commit for each pass that found or did something new.
type publisher struct {
	s   *session
	due signal

	mu      sync.Mutex
	queued  []entry
	replies []func()
	// previews is nil until some have been made; those on the branch stay until then.
	previews map[string][]byte
	failure  error

	// Only flush uses these. published is the status on the branch, files are its rendering, and inherited are the previews
	// that the branch had at the start.
	published        *report.Status
	files, inherited map[string][]byte
	// onBranch are the files that were last read from the branch, or pushed to it.
	onBranch map[string][]byte
}

func (p *publisher) add(e entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, reply := range e.replies {
		p.replies = append(p.replies, p.replyAfterPush(reply, e.status))
	}
	if n := len(p.queued); n > 1 && p.queued[n-1].interim && !e.private { // the first may be on its way
		p.queued = p.queued[:n-1]
	}
	if n := len(p.queued); !e.private && (n == 0 || len(e.done) > 0 || !e.status.Same(p.queued[n-1].status)) {
		p.queued = append(p.queued, e)
	}
	if len(p.queued) > maxQueued { // the first may be on its way
		p.queued = slices.Delete(p.queued, 1, 2)
	}
	p.due.send()
}

func (p *publisher) setPreviews(files map[string][]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.previews == nil || !maps.EqualFunc(p.previews, files, slices.Equal) {
		p.previews = files
		p.due.send()
	}
}

// run publishes until ctx ends, and tries again at each --git-interval while that fails.
func (p *publisher) run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.due:
		case <-retry:
		}
		was := p.failing()
		switch err := p.flush(ctx); {
		case ctx.Err() != nil:
		case err != nil && was == nil:
			p.s.log.Error("the status branch is behind; the cloud is still reconciled", "error", err)
		case err == nil && was != nil:
			p.s.log.Info("the status branch has caught up")
		}
		retry = nil
		if p.failing() != nil {
			retry = time.After(p.s.GitInterval)
		}
	}
}

// finalFlush publishes what still waits when the loops have ended.
func (p *publisher) finalFlush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalFlushTimeout)
	defer cancel()
	if len(p.queued) > 0 || len(p.replies) > 0 {
		_ = p.flush(ctx) // the next start reports how things stand
	}
}

// flush publishes all that waits, and answers those who wait for that.
func (p *publisher) flush(ctx context.Context) error {
	p.mu.Lock()
	replies := p.replies
	p.replies = nil
	p.mu.Unlock()

	err := p.drain(ctx)
	p.mu.Lock()
	if ctx.Err() == nil {
		p.failure = err
	}
	p.mu.Unlock()
	for _, reply := range replies {
		reply()
	}
	return err
}

func (p *publisher) drain(ctx context.Context) error {
	for first := true; ; first = false {
		p.mu.Lock()
		next := entry{status: p.published}
		previews := p.previews
		queued := len(p.queued) > 0
		if queued {
			next = p.queued[0]
		}
		p.mu.Unlock()
		if !queued && !first || next.status == nil {
			return nil
		}
		if p.s.Reports() != "" {
			if err := p.publish(ctx, next, previews); err != nil {
				return err
			}
		}
		p.mu.Lock()
		if queued {
			p.queued = slices.Delete(p.queued, 0, 1)
		}
		p.mu.Unlock()
	}
}

// publish pushes only if the branch's content differs, so it also restores a branch that someone changed or deleted.
func (p *publisher) publish(ctx context.Context, e entry, previews map[string][]byte) error {
	if p.inherited == nil {
		found, err := p.s.repository.Published(ctx)
		if err != nil {
			return err
		}
		if json.Unmarshal(found["status.json"], &p.published) != nil {
			p.published = nil
		}
		if p.published != nil && p.published.Revision.Attempted == "" && len(p.published.Errors) == 0 {
			p.published = nil // it is only the placeholder that came with the writer file
		}
		p.onBranch = maps.Clone(found)
		maps.DeleteFunc(found, func(path string, _ []byte) bool { return !strings.HasPrefix(path, report.PreviewFolder) })
		p.inherited = found
	}
	own := p.files
	if own == nil || !e.status.Same(p.published) {
		own = report.BranchFiles(e.status)
		report.KeepUnread(e.status, own, p.onBranch)
	}
	if previews == nil && p.s.Previews {
		previews = p.inherited
	}
	files := maps.Clone(own)
	maps.Copy(files, previews)
	_, err := p.s.repository.Publish(ctx, files, report.CommitMessage(p.published, e.status, e.done), p.s.leaseForStatus)
	if errors.Is(err, source.ErrWithheld) {
		p.inherited, p.files = nil, nil // the branch is another daemon's, and is read again before this one next writes it
		return nil
	}
	if err != nil {
		return err
	}
	p.published = e.status
	p.files = own
	p.onBranch = own
	return nil
}

func (p *publisher) failing() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failure
}

// withFailure adds a warning to a status while pushes to the status branch fail.
func (p *publisher) withFailure(status *report.Status) *report.Status {
	err := p.failing()
	if err == nil {
		return status
	}
	warned := *status
	warned.Warnings = append(slices.Clip(status.Warnings), "the status branch is behind: "+err.Error())
	return &warned
}
