package daemon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// This file keeps a person who asked for a pass from waiting out the time limits of a remote that has frozen. Those add up: the
// poll that is under way, the person's own, and the same again for the status branch. The daemon itself waits as long as ever.

const (
	// silenceTimeout is how long the remote may be silent while a person waits.
	silenceTimeout = 10 * time.Second
	// silenceChecks is how often that is checked within this time.
	silenceChecks = 50
)

// fetchAndPass has the source looked at, and returns the outcome of the pass that follows.
func (d *Daemon) fetchAndPass(ctx context.Context, request passRequest) (*report.Status, error) {
	reply := make(chan *report.Status, 1)
	request.replies = []chan<- *report.Status{reply}
	request.fetched = make(chan struct{})
	limit := d.options.silenceTimeout
	look := time.NewTicker(limit / silenceChecks)
	defer look.Stop()
	for syncs := d.syncs; ; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case syncs <- request:
			syncs = nil
		case <-request.fetched:
			return await(ctx, reply)
		case <-look.C:
			switch s := d.session.Load(); {
			case s.repository == nil:
			case syncs != nil && s.target.Load().good != nil:
				// An earlier poll is in the way, and its connection may be dead although the remote is back. A daemon that has no
				// revision yet keeps its poll, since it would stop without.
				s.repository.Polls().DropIfSilent(limit)
			case s.repository.Polls().Silence() >= limit:
				return nil, s.errSilent(limit)
			}
		}
	}
}

func (s *session) errSilent(limit time.Duration) error {
	enforced := "nothing is enforced yet"
	if good := s.target.Load().good; good != nil {
		enforced = report.Short(good.id) + " is still enforced"
	}
	return fmt.Errorf("the Git remote %s has not answered for %s, so nothing was fetched, and %s; check that server and the network to it. "+
		"The daemon keeps trying, and `osgitops status` shows how that goes", s.repository, limit, enforced)
}

// withRemoteTrouble adds a warning to a status while a poll hangs, or has failed and no pass has reported that yet.
func (s *session) withRemoteTrouble(status *report.Status) *report.Status {
	if s.repository == nil {
		return status
	}
	var warning string
	switch failure := s.target.Load().unreachable; {
	case s.repository.Polls().Silence() >= s.options.silenceTimeout:
		warning = fmt.Sprintf("the Git remote %s has not answered for at least %s, so it may have newer commits; the daemon keeps trying",
			s.repository, s.options.silenceTimeout)
	case failure != nil && !slices.ContainsFunc(status.Errors, func(text string) bool {
		return text == failure.Error() || strings.Contains(text, s.repository.String())
	}):
		warning = "the last look for new commits failed, and the daemon keeps trying: " + failure.Error()
	default:
		return status
	}
	return withWarning(status, warning)
}

// replyAfterPush returns the function that answers a person once the push of a status was tried. If the remote falls silent
// before that, the answer goes out without it.
func (p *publisher) replyAfterPush(reply chan<- *report.Status, status *report.Status) func(pushErr error) {
	answered := make(chan struct{})
	var once sync.Once
	answer := func(status *report.Status) {
		once.Do(func() {
			reply <- status
			close(answered)
		})
	}
	if p.s.repository != nil {
		go func() {
			if p.fallsSilentBefore(answered) {
				answer(withWarning(status, fmt.Sprintf(
					"%s is behind: %s has not answered for %s; the daemon keeps trying", statusBranchName, p.s.repository, p.s.options.silenceTimeout)))
			}
		}()
	}
	return func(pushErr error) {
		if pushErr != nil {
			answer(withWarning(status, statusBranchName+" is behind: "+pushErr.Error()))
		} else {
			answer(status)
		}
	}
}

// fallsSilentBefore reports whether the remote leaves the status branch's session unanswered for too long, before done closes.
func (p *publisher) fallsSilentBefore(done <-chan struct{}) bool {
	look := time.NewTicker(p.s.options.silenceTimeout / silenceChecks)
	defer look.Stop()
	for p.s.repository.Reports().Silence() < p.s.options.silenceTimeout {
		select {
		case <-done:
			return false
		case <-look.C:
		}
	}
	return true
}
