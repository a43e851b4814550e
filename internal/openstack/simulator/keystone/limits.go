package keystone

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	registeredLimits = "registered_limits"
	limits           = "limits"
)

// scopeToSystem makes a token one for the system, if the login asks for that. Only the administrator has a role there.
func (s *service) scopeToSystem(t *core.Token, given, scope object) bool {
	if !attr.Has(scope, "system") {
		return false
	}
	if traded := s.ValidToken(attr.Str(given["id"])); traded != nil && traded.Credential != nil {
		core.Reject(403, "You are not authorized to perform the requested action: Using an application credential token to create another.")
	}
	if t.Project != s.Admin {
		core.Unauthorized()
	}
	t.System = true
	return true
}

// limitRoutes adds unified limits. Nova adds the listing of the registered ones, as a habit gives it some of its own.
func (s *service) limitRoutes() {
	s.addLimits(registeredLimits, "registered_limit", "default_limit", func(in object) {
		if s.Get("services", in["service_id"]) == nil {
			core.Reject(400, "Could not find service: %v.", in["service_id"])
		}
	}, func(r *core.Record) {
		if slices.ContainsFunc(s.All(limits), func(limit *core.Record) bool { return sameResource(limit.Fields, r.Fields) }) {
			core.Reject(403, "Unable to update or delete registered limit %s because there are project limits associated with it.", r.ID)
		}
	})
	s.addLimits(limits, "limit", "resource_limit", func(in object) {
		s.find(projects, in["project_id"])
		if !slices.ContainsFunc(s.All(registeredLimits), func(r *core.Record) bool { return sameResource(r.Fields, in) }) {
			core.Reject(403, "Unable to create a limit that has no corresponding registered limit.")
		}
	}, func(*core.Record) {})
	// A token for a project is shown that project's limits and no others, with no sign of it. An admin's is no exception.
	s.On("GET /limits", func(q *core.Call) (int, any) {
		t := s.ValidToken(q.Header.Get("X-Auth-Token"))
		shown := core.Filter(core.FilterBy(q, s.All(limits), "project_id"), func(r *core.Record) bool {
			return t != nil && t.System || r.Str("project_id") == q.Caller.ID
		})
		return 200, object{limits: attr.Each(shown, func(r *core.Record) object { return r.Table.View(r) }), "links": object{"next": nil}}
	})
}

func sameResource(a, b object) bool {
	return a["service_id"] == b["service_id"] && a["region_id"] == b["region_id"] && a["resource_name"] == b["resource_name"]
}

// addLimits adds one of the two collections, whose creates take a list. value is the attribute with the number.
func (s *service) addLimits(name, singular, value string, checkNew func(in object), checkChange func(*core.Record)) {
	s.NewTable(name, core.Census{Exemption: "only an admin can make one, and Keystone deletes a project's with it"}, "project_id")
	checkValue := func(in object) {
		if number, ok := in[value].(float64); !ok || number < -1 {
			core.Reject(400, "Invalid input for field/attribute %s.", value)
		}
	}
	s.onAdmin("POST /"+name, "create_"+name, func(q *core.Call) (int, any) {
		var made []any
		for _, entry := range attr.List(q.JSON()[name]) {
			in := attr.Merged(object{"region_id": nil, "description": nil}, attr.Obj(entry), object{"id": attr.NewHexID()})
			checkValue(in)
			checkNew(in)
			same := func(r *core.Record) bool {
				return sameResource(r.Fields, in) && r.Fields["project_id"] == in["project_id"]
			}
			if slices.ContainsFunc(s.All(name), same) {
				core.Reject(409, "Conflict occurred attempting to store %s - Duplicate entry.", singular)
			}
			made = append(made, s.Draft(name, "", in).Save().Fields)
		}
		return 201, object{name: made}
	})
	s.onAdmin("GET /"+name+"/*", "get_"+singular, func(q *core.Call) (int, any) { return 200, object{singular: s.find(name, q.Args[0]).Fields} })
	s.onAdmin("PATCH /"+name+"/*", "update_"+singular, func(q *core.Call) (int, any) {
		r, in := s.find(name, q.Args[0]), q.Wrapped(singular)
		checkValue(attr.Merged(object{value: 0.0}, in))
		checkChange(r)
		if in["resource_limit"] == 0.0 { // Keystone takes it for a value that was left out
			delete(in, "resource_limit")
		}
		r.Set(in)
		return 200, object{singular: r.Fields}
	})
	s.onAdmin("DELETE /"+name+"/*", "delete_"+singular, func(q *core.Call) (int, any) {
		r := s.find(name, q.Args[0])
		checkChange(r)
		r.Remove()
		return 204, nil
	})
}

func (s *service) deleteLimitsOf(project string) {
	for _, r := range s.Where(limits, "project_id", project) {
		r.Remove()
	}
}
