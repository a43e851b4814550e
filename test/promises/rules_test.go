package promises

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/rules"
	"github.com/osgitops/osgitops/test/rig"
)

const bigMachines = `
- name: big-machines
  when: step.action == 'create' && step.kind == 'Machine' && resource.spec.flavor == 'm1.medium'
  then: hold            # or deny, or warn
  message: This size needs the platform team's approval.
`

var bigMachine = strings.Replace(machine, "m1.tiny", "m1.medium", 1)

func useRules(p *rig.Project, text string) {
	p.T.Helper()
	set, err := rules.Parse("rules.yaml", []byte(text), p.Kinds)
	require.NoError(p.T, err)
	p.Guards.Rules = set.ForPlanner()
}

// useRule gives the host one rule, named r.
func useRule(p *rig.Project, then, when string) {
	p.T.Helper()
	useRules(p, fmt.Sprintf("- {name: r, then: %s, message: No., when: %q}", then, when))
}

// grounded returns a project that has the ground and some manifests.
func grounded(t *testing.T, manifests ...string) *rig.Project {
	p := rig.Simulated(t)
	p.Apply(ground + strings.Join(manifests, ""))
	return p
}

// requireDenied applies manifests with every approval. A rule must deny them, and nothing may be written.
func requireDenied(p *rig.Project, manifests string) *planner.Plan {
	p.T.Helper()
	p.Guards.ApproveAll = true
	defer func() { p.Guards.ApproveAll = false }()
	var plan *planner.Plan
	require.Empty(p.T, writes(p, func() { plan = p.Try(manifests).Last }))
	require.NotEmpty(p.T, plan.Denials())
	require.False(p.T, plan.Denials()[0].Broken, plan.Denials()[0].Message)
	status := report.Summarize(report.Input{Plan: plan})
	require.Equal(p.T, report.Failed, status.State)
	require.Equal(p.T, 1, status.ExitCode())
	return plan
}

// requireHeld applies manifests with no code. A rule must hold them, and nothing may be written. It returns the code.
func requireHeld(p *rig.Project, manifests string) string {
	p.T.Helper()
	var plan *planner.Plan
	require.Empty(p.T, writes(p, func() { plan = p.Try(manifests).Last }))
	require.True(p.T, slices.ContainsFunc(plan.Held, func(s *planner.Step) bool { return strings.Contains(s.Held, "rule ") }), rig.Troubles(plan))
	require.Equal(p.T, 3, report.Summarize(report.Input{Plan: plan}).ExitCode(), rig.Troubles(plan))
	return plan.Approval
}

func TestARuleHoldsAWholeMachineUntilItsCodeIsGiven(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	useRules(p, bigMachines)
	small := ground + rig.Doc("Machine/small", machine)
	both := small + rig.Doc("Machine/big", bigMachine)

	plan := p.Try(both).Last
	require.Len(t, valuables(p), 4, "the small machine is made, and nothing of the big one")
	assert.Contains(t, report.PlanText(plan, false), "held: rule big-machines: This size needs the platform team's approval.")
	p.Idle(small)

	other := edit(t, both, "m1.medium", "m1.medium, description: other")
	require.Empty(t, writes(p, func() { p.Try(other, plan.Approval) }), "the code is for other manifests")
	result := p.Apply(both, plan.Approval)
	require.Len(t, valuables(p), 8)
	assert.True(t, result.First.Rules[0].Approved)
	assert.False(t, reconcile.HasApprovals(p.Store))
	p.Idle(both)
}

func TestARuleSeesAFlavorHoweverItIsNamed(t *testing.T) {
	t.Parallel()
	p := grounded(t, rig.Doc("Server/like", "flavor: m1.medium, image: debian-12"))
	base := ground + rig.Doc("Server/like", "flavor: m1.medium, image: debian-12")
	id := p.StatusOf(p.Plan(base), "Server/like").Object.Outputs["flavor"]
	lookup := "\n---\n{apiVersion: osgitops/v1, kind: Flavor, metadata: {name: m1.tiny}, existing: m1.medium}\n"
	spec := func(flavor any) string { return fmt.Sprintf("flavor: %v, image: debian-12, subnet: n", flavor) }
	for _, kind := range []string{"Machine", "Server"} {
		useRule(p, "deny", "step.kind == '"+kind+"' && resource.spec.flavor == 'm1.medium'")
		for _, manifests := range []string{
			rig.Doc("Machine/m", spec(fmt.Sprintf("%q", id))),
			rig.Doc("Machine/m", spec("{existing: {fields: {vcpus: 2}}}")),
			rig.Doc("Machine/m", spec("m1.tiny")) + lookup,
			rig.Doc2("Machine/m", spec(`"${{ 'm1.' + 'medium' }}"`)),
			rig.Doc("MachineGroup/g", "replicas: 2, template: {"+spec("m1.medium")+"}"),
		} {
			requireDenied(p, base+manifests)
		}
	}
	useRule(p, "deny", "step.kind == 'Server' && step.removes && resource.spec.flavor == 'm1.medium' && resource.spec.image == 'debian-12'")
	requireDenied(p, ground)
}

func TestRulesSeeEachStepUnderItsActionAndLoseNothingByDenyingIt(t *testing.T) {
	one := rig.Doc("Machine/m", machine, "replace: allow")
	local := rig.Doc("Machine/m", tiny+", subnet: n, rebuild: true", "replace: allow")
	group := rig.Doc("MachineGroup/g", "replicas: 2, template: {"+machine+"}")
	firewall := rig.Doc("SecurityGroup/s", "rules: [{protocol: tcp, ports: 80}]")
	balancer := rig.Doc("LoadBalancer/b", "subnet: n, listeners: [{port: 80}]")
	members := edit(t, balancer, "port: 80", "port: 80, members: [{machineGroup: g}]")
	image, own := rig.Doc("Image/i", imageSource(t)), rig.Doc("Server/s", "flavor: m1.tiny, image: i")
	newImage := func(text string) string { return edit(t, text, "debian-12", "ubuntu-24.04") }
	for name, c := range map[string]struct{ from, to, when string }{
		"a resize":           {one, edit(t, one, "m1.tiny", "m1.small"), "step.kind == 'Machine' && step.action == 'update' && step.changed == ['flavor']"},
		"a replacement":      {one, newImage(one), "step.kind == 'Server' && step.action == 'replace' && step.destroys"},
		"a root volume":      {one, newImage(one), "step.kind == 'Volume' && resource.spec.?image.orValue('') == 'ubuntu-24.04'"},
		"a rebuild":          {local, newImage(local), "step.kind == 'Machine' && step.action == 'rebuild'"},
		"a removal":          {one, "", "step.kind == 'Volume' && step.action == 'delete' && resource.spec.size == 1"},
		"a dropped volume":   {one, edit(t, one, "volumes: [{name: data, size: 1}], ", ""), "step.kind == 'Volume' && step.removes"},
		"a proper rename":    {one, rig.Doc("Machine/new", machine, "renamedFrom: m"), "step.kind == 'Machine' && step.name == 'new'"},
		"a plain rename":     {one, edit(t, one, `"m"`, `"new"`), "step.kind == 'Server' && step.action == 'create'"},
		"a renamed group":    {firewall, edit(t, firewall, `"s"`, `"new"`), "step.kind == 'SecurityGroupRule' && step.action == 'create'"},
		"another kind":       {local, rig.Doc("MachineGroup/g", "template: {"+tiny+", subnet: n}"), "step.kind == 'MachineGroup' && step.action == 'create'"},
		"more replicas":      {group, edit(t, group, "replicas: 2", "replicas: 3"), "step.kind == 'MachineGroup' && resource.spec.replicas > 2"},
		"a balanced machine": {group + members, edit(t, group, "replicas: 2", "replicas: 1") + members, "step.kind == 'Server' && step.removes"},
		"a replaced image":   {image + own, edit(t, image, "raw", "qcow2") + own, "step.kind == 'Server' && step.destroys"},
		"one of a roll":      {group, newImage(group), "step.kind == 'Server' && step.name == 'g-1' && step.manifest == 'MachineGroup/g'"},
		"a superseded rule":  {firewall, edit(t, firewall, "80", "22"), "step.kind == 'SecurityGroupRule' && resource.spec.min == 22"},
		"a list of rules":    {firewall, edit(t, firewall, "80", "22"), "step.kind == 'SecurityGroup' && resource.spec.rules.exists(r, '22' in r.ports)"},
		"a default rule":     {"", firewall, "step.kind == 'SecurityGroupRule' && resource.spec.direction == 'egress'"},
		"a listener":         {balancer, edit(t, balancer, "80", "22"), "step.kind == 'LoadBalancer' && resource.spec.listeners.exists(l, l.port == 22)"},
		"what it needs":      {"", firewall + rig.Doc("Machine/m", machine+", securityGroups: [s]"), "step.kind == 'SecurityGroup'"},
		"a policy":           {one, newImage(one), "resource.policy.?replace.orValue('') == 'allow'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := grounded(t, c.from)
			useRule(p, "deny", c.when)
			p.Idle(ground + c.from)
			requireDenied(p, ground+c.to)

			if name != "one of a roll" { // a hold lets the other members take their turns
				useRule(p, "hold", c.when)
				p.Apply(ground+c.to, requireHeld(p, ground+c.to))
				assert.False(t, reconcile.HasApprovals(p.Store))
			}
		})
	}
}

func TestADenialLeavesAllElseToGoOn(t *testing.T) {
	t.Parallel()
	p := grounded(t, rig.Doc("Network/old", ""))
	useRule(p, "deny", "step.kind == 'Server' && resource.metadata.labels.?size.orValue('') == 'big'")
	big := edit(t, rig.Doc("MachineGroup/big", "template: {"+machine+"}"), `name: "big"`, `name: "big", labels: {size: big}`)
	result := p.Try(ground + big + rig.Doc("Server/small", tiny))
	assert.Equal(t, []string{"create Server/small", "delete Network/old"}, rig.Steps(result.Done))
	assert.Equal(t, planner.ReasonDenied, p.StatusOf(result.Last, "Server/big-0").Reason)
	assert.Empty(t, result.Last.Approval)
}

func TestOneCodeLastsThroughARollWithItsSurgeAndItsBalancer(t *testing.T) {
	for _, when := range []string{"true", "step.kind == 'Server'", "step.kind == 'MachineGroup'", "step.kind == 'BalancerMember'", "step.temporary"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			manifests := func(image string) string {
				return ground + rig.Doc("MachineGroup/g", "replicas: 2, maxSurge: 1, template: {"+edit(t, machine, "debian-12", image)+"}") +
					rig.Doc("LoadBalancer/b", "subnet: n, listeners: [{port: 80, members: [{machineGroup: g}]}]")
			}
			p := rig.Simulated(t)
			p.Apply(manifests("debian-12"))
			useRule(p, "hold", when)
			p.Apply(manifests("ubuntu-24.04"), requireHeld(p, manifests("ubuntu-24.04")))
			assert.False(t, reconcile.HasApprovals(p.Store))
			requireHeld(p, manifests("debian-12"))
		})
	}
}

func TestAnApprovalOfARuleOutlivesAKill(t *testing.T) {
	t.Parallel()
	after := ground + rig.Doc("Machine/m", edit(t, machine, "debian-12", "ubuntu-24.04"))
	for n, killed := 1, true; killed; n++ {
		p := grounded(t, rig.Doc("Machine/m", machine))
		useRules(p, "- {name: all, when: 'true', then: hold}\n- {name: none, when: step.kind == 'Server' && step.action == 'create', then: deny}")
		killed = p.Kill(after, requireHeld(p, after), n, true)
		p.Apply(after)
	}
}

func TestAnApprovalThatIsUnderWayReleasesNothingElse(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	useRules(p, bigMachines)
	big := ground + rig.Doc("Machine/big", bigMachine)
	refuse(p, "servers", http.StatusForbidden)
	p.Try(big, requireHeld(p, big))
	p.Sim.SetHook(nil)
	require.True(t, reconcile.HasApprovals(p.Store))

	held := func(manifests string) []string { return rig.Steps(p.Plan(manifests).Held) }
	assert.Empty(t, held(big))
	assert.Contains(t, held(edit(t, big, "debian-12", "ubuntu-24.04")), "create Server/big")
	assert.Contains(t, held(big+rig.Doc("Machine/other", bigMachine)), "create Server/other")
	useRules(p, bigMachines+"- {name: second, when: step.kind == 'Server', then: hold}")
	assert.Contains(t, held(big), "create Server/big")
}

func TestAReplacementWhoseCreateWasRefusedIsStillAReplacement(t *testing.T) {
	t.Parallel()
	p := grounded(t, rig.Doc("Machine/m", tiny+", subnet: n"))
	useRule(p, "deny", "step.action == 'create' && step.kind in ['Machine', 'Server']")
	after := ground + rig.Doc("Machine/m", "flavor: m1.tiny, image: ubuntu-24.04, subnet: n", "replace: allow")
	refuse(p, "servers", http.StatusForbidden)
	p.Try(after)
	require.Empty(t, ids(p, "servers"))
	p.Sim.SetHook(nil)
	p.Apply(after)
}

func TestARuleWaitsForAValueThatIsKnownAfterApply(t *testing.T) {
	const address = `"${{ Port.p.address }}"`
	port := rig.Doc2("Port/p", "network: n")
	reader := rig.Doc2("Machine/m", machine+", metadata: {peer: "+address+"}")
	firewall := rig.Doc2("SecurityGroup/s", "rules: [{protocol: tcp, remoteIPPrefix: "+address+"}]")
	for name, c := range map[string]struct{ manifest, when string }{
		"a machine": {reader, "step.kind == 'Machine' && cidrContains('RANGE', resource.spec.metadata.peer)"},
		"a server":  {reader, "step.kind == 'Server' && cidrContains('RANGE', resource.spec.metadata.?peer.orValue('::1'))"},
		"a template": {
			rig.Doc2("MachineGroup/g", "template: {"+machine+`, description: "${{ self.name }}", metadata: {peer: `+address+"}}"),
			"step.kind == 'MachineGroup' && cidrContains('RANGE', resource.spec.template.metadata.peer)",
		},
		"a group": {firewall, "step.kind == 'SecurityGroup' && resource.spec.rules.exists(r, cidrContains('RANGE', r.remoteIPPrefix[0]))"},
		"a rule":  {firewall, "step.kind == 'SecurityGroupRule' && cidrContains('RANGE', resource.spec.remoteIPPrefix)"},
		"a member": {
			rig.Doc("Server/s", tiny+", ports: [p]") + rig.Doc("LoadBalancer/b", "subnet: n, listeners: [{port: 80, members: [{server: s}]}]"),
			"step.kind == 'BalancerMember' && cidrContains('RANGE', resource.spec.address)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			manifests := ground + port + c.manifest
			p := grounded(t)
			useRule(p, "deny", strings.Replace(c.when, "RANGE", "10.0.0.0/24", 1))
			result := p.Try(manifests)
			assert.Contains(t, report.PlanText(result.First, false), "rule r reads a value that is known only after apply")
			require.NotEmpty(t, result.Last.Denials())
			denial := result.Last.Denials()[0]
			assert.False(t, denial.Broken, denial.Message)
			assert.NotContains(t, rig.Steps(result.Done), "create "+denial.Key.String())
			assert.Empty(t, ids(p, "volumes"), "half of the machine")

			p = grounded(t)
			useRule(p, "deny", strings.Replace(c.when, "RANGE", "192.0.2.0/24", 1))
			p.Apply(manifests)
		})
	}
}

func TestARuleThatReadsAMachinesOwnAddressDoesNotWaitForEver(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	useRule(p, "hold", "step.kind == 'Machine' && step.action == 'create' && resource.spec.metadata.own.startsWith('10.')")
	manifests := ground + rig.Doc2("Machine/m", machine+`, metadata: {own: "${{ Machine.m.address }}"}`)
	assert.Equal(t, []string{"create Port/m-0"}, rig.Steps(p.Try(manifests).Done))
	p.Apply(manifests, requireHeld(p, manifests))
}

func TestARuleThatCannotBeEvaluatedDenies(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	p.UseSecretKey("a key")
	manifests := ground + rig.Doc2("Secret/s", "stringData: {value: hunter2}") + rig.Doc2("Server/s", tiny+`, userData: "#${{ Secret.s.value }}"`)
	for when, why := range map[string]string{
		"resource.spec.keypair == 'k'":                                       `resource.spec has no "keypair"; in the host's rules, test for it with has()`,
		"resource.metadata.labels.team == 'a'":                               `resource.metadata.labels has no "team"`,
		"resource.spec.flavor":                                               "neither true nor false",
		"resource.spec.flavor > 1":                                           "wrong type",
		"lists.range(2000).all(a, lists.range(2000).all(b, a + b >= 0))":     "more than the limit",
		"{'a': true}[resource.spec.userData + toJSON(resource.spec).trim()]": "(hidden)",
	} {
		useRule(p, "warn", when)
		var plan *planner.Plan
		require.Empty(t, writes(p, func() { plan = p.Try(manifests).Last }))
		assert.Contains(t, p.StatusOf(plan, "Server/s").Message, why)
		assert.NotContains(t, string(report.PlanJSON(plan)), "hunter2")
	}
	useRule(p, "deny", "resource.spec.userData.contains('hunter2')")
	p.Apply(manifests)
}

func TestAWarningOnlyShows(t *testing.T) {
	t.Parallel()
	p := grounded(t)
	manifests := ground + rig.Doc("Machine/m", machine)
	without := p.Plan(manifests)
	useRules(p, `- {name: w, when: step.kind == 'Server', then: warn, message: "Mind \e[31m this."}`)
	result := p.Apply(manifests)
	assert.Equal(t, rig.Steps(without.Steps), rig.Steps(result.First.Steps))
	assert.Contains(t, report.PlanMarkdown(result.First), `warning: Machine/m: rule w: Mind \x1b[31m this.`)
	assert.Contains(t, string(report.PlanJSON(result.First)), `"then": "warn"`)
	assert.Empty(t, result.Last.Rules)
}

func TestRulesSeeAdoptionsDriftAndRequests(t *testing.T) {
	t.Parallel()
	firewall := rig.Doc("SecurityGroup/s", "rules: [{protocol: tcp, ports: 22}]")
	base := ground + firewall + rig.Doc("Machine/m", tiny+", subnet: n")
	p := rig.Simulated(t)
	result := p.Apply(base)

	p.Make(client.Network, "networks", "network", object{"name": "found"})
	useRule(p, "deny", "step.action == 'adopt'")
	requireDenied(p, base+rig.Doc("Network/found", "", "adopt: true"))

	useRule(p, "deny", "step.kind == 'SecurityGroupRule' && !step.removes && step.drift")
	p.ByHand(client.Network, http.MethodDelete, "security-group-rules/"+p.ID(result, "SecurityGroupRule/s:ingress tcp 22 from 0.0.0.0/0"), nil)
	p.Make(client.Network, "security-group-rules", "security_group_rule", object{"security_group_id": p.ID(result, "SecurityGroup/s"), "direction": "ingress"})
	corrected := p.Try(base)
	require.Len(t, corrected.Done, 1, "the rule that was added by hand goes, and the denied one is not made again")
	assert.Equal(t, planner.Delete, corrected.Done[0].Action)

	useRule(p, "hold", "step.kind == 'Machine' && step.action == 'replace'")
	p.Apply(base)
	ask(p, "Machine/m", "")
	p.Apply(base, requireHeld(p, base))
}

func TestRulesSeeARepair(t *testing.T) {
	t.Parallel()
	w := newWard(t, 3, withDisks)
	w.breakServers("m-0")
	w.pass()
	w.elapse(time.Hour)
	useRule(w.Project, "deny", "step.repair")
	assert.Contains(t, report.PlanText(requireDenied(w.Project, w.text()), false), "denied by rule r")
	useRule(w.Project, "hold", "step.repair")
	w.Apply(w.text(), w.Plan(w.text()).Approval)
}

// countedRules counts how often rules are asked.
type countedRules struct{ atomic.Int32 }

func (c *countedRules) Judge(*planner.Subject) []planner.Ruling {
	c.Add(1)
	return nil
}

func TestAnIdlePassAsksNoRuleAndMakesNoMoreRequests(t *testing.T) {
	t.Parallel()
	manifests := ground + rig.Doc("Machine/m", machine)
	p := grounded(t, rig.Doc("Machine/m", machine))
	requests := func() int {
		before := p.Requests()
		p.Idle(manifests)
		return p.Requests() - before
	}
	without, counted := requests(), &countedRules{}
	p.Guards.Rules = counted
	assert.Equal(t, without, requests())
	assert.Zero(t, counted.Load())
}

func TestARemovedMachineIsARemovalEvenIfAnotherManifestTakesItsServer(t *testing.T) {
	t.Parallel()
	p := grounded(t, rig.Doc("Machine/m", tiny+", subnet: n, volumes: [{name: data, size: 1}]"))
	before := valuables(p)
	useRule(p, "deny", "step.kind == 'Machine' && step.action == 'delete' && resource.spec.flavor == 'm1.tiny'")
	p.Guards.ApproveAll = true
	denials := p.Try(ground + rig.Doc("Port/m-0", "network: n") + rig.Doc("Server/m", tiny+", ports: [m-0]")).Last.Denials()
	require.Len(t, denials, 1)
	assert.False(t, denials[0].Broken, denials[0].Message)
	assert.Equal(t, before, valuables(p))
}
