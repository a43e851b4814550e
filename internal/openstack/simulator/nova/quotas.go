package nova

import (
	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func (s *Service) quotaSet() core.QuotaSet {
	return core.QuotaSet{
		Cloud: s.Cloud,
		Defaults: func() map[string]int {
			defaults := core.Unlimited("instances", "cores", "ram", "key_pairs", "server_groups", "server_group_members")
			defaults["metadata_items"] = maxServerMetadata
			return defaults
		},
		Used: func(project, name string) int {
			if name == "server_groups" {
				return s.Count(name, "project", project)
			}
			return s.computeUsage(project)[name]
		},
	}
}

// quotaRoutes serve os-quota-sets. With unified limits, Nova accepts writes there and stores nothing.
func (s *Service) quotaRoutes() {
	quotas := s.quotaSet()
	existing := func(project string) string {
		if s.ProjectsByID[project] == nil {
			core.Reject(400, "Project ID %s is not a valid project.", project)
		}
		return project
	}
	s.On("GET /os-quota-sets/*", func(q *core.Call) (int, any) {
		project := existing(q.OwnOrAdmin("os_compute_api:os-quota-sets:show"))
		return 200, object{"quota_set": attr.Merged(quotas.Shown(project), object{"id": project})}
	})
	s.On("GET /os-quota-sets/*/defaults", func(q *core.Call) (int, any) {
		return 200, object{"quota_set": attr.Merged(quotas.Shown(""), object{"id": existing(q.Args[0])})}
	})
	s.On("PUT /os-quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("os_compute_api:os-quota-sets:update")
		project := existing(q.Args[0])
		in := q.Wrapped("quota_set")
		limits := quotas.Parse(in, func(name string) { core.Reject(400, "Invalid input for field/attribute %s.", name) }, "force")
		if s.Has(HasUnifiedLimits) {
			limits = nil
		}
		if in["force"] != true {
			quotas.CheckUse(project, limits, func(name string, limit, used int) {
				core.Reject(400, "Quota limit %d for %s must be greater than or equal to already used and reserved %d.", limit, name, used)
			})
		}
		quotas.Set(project, limits)
		return 200, object{"quota_set": quotas.Shown(project)}
	})
	s.On("DELETE /os-quota-sets/*", func(q *core.Call) (int, any) {
		q.NeedsAdmin("os_compute_api:os-quota-sets:delete")
		if !s.Has(HasUnifiedLimits) {
			quotas.Reset(q.Args[0])
		}
		return 202, nil
	})
}
