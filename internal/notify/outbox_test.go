package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/notifytest"
)

// memoryStore has the one value of an outbox.
type memoryStore struct {
	value []byte
	err   error
}

func (m *memoryStore) Value(_ string, out any) bool { return json.Unmarshal(m.value, out) == nil }

func (m *memoryStore) SetValue(_ string, value any) error {
	if m.err == nil {
		m.value = encode(value)
	}
	return m.err
}

// post is an outbox with a clock of its own.
type post struct {
	t      *testing.T
	store  memoryStore
	now    time.Time
	outbox *Outbox
	queues []*Queue
}

func newPost(t *testing.T, lines ...string) *post {
	p := &post{t: t, now: start}
	p.restart(lines...)
	p.apply(0)
	return p
}

func (p *post) restart(lines ...string) {
	destinations, err := readLines(p.t, Options{}, lines...)
	require.NoError(p.t, err)
	p.outbox = NewOutbox(&p.store, destinations, slog.New(slog.DiscardHandler))
	p.outbox.now = func() time.Time { return p.now }
	p.queues = nil
	for _, d := range destinations {
		p.queues = append(p.queues, p.outbox.Queue(d))
	}
}

func (p *post) apply(revisions ...int) {
	for _, n := range revisions {
		p.outbox.Add(Pass{Status: synced(fmt.Sprint("r", n)), Time: p.now})
	}
}

func (p *post) flush(queue int) error {
	return p.queues[queue].Flush(p.t.Context(), func() bool { return true })
}

func TestADestinationThatWasDownCatchesUpInOrderAfterARestart(t *testing.T) {
	t.Parallel()
	down, up, added := notifytest.NewHook(t), notifytest.NewHook(t), notifytest.NewHook(t)
	down.Refuse(http.StatusBadGateway)
	p := newPost(t, down.Webhook(), up.Webhook())
	p.apply(1, 2)
	require.ErrorContains(t, p.flush(0), "502")
	require.NoError(t, p.flush(1))
	assert.NotRegexp(t, `hidden|127\.|whsec`, string(p.store.value))

	down.Answer(nil)
	p.restart(added.Webhook(), up.Webhook(), down.Webhook()+"AAAA") // it has another line and another secret
	p.apply(2, 3)
	require.NoError(t, errors.Join(p.flush(0), p.flush(1), p.flush(2)))
	assert.Equal(t, []any{"r1", "r2", "r3"}, down.Fields("revision"))
	assert.Equal(t, up.Fields("id"), down.Fields("id"))
	assert.Equal(t, []any{"r3"}, added.Fields("revision"))
	assert.NotContains(t, string(p.store.value), "evt_", "what all have is not kept")
}

func TestTriesBackOffAndHeedRetryAfter(t *testing.T) {
	t.Parallel()
	hook := notifytest.NewHook(t)
	hook.Refuse(http.StatusServiceUnavailable)
	p := newPost(t, hook.Webhook())
	p.apply(1)
	wait := func() time.Duration {
		later, postponed := errors.AsType[*Postponed](p.flush(0))
		require.True(t, postponed)
		require.Equal(t, later, p.flush(0), "no try is made before its time")
		delay := later.RetryAt().Sub(p.now)
		p.now = later.RetryAt()
		return delay
	}
	for _, seconds := range []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		require.Equal(t, time.Duration(seconds)*time.Second, wait())
	}
	hook.Answer(func(w http.ResponseWriter, _ notifytest.Request) bool {
		w.Header().Set("Retry-After", "900")
		w.WriteHeader(http.StatusTooManyRequests)
		return false
	})
	assert.Equal(t, 15*time.Minute, wait())
	assert.Equal(t, 12, hook.Tries())

	p.now = p.now.Add(maxAge)
	assert.ErrorContains(t, p.flush(0), "the last message was dropped")
}

func TestAfterAnOverflowTheNextMessageSaysHowManyWereDropped(t *testing.T) {
	t.Parallel()
	hook := notifytest.NewHook(t)
	p := newPost(t, "mattermost+"+hook.URL)
	for n := range maxQueued + 7 {
		p.apply(n + 1)
	}
	p.now = p.now.Add(time.Hour)
	require.NoError(t, p.flush(0))
	got := hook.Fields("text")
	require.Len(t, got, maxQueued)
	assert.Regexp(t, `(?s)applied r8:.*Dropped before this one: 7 messages.*late. It is from 2030-03-04 12:00 UTC`, got[0])
	assert.NotContains(t, got[1], "Dropped")
}

func TestAMessageThatIsRefusedForGoodDoesNotBlockTheRest(t *testing.T) {
	t.Parallel()
	hook := notifytest.NewHook(t)
	hook.Answer(func(w http.ResponseWriter, r notifytest.Request) bool {
		bad := slices.Contains([]any{"r1", "r2", "r5"}, r.Field("revision"))
		if bad {
			w.WriteHeader(http.StatusBadRequest)
		}
		return !bad
	})
	p := newPost(t, hook.Webhook())
	p.apply(1, 2, 3, 4)
	require.NoError(t, p.flush(0))
	assert.Equal(t, []any{"r3", "r4"}, hook.Fields("revision"))
	assert.Equal(t, []any{2.0, nil}, hook.Fields("dropped"))

	p.apply(5)
	for range 2 {
		assert.EqualError(t, p.flush(0), "the last message was dropped: it answered 400 Bad Request")
	}
	assert.Equal(t, 5, hook.Tries())
}

func TestMessagesGoOutOnceThoughTheStateCannotBeWritten(t *testing.T) {
	t.Parallel()
	hook := notifytest.NewHook(t)
	p := newPost(t, hook.Webhook())
	p.store.err = errors.New("the disk is full")
	for range 3 {
		p.apply(1)
		require.NoError(t, p.flush(0))
	}
	assert.Equal(t, []any{"r1"}, hook.Fields("revision"))
}
