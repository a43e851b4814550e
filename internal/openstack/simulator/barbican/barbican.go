// Package barbican simulates secrets.
package barbican

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// Name is the service's, in requests and in Options.Without.
const Name = "key-manager"

// Service is Barbican.
type Service struct{ *core.Service }

// Register adds Barbican to the cloud.
func Register(c *core.Cloud) *Service {
	return &Service{c.Register(&core.Service{Name: Name, CatalogType: "key-manager", Prefix: "/v1", ErrorBody: core.KeystoneError})}
}
