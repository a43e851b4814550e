package simulator

import "slices"

// The ways in which an owner opens an object to single projects. Only a flavor's changes what those projects see here.

// grantees are the projects that a flavor or an image has been opened to.
func grantees(r *record) []any { return list(r.private["grantees"]) }

func grant(r *record, project any) {
	if slices.Contains(grantees(r), project) {
		reject(409, "Project %v already has access to %s.", project, r.id)
	}
	r.private["grantees"] = append(slices.Clone(grantees(r)), project)
}

func (c *Cloud) flavorAccessRoutes(s *service) {
	private := func(q *call, status int) *record {
		q.needsAdmin("os_compute_api:os-flavor-access")
		r := c.flavor(q, q.args[0], 404)
		if r.f["os-flavor-access:is_public"] == true {
			reject(status, "Access list not available for public flavors.")
		}
		return r
	}
	access := func(r *record) object {
		return object{"flavor_access": each(grantees(r), func(project any) object { return object{"flavor_id": r.id, "tenant_id": project} })}
	}
	s.on("GET /flavors/*/os-flavor-access", func(q *call) (int, any) { return 200, access(private(q, 404)) })
	s.on("POST /flavors/*/action", func(q *call) (int, any) {
		r := private(q, 409)
		removed := obj(q.json()["removeTenantAccess"])
		if removed != nil {
			r.private["grantees"] = slices.DeleteFunc(slices.Clone(grantees(r)), func(project any) bool { return project == removed["tenant"] })
			return 200, access(r)
		}
		project := str(q.wrapped("addTenantAccess")["tenant"])
		if c.byID[project] == nil {
			reject(400, "Project ID %s is not a valid project.", project)
		}
		grant(r, project)
		return 200, access(r)
	})
}

func (c *Cloud) imageMemberRoutes(s *service) {
	shared := func(q *call) *record {
		r := c.writableImage(q)
		if r.f["visibility"] != "shared" {
			reject(403, "Only shared images have members.")
		}
		return r
	}
	member := func(project any) object { return object{"member_id": project, "status": "pending"} }
	s.on("GET /images/*/members", func(q *call) (int, any) { return 200, object{"members": each(grantees(shared(q)), member)} })
	s.on("POST /images/*/members", func(q *call) (int, any) {
		project := str(q.json()["member"])
		grant(shared(q), project)
		return 200, member(project)
	})
}

func (c *Cloud) rbacRoutes(s *service) {
	c.newTable("rbac_policies", "object_id")
	s.on("GET /rbac-policies", func(q *call) (int, any) {
		policies := keep(c.where("rbac_policies", "object_id", q.Query.Get("object_id")), q.owns)
		return 200, object{"rbac_policies": each(policies, func(r *record) object { return r.f })}
	})
	s.on("POST /rbac-policies", func(q *call) (int, any) {
		in := q.wrapped("rbac_policy")
		network := c.find(q, "Network", in["object_id"])
		for _, other := range c.where("rbac_policies", "object_id", network.id) {
			if other.f["action"] == in["action"] && other.f["target_tenant"] == in["target_tenant"] {
				refuse(409, "DuplicateRbacPolicy", "An RBAC policy already exists with those values.")
			}
		}
		return 201, object{"rbac_policy": c.draft("rbac_policies", q.caller.id, in).save().f}
	})
}
