package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

// Candidate is what a process tells the others about itself.
type Candidate struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Command is "run" for a daemon, and otherwise the command that leads for as long as it takes.
	Command string `json:"command"`
	// Listen is the address of a daemon's page, if it has one.
	Listen string `json:"listen,omitempty"`
}

// Self describes this process.
func Self(command string) Candidate {
	host, err := os.Hostname()
	if err != nil {
		host = "an unnamed host"
	}
	return Candidate{Host: host, PID: os.Getpid(), Command: command}
}

// String says where to find the candidate.
func (c Candidate) String() string {
	text := fmt.Sprintf("osgitops %s on %s (process %d", c.Command, c.Host, c.PID)
	if c.Listen != "" {
		text += ", listening on " + c.Listen
	}
	return text + ")"
}

// LedError says that another process leads.
type LedError struct{ Leader Candidate }

func (e *LedError) Error() string { return e.Leader.String() + " leads" }

// Leader returns who leads, or nil if nobody does.
func (c *Cluster) Leader(ctx context.Context) (*Candidate, error) {
	_, leader, err := c.oldest(ctx)
	return leader, err
}

func (c *Cluster) oldest(ctx context.Context) (key string, leader *Candidate, err error) {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := c.Client.Get(limited, c.election()+"/", clientv3.WithFirstCreate()...)
	if err != nil {
		return "", nil, c.explain(ctx, err)
	}
	if len(found.Kvs) == 0 {
		return "", nil, nil
	}
	key = string(found.Kvs[0].Key)
	if err := json.Unmarshal(found.Kvs[0].Value, &leader); err != nil || leader == nil {
		return "", nil, fmt.Errorf("%s: the key %q was not written by osgitops, and keeps everyone from leading; delete it", c, key)
	}
	return key, leader, nil
}

// Campaign waits until this process leads. It fails if etcd is out of reach for some seconds, and may then be called
// again. The term outlives ctx.
func (c *Cluster) Campaign(ctx context.Context, self Candidate) (*Term, error) {
	return c.campaign(ctx, self, func(Candidate) error { return nil })
}

// TryCampaign is Campaign for a command that does not wait its turn. It returns a *LedError if another process leads.
func (c *Cluster) TryCampaign(ctx context.Context, self Candidate) (*Term, error) {
	return c.campaign(ctx, self, func(leader Candidate) error { return &LedError{Leader: leader} })
}

// campaign tells behind, again and again, who leads instead, and gives up if that returns an error.
func (c *Cluster) campaign(ctx context.Context, self Candidate, behind func(Candidate) error) (*Term, error) {
	t, err := c.newTerm(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.awaitTurn(ctx, t, self, behind); err != nil {
		t.Resign()
		return nil, err
	}
	return t, nil
}

func (c *Cluster) awaitTurn(ctx context.Context, t *Term, self Candidate, behind func(Candidate) error) error {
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
	go func() { result <- election.Campaign(t.ctx, string(value)) }()

	look := time.NewTicker(renewEvery)
	defer look.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.Done():
			return c.explain(ctx, context.DeadlineExceeded)
		case err := <-result:
			if err != nil {
				return c.explain(ctx, err)
			}
			return c.confirm(ctx, t, election.Rev())
		case <-look.C:
			key, leader, err := c.oldest(ctx)
			if err != nil || leader == nil || key == t.key {
				continue
			}
			if err := behind(*leader); err != nil {
				return err
			}
		}
	}
}

// confirm checks a campaign's result. That says only that all older keys are gone, and so may be the candidate's own.
func (c *Cluster) confirm(ctx context.Context, t *Term, revision int64) error {
	key, _, err := c.oldest(ctx)
	if err != nil {
		return err
	}
	if key != t.key {
		return errRevoked
	}
	t.revision = revision
	t.won.Store(true)
	return t.Check()
}
