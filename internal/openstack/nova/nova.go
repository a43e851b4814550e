// Package nova has the kinds of OpenStack's compute service.
package nova

import (
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
)

func service() rest.Service {
	return rest.Service{
		Type:    client.Compute,
		Foreign: func(s *rest.Session, a rest.Attributes) bool { return s.IsOtherProject(a.Text("project_id")) },
	}
}

func request(method, path string, body any) client.Request {
	return client.Request{Service: client.Compute, Method: method, Path: path, Body: body}
}
