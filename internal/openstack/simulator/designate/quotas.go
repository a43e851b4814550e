package designate

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// quotaRoutes serve the limits. Designate takes any, whatever a project uses.
func (s *Service) quotaRoutes() {
	quotas := core.QuotaSet{Cloud: s.Cloud, Defaults: func() map[string]int {
		return map[string]int{"zones": -1, "zone_recordsets": -1, "zone_records": -1, "recordset_records": 20, "api_export_size": 1000}
	}}
	// Even an admin must ask for another project with a header.
	project := func(q *core.Call) string {
		allProjects := q.IsAdmin() && strings.EqualFold(q.Header.Get("X-Auth-All-Projects"), "true")
		if q.Args[0] != q.Caller.ID && !allProjects || q.Writes() && !q.IsAdmin() {
			core.Refuse(403, "forbidden", "")
		}
		return q.Args[0]
	}
	s.On("GET /quotas/*", func(q *core.Call) (int, any) { return 200, quotas.Shown(project(q)) })
	s.On("PATCH /quotas/*", func(q *core.Call) (int, any) {
		quotas.Set(project(q), quotas.Parse(q.JSON(), func(name string) { invalid("Field value %s is invalid", name) }))
		return 200, quotas.Shown(q.Args[0])
	})
	s.On("DELETE /quotas/*", func(q *core.Call) (int, any) {
		quotas.Reset(project(q))
		return 204, nil
	})
}

func (s *Service) checkZoneQuota(project string) {
	if s.AtQuota(project, "zones", zones) {
		core.Refuse(413, "over_quota", "Quota exceeded for zones.")
	}
}
