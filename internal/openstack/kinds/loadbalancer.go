package kinds

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// About how long Octavia takes to make a balancer, and to change one.
const (
	balancerCreate = time.Minute
	balancerChange = 3 * time.Second
)

// LoadBalancer is the spec of an Octavia load balancer. Package compose makes its parts, as they depend on other manifests.
type LoadBalancer struct {
	resource.Meta
	BalancerPlacement
	AdminStateUp *bool          `json:"adminStateUp" api:"admin_state_up" doc:"Whether it is switched on. Left out, one that someone switched off stays so, and is reported as drift."`
	FloatingIP   *PublicAddress `json:"floatingIP" spec:"parts" doc:"A floating IP for it: true, an address or its host name to borrow, or where to take one from."`
	Listeners    []Listener     `json:"listeners" spec:"parts,set,always" doc:"The ports that it answers on, each with its members. Any other listener is drift."`

	// HostAddresses are those that VIPHost has in this pass. Only a create uses them.
	HostAddresses []netip.Addr
}

// BalancerPlacement says where a load balancer runs.
type BalancerPlacement struct {
	Subnet           *resource.Ref `json:"subnet" api:"vip_subnet_id" ref:"Subnet" spec:"immutable" doc:"The subnet that its address is on."`
	Network          *resource.Ref `json:"network" api:"vip_network_id" ref:"Network" spec:"immutable" doc:"The network that its address is on, in place of a subnet."`
	VIPAddress       string        `json:"vipAddress" api:"vip_address" format:"host" spec:"immutable" doc:"Its address, or a host name that is resolved once, when it is made. Default: any that is free."`
	VIPHost          string        `json:"vipHost" spec:"internal,immutable,writeonly" doc:"The host name that vipAddress was given as."`
	Provider         string        `json:"provider" api:"provider" max:"64" spec:"immutable" among:"LoadBalancerProvider" doc:"The driver that runs it, such as amphora or ovn. Default: the flavor's, else the cloud's."`
	Flavor           *resource.Ref `json:"flavor" api:"flavor_id" ref:"LoadBalancerFlavor,loose" spec:"immutable" doc:"The name of one of Octavia's flavors. An unknown or disabled one is an error."`
	AvailabilityZone string        `json:"availabilityZone" api:"availability_zone" max:"255" spec:"immutable" among:"LoadBalancerZone" doc:"The zone of Octavia's to run it in."`
}

// PublicAddress is the floating IP of a machine or a load balancer.
type PublicAddress struct {
	Address         string        `json:"address" spec:"short,boolish" emptied:"write false for no public address, or true for one" doc:"true for a new address, false for none, or one of the project's to borrow, by number or by host name."`
	FloatingNetwork *resource.Ref `json:"floatingNetwork" ref:"Network,external" doc:"The external network to take it from. Default: the only one."`
	Pool            *resource.Ref `json:"pool" ref:"FloatingIPPool" doc:"The pool to claim it from."`
}

// Wanted reports whether there is to be a floating IP.
func (p *PublicAddress) Wanted() bool { return p != nil && p.Address != "false" }

// ExcusesEmpty implements resource.Excuser.
func (p *PublicAddress) ExcusesEmpty(string) bool { return p.FloatingNetwork != nil || p.Pool != nil }

// Borrowed is the address or host name that was asked for, if any.
func (p *PublicAddress) Borrowed() string {
	if p.Address == "true" || p.Address == "false" {
		return ""
	}
	return p.Address
}

// Normalize implements resource.Normalizer.
func (p *PublicAddress) Normalize() {
	if canonical, err := resource.Format("host", p.Address); err == nil {
		p.Address = canonical
	}
}

// Validate implements resource.Validator.
func (p *PublicAddress) Validate(errs *resource.FieldErrors) {
	address := p.Borrowed()
	ip, notIP := netip.ParseAddr(address)
	switch _, err := resource.Format("host", address); {
	case p.Pool != nil && (address != "" || p.FloatingNetwork != nil):
		errs.Add("pool", "a floating IP from a pool takes no address or floatingNetwork; the pool gives them")
	case address == "":
	case err != nil, notIP != nil && address != "localhost" && !strings.Contains(address, "."):
		errs.Add("", "floatingIP %q is not true, false, an address or a full host name; for a network or a pool, write {floatingNetwork: …} or {pool: …}", address)
	case notIP == nil && !ip.Is4():
		errs.Add("", "floatingIP %q is not an IPv4 address, as floating IPs are", address)
	}
}

func loadBalancerKind() kind {
	return kind{resource.Kind{
		Name: "LoadBalancer", Spec: reflect.TypeFor[LoadBalancer](), Service: string(client.LoadBalancer), Duration: balancerCreate,
		Precious: "replacing a load balancer drops its connections and may change its address", Rivals: []string{"Port"}, Prepare: prepareBalancers,
		Doc: "An Octavia load balancer with its listeners, pools, monitors and members. Its tags reach all of them.",
	}, balancerDriver{}}
}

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
	}
}

// Check implements resource.Checker.
func (b *LoadBalancer) Check(have *resource.Object) error {
	if have != nil {
		return nil
	}
	if flavor := specBehind[LoadBalancerFlavor](b.Flavor); flavor != nil && !flavor.Enabled {
		return fmt.Errorf("load balancer flavor %q is disabled; choose another", b.Flavor)
	}
	ip, err := b.address()
	return cmp.Or(err, checkPlace(b.Network, b.Subnet, ip))
}

// address is the one to ask for, if any. Of a host name's, it is the first of the subnet's IP version.
func (b *LoadBalancer) address() (string, error) {
	if b.VIPHost == "" {
		return b.VIPAddress, nil
	}
	version := 4
	if subnet := specBehind[Subnet](b.Subnet); subnet != nil {
		version = subnet.ipVersion()
	}
	for _, ip := range b.HostAddresses {
		if ip.Is6() == (version == 6) {
			return ip.String(), nil
		}
	}
	return "", resource.Errorf(resource.Waiting, "the host name %s in vipAddress has no IPv%d address yet", b.VIPHost, version)
}

// prepareBalancers keeps a load balancer from being deleted for one on a network that has no address for it.
func prepareBalancers(e *resource.Estate) {
	seen := survey(e)
	for i, r := range e.Resources {
		if b, ok := r.Spec.(*LoadBalancer); ok && b.Subnet == nil && b.Network != nil && !slices.Contains(r.Policy.IgnoreFields, "network") {
			seen.requireSubnet(i, "vipAddress", b.Network, b.VIPAddress)
		}
	}
}

// Follows implements resource.Follower: a network gives no address before it has a subnet.
func (b *LoadBalancer) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	if b.Subnet != nil {
		return nil
	}
	return subnetKeys(b.Network, all)
}

// Claims implements resource.Claimer.
func (b *LoadBalancer) Claims() []string {
	network := b.Network
	if subnet := specBehind[Subnet](b.Subnet); subnet != nil {
		network = &subnet.Network
	}
	if network == nil {
		return nil
	}
	ip, _ := b.address()
	return addressClaim(cmp.Or(b.VIPAddress, ip), network.ID)
}

// Cost implements resource.Coster.
func (*LoadBalancer) Cost() map[string]int { return map[string]int{"loadbalancer": 1, "port": 1} }

// Summary implements resource.Summarizer.
func (b *LoadBalancer) Summary() string {
	sockets := make([]string, len(b.Listeners))
	for i, l := range b.Listeners {
		sockets[i] = fmt.Sprintf("%s %d", l.Protocol, l.Port)
	}
	return strings.Join(sockets, ", ")
}

type balancerDriver struct{}

func (balancerDriver) object(s *session, a attributes) *resource.Object {
	spec := &LoadBalancer{}
	o := octaviaObject(s, a, spec)
	if o == nil {
		return nil
	}
	readMeta(a, spec, o)
	o.Facts = map[string]any{"provider": spec.Provider, "operatingStatus": a.text("operating_status")}
	if port := a.text("vip_port_id"); port != "" {
		o.Facts["vipPortID"], o.Provides = port, []string{port}
	}
	if spec.VIPAddress != "" {
		o.Addresses = []resource.Address{{IP: spec.VIPAddress, Network: a.text("vip_network_id"), Subnet: a.text("vip_subnet_id")}}
	}
	return o
}

func (d balancerDriver) list(ctx context.Context, s *session) (objects []*resource.Object, err error) {
	entries, err := octaviaBalancers.entries(ctx, s)
	for _, a := range entries {
		if o := d.object(s, a); o != nil {
			objects = append(objects, o)
		}
	}
	return objects, err
}

func (d balancerDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	a, err := octaviaBalancers.entry(ctx, s, id)
	if err != nil {
		return nil, err
	}
	return d.object(s, a), nil
}

func (balancerDriver) body(w resource.Write) map[string]any {
	attrs := body(w)
	writeMeta(w, attrs)
	if tags := metaOf(w.Spec).Tags; w.Object == nil && len(tags) > 0 || changes(w, "tags") {
		attrs["tags"] = append([]string{}, tags...)
	}
	return attrs
}

// create makes the balancer bare. Octavia leaves the VIP's port behind when a provider refuses a part in the same call.
func (d balancerDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	attrs := d.body(w)
	if ip, err := w.Spec.(*LoadBalancer).address(); err != nil {
		return nil, err
	} else if ip != "" {
		attrs["vip_address"] = ip
	}
	return octaviaBalancers.post(ctx, s, attrs)
}

func (d balancerDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	return nil, octaviaBalancers.put(ctx, s, w.Object.ID, d.body(w))
}

func (balancerDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	r := octaviaRequest(http.MethodDelete, octaviaBalancers.at(o.ID), nil)
	r.Query = url.Values{"cascade": {"true"}}
	return s.Do(ctx, r, nil)
}
