package promises

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func v2(text string) string { return strings.ReplaceAll(text, "osgitops/v1", "osgitops/v2") }

const bareMachine = "flavor: m1.tiny, image: debian-12, subnet: n, rootVolume: {size: 1}"

func TestInV2RemovingDataOrAnAddressWaitsWhileTheRestGoesAndARevertTakesThemBack(t *testing.T) {
	for key, spec := range map[string]string{
		"Volume/x":       "size: 1",
		"FloatingIP/x":   "",
		"Machine/data":   bareMachine + ", volumes: [{name: data, size: 1}]",
		"Machine/public": bareMachine + ", floatingIP: true",
		"MachineGroup/x": "replicas: 2, template: {" + machine + "}",
		"LoadBalancer/x": "subnet: n, floatingIP: true, listeners: [{port: 80}]",
		"Cluster/x":      "externalNetwork: public, cidr: 10.6.0.0/24",
	} {
		t.Run(key, func(t *testing.T) {
			p := rig.Simulated(t)
			text := v2(ground + rig.Doc(key, spec))
			p.Apply(text)
			addresses, volumes := ids(p, "floatingips"), dataVolumes(p)

			plan := p.Try(ground).Last
			require.NotEmpty(t, plan.Held)
			for _, step := range plan.Held {
				require.Contains(t, step.Held, "policy.onDelete defaults to approve", step.Key)
			}
			require.Empty(t, ids(p, "servers"))
			require.Empty(t, ids(p, "loadbalancers"))
			require.ElementsMatch(t, volumes, ids(p, "volumes"))

			p.Apply(text)
			require.Equal(t, addresses, ids(p, "floatingips"))
			require.Equal(t, volumes, dataVolumes(p))

			code := p.Plan(ground).Approval
			require.Equal(t, code, p.Try(ground).Last.Approval)
			p.Apply(ground, code)
			require.Empty(t, ids(p, "volumes"))
			require.Empty(t, ids(p, "floatingips"))
		})
	}
}

func dataVolumes(p *rig.Project) (found []string) {
	for _, volume := range p.Sim.Objects(p.Name, "volumes") {
		if !strings.HasSuffix(volume["name"].(string), "-root") {
			found = append(found, volume["id"].(string))
		}
	}
	return found
}

func TestTheDefaultOfV2OutlivesTheManifestAndTheState(t *testing.T) {
	p := rig.Simulated(t)
	text := v2(ground + rig.Doc("Machine/m", machine))
	p.Apply(text)
	p.LoseState()
	p.Idle(text)
	for range 2 {
		plan := p.Try(ground).Last
		require.Subset(t, rig.Steps(plan.Held), []string{"delete Volume/m-data", "delete FloatingIP/m"})
		require.True(t, p.StatusOf(plan, "Volume/m-data").Object.Marker.ApproveLoss)
		p.LoseState()
	}
}

func TestInV2AHoldForAnotherReasonStillKeepsAMachineWhole(t *testing.T) {
	p := rig.Simulated(t)
	for _, text := range []string{"", v2(ground + rig.Doc("Machine/renamed", machine))} {
		p.Apply(v2(ground + rig.Doc("Machine/m", machine)))
		before := estate(p)
		require.Empty(t, rig.Steps(p.Try(text).Done))
		require.Equal(t, before, estate(p))
	}
}

func TestInV2AnAddressThatAMachineDropsIsHeldAndNoLongerLeadsToIt(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(v2(ground + rig.Doc("Machine/m", bareMachine+", floatingIP: true")))
	plan := p.Try(v2(ground + rig.Doc("Machine/m", bareMachine))).Last
	require.Equal(t, []string{"delete FloatingIP/m"}, rig.Steps(plan.Held))
	require.Contains(t, estate(p), "floatingips bound=false")
}

func TestInV2WhatHoldsNoDataOrSaysDeleteGoesWithoutApproval(t *testing.T) {
	for name, text := range map[string]string{
		"a machine with only a root volume": v2(rig.Doc("Machine/m", bareMachine)),
		"a balancer with no floating IP":    v2(rig.Doc("LoadBalancer/b", "subnet: n, listeners: [{port: 80}]")),
		"a machine that says delete":        v2(rig.Doc("Machine/m", machine, "onDelete: delete")),
		"a machine of v1":                   rig.Doc("Machine/m", machine),
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.Simulated(t)
			p.Apply(v2(ground))
			before := p.Census()
			p.Apply(v2(ground) + text)
			p.Apply(v2(ground))
			require.Equal(t, before, p.Census())
		})
	}
}

func TestChangingTheVersionChangesOnlyTheMarkersOfDataAndAddresses(t *testing.T) {
	p := rig.Simulated(t)
	text := ground + rig.Doc("Machine/m", machine)
	p.Apply(text)
	before := estate(p)
	shown := report.PlanText(p.Plan(v2(text)), false)
	require.Contains(t, shown, "delete → approve")
	require.NotContains(t, shown, resource.ApproveLosses)
	for _, next := range []string{v2(text), text} {
		done := p.Apply(next).Done
		require.ElementsMatch(t, []string{"update Volume/m-data", "update FloatingIP/m"}, rig.Steps(done))
		for _, step := range done {
			require.Len(t, step.Changes, 1)
			require.Equal(t, "policy.onDelete", step.Changes[0].Field)
		}
		require.Equal(t, before, estate(p))
	}
	p.Apply(ground)
	require.Empty(t, ids(p, "volumes"))
}

func TestInV2AGroupThatShrinksLosesItsServersAndKeepsTheirAddresses(t *testing.T) {
	p := rig.Simulated(t)
	template := ", template: {" + bareMachine + ", floatingIP: true}"
	two := v2(ground + rig.Doc("MachineGroup/g", "replicas: 2"+template))
	one := ground + rig.Doc("MachineGroup/g", "replicas: 1"+template)
	p.Apply(two)
	addresses := ids(p, "floatingips")

	for _, text := range []string{v2(one), one} { // going back to v1 does not lift it from what is already dropped
		require.Contains(t, rig.Steps(p.Try(text).Last.Held), "delete FloatingIP/g-1")
		require.Len(t, ids(p, "servers"), 1)
		require.Len(t, ids(p, "volumes"), 1)
		require.NotContains(t, p.Census(), "ports g-1-0")
	}
	p.Apply(two)
	require.Equal(t, addresses, ids(p, "floatingips"))

	p.Apply(v2(ground + rig.Doc("MachineGroup/g", "replicas: 1"+template, "onDelete: delete")))
	require.Len(t, ids(p, "floatingips"), 1)
}

func TestInV2AnAddressGoesBackToItsPoolUnaskedAndIsReleasedOnlyWithApproval(t *testing.T) {
	p := rig.Simulated(t)
	pool := v2(ground + rig.Doc("FloatingIPPool/p", ""))
	claim := v2(rig.Doc("Machine/m", bareMachine+", floatingIP: {pool: p}"))
	p.Apply(pool + claim)
	address := ids(p, "floatingips")
	require.NotEmpty(t, p.Try(ground).Last.Approval, "the claim goes with its pool")
	p.Apply(pool)
	require.Empty(t, ids(p, "servers"))
	require.NotEmpty(t, p.Try(ground).Last.Approval, "the pool goes with what it retained")
	require.Equal(t, address, ids(p, "floatingips"))
}

func TestInV2AnApprovedReplacementAndDestroyNeedNoSecondApproval(t *testing.T) {
	p := rig.Simulated(t)
	text := v2(ground + rig.Doc("Machine/m", machine) + rig.Doc("Volume/v", "size: 1, image: debian-12", "replace: allow"))
	p.Apply(text)
	p.Apply(edit(t, text, "size: 1, image: debian-12", "size: 1, image: ubuntu-24.04"))
	require.Len(t, ids(p, "volumes"), 3)
	p.Destroy()
	require.Empty(t, p.Census())
}

func TestTheDefaultOfV2CountsFromACommitThatNoPassApplied(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/data", machine) + rig.Doc("Machine/bare", bareMachine))
	request := reconcile.Request{Desired: p.Load(ground), Guards: p.Guards}
	request.History = func() (map[resource.Key]resource.Policy, error) {
		policy := resource.Policy{OnDelete: resource.ApproveLosses}
		return map[resource.Key]resource.Policy{{Kind: "Machine", Name: "data"}: policy, {Kind: "Machine", Name: "bare"}: policy}, nil
	}
	_, err := p.Pass(t.Context(), request)
	require.NoError(t, err)
	p.Try(ground) // with no history to ask
	require.Contains(t, p.Census(), "volumes data-data")
	require.Len(t, ids(p, "volumes"), 1)
	require.Len(t, ids(p, "floatingips"), 1)
}
