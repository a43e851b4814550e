package neutron

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// PortForwarding is the spec of one of a floating IP's forwardings. None changes in place, since Neutron's update mistakes any two
// ranges for duplicates.
type PortForwarding struct {
	FloatingIP   resource.Ref `json:"floatingIP" ref:"FloatingIP,parent" spec:"required,immutable" doc:"The floating IP."`
	Protocol     string       `json:"protocol" spec:"required,immutable" doc:"The protocol."`
	ExternalPort string       `json:"externalPort" spec:"required,immutable" doc:"The floating IP's port or range."`
	Port         resource.Ref `json:"port" ref:"Port,dies" spec:"required,immutable" doc:"The network port that it leads to."`
	InternalPort string       `json:"internalPort" spec:"required,immutable" doc:"The port or range that it leads to."`
	FixedIP      string       `json:"fixedIP" format:"ip" spec:"immutable,derived" doc:"The network port's address that it leads to."`

	// network is the ID of the floating IP's, once that is known.
	network string
}

const (
	forwardingExtension = "floating-ip-port-forwarding"
	rangesExtension     = "floating-ip-port-forwarding-port-ranges"
)

// PortForwardingKind defines PortForwarding.
func PortForwardingKind() rest.Kind {
	return rest.Define(client.Network, resource.Def[*PortForwarding]{
		Doc:       "A port or a range of a floating IP, and where it leads.",
		Ownership: resource.Part, Internal: true, PartOf: "portForwardings", OnDemand: true,
		RemovedFirst: true, // any old one ties the floating IP to its router, and a new one may lead behind another
		Duration:     time.Second,
		Links:        (*PortForwarding).links,
		Derive:       (*PortForwarding).derive,
		Preflight:    (*PortForwarding).preflight,
		Lock:         (*PortForwarding).lock,
		Summary:      (*PortForwarding).summary,
		Export:       (*PortForwarding).export,
	}, rest.Driver{List: listForwardings, Get: getForwarding, Create: createForwarding, Delete: deleteForwarding})
}

// links claims the ports at both ends, under the names by which an association claims all of them.
func (f *PortForwarding) links(desired *resource.Index) []resource.Link {
	links := needsRouters(desired, f.Port.Key)
	external := resource.Holds("floating IP", f.FloatingIP).Against("FloatingIPAssociation")
	for _, block := range portBlocks(f.Protocol, f.ExternalPort) {
		links = append(links, external.Within(block))
	}
	internal := resource.Holds("fixed IP", resource.Literal(f.FixedIP), f.Port, resource.Literal(f.network)).Against("FloatingIPAssociation")
	for _, block := range portBlocks(f.Protocol, f.InternalPort) {
		links = append(links, internal.Within(block))
	}
	return links
}

// SharesInternalPort reports whether the ports that two forwardings lead to overlap.
func (f *PortForwarding) SharesInternalPort(other *PortForwarding) bool {
	return spansOverlap(f.InternalPort, other.InternalPort)
}

// portBlocks writes a protocol's ports as address ranges, which is how links tell overlaps: the protocol's number is the second
// byte, and the port the last two.
func portBlocks(protocol, ports string) (blocks []netip.Prefix) {
	first, last, ok := portSpan(ports)
	for ok && first <= last {
		width := min(bits.TrailingZeros(uint(first)), bits.Len(uint(last-first+1))-1)
		start := netip.AddrFrom4([4]byte{0, byte(protocolNumbers()[protocol]), byte(first >> 8), byte(first)})
		blocks = append(blocks, netip.PrefixFrom(start, 32-width))
		first += 1 << width
	}
	return blocks
}

func (f *PortForwarding) derive() error {
	if address := resource.SpecOf[FloatingIP](&f.FloatingIP); address != nil && address.FloatingNetwork != nil {
		f.network = address.FloatingNetwork.ID
	}
	f.FixedIP = cmp.Or(f.FixedIP, lowestIPv4(f.Port.Object))
	return nil
}

// lowestIPv4 chooses among a port's addresses in a way that does not depend on their order in a listing. It is empty if there is none.
func lowestIPv4(port *resource.Object) string {
	addresses := ipv4Of(port)
	if len(addresses) == 0 {
		return ""
	}
	return slices.MinFunc(addresses, func(a, b resource.Address) int { return rest.IP(a.IP).Compare(rest.IP(b.IP)) }).IP
}

func (f *PortForwarding) preflight(_ resource.Change[*PortForwarding], view resource.View) error {
	port := resource.SpecOf[Port](&f.Port)
	mayHave := func(a PortAddress) bool { return a.IP == "" || a.IP == f.FixedIP }
	if f.FixedIP != "" && port != nil && len(port.Addresses) > 0 && !slices.ContainsFunc(port.Addresses, mayHave) && f.FixedIP != lowestIPv4(f.Port.Object) {
		return fmt.Errorf("port %s does not have the address %s; give one that it has as fixedIP, or leave that out", f.Port, f.FixedIP)
	}
	return cmp.Or(
		checkExtension(view, true, "portForwardings", forwardingExtension),
		checkExtension(view, strings.Contains(f.ExternalPort, "-"), "a range in portForwardings", rangesExtension),
	)
}

// The first forwarding ties the floating IP to a router, and the last one frees it.
func (f *PortForwarding) lock() string { return f.FloatingIP.ID }

func (f *PortForwarding) summary() string {
	return fmt.Sprintf("forwarding of %s %s to %s on port %s", f.Protocol, f.ExternalPort, f.InternalPort, f.Port)
}

func (f *PortForwarding) export(d resource.Drafts, _ *resource.Object) error {
	address := resource.DraftOf[FloatingIP](d, f.FloatingIP)
	if address == nil {
		return nil
	}
	entry := Forwarding{Protocol: f.Protocol, ExternalPort: f.ExternalPort, InternalPort: f.InternalPort, Port: new(f.Port), FixedIP: f.FixedIP}
	if !resource.Writable(&entry) {
		return fmt.Errorf("no manifest can forward %s", f.Protocol)
	}
	resource.Omit(&entry.InternalPort, f.ExternalPort)
	resource.Omit(&entry.FixedIP, lowestIPv4(d.Object("Port", f.Port.ID)))
	address.PortForwardings = append(address.PortForwardings, entry)
	slices.SortFunc(address.PortForwardings, func(a, b Forwarding) int {
		first, _, _ := portSpan(a.ExternalPort)
		other, _, _ := portSpan(b.ExternalPort)
		return cmp.Or(cmp.Compare(first, other), cmp.Compare(a.Protocol, b.Protocol))
	})
	return nil
}

func forwardingsPath(addressID string) string {
	return floatingIPs().At(addressID) + "/port_forwardings"
}

// forwardingPath is that of the object with an ID of the form "address/forwarding".
func forwardingPath(id string) string {
	addressID, forwardingID, _ := strings.Cut(id, "/")
	return forwardingsPath(addressID) + "/" + url.PathEscape(forwardingID)
}

func forwardingObject(addressID, networkID string, a rest.Attributes) *resource.Object {
	return &resource.Object{ID: addressID + "/" + a.Text("id"), Spec: &PortForwarding{
		FloatingIP: resource.Ref{ID: addressID}, Protocol: protocolName(a.Text("protocol")), ExternalPort: readPorts(a, "external_port"),
		Port: resource.Ref{ID: a.Text("internal_port_id")}, InternalPort: readPorts(a, "internal_port"), FixedIP: a.Text("internal_ip_address"),
		network: networkID,
	}}
}

// readPorts reads the attribute of that name, or the range that stands in for it.
func readPorts(a rest.Attributes, name string) string {
	if port := rest.Get[int](a, name); port != 0 {
		return spanText(port, port)
	}
	first, last, _ := portSpan(strings.Replace(a.Text(name+"_range"), ":", "-", 1))
	return spanText(first, last)
}

func writePorts(body map[string]any, name, ports string) {
	first, last, _ := portSpan(ports)
	if first == last {
		body[name] = first
	} else {
		body[name+"_range"] = fmt.Sprintf("%d:%d", first, last)
	}
}

// forwardingsOf takes an address's forwardings from its own attributes where those say all. They leave out ranges, and on older
// clouds the IDs.
func forwardingsOf(ctx context.Context, s *rest.Session, address rest.Attributes) ([]rest.Attributes, error) {
	entries := rest.Get[[]rest.Attributes](address, "port_forwardings")
	needed := []string{"id", "internal_port_id", "external_port", "internal_port"}
	if !slices.ContainsFunc(entries, func(a rest.Attributes) bool { return len(a.InUse(needed...)) < len(needed) }) {
		return entries, nil
	}
	return s.IdentifiedEntries(ctx, client.Request{Service: client.Network, Path: forwardingsPath(address.Text("id"))}, "port_forwardings")
}

func listForwardings(ctx context.Context, s *rest.Session) (found []*resource.Object, err error) {
	addresses, err := floatingIPs().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	portEntries, err := Ports().Entries(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	ports := rest.ByID(portEntries)
	for _, address := range addresses {
		entries, err := forwardingsOf(ctx, s, address)
		if err != nil {
			return nil, err
		}
		for _, a := range entries {
			o := forwardingObject(address.Text("id"), address.Text("floating_network_id"), a)
			o.Foreign = isForeign(s, address)
			o.Links = needsWayTo(address, ports[a.Text("internal_port_id")], a.Text("internal_ip_address"))
			found = append(found, o)
		}
	}
	return found, nil
}

func getForwarding(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	a, err := s.One(ctx, client.Request{Service: client.Network, Method: http.MethodGet, Path: forwardingPath(id)}, "port_forwarding")
	if err != nil {
		return nil, err
	}
	addressID, _, _ := strings.Cut(id, "/")
	return forwardingObject(addressID, "", a), nil
}

func createForwarding(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	f := w.Spec.(*PortForwarding)
	if f.FixedIP == "" {
		return nil, resource.Errorf(resource.Waiting, "port %s has no IPv4 address to forward to; give it one", f.Port)
	}
	body := map[string]any{"protocol": f.Protocol, "internal_port_id": f.Port.ID, "internal_ip_address": f.FixedIP}
	writePorts(body, "external_port", f.ExternalPort)
	writePorts(body, "internal_port", f.InternalPort)
	r := client.Request{Service: client.Network, Method: http.MethodPost, Path: forwardingsPath(f.FloatingIP.ID), Body: map[string]any{"port_forwarding": body}}
	a, err := s.One(ctx, r, "port_forwarding")
	switch {
	case says(err, "is not reachable from subnet"):
		return nil, errNoRouterBetween(err)
	case says(err, "PortHasBindingFloatingIP"):
		return nil, resource.Errorf(resource.Waiting, "port %s has a floating IP of its own, and takes no forwarding until it gives that up: %w", f.Port, err)
	case err != nil:
		return nil, err
	}
	return forwardingObject(f.FloatingIP.ID, f.network, a), nil
}

func deleteForwarding(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return floatingIPs().Send(ctx, s, http.MethodDelete, forwardingPath(o.ID), nil)
}

// deleteFloatingIP takes the forwardings off an address if Neutron insists. Those that others added are no steps of a plan
// while no manifest lists any.
func deleteFloatingIP(ctx context.Context, s *rest.Session, o *resource.Object) error {
	err := floatingIPs().Delete(ctx, s, o)
	if !says(err, "FipInUseByPortForwarding") {
		return err
	}
	entries, err := s.IdentifiedEntries(ctx, client.Request{Service: client.Network, Path: forwardingsPath(o.ID)}, "port_forwardings")
	if err != nil {
		return err
	}
	for _, a := range entries {
		if err := deleteForwarding(ctx, s, forwardingObject(o.ID, "", a)); err != nil && !client.IsNotFound(err) {
			return err
		}
	}
	return floatingIPs().Delete(ctx, s, o)
}
