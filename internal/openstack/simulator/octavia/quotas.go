package octavia

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// quotaRoutes serve the limits. Octavia takes any, whatever a project uses.
func (s *service) quotaRoutes() {
	quotas := core.QuotaSet{Cloud: s.Cloud, Defaults: func() map[string]int {
		return core.Unlimited("load_balancer", "listener", "pool", "member", "health_monitor", "l7policy", "l7rule")
	}}
	s.On("GET /lbaas/quotas", func(q *core.Call) (int, any) { return s.listQuotas(q, quotas) })
	s.On("GET /lbaas/quotas/*", func(q *core.Call) (int, any) { return 200, object{"quota": quotas.Shown(q.OwnOrAdmin("this request"))} })
	s.On("GET /lbaas/quotas/*/default", func(*core.Call) (int, any) { return 200, object{"quota": quotas.Shown("")} })
	s.On("PUT /lbaas/quotas/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("this request")
		unknown := func(name string) { core.Reject(400, "Unknown attribute for argument quotas.quota: %s", name) }
		quotas.Set(q.Args[0], quotas.Parse(q.Wrapped("quota"), unknown))
		return 202, object{"quota": quotas.Shown(q.Args[0])}
	})
	s.On("DELETE /lbaas/quotas/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("this request")
		if !quotas.Reset(q.Args[0]) {
			core.Reject(404, "Quotas %s not found.", q.Args[0])
		}
		return 202, nil
	})
}

// listQuotas gives null for what a project does not set. A quota has no ID, so the link to the next page leads to a crash.
func (s *service) listQuotas(q *core.Call, quotas core.QuotaSet) (int, any) {
	q.NeedsAdmin("this request")
	if q.Query.Has("marker") {
		core.Reject(500, `Entity namespace for "quotas" has no property "id"`)
	}
	projects := quotas.ProjectsWithOwn()
	links := []any{}
	if len(projects) >= s.Options.PageSize {
		projects = projects[:s.Options.PageSize]
		links = append(links, object{"rel": "next", "href": q.Root + q.Path + "?marker=None"})
	}
	return 200, object{"quotas_links": links, "quotas": attr.Each(projects, func(project string) object {
		entry := object{"project_id": project}
		for name := range quotas.Defaults() {
			entry[name] = nil
		}
		for name, limit := range quotas.Own(project) {
			entry[name] = limit
		}
		return entry
	})}
}
