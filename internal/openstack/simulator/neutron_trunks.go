package simulator

import "slices"

func subportList() check {
	keys := map[string]check{"port_id": uuid, "segmentation_type": oneOf("vlan", "inherit"), "segmentation_id": integer(1, 4094)}
	return setOf(dict(keys, "port_id"), unbounded)
}

func (c *Cloud) trunks(s *service) *neutronKind {
	c.neutronTable("trunks", "port_id").derive = func(r *record) (keys []indexKey) {
		for _, subport := range objects(r.f["sub_ports"]) {
			keys = append(keys, indexKey{"subport", str(subport["port_id"])})
		}
		return keys
	}
	change := func(apply func(q *call, r *record, named []object) []any) handler {
		return func(q *call) (int, any) {
			r, named := c.find(q, "Trunk", q.args[0]), q.json()["sub_ports"]
			if reason := subportList()(named); reason != "" {
				invalidInput("%s", reason)
			}
			if r.f["admin_state_up"] == false {
				refuse(409, "TrunkDisabled", "Trunk %s is currently disabled.", r.id)
			}
			r.set(object{"sub_ports": apply(q, r, objects(named))})
			return 200, r.f
		}
	}
	s.on("PUT /trunks/*/add_subports", change(c.withSubports))
	s.on("PUT /trunks/*/remove_subports", change(func(_ *call, r *record, named []object) []any {
		left := slices.Clone(list(r.f["sub_ports"]))
		for _, subport := range named {
			if c.first("trunks", "subport", str(subport["port_id"])) != r {
				refuse(404, "SubPortNotFound", "SubPort %s cannot be found on trunk %s.", subport["port_id"], r.id)
			}
			left = slices.DeleteFunc(left, func(old any) bool { return obj(old)["port_id"] == subport["port_id"] })
		}
		return left
	}))
	s.on("GET /trunks/*/get_subports", func(q *call) (int, any) { return 200, pick(c.find(q, "Trunk", q.args[0]).f, "sub_ports") })
	return &neutronKind{
		singular: "trunk", title: "Trunk",
		fields: withCommonFields(schema{
			"port_id":        {required, uuid, nil},
			"admin_state_up": {both, boolean, true},
			"sub_ports":      {post, subportList(), nil},
		}),
		create: func(q *call, r *record, in object) {
			parent := c.find(q, "Port", in["port_id"])
			if c.trunked(parent) || parent.str("binding:host_id") != "" {
				refuse(409, "ParentPortInUse", "Port %s is currently in use and is not eligible for use as a parent port.", parent.id)
			}
			r.f["status"], r.f["sub_ports"] = "DOWN", []any{}
			r.f["sub_ports"] = c.withSubports(q, r, objects(in["sub_ports"]))
		},
		delete: func(r *record) {
			if c.get("ports", r.f["port_id"]).str("binding:host_id") != "" {
				refuse(409, "TrunkInUse", "Trunk %s is currently in use.", r.id)
			}
			r.remove()
		},
	}
}

func (c *Cloud) trunked(port *record) bool {
	return c.count("trunks", "port_id", port.id)+c.count("trunks", "subport", port.id) > 0
}

// withSubports gives a trunk's subports with these added.
func (c *Cloud) withSubports(q *call, r *record, added []object) []any {
	all := slices.Clone(list(r.f["sub_ports"]))
	for _, subport := range added {
		port := c.find(q, "Port", subport["port_id"])
		if subport["segmentation_type"] != "vlan" || !has(subport, "segmentation_id") {
			invalidInput("Invalid subport details '%s': missing segmentation information. Must specify both segmentation_id and segmentation_type", encode(subport))
		}
		if c.trunked(port) || port.id == r.f["port_id"] {
			refuse(409, "TrunkPortInUse", "Port %s is in use by another trunk.", port.id)
		}
		checkPortFree(port)
		for _, other := range objects(all) {
			if num(other["segmentation_id"]) == num(subport["segmentation_id"]) || other["port_id"] == port.id {
				refuse(409, "DuplicateSubPort", "segmentation_type vlan and segmentation_id %d already in use on trunk %s.", num(subport["segmentation_id"]), r.id)
			}
		}
		all = append(all, subport)
	}
	return all
}
