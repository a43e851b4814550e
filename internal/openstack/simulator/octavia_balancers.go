package simulator

import (
	"cmp"
	"slices"
)

func (o *octavia) balancers() *octaviaKind {
	o.table("loadbalancers", func(r *record) object {
		return object{"listeners": idList(o.where("listeners", "balancer", r.id)...), "pools": idList(o.where("pools", "balancer", r.id)...)}
	})
	return &octaviaKind{
		singular: "loadbalancer", title: "Load Balancer", quota: "load_balancer",
		fields: octaviaFields(schema{
			"description":       {both, nullable(shortText), ""},
			"vip_subnet_id":     {post, uuid, nil},
			"vip_network_id":    {post, uuid, nil},
			"vip_port_id":       {post, uuid, nil},
			"vip_address":       {post, ipAddress, nil},
			"provider":          {post, text(0, 64), "lab"},
			"flavor_id":         {post, uuid, nil},
			"availability_zone": {post, shortText, nil},
			"listeners":         {post, listOf(anyObject, unbounded), nil},
			"pools":             {post, listOf(anyObject, unbounded), nil},
		}),
		check: func(*record, object) {},
	}
}

func (o *octavia) createBalancer(q *call, in object) *record {
	o.balancer.validate(q, in, post)
	project := cmp.Or(str(in["project_id"]), q.caller.id)
	if project != q.caller.id {
		q.needsAdmin("this request")
	}
	subnet := o.vipSubnet(q, in)
	lb := o.newPart(o.balancer, project, in)
	lb.private["balancer"] = lb
	switch flavor := o.get("lb_flavors", in["flavor_id"]); {
	case lb.f["provider"] != "lab" && lb.f["provider"] != "ovn":
		reject(400, "Provider '%s' is not enabled.", lb.str("provider"))
	case has(in, "flavor_id") && flavor == nil:
		reject(400, "Validation failure: Invalid flavor_id.")
	case flavor != nil && flavor.f["enabled"] == false:
		reject(400, "The selected flavor is not allowed in this deployment: %s", flavor.id)
	case flavor != nil && lb.f["provider"] != "lab":
		reject(400, "Flavor '%s' is not compatible with provider '%s'", flavor.id, lb.str("provider"))
	case has(in, "availability_zone"):
		reject(400, "Validation failure: Invalid availability zone.")
	}
	port := o.get("ports", in["vip_port_id"])
	if port == nil {
		want := object{"subnet_id": subnet.id}
		if has(in, "vip_address") {
			want["ip_address"] = in["vip_address"]
		}
		port = o.makePort(project, object{
			"name": "octavia-lb-" + lb.id, "network_id": subnet.f["network_id"], "fixed_ips": []any{want},
			"device_id": "lb-" + lb.id, "device_owner": "Octavia", "admin_state_up": false,
		})
	}
	lb.f["vip_port_id"], lb.f["vip_subnet_id"], lb.f["vip_network_id"] = port.id, subnet.id, subnet.f["network_id"]
	for _, ip := range objects(port.f["fixed_ips"]) {
		if ip["subnet_id"] == subnet.id {
			lb.f["vip_address"] = ip["ip_address"]
		}
	}
	if refused := attempt(func() {
		o.atomically(lb, func() { o.populate(q, lb, in) })
	}); refused != nil {
		// When it is the provider that refuses, Octavia leaves the port behind.
		if refused.status != 501 && !has(in, "vip_port_id") {
			port.remove()
		}
		panic(refused)
	}
	o.pend(lb, "PENDING_CREATE")
	return lb
}

// populate makes the parts of a balancer that is created whole.
func (o *octavia) populate(q *call, lb *record, in object) {
	parent := object{"loadbalancer_id": lb.id}
	for _, pool := range objects(in["pools"]) {
		o.addNested(q, o.pool, lb, pool, parent)
	}
	for _, listener := range objects(in["listeners"]) {
		o.addNested(q, o.listener, lb, listener, parent)
	}
}

func (o *octavia) vipSubnet(q *call, in object) *record {
	visible := func(collection, title string, id any) *record {
		r := o.get(collection, id)
		if r == nil || !o.neutronSees(q, r) {
			reject(400, "%s %v not found.", title, id)
		}
		return r
	}
	switch {
	case has(in, "vip_port_id"):
		for _, ip := range objects(visible("ports", "Port", in["vip_port_id"]).f["fixed_ips"]) {
			return o.get("subnets", ip["subnet_id"])
		}
	case has(in, "vip_subnet_id"):
		subnet := visible("subnets", "Subnet", in["vip_subnet_id"])
		if has(in, "vip_network_id") && in["vip_network_id"] != subnet.f["network_id"] {
			reject(400, "Subnet %s not found.", subnet.id)
		}
		return subnet
	case has(in, "vip_network_id"):
		subnets := keep(o.where("subnets", "network_id", visible("networks", "Network", in["vip_network_id"]).id), func(r *record) bool {
			return !has(in, "vip_address") || prefix(r.f["cidr"]).Contains(addr(in["vip_address"]))
		})
		if len(subnets) == 0 {
			reject(400, "Validation failure: Supplied network does not contain a subnet.")
		}
		return slices.MinFunc(subnets, func(a, b *record) int { return num(a.f["ip_version"]) - num(b.f["ip_version"]) })
	}
	panic(&refusal{status: 400, message: "Validation failure: VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id."})
}

func (o *octavia) deleteBalancer(q *call, lb *record) {
	if len(o.parts(lb)) > 0 && !spells(q.Query.Get("cascade"), true) {
		reject(400, "Validation failure: Cannot delete Load Balancer %s with children", lb.id)
	}
	if lb.f[provisioning] != "ACTIVE" && lb.f[provisioning] != "ERROR" {
		reject(409, "Invalid state %s of loadbalancer resource %s", lb.str(provisioning), lb.id)
	}
	o.pend(lb, "PENDING_DELETE")
}

func (o *octavia) statusTree(q *call) (int, any) {
	status := func(r *record, more ...string) object {
		return pick(r.f, append(more, "id", "name", provisioning, "operating_status")...)
	}
	pool := func(r *record) object {
		view := status(r)
		view["members"] = each(o.where("members", "pool_id", r.id), func(m *record) object { return status(m, "address", "protocol_port") })
		if monitor := o.first("healthmonitors", "pool_id", r.id); monitor != nil {
			view["health_monitor"] = status(monitor, "type")
		}
		return view
	}
	lb := o.find(q, o.balancer, q.args[0])
	listeners := each(o.where("listeners", "balancer", lb.id), func(r *record) object {
		return merged(status(r), object{"pools": each(o.defaultPool(r), pool)})
	})
	return 200, object{"statuses": object{"loadbalancer": merged(status(lb), object{"listeners": listeners})}}
}
