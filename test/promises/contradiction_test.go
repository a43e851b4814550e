package promises

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAdoptingASecondObjectUnderOneNameTouchesNeitherAndHoldsEveryDeletion(t *testing.T) {
	p := rig.Simulated(t)
	export := func(name, rules string) (text, network string) {
		network = p.Make(client.Network, "networks", "network", object{"name": name})
		group := p.Make(client.Network, "security-groups", "security_group", object{"name": name})
		return rig.Doc("Network/main", "name: "+name, "adopt: "+network) + rig.Doc("SecurityGroup/web", "name: "+name+rules, "adopt: "+group), network
	}
	first, had := export("a", ", rules: [{protocol: tcp, ports: 22, remoteIPPrefix: 10.0.0.0/8}]")
	second, named := export("b", "")
	first += rig.Doc("Subnet/a", "network: main, cidr: 10.0.0.0/24") + rig.Doc("Machine/a", tiny+", subnet: a") + rig.Doc("Network/spare", "")
	p.Apply(first)

	var plan *planner.Plan
	require.Empty(t, writes(p, func() { plan = p.Try(second).Last }))
	s := p.StatusOf(plan, "Network/main")
	require.Equal(t, planner.Failed, s.State)
	require.Contains(t, s.Message, "it is already "+had+", but policy.adopt names "+named)
	require.Equal(t, planner.Failed, p.StatusOf(plan, "SecurityGroup/web").State)
	require.Subset(t, rig.Steps(plan.Held), []string{"delete Server/a", "delete Network/spare"})
	require.Contains(t, p.StatusOf(plan, "Network/spare").Message, "adopts another object than the one it has")
	p.Idle(first)
}

func TestAPartThatAdoptsAnotherOfTheOwnersObjectsLosesNeitherOnApproval(t *testing.T) {
	p := rig.Simulated(t)
	machine := func(adopt string) string {
		return ground + rig.Doc("Machine/m", tiny+", subnet: n, volumes: [{name: data, size: 1"+adopt+"}]")
	}
	other := p.ID(p.Apply(machine("")+rig.Doc("Volume/other", "size: 1")), "Volume/other")
	p.Guards.ApproveAll = true
	var plan *planner.Plan
	require.Empty(t, writes(p, func() { plan = p.Try(machine(", adopt: " + other)).Last }))
	require.Contains(t, p.StatusOf(plan, "Volume/m-data").Message, "but policy.adopt names "+other)
}

func TestAnAdoptedObjectIsReplacedWithItsOldIDStillInTheManifest(t *testing.T) {
	for _, onDelete := range []string{"delete", "keep"} {
		t.Run(onDelete, func(t *testing.T) {
			p := rig.Simulated(t)
			network := p.Make(client.Network, "networks", "network", object{"name": "n"})
			subnet := p.Make(client.Network, "subnets", "subnet", object{"name": "s", "network_id": network, "cidr": "10.1.0.0/24", "ip_version": 4})
			text := func(cidr string) string {
				return rig.Doc("Subnet/s", "network: {existing: n}, cidr: "+cidr, "adopt: "+subnet+", onDelete: "+onDelete)
			}
			p.Apply(text("10.1.0.0/24"))
			p.Guards.ApproveAll = true
			require.NotEqual(t, subnet, p.ID(p.Apply(text("10.2.0.0/24")), "Subnet/s"))
			p.Idle(text("10.2.0.0/24"))
		})
	}
}

func TestAnAdoptedObjectBesideItsSuccessorIsNoContradiction(t *testing.T) {
	p := rig.Simulated(t)
	old := p.Make(client.Network, "networks", "network", object{"name": "n"})
	text := rig.Doc("Network/n", "", "adopt: "+old)
	p.Apply(text)
	marker := p.Sim.Objects(p.Name, "networks")[0]["description"]
	p.Sim.Patch("networks", old, object{"description": ""})
	successor := p.Make(client.Network, "networks", "network", object{"name": "n", "description": marker})
	p.Apply(rig.Doc("Network/n", ""))
	p.Sim.Patch("networks", old, object{"description": marker})
	require.Equal(t, successor, p.ID(p.Apply(text), "Network/n"))
}
