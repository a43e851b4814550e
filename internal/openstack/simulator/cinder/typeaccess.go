package cinder

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

func hasAccess(q *core.Call, volumeType *core.Record) bool {
	return slices.Contains(core.Grantees(volumeType), any(q.Caller.ID))
}

// typeAccessRoutes serves a private type's list of projects. Cinder takes any ID, and keeps the list while the type is public.
func (s *Service) typeAccessRoutes(managed func(*core.Call) *core.Record) {
	s.On("GET /types/*/os-volume-type-access", func(q *core.Call) (int, any) {
		r := managed(q)
		if r.Fields["is_public"] == true {
			core.Reject(404, "Access list not available for public volume types.")
		}
		entry := func(project any) object { return object{"volume_type_id": r.ID, "project_id": project} }
		return 200, object{"volume_type_access": attr.Each(core.Grantees(r), entry)}
	})
	s.On("POST /types/*/action", func(q *core.Call) (int, any) {
		r := managed(q)
		if r.Fields["is_public"] == true {
			core.Reject(400, "Invalid volume type: Type access modification is not applicable to public volume type.")
		}
		if removed := attr.Obj(q.JSON()["removeProjectAccess"]); removed != nil {
			core.Revoke(r, attr.Str(removed["project"]))
		} else {
			core.Grant(r, attr.Str(q.Wrapped("addProjectAccess")["project"]))
		}
		return 202, nil
	})
}
