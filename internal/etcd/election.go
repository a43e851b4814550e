package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/osgitops/osgitops/internal/report"
)

// Candidate is what a process tells the others about itself. Its JSON is a stored format.
type Candidate = report.Leader

// Self describes this process.
func Self(command string) Candidate {
	host, err := os.Hostname()
	if err != nil {
		host = "an unnamed host"
	}
	return Candidate{Host: host, PID: os.Getpid(), Command: command}
}

var errForeignKey = errors.New("was not written by osgitops, and keeps everyone from leading; delete it")

// LedError says that another process leads.
type LedError struct{ Leader Candidate }

func (e *LedError) Error() string { return e.Leader.String() + " leads" }

// Leader returns who leads, or nil if nobody does.
func (c *Cluster) Leader(ctx context.Context) (*Candidate, error) {
	_, leader, err := c.oldest(ctx)
	return leader, err
}

// oldest returns the candidate whose key is the oldest, with its lease.
func (c *Cluster) oldest(ctx context.Context) (lease clientv3.LeaseID, leader *Candidate, err error) {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := c.Client.Get(limited, c.election()+"/", clientv3.WithFirstCreate()...)
	if err != nil {
		return 0, nil, c.explain(ctx, err)
	}
	if len(found.Kvs) == 0 {
		return 0, nil, nil
	}
	entry := found.Kvs[0]
	if err := json.Unmarshal(entry.Value, &leader); err != nil || leader == nil {
		return 0, nil, fmt.Errorf("%s: the key %q %w", c, entry.Key, errForeignKey)
	}
	return clientv3.LeaseID(entry.Lease), leader, nil
}

// Campaign waits until this process leads. Meanwhile it tells seen, again and again, who leads or why nobody can.
// It fails if etcd is out of reach for some seconds, and may then be called again. The term outlives ctx.
func (c *Cluster) Campaign(ctx context.Context, self Candidate, seen func(*Candidate, error)) (*Term, error) {
	t, err := c.newTerm(ctx)
	if err != nil {
		return nil, err
	}
	looking, stop := context.WithCancel(ctx)
	var looks sync.WaitGroup
	looks.Go(func() { t.Inherited = c.watchLeader(looking, t.lease, seen) })
	err = c.awaitTurn(ctx, t, self)
	stop()
	looks.Wait()
	if err != nil {
		t.Resign()
		return nil, err
	}
	return t, nil
}

// TryCampaign is Campaign for a command that does not wait its turn. It returns a *LedError if another process leads.
func (c *Cluster) TryCampaign(ctx context.Context, self Candidate) (*Term, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	return c.Campaign(ctx, self, func(leader *Candidate, err error) {
		if leader != nil {
			err = &LedError{Leader: *leader}
		}
		giveUp(err)
	})
}

func (c *Cluster) awaitTurn(ctx context.Context, t *Term, self Candidate) error {
	session, err := concurrency.NewSession(c.Client, concurrency.WithLease(t.lease), concurrency.WithContext(t.ctx))
	if err != nil {
		return c.explain(ctx, err)
	}
	// The term renews the lease itself, so the lease ends once the term has.
	session.Orphan()
	election := concurrency.NewElection(session, c.election())
	value, _ := json.Marshal(self) // it holds only texts and a number
	// A campaign that is called off waits for etcd to hear of that, which may be down.
	result := make(chan error, 1)
	go func() { result <- election.Campaign(clientv3.WithRequireLeader(t.ctx), string(value)) }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-t.Done():
		return c.explain(ctx, context.DeadlineExceeded)
	case err := <-result:
		if err != nil {
			return c.explain(ctx, err)
		}
	}
	// All older keys are gone, but so may be this one.
	t.revision = election.Rev()
	t.won.Store(true)
	return t.Confirm(ctx)
}

// watchLeader tells seen of the leader until ctx ends, and reports whether it saw one renew its lease. A leader's key alone
// proves nothing, since a backup brings it back for the time of one lease.
func (c *Cluster) watchLeader(ctx context.Context, own clientv3.LeaseID, seen func(*Candidate, error)) (alive bool) {
	firstEnd := map[clientv3.LeaseID]time.Time{}
	for {
		lease, leader, err := c.oldest(ctx)
		switch {
		case ctx.Err() != nil:
			return alive
		case errors.Is(err, errForeignKey): // any other error may be one member's, and an outage ends the campaign
			seen(nil, err)
		case leader != nil && lease != own:
			seen(leader, nil)
			alive = alive || c.wasRenewed(ctx, lease, firstEnd)
		}
		select {
		case <-ctx.Done():
		case <-time.After(renewEvery):
		}
	}
}

// wasRenewed reports whether a lease ends later than it did at first sight. etcd gives the time that is left in whole seconds.
func (c *Cluster) wasRenewed(ctx context.Context, lease clientv3.LeaseID, firstEnd map[clientv3.LeaseID]time.Time) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	left, err := c.Client.TimeToLive(ctx, lease)
	if err != nil || left.TTL <= 0 {
		return false
	}
	end := time.Now().Add(time.Duration(left.TTL) * time.Second)
	if firstEnd[lease].IsZero() {
		firstEnd[lease] = end
	}
	return end.Sub(firstEnd[lease]) > 2*time.Second
}
