package neutron

import "github.com/osgitops/osgitops/internal/resource"

// ShareServerOwner is the device owner of the ports that Manila makes for the server behind a share network.
const ShareServerOwner = "manila:share"

// OffersSharing is the link of a share network, for which Manila may keep ports on a subnet.
func OffersSharing(subnet resource.Ref) resource.Link { return resource.Offers("sharing", subnet) }

// servedByShareServer returns the subjects of the links for which a share server's port is there.
func servedByShareServer(port *resource.Object) (serves []string) {
	for _, address := range port.Addresses {
		serves = append(serves, OffersSharing(resource.Literal(address.Subnet)).Subject())
	}
	return serves
}
