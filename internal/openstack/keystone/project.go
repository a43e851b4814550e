// Package keystone has the kinds of OpenStack's identity service.
package keystone

import (
	"context"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Project is what is known of the project that the credentials are for. No other is ever listed.
type Project struct {
	Name *string `json:"name" doc:"The name in OpenStack."`
}

// ProjectKind defines Project.
func ProjectKind() rest.Kind {
	return rest.Define(client.Identity, resource.Def[*Project]{
		Doc:       "The project that the credentials are for, which ORC's manifests can name.",
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true,
	}, rest.Driver{List: listProjects, Get: getProject})
}

func listProjects(_ context.Context, s *rest.Session) ([]*resource.Object, error) {
	return []*resource.Object{{ID: s.ProjectID, Name: s.ProjectName, Spec: &Project{Name: new(s.ProjectName)}}}, nil
}

func getProject(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	projects, err := listProjects(ctx, s)
	return rest.WithID(projects, id), err
}
