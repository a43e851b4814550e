package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) addressGroups() *collection {
	ranges := schema.SetOf(schema.CIDR, schema.Unbounded)
	change := func(apply func(r *core.Record, named []any)) core.Handler {
		return func(q *core.Call) (int, any) {
			r, named := s.find(q, "AddressGroup", q.Args[0]), q.JSON()["addresses"]
			checkInput(named, ranges)
			apply(r, masked(named))
			return 200, object{"address_group": r.Fields}
		}
	}
	s.On("PUT /address-groups/*/add_addresses", change(func(r *core.Record, named []any) {
		old := attr.List(r.Fields["addresses"])
		if slices.ContainsFunc(named, func(address any) bool { return slices.Contains(old, address) }) {
			core.Refuse(400, "AddressesAlreadyExist", "Addresses %v already exist in the address group %s.", named, r.ID)
		}
		r.Set(object{"addresses": slices.Concat(old, named)})
	}))
	s.On("PUT /address-groups/*/remove_addresses", change(func(r *core.Record, named []any) {
		old := attr.List(r.Fields["addresses"])
		left := slices.DeleteFunc(slices.Clone(old), func(address any) bool { return slices.Contains(named, address) })
		if len(old)-len(left) < len(named) {
			core.Refuse(404, "AddressesNotFound", "Addresses %v not found in the address group %s.", named, r.ID)
		}
		r.Set(object{"addresses": left})
	}))
	return &collection{
		name: "address_groups", singular: "address_group", title: "AddressGroup",
		extension: "address-group", untagged: true,
		fields: withCommonFields(schema.Fields{"addresses": schema.CreateOnly(ranges, nil)}),
		create: func(_ *core.Call, r *core.Record, in object) { r.Fields["addresses"] = masked(in["addresses"]) },
		delete: func(r *core.Record) {
			if s.Count("security_group_rules", "remote_address_group_id", r.ID) > 0 {
				core.Refuse(409, "AddressGroupInUse", "Address group %s is in use on one or more security group rules.", r.ID)
			}
		},
	}
}

// masked gives ranges as Neutron stores them: 10.1.2.3/8 becomes 10.0.0.0/8.
func masked(ranges any) []any {
	return attr.Each(attr.List(ranges), func(text any) string { return attr.Prefix(text).Masked().String() })
}
