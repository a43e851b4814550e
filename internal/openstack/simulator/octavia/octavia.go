// Package octavia simulates load balancers and their parts. The Root of each of its records is the load balancer.
package octavia

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/barbican"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/neutron"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "lb"

const provisioning = "provisioning_status"

// collection is a load balancer or one of its parts.
type collection struct {
	singular string
	title    string // in errors
	quota    string
	fields   schema.Fields
	parent   func(q *core.Call, in object) *core.Record    // what a new part hangs from; nil for a load balancer
	check    func(r *core.Record, changed object)          // refuses a create or an update; r is as it will be
	link     func(q *core.Call, r *core.Record, in object) // what else a create entails
	inUse    func(r *core.Record)                          // refuses a delete
	// under is the collection in whose objects' paths this one is, and underKey the field that holds such an object's ID.
	under    *collection
	underKey string
}

func (k *collection) plural() string {
	if k.singular == "l7policy" {
		return "l7policies"
	}
	return k.singular + "s"
}

type service struct {
	*core.Service
	barbican                                  *barbican.Service
	neutron                                   *neutron.Service
	balancer, listener, pool, member, monitor *collection
	policy, rule                              *collection
}

// Register adds Octavia to the cloud.
func Register(c *core.Cloud, network *neutron.Service, secrets *barbican.Service) {
	s := &service{neutron: network, barbican: secrets, Service: c.Register(&core.Service{Name: Name, CatalogType: "load-balancer", Prefix: "/v2", PrefixAlias: "/v2.0"})}
	s.ErrorBody = func(r *core.Refusal) any {
		return object{"faultcode": map[bool]string{true: "Client", false: "Server"}[r.Status < 500], "faultstring": r.Message, "debuginfo": nil}
	}
	s.Versions = func(q *core.Call) (int, any) {
		newest := "v2.30"
		if s.Has(NoSecurityGroups) {
			newest = "v2.26"
		}
		return 200, object{"versions": []any{attr.Merged(core.VersionEntry(q, "v2.0", "/v2"), object{"status": "SUPPORTED"}), core.VersionEntry(q, newest, "/v2")}}
	}
	s.balancer, s.listener, s.pool, s.member, s.monitor = s.balancers(), s.listeners(), s.pools(), s.members(), s.monitors()
	s.policy, s.rule = s.policies(), s.rules()
	s.member.under, s.member.underKey = s.pool, "pool_id"
	s.rule.under, s.rule.underKey = s.policy, "l7policy_id"
	s.addTLS()
	for _, k := range s.collections() {
		s.routes(k)
	}
	s.On("PUT /lbaas/pools/*/members", s.replaceMembers)
	s.catalogRoutes()
	s.quotaRoutes()
}

func (s *service) collections() []*collection {
	return []*collection{s.balancer, s.listener, s.pool, s.member, s.monitor, s.policy, s.rule}
}

// catalogRoutes serve what the cloud offers: providers, flavors and zones.
func (s *service) catalogRoutes() {
	flavors := s.NewTable("lb_flavors", core.Census{Exemption: "a flavor belongs to no project"})
	flavors.Visible = func(*core.Call, *core.Record) bool { return true }
	s.Draft("lb_flavors", s.Admin.ID, object{"name": "small", "description": "", "enabled": true, "flavor_profile_id": attr.NewID()}).Save()
	s.On("GET /lbaas/flavors", func(q *core.Call) (int, any) {
		records := core.FilterBy(q, s.All("lb_flavors"), "id", "name", "enabled")
		return 200, s.listing(q, "flavors", core.AfterMarker(q, records, s.Get("lb_flavors", q.Query.Get("marker")), core.OldestFirst, 400), flavors.View)
	})
	s.On("GET /lbaas/flavors/*", func(q *core.Call) (int, any) {
		return 200, object{"flavor": s.Find(q, "lb_flavors", q.Args[0], 404, "Flavor %s not found.").Fields}
	})
	s.On("GET /lbaas/availabilityzones", func(*core.Call) (int, any) { return 200, object{"availability_zones": []any{}} })
	s.On("GET /lbaas/providers", func(*core.Call) (int, any) {
		return 200, object{"providers": []any{
			object{"name": "lab", "description": "Accepts everything"}, object{"name": "ovn", "description": "Refuses what OVN lacks"},
		}}
	})
}

// table makes a collection whose view adds the given references to other objects.
func (s *service) table(name string, census core.Census, references func(*core.Record) object, indexed ...string) {
	t := s.NewTable(name, census, indexed...)
	t.Touch = func(r *core.Record) { r.Fields["updated_at"] = attr.Now(attr.BareSeconds) }
	t.Keys = func(r *core.Record) []core.Key { return []core.Key{{Name: "balancer", Value: r.Root.ID}} }
	t.View = func(r *core.Record) object { return attr.Merged(r.Fields, references(r)) }
}

// apiView is a record as the API gives it: a member or a rule does not say whose it is.
func apiView(r *core.Record) object {
	view := r.Table.View(r)
	delete(view, "pool_id")
	delete(view, "l7policy_id")
	return view
}

func idList(records ...*core.Record) []any {
	return attr.Each(records, func(r *core.Record) object { return object{"id": r.ID} })
}

func (s *service) find(q *core.Call, k *collection, id any) *core.Record {
	r := s.Get(k.plural(), id)
	if r == nil {
		core.Reject(404, "%s %v not found.", k.title, id)
	}
	if !q.Owns(r) {
		core.Reject(403, "Policy does not allow this request to be performed.")
	}
	return r
}

func (s *service) routes(k *collection) {
	path := "/lbaas/" + k.plural()
	if k.under != nil {
		path = "/lbaas/" + k.under.plural() + "/*/" + k.plural()
	}
	named := func(q *core.Call) *core.Record {
		r := s.find(q, k, q.Args[len(q.Args)-1])
		if k.under != nil && s.find(q, k.under, q.Args[0]).ID != r.Fields[k.underKey] {
			core.Reject(404, "%s %s not found.", k.title, r.ID)
		}
		return r
	}
	s.On("GET "+path, func(q *core.Call) (int, any) { return s.list(q, k) })
	s.On("GET "+path+"/*", func(q *core.Call) (int, any) { return 200, object{k.singular: apiView(named(q))} })
	s.On("POST "+path, func(q *core.Call) (int, any) {
		in := q.Wrapped(k.singular)
		if k == s.balancer {
			return 201, object{k.singular: apiView(s.createBalancer(q, in))}
		}
		k.validate(q, in, schema.Post)
		parent := k.parent(q, in)
		lb := parent.Root
		needsMutable(lb)
		s.needsMutablePool(parent.ID)
		var r *core.Record
		s.atomically(lb, func() { r = s.add(q, k, lb, in) })
		s.placePolicy(k, r, in)
		s.markPending(lb, "PENDING_UPDATE")
		return 201, object{k.singular: apiView(r)}
	})
	s.On("PUT "+path+"/*", func(q *core.Call) (int, any) {
		in, r := q.Wrapped(k.singular), named(q)
		k.validate(q, in, schema.Put)
		s.checkGroups(q, in)
		needsMutable(r.Root)
		s.needsMutablePool(r.Str("pool_id"))
		s.update(k, r, in)
		s.placePolicy(k, r, in)
		s.mishandleUpdate(k, r, in)
		s.markPending(r.Root, "PENDING_UPDATE")
		return 200, object{k.singular: apiView(r)}
	})
	s.On("DELETE "+path+"/*", func(q *core.Call) (int, any) {
		r := named(q)
		if k == s.balancer {
			s.deleteBalancer(q, r)
			return 204, nil
		}
		if k.inUse != nil {
			k.inUse(r)
		}
		needsMutable(r.Root)
		s.needsMutablePool(r.Str("pool_id"))
		r.Set(object{provisioning: "PENDING_DELETE"})
		s.markPending(r.Root, "PENDING_UPDATE")
		return 204, nil
	})
}

func (k *collection) validate(q *core.Call, in object, verb schema.Access) {
	k.fields.Validate(q, schema.Messages{
		Unknown: "Unknown attribute for argument " + k.singular + ": %s", ReadOnly: "Unknown attribute for argument " + k.singular + ": %s",
		Missing: "Invalid input for field/attribute %s. Value: 'None'. Mandatory field missing.", Invalid: "Invalid input for field/attribute %s. %s",
	}, in, verb)
}

// withCommonFields adds the fields that every collection has.
func withCommonFields(s schema.Fields) schema.Fields {
	s["name"], s["admin_state_up"] = schema.Mutable(schema.Nullable(schema.ShortText), ""), schema.Mutable(schema.Boolean, true)
	s["tags"], s["project_id"] = schema.Mutable(schema.Nullable(schema.ListOf(schema.ShortText, schema.Unbounded)), []any{}), schema.CreateOnly(schema.ShortText, nil)
	return s
}

func (s *service) list(q *core.Call, k *collection) (int, any) {
	var records []*core.Record
	switch project := cmp.Or(q.Query.Get("project_id"), q.Query.Get("tenant_id")); {
	case k.under != nil:
		records = s.Where(k.plural(), k.underKey, s.find(q, k.under, q.Args[0]).ID)
	case project == "" && q.IsAdmin():
		records = s.All(k.plural())
	case project == "" || project == q.Caller.ID || q.IsAdmin():
		records = s.Where(k.plural(), "project", cmp.Or(project, q.Caller.ID))
	default:
		core.Reject(403, "Policy does not allow this request to be performed.")
	}
	for name := range q.Query {
		_, known := k.fields[name]
		switch {
		case slices.Contains([]string{"limit", "marker", "project_id", "tenant_id"}, name):
		case known || name == "id" || strings.HasSuffix(name, "_status"):
			records = core.FilterBy(q, records, name)
		default:
			core.Reject(400, "Supplied filter '%s' is not valid.", name)
		}
	}
	records = core.AfterMarker(q, records, s.Get(k.plural(), q.Query.Get("marker")), core.OldestFirst, 400)
	return 200, s.listing(q, k.plural(), records, apiView)
}

func needsMutable(lb *core.Record) {
	if lb.Fields[provisioning] != "ACTIVE" {
		core.Reject(409, "Load Balancer %s is immutable and cannot be updated.", lb.ID)
	}
}

// needsMutablePool refuses a change to the members or the monitor of a pool that is not active. An ID of anything else passes.
func (s *service) needsMutablePool(id string) {
	if pool := s.Get("pools", id); pool != nil && pool.Fields[provisioning] != "ACTIVE" {
		core.Reject(409, "Pool %s is immutable and cannot be updated.", id)
	}
}

func (s *service) newPart(k *collection, project string, in object) *core.Record {
	if s.AtQuota(project, k.quota, k.plural()) {
		core.Reject(403, "Quota has been met for resources: %s", k.title)
	}
	return s.Draft(k.plural(), project, attr.Merged(k.fields.WithDefaults(in), object{
		"project_id": project, "tenant_id": project, "created_at": attr.Now(attr.BareSeconds), "updated_at": nil,
		provisioning: "PENDING_CREATE", "operating_status": "OFFLINE",
	}))
}

// add makes a part from a validated body.
func (s *service) add(q *core.Call, k *collection, lb *core.Record, in object) *core.Record {
	r := s.newPart(k, lb.Project, in)
	r.Root = lb
	k.link(q, r, in)
	k.check(r, r.Fields)
	return r.Save()
}

// addNested makes a listener or a pool whose body is inside its parent's.
func (s *service) addNested(q *core.Call, k *collection, lb *core.Record, in object) *core.Record {
	in = attr.Merged(in, object{"loadbalancer_id": lb.ID})
	k.validate(q, in, schema.Post)
	return s.add(q, k, lb, in)
}

// update sets fields; null puts one back to its default.
func (s *service) update(k *collection, r *core.Record, in object) {
	for name, value := range in {
		if value == nil {
			in[name] = k.fields[name].Default
		}
	}
	after := *r
	after.Fields = attr.Merged(r.Fields, in)
	k.check(&after, in)
	r.Set(attr.Merged(in, object{provisioning: "PENDING_UPDATE"}))
	delete(r.Hidden, "left")
}

func (s *service) parts(lb *core.Record) (parts []*core.Record) {
	for _, k := range s.collections()[1:] {
		parts = append(parts, s.Where(k.plural(), "balancer", lb.ID)...)
	}
	return parts
}

// atomically undoes a change to a balancer's parts that is refused halfway.
func (s *service) atomically(lb *core.Record, change func()) {
	before := map[*core.Record]object{}
	for _, part := range s.parts(lb) {
		before[part] = maps.Clone(part.Fields)
	}
	if refused := core.Catch(change); refused != nil {
		for _, part := range s.parts(lb) {
			part.Fields = before[part]
			if part.Fields == nil {
				part.Remove()
			} else {
				part.Save()
			}
		}
		panic(refused)
	}
}

// markPending locks a balancer until its provider is done.
func (s *service) markPending(lb *core.Record, status string) {
	delay := s.Options.ChangeTime
	if status == "PENDING_CREATE" {
		delay = s.Options.BootTime
	}
	lb.Set(object{provisioning: status})
	s.After(delay, lb, func() {
		if lb.Fields[provisioning] == status { // else a test has patched it
			s.finishPending(lb)
		}
	})
}

func (s *service) finishPending(lb *core.Record) {
	gone := lb.Fields[provisioning] == "PENDING_DELETE"
	// Each part comes before those that go with it.
	for _, r := range append(s.parts(lb), lb) {
		lost := func(field, table string) bool {
			return attr.Has(r.Fields, field) && s.Get(table, r.Fields[field]) == nil
		}
		orphan := lost("pool_id", "pools") || lost("listener_id", "listeners") || lost("l7policy_id", "l7policies")
		switch {
		case gone || orphan || r.Fields[provisioning] == "PENDING_DELETE":
			r.Remove()
			for _, listener := range s.Where("listeners", "default_pool_id", r.ID) {
				listener.Set(object{"default_pool_id": nil})
			}
		default:
			s.finishPart(r)
		}
	}
	for _, listener := range s.Where("listeners", "balancer", lb.ID) {
		renumber(s.policiesOf(listener.ID))
	}
	if gone {
		s.unplug(lb)
	}
	s.keepCheckPorts(lb.Project)
}
