package neutron

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

const (
	// MetadataPort gives each network a port with the owner network:distributed, as OVN does. It takes the first free address of
	// each IPv4 subnet with DHCP, and of an IPv6 one once that is updated.
	MetadataPort core.Habit = "ovn has a metadata port on each network"

	// DHCPAgentPort gives a network with DHCP a port with the owner network:dhcp, as an agent does. It takes the first free address
	// of each subnet with DHCP.
	DHCPAgentPort core.Habit = "a dhcp agent has a port on each network"

	// KeepsGatewayOfRouter refuses to remove a subnet's gateway while a router has that address, as 2025.1 does. Zed refuses only
	// another address.
	KeepsGatewayOfRouter core.Habit = "neutron keeps the gateway that a router has"

	// KeepsAddressOfFloatingIP refuses to take from a port the address that its floating IP leads to, as 2025.1 does and Zed does not.
	KeepsAddressOfFloatingIP core.Habit = "neutron keeps the address that a floating IP leads to"

	// LetsGuestsChoose lets any project set a port's address, MAC address, port security and address pairs on a shared network,
	// as a cloud with a policy of its own may.
	LetsGuestsChoose core.Habit = "neutron lets guests choose on a shared network"

	// ProfileNeedsServiceRole refuses binding:profile to an admin, as the default policy does from 2024.1 on.
	ProfileNeedsServiceRole core.Habit = "binding:profile needs the service role"

	// IronicRewritesPorts makes every server a bare metal node. A port gets the vnic type baremetal and the node's MAC address when it is
	// bound, and an address of Neutron's when it is unbound.
	IronicRewritesPorts core.Habit = "ironic rewrites the ports that it binds"
)
