package kinds

import (
	"context"
	"reflect"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Project is what is known of the project that the credentials are for. No other is ever listed.
type Project struct {
	Name *string `json:"name" doc:"The name in OpenStack."`
}

func projectKind() kind {
	return kind{resource.Kind{
		Name: "Project", Spec: reflect.TypeFor[Project](), Service: string(client.Identity),
		Ownership: resource.ReadOnly, Internal: true, OnDemand: true,
		Doc: "The project that the credentials are for, which ORC's manifests can name.",
	}, projectDriver{}}
}

type projectDriver struct{ readOnly }

func ownProject(s *session) *resource.Object {
	return &resource.Object{ID: s.ProjectID, Name: s.ProjectName, Spec: &Project{Name: new(s.ProjectName)}}
}

func (projectDriver) list(_ context.Context, s *session) ([]*resource.Object, error) {
	return []*resource.Object{ownProject(s)}, nil
}

func (projectDriver) get(_ context.Context, s *session, id string) (*resource.Object, error) {
	if id != s.ProjectID {
		return nil, nil
	}
	return ownProject(s), nil
}
