package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

// maxQueued bounds the reports that wait while pushes fail.
const maxQueued = 32

// The status branch as a sink: its label in metrics, and its name in messages.
const (
	statusBranchKind = "status-branch"
	statusBranchName = "the status branch"
)

// publisher is the sink that writes the status branch, one commit for each pass that found or did something new.
type publisher struct {
	s *session

	mu      sync.Mutex
	queued  []outcome
	replies []func(pushErr error)
	// previews is nil until some have been made; those on the branch stay until then.
	previews map[string][]byte

	// Only flush uses these. published is the status on the branch, files are its rendering, and inherited are the previews
	// that the branch had at the start.
	published        *report.Status
	files, inherited map[string][]byte
	// onBranch are the files that were last read from the branch, or pushed to it.
	onBranch map[string][]byte
}

func (p *publisher) add(o outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, reply := range o.replies {
		p.replies = append(p.replies, p.replyAfterPush(reply, o.status))
	}
	if n := len(p.queued); n > 1 && p.queued[n-1].interim && !o.private { // the first may be on its way
		p.queued = p.queued[:n-1]
	}
	if n := len(p.queued); !o.private && (n == 0 || len(o.done) > 0 || !o.status.Same(p.queued[n-1].status)) {
		p.queued = append(p.queued, o)
	}
	if len(p.queued) > maxQueued { // the first may be on its way
		p.queued[2].done = slices.Concat(p.queued[1].done, p.queued[2].done)
		p.queued = slices.Delete(p.queued, 1, 2)
	}
}

func (p *publisher) setPreviews(previews []branchPreview) bool {
	files := map[string][]byte{}
	for _, preview := range previews {
		if preview.markdown != nil {
			files[report.PreviewPath(preview.branch)] = preview.markdown
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	changed := p.previews == nil || !maps.EqualFunc(p.previews, files, slices.Equal)
	p.previews = files
	return changed
}

// flush publishes all that waits, and answers those who wait for that.
func (p *publisher) flush(ctx context.Context) error {
	p.mu.Lock()
	replies := p.replies
	p.replies = nil
	p.mu.Unlock()

	err := p.drain(ctx)
	for _, reply := range replies {
		reply(err)
	}
	return err
}

func (p *publisher) drain(ctx context.Context) error {
	for first := true; ; first = false {
		p.mu.Lock()
		next := outcome{status: p.published}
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

// publish pushes only if there are steps to tell of, or the branch's content differs. So it also restores a branch that someone changed or deleted.
func (p *publisher) publish(ctx context.Context, o outcome, previews map[string][]byte) error {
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
	if own == nil || !o.status.Same(p.published) {
		own = report.BranchFiles(o.status)
		report.KeepUnread(o.status, own, p.onBranch)
	}
	if previews == nil && p.s.Previews {
		previews = p.inherited
	}
	files := maps.Clone(own)
	maps.Copy(files, previews)
	publish := p.s.repository.Publish
	if len(o.done) > 0 { // a commit from the middle of the pass may have had the same files, and it names no steps
		publish = p.s.repository.PublishNews
	}
	_, err := publish(ctx, files, report.CommitMessage(p.published, o.status, o.done), p.s.writerFileForStatus)
	if errors.Is(err, source.ErrWithheld) {
		p.inherited, p.files = nil, nil // the branch is another daemon's, and is read again before this one next writes it
		return nil
	}
	if err != nil {
		return err
	}
	p.published = o.status
	p.files = own
	p.onBranch = own
	return nil
}
