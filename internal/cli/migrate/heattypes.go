package migrate

import (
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

		"OS::Keystone::Domain":  "Domain",
		"OS::Keystone::Project": "Project",

		"AWS::EC2::Instance":         "Server",
		"AWS::EC2::NetworkInterface": "Port",
		"AWS::EC2::Subnet":           "Subnet",
		"AWS::EC2::EIP":              "FloatingIP",
		"AWS::EC2::Volume":           "Volume",
		"AWS::EC2::VolumeAttachment": "VolumeAttachment",
		"AWS::S3::Bucket":            "Container",
	}
}

// stackSettings has the types whose physical ID does not lead to an object, each with the kinds that it can be a setting of.
func stackSettings() map[string][]string {
	return map[string][]string{
		"OS::Neutron::FloatingIPAssociation":    {"FloatingIP"},
		"OS::Nova::FloatingIPAssociation":       {"FloatingIP"},
		"AWS::EC2::EIPAssociation":              {"FloatingIP"},
		"OS::Neutron::QoSBandwidthLimitRule":    {"QoSPolicy"},
		"OS::Neutron::QoSDscpMarkingRule":       {"QoSPolicy"},
		"OS::Neutron::QoSMinimumBandwidthRule":  {"QoSPolicy"},
		"OS::Neutron::QoSMinimumPacketRateRule": {"QoSPolicy"},
		"OS::Octavia::L7Policy":                 {"BalancerListener"},
		"OS::Octavia::L7Rule":                   {"BalancerListener"},
	}
}

// locateInStack returns what a resource stands for, or why it cannot be taken over. Its siblings are those of the same stack.
func locateInStack(r stackResource, siblings []stackResource) (t target, obstacle string) {
	router, detail, _ := strings.Cut(r.ID, ":")
	switch kind, kinds := stackKinds()[r.Type], stackSettings()[r.Type]; {
	case strings.HasPrefix(r.Type, "OS::Heat::") && r.Type != "OS::Heat::Stack":
		return target{}, "it is Heat's own, and no object of the cloud"
	case r.ID == "":
		return target{}, "Heat has not made it"
	case kind != "":
		return object(kind, r.ID), ""
	case kinds != nil:
		owner, found := ownerAmong(siblings, r, kinds, 2)
		if !found {
			return target{}, "the stack does not tell what it belongs to; if that has a manifest here, it is a part of that"
		}
		t = settingOf(stackKinds()[owner.Type], owner.ID)
		if t.kind == "BalancerListener" {
			t = t.covering("BalancerRoutes")
		}
		return t, ""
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

// ownerAmong finds the resource of one of the kinds that a setting depends on. It looks through other settings for some steps,
// since an L7 rule depends on its policy, and that on the listener.
func ownerAmong(siblings []stackResource, setting stackResource, kinds []string, steps int) (owner stackResource, found bool) {
	for _, sibling := range siblings {
		switch {
		case !slices.Contains(sibling.RequiredBy, setting.Name) || sibling.ID == "":
		case slices.Contains(kinds, stackKinds()[sibling.Type]):
			return sibling, true
		case steps > 1 && !found && slices.Equal(stackSettings()[sibling.Type], kinds):
			owner, found = ownerAmong(siblings, sibling, kinds, steps-1)
		}
	}
	return owner, found
}
