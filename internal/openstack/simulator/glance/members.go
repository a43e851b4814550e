package glance

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// isMember reports whether an image is shared with the caller, who may not have accepted it.
func isMember(q *core.Call, r *core.Record) bool {
	return r.Fields["visibility"] == "shared" && slices.Contains(core.Grantees(r), any(q.Caller.ID))
}

func statusKey(project string) string { return "status of member " + project }

func memberStatus(r *core.Record, project string) string {
	return cmp.Or(attr.Str(r.Hidden[statusKey(project)]), "pending")
}

func memberView(r *core.Record, project string) object {
	return object{"image_id": r.ID, "member_id": project, "status": memberStatus(r, project)}
}

func withMembers(r *core.Record) *core.Record {
	if r.Fields["visibility"] != "shared" {
		core.Reject(403, "Only shared images have members.")
	}
	return r
}

// membership returns the image and the project in a member's path. A member sees no other members.
func (s *Service) membership(q *core.Call) (*core.Record, string) {
	r, project := withMembers(s.image(q)), q.Args[1]
	if !slices.Contains(core.Grantees(r), any(project)) || !q.Owns(r) && project != q.Caller.ID {
		core.Reject(404, "%s not found in the member list of the image %s.", project, r.ID)
	}
	return r, project
}

func (s *Service) imageMemberRoutes() {
	s.On("GET /images/*/members", func(q *core.Call) (int, any) {
		r := withMembers(s.image(q))
		members := []any{}
		for _, project := range core.Grantees(r) {
			if q.Owns(r) || project == q.Caller.ID {
				members = append(members, memberView(r, attr.Str(project)))
			}
		}
		return 200, object{"members": members}
	})
	s.On("POST /images/*/members", func(q *core.Call) (int, any) {
		r, project := withMembers(s.writableImage(q)), attr.Str(q.JSON()["member"])
		core.Grant(r, project)
		return 200, memberView(r, project)
	})
	s.On("GET /images/*/members/*", func(q *core.Call) (int, any) { return 200, memberView(s.membership(q)) })
	s.On("PUT /images/*/members/*", func(q *core.Call) (int, any) {
		r, project := s.membership(q)
		status := q.JSON()["status"]
		switch {
		case project != q.Caller.ID && !q.IsAdmin():
			core.Reject(403, "Not allowed to update members for image %s.", r.ID)
		case schema.OneOf("pending", "accepted", "rejected")(status) != "":
			core.Reject(400, "Incorrect request: Status must be \"pending\", \"accepted\" or \"rejected\".")
		}
		r.Hidden[statusKey(project)] = status
		return 200, memberView(r, project)
	})
	s.On("DELETE /images/*/members/*", func(q *core.Call) (int, any) {
		r := withMembers(s.writableImage(q))
		core.Revoke(r, q.Args[1])
		delete(r.Hidden, statusKey(q.Args[1]))
		return 204, nil
	})
}
