package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

func TestTheServersThatKeepAnOldKeyAreNamedUntilTheyAreReplaced(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	_, first := gittest.NewKey(t, "ed25519")
	_, second := gittest.NewKey(t, "ed25519")
	estate := func(key, userData string, policy ...string) string {
		return ground + rig.Doc("KeyPair/ops", "publicKey: '"+strings.TrimSpace(key)+"'", policy...) + rig.Doc("Machine/keyless", tiny) +
			rig.Doc("Machine/db", tiny+", keypair: ops") + rig.Doc("MachineGroup/app", "template: {"+tiny+", keypair: ops, userData: "+userData+"}")
	}
	warnings := func(manifests string) string {
		return strings.Join(statusOf(t, p.Apply(manifests).Last, manifests).Warnings, "\n")
	}
	require.Empty(t, warnings(estate(first, "a")))
	require.Empty(t, warnings(estate(strings.TrimSpace(first)+" and more", "a")), "a comment is no other key")

	const both = "KeyPair/ops: 2 servers keep the old key: app-0, db."
	require.Contains(t, report.PlanText(p.Plan(estate(second, "a")), false), both)
	require.Contains(t, warnings(estate(second, "a")), both)
	p.Idle(estate(second, "a"))
	require.Empty(t, warnings(estate(second, "a", "ignoreFields: [oldKey]")))
	require.Contains(t, warnings(estate(second, "b")), "1 server keeps the old key: db.")
	require.Contains(t, warnings(estate(first, "b")), "1 server keeps the old key: app-0.", "a revert gives db's key back")
	require.Empty(t, warnings(estate(first, "c")))
}

func TestAMemberInARollIsOneMemberUnderItsName(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	before := ground + app + balancer
	p.Apply(before)
	for _, loseState := range []bool{false, true} {
		if loseState {
			p.LoseState()
		}
		for _, after := range []string{
			strings.Replace(before, "debian-12", "ubuntu-24.04", 1),
			strings.Replace(before, "m1.tiny", "m1.small", 1),
			strings.Replace(before, "image:", "rootVolume: {size: 5}, image:", 1),
		} {
			plan := p.Plan(after)
			text := report.PlanText(plan, false)
			assert.Regexp(t, `~ LoadBalancer/shop +later[^\n]*Server/app-0[^\n]*\n +~ member app-0:80 [^\n]* taken out while Server/app-0 is \w+, and then put back\n`+
				` +~ member app-1:80 [^\n]*\n[^ ]`, text)
			assert.NotRegexp(t, `LoadBalancer/shop.*it is replaced`, text)
			assert.NotRegexp(t, `not in Git|member 10\.`, text+string(report.PlanJSON(plan))+string(statusOf(t, plan, after).JSON()))
		}
	}
	result := p.Apply(strings.Replace(before, "debian-12", "ubuntu-24.04", 1))
	assert.Regexp(t, `~ LoadBalancer/shop +only its members changed\n( +~ member app-\d:80 .*\n){2}$`,
		report.StepsText(report.Done(result.First, result.Last, result.Done)))

	fewer := p.Plan(strings.NewReplacer("debian-12", "ubuntu-24.04", "replicas: 2", "replicas: 1").Replace(before))
	assert.Contains(t, report.PlanText(fewer, false), "- member app-1:80 of shop:tcp-80")
	assert.Contains(t, string(report.PlanJSON(fewer)), "it goes with Server/app-1")
}

func TestARootVolumeSaysWhyItIsReplaced(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/db", tiny+", rootVolume: {size: 5}"))
	text := report.PlanText(p.Plan(ground+rig.Doc("Machine/db", tiny+", rootVolume: {size: 5}, userData: new")), false)
	assert.Regexp(t, `± Volume/db-root .*\n +a new server gets a new root volume, made from the image\n`, text)
	assert.NotContains(t, text, "server: (not readable)")
}

func TestAnEditToAnIgnoredFieldIsSaidToBeIgnored(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	before := ground +
		rig.Doc("Machine/db", tiny+", tags: [one], userData: first, rootVolume: {size: 5}", "ignoreFields: [tags, userData, rootVolume, description]") +
		rig.Doc("MachineGroup/app", "replicas: 2, template: {flavor: m1.small, image: ubuntu-24.04, subnet: shop}", "ignoreFields: [template.image]") +
		rig.Doc("SecurityGroup/ssh", "rules: [{protocol: tcp, ports: [22, 23]}]", "ignoreFields: [rules]") +
		rig.Doc("LoadBalancer/shop", "subnet: shop, listeners: [{port: 80, members: [{address: 10.20.0.50, weight: 2}]}]", "ignoreFields: [listeners]")
	p.Apply(before)
	require.Equal(t, "Nothing to do: the cloud matches the manifests.", strings.TrimSpace(report.PlanText(p.Plan(before), false)))
	for _, c := range [][3]string{
		{"[one]", "[two]", "Machine/db +ignored: tags differs from the cloud, and policy.ignoreFields leaves that so"},
		{"first", "second", "Machine/db +ignored: userData differs"},
		{"size: 5", "size: 6", "Machine/db +ignored: volume size differs"},
		{"ubuntu-24.04", "debian-12", "MachineGroup/app +ignored: image differs from the cloud in app-0, app-1,"},
		{"[22, 23]", "[22, 23, 24]", "SecurityGroup/ssh +ignored: rules differs"},
		{"[22, 23]", "[22]", "SecurityGroup/ssh +ignored: rules differs"},
		{"weight: 2", "weight: 3", "LoadBalancer/shop +ignored: listeners differs"},
	} {
		after := strings.Replace(before, c[0], c[1], 1)
		plan := p.Plan(after)
		status := statusOf(t, plan, after)
		for _, text := range []string{report.PlanText(plan, false), string(report.Preview{Plan: plan}.Markdown()), status.Text(false), status.Outcome(false)} {
			assert.Regexp(t, "· "+c[2], text)
		}
		assert.Contains(t, report.PlanText(plan, false), "Nothing to do; differences are ignored in 1 resource.")
		assert.Contains(t, string(report.BranchFiles(status)["README.md"]), "from the cloud")
		assert.False(t, report.HasChanges(plan))
		assert.Equal(t, report.Synced, status.State)
		p.Idle(after)
	}
}

func TestAStoppedServerSuggestsAPowerState(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	manifests := ground + rig.Doc("Machine/db", tiny)
	p.ByHand(client.Compute, "POST", "servers/"+p.ID(p.Apply(manifests), "Server/db")+"/action", map[string]any{"os-stop": nil})
	p.Eventually("the plan suggests it", func() bool {
		return strings.Contains(report.PlanText(p.Plan(manifests), false), "set powerState: running")
	})
	status := statusOf(t, p.Plan(manifests), manifests)
	assert.Contains(t, status.Text(false), "OpenStack has it as SHUTOFF; nothing starts it by itself: set powerState: running")
	assert.Equal(t, 1, status.ExitCode())
	assert.NotContains(t, report.PlanText(p.Plan(ground+rig.Doc("Machine/db", tiny, "ignoreFields: [powerState]")), false), "powerState: running")

	advised := ground + rig.Doc("Machine/db", tiny+", powerState: running")
	assert.Equal(t, report.Synced, statusOf(t, p.Apply(advised).Last, advised).State)
}

func TestAChangeThatWasUndoneDoesNotCountAsAnUpdate(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	listening := func(protocol string) string {
		return ground + rig.Doc("LoadBalancer/shop", "subnet: shop, listeners: [{port: 80, protocol: "+protocol+", members: [{address: 10.20.0.50}]}]")
	}
	p.Apply(listening("HTTP"))
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() && strings.HasSuffix(r.Path, "/listeners") && strings.Contains(string(r.Body), `"TCP"`) {
			return &simulator.Reply{Status: 400, Body: []byte(`{"faultstring": "refused"}`)}
		}
		return forward()
	})
	result := p.Try(listening("TCP"))
	done := report.Done(result.First, result.Last, result.Done)
	assert.Equal(t, "1 undone", report.Tally(done))
	assert.Contains(t, report.StepsText(done), "undone: its change was refused")
}
