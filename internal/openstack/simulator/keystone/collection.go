package keystone

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// collection is one of Keystone's, which only an admin may use. Like the real one, it stores any attribute that it is given.
type collection struct {
	// name is the path, the key of a listing and the table's name. singular is the key around one object.
	name, singular string
	// maxName is the length of the longest name. With 0, an object needs none.
	maxName int
	// unique says that no two objects with the same domain_id have the same name, in any case.
	unique bool
	// defaults are the attributes that a create leaves out, and filters those that narrow a listing.
	defaults object
	filters  []string

	// The hooks may refuse, before they change anything. create gets a record that is not saved yet.
	create func(r *core.Record)
	update func(r *core.Record, in object)
	delete func(r *core.Record)
}

// add gives a collection its table, in which the filters are indexed, and its routes.
func (s *service) add(c *collection) {
	s.NewTable(c.name, core.Census{Exemption: "it belongs to the whole cloud, and only an admin can make one"}, c.filters...)
	s.onAdmin("GET /"+c.name, "list_"+c.name, func(q *core.Call) (int, any) {
		all := attr.Each(core.FilterBy(q, s.All(c.name), c.filters...), func(r *core.Record) object { return r.Table.View(r) })
		return 200, object{c.name: all, "links": object{"next": nil, "previous": nil}}
	})
	s.onAdmin("GET /"+c.name+"/*", "get_"+c.singular, func(q *core.Call) (int, any) {
		return 200, c.view(s.find(c.name, q.Args[0]))
	})
	s.onAdmin("POST /"+c.name, "create_"+c.singular, func(q *core.Call) (int, any) {
		r := s.Draft(c.name, "", attr.Merged(c.defaults, q.Wrapped(c.singular), object{"id": attr.NewHexID()}))
		s.checkName(c, r.Fields)
		if c.create != nil {
			c.create(r)
		}
		return 201, c.view(r.Save())
	})
	s.onAdmin("PATCH /"+c.name+"/*", "update_"+c.singular, func(q *core.Call) (int, any) {
		r, in := s.find(c.name, q.Args[0]), q.Wrapped(c.singular)
		s.checkName(c, attr.Merged(r.Fields, in))
		if c.update != nil {
			c.update(r, in)
		}
		r.Set(in)
		return 200, c.view(r)
	})
	s.onAdmin("DELETE /"+c.name+"/*", "delete_"+c.singular, func(q *core.Call) (int, any) {
		r := s.find(c.name, q.Args[0])
		if c.delete != nil {
			c.delete(r)
		}
		r.Remove()
		return 204, nil
	})
}

func (c *collection) view(r *core.Record) object { return object{c.singular: r.Table.View(r)} }

// onAdmin adds a route that a policy rule keeps to admins.
func (s *service) onAdmin(pattern, rule string, handle core.Handler) {
	s.On(pattern, func(q *core.Call) (int, any) {
		if q.Caller == nil { // a POST gets here with no token, as a login does
			t := s.ValidToken(q.Header.Get("X-Auth-Token"))
			if t == nil || !t.Scoped {
				core.Unauthorized()
			}
			q.Caller = t.Project
		}
		if !q.IsAdmin() {
			core.Reject(http.StatusForbidden, "You are not authorized to perform the requested action: identity:%s.", rule)
		}
		s.RefuseUnstorable(q)
		return handle(q)
	})
}

// find refuses an ID that names nothing in a collection.
func (s *service) find(collection string, id any) *core.Record {
	r := s.Get(collection, id)
	if r == nil {
		core.Reject(404, "Could not find %s: %v.", strings.TrimSuffix(collection, "s"), id)
	}
	return r
}

func (s *service) checkName(c *collection, fields object) {
	name := attr.Str(fields["name"])
	if c.maxName > 0 && (strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > c.maxName) {
		core.Reject(400, "Invalid input for field/attribute name.")
	}
	taken := func(r *core.Record) bool {
		return r.ID != fields["id"] && strings.EqualFold(r.Str("name"), name) && r.Fields["domain_id"] == fields["domain_id"]
	}
	if c.unique && slices.ContainsFunc(s.All(c.name), taken) {
		core.Reject(409, "Conflict occurred attempting to store %s - Duplicate entry found with name %s.", c.singular, name)
	}
}

// refuseImmutable refuses a write to an object that has Keystone's option of that name.
func refuseImmutable(r *core.Record) {
	if attr.Obj(r.Fields["options"])["immutable"] == true {
		core.Reject(403, "Unable to change immutable resource: `%s`. Set resource option \"immutable\" to false first.", r.ID)
	}
}
