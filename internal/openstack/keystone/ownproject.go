package keystone

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// borrowOwnProject turns a manifest that would adopt the project of the credentials unasked, as ORC's do, into a lookup of it.
// A member could not write that project, and an admin's is the last one that should go with a manifest.
func borrowOwnProject(e *resource.Estate) {
	for _, r := range e.Resources {
		want, isProject := r.Spec.(*Project)
		if !isProject || r.Existing != nil || r.Policy.Adopt != resource.AdoptIfFits {
			continue
		}
		view := e.View(r.Key.Cloud)
		own := ownProject(view)
		if own == nil || !want.describes(own, r.Key.Name, view) || own.Marker != nil && own.Marker.Owner == e.Owner {
			continue
		}
		edited := e.Edit(r.Key)
		edited.Existing, edited.Spec = &resource.Filter{ID: own.ID}, &Project{}
		if field := want.unmetBy(own.Spec.(*Project)); field != "" {
			e.Block(r.Key, fmt.Sprintf("the project of the credentials is only used, never changed, and it differs in %s; remove that field", field))
		}
	}
}

// ownProject returns the project of the credentials, or nil if projects could not be listed.
func ownProject(view resource.View) *resource.Object {
	own, err := view.Target(resource.ProjectKind, resource.ByID(view.Project().ID))
	if err != nil {
		return nil
	}
	return own
}

// describes reports whether a project has the spec's name, and the domain that the spec states, if any.
func (p *Project) describes(o *resource.Object, defaultName string, view resource.View) bool {
	if *cmp.Or(p.Name, &defaultName) != o.Name {
		return false
	}
	if p.Domain == nil {
		return true
	}
	// A domain that is about to be adopted is not yet the target of a reference.
	domain, _ := view.Target("Domain", p.Domain)
	domain = cmp.Or(domain, view.Adopting(p.Domain.Key))
	return domain != nil && domain.ID == view.Project().DomainID
}

// unmetBy names a field that the spec states and a project does not have, if there is one.
func (p *Project) unmetBy(have *Project) string {
	switch {
	case p.Description != "" && p.Description != have.Description:
		return "description"
	case p.Enabled != nil && !*p.Enabled:
		return "enabled"
	case slices.ContainsFunc(p.Tags, func(tag string) bool { return !slices.Contains(have.Tags, tag) }):
		return "tags"
	}
	return ""
}
