package report_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

var publicAddress = resource.Key{Kind: "FloatingIP", Name: "shop"}

// planOfOutputs has outputs that all read publicAddress.
func planOfOutputs(outputs ...planner.Output) *planner.Plan {
	plan := &planner.Plan{Outputs: outputs, Statuses: []*planner.ResourceStatus{{Key: publicAddress, State: planner.Ready}}}
	for _, o := range outputs {
		s := &planner.ResourceStatus{Key: resource.Key{Kind: "Output", Name: o.Name}, Virtual: true, State: planner.Ready, Needs: []resource.Key{publicAddress}}
		if o.Waits != "" {
			s.State, s.Reason, s.Message = planner.Waiting, planner.ReasonDependency, o.Waits
		}
		plan.Statuses = append(plan.Statuses, s)
	}
	return plan
}

func TestAPlanListsItsOutputsAndStaysEmpty(t *testing.T) {
	plan := planOfOutputs(
		planner.Output{Name: "db", Waits: "Port/db has no address"},
		planner.Output{Name: "nodes", Value: []any{"a&b", int64(math.MaxInt64), false}},
		planner.Output{Name: "url", Description: "The shop", Value: "https://198.18.0.34/"},
	)
	require.Equal(t, `Outputs:
    db                       (known after apply)
    nodes                    ["a&b",9223372036854775807,false]
    url                      https://198.18.0.34/   # The shop

Nothing to do: the cloud matches the manifests.
`, report.PlanText(plan, false))
	require.False(t, report.HasChanges(plan))
	require.Zero(t, report.Summarize(report.Input{Plan: plan}).ExitCode())
	require.Contains(t, report.PlanMarkdown(plan), "| db | (known after apply) |  |\n")
	require.Contains(t, string(report.Preview{Plan: plan}.Markdown()), `| url | https\://198.18.0.34/ | The shop |`)

	var shown struct{ Blocked, Outputs json.RawMessage }
	require.NoError(t, json.Unmarshal(report.PlanJSON(plan), &shown))
	require.JSONEq(t, `[]`, string(shown.Blocked))
	require.JSONEq(t, `[{"name": "db", "waits": "Port/db has no address"}, {"name": "nodes", "value": ["a&b", 9223372036854775807, false]},
		{"name": "url", "description": "The shop", "value": "https://198.18.0.34/"}]`, string(shown.Outputs))
}

func TestAnOutputWhoseExpressionFailsIsAFailedResource(t *testing.T) {
	plan := planOfOutputs(planner.Output{Name: "third", Waits: "index out of bounds: 2"})
	plan.Statuses[1].State = planner.Failed
	require.Contains(t, report.PlanText(plan, false), "failed: index out of bounds: 2")
	require.Equal(t, 1, report.Summarize(report.Input{Plan: plan}).ExitCode())
}

func TestAnOutputCountsAsAResourceAndIsNoHost(t *testing.T) {
	status := report.Summarize(report.Input{Plan: planOfOutputs(planner.Output{Name: "url", Value: "x"})})
	require.Equal(t, "2 ready", status.StateCounts())
	require.Equal(t, [][2]int{{1, 0}}, status.Graph().Edges)
	files := report.BranchFiles(status)
	require.JSONEq(t, `{"url": {"value": "x"}}`, string(files["outputs.json"]))
	require.Contains(t, string(files["README.md"]), "## Outputs\n\n| output | value | description |\n|---|---|---|\n| url | x |  |\n")
	require.NotContains(t, string(files["inventory/hosts.yaml"]), "url")
	require.Contains(t, status.Text(false), "\n\nOutputs:\n    url ")
}

func TestNothingSpeaksOfOutputsWhereThereAreNone(t *testing.T) {
	plan := planOfOutputs()
	plan.Outputs = []planner.Output{}
	status := report.Summarize(report.Input{Plan: plan})
	all := report.PlanText(plan, false) + report.PlanMarkdown(plan) + string(report.PlanJSON(plan)) + status.Text(false)
	for path, content := range report.BranchFiles(status) {
		all += path + string(content)
	}
	require.NotContains(t, strings.ToLower(all), "output")
}

func TestAValueOutlivesAnOutageOnlyAsStale(t *testing.T) {
	before := report.Summarize(report.Input{Plan: planOfOutputs(planner.Output{Name: "url", Value: "x"})})
	for name, c := range map[string]struct {
		change func(*report.Input)
		kept   bool
	}{
		"a listing failed":      {func(*report.Input) {}, true},
		"the login failed":      {func(in *report.Input) { in.Plan = nil }, true},
		"no listing failed":     {func(in *report.Input) { in.Plan.Errors = nil }, false},
		"the revision is new":   {func(in *report.Input) { in.Revision.Attempted = newCommit }, false},
		"its expression failed": {func(in *report.Input) { in.Plan.Statuses[1].State = planner.Failed }, false},
		"its lookup is empty":   {func(in *report.Input) { in.Plan.Statuses[0].Reason = planner.ReasonNotFound }, false},
		"its address is gone":   {func(in *report.Input) { in.Plan.Held = []*planner.Step{{Action: planner.Create, Key: publicAddress}} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			in := report.Input{Plan: planOfOutputs(planner.Output{Name: "url", Waits: "no listing"}), Previous: before, LastOutputs: before.Outputs}
			in.Plan.Errors = []error{errors.New("Neutron is down")}
			c.change(&in)
			status := report.Summarize(in)
			require.False(t, status.Outputs[0].Known())
			require.Equal(t, c.kept, status.Outputs[0].Stale)
			file := string(report.BranchFiles(status)["outputs.json"])
			if c.kept {
				require.Equal(t, string(report.BranchFiles(before)["outputs.json"]), file)
			} else {
				require.JSONEq(t, `{"url": {"waits": "no listing"}}`, file)
			}

			in.Previous = status
			in.LastOutputs = status.Outputs
			require.True(t, report.Summarize(in).Same(status), "a second such pass has nothing new")
		})
	}
}

func TestARequestIDCountsInAValueAndNotInAReason(t *testing.T) {
	statusWith := func(id string) *report.Status {
		return report.Summarize(report.Input{Plan: planOfOutputs(planner.Output{Name: "a", Waits: "refused (500, req-" + id + ")"})})
	}
	require.True(t, statusWith("1").Same(statusWith("2")))
	plan := planOfOutputs(planner.Output{Name: "a", Value: "x, req-1"})
	require.Contains(t, string(report.Preview{Plan: plan}.Markdown()), "x, req-1")
}

func TestEmptyValuesAreKnownAndThoseThatJSONLacksAreNot(t *testing.T) {
	for _, c := range []struct {
		value any
		known bool
	}{{"", true}, {false, true}, {0, true}, {[]any{}, true}, {nil, false}, {math.Inf(1), false}} {
		var status report.Status
		require.NoError(t, json.Unmarshal(report.Summarize(report.Input{Plan: planOfOutputs(planner.Output{Name: "a", Value: c.value})}).JSON(), &status))
		require.Equal(t, c.known, status.Outputs[0].Known(), "%v", c.value)
	}
}

func TestTablesOfOutputsAreBoundedAndJSONIsWhole(t *testing.T) {
	long := strings.Repeat("\x1b", 5000)
	var outputs []planner.Output
	for i := range 150 {
		outputs = append(outputs, planner.Output{Name: fmt.Sprint("o", i), Description: long, Value: long})
	}
	plan := planOfOutputs(outputs...)
	status := report.Summarize(report.Input{Plan: plan})
	for _, text := range []string{string(report.BranchFiles(status)["README.md"]), string(report.Preview{Plan: plan}.Markdown())} {
		require.Less(t, len(text), 64<<10)
		require.Contains(t, text, "And 50 more.")
	}
	require.Less(t, len(report.OutputTable(status.Outputs, false)), 150*450)
	require.Equal(t, long, status.Outputs[149].Raw())
}
