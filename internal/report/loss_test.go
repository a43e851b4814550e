package report_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func store(volumes string) string {
	return rig.Doc("Machine/db", "flavor: m1.small, image: debian-12, subnet: shop, floatingIP: true, volumes: ["+volumes+"]")
}

const twoVolumes = "{name: data, size: 100}, {name: logs, size: 20}"

// outputsOf returns everything that shows a plan which has not been carried out, by name.
func outputsOf(plan *planner.Plan) map[string]string {
	status := report.Summarize(report.Input{Owner: "prod", Plan: plan})
	files := report.BranchFiles(status)
	return map[string]string{
		"plan":        report.PlanText(plan, false),
		"destroy":     report.DestroyText(plan, false),
		"plan.md":     report.PlanMarkdown(plan),
		"plan.json":   string(report.PlanJSON(plan)),
		"preview":     string(report.Preview{Plan: plan}.Markdown()),
		"status":      status.Text(false),
		"outcome":     status.Outcome(false),
		"commit":      report.CommitMessage(nil, status, nil),
		"README.md":   string(files["README.md"]),
		"status.json": string(files["status.json"]),
	}
}

func TestDroppingAMachineNamesItsVolumesAndItsAddressEverywhere(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	applied := p.Apply(ground + store(twoVolumes))
	address := p.StatusOf(applied.Last, "FloatingIP/db").Object.Addresses[0].IP

	for name, output := range outputsOf(p.Plan(ground)) {
		require.Contains(t, output, "deletes 2 volumes, 120 GiB; releases "+address+"; destroys 1 server", name)
		require.NotContains(t, output, "Approving", name)
	}

	result := p.Apply(ground)
	done := report.Done(result.First, result.Last, result.Done)
	lost := "deleted 2 volumes, 120 GiB; released " + address + "; destroyed 1 server"
	require.Equal(t, "1 deleted. That "+lost, report.Tally(done))
	require.Contains(t, report.CommitMessage(nil, statusOf(t, result.Last, ground), done), "This pass "+lost+".")
	for name, output := range outputsOf(result.Last) {
		require.NotRegexp(t, "loss|deletes", output, name)
	}
}

func TestAnUpdateOfAMachineSaysWhatGoesNowAndWhatWaitsForTheCode(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	applied := p.Apply(ground + store(twoVolumes) + rig.Doc("Volume/old", "size: 3") + rig.Doc("Volume/safe", "size: 500", "protect: true"))
	plan := p.Plan(ground + store("{name: data, size: 100}"))

	text := report.PlanText(plan, false)
	require.Regexp(t, `~ Machine/db .*\n    loss once approved: deletes 1 volume, 20 GiB\n(    .*\n)*    - Volume/db-logs .*20 GiB`, text)
	require.Contains(t, text, "With no further approval, this plan deletes 1 volume, 3 GiB.\nApproving what is held deletes 1 volume, 20 GiB.\nTo release")

	var read struct {
		Losses report.Losses
		Steps  []report.Step
	}
	require.NoError(t, json.Unmarshal(report.PlanJSON(plan), &read))
	require.Equal(t, 3, read.Losses.Pending.GiB)
	require.Equal(t, map[string]int{"Volume": 1}, read.Losses.Held.Counts)
	losses := map[string][]report.Loss{}
	for _, step := range read.Steps {
		losses[step.Key()] = step.Losses
	}
	require.Equal(t, []report.Loss{{Kind: "Volume", Name: "db-logs", ID: p.ID(applied, "Volume/db-logs"), GiB: 20, Held: true}}, losses["Machine/db"])
	require.Empty(t, losses["Volume/safe"], "no code releases what is protected")
}

func TestAReplacementWhoseCreateIsRefusedStillSaysWhatItLost(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(ground + database)
	code := p.Plan(ground + newImage).Approval
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/servers") {
			return &simulator.Reply{Status: http.StatusBadRequest, Body: []byte(`{"badRequest": {"message": "no"}}`)}
		}
		return forward()
	})
	result := p.Try(ground+newImage, code)
	require.Empty(t, p.Sim.Objects(p.Name, "servers"))
	require.Equal(t, "1 begun. That destroyed 1 server", report.Tally(report.Done(result.First, result.Last, result.Done)))
}

func TestADeleteThatIsRefusedHasLostNothing(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Volume/old", "size: 3"))
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodDelete {
			return &simulator.Reply{Status: http.StatusForbidden, Body: []byte(`{"forbidden": {"message": "no"}}`)}
		}
		return forward()
	})
	result := p.Try(ground)
	require.Len(t, result.First.Steps, 1)
	require.Empty(t, report.Done(result.First, result.Last, result.Done))
}

func TestAVolumeThatGoesWithItsServerIsNamedAndStaysText(t *testing.T) {
	step := &planner.Step{Action: planner.Delete, Key: resource.Key{Kind: "Server", Name: "web"}, ID: "1", Losses: []planner.Loss{
		{Kind: "Server", Name: "web", ID: "1"},
		{Kind: "Volume", Name: hostile, ID: "2", GiB: 7},
		{Kind: "FloatingIP", ID: "3", Address: hostile},
	}}
	plan := &planner.Plan{Steps: []*planner.Step{step}}
	require.Contains(t, report.PlanText(plan, false), "- Volume/"+report.Line(hostile)+"   7 GiB, which OpenStack deletes along with it\n")

	outputs := outputsOf(plan)
	outputs["tally"] = report.Tally(report.Done(plan, plan, plan.Steps))
	for name, output := range outputs {
		require.NotRegexp(t, "[\x00-\x09\x0b-\x1f\x7f-\u009f\u202e\u2028]", output, name)
		require.NotRegexp(t, `(?m)^\s*(# Forged|Osgitops-Approve: 0123|\*\*.*<script)`, output, name)
	}
}
