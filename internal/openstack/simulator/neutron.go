package simulator

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// neutronKind is one of Neutron's collections. The functions refuse what is wrong, and do what else the change entails.
type neutronKind struct {
	singular string
	title    string // in errors
	fields   schema
	create   func(q *call, r *record, in object) // r is a draft with the fields filled in; it is saved afterwards
	update   func(q *call, r *record, in object) // in is stored afterwards
	delete   func(r *record)
}

// neutronExtensions gives each extension's alias, and the fields that exist only with it.
func neutronExtensions() map[string][]string {
	return map[string][]string{
		"allowed-address-pairs": {"allowed_address_pairs"}, "binding": {"binding:vnic_type", "binding:host_id", "binding:profile"},
		"dns-integration": {"dns_domain", "dns_name"}, "port-security": {"port_security_enabled"}, "extraroute": {"routes"},
		"network_availability_zone": nil, "router_availability_zone": nil, "stateful-security-group": {"stateful"},
		"standard-attr-tag": {"tags"}, "fip-port-details": {"port_details"}, "trunk": nil, "trunk-details": {"trunk_details"},
		"ext-gw-mode": nil, "external-net": nil, "extraroute-atomic": nil, "net-mtu": nil, "net-mtu-writable": nil,
		"pagination": nil, "project-id": nil, "provider": nil, "quotas": nil, "quota_details": nil, "rbac-policies": nil, "router": nil,
		"security-group": nil, "standard-attr-description": nil, "standard-attr-revisions": nil, "standard-attr-timestamp": nil,
	}
}

func (c *Cloud) neutron() *service {
	s := &service{name: Network, catalogType: "network", prefix: "/v2.0"}
	s.errorBody = func(r *refusal) any {
		return object{"NeutronError": object{"type": r.kind, "message": r.message, "detail": ""}}
	}
	s.versions = func(q *call) (int, any) {
		return 200, object{"versions": []any{versionEntry(q, "v2.0", "/v2.0/")}}
	}
	var aliases, absent []string
	for alias, fields := range neutronExtensions() {
		if c.lacks(alias) {
			absent = append(absent, fields...)
		} else {
			aliases = append(aliases, alias)
		}
	}
	slices.Sort(aliases)
	extension := func(alias string) object {
		return object{"alias": alias, "name": alias, "description": "", "links": []any{}}
	}
	s.on("GET /extensions", func(*call) (int, any) { return 200, object{"extensions": each(aliases, extension)} })
	s.on("GET /extensions/*", func(q *call) (int, any) {
		if !slices.Contains(aliases, q.args[0]) {
			refuse(404, "HTTPNotFound", "Extension with alias %s does not exist", q.args[0])
		}
		return 200, object{"extension": extension(q.args[0])}
	})

	s.on("GET /availability_zones", func(*call) (int, any) { return 200, object{"availability_zones": []any{}} })

	kinds := []*neutronKind{c.networks(), c.subnets(), c.ports(), c.routers(s), c.securityGroups(), c.securityGroupRules(), c.floatingIPs()}
	if trunks := c.trunks(s); !c.lacks("trunk") {
		kinds = append(kinds, trunks)
	}
	for _, k := range kinds {
		c.neutronRoutes(s, &neutronAPI{k, c, k.singular + "s", absent})
	}
	c.neutronQuotas(s, kinds)
	c.rbacRoutes(s)

	public := c.neutronDraft("networks", c.admin.id, kinds[0].fields.filled(object{
		"name": "public", "router:external": true, "mtu": 1500, "status": "ACTIVE",
		"provider:network_type": "flat", "provider:physical_network": "public",
	})).save()
	in := object{"name": "public", "network_id": public.id, "cidr": "198.18.0.0/18", "ip_version": 4, "enable_dhcp": false}
	subnet := c.neutronDraft("subnets", c.admin.id, kinds[1].fields.filled(in))
	c.createSubnet(&call{caller: c.admin}, subnet, in)
	subnet.save()
	return s
}

func (c *Cloud) neutronTable(name string, indexed ...string) *table {
	t := c.newTable(name, append(indexed, "name")...)
	t.touch = func(r *record) {
		r.f["updated_at"], r.f["revision_number"] = now(zonedSeconds), num(r.f["revision_number"])+1
	}
	return t
}

func (c *Cloud) neutronDraft(collection, project string, fields object) *record {
	maps.Copy(fields, object{
		"project_id": project, "tenant_id": project, "tags": []any{}, "revision_number": 1,
		"created_at": now(zonedSeconds), "updated_at": now(zonedSeconds),
	})
	return c.draft(collection, project, fields)
}

// withCommonFields adds the fields that every Neutron resource with a name has.
func withCommonFields(s schema) schema {
	s["name"], s["description"] = field{both, shortText, ""}, field{both, shortText, ""}
	return s
}

// neutronSees says whether the caller may read a record: its own, or one that a network opens to it.
func (c *Cloud) neutronSees(q *call, r *record) bool {
	if q.owns(r) {
		return true
	}
	switch r.table {
	case c.tables["networks"]:
		return r.f["shared"] == true || r.f["router:external"] == true
	case c.tables["subnets"]:
		network := c.get("networks", r.f["network_id"])
		return network.f["shared"] == true || q.owns(network)
	case c.tables["ports"]:
		return q.owns(c.get("networks", r.f["network_id"]))
	}
	return false
}

// find gives a Neutron object that the caller can see, by the title of its kind, such as SecurityGroup.
func (c *Cloud) find(q *call, title string, id any) *record {
	collection := strings.NewReplacer("group", "_group", "rule", "_rule").Replace(strings.ToLower(title)) + "s"
	r := c.get(collection, id)
	if r == nil || !c.neutronSees(q, r) {
		refuse(404, title+"NotFound", "%s %v could not be found.", title, id)
	}
	return r
}

func forbidden(rule string) {
	refuse(403, "PolicyNotAuthorized", "rule:%s is disallowed by policy", rule)
}

func invalidInput(format string, args ...any) {
	refuse(400, "InvalidInput", "Invalid input for operation: "+format+".", args...)
}

// neutronAPI serves the calls that all of Neutron's collections have.
type neutronAPI struct {
	*neutronKind
	cloud  *Cloud
	plural string
	absent []string // the fields of extensions that the cloud lacks
}

func (c *Cloud) neutronRoutes(s *service, a *neutronAPI) {
	path := "/" + strings.ReplaceAll(a.plural, "_", "-")
	s.on("GET "+path, a.list)
	s.on("POST "+path, a.post)
	s.on("GET "+path+"/*", func(q *call) (int, any) {
		return 200, object{a.singular: a.view(q, c.find(q, a.title, q.args[0]))}
	})
	s.on("PUT "+path+"/*", func(q *call) (int, any) {
		in := q.wrapped(a.singular)
		a.validate(q, in, put)
		r := a.writable(q, "update")
		if a.update != nil {
			a.update(q, r, in)
		}
		r.set(in)
		return 200, object{a.singular: a.view(q, r)}
	})
	s.on("DELETE "+path+"/*", func(q *call) (int, any) {
		a.delete(a.writable(q, "delete"))
		return 204, nil
	})
	if c.lacks("standard-attr-tag") || a.singular == "security_group_rule" {
		return
	}
	retag := func(q *call, change func(old []any) any) object {
		r := a.writable(q, "update")
		tags := change(slices.Clone(list(r.f["tags"])))
		if reason := setOf(text(1, 255), 50)(tags); reason != "" {
			invalidInput("%s", reason)
		}
		r.set(object{"tags": tags})
		return object{"tags": tags}
	}
	s.on("GET "+path+"/*/tags", func(q *call) (int, any) { return 200, pick(c.find(q, a.title, q.args[0]).f, "tags") })
	s.on("PUT "+path+"/*/tags", func(q *call) (int, any) { return 200, retag(q, func([]any) any { return q.json()["tags"] }) })
	s.on("DELETE "+path+"/*/tags", func(q *call) (int, any) {
		retag(q, func([]any) any { return []any{} })
		return 204, nil
	})
	s.on("PUT "+path+"/*/tags/*", func(q *call) (int, any) {
		retag(q, func(old []any) any { return tagSet(append(old, q.args[1])) })
		return 201, nil
	})
	s.on("DELETE "+path+"/*/tags/*", func(q *call) (int, any) {
		retag(q, func(old []any) any { return withoutTag(old, q.args[1]) })
		return 204, nil
	})
}

func (a *neutronAPI) writable(q *call, verb string) *record {
	r := a.cloud.find(q, a.title, q.args[0])
	if !q.owns(r) && (a.singular != "port" || verb != "delete") { // a network's owner may delete any port on it
		forbidden(verb + "_" + a.singular)
	}
	return r
}

func (a *neutronAPI) validate(q *call, in object, verb access) {
	rule := map[access]string{post: "create_", put: "update_"}[verb] + a.singular
	words := wording{
		unknown: "Unrecognized attribute(s) '%s'", readOnly: "Cannot update read-only attribute %s",
		missing: "Failed to parse request. Required attribute '%s' not specified", invalid: "Invalid input for %s. Reason: %s.",
		forbidden: "(rule:" + rule + " and rule:" + rule + ":%s) is disallowed by policy",
	}
	for _, name := range a.absent {
		if has(in, name) {
			refuse(400, "HTTPBadRequest", words.unknown, name)
		}
	}
	a.fields.validate(q, words, in, verb)
}

func (a *neutronAPI) view(q *call, r *record) object {
	view := r.table.view(r)
	for _, name := range a.absent {
		delete(view, name)
	}
	if !q.isAdmin() {
		maps.DeleteFunc(view, func(name string, _ any) bool {
			return strings.HasPrefix(name, "provider:") || strings.HasPrefix(name, "binding:") && name != "binding:vnic_type"
		})
	}
	if fields := q.Query["fields"]; len(fields) > 0 {
		return pick(view, fields...)
	}
	return view
}

// post makes one object, or in bulk all or none.
func (a *neutronAPI) post(q *call) (int, any) {
	items := q.json()[a.plural]
	if items == nil {
		return 201, object{a.singular: a.view(q, a.add(q, q.wrapped(a.singular)))}
	}
	if len(list(items)) == 0 {
		refuse(400, "HTTPBadRequest", "Resources required")
	}
	var made []*record
	if refused := attempt(func() {
		for _, in := range objects(items) {
			made = append(made, a.add(q, in))
		}
	}); refused != nil {
		for _, r := range slices.Backward(made) {
			a.delete(r)
		}
		panic(refused)
	}
	return 201, object{a.plural: each(made, func(r *record) object { return a.view(q, r) })}
}

func (a *neutronAPI) add(q *call, in object) *record {
	c := a.cloud
	project := cmp.Or(str(in["project_id"]), str(in["tenant_id"]), q.caller.id)
	if project != q.caller.id && !q.isAdmin() {
		refuse(400, "HTTPBadRequest", "Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges")
	}
	delete(in, "project_id")
	delete(in, "tenant_id")
	a.validate(q, in, post)
	c.checkNeutronQuota(project, a.singular, 1)
	r := c.neutronDraft(a.plural, project, a.fields.filled(in))
	a.create(q, r, in)
	return r.save()
}

func (c *Cloud) checkNeutronQuota(project, singular string, more int) {
	if c.exceeds(project, singular, c.count(singular+"s", "project", project)+more) {
		refuse(409, "OverQuota", "Quota exceeded for resources: ['%s'].", singular)
	}
}

func (a *neutronAPI) list(q *call) (int, any) {
	c, t := a.cloud, a.cloud.tables[a.plural]
	if a.singular == "security_group" {
		if p := c.byID[cmp.Or(q.Query.Get("project_id"), q.Query.Get("tenant_id"), q.caller.id)]; p == q.caller || p != nil && q.isAdmin() {
			c.defaultGroup(p.id)
		}
	}
	candidates := maps.Values(t.rows)
	for _, name := range append([]string{"project_id"}, t.indexed...) {
		if values := q.Query[name]; len(values) == 1 && values[0] != "" {
			candidates = maps.Keys(t.index[indexKey{strings.Replace(name, "project_id", "project", 1), values[0]}])
		}
	}
	marker := q.Query.Get("marker")
	if marker != "" {
		c.find(q, a.title, marker)
	}
	records := keep(slices.Collect(candidates), func(r *record) bool { return r.id > marker && c.neutronSees(q, r) })
	for name, values := range q.Query {
		switch {
		case name == "fixed_ips":
			records = keep(records, func(r *record) bool { return hasFixedIP(r, values) })
		case strings.Contains(name, "tags") || slices.Contains([]string{"limit", "marker", "fields", "sort_key", "sort_dir"}, name):
		case a.fields[name].check != nil || slices.Contains([]string{"id", "project_id", "tenant_id", "status", "router_id", "revision_number"}, name):
			records = filterBy(q, records, name)
		default:
			refuse(400, "HTTPBadRequest", "['%s'] is invalid attribute for filtering", name)
		}
	}
	records = filterByTags(q, records)
	slices.SortFunc(records, func(a, b *record) int { return strings.Compare(a.id, b.id) })
	return c.listing(q, a.plural, records, func(r *record) object { return a.view(q, r) })
}

func (c *Cloud) neutronQuotas(s *service, kinds []*neutronKind) {
	show := func(q *call, details bool) (int, any) {
		project, quotas := q.args[0], object{}
		if project != q.caller.id && !q.isAdmin() {
			refuse(403, "AdminRequired", "User does not have admin privileges: Only admin is authorized to access quotas for another tenant.")
		}
		for _, k := range kinds {
			quotas[k.singular] = c.quota(project, k.singular)
			if details {
				quotas[k.singular] = object{"limit": quotas[k.singular], "used": c.count(k.singular+"s", "project", project), "reserved": 0}
			}
		}
		return 200, object{"quota": quotas}
	}
	s.on("GET /quotas/*", func(q *call) (int, any) { return show(q, false) })
	s.on("PUT /quotas/*", func(q *call) (int, any) {
		c.setQuotas(q, q.wrapped("quota"))
		return show(q, false)
	})
	if !c.lacks("quota_details") {
		s.on("GET /quotas/*/details", func(q *call) (int, any) { return show(q, true) })
		s.on("GET /quotas/*/details.json", func(q *call) (int, any) { return show(q, true) })
	}
}
