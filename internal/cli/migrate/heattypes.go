package migrate

import (
	"maps"
	"slices"
	"strings"
)

// stackKinds has the kind of each of Heat's types whose physical ID is the ID of its object, or a piece of its part's.
func stackKinds() map[string]string {
	return map[string]string{
		"OS::Neutron::Net":                   "Network",
		"OS::Neutron::ProviderNet":           "Network",
		"OS::Neutron::Subnet":                "Subnet",
		"OS::Neutron::SubnetPool":            "SubnetPool",
		"OS::Neutron::AddressScope":          "AddressScope",
		"OS::Neutron::Router":                "Router",
		"OS::Neutron::SecurityGroupRule":     "SecurityGroupRule",
		"OS::Neutron::QoSPolicy":             "QoSPolicy",
		"OS::Neutron::Port":                  "Port",
		"OS::Neutron::Trunk":                 "Trunk",
		"OS::Neutron::FloatingIP":            "FloatingIP",
		"OS::Neutron::FloatingIPPortForward": "PortForwarding",

		"OS::Nova::Server":      "Server",
		"OS::Nova::ServerGroup": "ServerGroup",
		"OS::Nova::KeyPair":     "KeyPair",
		"OS::Nova::Flavor":      "Flavor",
		"OS::Nova::FloatingIP":  "FloatingIP",

		"OS::Cinder::Volume":           "Volume",
		"OS::Cinder::VolumeAttachment": "VolumeAttachment",
		"OS::Cinder::VolumeType":       "VolumeType",
		"OS::Glance::Image":            "Image",
		"OS::Glance::WebImage":         "Image",
		"OS::Manila::Share":            "Share",
		"OS::Manila::ShareNetwork":     "ShareNetwork",
		"OS::Swift::Container":         "Container",

		"OS::Octavia::LoadBalancer":  "LoadBalancer",
		"OS::Octavia::Listener":      "BalancerListener",
		"OS::Octavia::Pool":          "BalancerPool",
		"OS::Octavia::HealthMonitor": "BalancerMonitor",
		"OS::Octavia::PoolMember":    "BalancerMember",

		"OS::Designate::Zone":      "DNSZone",
		"OS::Designate::RecordSet": "DNSRecord",

		"OS::Keystone::Domain":    "Domain",
		"OS::Keystone::Project":   "Project",
		"OS::Keystone::User":      "User",
		"OS::Keystone::Group":     "Group",
		"OS::Keystone::Role":      "Role",
		"OS::Keystone::Service":   "Service",
		"OS::Keystone::Endpoint":  "Endpoint",
		"OS::Nova::HostAggregate": "HostAggregate",

		"AWS::EC2::Instance":         "Server",
		"AWS::EC2::NetworkInterface": "Port",
		"AWS::EC2::Subnet":           "Subnet",
		"AWS::EC2::EIP":              "FloatingIP",
		"AWS::EC2::Volume":           "Volume",
		"AWS::EC2::VolumeAttachment": "VolumeAttachment",
		"AWS::S3::Bucket":            "Container",
	}
}

// dependents has the types whose physical ID leads to no object, so that they are found through a resource which they depend on.
// For each kind that this can have, it gives the kind of part that they stand for, or "" for a setting.
func dependents() map[string]map[string]string {
	address, policy, listener := map[string]string{"FloatingIP": ""}, map[string]string{"QoSPolicy": ""}, map[string]string{"BalancerListener": "BalancerRoutes"}
	return map[string]map[string]string{
		"OS::Neutron::FloatingIPAssociation":    address,
		"OS::Nova::FloatingIPAssociation":       address,
		"AWS::EC2::EIPAssociation":              address,
		"OS::Neutron::QoSBandwidthLimitRule":    policy,
		"OS::Neutron::QoSDscpMarkingRule":       policy,
		"OS::Neutron::QoSMinimumBandwidthRule":  policy,
		"OS::Neutron::QoSMinimumPacketRateRule": policy,
		"OS::Octavia::L7Policy":                 listener,
		"OS::Octavia::L7Rule":                   listener,

		"OS::Neutron::Segment":    {"Network": ""},
		"OS::Neutron::RBACPolicy": {"Network": "", "QoSPolicy": "", "AddressScope": "", "SubnetPool": ""},

		"OS::Keystone::UserRoleAssignment":  {"User": "RoleAssignment"},
		"OS::Keystone::GroupRoleAssignment": {"Group": "RoleAssignment"},
		"OS::Nova::Quota":                   {"Project": "ComputeQuota"},
		"OS::Neutron::Quota":                {"Project": "NetworkQuota"},
		"OS::Cinder::Quota":                 {"Project": "VolumeQuota"},
		"OS::Octavia::Quota":                {"Project": "LoadBalancerQuota"},
	}
}

// locateInStack returns what a resource stands for, or why it cannot be taken over. Its siblings are those of the same stack.
func locateInStack(r stackResource, siblings []stackResource) (t target, obstacle string) {
	router, detail, _ := strings.Cut(r.ID, ":")
	switch kind, parts := stackKinds()[r.Type], dependents()[r.Type]; {
	case strings.HasPrefix(r.Type, "OS::Heat::") && r.Type != "OS::Heat::Stack":
		return target{}, "it is Heat's own, and no object of the cloud"
	case parts != nil:
		return locateThroughOwner(r, siblings, parts)
	case r.ID == "":
		return target{}, "Heat has not made it"
	case kind != "":
		return object(kind, r.ID), ""
	}
	switch r.Type {
	case "OS::Neutron::SecurityGroup", "AWS::EC2::SecurityGroup":
		return object("SecurityGroup", r.ID).covering("SecurityGroupRule"), ""
	case "OS::Neutron::RouterInterface": // ROUTER:subnet_id=ID, ROUTER:port_id=ID, or from old releases ROUTER:SUBNET
		return object("RouterInterface", detail[strings.Index(detail, "=")+1:], router), ""
	case "OS::Neutron::RouterGateway":
		return settingOf("Router", router), ""
	case "OS::Neutron::ExtraRoute": // ROUTER:ADDRESS/LENGTH:NEXTHOP, where the addresses may have colons too
		address, rest, _ := strings.Cut(detail, "/")
		length, nextHop, _ := strings.Cut(rest, ":")
		return route(router, address+"/"+length, nextHop), ""
	case "OS::Neutron::ExtraRouteSet":
		return settingOf("Router", r.ID).covering("Route"), ""
	}
	return target{}, noKindFor(r.Type)
}

// locateThroughOwner finds the resource that a dependent one belongs to. It looks through others of the same sort,
// since an L7 rule depends on its policy, and that on the listener.
func locateThroughOwner(r stackResource, siblings []stackResource, parts map[string]string) (t target, obstacle string) {
	kinds, others, names := stackKinds(), dependents(), []string{r.Name}
	isRequired := func(sibling stackResource) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(sibling.RequiredBy, name) })
	}
	for _, sibling := range siblings {
		if isRequired(sibling) && maps.Equal(others[sibling.Type], parts) {
			names = append(names, sibling.Name)
		}
	}
	for _, sibling := range siblings {
		switch part, owns := parts[kinds[sibling.Type]]; {
		case !owns || sibling.ID == "" || !isRequired(sibling):
		case part == "":
			return settingOf(kinds[sibling.Type], sibling.ID), ""
		default:
			return object(part, sibling.ID), ""
		}
	}
	return target{}, "the stack does not tell what it belongs to; see whether a manifest has it"
}
