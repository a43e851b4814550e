package neutron

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func isShared(_ *core.Call, r *core.Record) bool { return r.Fields["shared"] == true }

func (s *Service) addressScopes() *collection {
	return &collection{
		name: "address_scopes", singular: "address_scope", title: "AddressScope", extension: "address-scope", untagged: true,
		visible: isShared,
		fields: schema.Fields{
			"name":       schema.Mutable(schema.ShortText, ""),
			"ip_version": schema.Required(schema.Integer(4, 6)),
			"shared":     schema.Mutable(schema.Boolean, false).AdminOnly(),
		},
		update: func(_ *core.Call, r *core.Record, in object) {
			if r.Fields["shared"] == true && in["shared"] == false {
				core.Refuse(400, "AddressScopeUpdateError", "Unable to update address scope %s : Shared address scope can't be unshared.", r.ID)
			}
		},
		delete: func(r *core.Record) {
			if s.Count("subnetpools", "address_scope_id", r.ID) > 0 {
				core.Refuse(409, "AddressScopeInUse", "Unable to complete operation on address scope %s. There are one or more subnet pools in use on it.", r.ID)
			}
		},
	}
}

func (s *Service) subnetPools() *collection {
	if !s.Lacks("subnet_allocation") && !s.Lacks("subnetpool-prefix-ops") {
		s.On("PUT /subnetpools/*/remove_prefixes", s.removePrefixes)
	}
	length := schema.Mutable(schema.Integer(0, 128), nil)
	return &collection{
		name: "subnetpools", singular: "subnetpool", title: "SubnetPool", extension: "subnet_allocation",
		visible: isShared, indexed: []string{"address_scope_id"},
		view: func(r *core.Record) object {
			view := attr.Merged(r.Fields)
			for _, name := range []string{"min_prefixlen", "default_prefixlen", "max_prefixlen"} {
				view[name] = fmt.Sprint(view[name]) // Neutron gives these numbers as texts
			}
			return view
		},
		fields: withCommonFields(schema.Fields{
			"prefixes":      schema.Required(schema.ListOf(schema.CIDR, schema.Unbounded)).Updatable(),
			"min_prefixlen": length, "default_prefixlen": length, "max_prefixlen": length,
			"default_quota":    schema.Mutable(schema.Integer(0, schema.Unbounded), nil),
			"address_scope_id": schema.Mutable(schema.Nullable(schema.UUID), nil),
			"shared":           schema.CreateOnly(schema.Boolean, false).AdminOnly(),
			"is_default":       schema.Mutable(schema.Boolean, false).AdminOnly(),
		}),
		create: func(q *core.Call, r *core.Record, _ object) {
			version, shortest, longest := 4, 8, 32
			if blocks := blocksOf(r.Fields["prefixes"]); len(blocks) > 0 && blocks[0].Addr().Is6() {
				version, shortest, longest = 6, 64, 128
			}
			r.Fields["ip_version"] = version
			r.Fields["min_prefixlen"] = cmp.Or(attr.Int(r.Fields["min_prefixlen"]), shortest)
			r.Fields["max_prefixlen"] = cmp.Or(attr.Int(r.Fields["max_prefixlen"]), longest)
			r.Fields["default_prefixlen"] = cmp.Or(attr.Int(r.Fields["default_prefixlen"]), attr.Int(r.Fields["min_prefixlen"]))
			r.Fields["prefixes"] = s.checkPool(q, r, r.Fields)
		},
		update: func(q *core.Call, r *core.Record, in object) {
			pool := attr.Merged(r.Fields, in)
			if len(carve(blocksOf(r.Fields["prefixes"]), blocksOf(pool["prefixes"]))) > 0 {
				core.Refuse(400, "IllegalSubnetPoolPrefixUpdate", "Illegal update to prefixes: Existing prefixes must be a subset of the new prefixes.")
			}
			in["prefixes"] = s.checkPool(q, r, pool)
		},
		delete: func(r *core.Record) {
			if s.Count("subnets", "subnetpool_id", r.ID) > 0 {
				core.Refuse(400, "SubnetPoolDeleteError", "Unable to delete subnet pool: Subnet pool has existing allocations.")
			}
		},
	}
}

// checkPool refuses a pool whose fields do not fit together, and gives its prefixes as they are stored.
func (s *Service) checkPool(q *core.Call, r *core.Record, pool object) []any {
	blocks, version := blocksOf(pool["prefixes"]), attr.Int(pool["ip_version"])
	shortest, usual, longest := attr.Int(pool["min_prefixlen"]), attr.Int(pool["default_prefixlen"]), attr.Int(pool["max_prefixlen"])
	switch {
	case len(blocks) == 0:
		core.Refuse(400, "EmptySubnetPoolPrefixList", "Empty subnet pool prefix list.")
	case slices.ContainsFunc(blocks, func(block netip.Prefix) bool { return block.Addr().Is4() != (version == 4) }):
		core.Refuse(400, "PrefixVersionMismatch", "Cannot mix IPv4 and IPv6 prefixes in a subnet pool.")
	case shortest > usual || usual > longest || longest > blocks[0].Addr().BitLen():
		core.Refuse(400, "IllegalSubnetPoolPrefixBounds", "Illegal prefix bounds: min_prefixlen=%d, default_prefixlen=%d, max_prefixlen=%d.", shortest, usual, longest)
	}
	if pool["address_scope_id"] != nil {
		scope := s.find(q, "AddressScope", pool["address_scope_id"])
		if attr.Int(scope.Fields["ip_version"]) != version {
			core.Refuse(400, "IllegalSubnetPoolIpVersionAssociationToAddressScope",
				"Illegal subnetpool association: subnetpool %s cannot associate with address scope %s because of its ip_version.", r.ID, scope.ID)
		}
		for _, other := range s.Where("subnetpools", "address_scope_id", scope.ID) {
			if other.ID != r.ID && overlap(blocks, blocksOf(other.Fields["prefixes"])) {
				core.Refuse(409, "AddressScopePrefixConflict", "Failed to associate address scope: subnetpools within an address scope must have unique prefixes.")
			}
		}
	}
	return attr.Each(compact(blocks), netip.Prefix.String)
}

func (s *Service) removePrefixes(q *core.Call) (int, any) {
	r, named := s.byTitle["SubnetPool"].writable(q, "update"), q.JSON()["prefixes"]
	checkInput(named, schema.ListOf(schema.CIDR, schema.Unbounded))
	if overlap(blocksOf(named), s.allocatedFrom(r)) {
		core.Refuse(400, "IllegalSubnetPoolPrefixUpdate", "Illegal update to prefixes: One or more the prefixes to be removed is in use by a subnet..")
	}
	r.Set(object{"prefixes": attr.Each(carve(blocksOf(r.Fields["prefixes"]), blocksOf(named)), netip.Prefix.String)})
	return 200, attr.Pick(r.Fields, "prefixes")
}

func (s *Service) allocatedFrom(pool *core.Record) (blocks []netip.Prefix) {
	for _, subnet := range s.Where("subnets", "subnetpool_id", pool.ID) {
		blocks = append(blocks, attr.Prefix(subnet.Fields["cidr"]))
	}
	return blocks
}

// subnetRange gives the range for a new subnet: the one that it asks for, or the start of the smallest free block of its pool that fits.
func (s *Service) subnetRange(q *core.Call, network *core.Record, in object) netip.Prefix {
	asked := attr.Prefix(in["cidr"]).Masked()
	switch {
	case asked.IsValid() && in["prefixlen"] != nil:
		core.Refuse(400, "BadRequest", "Bad subnets request: cidr and prefixlen must not be supplied together.")
	case !asked.IsValid() && in["subnetpool_id"] == nil:
		core.Refuse(400, "BadRequest", "Bad subnets request: a subnetpool must be specified in the absence of a cidr.")
	case !asked.IsValid() && in["allocation_pools"] != nil:
		core.Refuse(400, "BadRequest", "Bad subnets request: allocation_pools allowed only for specific subnet requests.")
	case in["subnetpool_id"] == nil:
		s.checkPoolAffinity(network, nil, attr.Int(in["ip_version"]))
		return asked
	}
	pool := s.find(q, "SubnetPool", in["subnetpool_id"])
	length := cmp.Or(max(asked.Bits(), 0), attr.Int(in["prefixlen"]), attr.Int(pool.Fields["default_prefixlen"]))
	switch shortest, longest := attr.Int(pool.Fields["min_prefixlen"]), attr.Int(pool.Fields["max_prefixlen"]); {
	case length < shortest:
		core.Refuse(400, "MinPrefixSubnetAllocationError", "Unable to allocate subnet with prefix length %d, minimum allowed prefix is %d.", length, shortest)
	case length > longest:
		core.Refuse(400, "MaxPrefixSubnetAllocationError", "Unable to allocate subnet with prefix length %d, maximum allowed prefix is %d.", length, longest)
	}
	free := carve(blocksOf(pool.Fields["prefixes"]), s.allocatedFrom(pool))
	slices.SortStableFunc(free, func(a, b netip.Prefix) int { return b.Bits() - a.Bits() })
	i := slices.IndexFunc(free, func(block netip.Prefix) bool {
		return block.Bits() <= length && (!asked.IsValid() || block.Overlaps(asked))
	})
	if i < 0 {
		core.Refuse(500, "SubnetAllocationError", "Failed to allocate subnet: Insufficient prefix space to allocate subnet size /%d.", length)
	}
	s.checkPoolAffinity(network, pool, attr.Int(in["ip_version"]))
	return cmp.Or(asked, netip.PrefixFrom(free[i].Addr(), length))
}

// checkPoolAffinity keeps a network's subnets of one IP version in one pool, or in one address scope. The pool may be nil.
func (s *Service) checkPoolAffinity(network, pool *core.Record, version int) {
	for _, other := range s.Where("subnets", "network_id", network.ID) {
		its := s.Get("subnetpools", other.Fields["subnetpool_id"])
		switch {
		case attr.Int(other.Fields["ip_version"]) != version || its == pool:
		case its == nil || pool == nil || its.Fields["address_scope_id"] == nil:
			core.Refuse(400, "NetworkSubnetPoolAffinityError", "Subnets hosted on the same network must be allocated from the same subnet pool.")
		case its.Fields["address_scope_id"] != pool.Fields["address_scope_id"]:
			core.Refuse(400, "NetworkAddressScopeAffinityError", "Subnets of the same address family hosted on the same network must participate in the same address scope.")
		}
	}
}

func blocksOf(list any) (blocks []netip.Prefix) {
	for _, text := range attr.List(list) {
		blocks = append(blocks, attr.Prefix(text).Masked())
	}
	return blocks
}

func overlap(a, b []netip.Prefix) bool {
	return slices.ContainsFunc(a, func(block netip.Prefix) bool { return slices.ContainsFunc(b, block.Overlaps) })
}

// compact gives the fewest blocks that have the same addresses: all that is not outside them.
func compact(blocks []netip.Prefix) []netip.Prefix {
	all := []netip.Prefix{netip.PrefixFrom(blocks[0].Addr(), 0).Masked()}
	return carve(all, carve(all, blocks))
}

// carve gives what is left of some blocks once the holes are cut out.
func carve(blocks, holes []netip.Prefix) (left []netip.Prefix) {
	for _, block := range blocks {
		switch {
		case !slices.ContainsFunc(holes, block.Overlaps):
			left = append(left, block)
		case !slices.ContainsFunc(holes, func(hole netip.Prefix) bool { return hole.Bits() <= block.Bits() && hole.Overlaps(block) }):
			bytes := block.Addr().AsSlice()
			bytes[block.Bits()/8] |= 0x80 >> (block.Bits() % 8)
			middle, _ := netip.AddrFromSlice(bytes)
			halves := []netip.Prefix{netip.PrefixFrom(block.Addr(), block.Bits()+1), netip.PrefixFrom(middle, block.Bits()+1)}
			left = append(left, carve(halves, holes)...)
		}
	}
	return left
}
