package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
)

func TestNothingComesBetweenTheTrailerAndTheCommandThatApproves(t *testing.T) {
	var out strings.Builder
	a := &App{Out: &out, Err: &out, Getenv: func(string) string { return "" }}
	status := &report.Status{Paused: true, Errors: []string{"a call failed"}, Approval: "0123456789ab", Held: []report.Step{{}}}
	_ = a.printOutcome(status)
	a.offerApproval(status, "osgitops approve")
	require.Regexp(t, `(?s)Paused: .*a call failed.*Osgitops-Approve: 0123456789ab\nOr run osgitops approve`, out.String())
}

func TestSyncIsSuggestedOnlyToCommandsWhoseWorkItDoes(t *testing.T) {
	s := &config.Settings{}
	s.Owner = "test"
	s.State = t.TempDir() + "/state.db"
	release, err := statestore.Lock(s.State)
	require.NoError(t, err)
	defer release()
	for command, suggests := range map[string]bool{"apply": true, "destroy": false, "replace": false} {
		_, err := openState(t.Context(), s, command)
		require.ErrorContains(t, err, "stop that first")
		require.Equal(t, suggests, strings.Contains(err.Error(), "osgitops sync"), command)
	}
}
