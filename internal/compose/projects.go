package compose

import (
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// warnOfStraySubnets points at a subnet that names no project although its network does. Neutron takes that, and the
// network's users then cannot change the subnet, or connect it to a router.
func (x *expansion) warnOfStraySubnets() {
	for _, r := range x.resources {
		subnet, ok := r.Spec.(*neutron.Subnet)
		if !ok || r.Existing != nil || len(r.Path) > 0 || subnet.Project != nil {
			continue
		}
		network := x.byKey[subnet.Network.Key]
		if network == nil || resource.ProjectOf(network.Spec) == nil || network.Key.Cloud != r.Key.Cloud {
			continue
		}
		if x.manifest(r).APIVersion == "" { // one of ORC's, where a network often names the project of the credentials
			continue
		}
		x.warn(r, "spec.network", "its network is in the project %s, and it would be in that of the credentials; give it the same project",
			resource.ProjectOf(network.Spec))
	}
}
