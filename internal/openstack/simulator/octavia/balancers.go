package octavia

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *service) balancers() *collection {
	s.table("loadbalancers", core.Census{Path: "lbaas/loadbalancers", Key: "loadbalancers"}, func(r *core.Record) object {
		return object{"listeners": idList(s.Where("listeners", "balancer", r.ID)...), "pools": idList(s.Where("pools", "balancer", r.ID)...)}
	})
	return &collection{
		singular: "loadbalancer", title: "Load Balancer", quota: "load_balancer",
		fields: withCommonFields(schema.Fields{
			"description":       schema.Mutable(schema.Nullable(schema.ShortText), ""),
			"vip_subnet_id":     schema.CreateOnly(schema.UUID, nil),
			"vip_network_id":    schema.CreateOnly(schema.UUID, nil),
			"vip_address":       schema.CreateOnly(schema.IPAddress, nil),
			"provider":          schema.CreateOnly(schema.Text(0, 64), "lab"),
			"flavor_id":         schema.CreateOnly(schema.UUID, nil),
			"availability_zone": schema.CreateOnly(schema.ShortText, nil),
			"vip_sg_ids":        schema.Mutable(schema.Nullable(schema.ListOf(schema.UUID, schema.Unbounded)), []any{}),
			"listeners":         schema.CreateOnly(schema.ListOf(schema.AnyObject, schema.Unbounded), nil),
		}),
		check: func(*core.Record, object) {},
	}
}

func (s *service) createBalancer(q *core.Call, in object) *core.Record {
	s.balancer.validate(q, in, schema.Post)
	project := cmp.Or(attr.Str(in["project_id"]), q.Caller.ID)
	if project != q.Caller.ID {
		q.NeedsAdmin("this request")
	}
	s.checkGroups(q, in)
	subnet := s.vipSubnet(q, in)
	lb := s.newPart(s.balancer, project, in)
	lb.Root = lb
	if s.Has(OVNIsDefault) && !attr.Has(in, "provider") && !attr.Has(in, "flavor_id") {
		lb.Fields["provider"] = "ovn"
	}
	switch flavor := s.Get("lb_flavors", in["flavor_id"]); {
	case lb.Fields["provider"] != "lab" && lb.Fields["provider"] != "ovn":
		core.Reject(400, "Provider '%s' is not enabled.", lb.Str("provider"))
	case attr.Has(in, "flavor_id") && flavor == nil:
		core.Reject(400, "Validation failure: Invalid flavor_id.")
	case flavor != nil && flavor.Fields["enabled"] == false:
		core.Reject(400, "The selected flavor is not allowed in this deployment: %s", flavor.ID)
	case flavor != nil && lb.Fields["provider"] != "lab":
		core.Reject(400, "Flavor '%s' is not compatible with provider '%s'", flavor.ID, lb.Str("provider"))
	case attr.Has(in, "availability_zone"):
		core.Reject(400, "Validation failure: Invalid availability zone.")
	}
	want := object{"subnet_id": subnet.ID}
	if attr.Has(in, "vip_address") {
		want["ip_address"] = in["vip_address"]
	}
	port := s.neutron.MakePort(project, attr.Merged(s.vipPort(lb), object{"network_id": subnet.Fields["network_id"], "fixed_ips": []any{want}}))
	lb.Fields["vip_port_id"], lb.Fields["vip_subnet_id"], lb.Fields["vip_network_id"] = port.ID, subnet.ID, subnet.Fields["network_id"]
	for _, ip := range attr.Objects(port.Fields["fixed_ips"]) {
		if ip["subnet_id"] == subnet.ID {
			lb.Fields["vip_address"] = ip["ip_address"]
		}
	}
	refused := core.Catch(func() {
		for _, listener := range attr.Objects(in["listeners"]) {
			s.addNested(q, s.listener, lb, listener)
		}
	})
	if refused != nil {
		for _, part := range s.parts(lb) {
			part.Remove()
		}
		if refused.Status != 501 { // when it is the provider that refuses, Octavia leaves the port behind
			port.Remove()
		}
		panic(refused)
	}
	s.plugAmphorae(lb)
	s.markPending(lb, "PENDING_CREATE")
	return lb
}

// checkGroups looks at the security groups in a request's body, if it has any.
func (s *service) checkGroups(q *core.Call, in object) {
	if _, given := in["vip_sg_ids"]; given && s.Has(NoSecurityGroups) {
		core.Reject(400, "Unknown attribute for argument load_balancer.loadbalancer: vip_sg_ids")
	}
	for _, id := range attr.List(in["vip_sg_ids"]) {
		s.neutron.Find(q, "security_groups", id, 400, "Security Group %v not found.")
	}
}

func (s *service) vipSubnet(q *core.Call, in object) *core.Record {
	visible := func(collection, title string, id any) *core.Record {
		return s.neutron.Find(q, collection, id, 400, title+" %v not found.")
	}
	switch {
	case attr.Has(in, "vip_subnet_id"):
		subnet := visible("subnets", "Subnet", in["vip_subnet_id"])
		if attr.Has(in, "vip_network_id") && in["vip_network_id"] != subnet.Fields["network_id"] {
			core.Reject(400, "Subnet %s not found.", subnet.ID)
		}
		return subnet
	case attr.Has(in, "vip_network_id"):
		subnets := core.Filter(s.neutron.Where("subnets", "network_id", visible("networks", "Network", in["vip_network_id"]).ID), func(r *core.Record) bool {
			return !attr.Has(in, "vip_address") || attr.Prefix(r.Fields["cidr"]).Contains(attr.Addr(in["vip_address"]))
		})
		if len(subnets) == 0 {
			core.Reject(400, "Validation failure: Supplied network does not contain a subnet.")
		}
		return slices.MinFunc(subnets, func(a, b *core.Record) int {
			return attr.Int(a.Fields["ip_version"]) - attr.Int(b.Fields["ip_version"])
		})
	}
	panic(&core.Refusal{Status: 400, Message: "Validation failure: VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id."})
}

func (s *service) deleteBalancer(q *core.Call, lb *core.Record) {
	if len(s.parts(lb)) > 0 && !q.Flag("cascade") {
		core.Reject(400, "Validation failure: Cannot delete Load Balancer %s with children", lb.ID)
	}
	if lb.Fields[provisioning] != "ACTIVE" && lb.Fields[provisioning] != "ERROR" {
		core.Reject(409, "Invalid state %s of loadbalancer resource %s", lb.Str(provisioning), lb.ID)
	}
	s.markPending(lb, "PENDING_DELETE")
}
