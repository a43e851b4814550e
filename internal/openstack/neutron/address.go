package neutron

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// FollowsSubnets links to the subnets of a network, which gives no address before it has one. The network may be nil.
func FollowsSubnets(network *resource.Ref) []resource.Link {
	if network == nil {
		return nil
	}
	return []resource.Link{resource.Follows("subnet", *network)}
}

// HoldsAddress is the claim of whatever has an address on a network.
func HoldsAddress(ip string, network resource.Ref) resource.Link {
	return resource.Holds("address", resource.Literal(ip), network)
}

// only is the range of one address. It is not valid if the text is no address.
func only(text string) netip.Prefix {
	ip := rest.IP(text)
	return netip.PrefixFrom(ip, ip.BitLen())
}

// CheckPlace refuses an address, which may be left out, in a subnet that is not on the network or does not have it.
func CheckPlace(network, subnet *resource.Ref, ip string) error {
	switch spec := resource.SpecOf[Subnet](subnet); {
	case spec == nil || spec.CIDR == "":
	case !spec.isOn(network):
		return fmt.Errorf("subnet %s is not on %s", subnet, networkWords(network))
	case ip != "" && !spec.usable(rest.IP(ip)):
		return fmt.Errorf("%s is not a host address in subnet %s (%s)", ip, subnet, spec.CIDR)
	}
	return nil
}

// isOn reports whether the subnet is on a network, which may be left out, or yet to be made.
func (s *Subnet) isOn(network *resource.Ref) bool {
	return network == nil || network.IsZero() || s.Network.ID == network.ID && (network.ID != "" || s.Network.Key == network.Key)
}

// CheckSubnetExists makes a step wait if it asks for an address that its object lacks, and that no subnet of the network has,
// in Git or in the cloud. With no ip, any subnet will do.
func CheckSubnetExists(view resource.View, o *resource.Object, network *resource.Ref, ip string) error {
	on, err := view.Target("Network", network)
	if err != nil || on == nil && network.Key.IsZero() {
		return nil // the planner tells what is wrong with the reference
	}
	has := func(a resource.Address) bool { return on != nil && a.Network == on.ID && (ip == "" || a.IP == ip) }
	if slices.ContainsFunc(o.Addresses, has) {
		return nil
	}
	fits := func(spec any) bool {
		subnet := spec.(*Subnet)
		its, _ := view.Target("Network", &subnet.Network)
		same := on != nil && its == on || !network.Key.IsZero() && subnet.Network.Key == network.Key
		return same && (ip == "" || subnet.CIDR == "" || subnet.usable(rest.IP(ip)))
	}
	if on != nil && network.String() == on.ID { // an update's spec has only the ID
		network = &resource.Ref{Name: cmp.Or(on.Name, on.ID), Key: network.Key}
	}
	observed, err := view.All("Subnet")
	switch {
	case err != nil:
		return resource.Errorf(resource.Waiting, "%s", err.Error())
	case slices.ContainsFunc(observed, func(o *resource.Object) bool { return fits(o.Spec) }):
		return nil
	case slices.ContainsFunc(view.Resources("Subnet"), func(r *resource.Resource) bool { return fits(r.Spec) }):
		return nil
	case ip == "":
		return resource.Errorf(resource.Waiting, "network %s has no subnet to take an address from; add one", network)
	}
	return resource.Errorf(resource.Waiting, "no subnet of network %s has the address %s; add one, or choose another address", network, ip)
}

// fixedAddresses reads a list of addresses with their subnets, from the attributes of what is on a network.
func fixedAddresses(a rest.Attributes, name string) (addresses []resource.Address) {
	for _, entry := range rest.Get[[]rest.Attributes](a, name) {
		addresses = append(addresses, resource.Address{IP: entry.Text("ip_address"), Subnet: entry.Text("subnet_id"), Network: a.Text("network_id")})
	}
	return addresses
}
