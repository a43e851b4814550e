package simulator

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// autoAddressed says whether a subnet's ports get addresses made from their MACs.
func autoAddressed(subnet *record) bool {
	return slices.ContainsFunc([]string{subnet.str("ipv6_address_mode"), subnet.str("ipv6_ra_mode")}, func(mode string) bool {
		return mode == "slaac" || mode == "dhcpv6-stateless"
	})
}

func eui64(subnet *record, macText string) netip.Addr {
	mac, _ := net.ParseMAC(macText)
	bytes := prefix(subnet.f["cidr"]).Addr().As16()
	copy(bytes[8:], []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
	return netip.AddrFrom16(bytes)
}

func fixedIP(subnet *record, a netip.Addr) object {
	return object{"subnet_id": subnet.id, "ip_address": a.String()}
}

func addressesOutside(port *record, subnetID string) []any {
	return slices.DeleteFunc(slices.Clone(list(port.f["fixed_ips"])), func(ip any) bool { return obj(ip)["subnet_id"] == subnetID })
}

// hasFixedIP applies filters such as subnet_id=ID.
func hasFixedIP(port *record, filters []string) bool {
	return slices.ContainsFunc(objects(port.f["fixed_ips"]), func(ip object) bool {
		return !slices.ContainsFunc(filters, func(filter string) bool {
			name, value, _ := strings.Cut(filter, "=")
			return ip[name] != value
		})
	})
}

// allocation works out one port's addresses. They are taken only when the port is saved.
type allocation struct {
	cloud   *Cloud
	port    *record
	subnets []*record
	chosen  []any
}

// allocate gives the addresses for a port: those asked for or, when asked is nil, one of each IP version.
func (c *Cloud) allocate(port *record, asked any) []any {
	a := &allocation{c, port, c.where("subnets", "network_id", port.str("network_id")), []any{}}
	if asked == nil {
		for _, version := range []int{4, 6} {
			candidates := keep(slices.Clone(a.subnets), func(s *record) bool { return num(s.f["ip_version"]) == version && !autoAddressed(s) })
			if len(candidates) > 0 && !slices.ContainsFunc(candidates, a.takeAny) {
				a.exhausted()
			}
		}
	}
	for _, want := range objects(asked) {
		if has(want, "ip_address") {
			a.takeExact(a.subnetFor(want), addr(want["ip_address"]))
		}
	}
	for _, want := range objects(asked) {
		if !has(want, "ip_address") && !a.takeAny(a.subnetFor(want)) {
			a.exhausted()
		}
	}
	for _, subnet := range a.subnets {
		if autoAddressed(subnet) && !strings.HasPrefix(port.str("device_owner"), "network:") {
			a.takeAny(subnet) // asked for or not
		}
	}
	slices.SortFunc(a.chosen, func(x, y any) int { return strings.Compare(str(obj(x)["ip_address"]), str(obj(y)["ip_address"])) })
	return a.chosen
}

func (a *allocation) exhausted() {
	refuse(409, "IpAddressGenerationFailure", "No more IP addresses available on network %s.", a.port.str("network_id"))
}

func (a *allocation) subnetFor(want object) *record {
	for _, subnet := range a.subnets {
		if want["subnet_id"] == subnet.id || !has(want, "subnet_id") && prefix(subnet.f["cidr"]).Contains(addr(want["ip_address"])) {
			return subnet
		}
	}
	switch {
	case !has(want, "subnet_id"):
		refuse(400, "InvalidIpForNetwork", "IP address %v is not a valid IP for any of the subnets on the specified network.", want["ip_address"])
	case a.cloud.get("subnets", want["subnet_id"]) == nil:
		refuse(404, "SubnetNotFound", "Subnet %s could not be found.", want["subnet_id"])
	}
	invalidInput("Failed to create port on network %s, because fixed_ips included invalid subnet %s", a.port.str("network_id"), want["subnet_id"])
	return nil
}

func (a *allocation) free(subnet *record, address netip.Addr) bool {
	holder := a.cloud.first("ports", "address", subnet.id+" "+address.String())
	return (holder == nil || holder == a.port) &&
		!slices.ContainsFunc(a.chosen, func(ip any) bool { return addr(obj(ip)["ip_address"]) == address })
}

func (a *allocation) takeExact(subnet *record, address netip.Addr) {
	lowest, highest := usable(prefix(subnet.f["cidr"]))
	switch {
	case !between(address, lowest, highest):
		refuse(400, "InvalidIpForSubnet", "IP address %s is not a valid IP for the specified subnet.", address)
	case autoAddressed(subnet) && address != eui64(subnet, a.port.str("mac_address")):
		invalidInput("IPv6 address %s cannot be directly assigned to a port on subnet %s as the subnet is configured for automatic addresses", address, subnet.id)
	case !a.free(subnet, address):
		refuse(409, "IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", address, subnet.id)
	}
	a.chosen = append(a.chosen, fixedIP(subnet, address))
}

// takeAny keeps an address that the port has in the subnet, else takes the next free one. The search goes on from where
// the last one ended, so that filling a subnet is linear, and a released address is not handed out again at once.
func (a *allocation) takeAny(subnet *record) bool {
	take := func(address netip.Addr) bool {
		if !a.free(subnet, address) {
			return false
		}
		a.chosen = append(a.chosen, fixedIP(subnet, address))
		return true
	}
	if autoAddressed(subnet) {
		return take(eui64(subnet, a.port.str("mac_address")))
	}
	for _, ip := range objects(a.port.f["fixed_ips"]) {
		if ip["subnet_id"] == subnet.id && take(addr(ip["ip_address"])) {
			return true
		}
	}
	cursor, _ := subnet.private["cursor"].(netip.Addr)
	for _, from := range []netip.Addr{cursor, {}} {
		for _, pool := range objects(subnet.f["allocation_pools"]) {
			address, end := addr(pool["start"]), addr(pool["end"])
			if address.Less(from) {
				address = from
			}
			for ; address.IsValid() && !end.Less(address); address = address.Next() {
				if take(address) {
					subnet.private["cursor"] = address.Next()
					return true
				}
			}
		}
	}
	return false
}
