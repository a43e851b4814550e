package etcd

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type fakeClock struct{ instant }

func (c *fakeClock) pass(d time.Duration) {
	c.monotonic += d
	c.wall += d
}

// offlineTerm returns a term whose renewals the test makes.
func offlineTerm(t *testing.T) (*Term, *fakeClock) {
	clock := &fakeClock{}
	term := &Term{deadline: &deadline{now: func() instant { return clock.instant }}, renewNow: make(chan struct{}, 1)}
	term.ctx, term.end = context.WithCancelCause(t.Context())
	return term, clock
}

func TestTheDeadlineCountsFromWhenARenewalWasSent(t *testing.T) {
	term, clock := offlineTerm(t)
	clock.pass(time.Second)
	older := clock.instant
	clock.pass(time.Second)
	sent := clock.instant
	clock.pass(4 * time.Second)
	term.deadline.extend(sent)
	term.deadline.extend(older)

	clock.pass(safeTime - 4*time.Second - time.Millisecond)
	require.NoError(t, term.Check())
	clock.pass(time.Millisecond)
	require.ErrorIs(t, term.Check(), ErrTermOver)
	require.Error(t, term.Context().Err())
	require.Less(t, clock.since(sent), leaseTime-2*time.Second, "calls that are on their way need some time")
}

func TestATermEndsByEitherClockAndNoRenewalBringsItBack(t *testing.T) {
	for name, jump := range map[string]instant{
		"the process was frozen":       {monotonic: safeTime, wall: safeTime},
		"the host was suspended":       {monotonic: time.Millisecond, wall: time.Hour},
		"the wall clock was set back":  {monotonic: safeTime, wall: -time.Hour},
		"the wall clock stood at rest": {monotonic: safeTime},
	} {
		t.Run(name, func(t *testing.T) {
			term, clock := offlineTerm(t)
			clock.instant = jump
			term.deadline.extend(clock.instant)
			require.ErrorIs(t, term.Check(), ErrTermOver)
			require.ErrorIs(t, term.Confirm(t.Context()), ErrTermOver)
		})
	}
}

func TestOnlyARenewalThatIsSentAfterwardsConfirmsATerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, clock := offlineTerm(t)
		clock.pass(time.Second)
		before := clock.instant
		clock.pass(time.Second)
		result := make(chan error, 1)
		confirm := func() { result <- term.Confirm(t.Context()) }
		go confirm()
		<-term.renewNow
		term.deadline.extend(before)
		synctest.Wait()
		require.Empty(t, result)
		term.deadline.extend(clock.instant)
		require.NoError(t, <-result)

		clock.pass(time.Second)
		go confirm()
		synctest.Wait()
		term.end(errRevoked)
		require.ErrorIs(t, <-result, ErrTermOver)
	})
}
