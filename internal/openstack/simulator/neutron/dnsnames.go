package neutron

import (
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

// domainName allows a domain with its final dot, or none.
func domainName(v any) string {
	return schema.Matches(`^([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)*$`)(v)
}

// lowerDNS puts the name and the domain among some fields into lower case, as Neutron stores them.
func lowerDNS(fields object) {
	for _, name := range []string{"dns_name", "dns_domain"} {
		if attr.Has(fields, name) {
			fields[name] = strings.ToLower(attr.Str(fields[name]))
		}
	}
}
