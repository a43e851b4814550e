package compose

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// forwardingToPorts returns a resource's spec. If that is a floating IP's, each forwarding to a machine has the machine's port in it.
// The resource keeps its own spec, whose digest would otherwise change with the machine's ports.
func (x *expansion) forwardingToPorts(r *resource.Resource) any {
	spec, ok := r.Spec.(*neutron.FloatingIP)
	if !ok || len(spec.PortForwardings) == 0 {
		return r.Spec
	}
	spec = resource.Clone(spec)
	for i, entry := range spec.PortForwardings {
		if entry.Machine == nil {
			continue
		}
		server := specOf[nova.Server](x, entry.Machine.Key.Sibling("Server", entry.Machine.Key.Name))
		if server == nil {
			continue // the machine has an error of its own
		}
		var ports []*resource.Resource
		for _, attached := range server.Ports {
			if port := x.byKey[attached.Port.Key]; port != nil {
				ports = append(ports, port)
			}
		}
		if len(ports) > 0 {
			spec.PortForwardings[i].Port = new(x.routedPort(r, ports, spec).Ref())
		}
	}
	return spec
}

// checkForwardings refuses what Neutron would: a forwarding to a port that has a floating IP of its own, and two to the same place.
func (x *expansion) checkForwardings() {
	associated := map[resource.Key]*resource.Resource{}
	for _, r := range x.resources {
		if link, ok := r.Spec.(*neutron.FloatingIPAssociation); ok && link.Port != nil && !link.Port.Key.IsZero() {
			associated[link.Port.Key] = r
		}
	}
	earlier := map[string][]*neutron.PortForwarding{}
	for _, r := range x.resources {
		f, ok := r.Spec.(*neutron.PortForwarding)
		if !ok {
			continue
		}
		if own := associated[f.Port.Key]; own != nil {
			x.failField(r, "port", "port %s has a floating IP from %s, and Neutron forwards to no such port; remove one of the two", f.Port, x.place(own))
		}
		target := fmt.Sprintln(r.Key.Cloud, f.Port, f.Protocol, f.FixedIP)
		for _, other := range earlier[target] {
			if f.SharesInternalPort(other) {
				x.failField(r, "internalPort", "the %s leads there too, and Neutron takes only one; remove one of the two", x.kinds["PortForwarding"].Summary(other))
			}
		}
		earlier[target] = append(earlier[target], f)
	}
}
