package neutron

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func (s *Service) quotaSet() core.QuotaSet {
	return core.QuotaSet{
		Cloud: s.Cloud,
		Defaults: func() map[string]int {
			defaults := core.Unlimited("network", "subnet", "subnetpool", "port", "router", "floatingip", "security_group", "security_group_rule")
			defaults["rbac_policy"] = 10
			if !s.Lacks("trunk") {
				defaults["trunk"] = -1
			}
			return defaults
		},
		Used: func(project, name string) int {
			for _, k := range s.byTitle {
				if k.singular == name {
					return s.Count(k.name, "project", project)
				}
			}
			return 0
		},
	}
}

// quotaSetRoutes serve the limits without their use.
func (s *Service) quotaSetRoutes() {
	quotas := s.quotaSet()
	needsAdmin := func(q *core.Call, rule string) {
		if !q.IsAdmin() {
			forbidden(rule)
		}
	}
	readable := func(q *core.Call) string {
		if q.Args[0] != q.Caller.ID {
			needsAdmin(q, "get_quota")
		}
		return q.Args[0]
	}
	s.On("GET /quotas", func(q *core.Call) (int, any) {
		needsAdmin(q, "get_quota")
		return 200, object{"quotas": attr.Each(quotas.ProjectsWithOwn(), func(project string) object {
			return attr.Merged(quotas.Shown(project), object{"project_id": project, "tenant_id": project})
		})}
	})
	s.On("GET /quotas/*", func(q *core.Call) (int, any) { return 200, object{"quota": quotas.Shown(readable(q))} })
	s.On("GET /quotas/*/default", func(q *core.Call) (int, any) {
		readable(q)
		return 200, object{"quota": quotas.Shown("")}
	})
	s.On("PUT /quotas/*", func(q *core.Call) (int, any) {
		needsAdmin(q, "update_quota")
		in := q.Wrapped("quota")
		unknown := func(name string) { core.Refuse(400, "HTTPBadRequest", "Unrecognized attribute(s) '%s'", name) }
		limits := quotas.Parse(in, unknown, "force", "check_limit")
		checks := in["force"] != true
		if s.Lacks("quota-check-limit-default") {
			checks = in["check_limit"] == true
			for name, limit := range limits {
				if checks && limit < 0 {
					core.Refuse(400, "HTTPBadRequest", "Quota limit %d for %s must be greater than or equal to already used 0", limit, name)
				}
			}
		}
		if checks {
			quotas.CheckUse(q.Args[0], limits, func(name string, limit, used int) {
				core.Refuse(400, "HTTPBadRequest", "Quota limit %d for %s must be greater than or equal to already used %d", limit, name, used)
			})
		}
		quotas.Set(q.Args[0], limits)
		return 200, object{"quota": quotas.Shown(q.Args[0])}
	})
	s.On("DELETE /quotas/*", func(q *core.Call) (int, any) {
		needsAdmin(q, "delete_quota")
		if !quotas.Reset(q.Args[0]) {
			core.Refuse(404, "TenantQuotaNotFound", "Quota for project %s could not be found.", q.Args[0])
		}
		return 204, nil
	})
}
