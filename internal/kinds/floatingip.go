package kinds

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// FloatingIP is the spec of a floating IP. It has no name: its object is called by its address.
type FloatingIP struct {
	Description     string        `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Tags            []string      `json:"tags" spec:"additive" format:"tag" doc:"Tags. Those that others add stay."`
	FloatingNetwork *resource.Ref `json:"floatingNetwork" api:"floating_network_id" ref:"Network,external" spec:"immutable" doc:"The external network to take it from. Default: that of floatingSubnet or floatingIP, else the only one."`
	FloatingSubnet  *resource.Ref `json:"floatingSubnet" api:"subnet_id" ref:"Subnet" spec:"immutable,writeonly" doc:"The subnet of that network to take it from."`
	FloatingIP      string        `json:"floatingIP" api:"floating_ip_address" format:"host" spec:"immutable" doc:"The address, or its host name. One that the project already has is borrowed: associated, but never marked or released. Only admins can ask for one that the project lacks."`
	Pool            *resource.Ref `json:"pool" ref:"FloatingIPPool" spec:"parts" doc:"The pool to claim it from, in place of the three fields above."`
	Port            *resource.Ref `json:"port" ref:"Port" spec:"parts,always" doc:"The port that it leads to. Left out, it leads nowhere."`
	FixedIP         string        `json:"fixedIP" format:"ip" spec:"parts" doc:"Which of that port's addresses it leads to. Default: the first IPv4 one."`

	Balancer    *resource.Ref `json:"balancer" ref:"LoadBalancer" spec:"parts,internal" doc:"The load balancer that it leads to, in place of a port."`
	ClaimedFrom string        `json:"claimedFrom" spec:"immutable,internal" doc:"The pool that it is of. It is set only to replace an address that is of another."`
	Candidates  []Candidate   `json:"candidates" spec:"parts,internal" doc:"In place of a port, several: it stays on the one that has it, and otherwise goes to the first."`
}

// Candidate is a port that may hold a floating IP.
type Candidate struct {
	Port   resource.Ref  `json:"port" ref:"Port" spec:"required" doc:"The port."`
	Server *resource.Ref `json:"server" ref:"Server" doc:"The server that must be ready before the port gets the address."`
}

// noPool is the ClaimedFrom of an address that is of no pool. No manifest can have this name.
const noPool = "(none)"

func floatingIPKind() kind {
	return neutronKind[FloatingIP](resource.Kind{
		Duration: time.Second, Precious: "replacing a floating IP gives up its address", Prepare: prepareFloatingIPs,
		Doc: "An address on an external network that leads to a port. It has no name in OpenStack, so it is adopted by its ID.",
	}, neutronFloatingIPs())
}

// onlyExternal is the default of floatingNetwork.
func onlyExternal() *resource.Ref {
	return &resource.Ref{Existing: &resource.Filter{Fields: map[string]string{"external": "true"}}}
}

func isOnlyExternal(ref *resource.Ref) bool {
	return ref != nil && reflect.DeepEqual(ref.Existing, onlyExternal().Existing)
}

func networkWords(ref *resource.Ref) string {
	if isOnlyExternal(ref) {
		return "the external network"
	}
	return "network " + ref.String()
}

// Normalize implements resource.Normalizer.
func (f *FloatingIP) Normalize() {
	if f.FloatingNetwork == nil && f.FloatingSubnet == nil && f.Pool == nil {
		f.FloatingNetwork = onlyExternal()
	}
}

// Validate implements resource.Validator.
func (f *FloatingIP) Validate(errs *resource.FieldErrors) {
	if f.Pool != nil && (f.FloatingNetwork != nil || f.FloatingSubnet != nil || f.FloatingIP != "") {
		errs.Add("pool", "the pool chooses the address; remove floatingNetwork, floatingSubnet and floatingIP, or pool")
	}
	if f.FixedIP != "" && f.Port == nil && len(f.Candidates) == 0 {
		errs.Add("fixedIP", "fixedIP needs the port that has it")
	}
	if ipOf(f.FloatingIP).Is6() {
		errs.Add("floatingIP", "%s is an IPv6 address, and floating IPs are for IPv4 only", f.FloatingIP)
	}
	if ipOf(f.FixedIP).Is6() {
		errs.Add("fixedIP", "%s is an IPv6 address, and floating IPs are for IPv4 only", f.FixedIP)
	}
}

// Parts implements resource.Parter. There is one for each candidate, of which Prepare keeps one.
func (f *FloatingIP) Parts(r *resource.Resource) (parts []*resource.Resource) {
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
	return parts
}

// Follows implements resource.Follower.
func (f *FloatingIP) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	return subnetKeys(f.FloatingNetwork, all)
}

// Complete implements resource.Completer.
func (f *FloatingIP) Complete() error {
	if subnet := subnetOf(f.FloatingSubnet); subnet != nil && f.FloatingNetwork == nil {
		f.FloatingNetwork = resource.ByID(subnet.Network.ID)
	}
	return nil
}

// Check implements resource.Checker.
func (f *FloatingIP) Check(*resource.Object) error {
	subnet := subnetOf(f.FloatingSubnet)
	if subnet != nil && f.FloatingNetwork != nil && f.FloatingNetwork.ID != "" && subnet.Network.ID != f.FloatingNetwork.ID {
		return fmt.Errorf("subnet %s is not on %s", f.FloatingSubnet, networkWords(f.FloatingNetwork))
	}
	return nil
}

// Claims implements resource.Claimer.
func (f *FloatingIP) Claims() []string { return claimOn("address", f.FloatingIP) }

// Cost implements resource.Coster.
func (*FloatingIP) Cost() map[string]int { return map[string]int{"floatingip": 1} }

// Summary implements resource.Summarizer.
func (f *FloatingIP) Summary() string {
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

func neutronFloatingIPs() neutron[FloatingIP] {
	return neutron[FloatingIP]{
		path: "floatingips", one: "floatingip", extra: []string{"port_id", "fixed_ip_address", "router_id"},
		beyond: []string{"port_forwardings", "qos_policy_id", "dns_name"},
		read: func(a attributes, f *FloatingIP, o *resource.Object) {
			network := a.text("floating_network_id")
			o.Name, o.Facts = f.FloatingIP, map[string]any{"address": f.FloatingIP}
			o.Addresses = []resource.Address{{IP: f.FloatingIP, Floating: true, Network: network}}
			o.Precedes = []string{subnetsOn(network)}
			if port := a.text("port_id"); port != "" {
				o.Facts["portID"], o.Facts["fixedIP"] = port, a.text("fixed_ip_address")
			}
			if f.ClaimedFrom = noPool; o.Marker != nil && o.Marker.Group != "" {
				f.ClaimedFrom = o.Marker.Group
			}
		},
	}
}

// portOfAddress is the ID of the port that an observed floating IP leads to, if any.
func portOfAddress(o *resource.Object) string {
	id, _ := o.Facts["portID"].(string)
	return id
}

// addressBook decides, for one cloud, which of the project's floating IPs each desired one stands for.
type addressBook struct {
	*surveyed
	cloud     string
	wanted    []int // the places in Resources of the desired floating IPs, in the order of their keys
	pools     []int
	byAddress map[string]*resource.Object
	holders   map[string]resource.Key // by the object's ID
}

func prepareFloatingIPs(e *resource.Estate) {
	seen, books := survey(e), map[string]*addressBook{}
	var clouds []string
	for i, r := range e.Resources {
		if r.Existing != nil || r.Key.Kind != "FloatingIP" && r.Key.Kind != "FloatingIPPool" {
			continue
		}
		b := books[r.Key.Cloud]
		if b == nil {
			b = &addressBook{surveyed: seen, cloud: r.Key.Cloud, byAddress: map[string]*resource.Object{}, holders: map[string]resource.Key{}}
			books[b.cloud], clouds = b, append(clouds, b.cloud)
		}
		if r.Key.Kind == "FloatingIP" {
			b.wanted = append(b.wanted, i)
		} else {
			b.pools = append(b.pools, i)
		}
	}
	for _, cloud := range clouds {
		books[cloud].settle()
	}
	chooseCandidates(seen)
}

func (b *addressBook) settle() {
	byKey := func(i, j int) int { return b.Resources[i].Key.Compare(b.Resources[j].Key) }
	slices.SortFunc(b.wanted, byKey)
	slices.SortFunc(b.pools, byKey)
	if why := b.unknown(b.cloud, "FloatingIP"); why != "" {
		for _, i := range b.wanted {
			b.block(i, why)
		}
		return
	}
	for _, o := range b.objects(b.cloud, "FloatingIP") {
		if !o.Foreign {
			b.byAddress[o.Name] = o
		}
	}
	for _, i := range b.wanted {
		if o := b.objectOf(b.Resources[i]); o != nil {
			b.holders[o.ID] = b.Resources[i].Key
		}
	}
	for _, i := range b.wanted {
		if b.Resources[i].Spec.(*FloatingIP).Pool == nil {
			b.settleOne(i)
		}
	}
	for _, i := range b.pools {
		b.share(i)
	}
}

// settleOne decides for a floating IP that is no claim on a pool.
func (b *addressBook) settleOne(i int) {
	r := b.Resources[i]
	f, own := r.Spec.(*FloatingIP), b.objectOf(r)
	named := b.byAddress[f.FloatingIP]
	switch {
	case f.FloatingIP == "":
		if own != nil && b.ours(own) && own.Marker.Group != "" {
			b.edit(i).Spec.(*FloatingIP).ClaimedFrom = noPool
		}
		if own != nil && (own.Marker == nil && own.ID == r.Policy.AdoptID() || b.ours(own) && own.Marker.Adopted) {
			b.settleNetwork(i, own.Addresses[0].Network)
		}
	case named == nil && b.Snapshot.Projects[b.cloud].Admin:
		b.settleNetwork(i, b.networkHolding(f.FloatingIP))
	case named == nil:
		b.block(i, fmt.Sprintf("the project has no floating IP %s, and only admins can ask for one by its address; "+
			"have it allocated to the project, or remove floatingIP to take any", f.FloatingIP))
	case named == own:
		b.settleNetwork(i, own.Addresses[0].Network)
	default:
		b.take(i, named, own)
	}
}

// take gives a desired floating IP the address that it names, which the project has and which is not its own.
func (b *addressBook) take(i int, o, own *resource.Object) {
	key := b.Resources[i].Key
	switch holder, held := b.holders[o.ID]; {
	case held:
		b.block(i, fmt.Sprintf("%s is the address of %s", o.Name, holder))
	case o.Marker != nil && !b.ours(o):
		b.block(i, fmt.Sprintf("%s belongs to the owner %s", o.Name, o.Marker.Owner))
	case o.Marker == nil:
		b.borrow(i, o)
	case b.flagsOf(o).Keep:
		b.block(i, fmt.Sprintf("%s is borrowed once %s has released it", o.Name, o.Marker.Key))
	case own != nil:
		b.block(i, fmt.Sprintf("it has the address %s, and %s is that of %s", own.Name, o.Name, o.Marker.Key))
	default:
		// Its manifest is gone, and it would be deleted although this one asks for it.
		b.edit(i).Former, _ = o.Marker.In(b.cloud)
		b.holders[o.ID] = key
		b.settleNetwork(i, o.Addresses[0].Network)
	}
}

func (b *addressBook) borrow(i int, o *resource.Object) {
	r := b.edit(i)
	f := r.Spec.(*FloatingIP)
	r.Existing, f.FloatingNetwork, f.FloatingSubnet = &resource.Filter{ID: o.ID}, nil, nil
	b.holders[o.ID] = r.Key
}

// flagsOf returns the flags of an object of ours, with those that its manifest last asked for.
func (b *addressBook) flagsOf(o *resource.Object) resource.Flags {
	key, _ := o.Marker.In(b.cloud)
	if record := b.Records[key]; record != nil && record.ID == o.ID {
		return resource.Flags{Keep: record.Policy.Keep, Protect: record.Policy.Protect || o.Marker.Protect}
	}
	return o.Marker.Flags
}

// settleNetwork puts the network that the address decides in place of the default, which fails where there are several.
func (b *addressBook) settleNetwork(i int, id string) {
	if id == "" || !isOnlyExternal(b.Resources[i].Spec.(*FloatingIP).FloatingNetwork) {
		return
	}
	ref := &resource.Ref{Existing: &resource.Filter{ID: id}}
	if network := b.scope(resource.Scope{Cloud: b.cloud, Kind: "Network"}).byID[id]; network != nil && b.ours(network) {
		key, _ := network.Marker.In(b.cloud)
		if b.resource(key) == nil {
			return
		}
		ref = new(b.resource(key).Ref()) // a lookup matches nothing of ours
	}
	b.edit(i).Spec.(*FloatingIP).FloatingNetwork = ref
}

// networkHolding returns the ID of the external network whose range has the address, if there is one.
func (b *addressBook) networkHolding(address string) string {
	networks := b.scope(resource.Scope{Cloud: b.cloud, Kind: "Network"}).byID
	for _, o := range b.objects(b.cloud, "Subnet") {
		subnet := o.Spec.(*Subnet)
		if network := networks[subnet.Network.ID]; network != nil && subnet.prefix().Contains(ipOf(address)) {
			if *cmp.Or(network.Spec.(*Network).External, new(false)) {
				return network.ID
			}
		}
	}
	return ""
}
