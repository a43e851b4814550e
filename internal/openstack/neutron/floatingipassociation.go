package neutron

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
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

// FloatingIPAssociationKind defines FloatingIPAssociation.
func FloatingIPAssociationKind() rest.Kind {
	return rest.Define(client.Network, resource.Def[*FloatingIPAssociation]{
		Doc:       "The link between a floating IP and a port.",
		Ownership: resource.Part, Internal: true, PartOf: "port",
		Duration: time.Second,
		Links:    (*FloatingIPAssociation).links,
		Derive:   (*FloatingIPAssociation).derive,
		Lock:     (*FloatingIPAssociation).lock,
		Summary:  (*FloatingIPAssociation).summary,
		Export:   (*FloatingIPAssociation).export,
	}, rest.Driver{List: listAssociations, Get: getAssociation, Create: createAssociation, Update: updateAssociation, Delete: deleteAssociation})
}

// links gives an address of a port one floating IP from each external network. A router must connect the two; for an association
// that exists, Neutron says which that is, and listAssociations adds the link.
func (a *FloatingIPAssociation) links(desired *resource.Index) []resource.Link {
	links := []resource.Link{resource.Holds("floating IP", a.FloatingIP).Against("PortForwarding")}
	if a.Port != nil {
		links = append(links, resource.Holds("fixed IP", resource.Literal(a.leadsTo()), *a.Port, resource.Literal(a.network)))
	}
	return append(links, needsRouters(desired, cmp.Or(a.Balancer, a.Port).Key)...)
}

// leadsTo is the port's address. For a load balancer, whose port is not among the resources, it is the balancer's own.
func (a *FloatingIPAssociation) leadsTo() string {
	if a.FixedIP != "" || a.Balancer == nil || a.Balancer.Object == nil {
		return a.FixedIP
	}
	for _, address := range a.Balancer.Object.Addresses {
		if !address.Floating {
			return address.IP
		}
	}
	return ""
}

// needsRouters puts what leads to a desired port or load balancer after the routers and interfaces of its subnets.
func needsRouters(desired *resource.Index, target resource.Key) (links []resource.Link) {
	for _, subnet := range desiredSubnets(desired, target) {
		for _, r := range desired.Referrers(subnet, "RouterInterface") {
			links = append(links, resource.Needs("", r.Ref()), resource.Needs("", r.Spec.(*RouterInterface).Router))
		}
	}
	return links
}

// desiredSubnets returns the subnets that a desired port or load balancer names, or else those of its network.
func desiredSubnets(desired *resource.Index, key resource.Key) []resource.Key {
	target := desired.Get(key)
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
			for _, subnet := range desired.Referrers(at.Ref.Key, "Subnet") {
				onNetwork = append(onNetwork, subnet.Key)
			}
		}
	}
	if len(named) > 0 {
		return named
	}
	return onNetwork
}

func (a *FloatingIPAssociation) derive() error {
	if a.Balancer != nil {
		a.Port = resource.ByID(balancerPort(a.Balancer.Object))
		if a.Port == nil {
			return resource.Errorf(resource.Waiting, "load balancer %s has no port yet", a.Balancer)
		}
	}
	if address := resource.SpecOf[FloatingIP](&a.FloatingIP); address != nil && address.FloatingNetwork != nil {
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
		id, _ = balancer.Outputs["vipPortID"].(string)
	}
	return id
}

// An update of the floating IP itself rewrites its association.
func (a *FloatingIPAssociation) lock() string { return a.FloatingIP.ID }

func (a *FloatingIPAssociation) summary() string {
	if a.Balancer != nil {
		return "floating IP " + a.FloatingIP.String() + " on load balancer " + a.Balancer.String()
	}
	return "floating IP " + a.FloatingIP.String() + " on port " + a.Port.String()
}

func (a *FloatingIPAssociation) export(d resource.Drafts, _ *resource.Object) error {
	f := resource.DraftOf[FloatingIP](d, a.FloatingIP)
	if f == nil {
		return nil
	}
	f.Port = new(*a.Port)
	if firstOfSeveralIPv4(d.Object("Port", a.Port.ID)) != "" {
		f.FixedIP = a.FixedIP
	}
	return nil
}

// associationOf returns the association in a floating IP's attributes, or nil.
func associationOf(s *rest.Session, a rest.Attributes) *resource.Object {
	id, port := a.Text("id"), a.Text("port_id")
	if port == "" {
		return nil
	}
	return &resource.Object{
		ID: id + "/" + port, Foreign: isForeign(s, a),
		Spec: &FloatingIPAssociation{
			FloatingIP: resource.Ref{ID: id}, Port: resource.ByID(port), FixedIP: a.Text("fixed_ip_address"), network: a.Text("floating_network_id"),
		},
	}
}

func listAssociations(ctx context.Context, s *rest.Session) (found []*resource.Object, err error) {
	addresses, err := floatingIPs().Entries(ctx, s, nil)
	if err != nil || !slices.ContainsFunc(addresses, func(a rest.Attributes) bool { return a.Text("port_id") != "" }) {
		return nil, err
	}
	entries, err := Ports().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	ports := rest.ByID(entries)
	for _, a := range addresses {
		o, port := associationOf(s, a), ports[a.Text("port_id")]
		if o == nil {
			continue
		}
		o.Links = needsWayTo(a, port, a.Text("fixed_ip_address"))
		if o.Links == nil {
			o.Links, err = interfacesBehind(ctx, s, a)
			if err != nil {
				return nil, err
			}
		}
		o.Links = append(o.Links, resource.Follows("", resource.Literal(port.Text("device_id"))))
		found = append(found, o)
	}
	return found, nil
}

// needsWayTo returns what a floating IP needs to lead to an address of a port, or nil if the port does not have that.
func needsWayTo(floatingIP, port rest.Attributes, ip string) []resource.Link {
	for _, address := range fixedAddresses(port, "fixed_ips") {
		if address.IP == ip {
			needsAddress := resource.Needs(portAddress, resource.Literal(port.Text("network_id")), resource.Literal(ip))
			return []resource.Link{needsInterface(floatingIP, address.Subnet), needsAddress}
		}
	}
	return nil
}

// interfacesBehind returns what a floating IP still needs when its port has given up the address that it leads to.
func interfacesBehind(ctx context.Context, s *rest.Session, address rest.Attributes) (links []resource.Link, err error) {
	entries, err := subnets().Entries(ctx, s, nil)
	for _, subnet := range entries {
		if (&Subnet{CIDR: subnet.Text("cidr")}).prefix().Contains(rest.IP(address.Text("fixed_ip_address"))) {
			links = append(links, needsInterface(address, subnet.Text("id")))
		}
	}
	return links, err
}

func needsInterface(address rest.Attributes, subnetID string) resource.Link {
	return resource.Needs("", resource.Literal(interfaceID(address.Text("router_id"), subnetID)))
}

func getAssociation(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	addressID, _, _ := strings.Cut(id, "/")
	a, err := floatingIPs().Entry(ctx, s, addressID)
	if o := associationOf(s, a); o != nil && o.ID == id {
		return o, nil
	}
	return nil, err
}

// createAssociation looks at a borrowed address once more, because Neutron would take it from whoever has begun to use it.
func createAssociation(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*FloatingIPAssociation)
	if address := a.FloatingIP.Object; address == nil || address.Marker == nil {
		now, err := floatingIPs().Get(ctx, s, a.FloatingIP.ID)
		if err != nil {
			return nil, err
		}
		if port := PortOfAddress(now); port != "" && port != a.Port.ID {
			return nil, resource.Errorf(resource.Waiting, "%s is on port %s, and stays there until whoever uses it lets go", now.Name, port)
		}
	}
	return updateAssociation(ctx, s, w)
}

func updateAssociation(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*FloatingIPAssociation)
	attrs := map[string]any{"port_id": a.Port.ID}
	if ip := cmp.Or(a.FixedIP, firstOfSeveralIPv4(a.Port.Object)); ip != "" {
		attrs["fixed_ip_address"] = ip
	}
	reply, err := setAssociation(ctx, s, a.FloatingIP.ID, attrs)
	switch o := associationOf(s, reply); {
	case says(err, "ExternalGatewayForFloatingIPNotFound"):
		return nil, errNoRouterBetween(err)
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
	return slices.DeleteFunc(slices.Clone(port.Addresses), func(address resource.Address) bool { return !rest.IP(address.IP).Is4() })
}

func deleteAssociation(ctx context.Context, s *rest.Session, o *resource.Object) error {
	_, err := setAssociation(ctx, s, o.Spec.(*FloatingIPAssociation).FloatingIP.ID, map[string]any{"port_id": nil})
	return err
}

func setAssociation(ctx context.Context, s *rest.Session, addressID string, attrs map[string]any) (rest.Attributes, error) {
	c := floatingIPs()
	return s.One(ctx, c.Request(http.MethodPut, c.At(addressID), attrs), c.One)
}

// firstOfSeveralIPv4 chooses among a port's addresses where Neutron refuses to.
func firstOfSeveralIPv4(port *resource.Object) string {
	if ipv4 := ipv4Of(port); len(ipv4) > 1 {
		return ipv4[0].IP
	}
	return ""
}

// errNoRouterBetween explains Neutron's refusal to connect a floating IP with a port that its network cannot reach.
func errNoRouterBetween(refusal error) error {
	return resource.Errorf(resource.Waiting, "no router connects the port's subnet to the floating IP's network; "+
		"give the subnet a router whose externalNetwork is that one: %w", refusal)
}
