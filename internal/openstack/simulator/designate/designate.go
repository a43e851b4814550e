// Package designate simulates DNS zones and their records.
package designate

import "github.com/osgitops/osgitops/internal/openstack/simulator/core"

// Name is the service's, in requests and in Options.Without.
const Name = "dns"

// Service is Designate.
type Service struct{ *core.Service }

// Register adds Designate to the cloud.
func Register(c *core.Cloud) *Service {
	return &Service{c.Register(&core.Service{Name: Name, CatalogType: "dns", Prefix: "/v2", ErrorBody: core.KeystoneError})}
}
