package clouds

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/test/rig"
)

// withServicePorts runs a test on each sort of cloud whose own port takes a subnet's first address. It gives that port's name.
func withServicePorts(t *testing.T, test func(t *testing.T, p *rig.Project, name string)) {
	for habit, name := range map[simulator.Habit]string{neutron.MetadataPort: "OVN's metadata port", neutron.DHCPAgentPort: "a DHCP agent's port"} {
		t.Run(string(habit), func(t *testing.T) {
			t.Parallel()
			test(t, rig.Simulated(t, habit), name)
		})
	}
}

// portAddresses returns the addresses of the project's ports with a device owner, which is empty for a port that nothing uses.
func portAddresses(p *rig.Project, owner string) (addresses []string) {
	for _, entry := range p.ByHand(client.Network, http.MethodGet, "ports", nil)["ports"].([]any) {
		port := entry.(map[string]any)
		for _, address := range port["fixed_ips"].([]any) {
			if port["device_owner"] == owner {
				addresses = append(addresses, fmt.Sprint(address.(map[string]any)["ip_address"]))
			}
		}
	}
	return addresses
}

func TestAServicePortStopsNoReplacementAndNoDelete(t *testing.T) {
	t.Parallel()
	withServicePorts(t, func(t *testing.T, p *rig.Project, _ string) {
		port := rig.Doc("Port/p", "addresses: [{subnet: n}]")
		p.Apply(ground("10.0.0.0/24") + port)
		assert.Equal(t, []string{"10.0.0.3"}, portAddresses(p, ""))

		p.Apply(ground("10.1.0.0/24") + port)
		assert.Equal(t, []string{"10.1.0.3"}, portAddresses(p, ""))

		moved := rig.Doc("Network/other", "") + rig.Doc("Subnet/n", "network: other, cidr: 10.1.0.0/24") +
			rig.Doc("Port/p", "network: other")
		p.Apply(moved)
		p.Idle(moved)
		p.Destroy()
		assert.Empty(t, p.Sim.Objects(p.Name, "ports"))
		assert.Empty(t, p.Census())
	})
}

func TestExportLeavesOutAServicePort(t *testing.T) {
	t.Parallel()
	withServicePorts(t, func(t *testing.T, p *rig.Project, _ string) {
		network := p.Make(client.Network, "networks", "network", map[string]any{"name": "n"})
		p.Make(client.Network, "subnets", "subnet", map[string]any{"network_id": network, "cidr": "10.0.0.0/24", "ip_version": 4})
		require.Len(t, p.Sim.Objects(p.Name, "ports"), 1)

		result, err := export.Project(t.Context(), p.Observer, export.Options{})
		require.NoError(t, err)
		var text string
		for _, file := range result.Files {
			text += string(file)
		}
		assert.Contains(t, text, "kind: Subnet")
		assert.NotContains(t, text, "kind: Port")
	})
}

func TestWhatAsksForAServicePortsAddressIsToldSo(t *testing.T) {
	t.Parallel()
	withServicePorts(t, func(t *testing.T, p *rig.Project, name string) {
		for key, manifest := range map[string]string{
			"Port/p":         rig.Doc("Port/p", "network: n, addresses: [{ip: 10.0.0.2}]"),
			"Port/m-0":       rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, ports: [{addresses: [{subnet: n, ip: 10.0.0.2}]}]"),
			"LoadBalancer/l": rig.Doc("LoadBalancer/l", "subnet: n, vipAddress: 10.0.0.2"),
		} {
			message := p.StatusOf(p.Try(ground("10.0.0.0/24")+manifest).Last, key).Message
			assert.Contains(t, message, "taken by "+name, key)
			assert.Contains(t, message, "outside the subnet's allocationPools", key)
			p.Destroy()
		}
	})
}

func TestAPortThatAsksForTheRoutersAddressIsToldSo(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	router := p.ID(p.Apply(ground("10.0.0.0/24")), "Router/r")
	plan := p.Plan(ground("10.0.0.0/24") + rig.Doc("Port/p", "network: n, addresses: [{ip: 10.0.0.1}]"))
	assert.Contains(t, p.StatusOf(plan, "Port/p").Message, "taken by the interface of router "+router)
}

func TestNothingGivesUpItsAddressForOneThatAServicePortWillTake(t *testing.T) {
	t.Parallel()
	withServicePorts(t, func(t *testing.T, p *rig.Project, name string) {
		for key, manifest := range map[string]string{
			"Port/named":     rig.Doc("Port/named", "addresses: [{subnet: n, ip: %s}]"),
			"Port/plain":     rig.Doc("Port/plain", "network: n, addresses: [{ip: %s}]"),
			"LoadBalancer/l": rig.Doc("LoadBalancer/l", "subnet: n, vipAddress: %s", "replace: allow"),
		} {
			p.Apply(ground("10.0.0.0/24") + fmt.Sprintf(manifest, "10.0.0.50"))
			result := p.Try(ground("10.1.0.0/24") + fmt.Sprintf(manifest, "10.1.0.2"))
			assert.Empty(t, rig.Steps(result.Done), key)
			assert.Contains(t, p.StatusOf(result.Last, key).Message, "10.1.0.2 will go to "+name)

			p.Apply(ground("10.1.0.0/24") + fmt.Sprintf(manifest, "10.1.0.3"))
			p.Destroy()
		}
	})
}

func TestTheFirstAddressIsFreeWhereNoServicePortTakesIt(t *testing.T) {
	t.Parallel()
	port := rig.Doc("Port/p", "addresses: [{subnet: n, ip: %s}]")
	for subnet, habits := range map[string][]simulator.Habit{
		"10.1.0.0/24":                    nil,
		"10.1.0.0/24, enableDHCP: false": {neutron.MetadataPort},
		"10.1.0.0/24, allocationPools: [{start: 10.1.0.100, end: 10.1.0.200}]": {neutron.MetadataPort},
	} {
		p := rig.Simulated(t, habits...)
		p.Apply(ground("10.0.0.0/24") + fmt.Sprintf(port, "10.0.0.50"))
		p.Apply(ground(subnet) + fmt.Sprintf(port, "10.1.0.2"))
		assert.Equal(t, []string{"10.1.0.2"}, portAddresses(p, ""), subnet)
	}
}
