package core

import (
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
)

// Project is a project with its one user, who has the same name.
type Project struct {
	ID, Name, UserID string
	Password         string
	Quotas           map[string]int
	Access           Access
	// Roles is set in the copy that stands for another user in the project, one who was made through Keystone.
	Roles []string
}

// Expand puts the project's ID in place of {project}.
func (p *Project) Expand(path string) string { return strings.ReplaceAll(path, "{project}", p.ID) }

// Token is one that Keystone has issued.
type Token struct {
	Project *Project
	Method  string
	Scoped  bool
	Expires time.Time
	// System says that it is for the whole system. Project is then only its user's.
	System bool
	// Credential is the application credential that it was issued for, if any.
	Credential *Record
}

// Project finds a project by name, or makes it.
func (c *Cloud) Project(name string) *Project {
	if c.Projects[name] == nil {
		p := &Project{ID: attr.NewHexID(), Name: name, UserID: attr.NewHexID(), Password: "lab", Quotas: map[string]int{}}
		c.Projects[name], c.ProjectsByID[p.ID] = p, p
		if c.OnProject != nil {
			c.OnProject(p)
		}
	}
	return c.Projects[name]
}

// AddProject adds one that was made through Keystone. Nobody knows its user's password, but a test can act as that user.
func (c *Cloud) AddProject(id, name string) {
	p := &Project{ID: id, Name: name, UserID: attr.NewHexID(), Password: attr.NewHexID(), Quotas: map[string]int{}}
	c.ProjectsByID[id] = p
	if c.Projects[name] == nil { // another domain may have one of that name
		c.Projects[name] = p
	}
}

// RemoveProject forgets a project and its tokens. Its objects stay.
func (c *Cloud) RemoveProject(id string) {
	p := c.ProjectsByID[id]
	delete(c.ProjectsByID, id)
	maps.DeleteFunc(c.Projects, func(_ string, other *Project) bool { return other == p })
	maps.DeleteFunc(c.Tokens, func(_ string, t *Token) bool { return t.Project == p })
}

// Quota is a project's limit; -1 is none.
func (c *Cloud) Quota(projectID, name string) int {
	if p := c.ProjectsByID[projectID]; p != nil {
		if limit, ok := p.Quotas[name]; ok {
			return limit
		}
	}
	return -1
}

// Exceeds reports whether a total is over the project's quota.
func (c *Cloud) Exceeds(projectID, name string, total int) bool {
	limit := c.Quota(projectID, name)
	return limit >= 0 && total > limit
}

// AtQuota reports whether the project has no room for one more object of the collection.
func (s *Service) AtQuota(projectID, quota, collection string) bool {
	return s.Exceeds(projectID, quota, s.Count(collection, "project", projectID)+1)
}

// KeystoneError is Keystone's error body, which every service also gives for a bad token.
func KeystoneError(r *Refusal) any {
	return object{"error": object{"code": r.Status, "title": http.StatusText(r.Status), "message": r.Message}}
}

// Unauthorized refuses with 401.
func Unauthorized() { Reject(401, "The request you have made requires authentication.") }

// ValidToken gives nil for a token that was never issued, or has ended.
func (c *Cloud) ValidToken(id string) *Token {
	t := c.Tokens[id]
	if t == nil || time.Now().After(t.Expires) {
		return nil
	}
	return t
}
