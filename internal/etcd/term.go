package etcd

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrTermOver is in every error that says why a term has ended.
var ErrTermOver = errors.New("this process no longer leads")

var (
	errNotRenewed = fmt.Errorf("%w: etcd has not renewed its lease for %s", ErrTermOver, safeTime)
	errRevoked    = fmt.Errorf("%w: etcd has ended its lease", ErrTermOver)
	errResigned   = fmt.Errorf("%w: it has resigned", ErrTermOver)
)

// resignTimeout is short, because a lease that is not given back ends by itself.
const resignTimeout = 2 * time.Second

// Term is the time for which one process leads. It lasts until Resign, or until its lease is in doubt.
type Term struct {
	// ClusterID tells this cluster from one that holds a copy of the state.
	ClusterID uint64
	// Inherited says that the term follows, without a break, that of a process which this one has seen at work. The state
	// can then not be one that was restored from a backup.
	Inherited bool

	client   *clientv3.Client
	lease    clientv3.LeaseID
	key      string
	revision int64
	deadline *deadline
	// won is set once the key is known to be the election's oldest.
	won atomic.Bool
	// renewNow calls for a renewal ahead of its time.
	renewNow chan struct{}

	ctx context.Context
	end context.CancelCauseFunc
}

// newTerm takes a lease and keeps renewing it. The term is not won yet.
func (c *Cluster) newTerm(ctx context.Context) (*Term, error) {
	now := hostClock()
	sent := now()
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	lease, err := c.Client.Grant(limited, int64(leaseTime.Seconds()))
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	t := &Term{
		ClusterID: lease.GetClusterId(), client: c.Client, lease: lease.ID, key: fmt.Sprintf("%s/%x", c.election(), lease.ID),
		deadline: &deadline{now: now, renewed: sent}, renewNow: make(chan struct{}, 1),
	}
	t.ctx, t.end = context.WithCancelCause(c.Client.Ctx())
	go t.keepRenewing()
	return t, nil
}

// Guard holds in a transaction for as long as etcd counts this term as the current one.
func (t *Term) Guard() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(t.key), "=", t.revision)
}

// Done is closed when the term has ended.
func (t *Term) Done() <-chan struct{} { return t.ctx.Done() }

// Check returns nil if the lease is certain to last some seconds more, and otherwise why the term is over. It reads the
// clock itself, so it is right even in the first moment after a freeze, when Done is still open. It uses no network.
func (t *Term) Check() error {
	if !t.deadline.holds() {
		t.end(errNotRenewed)
	}
	return context.Cause(t.ctx)
}

// Context ends with the term, and its cause says why.
func (t *Term) Context() context.Context { return t.ctx }

// Confirm is Check, after it has waited for a renewal that is sent from now on. So it never returns nil while etcd is down.
func (t *Term) Confirm(ctx context.Context) error {
	asked := t.deadline.now()
	select {
	case t.renewNow <- struct{}{}:
	default:
	}
	for {
		renewed, next := t.deadline.renewedSince(asked)
		if err := t.Check(); err != nil || renewed {
			return err
		}
		select {
		case <-next:
		case <-t.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Resign ends the term and gives the lease back, so that the next candidate leads at once. The caller must have stopped writing.
func (t *Term) Resign() {
	t.end(errResigned)
	ctx, cancel := context.WithTimeout(t.client.Ctx(), resignTimeout)
	defer cancel()
	_, _ = t.client.Revoke(ctx, t.lease)
}

// keepRenewing does not wait for one renewal before it sends the next. They go to the members in turn, so one that hangs costs nothing.
func (t *Term) keepRenewing() {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for t.Check() == nil {
		select {
		case <-ticker.C:
			go t.renew()
		case <-t.renewNow:
			go t.renew()
		case <-t.Done():
		}
	}
}

// renew stands in for the client's own renewals, which do not tell when they were sent.
func (t *Term) renew() {
	if t.Check() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(t.ctx), safeTime)
	defer cancel()
	sent := t.deadline.now()
	won := t.won.Load()
	_, err := t.client.KeepAliveOnce(ctx, t.lease)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		t.end(errRevoked)
	}
	if err != nil {
		return
	}
	// A member that has just lost its majority still confirms renewals. A read needs the majority.
	found, err := t.client.Get(ctx, t.key, clientv3.WithCountOnly())
	switch {
	case err != nil:
	case won && found.Count == 0:
		t.end(errRevoked)
	default:
		t.deadline.extend(sent)
	}
}
