package nova

import (
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// unifiedNames are Keystone's names for Nova's quotas.
func unifiedNames() map[string]string {
	return map[string]string{"instances": "servers", "cores": "class:VCPU", "ram": "class:MEMORY_MB", "server_groups": "server_groups"}
}

func (s *Service) isRegistered(project, quota string) bool {
	_, set := s.ProjectsByID[project].Quotas[quota]
	return set || quota == "instances"
}

// shownLimit is what Nova tells of a quota, which is not always what it enforces.
func (s *Service) shownLimit(project, quota string) int {
	if s.Has(HasUnifiedLimits) && !s.isRegistered(project, quota) {
		return 0
	}
	return s.Quota(project, quota)
}

// unifiedLimitRoutes adds Nova's registered limits to Keystone.
func (s *Service) unifiedLimitRoutes() {
	keystone := s.Services["identity"]
	if keystone == nil {
		return
	}
	keystone.On("GET /registered_limits", func(q *core.Call) (int, any) {
		limits := []any{}
		names := unifiedNames()
		for _, quota := range slices.Sorted(maps.Keys(names)) {
			if s.Has(HasUnifiedLimits) && s.isRegistered(q.Caller.ID, quota) {
				limits = append(limits, object{"service_id": Name, "resource_name": names[quota], "default_limit": s.Quota(q.Caller.ID, quota)})
			}
		}
		return 200, object{"registered_limits": limits, "links": object{"next": nil}}
	})
}
