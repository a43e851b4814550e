package clouds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAPortThatIronicRewritesIsNeverReplacedForIt(t *testing.T) {
	t.Parallel()
	for _, fields := range []string{"vnicType: baremetal, macAddress: '0c:42:a1:ff:00:01'", "macAddress: '0c:42:a1:ff:00:01'", "vnicType: normal"} {
		t.Run(fields, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t, neutron.IronicRewritesPorts)
			port := ground("10.0.0.0/24") + rig.Doc("Port/p", "network: n, "+fields)
			server := func(image string) string { return rig.Doc("Server/s", "flavor: m1.tiny, ports: [p], image: "+image) }
			id := p.ID(p.Apply(port), "Port/p")

			assert.Equal(t, id, p.ID(p.Apply(port+server("debian-12")), "Port/p"))
			p.Idle(port + server("debian-12"))
			assert.Equal(t, id, p.ID(p.Approve(port+server("ubuntu-24.04")), "Port/p"))
			assert.Equal(t, id, p.ID(p.Apply(port), "Port/p"))
			p.LoseState()
			p.Idle(port)
		})
	}
}

func TestAPortStaysThroughEachStageOfADeployment(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground("10.0.0.0/24") + rig.Doc("Port/p", "network: n, vnicType: normal, macAddress: '02:00:00:00:00:01'") +
		rig.Doc("Server/s", "flavor: m1.tiny, ports: [p], image: debian-12")
	id := p.ID(p.Apply(text), "Port/p")

	p.Sim.Patch("ports", id, map[string]any{"mac_address": "0c:42:a1:00:00:01"})
	p.Idle(text)
	p.Sim.Patch("ports", id, map[string]any{"binding:vnic_type": "smart-nic"})
	p.Idle(text)
}

func TestAnotherMACOnAnOrdinaryPortThatNothingUsesIsDrift(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := ground("10.0.0.0/24") + rig.Doc("Port/p", "network: n, macAddress: '02:00:00:00:00:01'")
	p.Sim.Patch("ports", p.ID(p.Apply(text), "Port/p"), map[string]any{"mac_address": "02:00:00:00:00:02"})
	assert.Equal(t, []string{"replace Port/p"}, rig.Steps(p.Plan(text).Steps))
}

func TestGitCanChangeTheMACOfABareMetalPortOnlyWhileItIsUnbound(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, neutron.IronicRewritesPorts)
	port := func(mac string) string {
		return ground("10.0.0.0/24") + rig.Doc("Port/p", "network: n, vnicType: baremetal, macAddress: '02:00:00:00:00:"+mac+"'")
	}
	server := rig.Doc("Server/s", "flavor: m1.tiny, ports: [p], image: debian-12")
	first := p.ID(p.Apply(port("01")), "Port/p")
	second := p.ID(p.Apply(port("02")), "Port/p")
	assert.NotEqual(t, first, second)

	p.Apply(port("02") + server)
	assert.Equal(t, second, p.ID(p.Apply(port("03")+server), "Port/p"))
}

func TestExportLeavesOutTheMACOfHardware(t *testing.T) {
	t.Parallel()
	for vnicType, pinned := range map[string]bool{"baremetal": false, "smart-nic": false, "direct-physical": false, "direct": true} {
		p := rig.Simulated(t)
		network := p.Make(client.Network, "networks", "network", map[string]any{"name": "n"})
		p.Make(client.Network, "ports", "port", map[string]any{"name": "p", "network_id": network, "binding:vnic_type": vnicType, "mac_address": "0c:42:a1:00:00:01"})
		result, err := export.Project(t.Context(), p.Observer, export.Options{})
		require.NoError(t, err)
		var text string
		for _, file := range result.Files {
			text += string(file)
		}
		assert.Contains(t, text, "vnicType: "+vnicType)
		if pinned {
			assert.Contains(t, text, "0c:42:a1:00:00:01")
		} else {
			assert.NotContains(t, text, "macAddress")
		}
	}
}
