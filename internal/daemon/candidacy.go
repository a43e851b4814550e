package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/osgitops/osgitops/internal/etcd"
	"github.com/osgitops/osgitops/internal/report"
)

// campaignGap is the wait after a campaign that failed.
const campaignGap = 500 * time.Millisecond

// errElected ends a candidacy that has won.
var errElected = errors.New("this daemon has been elected")

// errNoAnswerYet is why a candidate that has just begun knows of no leader.
var errNoAnswerYet = errors.New("etcd has not answered yet")

// candidacy is the mandate of a standby. It allows nothing, and ends when the daemon is elected.
type candidacy struct {
	ctx context.Context
	end context.CancelCauseFunc
	// seen is who leads, as last seen.
	seen atomic.Pointer[leaderView]
	// failure is why this daemon's last term came to nothing, if it did.
	failure error

	// ended is nil until the campaign starts, and is closed once won has its result.
	ended chan struct{}
	won   *etcd.Term
}

// leaderView is the result of one look at the election.
type leaderView struct {
	leader *etcd.Candidate
	err    error
}

func newCandidacy(failure error) *candidacy {
	c := &candidacy{failure: failure}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.seen.Store(&leaderView{})
	return c
}

func (c *candidacy) Check() error                  { return errStandingBy }
func (c *candidacy) Confirm(context.Context) error { return errStandingBy }
func (c *candidacy) Context() context.Context      { return c.ctx }

func (c *candidacy) Resign() {
	c.end(nil)
	if won := c.take(); won != nil {
		won.Resign()
	}
}

// take waits for the campaign to end, and hands over the term that it has won, if any.
func (c *candidacy) take() (won *etcd.Term) {
	if c.ended != nil {
		<-c.ended
	}
	won, c.won = c.won, nil
	return won
}

// start campaigns, after a rest, until the daemon is elected or the candidacy is resigned.
func (c *candidacy) start(cluster *etcd.Cluster, self etcd.Candidate, rest time.Duration, log func() *slog.Logger) {
	note := func(leader *etcd.Candidate, err error) {
		was := c.seen.Swap(&leaderView{leader: leader, err: err})
		switch {
		case err != nil && was.err == nil:
			log().Error("standing by, and no leader is known", "error", err)
		case leader != nil && (was.leader == nil || *was.leader != *leader):
			log().Info("standing by", "leader", leader.String())
		}
		notify("STATUS=" + report.Line(c.leadership().Note()))
	}
	c.ended = make(chan struct{})
	go func() {
		defer close(c.ended)
		for sleep(c.ctx, rest) {
			var err error
			c.won, err = cluster.Campaign(c.ctx, self, note)
			if err == nil {
				c.end(errElected)
				return
			}
			if c.ctx.Err() == nil {
				note(nil, err)
			}
			rest = campaignGap
		}
	}()
}

func (c *candidacy) leadership() *report.Leadership {
	seen := c.seen.Load()
	err := seen.err
	if err == nil {
		err = c.failure
	}
	if err == nil && seen.leader == nil { // every look gives one or the other
		err = errNoAnswerYet
	}
	return newLeadership(report.StandingBy, seen.leader, err)
}

func newLeadership(role report.Role, leader *etcd.Candidate, err error) *report.Leadership {
	l := &report.Leadership{Role: role, Leader: leader}
	if err != nil {
		l.Error = err.Error()
	}
	return l
}
