//go:build lab

package statestore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/etcdtest"
)

func connect(t *testing.T, endpoints []string) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: endpoints, Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// etcdPlace is a prefix of its own. Its guard holds until depose.
type etcdPlace struct {
	t      *testing.T
	ctx    context.Context
	kv     clientv3.KV
	prefix string
}

func newEtcdPlace(t *testing.T, kv clientv3.KV) etcdPlace {
	return etcdPlace{t, t.Context(), kv, "/" + rand.Text() + "/"}
}

func (p etcdPlace) guard() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision("deposed"+p.prefix), "=", 0)
}

func (p etcdPlace) depose() { p.do(clientv3.OpPut("deposed"+p.prefix, "")) }

func (p etcdPlace) open(owner string) (*Store, error) {
	return OpenEtcd(p.ctx, p.kv, p.prefix, owner, p.guard())
}

func (p etcdPlace) peek(owner string) (*Store, error) { return PeekEtcd(p.ctx, p.kv, p.prefix, owner) }

func (p etcdPlace) remove() error {
	_, err := p.kv.Delete(p.ctx, p.prefix, clientv3.WithPrefix())
	return err
}

func (p etcdPlace) do(op clientv3.Op) clientv3.OpResponse {
	answer, err := p.kv.Do(p.ctx, op)
	require.NoError(p.t, err)
	return answer
}

func (p etcdPlace) keys() *clientv3.GetResponse {
	return p.do(clientv3.OpGet(p.prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())).Get()
}

func (p etcdPlace) version() string { return fmt.Sprint(p.keys().Kvs) }

// around returns the same place, where each transaction goes through a function.
func (p etcdPlace) around(commit func(send func() error) error) etcdPlace {
	p.kv = hookedKV{KV: p.kv, commit: commit}
	return p
}

// killedAfter returns the same place for a process that ends after some transactions, before it hears of the last one.
func (p etcdPlace) killedAfter(transactions int) etcdPlace {
	ctx, kill := context.WithCancel(p.ctx)
	p.t.Cleanup(kill)
	p.ctx = ctx
	return p.around(func(send func() error) error {
		var err error
		if transactions > 0 {
			err = send()
		}
		transactions--
		if transactions <= 0 {
			kill()
			return context.Canceled
		}
		return err
	})
}

type hookedKV struct {
	clientv3.KV
	commit   func(send func() error) error
	afterGet func()
}

func (kv hookedKV) Txn(ctx context.Context) clientv3.Txn { return hookedTxn{kv.KV.Txn(ctx), kv.commit} }

func (kv hookedKV) Get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if kv.afterGet != nil {
		defer kv.afterGet()
	}
	return kv.KV.Get(ctx, key, options...)
}

type hookedTxn struct {
	txn    clientv3.Txn
	commit func(send func() error) error
}

func (h hookedTxn) If(c ...clientv3.Cmp) clientv3.Txn  { return hookedTxn{h.txn.If(c...), h.commit} }
func (h hookedTxn) Then(o ...clientv3.Op) clientv3.Txn { return hookedTxn{h.txn.Then(o...), h.commit} }
func (h hookedTxn) Else(o ...clientv3.Op) clientv3.Txn { return hookedTxn{h.txn.Else(o...), h.commit} }

func (h hookedTxn) Commit() (*clientv3.TxnResponse, error) {
	var answer *clientv3.TxnResponse
	err := h.commit(func() (err error) {
		answer, err = h.txn.Commit()
		return err
	})
	return answer, err
}

// threeParts returns changes that take three requests.
func threeParts() resource.Records {
	changes := resource.Records{}
	for i := range 200 {
		changes[port(i)] = &resource.Record{ID: noise(9 << 10)}
	}
	return changes
}

// oneMember returns a function that gives places in a new cluster.
func oneMember(t *testing.T, flags ...string) func(*testing.T) etcdPlace {
	t.Parallel()
	client := connect(t, etcdtest.Start(t, etcdtest.Options{Flags: flags}).Endpoints())
	return func(t *testing.T) etcdPlace { return newEtcdPlace(t, client) }
}

func TestEtcdIsABackend(t *testing.T) {
	newPlace := oneMember(t)
	testBackend(t, func(t *testing.T) place { return newPlace(t) })
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	newPlace := oneMember(t)
	for _, changes := range []resource.Records{nil, {port(1): {ID: "1"}}, threeParts()} {
		p := newPlace(t)
		s := openAt(t, p)
		require.NoError(t, s.Put(sample()))
		require.NoError(t, s.Err())
		before := p.version()
		p.depose()
		require.ErrorIs(t, s.Put(changes), ErrLost)
		<-s.Lost()
		require.ErrorContains(t, s.Err(), "does not lead any more")
		require.Equal(t, before, p.version())
		require.Equal(t, sample(), s.Records())
	}
}

func TestAStoreDoesNotWriteOverWhatItHasNotRead(t *testing.T) {
	p := oneMember(t)(t)
	first := openAt(t, p)
	second := openAt(t, p)
	require.NoError(t, first.Put(sample()))
	require.ErrorIs(t, second.SetValue("paused", true), ErrLost)
	requireStored(t, p, first)
}

func TestAWriteWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	p := oneMember(t)(t)
	sent := 0
	s := openAt(t, p.around(func(send func() error) error {
		err := send()
		sent++
		if sent%2 == 1 {
			return rpctypes.ErrTimeoutDueToLeaderFail
		}
		return err
	}))
	require.NoError(t, s.Put(sample()))
	require.NoError(t, s.Put(threeParts()))
	requireStored(t, p, s)
	require.Len(t, p.keys().Kvs, 1+1+3)
}

func TestAKillInALargeWriteLeavesTheOldStateOrTheNew(t *testing.T) {
	newPlace := oneMember(t)
	changes := threeParts()
	for _, old := range []resource.Records{{}, sample()} {
		requests := 3
		if len(old) == 0 {
			requests++ // the first head
		}
		for done := range requests + 1 {
			p := newPlace(t)
			require.NoError(t, openAt(t, p).Put(old))
			killed := openAt(t, p.killedAfter(done))
			require.ErrorIs(t, killed.Put(changes), ErrLost)
			require.Equal(t, old, killed.Records())

			next := openAt(t, p)
			if done == requests {
				require.Len(t, next.Records(), len(old)+len(changes))
				continue
			}
			require.Equal(t, old, next.Records())
			require.NoError(t, next.SetValue("paused", true))
			requireStored(t, p, next)
			require.Len(t, p.keys().Kvs, 2+min(len(old), 1), "the parts of the write that was cut short are gone")
		}
	}
}

func TestALongLogStartsAnew(t *testing.T) {
	p := oneMember(t)(t)
	s := openAt(t, p)
	for i := range 30 {
		require.NoError(t, s.Put(resource.Records{port(i): {ID: "id"}, port("large"): {ID: noise(200 << 10)}}))
		if i%4 == 0 { // a new leader goes on counting
			s = openAt(t, p)
		}
	}
	requireStored(t, p, s)
	require.Len(t, s.Records(), 31)
	require.Less(t, len(p.keys().Kvs), 12)
}

func TestAReaderSeesOneRevision(t *testing.T) {
	client := oneMember(t, "--unsafe-no-fsync")(t).kv
	for _, compacted := range []bool{false, true} {
		p := newEtcdPlace(t, client)
		s := openAt(t, p)
		for i := range pageSize + 10 {
			require.NoError(t, s.Put(resource.Records{port(i): {ID: "id"}}))
		}
		want := s.Records()
		pages := 0
		reader := p
		reader.kv = hookedKV{KV: client, afterGet: func() {
			pages++
			if pages > 1 {
				return
			}
			require.NoError(t, p.remove())
			require.NoError(t, s.Put(sample()))
			if compacted {
				_, err := client.Compact(t.Context(), p.keys().Header.Revision)
				require.NoError(t, err)
				want = s.Records()
			}
		}}
		read, err := reader.peek("prod")
		require.NoError(t, err)
		require.Equal(t, want, read.Records())
		require.Greater(t, pages, 1)
	}
}

func TestANewerOrDamagedStateInEtcdIsRefusedUnchanged(t *testing.T) {
	newPlace := oneMember(t)
	for _, c := range []struct{ key, value, message string }{
		{"head", `{"format": 2, "last": "x"}`, "has format 2"},
		{"head", `{`, "its head is missing or cannot be read"},
		{"head", "", "its head is missing or cannot be read"},
		{"log/000000000001/0000", "", "entry 1 cannot be read"},
		{"log/000000000002/0000", "noise", "entry 2 cannot be read"},
		{"log/000000000002/0001", "", "entry 2 cannot be read"},
		{"log/000000000002/0002", "", "entry 2 cannot be read"},
	} {
		p := newPlace(t)
		s := openAt(t, p)
		require.NoError(t, errors.Join(s.Put(sample()), s.Put(threeParts())))
		if c.value == "" {
			p.do(clientv3.OpDelete(p.prefix + c.key))
		} else {
			p.do(clientv3.OpPut(p.prefix+c.key, c.value))
		}
		before := p.version()
		_, err := p.open("prod")
		require.ErrorContains(t, err, c.message)
		require.Equal(t, !strings.Contains(c.message, "format"), errors.Is(err, ErrDamaged))
		require.NotErrorIs(t, err, fs.ErrNotExist)
		require.Equal(t, before, p.version())
	}
}

func TestAFullEtcdSaysHowToMakeRoom(t *testing.T) {
	p := oneMember(t, "--quota-backend-bytes=300000")(t)
	s := openAt(t, p)
	require.NoError(t, s.Put(sample()))
	err := s.Put(threeParts())
	require.ErrorIs(t, err, ErrLost)
	require.ErrorContains(t, err, "NOSPACE")
	require.ErrorContains(t, err, "--auto-compaction-retention")
	requireStored(t, p, s)
}

func TestWritesOutliveAMemberAndEndWithTheTerm(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, etcdtest.Options{Members: 3})
	p := newEtcdPlace(t, connect(t, cluster.Endpoints()))
	term := p
	ctx, endTerm := context.WithCancelCause(t.Context())
	term.ctx = ctx
	s := openAt(t, term)
	require.NoError(t, s.Put(sample()))
	cluster.Stop(cluster.Leader())
	for i := range 10 {
		require.NoError(t, s.Put(resource.Records{port(i): {ID: "id"}}))
	}
	requireStored(t, p, s)

	cluster.StopAll()
	result := make(chan error)
	go func() { result <- s.Put(resource.Records{port("late"): {ID: "id"}}) }()
	_, err := p.peek("prod")
	require.ErrorContains(t, err, "etcd did not answer")
	over := errors.New("the term is over")
	endTerm(over)
	err = <-result
	require.ErrorIs(t, err, ErrLost)
	require.ErrorIs(t, err, over)
	cluster.StartAll()
	requireStored(t, p, s)
}
