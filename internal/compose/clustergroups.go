package compose

import (
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/resource"
)

// ClusterGroups is what a cluster adds to its security groups.
type ClusterGroups struct {
	AllowAllInCluster bool          `json:"allowAllInCluster" doc:"Allow all traffic between the control plane and the workers, in place of the rules for etcd and the kubelet. Like those, it holds for each IP version that their networks have."`
	Rules             []ClusterRule `json:"rules" spec:"set" emptyEntry:"fill the rule in or remove it; to allow all traffic from anywhere, write remoteIPPrefix: 0.0.0.0/0" doc:"Further rules for the control plane and the workers."`
	ControlPlaneRules []ClusterRule `json:"controlPlaneRules" spec:"set" emptyEntry:"fill the rule in or remove it; to allow all traffic from anywhere, write remoteIPPrefix: 0.0.0.0/0" doc:"Further rules for the control plane."`
	WorkerRules       []ClusterRule `json:"workerRules" spec:"set" emptyEntry:"fill the rule in or remove it; to allow all traffic from anywhere, write remoteIPPrefix: 0.0.0.0/0" doc:"Further rules for the workers."`
}

// ClusterRule is a security group's rule that may name a role.
type ClusterRule struct {
	neutron.Rule
	RemoteRole string `json:"remoteRole" enum:"controlPlane,worker,bastion" emptied:"name the role or remove the rule; to allow every address, leave the key out" doc:"The role whose machines are at the other end."`
}

var _ resource.Excuser = (*ClusterRule)(nil)

// ExcusesEmpty implements resource.Excuser. Any one of the ways to name the other end does the work of the others.
func (r *ClusterRule) ExcusesEmpty(field string) bool {
	switch field {
	case "remoteRole":
		return r.Rule.ExcusesEmpty("remoteIPPrefix") || r.Rule.ExcusesEmpty("remoteGroup")
	case "remoteIPPrefix", "remoteGroup", "remoteAddressGroup":
		return r.RemoteRole != "" || r.Rule.ExcusesEmpty(field)
	}
	return r.Rule.ExcusesEmpty(field)
}

func (g *ClusterGroups) byField() map[string][]ClusterRule {
	return map[string][]ClusterRule{"rules": g.Rules, "controlPlaneRules": g.ControlPlaneRules, "workerRules": g.WorkerRules}
}

const (
	sshPort     = "22"
	etcdPorts   = "2379-2380"
	kubeletPort = "10250"
	nodePorts   = "30000-32767"
)

func groupSuffix(role string) string {
	if role == roleControlPlane {
		return "-control-plane"
	}
	return "-" + role
}

func ipVersion(cidr string) string {
	if strings.Contains(cidr, ":") {
		return "IPv6"
	}
	return "IPv4"
}

// apiRules let the ranges reach the control plane's API.
func apiRules(api *ClusterAPI, ranges ...string) (rules []neutron.Rule) {
	for _, cidr := range ranges {
		rule := neutron.Rule{Protocol: "tcp", RemoteIPPrefix: []string{cidr}, Description: "Kubernetes API"}
		for _, port := range api.ports() {
			rule.Ports = append(rule.Ports, strconv.Itoa(port))
		}
		rules = append(rules, rule)
	}
	return rules
}

// nodePortRules let a range reach the workers' node ports.
func nodePortRules(cidr string) (rules []neutron.Rule) {
	for _, protocol := range []string{"tcp", "udp"} {
		rules = append(rules, neutron.Rule{Protocol: protocol, Ports: []string{nodePorts}, RemoteIPPrefix: []string{cidr}, Description: "Node ports"})
	}
	return rules
}

// roles are those that have a group.
func (c *Cluster) roles() []string {
	if c.Bastion == nil {
		return []string{roleControlPlane, roleWorker}
	}
	return []string{roleControlPlane, roleWorker, roleBastion}
}

// clusterGroups adds a group for each role. Rules for addresses that only the cloud knows come from prepareClusters.
func (x *expansion) clusterGroups(c *cluster) {
	roles := c.spec.roles()
	parts := make([]*resource.Resource, len(roles))
	c.groups = map[string]resource.Ref{}
	for i, role := range roles {
		parts[i] = c.Part("SecurityGroup", groupSuffix(role), &neutron.SecurityGroup{Meta: c.meta()})
		c.groups[role] = parts[i].Ref()
	}
	for i, role := range roles {
		parts[i].Spec.(*neutron.SecurityGroup).Rules = c.rules(role)
		x.addPart(parts[i], "securityGroups", shapes{"tags": "tags", "securityGroups": "rules"})
	}
}

// peerRules let the cluster's machines reach those of a role, over one IP version.
func (c *Cluster) peerRules(role, version string, groups map[string]resource.Ref) (rules []neutron.Rule) {
	allow := func(description, protocol, ports string, from ...string) {
		for _, role := range from {
			rules = append(rules, neutron.Rule{
				Protocol: protocol, Ports: strings.Fields(ports), RemoteGroup: new(groups[role]), Ethertype: version, Description: description,
			})
		}
	}
	switch {
	case role == roleBastion:
		return nil
	case role == roleWorker:
		allow("Node ports", "tcp", nodePorts, roleControlPlane, roleWorker)
		allow("Node ports", "udp", nodePorts, roleControlPlane, roleWorker)
	case !c.SecurityGroups.AllowAllInCluster:
		allow("etcd", "tcp", etcdPorts, roleControlPlane)
	}
	if c.SecurityGroups.AllowAllInCluster {
		allow("All traffic in the cluster", "", "", roleControlPlane, roleWorker)
	} else {
		allow("Kubelet", "tcp", kubeletPort, roleControlPlane, roleWorker)
	}
	if c.Bastion != nil {
		allow("SSH from the bastion", "tcp", sshPort, roleBastion)
	}
	return rules
}

func (c *cluster) rules(role string) (rules []neutron.Rule) {
	version, groups, api := ipVersion(c.cidr), &c.spec.SecurityGroups, &c.spec.API
	anywhere := map[string]string{"IPv4": "0.0.0.0/0", "IPv6": "::/0"}[version]
	extra := groups.WorkerRules
	switch role {
	case roleBastion:
		return []neutron.Rule{{Protocol: "tcp", Ports: []string{sshPort}, Ethertype: version, Description: "SSH"}}
	case roleControlPlane:
		extra = groups.ControlPlaneRules
		if api.balanced() || len(api.AllowedCIDRs) == 0 {
			rules = apiRules(api, anywhere)
		} else {
			rules = apiRules(api, union(api.AllowedCIDRs, strings.Fields(c.cidr))...)
		}
	default:
		if c.cidr != "" {
			rules = nodePortRules(c.cidr)
		}
	}
	rules = append(rules, c.spec.peerRules(role, version, c.groups)...)
	for _, entry := range resource.Clone(slices.Concat(groups.Rules, extra)) {
		if group, ok := c.groups[entry.RemoteRole]; ok {
			entry.RemoteGroup = &group
		}
		rules = append(rules, entry.Rule)
	}
	return rules
}
