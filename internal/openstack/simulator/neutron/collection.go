package neutron

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// collection describes one of Neutron's collections. From it come the routes to list, create (also in bulk), read, update,
// delete and tag, a quota, and the census. Only name, singular, title and fields are required.
type collection struct {
	name      string // in dumps and in the test API: "security_groups"
	singular  string // the key of one in a body, and the name of the quota
	plural    string // the key of a list; name by default
	path      string // name by default, with dashes
	title     string // in errors, and for find: "SecurityGroup"
	extension string // the alias that brings it, by which Options.Without can take it away
	fields    schema.Fields
	untagged  bool

	indexed []string                      // fields for Where, Count and First, besides "project" and "name"
	keys    func(*core.Record) []core.Key // further index keys
	view    func(*core.Record) object     // the fields, with those that are worked out when it is read

	visible          func(*core.Call, *core.Record) bool // to a caller who does not own it
	anyViewerDeletes bool                                // as a network's owner may delete any port on it

	// These refuse what is wrong, and do what else the call entails.
	beforeList func(q *core.Call)
	create     func(q *core.Call, r *core.Record, in object) // r is a draft with the fields filled in; it is saved afterwards
	update     func(q *core.Call, r *core.Record, in object) // in is stored afterwards
	delete     func(r *core.Record)                          // r is removed afterwards

	// These do what follows once the record is stored.
	created, updated func(r *core.Record)

	censusName      func(listed object) (string, bool) // see core.Census
	censusExemption string

	service *Service
}

// add registers a collection.
func (s *Service) add(k *collection) {
	k.service = s
	k.plural = cmp.Or(k.plural, k.name)
	k.path = cmp.Or(k.path, strings.ReplaceAll(k.name, "_", "-"))
	s.byTitle[k.title] = k

	census := core.Census{Path: k.path + "?project_id={project}", Key: k.plural, Name: k.censusName}
	if k.censusExemption != "" {
		census = core.Census{Exemption: k.censusExemption}
	}
	t := s.NewTable(k.name, census, append([]string{"name"}, k.indexed...)...)
	t.Keys = k.keys
	t.Visible = func(q *core.Call, r *core.Record) bool {
		return k.visible != nil && k.visible(q, r) || s.IsSharedWith(r, q.Caller.ID)
	}
	t.Touch = func(r *core.Record) {
		r.Fields["updated_at"] = attr.Now(attr.ZonedSeconds)
		r.Fields["revision_number"] = attr.Int(r.Fields["revision_number"]) + 1
	}
	if k.view != nil {
		t.View = k.view
	}
	if k.extension != "" && s.extensions[k.extension] == nil {
		s.extensions[k.extension] = []string{}
	}
	if !s.Lacks(k.extension) {
		s.routes(k)
	}
}

// find gives an object that the caller can see, by the title of its collection.
func (s *Service) find(q *core.Call, title string, id any) *core.Record {
	r := s.Get(s.byTitle[title].name, id)
	if !q.Sees(r) {
		core.Refuse(404, title+"NotFound", "%s %v could not be found.", title, id)
	}
	return r
}

// mayRead applies the policy to an object that the caller can use. What is shared needs no role.
func (s *Service) mayRead(q *core.Call, r *core.Record) bool {
	return !s.DeniesReads(q) || r.Project != q.Caller.ID
}

func (s *Service) checkQuota(project, title string, more int) {
	k := s.byTitle[title]
	if s.Exceeds(project, k.singular, s.Count(k.name, "project", project)+more) {
		core.Refuse(409, "OverQuota", "Quota exceeded for resources: ['%s'].", k.singular)
	}
}

func (s *Service) draft(collection, project string, fields object) *core.Record {
	maps.Copy(fields, object{
		"project_id": project, "tenant_id": project, "tags": []any{}, "revision_number": 1,
		"created_at": attr.Now(attr.ZonedSeconds), "updated_at": attr.Now(attr.ZonedSeconds),
	})
	return s.Draft(collection, project, fields)
}

// withCommonFields adds the fields that every Neutron resource with a name has.
func withCommonFields(s schema.Fields) schema.Fields {
	s["name"], s["description"] = schema.Mutable(schema.ShortText, ""), schema.Mutable(schema.ShortText, "")
	return s
}

func forbidden(rule string) {
	core.Refuse(403, "PolicyNotAuthorized", "rule:%s is disallowed by policy", rule)
}

func invalidInput(format string, args ...any) {
	core.Refuse(400, "InvalidInput", "Invalid input for operation: "+format+".", args...)
}

func checkInput(value any, check schema.Check) {
	if reason := check(value); reason != "" {
		invalidInput("%s", reason)
	}
}

func (s *Service) routes(k *collection) {
	path := "/" + k.path
	s.On("GET "+path, k.list)
	s.On("POST "+path, k.post)
	s.On("GET "+path+"/*", func(q *core.Call) (int, any) {
		r := s.find(q, k.title, q.Args[0])
		if !s.mayRead(q, r) {
			core.Refuse(404, "HTTPNotFound", "The resource could not be found.")
		}
		return 200, object{k.singular: k.show(q, r)}
	})
	s.On("PUT "+path+"/*", func(q *core.Call) (int, any) {
		in := q.Wrapped(k.singular)
		k.validate(q, in, schema.Put)
		r := k.writable(q, "update")
		if k.update != nil {
			k.update(q, r, in)
		}
		r.Set(in)
		if k.updated != nil {
			k.updated(r)
		}
		return 200, object{k.singular: k.show(q, r)}
	})
	s.On("DELETE "+path+"/*", func(q *core.Call) (int, any) {
		k.remove(k.writable(q, "delete"))
		return 204, nil
	})
	if s.Lacks("standard-attr-tag") || k.untagged {
		return
	}
	s.On("PUT "+path+"/*/tags", func(q *core.Call) (int, any) {
		r, tags := k.writable(q, "update"), q.JSON()["tags"]
		checkInput(tags, schema.SetOf(schema.Text(1, 255), 50))
		r.Set(object{"tags": tags})
		return 200, object{"tags": tags}
	})
}

func (k *collection) writable(q *core.Call, verb string) *core.Record {
	r := k.service.find(q, k.title, q.Args[0])
	if !q.Owns(r) && (!k.anyViewerDeletes || verb != "delete") {
		forbidden(verb + "_" + k.singular)
	}
	return r
}

func (k *collection) validate(q *core.Call, in object, verb schema.Access) {
	rule := map[schema.Access]string{schema.Post: "create_", schema.Put: "update_"}[verb] + k.singular
	messages := schema.Messages{
		Unknown: "Unrecognized attribute(s) '%s'", ReadOnly: "Cannot update read-only attribute %s",
		Missing: "Failed to parse request. Required attribute '%s' not specified", Invalid: "Invalid input for %s. Reason: %s.",
		Forbidden: "(rule:" + rule + " and rule:" + rule + ":%s) is disallowed by policy",
	}
	for _, name := range k.service.absent {
		if attr.Has(in, name) {
			core.Refuse(400, "HTTPBadRequest", messages.Unknown, name)
		}
	}
	k.fields.Validate(q, messages, in, verb)
}

func (k *collection) show(q *core.Call, r *core.Record) object {
	view := r.Table.View(r)
	for _, name := range k.service.absent {
		delete(view, name)
	}
	if attr.Has(view, "shared") {
		view["shared"] = k.service.IsSharedWith(r, q.Caller.ID)
	}
	if !q.IsAdmin() {
		maps.DeleteFunc(view, func(name string, _ any) bool {
			return name == "segments" || strings.HasPrefix(name, "provider:") || strings.HasPrefix(name, "binding:") && name != "binding:vnic_type"
		})
	}
	if fields := q.Query["fields"]; len(fields) > 0 {
		return attr.Pick(view, fields...)
	}
	return view
}

// post makes one object, or in bulk all or none.
func (k *collection) post(q *core.Call) (int, any) {
	items := q.JSON()[k.plural]
	if items == nil {
		return 201, object{k.singular: k.show(q, k.add(q, q.Wrapped(k.singular)))}
	}
	if len(attr.List(items)) == 0 {
		core.Refuse(400, "HTTPBadRequest", "Resources required")
	}
	var made []*core.Record
	refused := core.Catch(func() {
		for _, in := range attr.Objects(items) {
			made = append(made, k.add(q, in))
		}
	})
	if refused != nil {
		for _, r := range slices.Backward(made) {
			k.remove(r)
		}
		panic(refused)
	}
	return 201, object{k.plural: attr.Each(made, func(r *core.Record) object { return k.show(q, r) })}
}

func (k *collection) add(q *core.Call, in object) *core.Record {
	s := k.service
	project := cmp.Or(attr.Str(in["project_id"]), attr.Str(in["tenant_id"]), q.Caller.ID)
	if project != q.Caller.ID && !q.IsAdmin() {
		core.Refuse(400, "HTTPBadRequest", "Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges")
	}
	delete(in, "project_id")
	delete(in, "tenant_id")
	k.validate(q, in, schema.Post)
	s.checkQuota(project, k.title, 1)
	r := s.draft(k.name, project, k.fields.WithDefaults(in))
	if k.create != nil {
		k.create(q, r, in)
	}
	r.Save()
	if k.created != nil {
		k.created(r)
	}
	return r
}

func (k *collection) list(q *core.Call) (int, any) {
	s := k.service
	if k.beforeList != nil {
		k.beforeList(q)
	}
	candidates := s.Store[k.name].Records()
	for _, name := range append([]string{"project_id", "name"}, k.indexed...) {
		if values := q.Query[name]; len(values) == 1 && values[0] != "" {
			candidates = s.Unsorted(k.name, strings.Replace(name, "project_id", "project", 1), values[0])
		}
	}
	marker := q.Query.Get("marker")
	if marker != "" {
		s.find(q, k.title, marker)
	}
	records := core.Filter(slices.Collect(candidates), func(r *core.Record) bool { return r.ID > marker && q.Sees(r) && s.mayRead(q, r) })
	for name := range q.Query {
		switch {
		case name == "limit" || name == "marker" || name == "fields":
		case name == "fixed_ips": // as in fixed_ips=subnet_id=ID
			key, value, _ := strings.Cut(q.Query.Get(name), "=")
			records = core.Filter(records, func(r *core.Record) bool {
				return slices.ContainsFunc(attr.Objects(r.Fields[name]), func(address object) bool { return address[key] == value })
			})
		case k.fields[name].Check != nil, slices.Contains([]string{"id", "project_id", "tenant_id", "status", "router_id"}, name):
			records = core.FilterBy(q, records, name)
		default:
			core.Refuse(400, "HTTPBadRequest", "['%s'] is invalid attribute for filtering", name)
		}
	}
	slices.SortFunc(records, func(a, b *core.Record) int { return strings.Compare(a.ID, b.ID) })
	body := s.Listing(q, k.plural, records, func(r *core.Record) object { return k.show(q, r) })
	if len(records) > 0 { // even on the first page, so a link is no sign of more
		previous := object{"rel": "previous", "href": q.Root + q.Path + "?page_reverse=True&marker=" + records[0].ID}
		body[k.plural+"_links"] = append(attr.List(body[k.plural+"_links"]), previous)
	}
	return 200, body
}

func (k *collection) remove(r *core.Record) {
	if k.delete != nil {
		k.delete(r)
	}
	k.service.dropPolicies(r, asShared, asExternal)
	r.Remove()
}
