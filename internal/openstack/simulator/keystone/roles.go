package keystone

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	roles       = "roles"
	assignments = "role_assignments"
)

// ladder has the roles that a cloud comes with, whose IDs here are their names. Each implies those after it.
func ladder() []string { return []string{"admin", "manager", "member", "reader"} }

// roleRoutes adds roles and their assignments, and gives each project that a test makes its user.
func (s *service) roleRoutes() {
	s.onAdmin("GET /roles", "list_roles", func(q *core.Call) (int, any) {
		inDomain := func(r *core.Record) bool { return r.Str("domain_id") == q.Query.Get("domain_id") }
		return 200, listing(roles, core.Filter(core.FilterBy(q, s.All(roles), "name"), inDomain))
	})
	s.add(&collection{
		name: roles, singular: "role", maxName: 255, unique: true,
		defaults: object{"description": nil, "domain_id": nil, "options": object{}},
		update:   checkMutable, delete: s.deleteRole,
	})
	for _, name := range ladder() {
		s.Draft(roles, "", object{"id": name, "name": name, "description": nil, "domain_id": nil, "options": object{"immutable": true}}).Save()
	}

	s.NewTable(assignments, core.Census{Exemption: "it is deleted with its project"}, "user_id", "group_id", "role_id")
	s.onAdmin("GET /"+assignments, "list_role_assignments", s.listAssignments)
	for _, actors := range []string{users, groups} {
		s.grantRoutes("system/" + actors + "/*/roles/*")
		s.onAdmin("GET /system/"+actors+"/*/roles", "list_system_grants", func(q *core.Call) (int, any) {
			given := func(role *core.Record) bool {
				return s.Get(assignments, "system/"+actors+"/"+q.Args[0]+"/roles/"+role.ID) != nil
			}
			return 200, listing(roles, core.Filter(s.All(roles), given))
		})
		for _, targets := range []string{projects, domains} {
			s.grantRoutes(targets + "/*/" + actors + "/*/roles/*")
			s.grantRoutes("OS-INHERIT/" + targets + "/*/" + actors + "/*/roles/*/inherited_to_projects")
		}
	}

	addProject := s.OnProject
	s.OnProject = func(p *core.Project) {
		addProject(p)
		s.addOwnUser(p, "member")
	}
	s.addOwnUser(s.Admin, "admin")
}

// addOwnUser lists a project's own user. That user's logins rest on the core.Project, and not on these records.
func (s *service) addOwnUser(p *core.Project, role string) {
	s.Draft(users, "", object{"id": p.UserID, "name": p.Name, "domain_id": defaultDomain, "enabled": true, "options": object{}}).Save()
	path := "projects/" + p.ID + "/users/" + p.UserID + "/roles/" + role
	s.Draft(assignments, "", object{"id": path, "project_id": p.ID, "user_id": p.UserID, "role_id": role}).Save()
}

func (s *service) deleteRole(r *core.Record) {
	refuseImmutable(r)
	for _, assignment := range s.Where(assignments, "role_id", r.ID) {
		assignment.Remove()
	}
}

func (s *service) grantRoutes(pattern string) {
	s.onAdmin("PUT /"+pattern, "create_grant", func(q *core.Call) (int, any) {
		if fields := s.grant(q); s.Get(assignments, fields["id"]) == nil {
			s.Draft(assignments, "", fields).Save()
		}
		return 204, nil
	})
	s.onAdmin("DELETE /"+pattern, "revoke_grant", func(q *core.Call) (int, any) {
		r := s.find(assignments, s.grant(q)["id"])
		for _, user := range s.holders(r) {
			s.revoke(user)
		}
		r.Remove()
		return 204, nil
	})
}

// grant returns the fields of the assignment in a call's path, all of whose objects must exist.
func (s *service) grant(q *core.Call) object {
	path := strings.TrimPrefix(q.Path, s.Prefix+"/")
	fields, segments := object{"id": path, "inherited": strings.HasPrefix(path, "OS-INHERIT")}, strings.Split(path, "/")
	for i, collection := range segments {
		if slices.Contains([]string{projects, domains, users, groups, roles}, collection) {
			fields[strings.TrimSuffix(collection, "s")+"_id"] = s.find(collection, segments[i+1]).ID
		}
	}
	own, project := s.Get(roles, fields["role_id"]).Str("domain_id"), s.Get(projects, fields["project_id"])
	if own != "" && project != nil && project.Str("domain_id") != own {
		core.Reject(403, "Project %s must be in the same domain as the role %s being assigned.", project.ID, fields["role_id"])
	}
	return fields
}

// holders returns the IDs of the users who have an assignment.
func (s *service) holders(r *core.Record) (ids []string) {
	if r.Str("user_id") != "" {
		return []string{r.Str("user_id")}
	}
	for _, membership := range s.Where(memberships, "group_id", r.Str("group_id")) {
		ids = append(ids, membership.Str("user_id"))
	}
	return ids
}

// implied returns the roles that tokens have for one. A domain's own role gives none.
func (s *service) implied(roleID string) []string {
	if i := slices.Index(ladder(), roleID); i >= 0 {
		return ladder()[i:]
	}
	if s.Get(roles, roleID).Str("domain_id") != "" {
		return nil
	}
	return []string{roleID}
}

// current returns the assignments, less those that went with a project or a domain.
func (s *service) current() []*core.Record {
	return core.Filter(s.All(assignments), func(r *core.Record) bool {
		return !slices.ContainsFunc([]string{projects, domains, users, groups, roles}, func(collection string) bool {
			id := r.Str(strings.TrimSuffix(collection, "s") + "_id")
			return id != "" && s.Get(collection, id) == nil
		})
	})
}

// reaches reports whether an assignment holds in a project.
func (s *service) reaches(r, project *core.Record) bool {
	if r.Fields["inherited"] != true {
		return r.Str("project_id") == project.ID
	}
	for above := s.Get(projects, project.Fields["parent_id"]); above != nil; above = s.Get(projects, above.Fields["parent_id"]) {
		if above.ID == r.Str("project_id") {
			return true
		}
	}
	return r.Str("domain_id") == project.Str("domain_id")
}

// rolesIn returns the names of a user's roles in a project.
func (s *service) rolesIn(user, project *core.Record) (names []string) {
	for _, r := range s.current() {
		if s.reaches(r, project) && slices.Contains(s.holders(r), user.ID) {
			for _, id := range s.implied(r.Str("role_id")) {
				names = append(names, s.Get(roles, id).Str("name"))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *service) listAssignments(q *core.Call) (int, any) {
	entries := []object{}
	for _, r := range s.current() {
		switch {
		case q.Query.Has("effective"):
			entries = append(entries, s.effective(q, r)...)
		case !s.Has(CachesAssignments) || !strings.HasPrefix(r.ID, "system/"):
			entries = append(entries, assignmentView(q, r.Fields))
		}
	}
	entries = slices.DeleteFunc(entries, func(entry object) bool {
		for name := range q.Query {
			value := any(entry)
			for step := range strings.SplitSeq(name, ".") {
				value = attr.Obj(value)[step]
			}
			if strings.HasSuffix(name, ".id") && value != q.Query.Get(name) {
				return true
			}
		}
		return false
	})
	return 200, object{assignments: entries, "links": object{"next": nil, "previous": nil}}
}

// effective expands an assignment to its users, its projects and its implied roles. Those on the system are left out.
func (s *service) effective(q *core.Call, r *core.Record) (entries []object) {
	var targets []object
	switch {
	case r.Fields["inherited"] == true:
		for _, project := range core.Filter(s.All(projects), func(project *core.Record) bool { return s.reaches(r, project) }) {
			targets = append(targets, object{"project_id": project.ID, "inherited": true})
		}
	case r.Str("project_id")+r.Str("domain_id") != "":
		targets = []object{attr.Pick(r.Fields, "project_id", "domain_id")}
	}
	for _, target := range targets {
		for _, user := range s.holders(r) {
			for _, role := range s.implied(r.Str("role_id")) {
				entry := assignmentView(q, attr.Merged(target, object{"id": r.ID, "user_id": user, "role_id": role}))
				if group := r.Str("group_id"); group != "" {
					attr.Obj(entry["links"])["membership"] = q.Root + "/v3/groups/" + group + "/users/" + user
				}
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func assignmentView(q *core.Call, fields object) object {
	scope := object{}
	entry := object{"scope": scope, "links": object{"assignment": q.Root + "/v3/" + attr.Str(fields["id"])}}
	for name, in := range map[string]object{"role": entry, "user": entry, "group": entry, "project": scope, "domain": scope} {
		if id := attr.Str(fields[name+"_id"]); id != "" {
			in[name] = object{"id": id}
		}
	}
	if len(scope) == 0 {
		scope["system"] = object{"all": true}
	}
	if fields["inherited"] == true {
		scope["OS-INHERIT:inherited_to"] = "projects"
	}
	return entry
}
