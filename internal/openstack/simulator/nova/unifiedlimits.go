package nova

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// unifiedNames are Keystone's names for Nova's quotas.
func unifiedNames() map[string]string {
	return map[string]string{"instances": "servers", "cores": "class:VCPU", "ram": "class:MEMORY_MB", "server_groups": "server_groups"}
}

func (s *Service) isRegistered(project, quota string) bool {
	_, set := s.ProjectsByID[project].Quotas[quota]
	_, inKeystone := s.limitInKeystone(project, quota)
	return set || inKeystone || quota == "instances"
}

// limitInKeystone returns what Keystone's API was told of a quota: the project's limit, else the registered one.
func (s *Service) limitInKeystone(project, quota string) (limit int, found bool) {
	if !s.Has(HasUnifiedLimits) {
		return 0, false
	}
	for _, r := range slices.Concat(s.Tables().Where("limits", "project_id", project), s.Tables().All("registered_limits")) {
		if r.Str("service_id") == Name && r.Str("resource_name") == unifiedNames()[quota] {
			return attr.Int(cmp.Or(r.Fields["resource_limit"], r.Fields["default_limit"])), true
		}
	}
	return 0, false
}

func (s *Service) enforcedLimit(project, quota string) int {
	if limit, found := s.limitInKeystone(project, quota); found {
		return limit
	}
	return s.Quota(project, quota)
}

// shownLimit is what Nova tells of a quota, which is not always what it enforces.
func (s *Service) shownLimit(project, quota string) int {
	if s.Has(HasUnifiedLimits) && !s.isRegistered(project, quota) {
		return 0
	}
	return s.enforcedLimit(project, quota)
}

// unifiedLimitRoutes adds the listing of registered limits to Keystone. With unified limits, it also has the quotas that a test has set.
func (s *Service) unifiedLimitRoutes() {
	keystone := s.Services["identity"]
	if keystone == nil {
		return
	}
	keystone.On("GET /registered_limits", func(q *core.Call) (int, any) {
		limits := attr.Each(keystone.All("registered_limits"), func(r *core.Record) object { return r.Fields })
		names := unifiedNames()
		for _, quota := range slices.Sorted(maps.Keys(names)) {
			if s.Has(HasUnifiedLimits) && s.isRegistered(q.Caller.ID, quota) {
				limits = append(limits, object{
					"id": quota, "service_id": Name, "resource_name": names[quota], "default_limit": s.Quota(q.Caller.ID, quota),
				})
			}
		}
		return 200, object{"registered_limits": limits, "links": object{"next": nil}}
	})
}
