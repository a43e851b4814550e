package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) routers() *collection {
	s.On("PUT /routers/*/add_router_interface", s.addInterface)
	s.On("PUT /routers/*/remove_router_interface", s.removeInterface)
	if !s.Lacks("extraroute-atomic") && !s.Lacks("extraroute") {
		s.On("PUT /routers/*/add_extraroutes", func(q *core.Call) (int, any) { return s.changeRoutes(q, true) })
		s.On("PUT /routers/*/remove_extraroutes", func(q *core.Call) (int, any) { return s.changeRoutes(q, false) })
	}
	gatewayKeys := map[string]schema.Check{"network_id": schema.UUID, "enable_snat": schema.Boolean, "external_fixed_ips": portFields()["fixed_ips"].Check}
	if !s.Lacks("qos") && !s.Lacks("qos-gateway-ip") {
		gatewayKeys["qos_policy_id"] = schema.Nullable(schema.UUID)
	}
	gateway := schema.Dict(gatewayKeys)
	return &collection{
		name: "routers", singular: "router", title: "Router", extension: "router",
		fields: withCommonFields(schema.Fields{
			"admin_state_up":          schema.Mutable(schema.Boolean, true),
			"external_gateway_info":   schema.Mutable(schema.Nullable(gateway), nil),
			"routes":                  schema.UpdateOnly(routeList(30), []any{}),
			"availability_zone_hints": schema.CreateOnly(schema.SetOf(schema.ShortText, schema.Unbounded), []any{}),
		}),
		create: func(q *core.Call, r *core.Record, in object) {
			checkZoneHints(in)
			r.Fields["status"], r.Fields["external_gateway_info"] = "ACTIVE", nil
			r.Fields["external_gateway_info"] = s.setGateway(q, r, attr.Obj(in["external_gateway_info"]))
		},
		update: func(q *core.Call, r *core.Record, in object) {
			if attr.Has(in, "routes") {
				in["routes"] = s.checkRoutes(r, attr.Objects(in["routes"]))
			}
			if attr.Has(in, "external_gateway_info") {
				in["external_gateway_info"] = s.setGateway(q, r, attr.Obj(in["external_gateway_info"]))
			}
		},
		delete: func(r *core.Record) {
			if len(s.routerPorts(r, interfaceOwner)) > 0 {
				core.Refuse(409, "RouterInUse", "Router %s still has ports", r.ID)
			}
			s.setGateway(nil, r, nil)
		},
	}
}

func (s *Service) routerPorts(router *core.Record, owner string) []*core.Record {
	return core.Filter(s.Where("ports", "device_id", router.ID), func(port *core.Record) bool { return port.Fields["device_owner"] == owner })
}

func (s *Service) routerSubnets(router *core.Record) (subnets []*core.Record) {
	for _, port := range s.Where("ports", "device_id", router.ID) {
		for _, ip := range attr.Objects(port.Fields["fixed_ips"]) {
			subnets = append(subnets, s.Get("subnets", ip["subnet_id"]))
		}
	}
	return subnets
}

func badRouterRequest(format string, args ...any) {
	core.Refuse(400, "BadRequest", "Bad router request: "+format+".", args...)
}

// setGateway changes or moves a router's gateway port, and gives its new external_gateway_info. A call that does not mention
// enable_snat switches it on, whoever makes it.
func (s *Service) setGateway(q *core.Call, r *core.Record, in object) any {
	old := attr.Obj(r.Fields["external_gateway_info"])
	if len(in) == 0 {
		s.dropGateway(r)
		return nil
	}
	for _, name := range []string{"enable_snat", "external_fixed_ips"} {
		if attr.Has(in, name) && !q.IsAdmin() {
			forbidden("update_router:external_gateway_info:" + name)
		}
	}
	if s.find(q, "Network", in["network_id"]).Fields["router:external"] != true {
		badRouterRequest("Network %s is not an external network", in["network_id"])
	}
	if in["qos_policy_id"] != nil {
		s.find(q, "QosPolicy", in["qos_policy_id"])
	}
	var asked any
	if len(attr.List(in["external_fixed_ips"])) > 0 {
		asked = in["external_fixed_ips"]
	}
	for _, subnet := range s.Where("subnets", "network_id", attr.Str(in["network_id"])) {
		if slices.ContainsFunc(attr.Objects(asked), func(ip object) bool {
			return ip["ip_address"] != nil && ip["ip_address"] == subnet.Fields["gateway_ip"]
		}) {
			badRouterRequest("External IP %s is the same as the gateway IP", subnet.Str("gateway_ip"))
		}
	}
	info := attr.Merged(attr.Pick(old, "qos_policy_id", "external_fixed_ips"), attr.Pick(in, "network_id", "qos_policy_id"))
	info["enable_snat"] = in["enable_snat"] != false
	if info["qos_policy_id"] == nil {
		delete(info, "qos_policy_id")
	}
	switch {
	case old["network_id"] != in["network_id"]:
		s.dropGateway(r) // for good, even if the new port is refused
		port := s.MakePort("", object{"network_id": in["network_id"], "device_id": r.ID, "device_owner": gatewayOwner, "fixed_ips": asked})
		info["external_fixed_ips"] = port.Fields["fixed_ips"]
	case asked != nil:
		port := s.routerPorts(r, gatewayOwner)[0]
		port.Set(object{"fixed_ips": s.allocate(port, asked)})
		info["external_fixed_ips"] = port.Fields["fixed_ips"]
	}
	return info
}

func (s *Service) dropGateway(r *core.Record) {
	if s.Count("floatingips", "router_id", r.ID) > 0 {
		core.Refuse(409, "RouterExternalGatewayInUseByFloatingIp",
			"Gateway cannot be updated for router %s, since a gateway to external network %s is required by one or more floating IPs.",
			r.ID, attr.Obj(r.Fields["external_gateway_info"])["network_id"])
	}
	for _, port := range s.routerPorts(r, gatewayOwner) {
		port.Remove()
		r.Set(object{"external_gateway_info": nil})
	}
}

// checkRoutes refuses a next hop that the router cannot reach, and gives the routes as they are stored.
func (s *Service) checkRoutes(r *core.Record, routes []object) []any {
	subnets := s.routerSubnets(r)
	return attr.Each(routes, func(route object) object {
		hop, reason := attr.Addr(route["nexthop"]), "the nexthop is not connected with router"
		for _, subnet := range subnets {
			if attr.Prefix(subnet.Fields["cidr"]).Contains(hop) {
				reason = ""
				if port := s.First("ports", "address", subnet.ID+" "+hop.String()); port != nil && port.Fields["device_id"] == r.ID {
					reason = "the nexthop is used by router"
				}
			}
		}
		if reason != "" {
			core.Refuse(400, "InvalidRoutes", "Invalid format for routes: %s, %s", attr.Encode(route), reason)
		}
		return object{"destination": attr.Prefix(route["destination"]).String(), "nexthop": hop.String()}
	})
}

func (s *Service) changeRoutes(q *core.Call, add bool) (int, any) {
	r, named := s.find(q, "Router", q.Args[0]), q.Wrapped("router")["routes"]
	checkInput(named, routeList(schema.Unbounded))
	routes := slices.DeleteFunc(attr.Objects(r.Fields["routes"]), func(old object) bool {
		return slices.ContainsFunc(attr.Objects(named), func(route object) bool {
			return attr.Prefix(route["destination"]) == attr.Prefix(old["destination"]) && attr.Addr(route["nexthop"]) == attr.Addr(old["nexthop"])
		})
	})
	if add {
		routes = append(routes, attr.Objects(named)...)
	}
	if len(routes) > 30 {
		core.Refuse(400, "RoutesExhausted", "Unable to complete operation for %s. The number of routes exceeds the maximum 30.", r.ID)
	}
	r.Set(object{"routes": s.checkRoutes(r, routes)})
	return 200, object{"router": r.Fields}
}

func interfaceView(router, port *core.Record, subnetID any) object {
	return object{
		"id": router.ID, "tenant_id": port.Project, "project_id": port.Project, "port_id": port.ID,
		"network_id": port.Fields["network_id"], "subnet_id": subnetID, "subnet_ids": []any{subnetID},
	}
}

func (s *Service) checkJoinable(router, subnet *core.Record) {
	for _, other := range s.routerSubnets(router) {
		if other == subnet {
			badRouterRequest("Router already has a port on subnet %s", subnet.ID)
		}
		if attr.Prefix(other.Fields["cidr"]).Overlaps(attr.Prefix(subnet.Fields["cidr"])) {
			badRouterRequest("Cidr %s of subnet %s overlaps with cidr %s of subnet %s", subnet.Str("cidr"), subnet.ID, other.Str("cidr"), other.ID)
		}
	}
}

func (s *Service) addInterface(q *core.Call) (int, any) {
	router, in := s.find(q, "Router", q.Args[0]), q.JSON()
	if attr.Has(in, "port_id") == attr.Has(in, "subnet_id") {
		badRouterRequest("Either subnet_id or port_id must be specified")
	}
	if attr.Has(in, "port_id") {
		return s.addInterfacePort(router, s.find(q, "Port", in["port_id"]))
	}
	subnet := s.find(q, "Subnet", in["subnet_id"])
	gateway := attr.Addr(subnet.Fields["gateway_ip"])
	switch {
	case !q.Owns(subnet):
		badRouterRequest("Cannot add interface to router because subnet %s is not owned by project making the request", subnet.ID)
	case !gateway.IsValid():
		badRouterRequest("Subnet for router interface must have a gateway IP")
	case subnet.Fields["ipv6_ra_mode"] == nil && subnet.Fields["ipv6_address_mode"] != nil:
		badRouterRequest("IPv6 subnet %s configured to receive RAs from an external router cannot be added to Neutron Router", subnet.ID)
	}
	s.checkJoinable(router, subnet)
	if s.Count("ports", "address", subnet.ID+" "+gateway.String()) > 0 {
		core.Refuse(409, "IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", gateway, subnet.ID)
	}
	// The IPv6 subnets of one network share a port.
	ports := core.Filter(s.routerPorts(router, interfaceOwner), func(port *core.Record) bool {
		return gateway.Is6() && port.Fields["network_id"] == subnet.Fields["network_id"] &&
			slices.ContainsFunc(attr.Objects(port.Fields["fixed_ips"]), func(ip object) bool { return attr.Addr(ip["ip_address"]).Is6() })
	})
	if len(ports) == 0 {
		ports = append(ports, s.MakePort(router.Project, object{
			"network_id": subnet.Fields["network_id"], "device_id": router.ID, "device_owner": interfaceOwner, "fixed_ips": []any{},
		}))
	}
	ports[0].Set(object{"fixed_ips": append(slices.Clone(attr.List(ports[0].Fields["fixed_ips"])), fixedIP(subnet, gateway))})
	return 200, interfaceView(router, ports[0], subnet.ID)
}

func checkPortFree(port *core.Record) {
	if port.Str("device_id") != "" {
		core.Refuse(409, "PortInUse", "Unable to complete operation on port %s for network %s. Port already has an attached device %s.", port.ID, port.Str("network_id"), port.Str("device_id"))
	}
}

func (s *Service) addInterfacePort(router, port *core.Record) (int, any) {
	checkPortFree(port)
	ips := attr.Objects(port.Fields["fixed_ips"])
	if len(ips) == 0 {
		badRouterRequest("Router port must have at least one fixed IP")
	}
	for _, ip := range ips {
		s.checkJoinable(router, s.Get("subnets", ip["subnet_id"]))
	}
	port.Set(object{"device_id": router.ID, "device_owner": interfaceOwner})
	return 200, interfaceView(router, port, ips[0]["subnet_id"])
}

func (s *Service) removeInterface(q *core.Call) (int, any) {
	router, in := s.find(q, "Router", q.Args[0]), q.JSON()
	if !attr.Has(in, "subnet_id") {
		badRouterRequest("subnet_id must be specified") // removal by port is not simulated
	}
	subnet := s.find(q, "Subnet", in["subnet_id"])
	ports := s.Where("ports", "routed subnet", subnet.ID)
	i := slices.IndexFunc(ports, func(port *core.Record) bool { return port.Fields["device_id"] == router.ID })
	if i < 0 {
		core.Refuse(404, "RouterInterfaceNotFoundForSubnet", "Router %s has no interface on subnet %s", router.ID, subnet.ID)
	}
	s.checkInterfaceUnused(router, subnet)
	port := ports[i]
	if left := addressesOutside(port, subnet.ID); len(left) > 0 {
		port.Set(object{"fixed_ips": left})
	} else {
		port.Remove()
	}
	return 200, interfaceView(router, port, subnet.ID)
}

func (s *Service) checkInterfaceUnused(router, subnet *core.Record) {
	const message = "Router interface for subnet %s on router %s cannot be deleted, as it is required by one or more %s."
	block := attr.Prefix(subnet.Fields["cidr"])
	for _, ip := range s.Where("floatingips", "router_id", router.ID) {
		if block.Contains(attr.Addr(ip.Fields["fixed_ip_address"])) || s.forwardsInto(ip, subnet) {
			core.Refuse(409, "RouterInterfaceInUseByFloatingIP", message, subnet.ID, router.ID, "floating IPs")
		}
	}
	for _, route := range attr.Objects(router.Fields["routes"]) {
		if block.Contains(attr.Addr(route["nexthop"])) {
			core.Refuse(409, "RouterInterfaceInUseByRoute", message, subnet.ID, router.ID, "routes")
		}
	}
}
