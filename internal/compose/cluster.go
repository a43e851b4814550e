package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/octavia"
	"github.com/osgitops/osgitops/internal/resource"
)

// Cluster is the spec of what a group of machines shares: a network, security groups, an API and a bastion.
type Cluster struct {
	CIDR            string        `json:"cidr" spec:"fromgit" format:"cidr" doc:"The address range of a network, subnet and router that are made and named after the cluster. Give this or subnet."`
	DNSNameservers  []string      `json:"dnsNameservers" format:"ip" doc:"The DNS servers that this subnet announces, in order."`
	ExternalNetwork *resource.Ref `json:"externalNetwork" ref:"Network,external" doc:"The network of the router's gateway, and of floating IPs. Default: the only external one."`
	Subnet          *resource.Ref `json:"subnet" ref:"Subnet" doc:"A subnet to use, in place of making one."`
	SecurityGroups  ClusterGroups `json:"securityGroups" doc:"What to allow besides the rules that Kubernetes needs."`
	API             ClusterAPI    `json:"api" emptied:"give its allowedCIDRs; to open the API to every address, leave the key out" doc:"How the control plane's API is reached."`
	Bastion         *Machine      `json:"bastion" doc:"A machine to reach the others through. It gets the cluster's network, its own group and a floating IP."`
	Tags            []string      `json:"tags" spec:"set" format:"tag" doc:"Tags for every part, and for the cluster's machines."`
}

// ClusterAPI says how a cluster's API is reached.
type ClusterAPI struct {
	Port            int                    `json:"port" min:"1" max:"65535" default:"6443" doc:"The API's port."`
	AdditionalPorts []int                  `json:"additionalPorts" spec:"many,set" min:"1" max:"65535" doc:"Further ports of the control plane that are served in the same way."`
	AllowedCIDRs    []string               `json:"allowedCIDRs" spec:"fromgit,many,set" format:"cidr" emptied:"list the ranges; to allow every address, write 0.0.0.0/0 or leave the key out" doc:"The address ranges that may connect, besides the cluster's subnet, its router and its bastion. Default: anywhere."`
	FloatingIP      *neutron.PublicAddress `json:"floatingIP" emptied:"write false for no public address, or true for one" doc:"The API's floating IP, as for a Machine. Default: true."`
	LoadBalancer    APIBalancer            `json:"loadBalancer" doc:"The load balancer <cluster>-api. With none, one control-plane machine holds the floating IP."`
}

// APIBalancer is what a cluster says of its load balancer.
type APIBalancer struct {
	None string `json:"-" spec:"short" enum:"none" doc:"none, for no load balancer."`
	resource.Meta
	octavia.BalancerPlacement
	AdminStateUp *bool            `json:"adminStateUp" doc:"Whether it is switched on. Left out, one that someone switched off stays so, and is reported as drift."`
	Monitor      *octavia.Monitor `json:"monitor" doc:"How the control-plane machines are checked, or none. Default: by connecting every 10 seconds."`
}

const (
	defaultAPIPort = 6443
	apiSuffix      = "-api"
	bastionSuffix  = "-bastion"
)

func clusterKind() *resource.Kind {
	return resource.Define(resource.Def[*Cluster]{
		Doc: "What a group of machines shares, such as a Kubernetes cluster's: a network, security groups for " +
			"each role, a load balancer for the API, and a bastion. Its status has the API's endpoint.",
		Ownership:  resource.Virtual,
		Attributes: []resource.Attribute{nameAttribute(), {Name: "endpoint", Doc: "The address and the port of its API, such as 203.0.113.10:6443."}},
		Summary:    (*Cluster).summary,
		Prepare:    []func(*resource.Estate){prepareClusters},
	})
}

var _ resource.Validator = (*Cluster)(nil)

// Validate implements resource.Validator.
func (c *Cluster) Validate(errs *resource.FieldErrors) {
	if (c.CIDR == "") == (c.Subnet == nil) {
		errs.Add("cidr", "give either cidr, to make a network, or subnet, to use one")
	}
	if c.Subnet != nil && len(c.DNSNameservers) > 0 {
		errs.Add("dnsNameservers", "dnsNameservers are for the subnet that cidr makes; set them on subnet %s", c.Subnet)
	}
	if c.Bastion != nil && c.Bastion.Cluster != nil {
		errs.Add("bastion.cluster", "a bastion belongs to its cluster, and has no role; leave cluster out")
	}
	for field, rules := range c.SecurityGroups.byField() {
		for i, rule := range rules {
			switch path := fmt.Sprintf("securityGroups.%s[%d].remoteRole", field, i); {
			case rule.RemoteRole == roleBastion && c.Bastion == nil:
				errs.Add(path, "remoteRole names the bastion, and the cluster has none")
			case rule.RemoteRole != "" && (rule.RemoteGroup != nil || len(rule.RemoteIPPrefix) > 0):
				errs.Add(path, "a rule takes one of remoteRole, remoteGroup and remoteIPPrefix")
			}
		}
	}
}

func (c *Cluster) summary() string {
	if c.Subnet != nil {
		return "on subnet " + c.Subnet.String()
	}
	return c.CIDR
}

func (a *ClusterAPI) port() int { return cmp.Or(a.Port, defaultAPIPort) }

func (a *ClusterAPI) ports() []int {
	return slices.Compact(slices.Sorted(slices.Values(append([]int{a.port()}, a.AdditionalPorts...))))
}

func (a *ClusterAPI) balanced() bool { return a.LoadBalancer.None == "" }

// cluster is a Cluster that is being expanded.
type cluster struct {
	*resource.Resource
	spec   *Cluster
	subnet resource.Ref
	// cidr is the subnet's range, unless the subnet is looked up.
	cidr string
	// groups holds the security group of each role.
	groups map[string]resource.Ref
	// ready lists what must be there before a machine starts.
	ready        []resource.Key
	controlPlane []neutron.Candidate
	// own names what must reach the API, whatever allowedCIDRs says.
	own octavia.AlsoAllowed
}

func (c *cluster) meta() resource.Meta { return resource.Meta{Tags: slices.Clone(c.spec.Tags)} }

// lead lets the cluster's pause hold for one of its machines or groups. The cluster may be nil.
func (c *cluster) lead(r *resource.Resource) {
	if c != nil {
		r.Leader, r.Policy.Paused = c.Key, r.Policy.Paused || c.Policy.Paused
	}
}

// carries reports whether a port is on the cluster's subnet.
func (c *cluster) carries(port *resource.Resource) bool {
	return slices.ContainsFunc(port.Spec.(*neutron.Port).Addresses, func(a neutron.PortAddress) bool {
		return a.Subnet != nil && a.Subnet.String() == c.subnet.String()
	})
}

// expandClusters adds what the clusters' machines stand on. The bastions and the APIs follow when those are known.
func (x *expansion) expandClusters() (clusters []*cluster) {
	for _, r := range x.resources {
		if spec, ok := r.Spec.(*Cluster); ok {
			c := &cluster{Resource: r, spec: spec}
			clusters = append(clusters, c)
			x.clusters[r.Key] = c
			if spec.Subnet != nil {
				c.subnet = *spec.Subnet
			} else {
				x.clusterNetwork(c)
			}
		}
	}
	for _, c := range clusters { // one may use another's subnet
		if subnet := specOf[neutron.Subnet](x, named(c.Resource, "Subnet", &c.subnet)); subnet != nil {
			c.cidr = subnet.CIDR
		}
		x.clusterGroups(c)
	}
	return clusters
}

func (x *expansion) clusterNetwork(c *cluster) {
	external := cmp.Or(resource.Clone(c.spec.ExternalNetwork), neutron.OnlyExternal())
	network := c.Part("Network", "", &neutron.Network{Meta: c.meta()})
	subnet := c.Part("Subnet", "", &neutron.Subnet{Meta: c.meta(), Network: network.Ref(), CIDR: c.spec.CIDR, DNSNameservers: slices.Clone(c.spec.DNSNameservers)})
	router := c.Part("Router", "", &neutron.Router{Meta: c.meta(), ExternalNetwork: external})
	link := c.Part("RouterInterface", "", &neutron.RouterInterface{Subnet: subnet.Ref(), Router: router.Ref()})
	router.Shared = []string{"routes"}
	x.addPart(network, "cidr", shapes{"tags": "tags"})
	x.addPart(subnet, "", shapes{"tags": "tags", "cidr": "cidr", "dnsNameservers": "dnsNameservers"})
	x.addPart(router, "", shapes{"tags": "tags", "externalNetwork": "externalNetwork"})
	x.addPart(link, "cidr", shapes{})
	c.subnet, c.ready = subnet.Ref(), []resource.Key{link.Key}
}

func (x *expansion) expandBastion(c *cluster) {
	if c.spec.Bastion == nil {
		return
	}
	spec := resource.Clone(c.spec.Bastion)
	spec.FloatingIP = cmp.Or(spec.FloatingIP, &MachineAddress{})
	part, shape := c.Part("Machine", bastionSuffix, spec), x.machineShapes("bastion")
	shape["tags"] = "tags"
	if !x.addPart(part, "bastion", shape) {
		return
	}
	for _, port := range x.expandMachine(&machine{Resource: part, spec: spec, at: "bastion", cluster: c, role: roleBastion}) {
		c.own.Ports = append(c.own.Ports, port.Ref())
	}
	if ip := x.byKey[part.Key.Sibling("FloatingIP", part.Key.Name)]; ip != nil && spec.FloatingIP.Wanted() {
		c.own.FloatingIPs = []resource.Ref{ip.Ref()}
	}
}

func (x *expansion) expandAPI(c *cluster) {
	api := resource.Clone(c.spec.API)
	api.FloatingIP = cmp.Or(api.FloatingIP, &neutron.PublicAddress{})
	slices.SortFunc(c.controlPlane, func(a, b neutron.Candidate) int { return strings.Compare(a.Server.Name, b.Server.Name) })
	if !api.balanced() {
		if api.FloatingIP.Wanted() {
			lasting := slices.DeleteFunc(c.controlPlane, func(machine neutron.Candidate) bool { return !x.surgeOf(machine.Server).IsZero() })
			x.floatingIP(c.Resource, apiSuffix, "api", api.FloatingIP, c, c.spec.Tags).Spec.(*neutron.FloatingIP).Candidates = lasting
		}
		return
	}
	spec := &octavia.LoadBalancer{Meta: api.LoadBalancer.Meta, BalancerPlacement: api.LoadBalancer.BalancerPlacement}
	spec.AdminStateUp = api.LoadBalancer.AdminStateUp
	spec.Tags = union(spec.Tags, c.spec.Tags)
	if spec.Subnet == nil && spec.Network == nil {
		spec.Subnet = new(c.subnet)
	}
	for _, port := range api.ports() {
		backend := octavia.Backend{Monitor: api.LoadBalancer.Monitor}
		spec.Listeners = append(spec.Listeners, octavia.Listener{Port: port, AllowedCIDRs: api.AllowedCIDRs, Backend: backend})
	}
	balancer := c.Part("LoadBalancer", apiSuffix, spec)
	if !x.addPart(balancer, "api.loadBalancer", shapes{"api": all, "tags": "tags"}) {
		return
	}
	x.exposeBalancer(balancer, api.FloatingIP, "api", c)
	var extras listenerExtras
	for _, machine := range c.controlPlane {
		extras.members = append(extras.members, octavia.Member{Server: machine.Server})
	}
	if len(api.AllowedCIDRs) > 0 {
		extras.allowed = c.own
		extras.allowed.Subnets, extras.allowed.Routers = []resource.Ref{c.subnet}, x.routes[named(c.Resource, "Subnet", &c.subnet)]
	}
	x.extras[balancer.Key] = extras
}
