package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// projectToCome stands for a project whose ID is not known. No object is in it.
const projectToCome = "to come"

// projectOf returns the ID of the project that a resource is to be in, as Object.Project has it. A part is in that of its manifest.
func (p *planner) projectOf(r *resource.Resource) string {
	if manifest := p.desired[r.Origin()]; manifest != nil && resource.ProjectOf(r.Spec) == nil {
		r = manifest.r
	}
	ref := resource.ProjectOf(r.Spec)
	if ref == nil {
		return ""
	}
	project, _ := view{p, r.Key.Cloud}.Target(resource.ProjectKind, ref)
	if project == nil && !ref.Key.IsZero() {
		project = view{p, r.Key.Cloud}.Adopting(ref.Key)
	}
	switch {
	case project == nil:
		return projectToCome
	case project.ID == p.Snapshot.Projects[r.Key.Cloud].ID:
		return ""
	}
	return project.ID
}

// askedBy returns a filter as a resource applies it, from its own project. For a named lookup, that project is also a criterion.
func (p *planner) askedBy(r *resource.Resource, filter *resource.Filter) *resource.Filter {
	asked := *filter
	asked.From = p.projectOf(r)
	asked.OnlyThere = filter == r.Existing && resource.ProjectOf(r.Spec) != nil
	return &asked
}

// findProject returns why the project that a named lookup searches is not there, or nil.
func (d *draft) findProject(n *node) *status {
	project := resource.ProjectOf(n.r.Spec)
	switch {
	case project == nil:
		return nil
	case project.Key.IsZero():
		_, why := d.planner.lookup(resource.Scope{Cloud: n.key.Cloud, Kind: resource.ProjectKind}, project.Existing)
		return why
	}
	if target := d.bySlot[project.Key]; target.object == nil || target.fresh() {
		return target.awaited()
	}
	return nil
}

// dropOwnProject makes naming the project of the credentials the same as naming none.
func (d *draft) dropOwnProject(n *node) {
	project := resource.ProjectOf(n.spec)
	if project != nil && project.ID != "" && project.ID == d.planner.Snapshot.Projects[n.key.Cloud].ID {
		resource.SetProject(n.spec, nil)
	}
}

// isElsewhere reports whether a node's step is in another project than that of the credentials.
func (n *node) isElsewhere() bool {
	switch {
	case n.root != nil:
		return n.root.isElsewhere()
	case n.spec != nil:
		return resource.ProjectOf(n.spec) != nil
	}
	return n.object != nil && n.object.Project != ""
}

// moves reports whether a node's object is in another project than its manifest asks for.
func (n *node) moves() bool {
	return slices.ContainsFunc(n.fields, func(f *resource.Field) bool { return f.Envelope })
}

// whyMoveWaits is the hold on a replacement in another project. One lost line would otherwise take an object from its users.
func (n *node) whyMoveWaits() string {
	to := n.draft.planner.Snapshot.Projects[n.key.Cloud].Name + ", that of the credentials"
	if project := resource.ProjectOf(n.spec); project != nil {
		to = project.String()
	}
	why := "it is deleted in its project, and made again in the project " + to
	if n.kind.Loss.Any() {
		why += "; " + n.kind.Loss.Reason
	}
	return why
}
