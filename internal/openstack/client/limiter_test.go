package client

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADozenListingsRunAtOnce(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(12)
	c := newFake(t, func(w http.ResponseWriter, r *http.Request) { arrived.Done(); arrived.Wait(); ok(w, r) }).client()
	together(12, func() { assert.NoError(t, c.Do(t.Context(), networks("GET"), nil)) })
}

func TestWaitersStartInOrderAndMayGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(1)
		first, err := l.acquire(t.Context())
		require.NoError(t, err)
		impatient, giveUp := context.WithCancel(t.Context())
		order := make(chan int, 4)
		for i, ctx := range []context.Context{t.Context(), impatient, t.Context(), t.Context()} {
			go func() {
				if slot, err := l.acquire(ctx); err == nil {
					order <- i
					l.release(slot, "", reply{status: 200})
				}
			}()
			synctest.Wait()
		}
		assert.Empty(t, order)
		giveUp()
		synctest.Wait()
		l.release(first, "", reply{status: 200})
		assert.Equal(t, []int{0, 2, 3}, []int{<-order, <-order, <-order})
	})
}

func TestTheLimitFollowsTheServicesLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(16)
		// wave fills the limit with calls that all get one reply, and returns how many there were.
		wave := func(r reply) int {
			var slots []generation
			for len(slots) == 0 || len(slots) < int(l.limit) {
				slot, err := l.acquire(t.Context())
				require.NoError(t, err)
				slots = append(slots, slot)
			}
			for _, slot := range slots {
				l.release(slot, "list", r)
			}
			return len(slots)
		}
		quick := reply{status: 200, took: 500 * time.Millisecond}
		assert.Equal(t, 16, wave(quick))
		assert.Equal(t, 16, wave(reply{status: 200, took: 9 * time.Second}), "never over the cap")
		assert.Equal(t, 12, wave(reply{status: 429}), "slowness cut it by a quarter, once")
		assert.Equal(t, 6, wave(reply{status: 503}))
		assert.Equal(t, 3, wave(quick))
		for range 16 {
			wave(quick)
		}
		assert.Equal(t, 16, wave(reply{timedOut: true}), "it grew back")
		time.Sleep(2 * idleReset)
		assert.Equal(t, 16, wave(quick), "a later pass starts at the cap")
	})
}
