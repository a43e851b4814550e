package cli

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/daemon"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/rig"
)

// storePass leaves a state as a pass that ended with this plan does.
func storePass(t *testing.T, state string, plan *planner.Plan) {
	store, err := statestore.Open(state, "test")
	require.NoError(t, err)
	require.NoError(t, daemon.SaveStatus(store, report.Summarize(report.Input{Plan: plan, LastOutputs: daemon.LastOutputs(store)})))
	require.NoError(t, store.Close())
}

func TestOutputPrintsValuesFromTheStateAlone(t *testing.T) {
	state := filepath.Join(t.TempDir(), "s.db")
	storePass(t, state, &planner.Plan{Outputs: []planner.Output{
		{Name: "big", Value: int64(math.MaxInt64)},
		{Name: "hosts", Value: "a\tb\nc\n"},
		{Name: "nodes", Value: map[string]any{"a": []any{"<1>", true}}},
	}})
	for line, want := range map[string]string{
		"output big":           "9223372036854775807\n",
		"output hosts":         "a\tb\nc\n",
		"output hosts -o json": `"a\tb\nc\n"` + "\n",
		"output nodes":         `{"a":["<1>",true]}` + "\n",
		"output": `big                      9223372036854775807
hosts                    a\tb\nc\n
nodes                    {"a":["<1>",true]}
`,
	} {
		status, stdout, stderr := invoke(t, append(strings.Fields(line), "--owner", "test", "--state", state)...)
		require.Zero(t, status, stderr)
		require.Empty(t, stderr, line)
		require.Equal(t, want, stdout, line)
	}
	_, stdout, _ := invoke(t, "__complete", "output", "--owner", "test", "--state", state, "")
	require.Equal(t, "big\nhosts\nnodes\n:4\n", stdout)
}

func TestOutputFailsRatherThanPrintADoubtfulValue(t *testing.T) {
	state := filepath.Join(t.TempDir(), "s.db")
	fails := func(says string, args ...string) {
		t.Helper()
		status, stdout, stderr := invoke(t, append([]string{"output", "--owner", "test", "--state", state}, args...)...)
		require.Equal(t, 1, status)
		require.Empty(t, stdout)
		require.Contains(t, stderr, says)
	}
	fails("there is no state at")
	storePass(t, state, nil)
	fails("no pass has seen both", "-o", "json")

	storePass(t, state, &planner.Plan{Outputs: []planner.Output{{Name: "address", Value: "10.0.0.5"}}})
	storePass(t, state, &planner.Plan{
		Outputs: []planner.Output{{Name: "address", Waits: "no listing"}, {Name: "url", Waits: "it is not made"}},
		Errors:  []error{errors.New("Neutron is down")},
	})
	fails(`no output "addres"; did you mean "address"?`, "addres")
	fails("`osgitops output` lists", "")
	fails(`"url" is not known yet: it is not made`, "url")
	fails(`"address" may be out of date: no listing`, "address", "-o", "json")
	fails(`does not take the argument "b"`, "a", "b")

	status, stdout, _ := invoke(t, "output", "--owner", "test", "--state", state, "-o", "json")
	require.Equal(t, 1, status)
	require.JSONEq(t, `{"address": {"value": "10.0.0.5", "stale": true, "waits": "no listing"}, "url": {"waits": "it is not made"}}`, stdout)
}

func TestPlanLeavesTheStoredOutputsAndDestroyRemovesThem(t *testing.T) {
	p := rig.Simulated(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(rig.Doc("Network/n", "")), 0o600))
	run := func(args ...string) string {
		t.Helper()
		status, stdout, stderr := invoke(t, append(args, "--owner", "test", "--state", p.StateFile, "--clouds-file", p.CloudsFile, "--cloud", p.Cloud)...)
		require.Zero(t, status, stderr)
		return stdout
	}
	storePass(t, p.StateFile, &planner.Plan{Outputs: []planner.Output{{Name: "url", Value: "x"}}})
	run("plan", dir)
	require.Equal(t, "x\n", run("output", "url"))
	run("destroy", "--yes")
	require.Equal(t, "{}\n", run("output", "-o", "json"))
}

func TestAnOutputThatWaitsDoesNotBlockAPlan(t *testing.T) {
	output := &planner.ResourceStatus{Key: resource.Key{Kind: "Output", Name: "url"}, State: planner.Waiting, Reason: planner.ReasonNotReady}
	plan := &planner.Plan{Statuses: []*planner.ResourceStatus{output}}
	require.False(t, blocked(plan))
	output.State = planner.Failed
	require.True(t, blocked(plan))
}
