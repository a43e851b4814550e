package simulator

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// project is a project with its one user, who has the same name.
type project struct {
	id, name, userID string
	password         string
	credentialID     string // of its application credential
	credentialSecret string
	quotas           map[string]int
}

func (p *project) expand(path string) string { return strings.ReplaceAll(path, "{project}", p.id) }

type token struct {
	project *project
	method  string
	scoped  bool
	expires time.Time
}

// project finds a project by name, or makes it.
func (c *Cloud) project(name string) *project {
	if c.projects[name] == nil {
		p := &project{
			id: newHexID(), name: name, userID: newHexID(), password: "lab",
			credentialID: newHexID(), credentialSecret: newHexID(), quotas: map[string]int{},
		}
		c.projects[name], c.byID[p.id] = p, p
	}
	return c.projects[name]
}

// quota is a project's limit; -1 is none.
func (c *Cloud) quota(projectID, name string) int {
	if p := c.byID[projectID]; p != nil {
		if limit, ok := p.quotas[name]; ok {
			return limit
		}
	}
	return -1
}

func (c *Cloud) exceeds(projectID, name string, total int) bool {
	limit := c.quota(projectID, name)
	return limit >= 0 && total > limit
}

// setQuotas serves an administrator's update of the quotas of the project in the path.
func (c *Cloud) setQuotas(q *call, limits object) {
	if !q.isAdmin() {
		refuse(403, "PolicyNotAuthorized", "Policy doesn't allow quotas to be updated.")
	}
	if p := c.byID[q.args[0]]; p != nil {
		for name, limit := range limits {
			p.quotas[name] = num(limit)
		}
	}
}

func keystoneError(r *refusal) any {
	return object{"error": object{"code": r.status, "title": http.StatusText(r.status), "message": r.message}}
}

func unauthorized() { reject(401, "The request you have made requires authentication.") }

func (c *Cloud) keystone() *service {
	s := &service{name: Identity, catalogType: "identity", endpoint: "/v3", prefix: "/v3", errorBody: keystoneError}
	s.versions = func(q *call) (int, any) {
		version := merged(versionEntry(q, "v3.14", "/v3/"), object{"status": "stable"})
		if q.Path == "/" {
			return 300, object{"versions": object{"values": []any{version}}}
		}
		return 200, object{"version": version}
	}
	subject := func(q *call) string {
		id := q.Header.Get("X-Subject-Token")
		if t := c.tokens[id]; t == nil || time.Now().After(t.expires) {
			reject(404, "Failed to validate token")
		}
		return id
	}
	s.on("POST /auth/tokens", c.logIn)
	s.on("GET /auth/tokens", func(q *call) (int, any) {
		q.header.Set("X-Subject-Token", subject(q))
		return 200, c.tokenView(c.tokens[subject(q)])
	})
	s.on("DELETE /auth/tokens", func(q *call) (int, any) {
		delete(c.tokens, subject(q))
		return 204, nil
	})
	s.on("GET /auth/catalog", func(q *call) (int, any) { return 200, object{"catalog": c.catalog(q.caller)} })
	s.on("GET /auth/projects", func(q *call) (int, any) { return 200, object{"projects": []any{projectView(q.caller)}} })
	s.on("GET /projects", func(q *call) (int, any) {
		if !q.isAdmin() {
			reject(403, "You are not authorized to perform the requested action: identity:list_projects.")
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.projects)), func(name string) bool {
			return q.Query.Has("name") && q.Query.Get("name") != name
		})
		return 200, object{"projects": each(names, func(name string) object { return projectView(c.projects[name]) })}
	})
	s.on("GET /projects/*", func(q *call) (int, any) {
		if !q.isAdmin() && q.args[0] != q.caller.id {
			reject(403, "You are not authorized to perform the requested action: identity:get_project.")
		}
		if c.byID[q.args[0]] == nil {
			reject(404, "Could not find project: %s.", q.args[0])
		}
		return 200, object{"project": projectView(c.byID[q.args[0]])}
	})
	return s
}

func projectView(p *project) object {
	return object{"id": p.id, "name": p.name, "domain_id": "default", "enabled": true, "description": "", "tags": []any{}}
}

func (c *Cloud) authenticate(id string) *token {
	t := c.tokens[id]
	if t == nil || !t.scoped || time.Now().After(t.expires) {
		unauthorized()
	}
	return t
}

// names says whether a reference to a user or a project, by ID or by name and domain, means this one.
func names(reference object, id, name string) bool {
	if has(reference, "id") {
		return reference["id"] == id
	}
	domain := obj(reference["domain"])
	if domain == nil {
		reject(400, "Invalid input for field identity/password/user: 'domain' is a required property.")
	}
	return reference["name"] == name && (domain["id"] == "default" || strings.EqualFold(str(domain["name"]), "Default"))
}

// identify finds the project whose user the credentials prove the caller to be.
func (c *Cloud) identify(method string, proof object) *project {
	if t := c.tokens[str(proof["id"])]; method == "token" && t != nil && time.Now().Before(t.expires) {
		return t.project
	}
	for _, p := range c.projects {
		user := obj(proof["user"])
		if method == "password" && names(user, p.userID, p.name) && user["password"] == p.password ||
			method == "application_credential" && proof["id"] == p.credentialID && proof["secret"] == p.credentialSecret {
			return p
		}
	}
	unauthorized()
	return nil
}

func (c *Cloud) logIn(q *call) (int, any) {
	auth := q.wrapped("auth")
	identity := obj(auth["identity"])
	if len(list(identity["methods"])) == 0 {
		reject(400, "Invalid input for field identity: 'methods' is a required property.")
	}
	t := &token{method: str(list(identity["methods"])[0]), expires: time.Now().Add(c.options.TokenLife)}
	t.project = c.identify(t.method, obj(identity[t.method]))
	switch scope := obj(auth["scope"]); {
	case t.method == "application_credential" && scope != nil:
		reject(401, "Error authenticating with application credential: Application credentials cannot request a scope.")
	case scope != nil && (!has(scope, "project") || !names(obj(scope["project"]), t.project.id, t.project.name)):
		unauthorized()
	default:
		t.scoped = scope != nil || t.method == "application_credential"
	}
	maps.DeleteFunc(c.tokens, func(_ string, old *token) bool { return time.Now().After(old.expires) })
	id := "gAAAAA" + newHexID()
	c.tokens[id] = t
	q.header.Set("X-Subject-Token", id)
	return 201, c.tokenView(t)
}

func (c *Cloud) tokenView(t *token) object {
	p, domain := t.project, object{"id": "default", "name": "Default"}
	view := object{
		"methods":    []any{t.method},
		"user":       object{"id": p.userID, "name": p.name, "domain": domain},
		"issued_at":  t.expires.Add(-c.options.TokenLife).UTC().Format(zonedMicros),
		"expires_at": t.expires.UTC().Format(zonedMicros),
	}
	if t.scoped {
		roles := []string{"member", "reader"}
		if p == c.admin {
			roles = append(roles, "admin")
		}
		view["roles"] = each(roles, func(name string) object { return object{"id": name, "name": name} })
		view["project"] = object{"id": p.id, "name": p.name, "domain": domain}
		view["catalog"] = c.catalog(p)
	}
	return object{"token": view}
}

func (c *Cloud) catalog(p *project) []any {
	return each(slices.Sorted(maps.Keys(c.services)), func(name string) object {
		s := c.services[name]
		return object{"id": name, "name": s.catalogType, "type": s.catalogType, "endpoints": each([]string{"public", "internal"}, func(face string) object {
			return object{"id": name + "-" + face, "interface": face, "region": "RegionOne", "region_id": "RegionOne", "url": c.URL(name) + p.expand(s.endpoint)}
		})}
	})
}
