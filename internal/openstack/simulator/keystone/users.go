package keystone

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	users       = "users"
	groups      = "groups"
	memberships = "memberships"
)

// userRoutes adds users, groups and their members. The first route that matches answers, so those that differ come first.
func (s *service) userRoutes() {
	s.onAdmin("GET /users", "list_users", s.listDirectory(users))
	s.onAdmin("GET /groups", "list_groups", s.listDirectory(groups))
	s.On("GET /users/*", s.getUser)
	s.On("POST /users/*/password", s.changeOwnPassword)
	filters := []string{"name", "domain_id"}
	s.add(&collection{
		name: users, singular: "user", maxName: 255, unique: true, filters: filters,
		defaults: object{"enabled": true, "domain_id": defaultDomain, "options": object{}, "password_expires_at": nil},
		create:   s.createUser, update: s.updateUser, delete: s.deleteActor,
	})
	s.add(&collection{
		name: groups, singular: "group", maxName: 64, unique: true, filters: filters,
		defaults: object{"description": "", "domain_id": defaultDomain},
		create:   func(r *core.Record) { s.checkWritable(r, nil) }, update: s.checkWritable, delete: s.deleteActor,
	})
	s.memberRoutes()
}

func listing(key string, records []*core.Record) object {
	return object{key: attr.Each(records, func(r *core.Record) object { return r.Table.View(r) }), "links": object{"next": nil, "previous": nil}}
}

func (s *service) inLDAP(domainID any) bool {
	domain := s.Get(domains, domainID)
	return s.Has(LDAPDomain) && domain != nil && domain.Str("name") == "ldap"
}

func (s *service) listDirectory(collection string) core.Handler {
	return func(q *core.Call) (int, any) {
		records := core.FilterBy(q, s.All(collection), "name", "domain_id")
		switch domain := q.Query.Get("domain_id"); {
		case domain == "" && s.Has(LDAPDomain):
			own := s.find(projects, q.Caller.ID).Str("domain_id")
			records = core.Filter(records, func(r *core.Record) bool { return r.Str("domain_id") == own })
		case s.inLDAP(domain) && !q.Query.Has("name"):
			return 200, attr.Merged(listing(collection, records[:min(len(records), 1)]), object{"truncated": true})
		}
		return 200, listing(collection, records)
	}
}

func (s *service) getUser(q *core.Call) (int, any) {
	if !q.IsAdmin() && q.Args[0] != q.Caller.UserID {
		core.Reject(403, "You are not authorized to perform the requested action: identity:get_user.")
	}
	return 200, object{"user": s.find(users, q.Args[0]).Fields}
}

func (s *service) checkWritable(r *core.Record, in object) {
	s.find(domains, r.Fields["domain_id"])
	if s.inLDAP(r.Fields["domain_id"]) {
		core.Reject(403, "You are not authorized to perform the requested action: LDAP does not support write operations.")
	}
	if attr.Has(in, "domain_id") && in["domain_id"] != r.Fields["domain_id"] {
		core.Reject(400, "Cannot change Domain ID")
	}
}

func (s *service) createUser(r *core.Record) {
	s.checkWritable(r, nil)
	takePassword(r, r.Fields)
}

func (s *service) updateUser(r *core.Record, in object) {
	s.checkWritable(r, in)
	if in["enabled"] == false || attr.Has(in, "password") {
		s.revoke(r.ID)
	}
	takePassword(r, in)
}

// takePassword moves a password out of the attributes, which are shown.
func takePassword(r *core.Record, in object) {
	if attr.Has(in, "password") {
		r.Hidden["password"] = in["password"]
		delete(in, "password")
	}
}

func (s *service) changeOwnPassword(q *core.Call) (int, any) {
	r, in := s.Get(users, q.Args[0]), q.Wrapped("user")
	if r == nil || r.Hidden["password"] == nil || r.Hidden["password"] != in["original_password"] {
		core.Unauthorized()
	}
	s.revoke(r.ID)
	takePassword(r, in)
	return 204, nil
}

// deleteActor takes along the memberships, the assignments and the credentials of a user or a group.
func (s *service) deleteActor(r *core.Record) {
	s.checkWritable(r, nil)
	s.revoke(r.ID)
	for _, collection := range []string{memberships, assignments, credentials} {
		for _, other := range s.All(collection) {
			if other.Str("user_id") == r.ID || other.Str("group_id") == r.ID {
				other.Remove()
			}
		}
	}
}

func (s *service) revoke(userID string) {
	maps.DeleteFunc(s.Tokens, func(_ string, t *core.Token) bool { return t.Project.UserID == userID })
}

func (s *service) memberRoutes() {
	s.NewTable(memberships, core.Census{Exemption: "it is deleted with its group"}, "group_id", "user_id")
	s.onAdmin("GET /groups/*/users", "list_users_in_group", func(q *core.Call) (int, any) {
		return 200, listing(users, s.related(s.find(groups, q.Args[0]), "group_id", users, "user_id"))
	})
	s.onAdmin("GET /users/*/groups", "list_groups_for_user", func(q *core.Call) (int, any) {
		return 200, listing(groups, s.related(s.find(users, q.Args[0]), "user_id", groups, "group_id"))
	})
	s.onAdmin("PUT /groups/*/users/*", "add_user_to_group", func(q *core.Call) (int, any) {
		if id := s.membershipID(q); s.Get(memberships, id) == nil {
			s.Draft(memberships, "", object{"id": id, "group_id": q.Args[0], "user_id": q.Args[1]}).Save()
		}
		return 204, nil
	})
	s.onAdmin("DELETE /groups/*/users/*", "remove_user_from_group", func(q *core.Call) (int, any) {
		s.find(memberships, s.membershipID(q)).Remove()
		s.revoke(q.Args[1])
		return 204, nil
	})
}

// related returns the records at the other end of the memberships of a user or a group.
func (s *service) related(r *core.Record, field, collection, otherField string) (found []*core.Record) {
	for _, membership := range s.Where(memberships, field, r.ID) {
		if other := s.Get(collection, membership.Fields[otherField]); other != nil {
			found = append(found, other)
		}
	}
	return found
}

func (s *service) membershipID(q *core.Call) string {
	group, user := s.find(groups, q.Args[0]), s.find(users, q.Args[1])
	s.checkWritable(group, nil)
	if s.inLDAP(user.Fields["domain_id"]) {
		core.Reject(403, "Group membership across backend boundaries is not allowed. Group in question is %s, user is %s.", group.ID, user.ID)
	}
	return group.ID + "/" + user.ID
}

// named finds the user or the project that a login gives by its ID, or by its name and domain.
func (s *service) named(collection string, reference object) *core.Record {
	if attr.Has(reference, "id") {
		return s.Get(collection, reference["id"])
	}
	given := attr.Obj(reference["domain"])
	all := s.Where(collection, "name", attr.Str(reference["name"]))
	i := slices.IndexFunc(all, func(r *core.Record) bool {
		domain := s.Get(domains, r.Fields["domain_id"])
		return domain != nil && (given["id"] == domain.ID || strings.EqualFold(attr.Str(given["name"]), domain.Str("name")))
	})
	if i < 0 {
		return nil
	}
	return all[i]
}

func (s *service) isEnabled(r *core.Record) bool {
	return r != nil && r.Fields["enabled"] == true && s.find(domains, r.Fields["domain_id"]).Fields["enabled"] == true
}

// logInUser returns the caller for the password of a user who was made through the API, or nil if it is not such a user's.
// Its ID is empty if the login is to no project.
func (s *service) logInUser(given, scope object) *core.Project {
	user := s.named(users, given)
	if user == nil || user.Hidden["password"] == nil {
		return nil
	}
	if user.Hidden["password"] != given["password"] || !s.isEnabled(user) {
		core.Unauthorized()
	}
	if scope == nil {
		if caller := s.callerIn(user, s.Get(projects, user.Fields["default_project_id"])); caller != nil {
			return caller
		}
		return &core.Project{UserID: user.ID, Roles: []string{}}
	}
	caller := s.callerIn(user, s.named(projects, attr.Obj(scope["project"])))
	if caller == nil {
		core.Unauthorized()
	}
	return caller
}

// callerIn returns a project as a user has it, or nil if they cannot log in there.
func (s *service) callerIn(user, project *core.Record) *core.Project {
	if !s.isEnabled(project) {
		return nil
	}
	caller := *s.ProjectsByID[project.ID]
	caller.UserID, caller.Roles = user.ID, s.rolesIn(user, project)
	if len(caller.Roles) == 0 {
		return nil
	}
	return &caller
}

// identityView is a user or a project in a token.
func (s *service) identityView(collection, id, name string) object {
	domain := object{"id": defaultDomain, "name": "Default"}
	if r := s.Get(collection, id); r != nil {
		name = r.Str("name")
		if in := s.Get(domains, r.Fields["domain_id"]); in != nil {
			domain = attr.Pick(in.Fields, "id", "name")
		}
	}
	return object{"id": id, "name": name, "domain": domain}
}
