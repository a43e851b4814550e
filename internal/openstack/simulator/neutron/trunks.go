package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func subportList() schema.Check {
	keys := map[string]schema.Check{"port_id": schema.UUID, "segmentation_type": schema.OneOf("vlan", "inherit"), "segmentation_id": schema.Integer(1, 4094)}
	return schema.SetOf(schema.Dict(keys, "port_id"), schema.Unbounded)
}

func (s *Service) trunks() *collection {
	change := func(apply func(q *core.Call, r *core.Record, named []object) []any) core.Handler {
		return func(q *core.Call) (int, any) {
			r, named := s.find(q, "Trunk", q.Args[0]), q.JSON()["sub_ports"]
			checkInput(named, subportList())
			if r.Fields["admin_state_up"] == false {
				core.Refuse(409, "TrunkDisabled", "Trunk %s is currently disabled.", r.ID)
			}
			r.Set(object{"sub_ports": apply(q, r, attr.Objects(named))})
			return 200, r.Fields
		}
	}
	s.On("PUT /trunks/*/add_subports", change(s.withSubports))
	s.On("PUT /trunks/*/remove_subports", change(func(_ *core.Call, r *core.Record, named []object) []any {
		left := slices.Clone(attr.List(r.Fields["sub_ports"]))
		for _, subport := range named {
			if s.First("trunks", "subport", attr.Str(subport["port_id"])) != r {
				core.Refuse(404, "SubPortNotFound", "SubPort %s cannot be found on trunk %s.", subport["port_id"], r.ID)
			}
			left = slices.DeleteFunc(left, func(old any) bool { return attr.Obj(old)["port_id"] == subport["port_id"] })
		}
		return left
	}))
	return &collection{
		name: "trunks", singular: "trunk", title: "Trunk",
		extension: "trunk",
		indexed:   []string{"port_id"},
		keys: func(r *core.Record) (keys []core.Key) {
			for _, subport := range attr.Objects(r.Fields["sub_ports"]) {
				keys = append(keys, core.Key{Name: "subport", Value: attr.Str(subport["port_id"])})
			}
			return keys
		},
		fields: withCommonFields(schema.Fields{
			"port_id":        schema.Required(schema.UUID),
			"admin_state_up": schema.Mutable(schema.Boolean, true),
			"sub_ports":      schema.CreateOnly(subportList(), nil),
		}),
		create: func(q *core.Call, r *core.Record, in object) {
			parent := s.find(q, "Port", in["port_id"])
			if s.Trunked(parent) || parent.Str("binding:host_id") != "" {
				core.Refuse(409, "ParentPortInUse", "Port %s is currently in use and is not eligible for use as a parent port.", parent.ID)
			}
			r.Fields["status"], r.Fields["sub_ports"] = "DOWN", []any{}
			r.Fields["sub_ports"] = s.withSubports(q, r, attr.Objects(in["sub_ports"]))
		},
		delete: func(r *core.Record) {
			if s.Get("ports", r.Fields["port_id"]).Str("binding:host_id") != "" {
				core.Refuse(409, "TrunkInUse", "Trunk %s is currently in use.", r.ID)
			}
		},
	}
}

// Trunked reports whether a port is a trunk's parent or subport.
func (s *Service) Trunked(port *core.Record) bool {
	return s.Count("trunks", "port_id", port.ID)+s.Count("trunks", "subport", port.ID) > 0
}

// withSubports gives a trunk's subports with these added.
func (s *Service) withSubports(q *core.Call, r *core.Record, added []object) []any {
	all := slices.Clone(attr.List(r.Fields["sub_ports"]))
	for _, subport := range added {
		port := s.find(q, "Port", subport["port_id"])
		if subport["segmentation_type"] != "vlan" || !attr.Has(subport, "segmentation_id") {
			invalidInput("Invalid subport details '%s': missing segmentation information. Must specify both segmentation_id and segmentation_type", attr.Encode(subport))
		}
		if s.Trunked(port) || port.ID == r.Fields["port_id"] {
			core.Refuse(409, "TrunkPortInUse", "Port %s is in use by another trunk.", port.ID)
		}
		checkPortFree(port)
		for _, other := range attr.Objects(all) {
			if attr.Int(other["segmentation_id"]) == attr.Int(subport["segmentation_id"]) || other["port_id"] == port.ID {
				core.Refuse(409, "DuplicateSubPort", "segmentation_type vlan and segmentation_id %d already in use on trunk %s.", attr.Int(subport["segmentation_id"]), r.ID)
			}
		}
		all = append(all, subport)
	}
	return all
}
