package neutron

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/internal/openstack/simulator/schema"
)

const tunnelMTU = 1450

func (s *Service) networks() *collection {
	checkMTU := func(r *core.Record, in object) {
		if r.Fields["provider:network_type"] == "vxlan" && attr.Int(in["mtu"]) > tunnelMTU {
			invalidInput("Requested MTU is too big, maximum is %d", tunnelMTU)
		}
	}
	return &collection{
		name: "networks", singular: "network", title: "Network",
		visible: func(q *core.Call, r *core.Record) bool { return s.allows(r, asExternal, q.Caller.ID) },
		view: func(r *core.Record) object {
			subnets := attr.Each(s.Where("subnets", "network_id", r.ID), core.IDOf)
			return withProvider(r, attr.Merged(r.Fields, object{"subnets": subnets, "availability_zones": []any{}}))
		},
		fields: withCommonFields(schema.Fields{
			"admin_state_up":            schema.Mutable(schema.Boolean, true),
			"mtu":                       schema.Mutable(schema.Integer(68, schema.Unbounded), tunnelMTU),
			"port_security_enabled":     schema.Mutable(schema.Boolean, true),
			"dns_domain":                schema.Mutable(domainName, ""),
			"qos_policy_id":             qosPolicyField(),
			"shared":                    schema.Mutable(schema.Boolean, false).AdminOnly(),
			"router:external":           schema.Mutable(schema.Boolean, false).AdminOnly(),
			"availability_zone_hints":   schema.CreateOnly(schema.SetOf(schema.ShortText, schema.Unbounded), []any{}),
			"provider:network_type":     schema.CreateOnly(schema.ShortText, "vxlan").AdminOnly(),
			"provider:physical_network": schema.CreateOnly(schema.ShortText, nil).AdminOnly(),
			"provider:segmentation_id":  schema.CreateOnly(schema.Integer(1, schema.Unbounded), nil).AdminOnly(),
		}),
		create: func(q *core.Call, r *core.Record, in object) {
			checkMTU(r, in)
			s.checkQoSPolicy(q, in)
			checkZoneHints(in)
			s.reserve(segmentsOf(r)[0])
			s.defaultGroup(r.Project)
			r.Fields["status"], r.Fields["dns_domain"] = "ACTIVE", strings.ToLower(r.Str("dns_domain"))
		},
		update: func(q *core.Call, r *core.Record, in object) {
			checkMTU(r, in)
			s.checkQoSPolicy(q, in)
			lowerDNS(in)
			for _, port := range s.Where("ports", "network_id", r.ID) {
				if in["router:external"] == false && port.Fields["device_owner"] == gatewayOwner {
					core.Refuse(409, "ExternalNetworkInUse", "External network %s cannot be updated to be made non-external, since it has existing gateway ports.", r.ID)
				}
				if in["shared"] == false && r.Fields["shared"] == true && port.Project != r.Project && port.Project != "" &&
					!s.hasOwnPolicy(r, port.Project) {
					core.Refuse(409, "InvalidSharedSetting", "Unable to reconfigure sharing settings for network %s. Multiple tenants are using it.", r.Str("name"))
				}
			}
			if in["router:external"] == false {
				s.dropPolicies(r, asExternal)
			}
		},
		created: s.serveNetwork,
		delete: func(r *core.Record) {
			ports := s.Where("ports", "network_id", r.ID)
			if slices.ContainsFunc(ports, func(port *core.Record) bool { return !servesNetwork(port.Fields["device_owner"]) }) {
				core.Refuse(409, "NetworkInUse", "Unable to complete operation on network %s. There are one or more ports still in use on the network.", r.ID)
			}
			for _, port := range ports {
				port.Remove()
			}
			for _, subnet := range s.Where("subnets", "network_id", r.ID) {
				subnet.Remove()
			}
		},
	}
}

// checkZoneHints refuses every hint, since a zone is made of agents and this cloud has none.
func checkZoneHints(in object) {
	for _, zone := range attr.List(in["availability_zone_hints"]) {
		core.Refuse(404, "AvailabilityZoneNotFound", "AvailabilityZone %s could not be found.", zone)
	}
}
