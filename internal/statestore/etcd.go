package statestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrLost is wrapped in the error of a write to etcd that failed, and of each write after it. Etcd may or may not have that
// write, so the store must be closed, and the state opened again in a new term.
var ErrLost = errors.New("this process can no longer write the state in etcd")

// etcdLog is the backend in etcd: a log of writes that starts with the whole state, and a head that says which entries count.
// Every write replaces the head and is conditional on the one before, so it takes effect once, however often it is sent.
type etcdLog struct {
	kv clientv3.KV
	// prefix is that of all the state's keys.
	prefix, owner string
	guard         clientv3.Cmp
	packer        packer

	// ctx ends with the term, or by lose.
	ctx  context.Context
	lose context.CancelCauseFunc

	// head is the one that etcd has, and headText its very bytes, which are empty if there is none.
	head     head
	headText string
	weight   weight
	// leftovers says that there are parts of a write that never took effect.
	leftovers bool

	// lineage goes into each head, and reached is the highest entry so far. Both outlive a removal of the keys.
	lineage lineage
	reached uint64
	// lastSeen, if set, hears of each head that is written.
	lastSeen *lastSeen
}

func newEtcdLog(ctx context.Context, kv clientv3.KV, prefix, owner string, guard clientv3.Cmp) *etcdLog {
	l := &etcdLog{kv: kv, prefix: prefix, owner: owner, guard: guard}
	l.ctx, l.lose = context.WithCancelCause(ctx)
	return l
}

// OpenEtcd opens an owner's state for writing. All keys under prefix are the state's. If there is none, the first write makes it.
// Every write is conditional on guard, and is sent again while its outcome is unknown and ctx lasts, so ctx must be the term's.
func OpenEtcd(ctx context.Context, kv clientv3.KV, prefix, owner string, guard clientv3.Cmp) (*Store, error) {
	l := newEtcdLog(ctx, kv, prefix, owner, guard)
	all, err := l.readInUse()
	if err == nil {
		err = l.removeLeftovers()
	}
	if err != nil {
		l.lose(err)
		return nil, err
	}
	return &Store{content: all, backend: l, writable: l.ctx, prefix: prefix}, nil
}

// PeekEtcd returns a store in memory with what etcd holds now, and needs no lead. An empty owner accepts any.
// The error wraps fs.ErrNotExist if there is no state.
func PeekEtcd(ctx context.Context, kv clientv3.KV, prefix, owner string) (*Store, error) {
	l := newEtcdLog(ctx, kv, prefix, owner, clientv3.Cmp{})
	defer l.lose(nil)
	all, err := l.readInUse()
	if err != nil {
		return nil, err
	}
	if l.head.Last == 0 {
		return nil, kindError{fs.ErrNotExist, "etcd has no state under " + l.prefix}
	}
	return &Store{content: all, prefix: prefix}, nil
}

func (l *etcdLog) write(changes, all content) error {
	if l.ctx.Err() == nil {
		err := l.append(changes, all)
		if errors.Is(err, errRemoved) {
			l.head, l.headText = head{}, ""
			err = l.append(changes, all)
		}
		if err == nil {
			return nil
		}
		l.lose(err)
	}
	return whyLost(l.ctx)
}

func (l *etcdLog) close() error {
	l.lose(fs.ErrClosed)
	return nil
}

func whyLost(writable context.Context) error {
	if writable.Err() == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrLost, context.Cause(writable))
}

// kindError matches a sentinel whose own words, which are about files, do not fit.
type kindError struct {
	kind error
	text string
}

func (e kindError) Error() string { return e.text }
func (e kindError) Unwrap() error { return e.kind }
