package simulator

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const provisioning = "provisioning_status"

// octaviaKind is a load balancer or one of its parts.
type octaviaKind struct {
	singular string
	title    string // in errors
	quota    string
	fields   schema
	parent   func(q *call, in object) *record    // what a new part hangs from; nil for a load balancer
	check    func(r *record, changed object)     // refuses a create or an update; r is as it will be
	link     func(q *call, r *record, in object) // what else a create entails
}

func (k *octaviaKind) plural() string { return k.singular + "s" }

// octavia is the load balancer service.
type octavia struct {
	*Cloud
	balancer, listener, pool, member, monitor *octaviaKind
}

func (c *Cloud) octavia() *service {
	s := &service{name: LoadBalancer, catalogType: "load-balancer", prefix: "/v2"}
	s.errorBody = func(r *refusal) any {
		return object{"faultcode": map[bool]string{true: "Client", false: "Server"}[r.status < 500], "faultstring": r.message, "debuginfo": nil}
	}
	s.versions = func(q *call) (int, any) {
		return 200, object{"versions": []any{merged(versionEntry(q, "v2.0", "/v2"), object{"status": "SUPPORTED"}), versionEntry(q, "v2.26", "/v2")}}
	}
	o := &octavia{Cloud: c}
	o.balancer, o.listener, o.pool, o.member, o.monitor = o.balancers(), o.listeners(), o.pools(), o.members(), o.monitors()
	for _, k := range o.kinds() {
		o.routes(s, k)
	}
	s.on("PUT /lbaas/pools/*/members", o.replaceMembers)
	s.on("GET /lbaas/loadbalancers/*/status", o.statusTree)
	s.on("GET /lbaas/loadbalancers/*/statuses", o.statusTree)
	o.offerRoutes(s)
	return s
}

func (o *octavia) kinds() []*octaviaKind {
	return []*octaviaKind{o.balancer, o.listener, o.pool, o.member, o.monitor}
}

// offerRoutes serve what the cloud offers: providers, flavors, zones and quotas.
func (o *octavia) offerRoutes(s *service) {
	flavors := o.newTable("lb_flavors")
	o.draft("lb_flavors", o.admin.id, object{"name": "small", "description": "", "enabled": true, "flavor_profile_id": newID()}).save()
	s.on("GET /lbaas/flavors", func(q *call) (int, any) {
		records := filterBy(q, o.all("lb_flavors"), "id", "name", "enabled")
		return o.listing(q, "flavors", afterMarker(q, records, o.get("lb_flavors", q.Query.Get("marker")), byAge, 400), flavors.view)
	})
	s.on("GET /lbaas/flavors/*", func(q *call) (int, any) {
		if flavors.rows[q.args[0]] == nil {
			reject(404, "Flavor %s not found.", q.args[0])
		}
		return 200, object{"flavor": flavors.rows[q.args[0]].f}
	})
	s.on("GET /lbaas/availabilityzones", func(*call) (int, any) { return 200, object{"availability_zones": []any{}} })
	s.on("GET /lbaas/providers", func(*call) (int, any) {
		return 200, object{"providers": []any{
			object{"name": "lab", "description": "Accepts everything"}, object{"name": "ovn", "description": "Refuses what OVN lacks"},
		}}
	})
	quotas := func(q *call) object {
		if q.args[0] != q.caller.id {
			q.needsAdmin("this request")
		}
		limits := object{}
		for _, k := range o.kinds() {
			limits[k.quota] = o.quota(q.args[0], k.quota)
		}
		return object{"quota": limits}
	}
	s.on("GET /lbaas/quotas/*", func(q *call) (int, any) { return 200, quotas(q) })
	s.on("PUT /lbaas/quotas/*", func(q *call) (int, any) {
		o.setQuotas(q, q.wrapped("quota"))
		return 202, quotas(q)
	})
}

// table makes a collection whose view adds the given references to other objects.
func (o *octavia) table(name string, references func(*record) object, indexed ...string) {
	t := o.newTable(name, indexed...)
	t.touch = func(r *record) { r.f["updated_at"] = now(bareSeconds) }
	t.derive = func(r *record) []indexKey { return []indexKey{{"balancer", balancerOf(r).id}} }
	t.view = func(r *record) object { return merged(r.f, references(r)) }
}

// shown is a record as the API gives it: a member does not say whose it is.
func shown(r *record) object {
	view := r.table.view(r)
	delete(view, "pool_id")
	return view
}

func balancerOf(r *record) *record { lb, _ := r.private["balancer"].(*record); return lb }

func idList(records ...*record) []any {
	return each(records, func(r *record) object { return object{"id": r.id} })
}

func (o *octavia) find(q *call, k *octaviaKind, id any) *record {
	r := o.get(k.plural(), id)
	if r == nil {
		reject(404, "%s %v not found.", k.title, id)
	}
	if !q.owns(r) {
		reject(403, "Policy does not allow this request to be performed.")
	}
	return r
}

func (o *octavia) routes(s *service, k *octaviaKind) {
	path := "/lbaas/" + k.plural()
	if k == o.member {
		path = "/lbaas/pools/*/members"
	}
	named := func(q *call) *record {
		r := o.find(q, k, q.args[len(q.args)-1])
		if k == o.member && o.find(q, o.pool, q.args[0]).id != r.f["pool_id"] {
			reject(404, "Member %s not found.", r.id)
		}
		return r
	}
	s.on("GET "+path, func(q *call) (int, any) { return o.list(q, k) })
	s.on("GET "+path+"/*", func(q *call) (int, any) { return 200, object{k.singular: shown(named(q))} })
	s.on("POST "+path, func(q *call) (int, any) {
		in := q.wrapped(k.singular)
		if k == o.balancer {
			return 201, object{k.singular: shown(o.createBalancer(q, in))}
		}
		k.validate(q, in, post)
		lb := balancerOf(k.parent(q, in))
		needsMutable(lb)
		var r *record
		o.atomically(lb, func() { r = o.add(q, k, lb, in) })
		o.pend(lb, "PENDING_UPDATE")
		return 201, object{k.singular: shown(r)}
	})
	s.on("PUT "+path+"/*", func(q *call) (int, any) {
		in, r := q.wrapped(k.singular), named(q)
		k.validate(q, in, put)
		needsMutable(balancerOf(r))
		o.update(k, r, in)
		o.pend(balancerOf(r), "PENDING_UPDATE")
		return 200, object{k.singular: shown(r)}
	})
	s.on("DELETE "+path+"/*", func(q *call) (int, any) {
		r := named(q)
		if k == o.balancer {
			o.deleteBalancer(q, r)
			return 204, nil
		}
		needsMutable(balancerOf(r))
		r.set(object{provisioning: "PENDING_DELETE"})
		o.pend(balancerOf(r), "PENDING_UPDATE")
		return 204, nil
	})
}

func (k *octaviaKind) validate(q *call, in object, verb access) {
	k.fields.validate(q, wording{
		unknown: "Unknown attribute for argument " + k.singular + ": %s", readOnly: "Unknown attribute for argument " + k.singular + ": %s",
		missing: "Invalid input for field/attribute %s. Value: 'None'. Mandatory field missing.", invalid: "Invalid input for field/attribute %s. %s",
	}, in, verb)
}

// octaviaFields adds the fields that every kind has.
func octaviaFields(s schema) schema {
	s["name"], s["admin_state_up"] = field{both, nullable(shortText), ""}, field{both, boolean, true}
	s["tags"], s["project_id"] = field{both, nullable(listOf(shortText, unbounded)), []any{}}, field{post, shortText, nil}
	return s
}

func (o *octavia) list(q *call, k *octaviaKind) (int, any) {
	var records []*record
	switch project := cmp.Or(q.Query.Get("project_id"), q.Query.Get("tenant_id")); {
	case k == o.member:
		records = o.where("members", "pool_id", o.find(q, o.pool, q.args[0]).id)
	case project == "" && q.isAdmin():
		records = o.all(k.plural())
	case project == "" || project == q.caller.id || q.isAdmin():
		records = o.where(k.plural(), "project", cmp.Or(project, q.caller.id))
	default:
		reject(403, "Policy does not allow this request to be performed.")
	}
	for name := range q.Query {
		_, known := k.fields[name]
		switch {
		case name == "loadbalancer_id" || name == "load_balancer_id":
			records = keep(records, func(r *record) bool { return balancerOf(r).id == q.Query.Get(name) })
		case strings.Contains(name, "tags") || slices.Contains([]string{"limit", "marker", "fields", "project_id", "tenant_id", "page_reverse", "sort"}, name):
		case known || name == "id" || strings.HasSuffix(name, "_status"):
			records = filterBy(q, records, name)
		default:
			reject(400, "Supplied filter '%s' is not valid.", name)
		}
	}
	records = afterMarker(q, filterByTags(q, records), o.get(k.plural(), q.Query.Get("marker")), byAge, 400)
	return o.listing(q, k.plural(), records, func(r *record) object {
		if fields := q.Query["fields"]; len(fields) > 0 {
			return pick(shown(r), fields...)
		}
		return shown(r)
	})
}

func needsMutable(lb *record) {
	if lb.f[provisioning] != "ACTIVE" {
		reject(409, "Load Balancer %s is immutable and cannot be updated.", lb.id)
	}
}

func (o *octavia) newPart(k *octaviaKind, project string, in object) *record {
	if o.exceeds(project, k.quota, o.count(k.plural(), "project", project)+1) {
		reject(403, "Quota has been met for resources: %s", k.title)
	}
	return o.draft(k.plural(), project, merged(k.fields.filled(in), object{
		"project_id": project, "tenant_id": project, "created_at": now(bareSeconds), "updated_at": nil,
		provisioning: "PENDING_CREATE", "operating_status": "OFFLINE",
	}))
}

// add makes a part from a validated body.
func (o *octavia) add(q *call, k *octaviaKind, lb *record, in object) *record {
	r := o.newPart(k, lb.project, in)
	r.private["balancer"] = lb
	k.link(q, r, in)
	k.check(r, r.f)
	return r.save()
}

// addNested makes a part whose body is inside its parent's.
func (o *octavia) addNested(q *call, k *octaviaKind, parent *record, in, reference object) *record {
	in = merged(in, reference)
	k.validate(q, in, post)
	nested := *q
	nested.args = []string{parent.id}
	return o.add(&nested, k, balancerOf(parent), in)
}

// update sets fields; null puts one back to its default.
func (o *octavia) update(k *octaviaKind, r *record, in object) {
	for name, value := range in {
		if value == nil {
			in[name] = k.fields[name].fallback
		}
	}
	after := *r
	after.f = merged(r.f, in)
	k.check(&after, in)
	r.set(merged(in, object{provisioning: "PENDING_UPDATE"}))
}

func (o *octavia) parts(lb *record) (parts []*record) {
	for _, k := range o.kinds()[1:] {
		parts = append(parts, o.where(k.plural(), "balancer", lb.id)...)
	}
	return parts
}

// atomically undoes a change to a balancer's parts that is refused halfway.
func (o *octavia) atomically(lb *record, change func()) {
	before := map[*record]object{}
	for _, part := range o.parts(lb) {
		before[part] = maps.Clone(part.f)
	}
	if refused := attempt(change); refused != nil {
		for _, part := range o.parts(lb) {
			if part.f = before[part]; part.f == nil {
				part.remove()
			} else {
				part.save()
			}
		}
		panic(refused)
	}
}

// pend locks a balancer until its provider is done.
func (o *octavia) pend(lb *record, status string) {
	delay := o.options.ChangeTime
	if status == "PENDING_CREATE" {
		delay = o.options.BootTime
	}
	lb.set(object{provisioning: status})
	o.after(delay, lb, func() {
		if lb.f[provisioning] == status { // else a test has patched it
			o.settle(lb)
		}
	})
}

func (o *octavia) settle(lb *record) {
	gone := lb.f[provisioning] == "PENDING_DELETE"
	// Pools come before their members and monitors, which go with them.
	for _, r := range append(o.parts(lb), lb) {
		orphan := has(r.f, "pool_id") && o.get("pools", r.f["pool_id"]) == nil
		switch {
		case gone || orphan || r.f[provisioning] == "PENDING_DELETE":
			r.remove()
			for _, listener := range o.where("listeners", "default_pool_id", r.id) {
				listener.set(object{"default_pool_id": nil})
			}
		case strings.HasPrefix(r.str(provisioning), "PENDING"):
			r.set(object{provisioning: "ACTIVE", "operating_status": "ONLINE"})
		}
	}
	if port := o.get("ports", lb.f["vip_port_id"]); gone && port != nil && port.f["device_id"] == "lb-"+lb.id {
		o.deletePort(port)
	}
}
