package neutron

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// unstatedForwardings returns the forwardings in a floating IP's attributes, as the setting that is reported while no manifest lists any.
func unstatedForwardings(address rest.Attributes) []resource.Setting {
	var entries resource.SettingEntries
	for _, a := range rest.Get[[]rest.Attributes](address, "port_forwardings") {
		o := forwardingObject(address.Text("id"), "", a)
		f := o.Spec.(*PortForwarding)
		text := fmt.Sprintf("forwarding of %s %s to %s on %s", f.Protocol, f.ExternalPort, f.InternalPort, f.FixedIP)
		if len(a.InUse("external_port")) == 0 { // Neutron leaves a range out here
			text = fmt.Sprintf("forwarding of a range of %s ports to %s", f.Protocol, f.FixedIP)
		}
		entries = append(entries, resource.SettingEntry{Kind: "PortForwarding", ID: o.ID, Text: text, RestsOn: f.Port.ID, Survives: f.survives})
	}
	if len(entries) == 0 {
		return nil
	}
	return []resource.Setting{{Field: "portForwardings", Value: entries}}
}

// survives reports whether a port with that spec keeps the address that the forwarding leads to. An entry with only a subnet keeps
// what the port has there.
func (f *PortForwarding) survives(port any) bool {
	return slices.ContainsFunc(port.(*Port).Addresses, func(a PortAddress) bool {
		subnet := resource.SpecOf[Subnet](a.Subnet)
		return a.IP == f.FixedIP || a.IP == "" && subnet != nil && a.Subnet.ID != "" && subnet.prefix().Contains(rest.IP(f.FixedIP))
	})
}
