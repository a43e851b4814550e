package nova

import (
	"strconv"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/novastyle"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

func (s *Service) serverGroupRoutes() {
	t := s.NewTable("server_groups", core.Census{Path: "os-server-groups", Key: "server_groups"})
	t.View = func(r *core.Record) object {
		return attr.Merged(r.Fields, object{"members": attr.Each(s.Where("servers", "group", r.ID), core.IDOf)})
	}
	view := func(q *core.Call, r *core.Record) object {
		view := t.View(r)
		if q.Minor < 64 {
			view["policies"], view["metadata"] = []any{view["policy"]}, object{}
			delete(view, "policy")
			delete(view, "rules")
		}
		return view
	}
	group := func(q *core.Call) *core.Record {
		return s.Find(q, "server_groups", q.Args[0], 404, "Instance group %s could not be found.")
	}
	// This listing pages by offset, and has no links.
	s.On("GET /os-server-groups", func(q *core.Call) (int, any) {
		records := s.Where("server_groups", "project", q.Caller.ID)
		if q.IsAdmin() && q.Query.Has("all_projects") {
			records = s.All("server_groups")
		}
		offset, _ := strconv.ParseUint(q.Query.Get("offset"), 10, 31)
		page, _ := s.Page(q, records[min(int(offset), len(records)):])
		return 200, object{"server_groups": attr.Each(page, func(r *core.Record) object { return view(q, r) })}
	})
	s.On("GET /os-server-groups/*", func(q *core.Call) (int, any) { return 200, object{"server_group": view(q, group(q))} })
	s.On("POST /os-server-groups", func(q *core.Call) (int, any) {
		policy := schema.OneOf("affinity", "anti-affinity")
		if q.Minor >= 15 {
			policy = schema.OneOf("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
		}
		fields := schema.Fields{"name": schema.Required(printableName()), "policies": schema.Required(schema.ListOf(policy, 1))}
		if q.Minor >= 64 {
			rules := schema.Dict(map[string]schema.Check{"max_server_per_host": schema.Integer(1, schema.Unbounded)})
			fields = schema.Fields{"name": fields["name"], "policy": schema.Required(policy), "rules": schema.CreateOnly(rules, nil)}
		}
		in := novastyle.Body(q, "server_group", fields, schema.Post, nil)
		for _, only := range attr.List(in["policies"]) {
			in["policy"] = only
		}
		if len(attr.Obj(in["rules"])) > 0 && in["policy"] != "anti-affinity" {
			core.Reject(400, "Only anti-affinity policy supports rules.")
		}
		if s.AtQuota(q.Caller.ID, "server_groups", "server_groups") {
			core.Reject(403, "Quota exceeded, too many server groups.")
		}
		r := s.Draft("server_groups", q.Caller.ID, object{
			"name": in["name"], "policy": in["policy"], "rules": attr.Merged(attr.Obj(in["rules"])), "project_id": q.Caller.ID, "user_id": q.Caller.UserID,
		})
		return 200, object{"server_group": view(q, r.Save())}
	})
	s.On("DELETE /os-server-groups/*", func(q *core.Call) (int, any) {
		group(q).Remove()
		return 204, nil
	})
}
