package keystone

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	credentials = "application_credentials"
	// expiryLayout has no zone, and means UTC.
	expiryLayout = "2006-01-02T15:04:05.000000"
)

func (s *service) credentialRoutes() {
	s.NewTable(credentials, core.Census{Path: "users/{user}/" + credentials, Key: credentials}, "user_id")
	s.On("GET /users/*/"+credentials, func(q *core.Call) (int, any) {
		all := attr.Each(s.Where(credentials, "user_id", s.user(q).UserID), func(r *core.Record) object { return r.Fields })
		return 200, object{credentials: all, "links": object{"next": nil, "previous": nil}}
	})
	s.On("GET /users/*/"+credentials+"/*", func(q *core.Call) (int, any) {
		return 200, object{"application_credential": s.credential(q).Fields}
	})
	s.On("POST /users/*/"+credentials, s.createCredential)
	s.On("DELETE /users/*/"+credentials+"/*", func(q *core.Call) (int, any) {
		s.refuseRestricted(q)
		s.credential(q).Remove()
		return 204, nil
	})
}

// user returns the project of the user in the path, who must be the caller.
func (s *service) user(q *core.Call) *core.Project {
	if q.Caller == nil { // a POST gets here with no token, as a login does
		t := s.ValidToken(q.Header.Get("X-Auth-Token"))
		if t == nil {
			core.Unauthorized()
		}
		q.Caller = t.Project
	}
	if q.Args[0] != q.Caller.UserID {
		core.Reject(403, "You are not authorized to perform the requested action.")
	}
	return q.Caller
}

func (s *service) credential(q *core.Call) *core.Record {
	s.user(q)
	return s.Find(q, credentials, q.Args[1], 404, "Could not find Application Credential: %s.")
}

func (s *service) refuseRestricted(q *core.Call) {
	t := s.ValidToken(q.Header.Get("X-Auth-Token"))
	if t != nil && t.Credential != nil && t.Credential.Fields["unrestricted"] != true {
		core.Reject(403, "You are not authorized to perform the requested action: Using method 'application_credential' "+
			"is not allowed for managing additional application credentials..")
	}
}

func (s *service) createCredential(q *core.Call) (int, any) {
	p, in := s.user(q), q.Wrapped("application_credential")
	s.refuseRestricted(q)
	s.RefuseUnstorable(q)
	name := attr.Str(in["name"])
	if name == "" || len(name) > 255 {
		core.Reject(400, "Invalid input for field/attribute name.")
	}
	if slices.ContainsFunc(s.Where(credentials, "user_id", p.UserID), func(r *core.Record) bool { return r.Str("name") == name }) {
		core.Reject(409, "Conflict occurred attempting to store application_credential - Duplicate entry found with name %s.", name)
	}
	fields := object{
		"id": attr.NewHexID(), "name": name, "description": in["description"], "user_id": p.UserID, "project_id": p.ID,
		"unrestricted": in["unrestricted"], "expires_at": checkExpiry(in["expires_at"]), "roles": s.delegatedRoles(p, in["roles"]),
	}
	if rules := attr.Objects(in["access_rules"]); len(rules) > 0 {
		fields["access_rules"] = attr.Each(rules, checkAccessRule)
	}
	r := s.Draft(credentials, p.ID, fields)
	r.Hidden["secret"] = attr.NewHexID()
	if attr.Str(in["secret"]) != "" {
		r.Hidden["secret"] = in["secret"]
	}
	return 201, object{"application_credential": attr.Merged(r.Save().Fields, r.Hidden)}
}

func checkExpiry(given any) any {
	if given == nil {
		return nil
	}
	at, err := time.Parse(time.RFC3339, attr.Str(given))
	if err != nil {
		core.Reject(400, "Timestamp not in expected format.")
	}
	if at.Before(time.Now()) {
		core.Reject(400, "The 'expires_at' must not be before now.")
	}
	return at.UTC().Format(expiryLayout)
}

func checkAccessRule(rule object) object {
	if !regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE) /`).MatchString(attr.Str(rule["method"]) + " " + attr.Str(rule["path"])) {
		core.Reject(400, "Invalid input for field/attribute access_rules.")
	}
	return attr.Merged(attr.Pick(rule, "service", "method", "path"), object{"id": attr.NewHexID()})
}

// delegatedRoles returns the roles that were asked for with those that they imply, or else all of the user's.
func (s *service) delegatedRoles(p *core.Project, asked any) []any {
	var names []string
	for _, role := range attr.Objects(asked) {
		name := strings.ToLower(attr.Str(role["name"]))
		if attr.Has(role, "id") {
			name = s.find(roles, role["id"]).Str("name")
		}
		switch {
		case !slices.Contains(ladder(), name) && !slices.Contains(s.roles(p), name):
			core.Reject(404, "Role %s is not defined", role["name"])
		case !slices.Contains(s.roles(p), name):
			core.Reject(400, "Invalid application credential: Cannot create an application credential with unassigned role")
		}
		names = append(names, name, "reader")
	}
	if len(names) == 0 {
		names = s.roles(p)
	}
	slices.Sort(names)
	return attr.Each(slices.Compact(names), roleView)
}

// findCredential returns the application credential that a login proves to have.
func (s *service) findCredential(given object) *core.Record {
	r := s.Get(credentials, given["id"])
	if r == nil {
		core.Reject(404, "Could not find Application Credential: %s.", given["id"])
	}
	expires, err := time.Parse(expiryLayout, r.Str("expires_at"))
	if r.Hidden["secret"] != given["secret"] || err == nil && expires.Before(time.Now()) {
		core.Unauthorized()
	}
	return r
}

// holderOf returns the caller that a credential stands for.
func (s *service) holderOf(credential *core.Record) *core.Project {
	caller, user := s.ProjectsByID[credential.Project], s.Get(users, credential.Fields["user_id"])
	if caller != nil && caller.UserID == credential.Str("user_id") {
		return caller
	}
	if s.isEnabled(user) {
		if caller := s.callerIn(user, s.Get(projects, credential.Project)); caller != nil {
			return caller
		}
	}
	core.Unauthorized()
	return nil
}
