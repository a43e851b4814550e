package daemon

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAGracefulRequestLetsTheRunningPassGoOnAndOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &workQueue{due: newSignal()}
		for graceful, want := range map[bool]time.Duration{true: gracePeriod, false: 0} {
			pass, opts := q.begin(t.Context())
			asked := time.Now()
			q.add(passRequest{graceful: graceful})
			<-pass.Done()
			require.Equal(t, want, time.Since(asked))
			q.finish(opts, false)
		}
	})
}
