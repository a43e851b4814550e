package kinds

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// FloatingIPAssociation is the spec of the link between a floating IP and a port.
type FloatingIPAssociation struct {
	FloatingIP resource.Ref  `json:"floatingIP" ref:"FloatingIP,parent,dies" spec:"required,immutable" doc:"The floating IP."`
	Port       *resource.Ref `json:"port" ref:"Port,dies" spec:"immutable,derived" doc:"The port that it leads to."`
	FixedIP    string        `json:"fixedIP" format:"ip" doc:"The port's address that it leads to."`
	Balancer   *resource.Ref `json:"balancer" ref:"LoadBalancer" spec:"local" doc:"The load balancer whose port it is."`

	// network is the ID of the floating IP's, once that is known.
	network string
}

func floatingIPAssociationKind() kind {
	return neutronKind[FloatingIPAssociation](resource.Kind{
		Ownership: resource.Part, Internal: true, PartOf: "port", Duration: time.Second, Doc: "The link between a floating IP and a port.",
	}, associationDriver{})
}

// Follows implements resource.Follower: a router must connect the port's subnet to the external network.
func (a *FloatingIPAssociation) Follows(_ *resource.Resource, all *resource.Index) (keys []resource.Key) {
	target := all.Get(cmp.Or(a.Balancer, a.Port).Key)
	if target == nil {
		return nil
	}
	var named, onNetwork []resource.Key
	for _, at := range resource.AllRefs(target.Spec) {
		switch {
		case at.Top.Parts:
		case at.Field.Ref == "Subnet":
			named = append(named, at.Ref.Key)
		case at.Field.Ref == "Network":
			onNetwork = subnetKeys(at.Ref, all)
		}
	}
	if len(named) == 0 {
		named = onNetwork
	}
	for _, subnet := range named {
		for _, link := range all.Referrers(subnet, "RouterInterface") {
			if keys = append(keys, link.Key); !link.Spec.(*RouterInterface).Router.Key.IsZero() {
				keys = append(keys, link.Spec.(*RouterInterface).Router.Key)
			}
		}
	}
	return keys
}

// Complete implements resource.Completer.
func (a *FloatingIPAssociation) Complete() error {
	if a.Balancer != nil {
		if a.Port = resource.ByID(balancerPort(a.Balancer.Object)); a.Port == nil {
			return resource.Errorf(resource.Waiting, "load balancer %s has no port yet", a.Balancer)
		}
	}
	if address := specBehind[FloatingIP](&a.FloatingIP); address != nil && address.FloatingNetwork != nil {
		a.network = address.FloatingNetwork.ID
	}
	// Neutron leaves a floating IP pointing at an address that its port has given up.
	if ipv4 := ipv4Of(a.Port.Object); a.FixedIP == "" && len(ipv4) == 1 {
		a.FixedIP = ipv4[0].IP
	}
	return nil
}

// balancerPort is the ID of an observed load balancer's port, if that is known.
func balancerPort(balancer *resource.Object) (id string) {
	if balancer != nil {
		id, _ = balancer.Facts["vipPortID"].(string)
	}
	return id
}

// Claims implements resource.Claimer. An address of a port takes one floating IP from each external network.
func (a *FloatingIPAssociation) Claims() []string {
	claims := claimOn("floating IP", a.FloatingIP.ID)
	if a.Port != nil {
		claims = append(claims, claimOn("address", a.FixedIP, "of port", a.Port.ID, "from network", a.network)...)
	}
	return claims
}

// Lock implements resource.Locker: an update of the floating IP itself rewrites its association.
func (a *FloatingIPAssociation) Lock() string { return a.FloatingIP.ID }

// Summary implements resource.Summarizer.
func (a *FloatingIPAssociation) Summary() string {
	if a.Balancer != nil {
		return "floating IP " + a.FloatingIP.String() + " on load balancer " + a.Balancer.String()
	}
	return "floating IP " + a.FloatingIP.String() + " on port " + a.Port.String()
}

// chooseCandidates keeps one association of each floating IP that has candidates.
func chooseCandidates(v *surveyed) {
	chosen := map[resource.Key]resource.Key{}
	for i, r := range v.Resources {
		if f, ok := r.Spec.(*FloatingIP); ok && len(f.Candidates) > 0 {
			if why := v.unknown(r.Key.Cloud, "FloatingIP", "Port"); why != "" {
				v.block(i, why)
			} else {
				chosen[r.Key] = f.Parts(r)[bestCandidate(v, r, f.Candidates)].Key
			}
		}
	}
	if len(chosen) > 0 {
		v.Resources = slices.DeleteFunc(slices.Clone(v.Resources), func(r *resource.Resource) bool {
			a, ok := r.Spec.(*FloatingIPAssociation)
			return ok && !chosen[a.FloatingIP.Key].IsZero() && chosen[a.FloatingIP.Key] != r.Key
		})
	}
}

// bestCandidate is the one that has the address, else the first whose server is ready, else the first.
func bestCandidate(v *surveyed, r *resource.Resource, candidates []Candidate) int {
	if address := v.target(r.Key.Cloud, floatingIPKind(), new(r.Ref())); address != nil {
		for i, c := range candidates {
			if port := v.target(r.Key.Cloud, portKind(), &c.Port); port != nil && port.ID == portOfAddress(address) {
				return i
			}
		}
	}
	return max(0, slices.IndexFunc(candidates, func(c Candidate) bool {
		if c.Server == nil || v.resource(c.Server.Key) == nil {
			return false
		}
		server := v.objectOf(v.resource(c.Server.Key))
		return server != nil && server.State == resource.Ready
	}))
}

type associationDriver struct{}

// associationOf returns the association in a floating IP's attributes, or nil.
func associationOf(s *session, a attributes) *resource.Object {
	id, port := a.text("id"), a.text("port_id")
	if port == "" {
		return nil
	}
	return &resource.Object{
		ID: id + "/" + port, Foreign: foreignTo(s, a),
		Spec: &FloatingIPAssociation{
			FloatingIP: resource.Ref{ID: id}, Port: resource.ByID(port), FixedIP: a.text("fixed_ip_address"), network: a.text("floating_network_id"),
		},
	}
}

func (associationDriver) list(ctx context.Context, s *session) (found []*resource.Object, err error) {
	addresses, err := neutronFloatingIPs().entries(ctx, s, nil)
	if err != nil || !slices.ContainsFunc(addresses, func(a attributes) bool { return a.text("port_id") != "" }) {
		return nil, err
	}
	entries, err := portDriver().entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	ports := byID(entries)
	for _, a := range addresses {
		o, port := associationOf(s, a), ports[a.text("port_id")]
		if o == nil {
			continue
		}
		for _, address := range fixedAddresses(port, "fixed_ips") {
			if address.IP == a.text("fixed_ip_address") {
				o.Uses = []string{interfaceName(a.text("router_id"), address.Subnet)}
			}
		}
		if o.Uses == nil {
			if o.Uses, err = interfacesBehind(ctx, s, a); err != nil {
				return nil, err
			}
		}
		if device := port.text("device_id"); device != "" {
			o.Precedes = []string{device}
		}
		found = append(found, o)
	}
	return found, nil
}

// interfacesBehind names what a floating IP still holds on to when its port has given up the address that it leads to.
func interfacesBehind(ctx context.Context, s *session, address attributes) (names []string, err error) {
	subnets, err := neutronSubnets().entries(ctx, s, nil)
	for _, subnet := range subnets {
		if (&Subnet{CIDR: subnet.text("cidr")}).prefix().Contains(ipOf(address.text("fixed_ip_address"))) {
			names = append(names, interfaceName(address.text("router_id"), subnet.text("id")))
		}
	}
	return names, err
}

func (associationDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	addressID, _, _ := strings.Cut(id, "/")
	a, err := neutronFloatingIPs().entry(ctx, s, addressID)
	if o := associationOf(s, a); o != nil && o.ID == id {
		return o, nil
	}
	return nil, err
}

// create looks at a borrowed address once more, because Neutron would take it from whoever has begun to use it.
func (d associationDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*FloatingIPAssociation)
	if address := a.FloatingIP.Object; address == nil || address.Marker == nil {
		now, err := neutronFloatingIPs().get(ctx, s, a.FloatingIP.ID)
		if err != nil {
			return nil, err
		}
		if port := portOfAddress(now); port != "" && port != a.Port.ID {
			return nil, resource.Errorf(resource.Waiting, "%s is on port %s, and stays there until whoever uses it lets go", now.Name, port)
		}
	}
	return d.update(ctx, s, w)
}

func (associationDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*FloatingIPAssociation)
	attrs := map[string]any{"port_id": a.Port.ID}
	if ip := cmp.Or(a.FixedIP, firstOfSeveralIPv4(a.Port.Object)); ip != "" {
		attrs["fixed_ip_address"] = ip
	}
	reply, err := setAssociation(ctx, s, a.FloatingIP.ID, attrs)
	switch o := associationOf(s, reply); {
	case neutronSays(err, "ExternalGatewayForFloatingIPNotFound"):
		return nil, resource.Errorf(resource.Waiting, "no router connects the port's subnet to the floating IP's network; "+
			"give the subnet a router whose externalNetwork is that one: %w", err)
	case err == nil && o == nil:
		return nil, fmt.Errorf("floating IP %s is still on no port, although Neutron accepted the change", a.FloatingIP)
	default:
		return o, err
	}
}

func ipv4Of(port *resource.Object) []resource.Address {
	if port == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(port.Addresses), func(address resource.Address) bool { return !ipOf(address.IP).Is4() })
}

func (associationDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	_, err := setAssociation(ctx, s, o.Spec.(*FloatingIPAssociation).FloatingIP.ID, map[string]any{"port_id": nil})
	return err
}

func setAssociation(ctx context.Context, s *session, addressID string, attrs map[string]any) (attributes, error) {
	d := neutronFloatingIPs()
	return single(ctx, s, client.Request{Service: client.Network, Method: http.MethodPut, Path: d.at(addressID), Body: map[string]any{d.one: attrs}}, d.one)
}

// firstOfSeveralIPv4 chooses among a port's addresses where Neutron refuses to.
func firstOfSeveralIPv4(port *resource.Object) string {
	if ipv4 := ipv4Of(port); len(ipv4) > 1 {
		return ipv4[0].IP
	}
	return ""
}
