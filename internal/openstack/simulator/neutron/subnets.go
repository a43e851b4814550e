package neutron

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func routeList(longest int) schema.Check {
	return schema.Nullable(schema.SetOf(schema.Dict(map[string]schema.Check{"destination": schema.CIDR, "nexthop": schema.IPAddress}, "destination", "nexthop"), longest))
}

func (s *Service) subnets() *collection {
	mode := schema.OneOf("slaac", "dhcpv6-stateful", "dhcpv6-stateless")
	return &collection{
		name: "subnets", singular: "subnet", title: "Subnet",
		visible: func(q *core.Call, r *core.Record) bool {
			network := s.Get("networks", r.Fields["network_id"])
			return s.IsSharedWith(network, q.Caller.ID) || q.Owns(network)
		},
		indexed: []string{"network_id", "subnetpool_id"},
		fields: withCommonFields(schema.Fields{
			"network_id":        schema.Required(schema.UUID),
			"cidr":              schema.CreateOnly(schema.CIDR, nil),
			"ip_version":        schema.Required(schema.Integer(4, 6)),
			"gateway_ip":        schema.Mutable(schema.Nullable(schema.IPAddress), nil),
			"allocation_pools":  schema.Mutable(schema.ListOf(schema.Dict(map[string]schema.Check{"start": schema.IPAddress, "end": schema.IPAddress}, "start", "end"), schema.Unbounded), nil),
			"enable_dhcp":       schema.Mutable(schema.Boolean, true),
			"dns_nameservers":   schema.Mutable(schema.Nullable(schema.SetOf(schema.IPAddress, 5)), []any{}),
			"host_routes":       schema.Mutable(routeList(20), []any{}),
			"ipv6_address_mode": schema.CreateOnly(mode, nil),
			"ipv6_ra_mode":      schema.CreateOnly(mode, nil),

			"subnetpool_id":        schema.CreateOnly(schema.Nullable(schema.UUID), nil),
			"segment_id":           schema.CreateOnly(schema.Nullable(schema.UUID), nil).AdminOnly(),
			"prefixlen":            schema.CreateOnly(schema.Integer(0, 128), nil),
			"dns_publish_fixed_ip": schema.Mutable(schema.Boolean, false),
		}),
		create: s.createSubnet,
		created: func(r *core.Record) {
			s.serveNewSubnet(r)
			s.routePeers(r, false)
		},
		updated: func(r *core.Record) {
			s.serveSubnet(r)
			s.routePeers(r, false)
		},
		update: func(_ *core.Call, r *core.Record, in object) {
			checkSubnet(attr.Merged(r.Fields, in), in)
			checked := in["gateway_ip"] != nil || attr.Has(in, "gateway_ip") && s.Has(KeepsGatewayOfRouter)
			if port := s.First("ports", "address", r.ID+" "+r.Str("gateway_ip")); port != nil && checked &&
				in["gateway_ip"] != r.Fields["gateway_ip"] && port.Fields["device_owner"] == interfaceOwner {
				core.Refuse(409, "GatewayIpInUse", "Current gateway ip %s already in use by port %s. Unable to update.", r.Str("gateway_ip"), port.ID)
			}
		},
		delete: func(r *core.Record) {
			ports := s.Where("ports", "subnet", r.ID)
			if slices.ContainsFunc(ports, func(port *core.Record) bool {
				owner := port.Fields["device_owner"]
				return !autoAddressed(r) && !servesNetwork(owner) || owner == interfaceOwner
			}) {
				core.Refuse(409, "SubnetInUse", "Unable to complete operation on subnet %s: One or more ports have an IP allocation from this subnet.", r.ID)
			}
			for _, port := range ports {
				port.Set(object{"fixed_ips": addressesOutside(port, r.ID)})
			}
			s.routePeers(r, true)
		},
	}
}

func (s *Service) createSubnet(q *core.Call, r *core.Record, in object) {
	network := s.find(q, "Network", in["network_id"])
	if !q.Owns(network) {
		forbidden("create_subnet")
	}
	s.checkSegment(r, network)
	block := s.subnetRange(q, network, in)
	if block.Addr().Is4() != (attr.Int(in["ip_version"]) == 4) || attr.Int(in["ip_version"]) == 5 {
		invalidInput("cidr '%s' does not match the ip_version '%d'", block, attr.Int(in["ip_version"]))
	}
	r.Fields["cidr"] = block.String()
	delete(r.Fields, "prefixlen")
	if !attr.Has(in, "gateway_ip") {
		r.Fields["gateway_ip"] = block.Addr().String()
		if block.Addr().Is4() || in["cidr"] == nil {
			r.Fields["gateway_ip"] = block.Addr().Next().String()
		}
		if block.Addr().Is4() && block.Bits() == 31 {
			core.Refuse(409, "Conflict", "Gateway IP %s cannot be allocated in CIDR %s", r.Str("gateway_ip"), block)
		}
	}
	if !attr.Has(in, "allocation_pools") {
		r.Fields["allocation_pools"] = defaultPools(block, attr.Addr(r.Fields["gateway_ip"]))
	}
	checkSubnet(r.Fields, r.Fields)
	checkIPv6Modes(r)
	for _, other := range s.Where("subnets", "network_id", network.ID) {
		if attr.Prefix(other.Fields["cidr"]).Overlaps(block) {
			invalidInput("Requested subnet with cidr: %s for network: %s overlaps with another subnet", block, network.ID)
		}
	}
	if autoAddressed(r) {
		for _, port := range s.Where("ports", "network_id", network.ID) {
			if !strings.HasPrefix(port.Str("device_owner"), "network:") {
				port.Set(object{"fixed_ips": append(slices.Clone(attr.List(port.Fields["fixed_ips"])), fixedIP(r, eui64(r, port.Str("mac_address"))))})
			}
		}
	}
}

func checkIPv6Modes(r *core.Record) {
	address, ra, block := r.Str("ipv6_address_mode"), r.Str("ipv6_ra_mode"), attr.Prefix(r.Fields["cidr"])
	switch {
	case address == "" && ra == "":
	case block.Addr().Is4():
		invalidInput("ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4")
	case r.Fields["enable_dhcp"] == false:
		invalidInput("ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is set to False")
	case address != "" && ra != "" && address != ra:
		invalidInput("ipv6_ra_mode set to '%s' with ipv6_address_mode set to '%s' is not valid", ra, address)
	case autoAddressed(r) && block.Bits() != 64:
		invalidInput("Invalid CIDR %s for IPv6 address mode. OpenStack uses the EUI-64 address format, which requires the prefix to be /64", block)
	}
}

// checkSubnet refuses a subnet whose parts do not fit together, and puts the values that are to be stored, in changed,
// into canonical form.
func checkSubnet(subnet, changed object) {
	block, gateway := attr.Prefix(subnet["cidr"]), attr.Addr(subnet["gateway_ip"])
	lowest, highest := usable(block)
	if subnet["enable_dhcp"] == true && block.Addr().BitLen()-block.Bits() < 2 {
		invalidInput("Subnet has a prefix length that is incompatible with DHCP service enabled")
	}
	if gateway.IsValid() && (gateway.Is4() != lowest.Is4() || gateway.Is4() && block.Contains(gateway) && !between(gateway, lowest, highest)) {
		invalidInput("Gateway is not valid on subnet")
	}
	pools := attr.Objects(subnet["allocation_pools"])
	for i, pool := range pools {
		start, end := attr.Addr(pool["start"]), attr.Addr(pool["end"])
		switch {
		case end.Less(start):
			core.Refuse(400, "InvalidAllocationPool", "The allocation pool %s-%s is not valid.", start, end)
		case !between(start, lowest, highest) || !between(end, lowest, highest):
			core.Refuse(400, "OutOfBoundsAllocationPool", "The allocation pool %s-%s spans beyond the subnet cidr %s.", start, end, block)
		case between(gateway, start, end):
			core.Refuse(409, "GatewayConflictWithAllocationPools", "Gateway ip %s conflicts with allocation pool %s-%s.", gateway, start, end)
		}
		for _, other := range pools[:i] {
			if !end.Less(attr.Addr(other["start"])) && !attr.Addr(other["end"]).Less(start) {
				core.Refuse(409, "OverlappingAllocationPools", "Found overlapping allocation pools: %s-%s %s-%s for subnet %s.", other["start"], other["end"], start, end, block)
			}
		}
	}
	for _, route := range attr.Objects(subnet["host_routes"]) {
		if attr.Addr(route["nexthop"]).Is4() != lowest.Is4() || attr.Prefix(route["destination"]).Addr().Is4() != lowest.Is4() {
			invalidInput("host route '%s' does not match the ip_version", route["destination"])
		}
	}
	if attr.Has(changed, "gateway_ip") && gateway.IsValid() {
		changed["gateway_ip"] = gateway.String()
	}
	if attr.Has(changed, "allocation_pools") {
		changed["allocation_pools"] = attr.Each(pools, func(p object) object { return addressRange(attr.Addr(p["start"]), attr.Addr(p["end"])) })
	}
	for _, name := range []string{"dns_nameservers", "host_routes"} {
		if attr.Has(changed, name) && changed[name] == nil {
			changed[name] = []any{}
		}
	}
}

func between(a, lowest, highest netip.Addr) bool { return !a.Less(lowest) && !highest.Less(a) }

// usable gives the first and last addresses that a port can have.
func usable(block netip.Prefix) (lowest, highest netip.Addr) {
	bytes := block.Addr().AsSlice()
	for bit := block.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	highest, _ = netip.AddrFromSlice(bytes)
	switch {
	case highest.BitLen()-block.Bits() < 2:
		return block.Addr(), highest
	case highest.Is4():
		highest = highest.Prev()
	}
	return block.Addr().Next(), highest
}

func addressRange(start, end netip.Addr) object {
	return object{"start": start.String(), "end": end.String()}
}

func defaultPools(block netip.Prefix, gateway netip.Addr) []any {
	lowest, highest := usable(block)
	if !between(gateway, lowest, highest) {
		return []any{addressRange(lowest, highest)}
	}
	pools := []any{}
	if gateway != lowest {
		pools = append(pools, addressRange(lowest, gateway.Prev()))
	}
	if gateway != highest {
		pools = append(pools, addressRange(gateway.Next(), highest))
	}
	return pools
}
