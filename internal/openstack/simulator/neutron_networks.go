package simulator

import (
	"net/netip"
	"slices"
	"strings"
)

const tunnelMTU = 1450

func (c *Cloud) networks() *neutronKind {
	c.neutronTable("networks").view = func(r *record) object {
		return merged(r.f, object{"subnets": each(c.where("subnets", "network_id", r.id), idOf), "availability_zones": []any{}})
	}
	checkMTU := func(r *record, in object) {
		if r.f["provider:network_type"] == "vxlan" && num(in["mtu"]) > tunnelMTU {
			invalidInput("Requested MTU is too big, maximum is %d", tunnelMTU)
		}
	}
	return &neutronKind{
		singular: "network", title: "Network",
		fields: withCommonFields(schema{
			"admin_state_up":            {both, boolean, true},
			"mtu":                       {both, integer(68, unbounded), tunnelMTU},
			"port_security_enabled":     {both, boolean, true},
			"dns_domain":                {both, matches(`^([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)*$`), ""},
			"shared":                    {both | adminOnly, boolean, false},
			"router:external":           {both | adminOnly, boolean, false},
			"availability_zone_hints":   {post, setOf(shortText, unbounded), []any{}},
			"provider:network_type":     {post | adminOnly, oneOf("flat", "vxlan"), "vxlan"},
			"provider:physical_network": {post | adminOnly, shortText, nil},
		}),
		create: func(_ *call, r *record, in object) {
			checkMTU(r, in)
			checkZoneHints(in)
			c.defaultGroup(r.project)
			r.f["status"], r.f["dns_domain"] = "ACTIVE", strings.ToLower(r.str("dns_domain"))
		},
		update: func(_ *call, r *record, in object) {
			checkMTU(r, in)
			if has(in, "dns_domain") {
				in["dns_domain"] = strings.ToLower(str(in["dns_domain"]))
			}
			for _, port := range c.where("ports", "network_id", r.id) {
				if in["router:external"] == false && port.f["device_owner"] == gatewayOwner {
					refuse(409, "ExternalNetworkInUse", "External network %s cannot be updated to be made non-external, since it has existing gateway ports.", r.id)
				}
				if in["shared"] == false && r.f["shared"] == true && port.project != r.project && port.project != "" {
					refuse(409, "InvalidSharedSetting", "Unable to reconfigure sharing settings for network %s. Multiple tenants are using it.", r.str("name"))
				}
			}
		},
		delete: func(r *record) {
			if c.count("ports", "network_id", r.id) > 0 {
				refuse(409, "NetworkInUse", "Unable to complete operation on network %s. There are one or more ports still in use on the network.", r.id)
			}
			for _, subnet := range c.where("subnets", "network_id", r.id) {
				subnet.remove()
			}
			r.remove()
		},
	}
}

// checkZoneHints refuses every hint, since a zone is made of agents and this cloud has none.
func checkZoneHints(in object) {
	for _, zone := range list(in["availability_zone_hints"]) {
		refuse(404, "AvailabilityZoneNotFound", "AvailabilityZone %s could not be found.", zone)
	}
}

func routeList(longest int) check {
	return nullable(setOf(dict(map[string]check{"destination": cidr, "nexthop": ipAddress}, "destination", "nexthop"), longest))
}

func (c *Cloud) subnets() *neutronKind {
	c.neutronTable("subnets", "network_id")
	mode := oneOf("slaac", "dhcpv6-stateful", "dhcpv6-stateless")
	return &neutronKind{
		singular: "subnet", title: "Subnet",
		fields: withCommonFields(schema{
			"network_id":        {required, uuid, nil},
			"cidr":              {required, cidr, nil},
			"ip_version":        {required, integer(4, 6), nil},
			"gateway_ip":        {both, nullable(ipAddress), nil},
			"allocation_pools":  {both, listOf(dict(map[string]check{"start": ipAddress, "end": ipAddress}, "start", "end"), unbounded), nil},
			"enable_dhcp":       {both, boolean, true},
			"dns_nameservers":   {both, nullable(setOf(ipAddress, 5)), []any{}},
			"host_routes":       {both, routeList(20), []any{}},
			"ipv6_address_mode": {post, mode, nil},
			"ipv6_ra_mode":      {post, mode, nil},
		}),
		create: c.createSubnet,
		update: func(_ *call, r *record, in object) {
			checkSubnet(merged(r.f, in), in)
			if port := c.first("ports", "address", r.id+" "+r.str("gateway_ip")); port != nil && has(in, "gateway_ip") &&
				in["gateway_ip"] != r.f["gateway_ip"] && port.f["device_owner"] == interfaceOwner {
				refuse(409, "GatewayIpInUse", "Current gateway ip %s already in use by port %s. Unable to update.", r.str("gateway_ip"), port.id)
			}
		},
		delete: func(r *record) {
			ports := c.where("ports", "subnet", r.id)
			if slices.ContainsFunc(ports, func(port *record) bool { return !autoAddressed(r) || port.f["device_owner"] == interfaceOwner }) {
				refuse(409, "SubnetInUse", "Unable to complete operation on subnet %s: One or more ports have an IP allocation from this subnet.", r.id)
			}
			for _, port := range ports {
				port.set(object{"fixed_ips": addressesOutside(port, r.id)})
			}
			r.remove()
		},
	}
}

func (c *Cloud) createSubnet(q *call, r *record, in object) {
	network := c.find(q, "Network", in["network_id"])
	if !q.owns(network) {
		forbidden("create_subnet")
	}
	block := prefix(in["cidr"]).Masked()
	if block.Addr().Is4() != (num(in["ip_version"]) == 4) || num(in["ip_version"]) == 5 {
		invalidInput("cidr '%s' does not match the ip_version '%d'", block, num(in["ip_version"]))
	}
	r.f["cidr"], r.f["subnetpool_id"] = block.String(), nil
	if !has(in, "gateway_ip") {
		r.f["gateway_ip"] = block.Addr().String()
		if block.Addr().Is4() {
			r.f["gateway_ip"] = block.Addr().Next().String()
		}
		if block.Addr().Is4() && block.Bits() == 31 {
			refuse(409, "Conflict", "Gateway IP %s cannot be allocated in CIDR %s", r.str("gateway_ip"), block)
		}
	}
	if !has(in, "allocation_pools") {
		r.f["allocation_pools"] = defaultPools(block, addr(r.f["gateway_ip"]))
	}
	checkSubnet(r.f, r.f)
	checkIPv6Modes(r)
	for _, other := range c.where("subnets", "network_id", network.id) {
		if prefix(other.f["cidr"]).Overlaps(block) {
			invalidInput("Requested subnet with cidr: %s for network: %s overlaps with another subnet", block, network.id)
		}
	}
	if autoAddressed(r) {
		for _, port := range c.where("ports", "network_id", network.id) {
			if !strings.HasPrefix(port.str("device_owner"), "network:") {
				port.set(object{"fixed_ips": append(slices.Clone(list(port.f["fixed_ips"])), fixedIP(r, eui64(r, port.str("mac_address"))))})
			}
		}
	}
}

func checkIPv6Modes(r *record) {
	address, ra, block := r.str("ipv6_address_mode"), r.str("ipv6_ra_mode"), prefix(r.f["cidr"])
	switch {
	case address == "" && ra == "":
	case block.Addr().Is4():
		invalidInput("ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4")
	case r.f["enable_dhcp"] == false:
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
	block, gateway := prefix(subnet["cidr"]), addr(subnet["gateway_ip"])
	lowest, highest := usable(block)
	if subnet["enable_dhcp"] == true && block.Addr().BitLen()-block.Bits() < 2 {
		invalidInput("Subnet has a prefix length that is incompatible with DHCP service enabled")
	}
	if gateway.IsValid() && (gateway.Is4() != lowest.Is4() || gateway.Is4() && block.Contains(gateway) && !between(gateway, lowest, highest)) {
		invalidInput("Gateway is not valid on subnet")
	}
	pools := objects(subnet["allocation_pools"])
	for i, pool := range pools {
		start, end := addr(pool["start"]), addr(pool["end"])
		switch {
		case end.Less(start):
			refuse(400, "InvalidAllocationPool", "The allocation pool %s-%s is not valid.", start, end)
		case !between(start, lowest, highest) || !between(end, lowest, highest):
			refuse(400, "OutOfBoundsAllocationPool", "The allocation pool %s-%s spans beyond the subnet cidr %s.", start, end, block)
		case between(gateway, start, end):
			refuse(409, "GatewayConflictWithAllocationPools", "Gateway ip %s conflicts with allocation pool %s-%s.", gateway, start, end)
		}
		for _, other := range pools[:i] {
			if !end.Less(addr(other["start"])) && !addr(other["end"]).Less(start) {
				refuse(409, "OverlappingAllocationPools", "Found overlapping allocation pools: %s-%s %s-%s for subnet %s.", other["start"], other["end"], start, end, block)
			}
		}
	}
	for _, route := range objects(subnet["host_routes"]) {
		if addr(route["nexthop"]).Is4() != lowest.Is4() || prefix(route["destination"]).Addr().Is4() != lowest.Is4() {
			invalidInput("host route '%s' does not match the ip_version", route["destination"])
		}
	}
	if has(changed, "gateway_ip") && gateway.IsValid() {
		changed["gateway_ip"] = gateway.String()
	}
	if has(changed, "allocation_pools") {
		changed["allocation_pools"] = each(pools, func(p object) object { return addressRange(addr(p["start"]), addr(p["end"])) })
	}
	for _, name := range []string{"dns_nameservers", "host_routes"} {
		if has(changed, name) && changed[name] == nil {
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
