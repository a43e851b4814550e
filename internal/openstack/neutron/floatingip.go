package neutron

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// FloatingIP is the spec of a floating IP. It has no name: its object is called by its address.
type FloatingIP struct {
	resource.InProject
	Description     string        `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Tags            []string      `json:"tags" spec:"additive" format:"tag" doc:"Tags. Those that others add stay."`
	FloatingNetwork *resource.Ref `json:"floatingNetwork" api:"floating_network_id" ref:"Network,external" spec:"immutable" doc:"The external network to take it from. Default: that of floatingSubnet or floatingIP, else the only one."`
	FloatingSubnet  *resource.Ref `json:"floatingSubnet" api:"subnet_id" ref:"Subnet" spec:"immutable,writeonly" doc:"The subnet of that network to take it from."`
	FloatingIP      string        `json:"floatingIP" api:"floating_ip_address" format:"host" spec:"immutable" doc:"The address, or its host name. One that the project already has is borrowed: associated, but never marked or released. Only admins can ask for one that the project lacks."`
	Pool            *resource.Ref `json:"pool" ref:"FloatingIPPool" spec:"parts" doc:"The pool to claim it from, in place of the three fields above."`
	Port            *resource.Ref `json:"port" ref:"Port" spec:"parts,always" doc:"The port that it leads to. Left out, it leads nowhere."`
	FixedIP         string        `json:"fixedIP" format:"ip" spec:"parts" doc:"Which of that port's addresses it leads to. Default: the first IPv4 one."`

	PortForwardings []Forwarding  `json:"portForwardings" spec:"parts,revocable" doc:"Which of its TCP or UDP ports lead where, in place of port. If it lists any, others are drift."`
	QoSPolicy       *resource.Ref `json:"qosPolicy" api:"qos_policy_id" ref:"QoSPolicy" spec:"revocable" emptied:"name the policy; for none, leave the key out" doc:"The policy that limits its traffic."`
	DNSName         string        `json:"dnsName" api:"dns_name" spec:"fixed,fromgit" doc:"The name in dnsDomain under which Neutron publishes it. Neutron takes one only with a new address; a DNSRecord can name any."`
	DNSDomain       string        `json:"dnsDomain" api:"dns_domain" spec:"fixed,fromgit" doc:"The zone that dnsName is in."`
	PTR             string        `json:"ptr" spec:"parts,revocable" doc:"The host name that a reverse lookup of the address gives. It needs Designate."`

	Balancer    *resource.Ref `json:"balancer" ref:"LoadBalancer" spec:"parts,internal" doc:"The load balancer that it leads to, in place of a port."`
	ClaimedFrom string        `json:"claimedFrom" spec:"immutable,internal" doc:"The pool that it is of. It is set only to replace an address that is of another."`
	Candidates  []Candidate   `json:"candidates" spec:"parts,internal" doc:"In place of a port, several: it stays on the one that has it, and otherwise goes to the first."`

	// cloudLacksForwarding says that it was read from a Neutron without port forwarding.
	cloudLacksForwarding bool
}

// Candidate is a port that may hold a floating IP.
type Candidate struct {
	Port   resource.Ref  `json:"port" ref:"Port" spec:"required" doc:"The port."`
	Server *resource.Ref `json:"server" ref:"Server" doc:"The server that must be ready before the port gets the address."`
}

// noPool is the ClaimedFrom of an address that is of no pool. No manifest can have this name.
const noPool = "(none)"

// FloatingIPKind defines FloatingIP.
func FloatingIPKind() rest.Kind {
	return floatingIPs().Define(resource.Def[*FloatingIP]{
		Doc:        "An address on an external network that leads to a port. It has no name in OpenStack, so it is adopted by its ID.",
		Loss:       resource.Loss{Reason: "replacing a floating IP gives up its address", Address: "floatingIP"},
		Duration:   time.Second,
		Settings:   []string{"portForwardings"},
		Attributes: floatingIPAttributes(),
		Parts:      (*FloatingIP).parts,
		Links:      (*FloatingIP).links,
		Outputs:    func(f *FloatingIP) resource.Values { return resource.Values{"address": f.FloatingIP} },
		Derive:     (*FloatingIP).derive,
		Preflight:  (*FloatingIP).preflight,
		Quota:      resource.CountsAs[FloatingIP]("floatingip"),
		Summary:    (*FloatingIP).summary,
		Export:     (*FloatingIP).export,
		Prepare:    []func(*resource.Estate){allocateAddresses, chooseCandidates, requireForwarding},
	}, rest.Driver{Update: updateFloatingIP, Delete: deleteFloatingIP})
}

// OnlyExternal refers to the cloud's one external network, which is the default wherever one is needed.
func OnlyExternal() *resource.Ref {
	return &resource.Ref{Existing: &resource.Filter{Fields: map[string]string{"external": "true"}}}
}

func isOnlyExternal(ref *resource.Ref) bool {
	return ref != nil && reflect.DeepEqual(ref.Existing, OnlyExternal().Existing)
}

func networkWords(ref *resource.Ref) string {
	if isOnlyExternal(ref) {
		return "the external network"
	}
	return "network " + ref.String()
}

var _ resource.Normalizer = (*FloatingIP)(nil)
var _ resource.Validator = (*FloatingIP)(nil)

// Normalize implements resource.Normalizer.
func (f *FloatingIP) Normalize() {
	if f.FloatingNetwork == nil && f.FloatingSubnet == nil && f.Pool == nil {
		f.FloatingNetwork = OnlyExternal()
	}
	if len(f.PortForwardings) == 0 {
		f.PortForwardings = nil // [] leaves them to others too
	}
	f.DNSName, f.DNSDomain = strings.ToLower(f.DNSName), absoluteDomain(f.DNSDomain)
	f.PTR = absolutePTR(f.PTR)
}

// Validate implements resource.Validator.
func (f *FloatingIP) Validate(errs *resource.FieldErrors) {
	if f.Pool != nil && (f.FloatingNetwork != nil || f.FloatingSubnet != nil || f.FloatingIP != "") {
		errs.Add("pool", "the pool chooses the address; remove floatingNetwork, floatingSubnet and floatingIP, or pool")
	}
	if f.Pool != nil && f.Project != nil {
		errs.Add("pool", "a pool's addresses are in the project of the credentials; remove pool, or project")
	}
	if f.FixedIP != "" && f.Port == nil && len(f.Candidates) == 0 {
		errs.Add("fixedIP", "fixedIP needs the port that has it")
	}
	if rest.IP(f.FloatingIP).Is6() {
		errs.Add("floatingIP", "%s is an IPv6 address, and floating IPs are for IPv4 only", f.FloatingIP)
	}
	if rest.IP(f.FixedIP).Is6() {
		errs.Add("fixedIP", "%s is an IPv6 address, and floating IPs are for IPv4 only", f.FixedIP)
	}
	f.validateDNS(errs)
	if f.PTR != "" && f.Project != nil {
		errs.Add("ptr", "reverse records are kept only for the project of the credentials; remove ptr, or project")
	}
	validatePTR(errs, f.PTR)
	f.validateForwardings(errs)
}

// There is an association for each candidate, of which chooseCandidates keeps one.
func (f *FloatingIP) parts(r *resource.Resource) (parts []*resource.Resource) {
	add := func(to *resource.Ref, spec FloatingIPAssociation, after *resource.Ref) {
		spec.FloatingIP, spec.FixedIP = r.Ref(), f.FixedIP
		part := r.Part("FloatingIPAssociation", ":"+to.String(), resource.Clone(&spec))
		if after != nil && !after.Key.IsZero() {
			part.After = []resource.Key{after.Key}
		}
		parts = append(parts, part)
	}
	switch {
	case f.Port != nil:
		add(f.Port, FloatingIPAssociation{Port: f.Port}, nil)
	case f.Balancer != nil:
		add(f.Balancer, FloatingIPAssociation{Balancer: f.Balancer}, nil)
	default:
		for _, c := range f.Candidates {
			add(&c.Port, FloatingIPAssociation{Port: &c.Port}, c.Server)
		}
	}
	return slices.Concat(parts, f.forwardingParts(r), f.reverseParts(r))
}

func (f *FloatingIP) links(*resource.Index) []resource.Link {
	holds := resource.Holds("address", resource.Literal(f.FloatingIP)).At("floatingIP", 0).Unique("address " + f.FloatingIP)
	return append(followsExternalNetwork(f.FloatingNetwork), holds, followsZone(f.DNSDomain))
}

func (f *FloatingIP) derive() error {
	if subnet := resource.SpecOf[Subnet](f.FloatingSubnet); subnet != nil && f.FloatingNetwork == nil {
		f.FloatingNetwork = resource.ByID(subnet.Network.ID)
	}
	return nil
}

func (f *FloatingIP) preflight(change resource.Change[*FloatingIP], view resource.View) error {
	if err := f.checkExtensions(view); err != nil {
		return err
	}
	switch subnet := resource.SpecOf[Subnet](f.FloatingSubnet); {
	case !change.New:
		return nil
	case subnet != nil && !subnet.isOn(f.FloatingNetwork):
		return fmt.Errorf("subnet %s is not on %s", f.FloatingSubnet, networkWords(f.FloatingNetwork))
	case subnet != nil && subnet.IPVersion() == 6:
		return fmt.Errorf("subnet %s is an IPv6 range, and floating IPs are for IPv4 only", f.FloatingSubnet)
	}
	return cmp.Or(CheckPlace(nil, f.FloatingSubnet, f.FloatingIP), checkExternal(f.FloatingNetwork), checkGivesAddresses(f.FloatingNetwork))
}

func (f *FloatingIP) checkExtensions(view resource.View) error {
	return cmp.Or(
		checkExtension(view, f.DNSName != "", "dnsName", "dns-integration"),
		checkExtension(view, f.QoSPolicy != nil, "qosPolicy", "qos-fip"),
	)
}

func (f *FloatingIP) summary() string {
	switch {
	case f.FloatingIP != "":
		return f.FloatingIP
	case f.Pool != nil:
		return "from pool " + f.Pool.String()
	case f.FloatingNetwork != nil:
		return "from " + networkWords(f.FloatingNetwork)
	case f.FloatingSubnet != nil:
		return "from subnet " + f.FloatingSubnet.String()
	}
	return ""
}

// export says where the address comes from. One that a pool gave out stays that pool's, or it would be replaced.
func (f *FloatingIP) export(d resource.Drafts, o *resource.Object) error {
	external := slices.DeleteFunc(slices.Clone(d.Objects("Network")), func(o *resource.Object) bool { return !*o.Spec.(*Network).External })
	if len(external) == 1 && external[0].Foreign {
		f.FloatingNetwork = nil
	}
	f.FloatingSubnet = nil
	if d.Portable() {
		f.FloatingIP = ""
	}
	if f.ClaimedFrom != noPool {
		d.Add(nil, "FloatingIPPool", f.ClaimedFrom, &FloatingIPPool{FloatingNetwork: f.FloatingNetwork})
		d.Note(o, "it is of a pool, whose preAllocated, maxIPs and reclaimPolicy the cloud does not hold; add them by hand")
		f.Pool, f.FloatingNetwork, f.FloatingIP = &resource.Ref{Name: f.ClaimedFrom}, nil, ""
	}
	return nil
}

func floatingIPs() rest.Collection[FloatingIP] {
	return rest.Collection[FloatingIP]{
		Service: service(), Path: "floatingips", One: "floatingip", Extension: "router",
		Extra: []string{"port_id", "fixed_ip_address", "router_id", "port_forwardings"},
		Watch: []rest.Watch{watchQoS()},
		Read: func(a rest.Attributes, f *FloatingIP, o *resource.Object) {
			network := a.Text("floating_network_id")
			o.Name = f.FloatingIP
			o.Addresses = []resource.Address{{IP: f.FloatingIP, Floating: true, Network: network}}
			if port := a.Text("port_id"); port != "" {
				o.Outputs = resource.Values{"portID": port, "fixedIP": a.Text("fixed_ip_address")}
			}
			o.Unusual = append(o.Unusual, unstatedForwardings(a)...)
			f.cloudLacksForwarding = a["port_forwardings"] == nil
			f.ClaimedFrom = noPool
			if o.Marker != nil && o.Marker.Group != "" {
				f.ClaimedFrom = o.Marker.Group
			}
		},
	}
}

// updateFloatingIP repeats the association where Neutron insists. It works that out anew in any update, and cannot when the port has
// several addresses. One to an address that the port has given up leads nowhere, and is dropped.
func updateFloatingIP(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if w.Changes("dnsName", "dnsDomain") { // only right after the create
		return nil, resource.Errorf(resource.Terminal, "Neutron did not keep the DNS name, since it publishes to no DNS service; remove dnsName and dnsDomain")
	}
	o, err := floatingIPs().Update(ctx, s, w)
	if !says(err, "multiple fixed IPv4 addresses") {
		return o, err
	}
	now, err := floatingIPs().Entry(ctx, s, w.Object.ID)
	if err != nil {
		return nil, err
	}
	attrs := floatingIPs().Body(s, w)
	attrs["port_id"], attrs["fixed_ip_address"] = now["port_id"], now["fixed_ip_address"]
	_, err = setAssociation(ctx, s, w.Object.ID, attrs)
	if says(err, "does not have fixed ip") {
		attrs["port_id"], attrs["fixed_ip_address"] = nil, nil
		_, err = setAssociation(ctx, s, w.Object.ID, attrs)
	}
	return nil, err
}

// PortOfAddress is the ID of the port that an observed floating IP leads to, if any.
func PortOfAddress(o *resource.Object) string {
	id, _ := o.Outputs["portID"].(string)
	return id
}
