package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

func portAttributes() []resource.Attribute {
	addresses := []string{"addresses"}
	return []resource.Attribute{
		{Name: "address", Doc: "Its first IPv4 address, else its first IPv6 one.", Example: resource.ExampleAddress, Fields: addresses, Read: readPortAddress},
		{Name: "addresses", Doc: "All its addresses, in the order of its spec.", Example: []any{resource.ExampleAddress}, Fields: addresses,
			Read: func(of resource.Subject) (any, error) { return resource.AddressList(orderedAddresses(of)), nil }},
		FloatingIPAttribute(func(of resource.Subject) ([]string, error) { return []string{of.Object.ID}, nil }),
		{Name: "macAddress", Doc: "Its MAC address.", Example: "fa:16:3e:00:00:01", Read: func(of resource.Subject) (any, error) {
			return resource.Stated(of.Object.Spec.(*Port).MACAddress), nil
		}},
	}
}

// readPortAddress knows an address that the spec states before the port has it.
func readPortAddress(of resource.Subject) (any, error) {
	want, _ := of.Want.(*Port)
	toCome := of.Object.State == resource.Busy && len(of.Object.Addresses) == 0
	if toCome && want != nil && len(want.Addresses) > 0 && rest.IP(want.Addresses[0].IP).Is4() {
		return want.Addresses[0].IP, nil
	}
	return resource.MainAddress(orderedAddresses(of)), nil
}

// orderedAddresses returns a port's addresses in the order in which its spec asks for them, and then the others. Neutron's own
// order differs between a create and a listing.
func orderedAddresses(of resource.Subject) []resource.Address {
	left := resource.SortedAddresses(of.Object)
	want, _ := of.Want.(*Port)
	if want == nil {
		return left
	}
	var ordered []resource.Address
	for _, entry := range want.Addresses {
		i := slices.IndexFunc(left, func(a resource.Address) bool {
			stated := slices.ContainsFunc(want.Addresses, func(other PortAddress) bool { return other.IP == a.IP })
			return a.IP == entry.IP || entry.IP == "" && !stated && entry.Subnet != nil && a.Subnet == entry.Subnet.ID
		})
		if i >= 0 {
			ordered = append(ordered, left[i])
			left = slices.Delete(left, i, i+1)
		}
	}
	return append(ordered, left...)
}

// FloatingIPAttribute is the floating IP on the first of an object's ports that has one. It is read so only for a lookup:
// otherwise the manifests say which it is.
func FloatingIPAttribute(portIDs func(resource.Subject) ([]string, error)) resource.Attribute {
	read := func(of resource.Subject) (any, error) {
		ports, err := portIDs(of)
		if err != nil {
			return nil, err
		}
		all, err := of.View.All("FloatingIP")
		for _, port := range ports {
			if i := slices.IndexFunc(all, func(o *resource.Object) bool { return port != "" && PortOfAddress(o) == port }); i >= 0 {
				return all[i].Name, nil
			}
		}
		return nil, err
	}
	return resource.Attribute{Name: "floatingIP", Doc: "The floating IP that leads to it.", Example: "203.0.113.10", Read: read}
}

func floatingIPAttributes() []resource.Attribute {
	return []resource.Attribute{{Name: "address", Doc: "The address.", Example: "203.0.113.10", Read: func(of resource.Subject) (any, error) {
		return resource.Stated(of.Object.Spec.(*FloatingIP).FloatingIP), nil
	}}}
}

func subnetAttributes() []resource.Attribute {
	return []resource.Attribute{
		{Name: "cidr", Doc: "Its range, also one that a pool gave it.", Example: "10.0.0.0/8", Read: func(of resource.Subject) (any, error) {
			return resource.Stated(of.Object.Spec.(*Subnet).CIDR), nil
		}},
		{Name: "gateway", Doc: "The address of its gateway.", Example: "10.0.0.1", Fields: []string{"gateway"}, Read: func(of resource.Subject) (any, error) {
			if gateway := of.Object.Spec.(*Subnet).Gateway; gateway != noGateway {
				return resource.Stated(gateway), nil
			}
			return nil, nil
		}},
	}
}

func routerAttributes() []resource.Attribute {
	return []resource.Attribute{{
		Name: "externalAddress", Doc: "Its address on the external network.", Example: "203.0.113.1",
		Fields: []string{"externalNetwork", "externalAddresses"}, Read: resource.ReadMainAddress,
	}}
}
