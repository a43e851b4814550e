package compose

import (
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// completeInterfaces gives each RouterInterface that names a port the subnet of that port. Routes, floating IPs and clusters
// then find it like any other.
func (x *expansion) completeInterfaces() {
	for _, r := range x.resources {
		link, ok := r.Spec.(*neutron.RouterInterface)
		if !ok || r.Existing != nil || link.Port == nil || x.faulty[r.Key] {
			continue
		}
		key := named(r, "Port", link.Port)
		port := specOf[neutron.Port](x, key)
		switch {
		case link.Port.Existing != nil || port == nil && x.byKey[key] != nil:
			x.fail(r, "spec.port", "Neutron deletes a router's port along with the interface, so it cannot be one that is only looked up; "+
				"write a Port for it, with policy.adopt")
		case !link.Subnet.IsZero(), port == nil: // binding tells of a port that is not defined
		default:
			subnets := x.subnetsOf(r, port)
			if len(subnets) != 1 {
				x.fail(r, "spec.port", "cannot tell which one subnet port %s is on; give it a single entry in addresses, with a subnet", link.Port)
				continue
			}
			link.Subnet = subnets[0]
		}
	}
}

// subnetsOf returns the subnets that a port names or, if it names none, those that the manifests give its network.
func (x *expansion) subnetsOf(r *resource.Resource, port *neutron.Port) (subnets []resource.Ref) {
	for _, address := range port.Addresses {
		if address.Subnet != nil {
			subnets = append(subnets, *address.Subnet)
		}
	}
	network := named(r, "Network", &port.Network)
	if len(subnets) > 0 || network.IsZero() {
		return subnets
	}
	for _, other := range x.resources {
		if subnet, ok := other.Spec.(*neutron.Subnet); ok && other.Existing == nil && named(other, "Network", &subnet.Network) == network {
			subnets = append(subnets, resource.Ref{Name: other.Key.Name})
		}
	}
	return subnets
}
