package keystone

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Project is the spec of a Keystone project.
type Project struct {
	Name        *string       `json:"name" min:"1" max:"64" doc:"The name in OpenStack, which is unique in its domain. Default: metadata.name."`
	Description string        `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Domain      *resource.Ref `json:"domain" api:"domain_id" ref:"Domain" spec:"fixed" doc:"Its domain, which cannot change. Default: its parent's, or that of the project which osgitops is logged in to."`
	Parent      *resource.Ref `json:"parent" api:"parent_id" ref:"Project" spec:"fixed" doc:"The project above it, which cannot change. Default: none."`
	Enabled     *bool         `json:"enabled" api:"enabled" spec:"revocable" usual:"true" emptied:"write false, or true to let its users log in" doc:"Whether anyone can log in to it. Its servers run either way. Keystone's default is true."`
	Tags        []string      `json:"tags" api:"tags" spec:"additive" format:"tag" doc:"Tags. Those that others add stay."`
}

// ProjectKind defines Project.
func ProjectKind() rest.Kind {
	return projects().Define(resource.Def[*Project]{
		Doc:      "A project. Only admins can make one, and a member can look up only the one that the credentials are for.",
		OnDemand: true, CloudWide: true,
		Duration:  time.Second,
		Links:     (*Project).links,
		Preflight: (*Project).preflight,
		Prepare:   []func(*resource.Estate){borrowOwnProject},
	}, rest.Driver{List: listProjects, Get: getProject, Create: createProject, Update: patch(projects())})
}

var _ resource.Validator = (*Project)(nil)

// Validate implements resource.Validator.
func (p *Project) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, p.Name)
	for i, tag := range p.Tags {
		if strings.Contains(tag, "/") {
			errs.Add(resource.EntryPath("tags", i), "the tag %q has a slash, which Keystone refuses; remove it", tag)
		}
	}
}

func (p *Project) links(*resource.Index) []resource.Link {
	if p.Domain == nil {
		return nil
	}
	return holdsName(p.Name, *p.Domain)
}

func (p *Project) preflight(_ resource.Change[*Project], view resource.View) error {
	return needsAdmin(view, "Project")
}

func projects() rest.Collection[Project] {
	return rest.Collection[Project]{
		Service: service(), Path: "projects", One: "project",
		Read: func(a rest.Attributes, p *Project, _ *resource.Object) {
			if a.Text("parent_id") == a.Text("domain_id") { // Keystone shows the domain as the parent of a project at the top
				p.Parent = nil
			}
		},
	}
}

// listProjects gives a member the login's own project, with no request, since Keystone would refuse the listing.
func listProjects(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if s.Admin {
		return projects().List(ctx, s)
	}
	own := &Project{Name: new(s.ProjectName), Domain: resource.ByID(s.DomainID), Enabled: new(true)}
	return []*resource.Object{{ID: s.ProjectID, Name: s.ProjectName, Spec: own, Foreign: true}}, nil
}

func getProject(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	if s.Admin {
		return projects().Get(ctx, s, id)
	}
	own, err := listProjects(ctx, s)
	return rest.WithID(own, id), err
}

// createProject always names the domain, since Keystone would choose its default one even under a parent in another.
func createProject(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	body := projects().Body(s, w)
	body["domain_id"] = cmp.Or(w.Spec.(*Project).domainID(), s.DomainID)
	return projects().Post(ctx, s, w, body)
}

// domainID returns the domain that the project states or gets from its parent, or "".
func (p *Project) domainID() string {
	if p.Domain != nil {
		return p.Domain.ID
	}
	if parent := resource.SpecOf[Project](p.Parent); parent != nil {
		return parent.domainID()
	}
	return ""
}
