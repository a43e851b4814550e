package keystone

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/quota"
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

	Quota *quota.Quota `json:"quota" spec:"parts" emptied:"state its limits, or take the key out" doc:"Its limits. 0 allows none, and -1 any number. One that is left out belongs to the cloud, and one that is taken out goes back to what it was before."`
	Roles []Grant      `json:"roles" spec:"parts,maybenone" emptied:"list the roles, or write [] for none; without the key, those that others give stay" doc:"All the roles that users and groups have on it. Left out, those that others give stay."`
}

// ProjectKind defines Project.
func ProjectKind() rest.Kind {
	return projects().Define(resource.Def[*Project]{
		Doc: "A project. Only admins can make one, and a member can look up only the one that the credentials are for. " +
			"It is never replaced, and is deleted only when it is empty.",
		Loss: resource.Loss{
			Reason: "a new project has another ID, and nothing of the old one", Data: true,
			Effect: "ends its roles and application credentials",
		},
		OnDemand: true, CloudWide: true,
		ListedBeside: []string{"RoleAssignment"},
		Duration:     time.Second,
		Parts:        (*Project).parts,
		Namesake:     (*Project).namesake,
		Preflight:    (*Project).preflight,
		Export: func(p *Project, d resource.Drafts, _ *resource.Object) error {
			omitOwnDomain(&p.Domain, d)
			return nil
		},
		Prepare: []func(*resource.Estate){borrowOwnProject},
	}, rest.Driver{
		List: listProjects, Get: getProject, Create: createProject, Update: patch(projects()), Delete: deleteProject, Contents: projectContents,
	})
}

var _ resource.Validator = (*Project)(nil)

// Validate implements resource.Validator.
func (p *Project) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, p.Name)
}

func (p *Project) parts(r *resource.Resource) []*resource.Resource {
	return append(p.Quota.Parts(r), p.roleParts(r)...)
}

// namesake looks only in the project's domain.
func (p *Project) namesake(view resource.View) func(*resource.Object) bool {
	domain := view.Project().DomainID
	switch {
	case p.Domain != nil:
		domain = ""
		if o := targetOrAdopted(view, "Domain", p.Domain); o != nil {
			domain = o.ID
		}
	case p.Parent != nil:
		domain = ""
		if o := targetOrAdopted(view, resource.ProjectKind, p.Parent); o != nil {
			domain = o.Spec.(*Project).domainID()
		}
	}
	return func(o *resource.Object) bool { return isCalled(o, p.Name) && o.Spec.(*Project).domainID() == domain }
}

// targetOrAdopted returns the object that a reference stands for, or will once the plan has adopted it.
func targetOrAdopted(view resource.View, kind string, ref *resource.Ref) *resource.Object {
	o, _ := view.Target(kind, ref)
	return cmp.Or(o, view.Adopting(ref.Key))
}

func (p *Project) preflight(change resource.Change[*Project], view resource.View) error {
	if err := needsAdmin(view, "Project"); err != nil {
		return err
	}
	if change.Object != nil {
		return keepLogin(view, change.Object, p.Name, p.Enabled)
	}
	return p.checkPlace(view)
}

// checkPlace returns why Keystone would not make the project in its domain.
func (p *Project) checkPlace(view resource.View) error {
	domain := view.Project().DomainID
	if p.Domain != nil || p.Parent != nil {
		domain = p.domainID()
	}
	if parent := resource.SpecOf[Project](p.Parent); parent != nil && p.Domain != nil && parent.Domain != nil && parent.Domain.ID != domain {
		return errors.New("its parent is in another domain; remove domain, or choose another parent")
	}
	all, err := view.All(resource.ProjectKind)
	for _, o := range all {
		if isCalled(o, p.Name) && o.Spec.(*Project).domainID() == domain {
			return resource.Errorf(resource.Waiting, "its domain already has the project %s (%s); give it another name", o.Name, o.ID)
		}
	}
	return err
}

func projects() rest.Collection[Project] {
	return rest.Collection[Project]{
		Service: service(), Path: "projects", One: "project", Watch: watchEnabled(), Unsupported: []string{"options"},
		Read: func(a rest.Attributes, p *Project, o *resource.Object) {
			readEnclosure(a, o)
			if a.Text("parent_id") == a.Text("domain_id") { // Keystone shows the domain as the parent of a project at the top
				p.Parent = nil
			}
		},
	}
}

// listProjects gives a member the login's own project, with no request, since Keystone would refuse the listing.
func listProjects(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	if s.Admin {
		return listWithNames(ctx, s, projects(), "domain", domains())
	}
	own := &Project{Name: new(s.ProjectName), Domain: resource.ByID(s.DomainID), Enabled: new(true)}
	facts := resource.Values{"domain": s.DomainName}
	return []*resource.Object{{ID: s.ProjectID, Name: s.ProjectName, Spec: own, Foreign: true, Outputs: facts}}, nil
}

func getProject(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	switch {
	case s.Admin:
		return projects().Get(ctx, s, id)
	case id != s.ProjectID: // it must not pass for one that has vanished
		return nil, errOnlyAdminsSee("projects")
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
