package neutron

import (
	"cmp"
	"context"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Neutron publishes the DNS names of ports and floating IPs as records in Designate, and takes those away again by itself.

const dnsZone = "DNS zone"

// OffersZone is the link of a DNS zone, given its absolute name.
func OffersZone(name string) resource.Link { return resource.Offers(dnsZone, resource.Literal(name)) }

// followsZone puts an object after the zone of its domain, if it has one. Neutron publishes a name once, and passes over a zone
// that is not there at that moment.
func followsZone(domain string) resource.Link {
	return resource.Follows(dnsZone, resource.Literal(domain))
}

// Publication is a name that Neutron publishes. It goes with the port or the floating IP, of which one may be nil.
type Publication struct {
	Addresses        []string
	Port, FloatingIP *resource.Ref
}

// Publications returns what Neutron publishes, by absolute name. It reads only listings that other kinds need too.
func Publications(ctx context.Context, s *rest.Session) (map[string][]Publication, error) {
	networkEntries, networksErr := networks().Entries(ctx, s, nil)
	subnetEntries, subnetsErr := subnets().Entries(ctx, s, nil)
	portEntries, portsErr := Ports().Entries(ctx, s, nil)
	addressEntries, addressesErr := floatingIPs().Entries(ctx, s, nil)
	if err := cmp.Or(slices.DeleteFunc([]error{networksErr, subnetsErr, portsErr, addressesErr}, rest.IsUnavailable)...); err != nil {
		return nil, err
	}
	published := map[string][]Publication{}
	add := func(name, domain string, p Publication) {
		if name != "" && domain != "" {
			published[name+"."+domain] = append(published[name+"."+domain], p)
		}
	}
	networkByID, subnetByID, portByID := rest.ByID(networkEntries), rest.ByID(subnetEntries), rest.ByID(portEntries)
	for _, port := range portEntries {
		network := networkByID[port.Text("network_id")]
		p := Publication{Port: resource.ByID(port.Text("id"))}
		for _, address := range fixedAddresses(port, "fixed_ips") {
			// Neutron publishes those of provider networks too. A member cannot tell one, but for that it is another project's.
			if rest.Get[bool](subnetByID[address.Subnet], "dns_publish_fixed_ip") || isForeign(s, network) {
				p.Addresses = append(p.Addresses, address.IP)
			}
		}
		add(port.Text("dns_name"), cmp.Or(port.Text("dns_domain"), network.Text("dns_domain")), p)
	}
	for _, address := range addressEntries {
		p := Publication{Addresses: []string{address.Text("floating_ip_address")}, FloatingIP: resource.ByID(address.Text("id"))}
		name, domain := address.Text("dns_name"), address.Text("dns_domain")
		if port := portByID[address.Text("port_id")]; name == "" && port != nil { // it then takes its port's name
			name, domain = port.Text("dns_name"), networkByID[port.Text("network_id")].Text("dns_domain")
			p.Port = resource.ByID(port.Text("id"))
		}
		add(name, domain, p)
	}
	return published, nil
}
