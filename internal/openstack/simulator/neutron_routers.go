package simulator

import (
	"slices"
)

func (c *Cloud) routers(s *service) *neutronKind {
	c.neutronTable("routers")
	s.on("PUT /routers/*/add_router_interface", c.addInterface)
	s.on("PUT /routers/*/remove_router_interface", c.removeInterface)
	if !c.lacks("extraroute-atomic") && !c.lacks("extraroute") {
		s.on("PUT /routers/*/add_extraroutes", func(q *call) (int, any) { return c.changeRoutes(q, true) })
		s.on("PUT /routers/*/remove_extraroutes", func(q *call) (int, any) { return c.changeRoutes(q, false) })
	}
	gateway := dict(map[string]check{"network_id": uuid, "enable_snat": boolean, "external_fixed_ips": portFields()["fixed_ips"].check})
	return &neutronKind{
		singular: "router", title: "Router",
		fields: withCommonFields(schema{
			"admin_state_up":          {both, boolean, true},
			"external_gateway_info":   {both, nullable(gateway), nil},
			"routes":                  {put, routeList(30), []any{}},
			"availability_zone_hints": {post, setOf(shortText, unbounded), []any{}},
		}),
		create: func(q *call, r *record, in object) {
			checkZoneHints(in)
			r.f["status"], r.f["external_gateway_info"] = "ACTIVE", nil
			r.f["external_gateway_info"] = c.setGateway(q, r, obj(in["external_gateway_info"]))
		},
		update: func(q *call, r *record, in object) {
			if has(in, "routes") {
				in["routes"] = c.checkRoutes(r, objects(in["routes"]))
			}
			if has(in, "external_gateway_info") {
				in["external_gateway_info"] = c.setGateway(q, r, obj(in["external_gateway_info"]))
			}
		},
		delete: func(r *record) {
			if len(c.routerPorts(r, interfaceOwner)) > 0 {
				refuse(409, "RouterInUse", "Router %s still has ports", r.id)
			}
			c.setGateway(nil, r, nil)
			r.remove()
		},
	}
}

func (c *Cloud) routerPorts(router *record, owner string) []*record {
	return keep(c.where("ports", "device_id", router.id), func(port *record) bool { return port.f["device_owner"] == owner })
}

func (c *Cloud) routerSubnets(router *record) (subnets []*record) {
	for _, port := range c.where("ports", "device_id", router.id) {
		for _, ip := range objects(port.f["fixed_ips"]) {
			subnets = append(subnets, c.get("subnets", ip["subnet_id"]))
		}
	}
	return subnets
}

func badRouterRequest(format string, args ...any) {
	refuse(400, "BadRequest", "Bad router request: "+format+".", args...)
}

// setGateway moves a router's gateway port, and gives its new external_gateway_info.
func (c *Cloud) setGateway(q *call, r *record, in object) any {
	old := obj(r.f["external_gateway_info"])
	if len(in) > 0 {
		for _, name := range []string{"enable_snat", "external_fixed_ips"} {
			if has(in, name) && !q.isAdmin() {
				forbidden("update_router:external_gateway_info:" + name)
			}
		}
		if c.find(q, "Network", in["network_id"]).f["router:external"] != true {
			badRouterRequest("Network %s is not an external network", in["network_id"])
		}
		if old["network_id"] == in["network_id"] {
			return merged(old, pick(in, "enable_snat"))
		}
	}
	if c.count("floatingips", "router_id", r.id) > 0 {
		refuse(409, "RouterExternalGatewayInUseByFloatingIp", "Gateway cannot be updated for router %s, since a gateway to external network %s is required by one or more floating IPs.", r.id, old["network_id"])
	}
	var info any
	stale := c.routerPorts(r, gatewayOwner)
	if len(in) > 0 {
		port := c.makePort("", object{"network_id": in["network_id"], "device_id": r.id, "device_owner": gatewayOwner, "fixed_ips": in["external_fixed_ips"]})
		info = object{"network_id": in["network_id"], "enable_snat": in["enable_snat"] != false, "external_fixed_ips": port.f["fixed_ips"]}
	}
	for _, port := range stale {
		port.remove()
	}
	return info
}

// checkRoutes refuses a next hop that the router cannot reach, and gives the routes as they are stored.
func (c *Cloud) checkRoutes(r *record, routes []object) []any {
	subnets := c.routerSubnets(r)
	return each(routes, func(route object) object {
		hop, reason := addr(route["nexthop"]), "the nexthop is not connected with router"
		for _, subnet := range subnets {
			if prefix(subnet.f["cidr"]).Contains(hop) {
				reason = ""
				if port := c.first("ports", "address", subnet.id+" "+hop.String()); port != nil && port.f["device_id"] == r.id {
					reason = "the nexthop is used by router"
				}
			}
		}
		if reason != "" {
			refuse(400, "InvalidRoutes", "Invalid format for routes: %s, %s", encode(route), reason)
		}
		return object{"destination": prefix(route["destination"]).String(), "nexthop": hop.String()}
	})
}

func (c *Cloud) changeRoutes(q *call, add bool) (int, any) {
	r, named := c.find(q, "Router", q.args[0]), q.wrapped("router")["routes"]
	if reason := routeList(unbounded)(named); reason != "" {
		invalidInput("%s", reason)
	}
	routes := slices.DeleteFunc(objects(r.f["routes"]), func(old object) bool {
		return slices.ContainsFunc(objects(named), func(route object) bool {
			return prefix(route["destination"]) == prefix(old["destination"]) && addr(route["nexthop"]) == addr(old["nexthop"])
		})
	})
	if add {
		routes = append(routes, objects(named)...)
	}
	if len(routes) > 30 {
		refuse(400, "RoutesExhausted", "Unable to complete operation for %s. The number of routes exceeds the maximum 30.", r.id)
	}
	r.set(object{"routes": c.checkRoutes(r, routes)})
	return 200, object{"router": r.f}
}

func interfaceView(router, port *record, subnetID any) object {
	return object{
		"id": router.id, "tenant_id": port.project, "project_id": port.project, "port_id": port.id,
		"network_id": port.f["network_id"], "subnet_id": subnetID, "subnet_ids": []any{subnetID},
	}
}

func (c *Cloud) checkJoinable(router, subnet *record) {
	for _, other := range c.routerSubnets(router) {
		if other == subnet {
			badRouterRequest("Router already has a port on subnet %s", subnet.id)
		}
		if prefix(other.f["cidr"]).Overlaps(prefix(subnet.f["cidr"])) {
			badRouterRequest("Cidr %s of subnet %s overlaps with cidr %s of subnet %s", subnet.str("cidr"), subnet.id, other.str("cidr"), other.id)
		}
	}
}

func (c *Cloud) addInterface(q *call) (int, any) {
	router, in := c.find(q, "Router", q.args[0]), q.json()
	if has(in, "port_id") == has(in, "subnet_id") {
		badRouterRequest("Either subnet_id or port_id must be specified")
	}
	if has(in, "port_id") {
		return c.addInterfacePort(router, c.find(q, "Port", in["port_id"]))
	}
	subnet := c.find(q, "Subnet", in["subnet_id"])
	gateway := addr(subnet.f["gateway_ip"])
	switch {
	case !q.owns(subnet):
		badRouterRequest("Cannot add interface to router because subnet %s is not owned by project making the request", subnet.id)
	case !gateway.IsValid():
		badRouterRequest("Subnet for router interface must have a gateway IP")
	case subnet.f["ipv6_ra_mode"] == nil && subnet.f["ipv6_address_mode"] != nil:
		badRouterRequest("IPv6 subnet %s configured to receive RAs from an external router cannot be added to Neutron Router", subnet.id)
	}
	c.checkJoinable(router, subnet)
	if c.count("ports", "address", subnet.id+" "+gateway.String()) > 0 {
		refuse(409, "IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", gateway, subnet.id)
	}
	// The IPv6 subnets of one network share a port.
	ports := keep(c.routerPorts(router, interfaceOwner), func(port *record) bool {
		return gateway.Is6() && port.f["network_id"] == subnet.f["network_id"] &&
			slices.ContainsFunc(objects(port.f["fixed_ips"]), func(ip object) bool { return addr(ip["ip_address"]).Is6() })
	})
	if len(ports) == 0 {
		ports = append(ports, c.makePort(router.project, object{
			"network_id": subnet.f["network_id"], "device_id": router.id, "device_owner": interfaceOwner, "fixed_ips": []any{},
		}))
	}
	ports[0].set(object{"fixed_ips": append(slices.Clone(list(ports[0].f["fixed_ips"])), fixedIP(subnet, gateway))})
	return 200, interfaceView(router, ports[0], subnet.id)
}

func checkPortFree(port *record) {
	if port.str("device_id") != "" {
		refuse(409, "PortInUse", "Unable to complete operation on port %s for network %s. Port already has an attached device %s.", port.id, port.str("network_id"), port.str("device_id"))
	}
}

func (c *Cloud) addInterfacePort(router, port *record) (int, any) {
	checkPortFree(port)
	ips := objects(port.f["fixed_ips"])
	if len(ips) == 0 {
		badRouterRequest("Router port must have at least one fixed IP")
	}
	for _, ip := range ips {
		c.checkJoinable(router, c.get("subnets", ip["subnet_id"]))
	}
	port.set(object{"device_id": router.id, "device_owner": interfaceOwner})
	return 200, interfaceView(router, port, ips[0]["subnet_id"])
}

func (c *Cloud) removeInterface(q *call) (int, any) {
	router, in := c.find(q, "Router", q.args[0]), q.json()
	if !has(in, "port_id") && !has(in, "subnet_id") {
		badRouterRequest("Either subnet_id or port_id must be specified")
	}
	for _, port := range c.routerPorts(router, interfaceOwner) {
		// By port, all its subnets leave; by subnet, only that one.
		leaving := slices.DeleteFunc(objects(port.f["fixed_ips"]), func(ip object) bool {
			return in["port_id"] != port.id && (has(in, "port_id") || ip["subnet_id"] != in["subnet_id"])
		})
		if len(leaving) == 0 {
			continue
		}
		for _, ip := range leaving {
			c.checkInterfaceUnused(router, c.get("subnets", ip["subnet_id"]))
		}
		if len(leaving) == len(list(port.f["fixed_ips"])) {
			port.remove()
		} else {
			port.set(object{"fixed_ips": addressesOutside(port, str(in["subnet_id"]))})
		}
		return 200, interfaceView(router, port, leaving[0]["subnet_id"])
	}
	if has(in, "port_id") {
		refuse(404, "RouterInterfaceNotFound", "Router %s does not have an interface with id %s", router.id, in["port_id"])
	}
	subnet := c.find(q, "Subnet", in["subnet_id"])
	panic(&refusal{404, "RouterInterfaceNotFoundForSubnet", "Router " + router.id + " has no interface on subnet " + subnet.id})
}

func (c *Cloud) checkInterfaceUnused(router, subnet *record) {
	const message = "Router interface for subnet %s on router %s cannot be deleted, as it is required by one or more %s."
	block := prefix(subnet.f["cidr"])
	for _, ip := range c.where("floatingips", "router_id", router.id) {
		if block.Contains(addr(ip.f["fixed_ip_address"])) {
			refuse(409, "RouterInterfaceInUseByFloatingIP", message, subnet.id, router.id, "floating IPs")
		}
	}
	for _, route := range objects(router.f["routes"]) {
		if block.Contains(addr(route["nexthop"])) {
			refuse(409, "RouterInterfaceInUseByRoute", message, subnet.id, router.id, "routes")
		}
	}
}
