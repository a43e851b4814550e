package clouds

import "github.com/osgitops/osgitops/test/rig"

// ground returns the manifests that most tests build on: Router/r, Network/n, and Subnet/n with the given range.
func ground(cidr string) string {
	return rig.Doc("Router/r", "externalNetwork: public") +
		rig.Doc("Network/n", "") +
		rig.Doc("Subnet/n", "network: n, router: r, cidr: "+cidr)
}
