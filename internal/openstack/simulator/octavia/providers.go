package octavia

import (
	"cmp"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func onOVN(r *core.Record) bool { return r.Root.Fields["provider"] == "ovn" }

// refusedByOVN answers 501 when the part's provider is the one that lacks features.
func refusedByOVN(r *core.Record, unsupported bool, reason string) {
	if unsupported && onOVN(r) {
		core.Reject(501, "Provider 'ovn' does not support a requested option: %s", reason)
	}
}

func (s *service) checkNewMember(r *core.Record) {
	address := attr.Addr(r.Fields["address"])
	refusedByOVN(r, address.Is4() != attr.Addr(r.Root.Fields["vip_address"]).Is4(), "no mixing of IPv4 and IPv6")
	if subnet := s.neutron.Get("subnets", r.Root.Fields["vip_subnet_id"]); subnet != nil {
		outside := !attr.Prefix(subnet.Fields["cidr"]).Contains(address)
		refusedByOVN(r, outside && r.Fields["subnet_id"] == nil, "a member outside the VIP's subnet needs a subnet")
	}
}

// mishandleUpdate notes what the OVN provider gets wrong about an update. It shows once the change is over.
func (s *service) mishandleUpdate(k *collection, r *core.Record, in object) {
	if !onOVN(r) {
		return
	}
	_, hasPersistence := in["session_persistence"]
	lacksAdminState := s.Has(OVNNeedsAdminState) && !attr.Has(in, "admin_state_up")
	switch {
	case k == s.pool && lacksAdminState && hasPersistence:
		endsAs(r, object{provisioning: "ERROR"})
	case k == s.pool && lacksAdminState, k == s.monitor && s.Has(OVNLeavesListenerPending):
		for _, listener := range s.Where("listeners", "default_pool_id", cmp.Or(r.Str("pool_id"), r.ID)) {
			endsAs(listener, object{provisioning: "PENDING_UPDATE"})
		}
	case k == s.member && lacksAdminState:
		endsAs(r, object{"operating_status": "NO_MONITOR"})
	}
}

// endsAs keeps the statuses that a part has when the pending change is over.
func endsAs(r *core.Record, statuses object) {
	r.Hidden = attr.Merged(r.Hidden, object{"outcome": statuses})
}

// finishPart ends a part's share in a change.
func (s *service) finishPart(r *core.Record) {
	isMember := r.Table == s.Store["members"]
	switch status := r.Fields[provisioning]; {
	case status == "PENDING_UPDATE" && r.Hidden["left"] == true: // it had no share in this one
	case status == "PENDING_CREATE" || status == "PENDING_UPDATE":
		r.Set(object{provisioning: "ACTIVE", "operating_status": "ONLINE"})
		if isMember {
			s.finishMember(r, status == "PENDING_CREATE")
		}
	}
	if outcome := attr.Obj(r.Hidden["outcome"]); outcome != nil {
		r.Set(outcome)
		delete(r.Hidden, "outcome")
		r.Hidden["left"] = outcome[provisioning] == "PENDING_UPDATE"
	}
}

func (s *service) finishMember(r *core.Record, isNew bool) {
	monitor := s.First("healthmonitors", "pool_id", r.Str("pool_id"))
	drains := !onOVN(r) && s.Has(AmphoraDrains)
	switch {
	case drains && r.Fields["admin_state_up"] == false:
		r.Set(object{"operating_status": "OFFLINE"})
	case drains && attr.Int(r.Fields["weight"]) == 0:
		r.Set(object{"operating_status": "DRAINING"})
	case isNew && monitor != nil && onOVN(r) && s.Has(OVNFailsMembersLate):
		seconds := attr.Int(monitor.Fields["max_retries_down"]) * (attr.Int(monitor.Fields["delay"]) + attr.Int(monitor.Fields["timeout"]))
		s.After(time.Duration(seconds)*time.Second, r, func() { r.Set(object{"operating_status": "ERROR"}) })
	}
}

// vipPort returns what a provider sets on the port of a balancer's address.
func (s *service) vipPort(lb *core.Record) object {
	if onOVN(lb) && s.Has(OVNKeepsPorts) {
		return object{"name": "ovn-lb-vip-" + lb.ID}
	}
	return object{"name": "octavia-lb-" + lb.ID, "device_id": "lb-" + lb.ID, "device_owner": "Octavia", "admin_state_up": false}
}

// plugAmphorae makes what the two amphorae of a new balancer have in Neutron.
func (s *service) plugAmphorae(lb *core.Record) {
	if onOVN(lb) || !s.Has(AmphoraKeepsPorts) {
		return
	}
	group := s.neutron.MakeSecurityGroup(s.Admin.ID, "lb-"+lb.ID)
	lb.Hidden = attr.Merged(lb.Hidden, object{"group": group.ID})
	for range 2 {
		s.neutron.MakePort(s.Admin.ID, object{
			"name": "octavia-lb-vrrp-" + attr.NewID(), "device_id": attr.NewID(), "device_owner": "compute:nova", "security_groups": []any{group.ID},
			"network_id": lb.Fields["vip_network_id"], "fixed_ips": []any{object{"subnet_id": lb.Fields["vip_subnet_id"]}},
		})
	}
}

// unplug deletes what a balancer that is gone had in Neutron for itself.
func (s *service) unplug(lb *core.Record) {
	if port := s.neutron.Get("ports", lb.Fields["vip_port_id"]); port != nil {
		s.neutron.DeletePort(port)
	}
	group := s.neutron.Get("security_groups", lb.Hidden["group"])
	if group == nil {
		return
	}
	for _, port := range s.neutron.Where("ports", "group", group.ID) {
		s.neutron.DeletePort(port)
	}
	for _, rule := range s.neutron.Where("security_group_rules", "security_group_id", group.ID) {
		rule.Remove()
	}
	group.Remove()
}

// keepCheckPorts gives each subnet with checked members of OVN one port, which all balancers share, and deletes the others.
func (s *service) keepCheckPorts(project string) {
	const owner = "ovn-lb-hm:distributed"
	if !s.Has(OVNKeepsPorts) {
		return
	}
	var wanted []string
	for _, member := range s.Where("members", "project", project) {
		if onOVN(member) && s.Count("healthmonitors", "pool_id", member.Str("pool_id")) > 0 {
			wanted = append(wanted, cmp.Or(member.Str("subnet_id"), member.Root.Str("vip_subnet_id")))
		}
	}
	for _, subnet := range s.neutron.Where("subnets", "project", project) {
		name := "ovn-lb-hm-" + subnet.ID
		switch port := s.neutron.First("ports", "device_id", name); {
		case port != nil && !slices.Contains(wanted, subnet.ID):
			s.neutron.DeletePort(port)
		case port == nil && slices.Contains(wanted, subnet.ID):
			s.neutron.MakePort(project, object{
				"name": name, "device_id": name, "device_owner": owner, "port_security_enabled": false,
				"network_id": subnet.Fields["network_id"], "fixed_ips": []any{object{"subnet_id": subnet.ID}},
			})
		}
	}
}
