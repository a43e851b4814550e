// Package keystone simulates logging in, the catalog and projects. Each project has one user, with the same name.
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
	subject := func(q *core.Call) string {
		id := q.Header.Get("X-Subject-Token")
		if t := s.Tokens[id]; t == nil || time.Now().After(t.Expires) {
			core.Reject(404, "Failed to validate token")
		}
		return id
	}
	s.On("POST /auth/tokens", s.logIn)
	s.On("GET /auth/tokens", func(q *core.Call) (int, any) {
		q.ReplyHeader.Set("X-Subject-Token", subject(q))
		return 200, s.tokenView(s.Tokens[subject(q)])
	})
	s.On("DELETE /auth/tokens", func(q *core.Call) (int, any) {
		delete(s.Tokens, subject(q))
		return 204, nil
	})
	s.On("GET /auth/catalog", func(q *core.Call) (int, any) { return 200, object{"catalog": s.catalog(q.Caller)} })
	s.On("GET /auth/projects", func(q *core.Call) (int, any) { return 200, object{"projects": []any{projectView(q.Caller)}} })
	s.On("GET /projects", func(q *core.Call) (int, any) {
		if !q.IsAdmin() {
			core.Reject(403, "You are not authorized to perform the requested action: identity:list_projects.")
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Projects)), func(name string) bool {
			return q.Query.Has("name") && q.Query.Get("name") != name
		})
		return 200, object{"projects": attr.Each(names, func(name string) object { return projectView(s.Projects[name]) })}
	})
	s.On("GET /projects/*", func(q *core.Call) (int, any) {
		if !q.IsAdmin() && q.Args[0] != q.Caller.ID {
			core.Reject(403, "You are not authorized to perform the requested action: identity:get_project.")
		}
		if s.ProjectsByID[q.Args[0]] == nil {
			core.Reject(404, "Could not find project: %s.", q.Args[0])
		}
		return 200, object{"project": projectView(s.ProjectsByID[q.Args[0]])}
	})
}

func projectView(p *core.Project) object {
	return object{"id": p.ID, "name": p.Name, "domain_id": "default", "enabled": true, "description": "", "tags": []any{}}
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
	if t := s.Tokens[attr.Str(credentials["id"])]; method == "token" && t != nil && time.Now().Before(t.Expires) {
		return t.Project
	}
	for _, p := range s.Projects {
		user := attr.Obj(credentials["user"])
		if method == "password" && refersTo(user, p.UserID, p.Name) && user["password"] == p.Password ||
			method == "application_credential" && credentials["id"] == p.CredentialID && credentials["secret"] == p.CredentialSecret {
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
	t := &core.Token{Method: attr.Str(attr.List(identity["methods"])[0]), Expires: time.Now().Add(s.Options.TokenLife)}
	t.Project = s.identify(t.Method, attr.Obj(identity[t.Method]))
	switch scope := attr.Obj(auth["scope"]); {
	case t.Method == "application_credential" && scope != nil:
		core.Reject(401, "Error authenticating with application credential: Application credentials cannot request a scope.")
	case scope != nil && (!attr.Has(scope, "project") || !refersTo(attr.Obj(scope["project"]), t.Project.ID, t.Project.Name)):
		core.Unauthorized()
	default:
		t.Scoped = scope != nil || t.Method == "application_credential"
	}
	maps.DeleteFunc(s.Tokens, func(_ string, old *core.Token) bool { return time.Now().After(old.Expires) })
	id := "gAAAAA" + attr.NewHexID()
	s.Tokens[id] = t
	q.ReplyHeader.Set("X-Subject-Token", id)
	return 201, s.tokenView(t)
}

func (s *service) tokenView(t *core.Token) object {
	p, domain := t.Project, object{"id": "default", "name": "Default"}
	view := object{
		"methods":    []any{t.Method},
		"user":       object{"id": p.UserID, "name": p.Name, "domain": domain},
		"issued_at":  t.Expires.Add(-s.Options.TokenLife).UTC().Format(attr.ZonedMicros),
		"expires_at": t.Expires.UTC().Format(attr.ZonedMicros),
	}
	if t.Scoped {
		roles := []string{"member", "reader"}
		if p == s.Admin {
			roles = append(roles, "admin")
		}
		view["roles"] = attr.Each(roles, func(name string) object { return object{"id": name, "name": name} })
		view["project"] = object{"id": p.ID, "name": p.Name, "domain": domain}
		view["catalog"] = s.catalog(p)
	}
	return object{"token": view}
}

func (s *service) catalog(p *core.Project) []any {
	return attr.Each(slices.Sorted(maps.Keys(s.Services)), func(name string) object {
		listed := s.Services[name]
		return object{"id": name, "name": listed.CatalogType, "type": listed.CatalogType, "endpoints": attr.Each([]string{"public", "internal"}, func(kind string) object {
			return object{"id": name + "-" + kind, "interface": kind, "region": "RegionOne", "region_id": "RegionOne", "url": s.URL + "/" + name + p.Expand(listed.Endpoint)}
		})}
	})
}
