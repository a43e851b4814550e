package simulator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// refusedByOVN answers 501 when the part's provider is the one that lacks features.
func refusedByOVN(r *record, unsupported bool, reason string) {
	if unsupported && balancerOf(r).f["provider"] == "ovn" {
		reject(501, "Provider 'ovn' does not support a requested option: %s", reason)
	}
}

// transport is the layer-4 protocol under a listener's or a pool's.
func transport(r *record) string {
	if protocol := r.str("protocol"); protocol == "UDP" || protocol == "SCTP" {
		return protocol
	}
	return "TCP"
}

func (o *octavia) defaultPool(listener *record) []*record {
	if pool := o.get("pools", listener.f["default_pool_id"]); pool != nil {
		return []*record{pool}
	}
	return nil
}

func checkProtocolsFit(listener, pool *record) {
	fits := map[string]string{
		"TCP": "TCP HTTP HTTPS PROXY PROXYV2", "HTTP": "HTTP PROXY PROXYV2", "HTTPS": "HTTPS TCP PROXY PROXYV2", "UDP": "UDP", "SCTP": "SCTP",
	}
	if !slices.Contains(strings.Fields(fits[listener.str("protocol")]), pool.str("protocol")) {
		reject(400, "Validation failure: The pool protocol '%s' is invalid while the listener protocol is '%s'.", pool.str("protocol"), listener.str("protocol"))
	}
}

func (o *octavia) listeners() *octaviaKind {
	o.table("listeners", func(r *record) object {
		// There is no API for L7 policies, but a test can patch some in.
		return object{"loadbalancers": idList(balancerOf(r)), "l7policies": append([]any{}, list(r.f["l7policies"])...)}
	}, "default_pool_id")
	timeout := nullable(integer(0, unbounded))
	return &octaviaKind{
		singular: "listener", title: "Listener", quota: "listener",
		fields: octaviaFields(schema{
			"description":            {both, nullable(shortText), ""},
			"loadbalancer_id":        {required, uuid, nil},
			"protocol":               {required, oneOf("TCP", "UDP", "SCTP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROMETHEUS"), nil},
			"protocol_port":          {required, integer(1, 65535), nil},
			"connection_limit":       {both, nullable(integer(-1, unbounded)), -1},
			"allowed_cidrs":          {both, nullable(listOf(cidr, unbounded)), nil},
			"default_pool_id":        {both, nullable(uuid), nil},
			"default_pool":           {post, anyObject, nil},
			"insert_headers":         {both, nullable(anyObject), object{}},
			"timeout_client_data":    {both, timeout, 50000},
			"timeout_member_connect": {both, timeout, 5000},
			"timeout_member_data":    {both, timeout, 50000},
			"timeout_tcp_inspect":    {both, timeout, 0},
		}),
		parent: func(q *call, in object) *record { return o.find(q, o.balancer, in["loadbalancer_id"]) },
		link: func(q *call, r *record, in object) {
			if has(in, "default_pool") {
				r.f["default_pool_id"] = o.addNested(q, o.pool, r, obj(in["default_pool"]), pick(in, "loadbalancer_id")).id
			}
			delete(r.f, "default_pool")
			delete(r.f, "loadbalancer_id")
		},
		check: o.checkListener,
	}
}

func (o *octavia) checkListener(r *record, changed object) {
	lb := balancerOf(r)
	if r.f["protocol"] == "TERMINATED_HTTPS" {
		reject(400, "Validation failure: An SNI or default certificate must be provided for TERMINATED_HTTPS protocol listeners.")
	}
	for _, other := range o.where("listeners", "balancer", lb.id) {
		if other.id != r.id && num(other.f["protocol_port"]) == num(r.f["protocol_port"]) && transport(other) == transport(r) {
			reject(409, "Another listener on this load balancer is already using protocol %s and port %d", r.str("protocol"), num(r.f["protocol_port"]))
		}
		if other.id != r.id && r.f["default_pool_id"] != nil && other.f["default_pool_id"] == r.f["default_pool_id"] {
			reject(409, "Pool %s is already in use by listener %s.", r.f["default_pool_id"], other.id)
		}
	}
	if id := r.f["default_pool_id"]; id != nil {
		pool := o.get("pools", id)
		if pool == nil || balancerOf(pool) != lb {
			reject(404, "Pool %s not found.", id)
		}
		checkProtocolsFit(r, pool)
	}
	allowed := tagSet(each(list(changed["allowed_cidrs"]), func(block any) string {
		if prefix(block).Addr().Is4() != addr(lb.f["vip_address"]).Is4() {
			reject(400, "Validation failure: CIDR %s IP version incompatible with all VIPs [%s] IP version.", block, lb.str("vip_address"))
		}
		return prefix(block).Masked().String()
	}))
	refusedByOVN(r, transport(r) != r.f["protocol"], "only TCP, UDP and SCTP listeners")
	refusedByOVN(r, len(allowed) > 0, "no allowed_cidrs")
	if len(allowed) > 0 {
		changed["allowed_cidrs"] = allowed
	} else if has(changed, "allowed_cidrs") {
		changed["allowed_cidrs"] = nil
	}
}

func (o *octavia) pools() *octaviaKind {
	o.table("pools", func(r *record) object {
		view := object{
			"loadbalancers": idList(balancerOf(r)), "listeners": idList(o.where("listeners", "default_pool_id", r.id)...),
			"members": idList(o.where("members", "pool_id", r.id)...), "healthmonitor_id": nil,
		}
		if monitor := o.first("healthmonitors", "pool_id", r.id); monitor != nil {
			view["healthmonitor_id"] = monitor.id
		}
		return view
	})
	persistence := dict(map[string]check{
		"type": oneOf("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), "cookie_name": nullable(shortText),
		"persistence_timeout": nullable(integer(0, unbounded)), "persistence_granularity": nullable(ipAddress),
	}, "type")
	return &octaviaKind{
		singular: "pool", title: "Pool", quota: "pool",
		fields: octaviaFields(schema{
			"description":         {both, nullable(shortText), ""},
			"loadbalancer_id":     {post, uuid, nil},
			"listener_id":         {post, uuid, nil},
			"protocol":            {required, oneOf("TCP", "UDP", "SCTP", "HTTP", "HTTPS", "PROXY", "PROXYV2"), nil},
			"lb_algorithm":        {required | put, oneOf("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"), nil},
			"session_persistence": {both, nullable(persistence), nil},
			"members":             {post, listOf(anyObject, unbounded), nil},
			"healthmonitor":       {post, anyObject, nil},
		}),
		parent: func(q *call, in object) *record {
			switch {
			case has(in, "listener_id"):
				return o.find(q, o.listener, in["listener_id"])
			case !has(in, "loadbalancer_id"):
				reject(400, "Validation failure: Must provide at least one of: loadbalancer_id, listener_id")
			}
			return o.find(q, o.balancer, in["loadbalancer_id"])
		},
		link: o.linkPool,
		check: func(r *record, changed object) {
			if sticky := obj(changed["session_persistence"]); sticky != nil {
				if (sticky["type"] == "APP_COOKIE") != (str(sticky["cookie_name"]) != "") {
					reject(400, `Validation failure: Field "cookie_name" must be specified with the "APP_COOKIE" session persistence type, and with no other.`)
				}
				if transport(r) != "TCP" && sticky["type"] != "SOURCE_IP" {
					reject(400, "Validation failure: Session persistence of type %s is not supported for UDP and SCTP protocol pools.", sticky["type"])
				}
				changed["session_persistence"] = merged(object{"cookie_name": nil, "persistence_timeout": nil, "persistence_granularity": nil}, sticky)
			}
			refusedByOVN(r, r.f["lb_algorithm"] != "SOURCE_IP_PORT", "only the SOURCE_IP_PORT algorithm")
		},
	}
}

func (o *octavia) linkPool(q *call, r *record, in object) {
	for _, name := range []string{"loadbalancer_id", "listener_id", "members", "healthmonitor"} {
		delete(r.f, name)
	}
	r.save()
	if listener := o.get("listeners", in["listener_id"]); listener != nil {
		if listener.f["default_pool_id"] != nil {
			reject(409, "A default pool for this listener already exists.")
		}
		checkProtocolsFit(listener, r)
		listener.set(object{"default_pool_id": r.id})
	}
	for _, member := range objects(in["members"]) {
		o.addNested(q, o.member, r, member, nil)
	}
	if has(in, "healthmonitor") {
		o.addNested(q, o.monitor, r, obj(in["healthmonitor"]), object{"pool_id": r.id})
	}
}

func endpoint(member object) string {
	return fmt.Sprintln(addr(member["address"]), num(member["protocol_port"]))
}

func (o *octavia) members() *octaviaKind {
	o.table("members", func(*record) object { return nil }, "pool_id")
	t := o.tables["members"]
	t.derive = func(r *record) []indexKey {
		return []indexKey{{"balancer", balancerOf(r).id}, {"endpoint", r.str("pool_id") + endpoint(r.f)}}
	}
	return &octaviaKind{
		singular: "member", title: "Member", quota: "member",
		fields: octaviaFields(schema{
			"address":         {required, ipAddress, nil},
			"protocol_port":   {required, integer(1, 65535), nil},
			"subnet_id":       {post, nullable(uuid), nil},
			"weight":          {both, nullable(integer(0, 256)), 1},
			"backup":          {both, boolean, false},
			"monitor_address": {both, nullable(ipAddress), nil},
			"monitor_port":    {both, nullable(integer(1, 65535)), nil},
		}),
		parent: func(q *call, _ object) *record { return o.find(q, o.pool, q.args[0]) },
		link: func(q *call, r *record, in object) {
			if subnet := o.get("subnets", in["subnet_id"]); in["subnet_id"] != nil && (subnet == nil || !o.neutronSees(q, subnet)) {
				reject(400, "Subnet %s not found.", in["subnet_id"])
			}
			if o.count("members", "endpoint", q.args[0]+endpoint(in)) > 0 {
				reject(409, "Another member on this pool is already using ip %s on protocol_port %d", in["address"], num(in["protocol_port"]))
			}
			r.f["pool_id"], r.f["address"] = q.args[0], addr(in["address"]).String()
			if o.count("healthmonitors", "pool_id", q.args[0]) == 0 {
				r.f["operating_status"] = "NO_MONITOR"
			}
		},
		check: func(*record, object) {},
	}
}

// replaceMembers is the batch update, which knows a member by its address and port.
func (o *octavia) replaceMembers(q *call) (int, any) {
	pool, wanted := o.find(q, o.pool, q.args[0]), q.json()["members"]
	if reason := listOf(anyObject, unbounded)(wanted); reason != "" {
		reject(400, "Invalid input for field/attribute members. %s", reason)
	}
	lb, left := balancerOf(pool), map[string]*record{}
	needsMutable(lb)
	for _, member := range o.where("members", "pool_id", pool.id) {
		left[endpoint(member.f)] = member
	}
	o.atomically(lb, func() {
		for _, in := range objects(wanted) {
			o.member.validate(q, in, post)
			if member := left[endpoint(in)]; member != nil {
				// What the request leaves out goes back to its default, if it has one.
				changes := merged(object{"weight": 1, "backup": false, "admin_state_up": true}, in)
				maps.DeleteFunc(changes, func(name string, _ any) bool { return o.member.fields[name].access&put == 0 })
				o.update(o.member, member, changes)
				delete(left, endpoint(in))
			} else {
				o.add(q, o.member, lb, in)
			}
		}
	})
	for _, member := range left {
		if !spells(q.Query.Get("additive_only"), true) {
			member.set(object{provisioning: "PENDING_DELETE"})
		}
	}
	o.pend(lb, "PENDING_UPDATE")
	return 202, nil
}

func (o *octavia) monitors() *octaviaKind {
	o.table("healthmonitors", func(r *record) object { return object{"pools": []any{object{"id": r.f["pool_id"]}}} }, "pool_id")
	return &octaviaKind{
		singular: "healthmonitor", title: "Health Monitor", quota: "health_monitor",
		fields: octaviaFields(schema{
			"pool_id":          {required, uuid, nil},
			"type":             {required, oneOf("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO", "UDP-CONNECT", "SCTP"), nil},
			"delay":            {required | put, integer(0, unbounded), nil},
			"timeout":          {required | put, integer(0, unbounded), nil},
			"max_retries":      {required | put, integer(1, 10), nil},
			"max_retries_down": {both, nullable(integer(1, 10)), 3},
			"http_method":      {both, nullable(oneOf("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "PATCH", "CONNECT")), nil},
			"url_path":         {both, nullable(matches(`^/\S*$`)), nil},
			"expected_codes":   {both, nullable(matches(`^(\d{3}(\s*,\s*\d{3})*)$|^(\d{3}-\d{3})$`)), nil},
		}),
		parent: func(q *call, in object) *record { return o.find(q, o.pool, in["pool_id"]) },
		link: func(_ *call, r *record, _ object) {
			pool, kind := o.get("pools", r.f["pool_id"]), r.str("type")
			if o.count("healthmonitors", "pool_id", pool.id) > 0 {
				reject(409, "This pool already has a health monitor")
			}
			if datagrams := kind == "UDP-CONNECT" || kind == "SCTP"; datagrams != (transport(pool) != "TCP") && (datagrams || kind != "TCP" && kind != "HTTP") {
				reject(400, "Validation failure: The %s type is not supported for pools of type %s.", kind, pool.str("protocol"))
			}
		},
		check: func(r *record, changed object) {
			for name, fallback := range map[string]string{"http_method": "GET", "url_path": "/", "expected_codes": "200"} {
				switch web := strings.HasPrefix(r.str("type"), "HTTP"); {
				case !web && r.f[name] != nil:
					reject(400, "%s is not a valid option for health monitors of type %s", name, r.str("type"))
				case web && r.f[name] == nil:
					changed[name] = fallback
				}
			}
			refusedByOVN(r, true, "no health monitors")
		},
	}
}
