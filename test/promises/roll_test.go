package promises

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAGroupMovesToTheNetworkOfItsNewBalancer(t *testing.T) {
	p := rig.Simulated(t)
	text := func(subnet string) string {
		return ground + rig.Doc("Network/o", "") + rig.Doc("Subnet/o", "network: o, cidr: 10.9.0.0/24") +
			rig.Doc("MachineGroup/m", "replicas: 2, template: {flavor: m1.tiny, image: debian-12, subnet: "+subnet+"}")
	}
	p.Apply(text("n"))
	p.Apply(text("o") + rig.Doc("LoadBalancer/l", "subnet: o, listeners: [{port: 80, members: [{machineGroup: m}]}]"))
	require.Len(t, ids(p, "members"), 2)
}

func TestARollWaitsUntilTheNewMachineIsAsOldAsMinReady(t *testing.T) {
	p := rig.Simulated(t)
	text := func(image string) string {
		return ground + rig.Doc("MachineGroup/m", "replicas: 2, minReady: 1h, template: {flavor: m1.tiny, subnet: n, image: "+image+"}")
	}
	age := func() {
		for _, id := range ids(p, "servers") {
			p.Sim.Patch("servers", id, object{"created": "2001-01-01T00:00:00Z"})
		}
	}
	p.Apply(text("debian-12"))
	age()
	result := p.Try(text("ubuntu-24.04"))
	require.Equal(t, []string{"replace Server/m-0"}, rig.Steps(result.Done))
	require.Contains(t, p.StatusOf(result.Last, "Server/m-1").Message, "younger than minReady")
	age()
	p.Apply(text("ubuntu-24.04"))
}

func TestAServerThatIsStillBeingBuiltGoesBeforeAnotherTakesItsPort(t *testing.T) {
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{BootTime: time.Hour}})
	text := func(image string) string {
		return ground + rig.Doc("MachineGroup/m", "replicas: 1, template: {flavor: m1.tiny, subnet: n, image: "+image+"}")
	}
	p.Apply(ground)
	require.True(t, p.Kill(text("ubuntu-24.04"), "", 2, true))
	require.Len(t, ids(p, "servers"), 1)
	var verbs []planner.Verb
	for _, op := range p.Plan(text("debian-12")).Ops {
		if op.Kind.Name == "Server" {
			verbs = append(verbs, op.Verb)
		}
	}
	require.Equal(t, []planner.Verb{planner.OpDelete, planner.OpCreate}, verbs)
}
