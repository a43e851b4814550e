package clouds

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/test/rig"
)

// guestOfProvider returns a project that may use the admin's network "provider", whose subnet has that name too.
func guestOfProvider(t *testing.T, habits ...simulator.Habit) *rig.Project {
	p := rig.Simulated(t, habits...)
	status, reply := p.Sim.Do("admin", neutron.Name, http.MethodPost, "/networks", map[string]any{"network": map[string]any{"name": "provider", "shared": true}})
	require.Equal(t, http.StatusCreated, status)
	subnet := map[string]any{"name": "provider", "network_id": reply["network"].(map[string]any)["id"], "cidr": "192.0.2.0/24", "ip_version": 4}
	status, _ = p.Sim.Do("admin", neutron.Name, http.MethodPost, "/subnets", map[string]any{"subnet": subnet})
	require.Equal(t, http.StatusCreated, status)
	return p
}

func machineWithPort(port string) string {
	return rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, ports: [{"+port+"}]")
}

func TestAGuestsPortIsNotDeletedForAnAddressThatItMayNotAskFor(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]string{
		"by network": "network: {existing: provider}, addresses: [{ip: 192.0.2.2}]",
		"by subnet":  "addresses: [{subnet: {existing: provider}, ip: 192.0.2.2}]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := guestOfProvider(t)
			p.Apply(machineWithPort("network: {existing: provider}"))
			p.Apply(machineWithPort(place)) // the address that Neutron chose

			before := p.Writes()
			result := p.Try(machineWithPort(place + ", vnicType: macvtap"))
			assert.Contains(t, p.StatusOf(result.Last, "Port/m-0").Message, "only the owner of network provider set an ip in addresses")
			assert.Equal(t, before, p.Writes())

			p.Apply(machineWithPort("network: {existing: provider}, vnicType: macvtap"))
		})
	}
}

func TestAGuestsPortIsReplacedWithWhatTheCloudHasAllowedIt(t *testing.T) {
	t.Parallel()
	p := guestOfProvider(t, neutron.LetsGuestsChoose)
	port := "network: {existing: provider}, addresses: [{ip: 192.0.2.50}], macAddress: '02:00:00:00:00:01'"
	p.Apply(machineWithPort(port))
	port += ", allowedAddressPairs: [192.0.2.60]"
	old := p.ID(p.Apply(machineWithPort(port)), "Port/m-0")
	p.Idle(machineWithPort(port))

	result := p.Apply(machineWithPort(port + ", vnicType: macvtap"))
	assert.NotEqual(t, old, p.ID(result, "Port/m-0"))
	assert.Equal(t, []string{"192.0.2.50"}, portAddresses(p, "compute:nova"))
}

func TestAPortMovesToASharedNetworkOnlyIfTheCloudAllowsWhatItAsksFor(t *testing.T) {
	t.Parallel()
	p := guestOfProvider(t)
	old := p.ID(p.Apply(ground("10.0.0.0/24")+machineWithPort("subnet: n")), "Port/m-0")
	moved := ground("10.0.0.0/24") + machineWithPort("network: {existing: provider}, addresses: [{ip: 192.0.2.50}]")
	result := p.Try(moved)
	assert.Contains(t, p.StatusOf(result.Last, "Port/m-0").Message, "only the network's owner may set an ip in addresses")
	assert.Equal(t, old, p.ID(result, "Port/m-0"))
	assert.Equal(t, []string{"10.0.0.2"}, portAddresses(p, "compute:nova"))

	p.Sim.SetHabits(neutron.LetsGuestsChoose)
	p.Apply(moved)
	assert.Equal(t, []string{"192.0.2.50"}, portAddresses(p, "compute:nova"))
}

func TestAGuestDoesNotAskForWhatItGetsAnyway(t *testing.T) {
	t.Parallel()
	p := guestOfProvider(t)
	port := "network: {existing: provider}, portSecurityEnabled: true, allowedAddressPairs: []"
	p.Apply(machineWithPort(port))
	p.Apply(machineWithPort(port + ", vnicType: macvtap"))
}

func TestAPortWhoseAddressIsRefusedKeepsNoOtherFromBeingMade(t *testing.T) {
	t.Parallel()
	p := guestOfProvider(t)
	result := p.Try(rig.Doc("Port/fixed", "network: {existing: provider}, addresses: [{ip: 192.0.2.50}]") + rig.Doc("Port/any", "network: {existing: provider}"))
	assert.Equal(t, []string{"create Port/any"}, rig.Steps(result.Done))
	assert.Contains(t, p.StatusOf(result.Last, "Port/fixed").Message, "only the network's owner may set an ip")
}

func TestARefusalByPolicyNamesTheField(t *testing.T) {
	t.Parallel()
	p := guestOfProvider(t)
	p.Apply(rig.Doc("Port/p", "network: {existing: provider}"))
	for fields, words := range map[string]string{
		"addresses: [{ip: 192.0.2.50}]":     "may change addresses",
		"portSecurityEnabled: false":        "may change portSecurityEnabled",
		"allowedAddressPairs: [192.0.2.60]": "may change allowedAddressPairs",
		"bindingProfile: {a: b}":            "bindingProfile needs the role service",
	} {
		result := p.Try(rig.Doc("Port/p", "network: {existing: provider}, "+fields))
		assert.Contains(t, p.StatusOf(result.Last, "Port/p").Message, words)
	}
}

func TestAnAdminsPortWithABindingProfileIsReplacedOnlyWhereAdminsMaySetOne(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	text := func(vnicType string) string {
		return ground("10.0.0.0/24") + rig.Doc("Port/p", fmt.Sprintf("addresses: [{subnet: n, ip: 10.0.0.50}], bindingProfile: {a: b}, vnicType: %s", vnicType))
	}
	p.Apply(text("normal"))
	p.Apply(text("direct"))

	p.Sim.SetHabits(neutron.ProfileNeedsServiceRole)
	p.Sim.ExpireTokens() // extensions are read once for each token
	before := p.Writes()
	assert.Contains(t, p.StatusOf(p.Try(text("normal")).Last, "Port/p").Message, "only the role service set bindingProfile")
	assert.Equal(t, before, p.Writes())
}
