// Package keystone simulates logging in, the catalog, application credentials, and what an admin manages.
// Each project that a test makes by its name has one user, with the same name.
package keystone

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "identity"

const tokenLife = time.Hour

type service struct{ *core.Service }

// Register adds Keystone to the cloud.
func Register(c *core.Cloud) {
	s := &service{c.Register(&core.Service{
		Name: Name, CatalogType: "identity", Endpoint: "/v3", Prefix: "/v3", ErrorBody: core.KeystoneError,
		AnonymousPOST: true, CheckText: func(*core.Call) {},
	})}
	s.Versions = func(q *core.Call) (int, any) {
		version := attr.Merged(core.VersionEntry(q, "v3.14", "/v3/"), object{"status": "stable"})
		if q.Path == "/" {
			return 300, object{"versions": object{"values": []any{version}}}
		}
		return 200, object{"version": version}
	}
	s.On("POST /auth/tokens", s.logIn)
	s.credentialRoutes()
	s.projectRoutes()
	s.limitRoutes()
	s.serviceRoutes()
	s.userRoutes()
	s.roleRoutes()
	s.On("GET /auth/tokens", func(q *core.Call) (int, any) {
		id := q.Header.Get("X-Subject-Token")
		t := s.ValidToken(id)
		if t == nil {
			core.Reject(404, "Failed to validate token")
		}
		q.ReplyHeader.Set("X-Subject-Token", id)
		return 200, s.tokenView(t)
	})
}

// refersTo says whether a reference to a user or a project, by ID or by name and domain, means this one.
func refersTo(reference object, id, name string) bool {
	if attr.Has(reference, "id") {
		return reference["id"] == id
	}
	domain := attr.Obj(reference["domain"])
	if domain == nil {
		core.Reject(400, "Invalid input for field identity/password/user: 'domain' is a required property.")
	}
	return reference["name"] == name && (domain["id"] == "default" || strings.EqualFold(attr.Str(domain["name"]), "Default"))
}

// identify finds the project whose user the credentials prove the caller to be.
func (s *service) identify(method string, credentials object) *core.Project {
	if t := s.ValidToken(attr.Str(credentials["id"])); method == "token" && t != nil {
		return t.Project
	}
	user := attr.Obj(credentials["user"])
	for _, p := range s.Projects {
		if method == "password" && refersTo(user, p.UserID, p.Name) && user["password"] == p.Password {
			return p
		}
	}
	core.Unauthorized()
	return nil
}

func (s *service) logIn(q *core.Call) (int, any) {
	auth := q.Wrapped("auth")
	identity := attr.Obj(auth["identity"])
	if len(attr.List(identity["methods"])) == 0 {
		core.Reject(400, "Invalid input for field identity: 'methods' is a required property.")
	}
	t := &core.Token{Method: attr.Str(attr.List(identity["methods"])[0]), Expires: time.Now().Add(tokenLife)}
	scope := attr.Obj(auth["scope"])
	given := attr.Obj(identity[t.Method])
	t.Project = s.logInUser(attr.Obj(given["user"]), scope)
	switch {
	case t.Project != nil:
		t.Scoped = t.Project.ID != ""
	case t.Method == "application_credential":
		t.Credential = s.findCredential(given)
		t.Project, t.Scoped = s.holderOf(t.Credential), true
	default:
		t.Project, t.Scoped = s.identify(t.Method, given), scope != nil
		if t.Scoped && !s.scopeToSystem(t, given, scope) && (!attr.Has(scope, "project") || !refersTo(attr.Obj(scope["project"]), t.Project.ID, t.Project.Name)) {
			core.Unauthorized()
		}
	}
	maps.DeleteFunc(s.Tokens, func(_ string, old *core.Token) bool { return time.Now().After(old.Expires) })
	id := "gAAAAA" + attr.NewHexID()
	s.Tokens[id] = t
	q.ReplyHeader.Set("X-Subject-Token", id)
	return 201, s.tokenView(t)
}

func (s *service) tokenView(t *core.Token) object {
	p := t.Project
	view := object{
		"methods":    []any{t.Method},
		"user":       s.identityView(users, p.UserID, p.Name),
		"issued_at":  t.Expires.Add(-tokenLife).UTC().Format(attr.ZonedMicros),
		"expires_at": t.Expires.UTC().Format(attr.ZonedMicros),
	}
	if t.Scoped {
		view["roles"] = attr.Each(s.roles(p), roleView)
		view["project"] = s.identityView(projects, p.ID, p.Name)
		view["catalog"] = s.catalog(p)
	}
	if len(p.Access.Rules) > 0 {
		rules := attr.Each(p.Access.Rules, func(r core.AccessRule) object {
			return object{"service": r.Service, "method": r.Method, "path": r.Path}
		})
		view["application_credential"] = object{"id": p.UserID, "name": p.Name, "restricted": true, "access_rules": rules}
	}
	if c := t.Credential; c != nil {
		view["roles"] = c.Fields["roles"]
		view["application_credential"] = object{"id": c.ID, "name": c.Fields["name"], "restricted": c.Fields["unrestricted"] != true}
	}
	return object{"token": view}
}

// roles are those of a project's user.
func (s *service) roles(p *core.Project) []string {
	if p.Roles != nil {
		return p.Roles
	}
	roles := []string{"member"}
	if !p.Access.LacksReader {
		roles = append(roles, "reader")
	}
	if p == s.Admin {
		roles = append(roles, "admin")
	}
	return roles
}

func roleView(name string) object { return object{"id": name, "name": name} }

func (s *service) catalog(p *core.Project) []any {
	return attr.Each(slices.Sorted(maps.Keys(s.Services)), func(name string) object {
		listed := s.Services[name]
		return object{"id": name, "name": listed.CatalogType, "type": listed.CatalogType, "endpoints": attr.Each([]string{"public", "internal"}, func(kind string) object {
			return object{"id": name + "-" + kind, "interface": kind, "region": "RegionOne", "region_id": "RegionOne", "url": s.URL + "/" + name + p.Expand(listed.Endpoint)}
		})}
	})
}
