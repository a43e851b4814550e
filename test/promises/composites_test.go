package promises

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

func balancedGroup(replicas int, more string) string {
	return ground + rig.Doc("MachineGroup/g", fmt.Sprintf("replicas: %d, template: {%s, subnet: n%s}", replicas, tiny, more)) +
		rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, members: [{machineGroup: g}]}]")
}

func TestWhatARenamedManifestDropsIsStillGuardedAsItsOwn(t *testing.T) {
	const template = "template: {" + tiny + ", subnet: n, floatingIP: true}"
	for _, policy := range []string{"protect: true", "paused: true", "onDelete: keep"} {
		p := rig.Simulated(t)
		p.Apply(ground + rig.Doc("MachineGroup/g", "replicas: 2, "+template))
		p.Try(ground + rig.Doc("MachineGroup/h", "replicas: 1, "+template, "renamedFrom: g", policy))
		require.Len(t, ids(p, "servers"), 2, policy)
		require.Len(t, ids(p, "floatingips"), 2, policy)
	}

	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Machine/a", tiny+", subnet: n, volumes: [{name: data, size: 1}]"))
	for _, policy := range []string{"renamedFrom: a", ""} {
		require.Contains(t, rig.Steps(p.Try(ground+rig.Doc("Machine/b", tiny+", subnet: n", policy)).Last.Held), "delete Volume/a-data")
	}
}

func TestAPausedClusterPausesAMachineWhoseManifestIsRemoved(t *testing.T) {
	p := rig.Simulated(t)
	cluster := func(policy string) string {
		return rig.Doc("Cluster/c", "cidr: 10.0.0.0/24", policy) + rig.Doc("FloatingIPPool/p", "")
	}
	p.Apply(cluster("") + rig.Doc("Machine/m", tiny+", cluster: c, floatingIP: {pool: p}"))
	require.Empty(t, writes(p, func() {
		require.Equal(t, "Cluster/c is paused", p.StatusOf(p.Try(cluster("paused: true")).Last, "Server/m").Message)
	}))
	p.Apply(cluster(""))
	require.Empty(t, ids(p, "servers"))
}

func TestMachinesWhoseDeletionIsHeldStayInTheirLoadBalancer(t *testing.T) {
	p := rig.Simulated(t)
	p.Guards.MaxDeletes = 1
	p.Apply(balancedGroup(3, ""))
	require.Empty(t, writes(p, func() { p.Try(balancedGroup(1, "")) }))
	p.Approve(balancedGroup(1, ""))
	require.Len(t, ids(p, "members"), 1)
}

func TestARollMendsAGroupWhoseMachinesAllFailTheirChecks(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(balancedGroup(3, ""))
	for _, id := range ids(p, "members") {
		p.Sim.Patch("members", id, object{"operating_status": "ERROR"})
	}
	require.Subset(t, rig.Steps(p.Apply(balancedGroup(3, ", userData: mended")).Done), []string{"replace Server/g-0", "replace Server/g-1", "replace Server/g-2"})
}

func TestAClustersRulesAdmitItsSubnetUntilThatIsReplaced(t *testing.T) {
	p := rig.Simulated(t)
	ranges := func() (prefixes []any) {
		for _, rule := range p.Sim.Objects(p.Name, "security_group_rules") {
			prefixes = append(prefixes, rule["remote_ip_prefix"])
		}
		return prefixes
	}
	p.Apply(rig.Doc("Cluster/c", "cidr: 10.0.0.0/24"))
	moved := rig.Doc("Cluster/c", "cidr: 10.1.0.0/24")
	code := p.Try(moved).Last.Approval
	require.Contains(t, ranges(), "10.0.0.0/24")
	p.Apply(moved, code)
	require.NotContains(t, ranges(), "10.0.0.0/24")
}

func TestPartsThatAnIgnoredFieldDropsStay(t *testing.T) {
	p := rig.Simulated(t)
	with := func(machine, balancer string) string {
		return ground + rig.Doc("Machine/m", tiny+machine, "ignoreFields: [ports, volumes, floatingIP]") +
			rig.Doc("LoadBalancer/l", "subnet: n"+balancer, "ignoreFields: [floatingIP]")
	}
	p.Apply(with(", ports: [{subnet: n}, {subnet: n}], volumes: [{name: data, size: 1}], floatingIP: true", ", floatingIP: true"))
	p.Idle(with(", ports: [{subnet: n}]", ""))
	p.Destroy()
	require.Empty(t, p.Census())
}

func TestThePartsOfAVanishedObjectShareItsIgnoredDrift(t *testing.T) {
	p, text := rig.Simulated(t), ground+rig.Doc("Machine/m", machine, "drift: ignore")
	p.ByHand(client.Compute, http.MethodDelete, "servers/"+p.ID(p.Apply(text), "Server/m"), nil)
	p.Idle(text)
}

func TestNothingIsDeletedThatWouldTakeAPausedPartAlong(t *testing.T) {
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Port/p", "network: n") + rig.Doc("FloatingIP/f", "port: p") +
		rig.Doc("SecurityGroup/a", "rules: [{remoteGroup: b}]") + rig.Doc("SecurityGroup/b", ""))
	paused := rig.Doc("FloatingIP/f", "port: p", "paused: true") + rig.Doc("SecurityGroup/a", "", "paused: true")
	require.Empty(t, writes(p, func() { p.Try(ground + rig.Doc("Port/p", "network: n, vnicType: direct") + paused) }))
}
