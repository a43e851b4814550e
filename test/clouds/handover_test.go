package clouds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// These tests are about what must hold between the steps of a change: an address leads somewhere, and a group has its rule.

func requireStillThere(t *testing.T, before, after []string) {
	t.Helper()
	for _, object := range before {
		require.Contains(t, after, object)
	}
}

func TestAPortUnderAFloatingIPGetsAnotherAddressInOnePass(t *testing.T) {
	t.Parallel()
	machine := func(cidr, port string) string {
		return ground(cidr) + rig.Doc("Machine/m", bootable+", floatingIP: true, ports: [{"+port+"}]")
	}
	p := rig.New(t, rig.Options{})
	if !rig.OnLab {
		p.Sim.SetHabits(neutron.KeepsAddressOfFloatingIP)
	}
	p.Apply(machine("10.0.0.0/24", "subnet: n"))
	for _, c := range []struct{ cidr, port, leadsTo string }{
		{"10.4.0.0/24", "subnet: n", "10.4.0."},
		{"10.4.0.0/24", "addresses: [{subnet: n, ip: 10.4.0.50}]", "10.4.0.50"},
		{"10.4.0.0/23", "addresses: [{subnet: n, ip: 10.4.1.50}]", "10.4.1.50"},
	} {
		result := p.Apply(machine(c.cidr, c.port))
		require.Contains(t, p.StatusOf(result.Last, "FloatingIP/m").Object.Outputs["fixedIP"], c.leadsTo)
	}
}

func TestAPortThatCannotMoveKeepsItsOldSubnetsRouterAndItsFloatingIP(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, neutron.KeepsAddressOfFloatingIP)
	machine := rig.Doc("Machine/m", bootable+", floatingIP: true, subnet: n")
	before := objectsOf(p.Apply(ground("10.0.0.0/24") + machine).Snapshot)
	refuse(p, refusal{text: "fixed_ips"})
	for range 2 {
		result := p.Try(ground("10.4.0.0/24") + machine)
		requireRefused(t, result.Last, "")
		requireStillThere(t, before, objectsOf(result.Snapshot))
	}
}

func TestWhatAFloatingIPCannotFollowStaysWhereItIs(t *testing.T) {
	for kind, spec := range map[string]string{"Machine": bootable, "LoadBalancer": "listeners: [{port: 80}]"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			p.Guards.ApproveAll = true
			on := func(subnet string) string {
				unrouted := rig.Doc("Network/apart", "") + rig.Doc("Subnet/apart", "network: apart, cidr: 10.9.0.0/24")
				return ground("10.0.0.0/24") + unrouted + rig.Doc(kind+"/it", spec+", floatingIP: true, subnet: "+subnet)
			}
			before := objectsOf(p.Apply(on("n")).Snapshot)
			for range 2 {
				result := p.Try(on("apart"))
				require.Contains(t, strings.Join(rig.Troubles(result.Last), "\n"), "give the subnet a router")
				requireStillThere(t, before, objectsOf(result.Snapshot))
			}
			require.Equal(t, before, objectsOf(p.Apply(on("n")).Snapshot))
		})
	}
}

func TestARuleStaysIfItsSuccessorsWouldNotFitEvenWithoutIt(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	allowing := func(ports string) string {
		return rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: "+ports+"}]")
	}
	before := objectsOf(p.Apply(allowing("2222")).Snapshot)
	p.Sim.SetQuota(p.Name, "security_group_rule", len(p.Sim.Objects(p.Name, "security_group_rules")))
	for range 2 {
		result := p.Try(allowing("[22, 25]"))
		require.Contains(t, strings.Join(rig.Troubles(result.Last), "\n"), "quota exceeded")
		require.Equal(t, before, objectsOf(result.Snapshot))
	}
	p.Apply(allowing("22"))
}

func TestAListenerStaysUntilTheOneOnAnotherPortHasAMember(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	on := func(port string) string {
		return ground("10.0.0.0/24") + rig.Doc("LoadBalancer/lb", "subnet: n, listeners: [{port: "+port+", members: [{address: 10.0.0.7}]}]")
	}
	first := objectsOf(p.Apply(on("80")).Snapshot)
	refuse(p, refusal{path: "/members"})
	for range 2 {
		result := p.Try(on("81"))
		requireRefused(t, result.Last, "")
		requireStillThere(t, first, objectsOf(result.Snapshot))
	}
	p.Sim.SetHook(nil)
	require.Len(t, objectsOf(p.Apply(on("81")).Snapshot), len(first))
}

func TestARefusalIsAFailureThoughTheNextTryNeedsApproval(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	balancer := rig.Doc("LoadBalancer/lb", "subnet: n, listeners: [{port: 80}]")
	p.Apply(ground("10.0.0.0/24") + balancer)
	refuse(p, refusal{path: "/subnets", text: "/23"})
	grown := ground("10.0.0.0/23") + balancer
	requireRefused(t, p.Try(grown, p.Plan(grown).Approval).Last, "the old one was put back")
}

func TestARenameDoesNotHideWhyAPortWasPutBack(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	spec := bootable + ", floatingIP: true, ports: [{addresses: [{subnet: n, ip: 10.0.0.5}]"
	p.Apply(ground("10.0.0.0/24") + rig.Doc("Machine/web", spec+"}]"))
	refuse(p, refusal{path: "/os-interface", madeWith: "00:00:07"})
	result := p.Try(ground("10.0.0.0/24") + rig.Doc("Machine/www", spec+", macAddress: 'fa:16:3e:00:00:07'}]", "renamedFrom: web"))
	requireRefused(t, result.Last, "the old one was put back")
	require.Equal(t, planner.Ready, p.StatusOf(result.Last, "Server/www").State)
}
