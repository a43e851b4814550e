package daemon

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/statestore"
	"github.com/osgitops/osgitops/test/rig"
)

func statusWithOutputs(outputs ...planner.Output) *report.Status {
	return report.Summarize(report.Input{Plan: &planner.Plan{Outputs: outputs}})
}

func TestAPassThatIsKilledLeavesOnlyTheValuesThatItDidNotChange(t *testing.T) {
	store := statestore.Memory()
	require.NoError(t, SaveStatus(store, statusWithOutputs(
		planner.Output{Name: "changed", Value: 1}, planner.Output{Name: "remade", Value: 1},
		planner.Output{Name: "removed", Value: 1}, planner.Output{Name: "same", Value: []any{"a&b"}},
	)))
	_, err := WithdrawOutputs(store, report.Input{Plan: &planner.Plan{Outputs: []planner.Output{
		{Name: "changed", Value: 2}, {Name: "remade", Waits: "it is not made"}, {Name: "same", Value: []any{"a&b"}},
	}}})
	require.NoError(t, err)
	require.JSONEq(t, `{"changed": {"waits": "the pass that sets it has not ended"}, "remade": {"waits": "it is not made"}, "same": {"value": ["a&b"]}}`,
		string(report.OutputsJSON(LastStatus(store).Outputs)))

	// Nor does a listing that fails afterwards bring the old value back.
	outage := &planner.Plan{Outputs: []planner.Output{{Name: "remade", Waits: "no listing"}}, Errors: []error{errors.New("Neutron is down")}}
	require.Nil(t, report.Summarize(report.Input{Plan: outage, LastOutputs: LastOutputs(store)}).Outputs[0].Value)
}

func TestOutputsAreWrittenOnlyWhenTheyChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	store, err := statestore.Open(path, "test")
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, SaveStatus(store, statusWithOutputs()))
	require.False(t, store.Value(outputsValue, new(any)))

	plan := &planner.Plan{Outputs: []planner.Output{{Name: "a", Value: map[string]any{"x": 1, "y": "<"}}}}
	require.NoError(t, SaveStatus(store, statusWithOutputs(plan.Outputs...)))
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = WithdrawOutputs(store, report.Input{Plan: plan})
	require.NoError(t, err)
	require.NoError(t, SaveStatus(store, statusWithOutputs(plan.Outputs...)))
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, before, after)
}

func TestTheDaemonGivesItsLastOutputsUntilAPassWithdrawsThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", ""))
	store, err := statestore.Open(f.StateFile, "test")
	require.NoError(t, err)
	require.NoError(t, SaveStatus(store, statusWithOutputs(planner.Output{Name: "url", Value: "x"})))
	require.NoError(t, store.Close())

	listing, list := f.stall(func(*simulator.Request) bool { return true })
	d := f.start()
	<-listing
	status, err := Call(t.Context(), f.set.Socket(), "status", "")
	require.NoError(t, err)
	require.Equal(t, "x", status.Outputs[0].Raw())

	writing, write := f.stall(func(r *simulator.Request) bool { return r.Method == http.MethodPost && r.Service == "network" })
	list()
	<-writing
	require.Empty(t, d.Status().Outputs)
	require.Empty(t, LastOutputs(d.session.Load().store))
	write()
}
