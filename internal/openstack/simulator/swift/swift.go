// Package swift simulates containers.
package swift

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// Name is the service's, in requests and in Options.Without.
const Name = "object-store"

// Service is Swift.
type Service struct{ *core.Service }

// Register adds Swift to the cloud.
func Register(c *core.Cloud) *Service {
	return &Service{c.Register(&core.Service{Name: Name, CatalogType: "object-store", Endpoint: "/v1/AUTH_{project}", Prefix: "/v1/AUTH_{project}", ErrorBody: core.KeystoneError})}
}
