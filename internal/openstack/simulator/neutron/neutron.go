// Package neutron simulates networking. Each collection is a file that describes it, and a line in Register.
package neutron

import (
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

type object = map[string]any

// Name is the service's, in requests and in Options.Without.
const Name = "network"

// Service is Neutron. Other services read its collections, and make and delete ports.
type Service struct {
	*core.Service
	byTitle    map[string]*collection
	extensions map[string][]string
	absent     []string // the fields of extensions that the cloud lacks
}

// Register adds Neutron to the cloud, with an external network.
func Register(c *core.Cloud) *Service {
	s := &Service{byTitle: map[string]*collection{}, extensions: extensions()}
	s.Service = c.Register(&core.Service{Name: Name, CatalogType: "network", Prefix: "/v2.0"})
	s.ErrorBody = func(r *core.Refusal) any {
		return object{"NeutronError": object{"type": r.Kind, "message": r.Message, "detail": ""}}
	}
	s.Versions = func(q *core.Call) (int, any) {
		return 200, object{"versions": []any{core.VersionEntry(q, "v2.0", "/v2.0/")}}
	}
	s.On("GET /availability_zones", func(*core.Call) (int, any) { return 200, object{"availability_zones": []any{}} })

	s.add(s.networks())
	s.add(s.subnets())
	s.add(s.subnetPools())
	s.add(s.addressScopes())
	s.add(s.ports())
	s.add(s.routers())
	s.add(s.securityGroups())
	s.add(s.securityGroupRules())
	s.add(s.addressGroups())
	s.add(s.floatingIPs())
	s.add(s.trunks())
	s.add(s.qosPolicies())

	s.extensionRoutes()
	s.quotaRoutes()
	s.quotaSetRoutes()
	s.rbacRoutes()
	s.segmentRoutes()

	public := s.draft("networks", s.Admin.ID, s.byTitle["Network"].fields.WithDefaults(object{
		"name": "public", "router:external": true, "mtu": 1500, "status": "ACTIVE",
		"provider:network_type": "flat", "provider:physical_network": "public",
	})).Save()
	subnet := object{"name": "public", "network_id": public.ID, "cidr": "198.18.0.0/18", "ip_version": 4.0, "enable_dhcp": false}
	s.byTitle["Subnet"].add(&core.Call{Caller: s.Admin}, subnet)
	return s
}

// extensions gives each extension's alias, and the fields that exist only with it.
func extensions() map[string][]string {
	return map[string][]string{
		"allowed-address-pairs": {"allowed_address_pairs"}, "binding": {"binding:vnic_type", "binding:host_id", "binding:profile"},
		"dns-integration": {"dns_domain", "dns_name"}, "port-security": {"port_security_enabled"}, "extraroute": {"routes"},
		"network_availability_zone": nil, "router_availability_zone": nil, "stateful-security-group": {"stateful"},
		"standard-attr-tag": {"tags"}, "subnet-dns-publish-fixed-ip": {"dns_publish_fixed_ip"}, "subnetpool-prefix-ops": nil, "qos-gateway-ip": nil,
		"ext-gw-mode": nil, "external-net": nil, "extraroute-atomic": nil, "net-mtu": nil, "net-mtu-writable": nil,
		"pagination": nil, "project-id": nil, "provider": nil, "quotas": nil, "quota_details": nil, "rbac-policies": nil, "router": nil,
		"segment":        {"segment_id"},
		"security-group": {"security_groups"}, "standard-attr-description": nil, "standard-attr-revisions": nil, "standard-attr-timestamp": nil,
		"quota-check-limit": nil, "quota-check-limit-default": nil,
	}
}

func (s *Service) extensionRoutes() {
	var aliases []string
	for alias, fields := range s.extensions {
		if s.Lacks(alias) {
			s.absent = append(s.absent, fields...)
		} else {
			aliases = append(aliases, alias)
		}
	}
	slices.Sort(aliases)
	describe := func(alias string) object {
		return object{"alias": alias, "name": alias, "description": "", "links": []any{}}
	}
	s.On("GET /extensions", func(*core.Call) (int, any) {
		listed := slices.Clone(aliases)
		if s.Has(ProfileNeedsServiceRole) { // a release with that policy has this too
			listed = append(listed, "security-groups-rules-belongs-to-default-sg")
		}
		return 200, object{"extensions": attr.Each(listed, describe)}
	})
}

func (s *Service) quotaRoutes() {
	if s.Lacks("quota_details") {
		return
	}
	s.On("GET /quotas/*/details", func(q *core.Call) (int, any) {
		project, quotas := q.Args[0], object{}
		if project != q.Caller.ID && !q.IsAdmin() {
			core.Refuse(403, "AdminRequired", "User does not have admin privileges: Only admin is authorized to access quotas for another tenant.")
		}
		for _, k := range s.byTitle {
			if !s.Lacks(k.extension) {
				quotas[k.singular] = object{"limit": s.Quota(project, k.singular), "used": s.Count(k.name, "project", project), "reserved": 0}
			}
		}
		return 200, object{"quota": quotas}
	})
}
