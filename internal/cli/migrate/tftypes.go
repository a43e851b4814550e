package migrate

import (
	"cmp"
	"net/netip"
	"strings"
)

const providerPrefix = "openstack_"

// stateTypes says, for each resource type of terraform-provider-openstack, which object its attributes stand for.
// It includes the types that versions 2 and 3 of the provider have dropped.
func stateTypes() map[string]func(attributes) target {
	// is takes the IDs from the named attributes, or else from "id".
	is := func(kind string, names ...string) func(attributes) target {
		if len(names) == 0 {
			names = []string{"id"}
		}
		return func(a attributes) target {
			t := target{kind: kind}
			for _, name := range names {
				t.ids = append(t.ids, a.text(name))
			}
			return t
		}
	}
	fieldOf := func(kind, name string) func(attributes) target {
		return func(a attributes) target { return settingOf(kind, a.text(name)) }
	}
	return map[string]func(attributes) target{
		"networking_network_v2":          is("Network"),
		"networking_subnet_v2":           is("Subnet"),
		"networking_subnet_route_v2":     fieldOf("Subnet", "subnet_id"),
		"networking_subnetpool_v2":       is("SubnetPool"),
		"networking_addressscope_v2":     is("AddressScope"),
		"networking_router_v2":           is("Router"),
		"networking_router_interface_v2": is("RouterInterface"), // its ID is its port's
		"networking_router_route_v2": func(a attributes) target {
			return route(a.text("router_id"), a.text("destination_cidr"), a.text("next_hop"))
		},
		"networking_router_routes_v2": func(a attributes) target { return settingOf("Router", a.text("router_id")).covering("Route") },

		"networking_secgroup_v2":      is("SecurityGroup"),
		"networking_secgroup_rule_v2": is("SecurityGroupRule"),
		"networking_address_group_v2": is("AddressGroup"),
		"compute_secgroup_v2":         func(a attributes) target { return object("SecurityGroup", a.text("id")).covering("SecurityGroupRule") },

		"networking_qos_policy_v2":                 is("QoSPolicy"),
		"networking_qos_bandwidth_limit_rule_v2":   fieldOf("QoSPolicy", "qos_policy_id"),
		"networking_qos_dscp_marking_rule_v2":      fieldOf("QoSPolicy", "qos_policy_id"),
		"networking_qos_minimum_bandwidth_rule_v2": fieldOf("QoSPolicy", "qos_policy_id"),

		"networking_port_v2":                    is("Port"),
		"networking_port_secgroup_associate_v2": fieldOf("Port", "port_id"),
		"networking_trunk_v2":                   is("Trunk"),
		"networking_floatingip_v2":              is("FloatingIP"),
		"networking_floatingip_associate_v2":    fieldOf("FloatingIP", "id"),
		"networking_portforwarding_v2":          is("PortForwarding"),
		"compute_floatingip_v2":                 is("FloatingIP"),
		"compute_floatingip_associate_v2":       fieldOf("FloatingIP", "floating_ip"),

		"compute_instance_v2":         is("Server"),
		"compute_interface_attach_v2": is("PortAttachment", "port_id", "instance_id"),
		"compute_volume_attach_v2":    is("VolumeAttachment", "volume_id", "instance_id"),
		"compute_servergroup_v2":      is("ServerGroup"),
		"compute_keypair_v2":          is("KeyPair", "name"),
		"compute_flavor_v2":           is("Flavor"),

		"blockstorage_volume_v1":      is("Volume"),
		"blockstorage_volume_v2":      is("Volume"),
		"blockstorage_volume_v3":      is("Volume"),
		"blockstorage_volume_type_v3": is("VolumeType"),
		"images_image_v2":             is("Image"),

		"sharedfilesystem_share_v2":        is("Share"),
		"sharedfilesystem_share_access_v2": fieldOf("Share", "share_id"),
		"sharedfilesystem_sharenetwork_v2": is("ShareNetwork"),
		"objectstorage_container_v1":       is("Container"),

		"lb_loadbalancer_v2": is("LoadBalancer"),
		"lb_listener_v2":     is("BalancerListener"),
		"lb_pool_v2":         is("BalancerPool"),
		"lb_monitor_v2":      is("BalancerMonitor"),
		"lb_member_v2":       is("BalancerMember"),
		"lb_members_v2": func(a attributes) target {
			return settingOf("BalancerPool", a.text("pool_id")).covering("BalancerMember")
		},
		"lb_l7policy_v2": is("BalancerRoutes", "listener_id"),
		"lb_l7rule_v2":   is("BalancerRoutes", "listener_id"),

		"dns_zone_v2": is("DNSZone"),
		"dns_recordset_v2": func(a attributes) target {
			id := a.text("id")
			return object("DNSRecord", id[strings.LastIndex(id, "/")+1:]) // it follows its zone's
		},

		"identity_application_credential_v3": is("ApplicationCredential"),
		"identity_project_v3": func(a attributes) target {
			if string(a["is_domain"]) == "true" {
				return object("Domain", a.text("id"))
			}
			return object("Project", a.text("id"))
		},
		"identity_user_v3":                    is("User"),
		"identity_group_v3":                   is("Group"),
		"identity_user_membership_v3":         is("GroupMember", "group_id", "user_id"),
		"identity_role_v3":                    is("Role"),
		"identity_role_assignment_v3":         func(a attributes) target { return object("RoleAssignment", assignmentPath(a)) },
		"identity_inherit_role_assignment_v3": inheritedAssignment,
		"identity_service_v3":                 is("Service"),
		"identity_endpoint_v3":                is("Endpoint"),
		"identity_registered_limit_v3":        is("RegisteredLimit"),
		"identity_limit_v3": func(a attributes) target {
			if a.text("project_id") == "" {
				return target{} // it is a domain's
			}
			return object("UnifiedQuota", a.text("project_id"))
		},

		"compute_quotaset_v2":      is("ComputeQuota", "project_id"),
		"networking_quota_v2":      is("NetworkQuota", "project_id"),
		"blockstorage_quotaset_v2": is("VolumeQuota", "project_id"),
		"blockstorage_quotaset_v3": is("VolumeQuota", "project_id"),
		"lb_quota_v2":              is("LoadBalancerQuota", "project_id"),
		"dns_quota_v2":             is("DNSQuota", "project_id"),
		"compute_aggregate_v2":     is("HostAggregate"),

		"networking_segment_v2": func(a attributes) target {
			return settingOf("Network", a.text("network_id")).covering("NetworkSegment")
		},
		"networking_rbac_policy_v2":          rbacPolicy,
		"compute_flavor_access_v2":           is("FlavorAccess", "flavor_id", "tenant_id"),
		"blockstorage_volume_type_access_v3": is("VolumeTypeAccess", "volume_type_id", "project_id"),
		"images_image_access_v2":             is("ImageMember", "image_id", "member_id"),
		"images_image_access_accept_v2":      is("ImageAcceptance", "image_id"),
	}
}

// assignmentPath is the ID of a role assignment, which is its path in Keystone.
func assignmentPath(a attributes) string {
	place, holder := "projects/"+a.text("project_id"), "users/"+a.text("user_id")
	if a.text("project_id") == "" {
		place = "domains/" + a.text("domain_id")
	}
	if a.text("user_id") == "" {
		holder = "groups/" + a.text("group_id")
	}
	return place + "/" + holder + "/roles/" + a.text("role_id")
}

func inheritedAssignment(a attributes) target {
	return object("RoleAssignment", "OS-INHERIT/"+assignmentPath(a)+"/inherited_to_projects")
}

// rbacPolicy is the target for a policy of Neutron's. One for every project is its object's field shared or external.
func rbacPolicy(a attributes) target {
	kind := map[string]string{
		"network": "Network", "security_group": "SecurityGroup", "qos_policy": "QoSPolicy",
		"address_group": "AddressGroup", "address_scope": "AddressScope", "subnetpool": "SubnetPool",
	}[a.text("object_type")]
	switch {
	case kind == "":
		return target{}
	case a.text("target_tenant") == "*":
		return settingOf(kind, a.text("object_id"))
	}
	return object(kind+"Access", a.text("object_id"), a.text("target_tenant"), a.text("action"))
}

// route is the target for a router's route, whose ID is made of its addresses as Neutron writes them.
func route(router, destination, nextHop string) target {
	if prefix, err := netip.ParsePrefix(destination); err == nil {
		destination = prefix.String()
	}
	if address, err := netip.ParseAddr(nextHop); err == nil {
		nextHop = address.String()
	}
	return object("Route", router+"/"+nextHop+"/"+destination)
}

// projectOf returns the project that a resource is in, if its attributes tell. In the other types, such an attribute names the project
// that is given something.
func projectOf(typeName string, a attributes) string {
	for _, word := range []string{"identity_", "quota", "_access", "rbac"} {
		if strings.Contains(typeName, word) {
			return ""
		}
	}
	return cmp.Or(a.text("tenant_id"), a.text("project_id"))
}

// devicesOf returns the IDs of the ports and volumes that a server was given, and the number of volumes that Nova made for it.
func devicesOf(server attributes) (ids []string, madeVolumes int) {
	for _, network := range server.blocks("network") {
		ids = append(ids, network.text("port"))
	}
	for _, device := range server.blocks("block_device") {
		if device.text("source_type") == "volume" {
			ids = append(ids, device.text("uuid"))
		} else if device.text("destination_type") == "volume" {
			madeVolumes++
		}
	}
	return ids, madeVolumes
}
