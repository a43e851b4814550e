package keystone

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

const (
	projects      = "projects"
	domains       = "domains"
	defaultDomain = "default"
)

// projectRoutes adds domains and projects. Each project's record has a core.Project with the same ID, whichever came first.
func (s *service) projectRoutes() {
	s.add(&collection{
		name: domains, singular: "domain", maxName: 64, unique: true, filters: []string{"name", "enabled"},
		defaults: object{"description": "", "enabled": true, "tags": []any{}, "options": object{}},
		update:   checkMutable, delete: s.deleteDomain,
	})
	s.Draft(domains, "", object{"id": defaultDomain, "name": "Default", "description": "The default domain", "enabled": true}).Save()

	defaults := object{
		"description": "", "enabled": true, "tags": []any{}, "options": object{}, "is_domain": false, "domain_id": defaultDomain,
	}
	s.add(&collection{
		name: projects, singular: "project", maxName: 64, unique: true, filters: []string{"name", "enabled", "domain_id", "parent_id"},
		defaults: defaults, create: s.createProject, update: s.updateProject, delete: s.deleteProject,
	})
	s.OnProject = func(p *core.Project) {
		s.Draft(projects, "", attr.Merged(defaults, object{"id": p.ID, "name": p.Name, "parent_id": defaultDomain})).Save()
	}
	s.OnProject(s.Admin)
}

func checkMutable(r *core.Record, in object) {
	if !attr.Has(in, "options") {
		refuseImmutable(r)
	}
}

// deleteDomain takes along all that is in the domain, of any collection.
func (s *service) deleteDomain(r *core.Record) {
	refuseImmutable(r)
	if r.Fields["enabled"] == true {
		core.Reject(403, "Cannot delete a domain that is enabled, please disable it first.")
	}
	for _, project := range s.Where(projects, "domain_id", r.ID) {
		s.RemoveProject(project.ID)
	}
	for name := range s.Store {
		for _, inside := range core.Filter(s.All(name), func(other *core.Record) bool { return other.Str("domain_id") == r.ID }) {
			inside.Remove()
		}
	}
}

func (s *service) createProject(r *core.Record) {
	domain := s.Get(domains, r.Fields["domain_id"])
	if domain == nil {
		core.Reject(400, "Could not find domain: %s.", r.Str("domain_id"))
	}
	if r.Str("parent_id") == "" {
		r.Fields["parent_id"] = domain.ID
	}
	parent := s.Get(projects, r.Fields["parent_id"])
	switch {
	case parent == nil && r.Str("parent_id") != domain.ID:
		core.Reject(400, "Could not find project: %s.", r.Str("parent_id"))
	case parent != nil && parent.Str("domain_id") != domain.ID:
		core.Reject(400, "Cannot create project, since it specifies its domain_id %s, but specifies a parent in a different domain.", domain.ID)
	case domain.Fields["enabled"] != true || parent != nil && parent.Fields["enabled"] != true:
		core.Reject(400, "cannot create a project in a branch containing a disabled project: %s", r.Str("parent_id"))
	}
	checkTags(r.Fields)
	s.AddProject(r.ID, r.Str("name"))
}

func checkTags(in object) {
	if slices.ContainsFunc(attr.List(in["tags"]), func(tag any) bool { return strings.ContainsAny(attr.Str(tag), ",/") }) {
		core.Reject(400, "Invalid input for field/attribute tags.")
	}
}

func (s *service) updateProject(r *core.Record, in object) {
	checkMutable(r, in)
	checkTags(in)
	isEnabled := func(other *core.Record) bool { return other.Fields["enabled"] == true }
	parent := s.Get(projects, r.Fields["parent_id"])
	if parent == nil {
		parent = s.Get(domains, r.Fields["parent_id"])
	}
	switch {
	case attr.Has(in, "domain_id") && in["domain_id"] != r.Fields["domain_id"]:
		core.Reject(400, "Cannot change Domain ID")
	case attr.Has(in, "parent_id") && in["parent_id"] != r.Fields["parent_id"]:
		core.Reject(403, "Update of `parent_id` is not allowed.")
	case in["enabled"] == false && slices.ContainsFunc(s.Where(projects, "parent_id", r.ID), isEnabled):
		core.Reject(403, "Cannot disable project %s since its subtree contains enabled projects.", r.ID)
	case in["enabled"] == true && !isEnabled(r) && !isEnabled(parent):
		core.Reject(403, "Cannot enable project %s since it has disabled parents", r.ID)
	}
	if in["enabled"] == false {
		maps.DeleteFunc(s.Tokens, func(_ string, t *core.Token) bool { return t.Project != nil && t.Project.ID == r.ID })
	}
}

// deleteProject leaves the project's objects in the other services, as the real one does.
func (s *service) deleteProject(r *core.Record) {
	refuseImmutable(r)
	if s.Count(projects, "parent_id", r.ID) > 0 {
		core.Reject(403, "Cannot delete the project %s since it is not a leaf in the hierarchy.", r.ID)
	}
	s.deleteLimitsOf(r.ID)
	s.RemoveProject(r.ID)
}
