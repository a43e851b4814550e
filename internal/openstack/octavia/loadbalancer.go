package octavia

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// About how long Octavia takes to make a balancer, and to change one.
const (
	balancerCreate = time.Minute
	balancerChange = 3 * time.Second
)

// LoadBalancer is the spec of an Octavia load balancer. Package compose makes its parts, as they depend on other manifests.
type LoadBalancer struct {
	resource.InProject
	resource.Meta
	BalancerPlacement
	AdminStateUp   *bool                  `json:"adminStateUp" api:"admin_state_up" usual:"true" doc:"Whether it is switched on. Left out, one that someone switched off stays so, and is reported as drift."`
	SecurityGroups []resource.Ref         `json:"securityGroups" api:"vip_sg_ids" ref:"SecurityGroup" spec:"set,revocable" emptied:"list the groups; to have Octavia open the listeners' ports to everyone, leave the key out" doc:"The groups that say who may connect, in place of the one that Octavia makes. It needs Octavia 2025.1."`
	FloatingIP     *neutron.PublicAddress `json:"floatingIP" spec:"parts" doc:"A floating IP for it: true, an address or its host name to borrow, or where to take one from."`
	Listeners      []Listener             `json:"listeners" spec:"parts,set,always" doc:"The ports that it answers on, each with its members. Any other listener is drift."`

	// HostAddresses are those that VIPHost has in this pass. Only a create uses them.
	HostAddresses []netip.Addr
}

// BalancerPlacement says where a load balancer runs.
type BalancerPlacement struct {
	Subnet           *resource.Ref `json:"subnet" api:"vip_subnet_id" ref:"Subnet" spec:"immutable" doc:"The subnet that its address is on."`
	Network          *resource.Ref `json:"network" api:"vip_network_id" ref:"Network" spec:"immutable" doc:"The network that its address is on, in place of a subnet."`
	VIPAddress       string        `json:"vipAddress" api:"vip_address" format:"host" spec:"immutable" doc:"Its address, or a host name that is resolved once, when it is made. Default: any that is free."`
	VIPHost          string        `json:"vipHost" spec:"internal,immutable,writeonly" doc:"The host name that vipAddress was given as."`
	Provider         string        `json:"provider" api:"provider" max:"64" spec:"immutable" usual:"amphora,octavia" doc:"The driver that runs it, such as amphora or ovn. Default: the flavor's, else the cloud's."`
	Flavor           *resource.Ref `json:"flavor" api:"flavor_id" ref:"LoadBalancerFlavor,loose" spec:"immutable" doc:"The name of one of Octavia's flavors. An unknown or disabled one is an error."`
	AvailabilityZone string        `json:"availabilityZone" api:"availability_zone" max:"255" spec:"immutable" doc:"The zone of Octavia's to run it in."`
}

// LoadBalancerKind defines LoadBalancer.
func LoadBalancerKind() rest.Kind {
	return balancers().Define(resource.Def[*LoadBalancer]{
		Doc:        "An Octavia load balancer with its listeners, pools, monitors and members. Its tags reach all of them.",
		Loss:       resource.Loss{Reason: "replacing a load balancer drops its connections and may change its address"},
		Duration:   balancerCreate,
		Attributes: balancerAttributes(),
		Links:      (*LoadBalancer).links,
		Outputs:    func(b *LoadBalancer) resource.Values { return resource.Values{"provider": b.Provider} },
		Preflight:  (*LoadBalancer).preflight,
		Quota:      func(*LoadBalancer) map[string]int { return map[string]int{"loadbalancer": 1, "port": 1} },
		Warning:    (*LoadBalancer).warning,
		Summary:    (*LoadBalancer).summary,
		Export:     (*LoadBalancer).export,
	}, rest.Driver{Create: createBalancer, Delete: deleteBalancer, Choices: choices()})
}

var _ resource.Normalizer = (*BalancerPlacement)(nil)
var _ resource.Validator = (*LoadBalancer)(nil)

// Normalize sets a host name apart, as it cannot be compared with the address that the balancer has.
func (p *BalancerPlacement) Normalize() {
	if _, err := netip.ParseAddr(p.VIPAddress); err != nil && p.VIPAddress != "" {
		p.VIPHost, p.VIPAddress = p.VIPAddress, ""
	}
}

// Validate implements resource.Validator.
func (b *LoadBalancer) Validate(errs *resource.FieldErrors) {
	if b.Subnet == nil && b.Network == nil {
		errs.Add("", "subnet or network is required")
	}
	first := map[string]int{}
	for i, l := range b.Listeners {
		socket := listenerSocket(l.Protocol, l.Port)
		if j, taken := first[socket]; taken {
			errs.Add(fmt.Sprintf("listeners[%d].port", i), "listeners[%d] already has %s; merge the two, or change a port", j, socket)
		}
		first[socket] = i
		if len(b.SecurityGroups) > 0 && len(l.AllowedCIDRs) > 0 {
			errs.Add(fmt.Sprintf("listeners[%d].allowedCIDRs", i), "Octavia takes no allowedCIDRs beside securityGroups; make them a rule of one of the groups")
		}
	}
}

// address is the one to ask for, if any. Of a host name's, it is the first of the subnet's IP version.
func (b *LoadBalancer) address() (string, error) {
	if b.VIPHost == "" {
		return b.VIPAddress, nil
	}
	version := 4
	if subnet := resource.SpecOf[neutron.Subnet](b.Subnet); subnet != nil {
		version = subnet.IPVersion()
	}
	for _, ip := range b.HostAddresses {
		if ip.Is6() == (version == 6) {
			return ip.String(), nil
		}
	}
	return "", resource.Errorf(resource.Waiting, "the host name %s in vipAddress has no IPv%d address yet", b.VIPHost, version)
}

func (b *LoadBalancer) links(*resource.Index) (links []resource.Link) {
	network := b.Network
	if b.Subnet == nil {
		links = neutron.FollowsSubnets(network)
	}
	if subnet := resource.SpecOf[neutron.Subnet](b.Subnet); subnet != nil {
		network = &subnet.Network
	}
	if network == nil {
		return links
	}
	ip, _ := b.address()
	return append(links, neutron.HoldsAddress(cmp.Or(b.VIPAddress, ip), *network).Against("Port"))
}

// warning is for a balancer that named no provider, and that the cloud gave to OVN.
func (b *LoadBalancer) warning() string {
	if len(b.SecurityGroups) == 0 || provider(b.Provider) != ovn {
		return ""
	}
	return "provider ovn does not apply securityGroups, so everyone may connect; filter in the members' security groups, or use another provider"
}

func (b *LoadBalancer) summary() string {
	sockets := make([]string, len(b.Listeners))
	for i, l := range b.Listeners {
		sockets[i] = fmt.Sprintf("%s %d", l.Protocol, l.Port)
	}
	return strings.Join(sockets, ", ")
}

func (b *LoadBalancer) export(d resource.Drafts, o *resource.Object) error {
	if b.Subnet != nil {
		b.Network = nil
		if d.Portable() && resource.DraftOf[neutron.Subnet](d, *b.Subnet) == nil {
			b.VIPAddress = ""
		}
	}
	slices.SortStableFunc(b.Listeners, func(a, b Listener) int { return a.Port - b.Port })
	b.exportFloatingIP(d, o)
	return nil
}

// exportFloatingIP makes the floating IP a field of the balancer, since the balancer's port has no manifest to lead it to.
func (b *LoadBalancer) exportFloatingIP(d resource.Drafts, o *resource.Object) {
	for _, address := range d.Objects("FloatingIP") {
		f := resource.DraftOf[neutron.FloatingIP](d, resource.Ref{ID: address.ID})
		if f == nil || f.Port == nil || f.Port.ID != o.Outputs["vipPortID"] {
			continue
		}
		b.FloatingIP = &neutron.PublicAddress{Address: f.FloatingIP, FloatingNetwork: f.FloatingNetwork, Pool: f.Pool}
		if *b.FloatingIP == (neutron.PublicAddress{}) {
			b.FloatingIP.Address = "true"
		}
		// The address takes the balancer's policy from here on, whose default would hold its deletion.
		if policy := &d.Draft(o).Policy; policy.OnDelete == "" && d.Draft(address).Policy.OnDelete == resource.Delete {
			policy.OnDelete = resource.Delete
		}
		d.Drop(address)
	}
}

func balancers() rest.Collection[LoadBalancer] {
	c := collection[LoadBalancer]("loadbalancer", rest.AdminStateUp(), rest.Watching("qosPolicy", "vip_qos_policy_id", nil))
	c.Role = "load-balancer_member" // Octavia's default policy shuts out members who lack it
	c.Marker = rest.InDescription()
	c.Read = func(a rest.Attributes, b *LoadBalancer, o *resource.Object) {
		o.Outputs = resource.Values{"operatingStatus": a.Text("operating_status")}
		if port := a.Text("vip_port_id"); port != "" {
			o.Outputs["vipPortID"] = port
			o.Links = []resource.Link{resource.Offers("", resource.Literal(port))}
		}
		o.Links = append(o.Links, neutron.OffersBalancing(a.Text("vip_subnet_id")))
		for _, further := range rest.Get[[]rest.Attributes](a, "additional_vips") {
			o.Links = append(o.Links, neutron.OffersBalancing(further.Text("subnet_id")))
		}
		if b.VIPAddress != "" {
			o.Addresses = []resource.Address{{IP: b.VIPAddress, Network: a.Text("vip_network_id"), Subnet: a.Text("vip_subnet_id")}}
		}
	}
	c.Write = func(w resource.Write, b *LoadBalancer, body map[string]any) {
		rest.OmitDefaults(w, body, map[string]any{"vip_sg_ids": []any{}})
		if w.Object == nil && len(b.Tags) > 0 || w.Changes("tags") {
			body["tags"] = append([]string{}, b.Tags...)
		}
	}
	return c
}

// createBalancer makes it bare. Octavia leaves the VIP's port behind when a provider refuses a part in the same call.
func createBalancer(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	ip, err := w.Spec.(*LoadBalancer).address()
	if err != nil {
		return nil, err
	}
	body := balancers().Body(s, w)
	if ip != "" {
		body["vip_address"] = ip
	}
	return balancers().Post(ctx, s, w, body)
}

func deleteBalancer(ctx context.Context, s *rest.Session, o *resource.Object) error {
	r := request(http.MethodDelete, balancers().At(o.ID), nil)
	r.Query = url.Values{"cascade": {"true"}}
	return s.Do(ctx, r, nil)
}

func balancerAttributes() []resource.Attribute {
	return []resource.Attribute{
		{Name: "address", Doc: "Its address on its subnet.", Example: resource.ExampleAddress, Read: func(of resource.Subject) (any, error) {
			return resource.Stated(of.Object.Spec.(*LoadBalancer).VIPAddress), nil
		}},
		neutron.FloatingIPAttribute(func(of resource.Subject) ([]string, error) {
			port, _ := of.Object.Outputs["vipPortID"].(string)
			return []string{port}, nil
		}),
	}
}
