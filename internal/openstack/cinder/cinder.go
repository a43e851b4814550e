// Package cinder has the kinds of OpenStack's block storage service.
package cinder

import (
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
)

func service() rest.Service {
	return rest.Service{
		Type: client.Volume, Status: "status",
		Foreign: func(s *rest.Session, a rest.Attributes) bool {
			return s.IsOtherProject(a.Text("os-vol-tenant-attr:tenant_id"))
		},
	}
}
