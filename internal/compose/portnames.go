package compose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// checkPortNames refuses a dnsName on a server's port that is not the server's host name. Neutron would take it, and Nova would
// then refuse the port to the next server, when the old one is already gone.
func (x *expansion) checkPortNames() {
	for _, r := range x.resources {
		server, ok := r.Spec.(*nova.Server)
		if !ok {
			continue
		}
		for _, attached := range server.Ports {
			port := specOf[neutron.Port](x, attached.Port.Key)
			if port == nil || port.DNSName == nil {
				continue
			}
			name := *cmp.Or(server.Name, &r.Key.Name)
			if host := hostName(name); *port.DNSName != host && !resource.IsPlaceholder(name) {
				x.failField(x.byKey[attached.Port.Key], "dnsName", "Nova gives the ports of server %s the dnsName %q, and refuses a port with another; "+
					"leave dnsName out, and use a DNSRecord for a second name", r.Key.Name, host)
			}
		}
	}
}

var notInHostNames = regexp.MustCompile(`[^\pL\pN-]`)

// hostName is the one that Nova makes of a server's name.
func hostName(name string) string {
	const longest = 63
	letters := []rune(name)
	name = string(letters[:min(len(letters), longest)])
	name = strings.NewReplacer(" ", "-", "_", "-", ".", "-").Replace(name)
	return strings.Trim(strings.ToLower(notInHostNames.ReplaceAllString(name, "")), "-")
}
