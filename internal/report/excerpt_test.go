package report_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// heldSteps returns n held steps of a kind, named prefix-0 and so on. A volume has as many GiB as its number and one.
func heldSteps(n int, action planner.Action, kind, prefix string) []*planner.Step {
	var steps []*planner.Step
	for i := range n {
		name := fmt.Sprint(prefix, "-", i)
		step := &planner.Step{Action: action, Key: resource.Key{Kind: kind, Name: name}, ID: name, Held: "it needs approval"}
		switch kind {
		case "Volume":
			step.Losses = []planner.Loss{{Kind: kind, Name: name, ID: name, GiB: i + 1}}
		case "FloatingIP":
			step.Losses = []planner.Loss{{Kind: kind, Name: name, ID: name, Address: fmt.Sprint("198.18.0.", i+1)}}
		case "Server", "LoadBalancer":
			step.Losses = []planner.Loss{{Kind: kind, Name: name, ID: name}}
		}
		steps = append(steps, step)
	}
	return steps
}

func heldPlan(steps ...[]*planner.Step) *planner.Plan {
	return &planner.Plan{Approval: "0123456789ab", Held: slices.Concat(steps...)}
}

func keysOf(steps []report.Step) []string {
	var keys []string
	for _, step := range steps {
		keys = append(keys, step.Key())
	}
	return keys
}

func TestStepsRankByWhatTheyLoseInAnyOrder(t *testing.T) {
	protected := heldSteps(3, planner.Delete, "Volume", "safe")
	for _, step := range protected {
		step.Protected = true
	}
	plan := heldPlan(
		heldSteps(1, planner.Replace, "Server", "s"), heldSteps(2, planner.Delete, "Volume", "v"), heldSteps(2, planner.Adopt, "Port", "p"), protected,
		heldSteps(1, planner.Delete, "LoadBalancer", "b"), heldSteps(11, planner.Delete, "Network", "n"), heldSteps(1, planner.Delete, "FloatingIP", "f"),
	)
	for range 2 {
		excerpt := report.ExcerptOf(report.Summarize(report.Input{Plan: plan}).Held, 5)
		require.Equal(t, []string{"LoadBalancer/b-0", "Server/s-0", "FloatingIP/f-0", "Volume/v-0", "Volume/v-1"}, keysOf(excerpt.Steps))
		require.Equal(t, "And 16 more: 11 networks to delete, 2 ports to adopt, 3 protected volumes.", excerpt.Rest)
		slices.Reverse(plan.Held)
	}
}

func TestASmallDataVolumeOutranksALargeRootVolume(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Volume/data", "size: 1") + rig.Doc("Machine/web", "flavor: m1.small, image: debian-12, subnet: shop, rootVolume: {size: 50}"))
	status := report.Summarize(report.Input{Plan: p.Plan("")})
	require.Equal(t, []string{"Machine/web", "Volume/data"}, keysOf(report.ExcerptOf(status.Held, 2).Steps))
	require.Equal(t, 51, status.Losses().Held.GiB)
}

func TestEveryOutputWithACodeHasTheWorstStepsAndTheWholeLoss(t *testing.T) {
	plan := heldPlan(heldSteps(150, planner.Adopt, "Port", "p"), heldSteps(200, planner.Delete, "Volume", "v"), heldSteps(8, planner.Delete, "FloatingIP", "f"))
	outputs := outputsOf(plan)
	for name, output := range outputs {
		require.Contains(t, output, plan.Approval, name)
		require.Contains(t, output, "v-199", name)
		require.Contains(t, output, "deletes 200 volumes, 20100 GiB; releases 198.18.0.1, 198.18.0.2, 198.18.0.3, 198.18.0.4, 198.18.0.5 and 3 more floating IPs", name)
	}
	for _, name := range []string{"README.md", "commit"} {
		require.Contains(t, outputs[name], "And 258 more: 100 volumes to delete, 8 floating IPs to delete, 150 ports to adopt.", name)
	}
}

func TestAPreviewThatIsCutKeepsWhatIsLostBesideStepsOfManyLines(t *testing.T) {
	groups := heldSteps(150, planner.Replace, "SecurityGroup", "g")
	for _, step := range groups {
		step.Changes = slices.Repeat([]planner.Change{{Field: "description", From: strings.Repeat("x", 3000)}}, 150)
	}
	plan := heldPlan(heldSteps(1, planner.Delete, "Volume", "held"), groups)
	plan.Steps = heldSteps(1, planner.Delete, "Volume", "now")
	plan.Steps[0].Held = ""

	preview := string(report.Preview{Plan: plan}.Markdown())
	require.Less(t, len(preview), 300<<10)
	require.Regexp(t, `(?s)- Volume/now-0.*- Volume/held-0.*And \d+ more: \d+ security groups to replace.*Osgitops-Approve`, preview)
}

func TestAStatusWithNoLossesInItStillShowsItsVolume(t *testing.T) {
	steps := strings.Repeat(`{"action": "delete", "kind": "Network", "name": "n", "held": "too many"},`, 120)
	stored := `{"version": 1, "state": "held", "approval": "0123456789ab", "held": [` + steps +
		`{"action": "delete", "kind": "Volume", "name": "data", "held": "too many"},` + strings.TrimSuffix(steps, ",") + `]}`
	var status report.Status
	require.NoError(t, json.Unmarshal([]byte(stored), &status))

	for _, output := range []string{status.Text(false), string(report.BranchFiles(&status)["README.md"]), report.CommitMessage(nil, &status, nil)} {
		require.Contains(t, output, "- Volume/data")
		require.Contains(t, output, status.Approval)
	}
}
