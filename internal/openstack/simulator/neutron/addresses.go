package neutron

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// autoAddressed says whether a subnet's ports get addresses made from their MACs.
func autoAddressed(subnet *core.Record) bool {
	return slices.ContainsFunc([]string{subnet.Str("ipv6_address_mode"), subnet.Str("ipv6_ra_mode")}, func(mode string) bool {
		return mode == "slaac" || mode == "dhcpv6-stateless"
	})
}

func eui64(subnet *core.Record, macText string) netip.Addr {
	mac, _ := net.ParseMAC(macText)
	bytes := attr.Prefix(subnet.Fields["cidr"]).Addr().As16()
	copy(bytes[8:], []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
	return netip.AddrFrom16(bytes)
}

func fixedIP(subnet *core.Record, a netip.Addr) object {
	return object{"subnet_id": subnet.ID, "ip_address": a.String()}
}

func addressesOutside(port *core.Record, subnetID string) []any {
	return slices.DeleteFunc(slices.Clone(attr.List(port.Fields["fixed_ips"])), func(ip any) bool { return attr.Obj(ip)["subnet_id"] == subnetID })
}

// allocation works out one port's addresses. They are taken only when the port is saved.
type allocation struct {
	service *Service
	port    *core.Record
	subnets []*core.Record
	chosen  []any
}

// allocate gives the addresses for a port: those asked for or, when asked is nil, one of each IP version.
func (s *Service) allocate(port *core.Record, asked any) []any {
	a := &allocation{s, port, s.Where("subnets", "network_id", port.Str("network_id")), []any{}}
	if asked == nil {
		for _, version := range []int{4, 6} {
			candidates := core.Filter(slices.Clone(a.subnets), func(subnet *core.Record) bool {
				return attr.Int(subnet.Fields["ip_version"]) == version && !autoAddressed(subnet)
			})
			if len(candidates) > 0 && !slices.ContainsFunc(candidates, a.takeAny) {
				a.exhausted()
			}
		}
	}
	for _, want := range attr.Objects(asked) {
		if attr.Has(want, "ip_address") {
			a.takeExact(a.subnetFor(want), attr.Addr(want["ip_address"]))
		}
	}
	for _, want := range attr.Objects(asked) {
		if !attr.Has(want, "ip_address") && !a.takeAny(a.subnetFor(want)) {
			a.exhausted()
		}
	}
	for _, subnet := range a.subnets {
		if autoAddressed(subnet) && !strings.HasPrefix(port.Str("device_owner"), "network:") {
			a.takeAny(subnet) // asked for or not
		}
	}
	slices.SortFunc(a.chosen, func(x, y any) int {
		return strings.Compare(attr.Str(attr.Obj(x)["ip_address"]), attr.Str(attr.Obj(y)["ip_address"]))
	})
	return a.chosen
}

func (a *allocation) exhausted() {
	core.Refuse(409, "IpAddressGenerationFailure", "No more IP addresses available on network %s.", a.port.Str("network_id"))
}

func (a *allocation) subnetFor(want object) *core.Record {
	for _, subnet := range a.subnets {
		if want["subnet_id"] == subnet.ID || !attr.Has(want, "subnet_id") && attr.Prefix(subnet.Fields["cidr"]).Contains(attr.Addr(want["ip_address"])) {
			return subnet
		}
	}
	switch {
	case !attr.Has(want, "subnet_id"):
		core.Refuse(400, "InvalidIpForNetwork", "IP address %v is not a valid IP for any of the subnets on the specified network.", want["ip_address"])
	case a.service.Get("subnets", want["subnet_id"]) == nil:
		core.Refuse(404, "SubnetNotFound", "Subnet %s could not be found.", want["subnet_id"])
	}
	invalidInput("Failed to create port on network %s, because fixed_ips included invalid subnet %s", a.port.Str("network_id"), want["subnet_id"])
	return nil
}

func (a *allocation) free(subnet *core.Record, address netip.Addr) bool {
	holder := a.service.First("ports", "address", subnet.ID+" "+address.String())
	return (holder == nil || holder == a.port) &&
		!slices.ContainsFunc(a.chosen, func(ip any) bool { return attr.Addr(attr.Obj(ip)["ip_address"]) == address })
}

func (a *allocation) takeExact(subnet *core.Record, address netip.Addr) {
	lowest, highest := usable(attr.Prefix(subnet.Fields["cidr"]))
	switch {
	case !between(address, lowest, highest):
		core.Refuse(400, "InvalidIpForSubnet", "IP address %s is not a valid IP for the specified subnet.", address)
	case autoAddressed(subnet) && address != eui64(subnet, a.port.Str("mac_address")):
		invalidInput("IPv6 address %s cannot be directly assigned to a port on subnet %s as the subnet is configured for automatic addresses", address, subnet.ID)
	case !a.free(subnet, address):
		core.Refuse(409, "IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", address, subnet.ID)
	}
	a.chosen = append(a.chosen, fixedIP(subnet, address))
}

// takeAny keeps an address that the port has in the subnet, else takes the next free one. The search goes on from where
// the last one ended, so that filling a subnet is linear, and a released address is not handed out again at once.
func (a *allocation) takeAny(subnet *core.Record) bool {
	take := func(address netip.Addr) bool {
		if !a.free(subnet, address) {
			return false
		}
		a.chosen = append(a.chosen, fixedIP(subnet, address))
		return true
	}
	if autoAddressed(subnet) {
		return take(eui64(subnet, a.port.Str("mac_address")))
	}
	for _, ip := range attr.Objects(a.port.Fields["fixed_ips"]) {
		if ip["subnet_id"] == subnet.ID && take(attr.Addr(ip["ip_address"])) {
			return true
		}
	}
	cursor := attr.Addr(subnet.Hidden["cursor"])
	for _, from := range []netip.Addr{cursor, {}} {
		for _, pool := range attr.Objects(subnet.Fields["allocation_pools"]) {
			address, end := attr.Addr(pool["start"]), attr.Addr(pool["end"])
			if address.Less(from) {
				address = from
			}
			for ; address.IsValid() && !end.Less(address); address = address.Next() {
				if take(address) {
					subnet.Hidden["cursor"] = address.Next().String()
					return true
				}
			}
		}
	}
	return false
}
