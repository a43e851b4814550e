package neutron

import (
	"cmp"
	"maps"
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
	t.Visible = k.visible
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
