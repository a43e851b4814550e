package nova

import (
	"context"
	"net/http"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// FlavorAccess is the spec of one project's access to a private flavor.
type FlavorAccess struct {
	Flavor resource.Ref `json:"flavor" ref:"Flavor,parent,dies" spec:"required,immutable" doc:"The flavor."`
	rest.Grant
}

// FlavorAccessKind defines FlavorAccess.
func FlavorAccessKind() rest.Kind {
	return rest.AccessList[FlavorAccess]{
		Service:    client.Compute,
		Candidates: rest.OwnIDs(flavors().List, func(f *Flavor) bool { return rest.IsOff(f.IsPublic) }),
		Read:       rest.ReadAccess(flavorAccessRequest, "flavor_access", "tenant_id", client.IsNotFound),
		Add: func(ctx context.Context, s *rest.Session, a rest.Access) error {
			return s.Do(ctx, flavorAction(a.Parent, "addTenantAccess", a.Project.ID), nil)
		},
		Remove: func(ctx context.Context, s *rest.Session, a rest.Access) error {
			return s.Do(ctx, flavorAction(a.Parent, "removeTenantAccess", a.Project.ID), nil)
		},
	}.Define(resource.Def[*FlavorAccess]{
		Doc:       "One project's access to a private flavor.",
		PartOf:    "projects",
		Contained: true,
		Export:    (*FlavorAccess).export,
	})
}

func (f *Flavor) parts(r *resource.Resource) []*resource.Resource {
	return rest.AccessParts[FlavorAccess](r, rest.GrantsTo(f.Projects))
}

func (a *FlavorAccess) export(d resource.Drafts, _ *resource.Object) error {
	if flavor := resource.DraftOf[Flavor](d, a.Flavor); flavor != nil {
		flavor.Projects = append(flavor.Projects, a.Written(d))
	}
	return nil
}

func flavorAccessRequest(id string) client.Request {
	return request(http.MethodGet, flavors().At(id)+"/os-flavor-access", nil)
}

func flavorAction(id, action, project string) client.Request {
	return request(http.MethodPost, flavors().At(id)+"/action", map[string]any{action: map[string]string{"tenant": project}})
}
