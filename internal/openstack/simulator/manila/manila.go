// Package manila simulates file shares.
package manila

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// Name is the service's, in requests and in Options.Without.
const Name = "share"

// Service is Manila.
type Service struct{ *core.Service }

// Register adds Manila to the cloud.
func Register(c *core.Cloud) *Service {
	return &Service{c.Register(&core.Service{Name: Name, CatalogType: "sharev2", Endpoint: "/v2", Prefix: "/v2", ErrorBody: core.KeystoneError})}
}
