package nova

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func flavorFields() schema.Fields {
	return schema.Fields{
		"id":                         schema.CreateOnly(schema.Nullable(schema.Matches(`^[\w.-]([\w. -]{0,253}[\w.-])?$`)), nil),
		"name":                       schema.Required(printableName()),
		"vcpus":                      schema.Required(schema.Integer(1, schema.Unbounded)),
		"ram":                        schema.Required(schema.Integer(1, schema.Unbounded)),
		"disk":                       schema.Required(schema.Integer(0, schema.Unbounded)),
		"swap":                       schema.CreateOnly(schema.Integer(0, schema.Unbounded), 0),
		"OS-FLV-EXT-DATA:ephemeral":  schema.CreateOnly(schema.Integer(0, schema.Unbounded), 0),
		"os-flavor-access:is_public": schema.CreateOnly(schema.Boolean, true),
		"rxtx_factor":                schema.CreateOnly(schema.Anything, 1),
		"description":                schema.Mutable(schema.Nullable(schema.Text(0, 65535)), nil),
	}
}

func (s *Service) addFlavor(in object) *core.Record {
	fields := attr.Merged(flavorFields().WithDefaults(in), object{"extra_specs": object{}, "OS-FLV-DISABLED:disabled": false})
	return s.Draft("flavors", s.Admin.ID, fields).Save()
}

func (s *Service) flavor(q *core.Call, id any, status int) *core.Record {
	return s.Find(q, "flavors", id, status, "Flavor %v could not be found.")
}

func flavorView(q *core.Call, r *core.Record) object {
	view := attr.Merged(r.Fields)
	if q.Minor < 55 {
		delete(view, "description")
	}
	if q.Minor < 61 {
		delete(view, "extra_specs")
	}
	if q.Minor < 75 && attr.Int(view["swap"]) == 0 {
		view["swap"] = ""
	}
	return view
}

func (s *Service) flavorRoutes() {
	s.NewTable("flavors", core.Census{Exemption: "a flavor belongs to no project"}, "name").Visible = func(q *core.Call, r *core.Record) bool {
		return r.Fields["os-flavor-access:is_public"] != false || slices.Contains(core.Grantees(r), any(q.Caller.ID))
	}
	s.addFlavor(object{"name": "m1.tiny", "vcpus": 1, "ram": 128, "disk": 1})
	s.addFlavor(object{"name": "m1.small", "vcpus": 1, "ram": 256, "disk": 2})
	s.addFlavor(object{"name": "m1.medium", "vcpus": 2, "ram": 512, "disk": 4})
	list := func(q *core.Call) []*core.Record {
		records := core.Filter(s.All("flavors"), func(r *core.Record) bool {
			return novastyle.Listed(q, r.Fields["os-flavor-access:is_public"] == true) || !q.IsAdmin() && q.Sees(r)
		})
		return core.AfterMarker(q, records, s.Get("flavors", q.Query.Get("marker")), core.OldestFirst, 400)
	}
	named := func(q *core.Call) *core.Record { return s.flavor(q, q.Args[0], 404) }
	managed := func(q *core.Call) *core.Record {
		q.NeedsAdmin("os_compute_api:os-flavor-manage")
		return named(q)
	}
	s.flavorAccessRoutes()
	novastyle.ReadRoutes(s.Service, "flavor", list, named, flavorView)
	s.On("POST /flavors", func(q *core.Call) (int, any) {
		in := novastyle.Body(q, "flavor", flavorFields(), schema.Post, map[string]int{"description": 55})
		q.NeedsAdmin("os_compute_api:os-flavor-manage:create")
		if s.Count("flavors", "name", attr.Str(in["name"])) > 0 || s.Get("flavors", in["id"]) != nil {
			core.Reject(409, "Flavor with name %s already exists.", in["name"])
		}
		return 200, object{"flavor": flavorView(q, s.addFlavor(in))}
	})
	s.On("PUT /flavors/*", func(q *core.Call) (int, any) {
		q.NeedsMicroversion(55)
		r := managed(q)
		r.Set(novastyle.Body(q, "flavor", flavorFields(), schema.Put, nil))
		return 200, object{"flavor": flavorView(q, r)}
	})
	s.On("DELETE /flavors/*", func(q *core.Call) (int, any) {
		managed(q).Remove()
		return 202, nil
	})
	s.On("GET /flavors/*/os-extra_specs", func(q *core.Call) (int, any) { return 200, attr.Pick(named(q).Fields, "extra_specs") })
	novastyle.Entries{
		Path: "/flavors/*/os-extra_specs", Field: "extra_specs", Find: managed, Check: novastyle.CheckExtraSpecs, Deleted: 200,
	}.Serve(s.Service)
}

func (s *Service) flavorAccessRoutes() {
	private := func(q *core.Call, status int) *core.Record {
		q.NeedsAdmin("os_compute_api:os-flavor-access")
		r := s.flavor(q, q.Args[0], 404)
		if r.Fields["os-flavor-access:is_public"] == true {
			core.Reject(status, "Access list not available for public flavors.")
		}
		return r
	}
	access := func(r *core.Record) object {
		return object{"flavor_access": attr.Each(core.Grantees(r), func(project any) object { return object{"flavor_id": r.ID, "tenant_id": project} })}
	}
	s.On("GET /flavors/*/os-flavor-access", func(q *core.Call) (int, any) { return 200, access(private(q, 404)) })
	s.On("POST /flavors/*/action", func(q *core.Call) (int, any) {
		r := private(q, 409)
		removed := attr.Obj(q.JSON()["removeTenantAccess"])
		if removed != nil {
			core.Revoke(r, attr.Str(removed["tenant"]))
			return 200, access(r)
		}
		project := attr.Str(q.Wrapped("addTenantAccess")["tenant"])
		if s.ProjectsByID[project] == nil {
			core.Reject(400, "Project ID %s is not a valid project.", project)
		}
		core.Grant(r, project)
		return 200, access(r)
	})
}
