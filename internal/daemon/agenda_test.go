package daemon

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAPatientRequestLetsTheRunningPassGoOnAndOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &agenda{due: newSignal()}
		for patient, want := range map[bool]time.Duration{true: grace, false: 0} {
			pass, turn := a.begin(t.Context())
			asked := time.Now()
			a.add(request{patient: patient})
			<-pass.Done()
			require.Equal(t, want, time.Since(asked))
			a.end(turn, false)
		}
	})
}
