package octavia

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const partExemption = "a part is deleted with its load balancer"

// transport is the layer-4 protocol under a listener's or a pool's.
func transport(r *core.Record) string {
	if protocol := r.Str("protocol"); protocol == "UDP" || protocol == "SCTP" {
		return protocol
	}
	return "TCP"
}

func checkProtocolsFit(listener, pool *core.Record) {
	fits := map[string]string{
		"TCP": "TCP HTTP HTTPS PROXY PROXYV2", "HTTP": "HTTP PROXY PROXYV2", "HTTPS": "HTTPS TCP PROXY PROXYV2", "UDP": "UDP", "SCTP": "SCTP",
		"TERMINATED_HTTPS": "HTTP PROXY PROXYV2",
	}
	if !slices.Contains(strings.Fields(fits[listener.Str("protocol")]), pool.Str("protocol")) {
		core.Reject(400, "Validation failure: The pool protocol '%s' is invalid while the listener protocol is '%s'.", pool.Str("protocol"), listener.Str("protocol"))
	}
}

func (s *service) listeners() *collection {
	s.table("listeners", core.Census{Exemption: partExemption}, func(r *core.Record) object {
		return object{"loadbalancers": idList(r.Root), "l7policies": idList(s.policiesOf(r.ID)...)}
	}, "default_pool_id")
	timeout := schema.Nullable(schema.Integer(0, schema.Unbounded))
	return &collection{
		singular: "listener", title: "Listener", quota: "listener",
		fields: withCommonFields(schema.Fields{
			"description":            schema.Mutable(schema.Nullable(schema.ShortText), ""),
			"loadbalancer_id":        schema.Required(schema.UUID),
			"protocol":               schema.Required(schema.OneOf("TCP", "UDP", "SCTP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROMETHEUS")),
			"protocol_port":          schema.Required(schema.Integer(1, 65535)),
			"connection_limit":       schema.Mutable(schema.Nullable(schema.Integer(-1, schema.Unbounded)), -1),
			"allowed_cidrs":          schema.Mutable(schema.Nullable(schema.ListOf(schema.CIDR, schema.Unbounded)), nil),
			"default_pool_id":        schema.Mutable(schema.Nullable(schema.UUID), nil),
			"default_pool":           schema.CreateOnly(schema.AnyObject, nil),
			"insert_headers":         schema.Mutable(schema.Nullable(schema.AnyObject), object{}),
			"timeout_client_data":    schema.Mutable(timeout, 50000),
			"timeout_member_connect": schema.Mutable(timeout, 5000),
			"timeout_member_data":    schema.Mutable(timeout, 50000),
			"timeout_tcp_inspect":    schema.Mutable(timeout, 0),
		}),
		parent: func(q *core.Call, in object) *core.Record { return s.find(q, s.balancer, in["loadbalancer_id"]) },
		link: func(q *core.Call, r *core.Record, in object) {
			if attr.Has(in, "default_pool") {
				r.Fields["default_pool_id"] = s.addNested(q, s.pool, r.Root, attr.Obj(in["default_pool"])).ID
			}
			delete(r.Fields, "default_pool")
			delete(r.Fields, "loadbalancer_id")
		},
		check: s.checkListener,
	}
}

func (s *service) checkListener(r *core.Record, changed object) {
	lb := r.Root
	for _, other := range s.Where("listeners", "balancer", lb.ID) {
		if other.ID != r.ID && attr.Int(other.Fields["protocol_port"]) == attr.Int(r.Fields["protocol_port"]) && transport(other) == transport(r) {
			core.Reject(409, "Another listener on this load balancer is already using protocol %s and port %d", r.Str("protocol"), attr.Int(r.Fields["protocol_port"]))
		}
		if other.ID != r.ID && r.Fields["default_pool_id"] != nil && other.Fields["default_pool_id"] == r.Fields["default_pool_id"] {
			core.Reject(409, "Pool %s is already in use by listener %s.", r.Fields["default_pool_id"], other.ID)
		}
	}
	if id := r.Fields["default_pool_id"]; id != nil {
		pool := s.Get("pools", id)
		if pool == nil || pool.Root != lb {
			core.Reject(404, "Pool %s not found.", id)
		}
		checkProtocolsFit(r, pool)
	}
	checkHeaders(r, attr.Obj(changed["insert_headers"]))
	allowed := attr.SortedSet(attr.Each(attr.List(changed["allowed_cidrs"]), func(block any) string {
		if attr.Prefix(block).Addr().Is4() != attr.Addr(lb.Fields["vip_address"]).Is4() {
			core.Reject(400, "Validation failure: CIDR %s IP version incompatible with all VIPs [%s] IP version.", block, lb.Str("vip_address"))
		}
		return attr.Prefix(block).Masked().String()
	}))
	if len(allowed) > 0 && len(attr.List(lb.Fields["vip_sg_ids"])) > 0 {
		core.Reject(400, "Validation failure: Allowed CIDRs are not allowed when using custom VIP Security Groups.")
	}
	refusedByOVN(r, transport(r) != r.Fields["protocol"], "only TCP, UDP and SCTP listeners")
	refusedByOVN(r, len(allowed) > 0, "no allowed_cidrs")
	if len(allowed) > 0 {
		changed["allowed_cidrs"] = allowed
	} else if attr.Has(changed, "allowed_cidrs") {
		changed["allowed_cidrs"] = nil
	}
}

func (s *service) pools() *collection {
	s.table("pools", core.Census{Exemption: partExemption}, func(r *core.Record) object {
		view := object{
			"loadbalancers": idList(r.Root), "listeners": idList(s.listenersOf(r)...),
			"members": idList(s.Where("members", "pool_id", r.ID)...), "healthmonitor_id": nil,
		}
		if monitor := s.First("healthmonitors", "pool_id", r.ID); monitor != nil {
			view["healthmonitor_id"] = monitor.ID
		}
		return view
	})
	persistence := schema.Dict(map[string]schema.Check{
		"type": schema.OneOf("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), "cookie_name": schema.Nullable(schema.ShortText),
		"persistence_timeout": schema.Nullable(schema.Integer(0, schema.Unbounded)), "persistence_granularity": schema.Nullable(schema.IPAddress),
	}, "type")
	return &collection{
		singular: "pool", title: "Pool", quota: "pool",
		fields: withCommonFields(schema.Fields{
			"description":         schema.Mutable(schema.Nullable(schema.ShortText), ""),
			"loadbalancer_id":     schema.CreateOnly(schema.UUID, nil),
			"listener_id":         schema.CreateOnly(schema.UUID, nil),
			"protocol":            schema.Required(schema.OneOf("TCP", "UDP", "SCTP", "HTTP", "HTTPS", "PROXY", "PROXYV2")),
			"lb_algorithm":        schema.Required(schema.OneOf("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT")).Updatable(),
			"session_persistence": schema.Mutable(schema.Nullable(persistence), nil),
		}),
		parent: func(q *core.Call, in object) *core.Record {
			switch {
			case attr.Has(in, "listener_id"):
				return s.find(q, s.listener, in["listener_id"])
			case !attr.Has(in, "loadbalancer_id"):
				core.Reject(400, "Validation failure: Must provide at least one of: loadbalancer_id, listener_id")
			}
			return s.find(q, s.balancer, in["loadbalancer_id"])
		},
		link: s.linkPool,
		inUse: func(r *core.Record) {
			if policy := s.First("l7policies", "redirect_pool_id", r.ID); policy != nil {
				core.Reject(409, "Pool %s is in use by L7 policy %s", r.ID, policy.ID)
			}
		},
		check: func(r *core.Record, changed object) {
			if sticky := attr.Obj(changed["session_persistence"]); sticky != nil {
				if (sticky["type"] == "APP_COOKIE") != (attr.Str(sticky["cookie_name"]) != "") {
					core.Reject(400, `Validation failure: Field "cookie_name" must be specified with the "APP_COOKIE" session persistence type, and with no other.`)
				}
				if transport(r) != "TCP" && sticky["type"] != "SOURCE_IP" {
					core.Reject(400, "Validation failure: Session persistence of type %s is not supported for UDP and SCTP protocol pools.", sticky["type"])
				}
				if onOVN(r) && sticky["type"] != "SOURCE_IP" { // the provider crashes while it words its refusal
					core.Reject(500, "Provider 'ovn' reports error: 'dict' object has no attribute 'type'")
				}
				changed["session_persistence"] = attr.Merged(object{"cookie_name": nil, "persistence_timeout": nil, "persistence_granularity": nil}, sticky)
			}
			refusedByOVN(r, transport(r) != r.Fields["protocol"], "only TCP, UDP and SCTP pools")
			refusedByOVN(r, r.Fields["lb_algorithm"] != "SOURCE_IP_PORT", "only the SOURCE_IP_PORT algorithm")
		},
	}
}

func (s *service) linkPool(_ *core.Call, r *core.Record, in object) {
	delete(r.Fields, "loadbalancer_id")
	delete(r.Fields, "listener_id")
	if listener := s.Get("listeners", in["listener_id"]); listener != nil {
		if listener.Fields["default_pool_id"] != nil {
			core.Reject(409, "A default pool for this listener already exists.")
		}
		checkProtocolsFit(listener, r)
		listener.Set(object{"default_pool_id": r.ID})
	}
}

func endpoint(member object) string {
	return fmt.Sprintln(attr.Addr(member["address"]), attr.Int(member["protocol_port"]))
}

func (s *service) members() *collection {
	s.table("members", core.Census{Exemption: partExemption}, func(*core.Record) object { return nil }, "pool_id")
	t := s.Store["members"]
	t.Keys = func(r *core.Record) []core.Key {
		return []core.Key{{Name: "balancer", Value: r.Root.ID}, {Name: "endpoint", Value: r.Str("pool_id") + endpoint(r.Fields)}}
	}
	return &collection{
		singular: "member", title: "Member", quota: "member",
		fields: withCommonFields(schema.Fields{
			"address":         schema.Required(schema.IPAddress),
			"protocol_port":   schema.Required(schema.Integer(1, 65535)),
			"subnet_id":       schema.CreateOnly(schema.Nullable(schema.UUID), nil),
			"weight":          schema.Mutable(schema.Nullable(schema.Integer(0, 256)), 1),
			"backup":          schema.Mutable(schema.Boolean, false),
			"monitor_address": schema.Mutable(schema.Nullable(schema.IPAddress), nil),
			"monitor_port":    schema.Mutable(schema.Nullable(schema.Integer(1, 65535)), nil),
		}),
		parent: func(q *core.Call, _ object) *core.Record { return s.find(q, s.pool, q.Args[0]) },
		link: func(q *core.Call, r *core.Record, in object) {
			if in["subnet_id"] != nil {
				s.neutron.Find(q, "subnets", in["subnet_id"], 400, "Subnet %s not found.")
			}
			if s.Count("members", "endpoint", q.Args[0]+endpoint(in)) > 0 {
				core.Reject(409, "Another member on this pool is already using ip %s on protocol_port %d", in["address"], attr.Int(in["protocol_port"]))
			}
			r.Fields["pool_id"], r.Fields["address"] = q.Args[0], attr.Addr(in["address"]).String()
			s.checkNewMember(r)
			if s.Count("healthmonitors", "pool_id", q.Args[0]) == 0 {
				r.Fields["operating_status"] = "NO_MONITOR"
			}
		},
		check: func(r *core.Record, _ object) {
			refusedByOVN(r, r.Fields["monitor_address"] != nil || r.Fields["monitor_port"] != nil, "no other address or port for a monitor")
		},
	}
}

// replaceMembers is the batch update, which knows a member by its address and port.
func (s *service) replaceMembers(q *core.Call) (int, any) {
	pool, wanted := s.find(q, s.pool, q.Args[0]), q.JSON()["members"]
	if reason := schema.ListOf(schema.AnyObject, schema.Unbounded)(wanted); reason != "" {
		core.Reject(400, "Invalid input for field/attribute members. %s", reason)
	}
	lb, left := pool.Root, map[string]*core.Record{}
	needsMutable(lb)
	s.needsMutablePool(pool.ID)
	for _, member := range s.Where("members", "pool_id", pool.ID) {
		left[endpoint(member.Fields)] = member
	}
	s.atomically(lb, func() {
		for _, in := range attr.Objects(wanted) {
			s.member.validate(q, in, schema.Post)
			if member := left[endpoint(in)]; member != nil {
				// What the request leaves out goes back to its default, if it has one.
				changes := attr.Merged(object{"weight": 1, "backup": false, "admin_state_up": true}, in)
				maps.DeleteFunc(changes, func(name string, _ any) bool { return s.member.fields[name].Access&schema.Put == 0 })
				s.update(s.member, member, changes)
				delete(left, endpoint(in))
			} else {
				s.add(q, s.member, lb, in)
			}
		}
	})
	for _, member := range left {
		if !q.Flag("additive_only") {
			member.Set(object{provisioning: "PENDING_DELETE"})
		}
	}
	s.markPending(lb, "PENDING_UPDATE")
	return 202, nil
}

func (s *service) monitors() *collection {
	s.table("healthmonitors", core.Census{Exemption: partExemption}, func(r *core.Record) object { return object{"pools": []any{object{"id": r.Fields["pool_id"]}}} }, "pool_id")
	return &collection{
		singular: "healthmonitor", title: "Health Monitor", quota: "health_monitor",
		fields: withCommonFields(schema.Fields{
			"pool_id":          schema.Required(schema.UUID),
			"type":             schema.Required(schema.OneOf("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO", "UDP-CONNECT", "SCTP")),
			"delay":            schema.Required(schema.Integer(0, schema.Unbounded)).Updatable(),
			"timeout":          schema.Required(schema.Integer(0, schema.Unbounded)).Updatable(),
			"max_retries":      schema.Required(schema.Integer(1, 10)).Updatable(),
			"max_retries_down": schema.Mutable(schema.Nullable(schema.Integer(1, 10)), 3),
			"http_method":      schema.Mutable(schema.Nullable(schema.OneOf("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "PATCH", "CONNECT")), nil),
			"url_path":         schema.Mutable(schema.Nullable(schema.Matches(`^/\S*$`)), nil),
			"expected_codes":   schema.Mutable(schema.Nullable(schema.Matches(`^(\d{3}(\s*,\s*\d{3})*)$|^(\d{3}-\d{3})$`)), nil),
		}),
		parent: func(q *core.Call, in object) *core.Record { return s.find(q, s.pool, in["pool_id"]) },
		link: func(_ *core.Call, r *core.Record, _ object) {
			pool, kind := s.Get("pools", r.Fields["pool_id"]), r.Str("type")
			if s.Count("healthmonitors", "pool_id", pool.ID) > 0 {
				core.Reject(409, "This pool already has a health monitor")
			}
			if datagrams := kind == "UDP-CONNECT" || kind == "SCTP"; datagrams != (transport(pool) != "TCP") && (datagrams || kind != "TCP" && kind != "HTTP") {
				core.Reject(400, "Validation failure: The %s type is not supported for pools of type %s.", kind, pool.Str("protocol"))
			}
		},
		check: func(r *core.Record, changed object) {
			for name, byDefault := range map[string]string{"http_method": "GET", "url_path": "/", "expected_codes": "200"} {
				switch web := strings.HasPrefix(r.Str("type"), "HTTP"); {
				case !web && r.Fields[name] != nil:
					core.Reject(400, "%s is not a valid option for health monitors of type %s", name, r.Str("type"))
				case web && r.Fields[name] == nil:
					changed[name] = byDefault
				}
			}
			refusedByOVN(r, !s.Has(OVNHasMonitors), "no health monitors")
			refusedByOVN(r, r.Fields["type"] != "TCP" && r.Fields["type"] != "UDP-CONNECT", "only TCP and UDP-CONNECT monitors")
		},
	}
}
