package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// The device owners of the ports that serve a network's guests.
const (
	metadataOwner = "network:distributed"
	dhcpOwner     = "network:dhcp"
)

// servesNetwork reports whether a port with this owner goes with its network, and gives up its address when a subnet goes.
func servesNetwork(owner any) bool { return owner == metadataOwner || owner == dhcpOwner }

// servicePort gives the network's port with that owner, and makes it if there is none.
func (s *Service) servicePort(network *core.Record, owner string) *core.Record {
	for _, port := range s.Where("ports", "network_id", network.ID) {
		if port.Fields["device_owner"] == owner {
			return port
		}
	}
	device := "dhcp-" + network.ID
	if owner == metadataOwner {
		device = "ovnmeta-" + network.ID
	}
	in := object{"network_id": network.ID, "device_owner": owner, "device_id": device, "fixed_ips": []any{}}
	port := s.draft("ports", network.Project, portFields().WithDefaults(in))
	s.createPort(&core.Call{Caller: s.Admin}, port, in)
	return port.Save()
}

// serveNetwork makes the ports that a new network has before its first subnet.
func (s *Service) serveNetwork(network *core.Record) {
	if s.Has(MetadataPort) {
		s.servicePort(network, metadataOwner)
	}
}

// serveNewSubnet is serveSubnet for one that has just been made, which OVN passes over if it is of IPv6.
func (s *Service) serveNewSubnet(subnet *core.Record) {
	if s.Has(DHCPAgentPort) || attr.Int(subnet.Fields["ip_version"]) == 4 {
		s.serveSubnet(subnet)
	}
}

// serveSubnet gives the network's service ports an address in a subnet with DHCP, and takes it from them in one without.
func (s *Service) serveSubnet(subnet *core.Record) {
	network := s.Get("networks", subnet.Fields["network_id"])
	if s.Has(MetadataPort) {
		s.followDHCP(s.servicePort(network, metadataOwner), subnet)
	}
	if s.Has(DHCPAgentPort) {
		s.followDHCP(s.servicePort(network, dhcpOwner), subnet)
	}
}

func (s *Service) followDHCP(port, subnet *core.Record) {
	addresses := addressesOutside(port, subnet.ID)
	if subnet.Fields["enable_dhcp"] == true {
		delete(subnet.Hidden, "cursor") // the search starts at the first pool's first address
		a := &allocation{service: s, port: port}
		a.takeAny(subnet)
		addresses = slices.Concat(addresses, a.chosen)
	}
	port.Set(object{"fixed_ips": addresses})
}
