package report_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

var update = flag.Bool("update", false, "write the golden files again")

var (
	ground = rig.Doc("Router/shop", "externalNetwork: public") + rig.Doc("Network/shop", "") +
		rig.Doc("Subnet/shop", "network: shop, cidr: 10.20.0.0/24, router: shop") +
		rig.Doc("SecurityGroup/web", "rules: [{protocol: tcp, ports: 443}]")
	database = rig.Doc("Machine/db", "flavor: m1.small, image: debian-12, subnet: shop, floatingIP: true, volumes: [{name: data, size: 5}]")
	app      = rig.Doc("MachineGroup/app", "replicas: 2, template: {flavor: m1.tiny, image: debian-12, subnet: shop, securityGroups: [web]}")
	balancer = rig.Doc("LoadBalancer/shop", "subnet: shop, floatingIP: true, listeners: [{port: 80, members: [{machineGroup: app}]}]")
	shop     = ground + database + app + balancer

	newImage = strings.Replace(database, "debian-12", "ubuntu-24.04", 1)
)

const (
	oldCommit = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"
	newCommit = "1a2b3c4d5e6f708192a3b4c5d6e7f80912345678"
)

// golden compares a text with its file, apart from what the cloud makes up.
func golden(t *testing.T, name, text string) {
	t.Helper()
	for pattern, mask := range map[string]string{
		`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`: "ID", `(?m)(Approve:|approve|"approval":|code is) ("?)[0-9a-f]{12}`: "$1 ${2}CODE",
		`\b\d+\.\d+\.\d+\.[1-9]\d*\b`: "ADDRESS",
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, mask)
	}
	path := filepath.Join("testdata", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), text, "if the change is meant, run go test -update")
}

func statusOf(t *testing.T, plan *planner.Plan, manifests string) *report.Status {
	t.Helper()
	desired, err := reconcile.Load(t.Context(), fstest.MapFS{"all.yaml": {Data: []byte(manifests)}}, ".",
		manifest.Options{Kinds: compose.Catalog()}, compose.Clouds{Any: true})
	require.NoError(t, err)
	return report.Summarize(report.Input{
		Owner: "prod", Plan: plan, Manifests: desired.Manifests, Revision: report.Revision{Attempted: newCommit, Applied: oldCommit, Subject: "Change the shop"},
	})
}

func find(t *testing.T, s *report.Status, key string) report.Resource {
	t.Helper()
	i := slices.IndexFunc(s.Resources, func(r report.Resource) bool { return r.Key() == key })
	require.GreaterOrEqual(t, i, 0, "the status has no %s", key)
	return s.Resources[i]
}

func openSSH(p *rig.Project, applied *reconcile.Result) {
	status, _ := p.Sim.Do(p.Name, simulator.Network, "POST", "/security-group-rules", map[string]any{"security_group_rule": map[string]any{
		"security_group_id": p.ID(applied, "SecurityGroup/web"), "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22,
	}})
	require.Equal(p.T, 201, status)
}

func TestAFirstPlanShowsEachManifestAndMachineOnce(t *testing.T) {
	t.Parallel()
	plan := rig.Simulated(t).Plan(shop + rig.Example("cluster"))
	require.True(t, report.HasChanges(plan))
	golden(t, "first.txt", report.PlanText(plan, false))
	require.Equal(t, report.PlanText(plan, false), regexp.MustCompile("\x1b\\[\\d+m| +(\n)").ReplaceAllString(report.PlanText(plan, true), "$1"))
}

func TestAPlanOfEverySortOfStepEndsWithTheDangerousOnes(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	openSSH(p, p.Apply(shop+rig.Doc("Volume/old", "size: 1")+rig.Doc("Volume/kept", "size: 1", "onDelete: keep")+rig.Doc("Network/spare", "tags: [a]")))
	manifests := ground + newImage + strings.Replace(app, "m1.tiny", "m1.small", 1) + strings.Replace(balancer, "port: 80,", "port: 80, allowedCIDRs: [192.0.2.0/24],", 1) +
		rig.Doc("Network/spare", "tags: [b], mtu: 1400") + rig.Doc("Machine/new", "flavor: m1.tiny, image: debian-99, subnet: shop")
	plan := p.Plan(manifests)
	status := statusOf(t, plan, manifests)
	golden(t, "mixed.txt", report.PlanText(plan, false))
	golden(t, "mixed-status.txt", status.Text(false))
	golden(t, "mixed-readme.md", string(report.BranchFiles(status)["README.md"]))
	require.Contains(t, report.PlanMarkdown(plan), report.Trailer(plan.Approval))

	var read report.Status
	require.NoError(t, json.Unmarshal(status.JSON(), &read))
	require.Equal(t, status.Text(true), read.Text(true), "a status reads the same from its JSON")
	require.Equal(t, report.BranchFiles(status), report.BranchFiles(&read))
	require.Equal(t, 1, read.ExitCode(), "a missing image wins over a held step")
}

func TestAHeldReplacementIsOneStepOfItsMachine(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	before := statusOf(t, p.Apply(ground+database).Last, ground+database)
	plan := p.Try(ground + newImage).Last
	golden(t, "held.json", string(report.PlanJSON(plan)))

	status := statusOf(t, plan, ground+newImage)
	require.Equal(t, report.Held, status.State)
	require.Equal(t, 3, status.ExitCode())
	require.Equal(t, plan.Approval, status.Approval)
	require.Equal(t, planner.Held, find(t, status, "Machine/db").State)
	require.Equal(t, "Hold 1a2b3c4: 1 to replace (Machine/db)", report.Subject(before, status, nil))
	require.True(t, strings.HasSuffix(status.Outcome(false), report.Trailer(plan.Approval)+"\n"))

	result := p.Approve(ground + newImage)
	require.Equal(t, "Apply 1a2b3c4: 1 replaced", report.Subject(status, statusOf(t, result.Last, ground+newImage), report.Done(result.First, result.First, result.Done)))
}

func TestASyncedEstateHasItsIDsAndAddressesAndNothingThatChangesByItself(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	result := p.Apply(shop)
	status := statusOf(t, result.Last, shop)
	require.Equal(t, report.Synced, status.State)
	require.Zero(t, status.ExitCode())
	require.False(t, report.HasChanges(result.Last))
	require.Contains(t, string(report.PlanJSON(result.Last)), `"steps": []`)
	require.NotContains(t, string(status.JSON()), "null")
	require.Equal(t, "Apply 1a2b3c4: 8 created", report.Subject(nil, status, report.Done(result.First, result.First, result.Done)))

	db, public := find(t, status, "Machine/db"), p.StatusOf(result.Last, "FloatingIP/db").Object.Addresses[0].IP
	require.Equal(t, p.ID(result, "Server/db"), db.ID)
	require.Equal(t, "openstack:///"+db.ID, db.Facts["providerID"])
	require.Equal(t, public, db.IPs(true))
	for key, id := range map[string]string{"Port/db-0": p.ID(result, "Port/db-0"), "Volume/db-data": p.ID(result, "Volume/db-data")} {
		require.True(t, slices.ContainsFunc(db.Parts, func(part report.Part) bool { return part.Label() == key && part.ID == id }), key)
	}
	require.Equal(t, p.StatusOf(result.Last, "FloatingIP/shop").Object.Addresses[0].IP, find(t, status, "LoadBalancer/shop").IPs(true))
	require.Equal(t, "MachineGroup/app", find(t, status, "Machine/app-1").PartOf)
	require.Empty(t, find(t, status, "Machine/app-1").IPs(true))

	files := report.BranchFiles(status)
	require.Contains(t, string(files["README.md"]), public)
	require.Contains(t, string(files["resources/Machine/db.yaml"]), "id: "+db.ID)
	require.Equal(t, files, report.BranchFiles(statusOf(t, p.Try(shop).Last, shop)))
	golden(t, "destroy.txt", report.PlanText(p.Plan(""), false))
}

func TestAFloatingIPShowsOnThePortAndTheServerOfOtherManifests(t *testing.T) {
	t.Parallel()
	manifests := ground + rig.Doc("Port/web", "network: shop") + rig.Doc("FloatingIP/web", "port: web") +
		rig.Doc("Server/web", "flavor: m1.tiny, image: debian-12, ports: [web]")
	status := statusOf(t, rig.Simulated(t).Apply(manifests).Last, manifests)
	public := find(t, status, "FloatingIP/web").IPs(true)
	require.NotEmpty(t, public)
	require.Equal(t, public, find(t, status, "Port/web").IPs(true))
	require.Equal(t, public, find(t, status, "Server/web").IPs(true))
	require.Equal(t, 1, strings.Count(string(report.BranchFiles(status)["README.md"]), public+" "))
}

func TestDriftIsReportedAndThenCorrected(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	applied := p.Apply(ground)
	before := statusOf(t, applied.Last, ground)
	openSSH(p, applied)
	p.Sim.Patch("networks", p.ID(applied, "Network/shop"), map[string]any{"name": "renamed"})
	require.Equal(t, report.Drifted, statusOf(t, p.Plan(ground), ground).State, "steps that only undo drift")

	p.Guards.Drift = resource.DriftReport
	plan := p.Try(ground).Last
	status := statusOf(t, plan, ground)
	require.True(t, report.HasChanges(plan))
	require.Equal(t, report.Drifted, status.State)
	require.Zero(t, status.ExitCode())
	golden(t, "drift.txt", report.PlanText(plan, false))
	require.Equal(t, "Report drift in Network/shop and SecurityGroup/web", report.Subject(before, status, nil))

	p.Guards.Drift = resource.DriftCorrect
	result := p.Apply(ground)
	message := report.CommitMessage(status, statusOf(t, result.Last, ground), report.Done(result.First, result.First, result.Done))
	golden(t, "drift-commit.txt", message)
}

func TestEachCorrectionChangesTheBranchAndAnIdlePassDoesNot(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	var status *report.Status
	changes := func(result *reconcile.Result) bool {
		previous := status
		status = report.Summarize(report.Input{Plan: result.Last, Previous: previous, Done: report.Done(result.First, result.First, result.Done)})
		return !status.Same(previous)
	}
	applied := p.Apply(ground)
	changes(applied)
	for times := 1; times <= 2; times++ {
		openSSH(p, applied)
		require.True(t, changes(p.Apply(ground)))
		require.Equal(t, []report.Correction{
			{Resource: "SecurityGroup/web", Times: times, Last: []report.Change{{Field: "rules", From: "ingress tcp 22 from 0.0.0.0/0"}}},
		}, status.Corrected)
		require.False(t, changes(p.Apply(ground)))
	}
	changes(p.Apply(strings.Replace(ground, `"web"`, `"other"`, 1)))
	require.Empty(t, status.Corrected, "a resource that has gone is forgotten")
}

func TestADuplicateIsShownAsADeletionOfItsOwnID(t *testing.T) {
	t.Parallel()
	p, manifests := rig.Simulated(t), rig.Doc("Network/a", "")
	p.Apply(manifests)
	_, twin := p.Sim.Do(p.Name, simulator.Network, "POST", "/networks", map[string]any{"network": map[string]any{
		"name": "a", "description": p.Sim.Objects(p.Name, "networks")[0]["description"],
	}})
	steps := report.Summarize(report.Input{Plan: p.Plan(manifests)}).Pending
	require.Len(t, steps, 1)
	require.Equal(t, planner.Delete, steps[0].Action)
	require.Equal(t, twin["network"].(map[string]any)["id"], steps[0].ID)
}

func TestAFailedMachineFailsItsGroupAndIsNamed(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.FailServer("app-1", "No valid host was found.")
	result := p.Try(ground + app)
	status := statusOf(t, result.Last, ground+app)
	require.Equal(t, report.Failed, status.State)
	require.Equal(t, 1, status.ExitCode())
	require.Equal(t, planner.Ready, find(t, status, "Machine/app-0").State)
	require.Regexp(t, "^Machine/app-1: .*No valid host", find(t, status, "MachineGroup/app").Message)
	require.Len(t, status.Troubled(), 1)
	require.Equal(t, "Apply 1a2b3c4: 5 created, 1 begun, 1 failed", report.Subject(nil, status, report.Done(result.First, result.First, result.Done)))
}

func TestWhatOnlyWaitsForAPersonOrAPauseIsNoError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after string
		state         report.State
		code          int
	}{
		"a plan that is not carried out": {"", shop, report.Progressing, 0},
		"a roll that has not begun":      {shop, strings.Replace(shop, "m1.tiny", "m1.small", 1), report.Progressing, 0},
		"behind a paused resource":       {"", rig.Doc("Network/a", "", "paused: true") + rig.Doc("Port/a", "network: a"), report.Paused, 0},
		"deleting everything":            {shop, "", report.Held, 3},
		"a protected resource":           {ground + rig.Doc("Volume/a", "size: 1", "protect: true"), ground, report.Held, 3},
		"a lookup that finds nothing":    {"", rig.Doc("Port/a", "network: {existing: none}"), report.Progressing, 1},
		"a volume that would shrink":     {rig.Doc("Volume/a", "size: 2"), rig.Doc("Volume/a", "size: 1"), report.Failed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Apply(c.before)
			status := report.Summarize(report.Input{Plan: p.Plan(c.after)})
			require.Equal(t, c.state, status.State, status.Text(false))
			require.Equal(t, c.code, status.ExitCode(), status.Text(false))
		})
	}
}

func TestAListingThatKeepsFailingChangesNoFile(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(ground)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if strings.HasSuffix(r.Path, "/routers") {
			reply.Status, reply.Body = 403, []byte(`{"NeutronError": {"message": "not now"}}`)
		}
		return reply
	})
	first, second := statusOf(t, p.Try(ground).Last, ground), statusOf(t, p.Try(ground).Last, ground)
	require.Equal(t, report.Failed, first.State)
	require.NotEqual(t, first.Errors, second.Errors, "each try has its own request ID")
	require.Equal(t, report.BranchFiles(first), report.BranchFiles(second))
	require.Contains(t, report.CommitMessage(nil, first, nil), first.Errors[0])
}

func TestTheGraphFoldsPartsIntoTheirManifests(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	manifests := shop + rig.Example("cluster")
	graph := report.Graph(p.Load(manifests), report.LegibleNodes)
	golden(t, "graph.mmd", graph.Mermaid())
	require.Equal(t, len(graph.Edges), strings.Count(graph.DOT(), " -> "))
}

func TestAChangeInsideAFieldSaysThatTheRestStays(t *testing.T) {
	change := report.Change{Field: "egress", From: map[string]any{"maxKbps": 3000, "minKbps": 500}, To: map[string]any{"maxKbps": 3000}}
	require.Equal(t, "egress: {minKbps: 500} → {} (the rest stays)", change.Described())
}
