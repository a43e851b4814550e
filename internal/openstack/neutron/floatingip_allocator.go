package neutron

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// allocator decides, for one cloud, which of the project's floating IPs each desired one stands for.
type allocator struct {
	*resource.Estate
	cloud string
	view  resource.View
	// wanted are the desired floating IPs, and pools the pools, each in the order of their keys.
	wanted, pools []resource.Key
	// addresses are the project's, oldest first.
	addresses []*resource.Object
	byAddress map[string]*resource.Object
	// holders says, by an address's ID, which resource has it.
	holders map[string]resource.Key
	// unmatched holds the resources whose match has failed.
	unmatched map[resource.Key]bool
}

// allocateAddresses gives each desired floating IP that names an address or a pool the object to borrow or to take over.
func allocateAddresses(e *resource.Estate) {
	allocators := map[string]*allocator{}
	for _, r := range e.Resources {
		if r.Existing != nil || r.Key.Kind != "FloatingIP" && r.Key.Kind != "FloatingIPPool" {
			continue
		}
		cloud := r.Key.Cloud
		if allocators[cloud] == nil {
			allocators[cloud] = &allocator{
				Estate: e, cloud: cloud, view: e.View(cloud),
				byAddress: map[string]*resource.Object{}, holders: map[string]resource.Key{}, unmatched: map[resource.Key]bool{},
			}
		}
		b := allocators[cloud]
		if r.Key.Kind == "FloatingIP" {
			b.wanted = append(b.wanted, r.Key)
		} else {
			b.pools = append(b.pools, r.Key)
		}
	}
	for _, cloud := range slices.Sorted(maps.Keys(allocators)) {
		allocators[cloud].allocate()
	}
}

func (b *allocator) allocate() {
	slices.SortFunc(b.wanted, resource.Key.Compare)
	slices.SortFunc(b.pools, resource.Key.Compare)
	all, err := b.view.All("FloatingIP")
	if err != nil {
		for _, key := range b.wanted {
			b.Block(key, err.Error())
		}
		return
	}
	for _, o := range all {
		if !o.Foreign && o.Project == "" {
			b.addresses = append(b.addresses, o)
		}
		if !o.Foreign {
			b.byAddress[o.Name] = o
		}
	}
	for _, key := range b.wanted {
		o, err := b.view.Target("FloatingIP", &resource.Ref{Key: key})
		if err != nil {
			b.setAside(b.Get(key))
		} else if o != nil {
			b.holders[o.ID] = key
		}
	}
	for _, key := range b.wanted {
		if b.Get(key).Spec.(*FloatingIP).Pool == nil && !b.unmatched[key] {
			b.allocateOne(key)
		}
	}
	for _, key := range b.pools {
		b.share(key)
	}
}

// setAside leaves a resource that could not be matched as it is, and keeps every address that may be its own from all others.
func (b *allocator) setAside(r *resource.Resource) {
	b.unmatched[r.Key] = true
	for _, o := range b.addresses {
		if o.ID == b.view.Record(r.Key).ID || b.ours(o) && (o.Marker.Key.Name == r.Key.Name || o.Marker.Key.Name == r.Former.Name) {
			b.holders[o.ID] = r.Key
		}
	}
}

func (b *allocator) ours(o *resource.Object) bool {
	return o.Marker != nil && o.Marker.Owner == b.Owner
}

// target returns the object that a reference stands for, or nil. The callers have asked before whether its listing is known.
func (b *allocator) target(kind string, ref *resource.Ref) *resource.Object {
	o, _ := b.view.Target(kind, ref)
	return o
}

// unknownListing says which of the kinds' listings has failed, or is empty.
func unknownListing(view resource.View, kinds ...string) string {
	for _, kind := range kinds {
		if _, err := view.All(kind); err != nil {
			return err.Error()
		}
	}
	return ""
}

// allocateOne decides for a floating IP that is no claim on a pool.
func (b *allocator) allocateOne(key resource.Key) {
	r := b.Get(key)
	f, own := r.Spec.(*FloatingIP), objectOf(b.view, r)
	named := b.byAddress[f.FloatingIP]
	switch {
	case f.FloatingIP == "":
		if own != nil && b.ours(own) && own.Marker.Group != "" {
			b.Edit(key).Spec.(*FloatingIP).ClaimedFrom = noPool
		}
		if own != nil && (own.Marker == nil && own.ID == r.Policy.AdoptID() || b.ours(own) && own.Marker.Adopted) {
			b.setNetwork(key, own.Addresses[0].Network)
		}
	case named == nil && unknownListing(b.view, "Network", "Subnet") != "":
		b.Block(key, unknownListing(b.view, "Network", "Subnet"))
	case named == nil && b.view.Project().Admin:
		b.setNetwork(key, b.networkHolding(f.FloatingIP))
	case named == nil:
		b.Block(key, fmt.Sprintf("the project has no floating IP %s, and only admins can ask for one by its address; "+
			"have it allocated to the project, or remove floatingIP to take any", f.FloatingIP))
	case named == own, b.succeeds(key, named):
		b.setNetwork(key, named.Addresses[0].Network)
	default:
		b.take(key, named, own)
	}
}

// succeeds reports whether an address was made for the resource by a replacement that was cut off.
func (b *allocator) succeeds(key resource.Key, o *resource.Object) bool {
	record := b.Records[key]
	if record == nil || record.Successor == nil || !b.ours(o) {
		return false
	}
	madeFor, _ := o.Marker.In(b.cloud)
	return madeFor == key
}

// take gives a desired floating IP the address that it names, which the project has and which is not its own.
func (b *allocator) take(key resource.Key, o, own *resource.Object) {
	switch holder, held := b.holders[o.ID]; {
	case held:
		b.Block(key, fmt.Sprintf("%s is the address of %s", o.Name, holder))
	case o.Marker != nil && !b.ours(o):
		b.Block(key, fmt.Sprintf("%s belongs to the owner %s", o.Name, o.Marker.Owner))
	case o.Marker == nil:
		b.borrow(key, o)
	case b.flagsOf(o).Keep:
		b.Block(key, fmt.Sprintf("%s is borrowed once %s has released it", o.Name, o.Marker.Key))
	case own != nil:
		b.Block(key, fmt.Sprintf("it has the address %s, and %s is that of %s", own.Name, o.Name, o.Marker.Key))
	default:
		// Its manifest is gone, and it would be deleted although this one asks for it.
		b.Edit(key).Former, _ = o.Marker.In(b.cloud)
		b.holders[o.ID] = key
		b.setNetwork(key, o.Addresses[0].Network)
	}
}

func (b *allocator) borrow(key resource.Key, o *resource.Object) {
	r := b.Edit(key)
	f := r.Spec.(*FloatingIP)
	r.Existing, f.FloatingNetwork, f.FloatingSubnet = &resource.Filter{ID: o.ID}, nil, nil
	b.holders[o.ID] = r.Key
	if field := b.unmetSetting(f, o.Spec.(*FloatingIP)); field != "" && !slices.Contains(r.Policy.IgnoreFields, field) {
		b.Block(key, fmt.Sprintf("%s is borrowed, so it is never changed, and it has another %s; remove that field, or adopt the address by its ID", o.Name, field))
	}
}

// unmetSetting names a field that a manifest states and a borrowed address does not have, if there is one.
func (b *allocator) unmetSetting(want, have *FloatingIP) string {
	policy := b.target("QoSPolicy", want.QoSPolicy)
	switch {
	case want.DNSName != "" && want.DNSName != have.DNSName:
		return "dnsName"
	case want.DNSDomain != "" && want.DNSDomain != have.DNSDomain:
		return "dnsDomain"
	case want.QoSPolicy != nil && (have.QoSPolicy == nil || policy != nil && policy.ID != have.QoSPolicy.ID):
		return "qosPolicy"
	}
	return ""
}

// flagsOf returns the flags of an object of ours, with those that its manifest last asked for.
func (b *allocator) flagsOf(o *resource.Object) resource.Flags {
	key, _ := o.Marker.In(b.cloud)
	if record := b.Records[key]; record != nil && record.ID == o.ID {
		flags := record.Policy
		flags.Protect = flags.Protect || o.Marker.Protect
		return flags
	}
	return o.Marker.Flags
}

// setNetwork puts the network that the address decides in place of the default, which fails where there are several.
func (b *allocator) setNetwork(key resource.Key, id string) {
	if id == "" || !isOnlyExternal(b.Get(key).Spec.(*FloatingIP).FloatingNetwork) {
		return
	}
	ref := &resource.Ref{Existing: &resource.Filter{ID: id}}
	if network := b.target("Network", resource.ByID(id)); network != nil && b.ours(network) {
		manifest, _ := network.Marker.In(b.cloud)
		if b.Get(manifest) == nil {
			return
		}
		ref = new(b.Get(manifest).Ref()) // a lookup matches nothing of ours
	}
	b.Edit(key).Spec.(*FloatingIP).FloatingNetwork = ref
}

// networkHolding returns the ID of the external network whose range has the address, if there is one.
func (b *allocator) networkHolding(address string) string {
	all, _ := b.view.All("Subnet")
	for _, o := range all {
		subnet := o.Spec.(*Subnet)
		if network := b.target("Network", &subnet.Network); network != nil && subnet.prefix().Contains(rest.IP(address)) {
			if *cmp.Or(network.Spec.(*Network).External, new(false)) {
				return network.ID
			}
		}
	}
	return ""
}

// chooseCandidates keeps one association of each floating IP that has candidates.
func chooseCandidates(e *resource.Estate) {
	chosen := map[resource.Key]resource.Key{}
	for _, r := range e.Resources {
		f, ok := r.Spec.(*FloatingIP)
		if !ok || len(f.Candidates) == 0 {
			continue
		}
		view := e.View(r.Key.Cloud)
		if why := unknownListing(view, "FloatingIP", "Port"); why != "" {
			e.Block(r.Key, why)
			continue
		}
		chosen[r.Key] = f.parts(r)[bestCandidate(view, objectOf(view, r), f.Candidates)].Key
	}
	e.Resources = slices.DeleteFunc(e.Resources, func(r *resource.Resource) bool {
		a, ok := r.Spec.(*FloatingIPAssociation)
		return ok && !chosen[a.FloatingIP.Key].IsZero() && chosen[a.FloatingIP.Key] != r.Key
	})
}

// bestCandidate is the one that has the address, else the first whose server is ready, else the first. The address may be nil.
func bestCandidate(view resource.View, address *resource.Object, candidates []Candidate) int {
	for i, c := range candidates {
		port, _ := view.Target("Port", &c.Port)
		if address != nil && port != nil && port.ID == PortOfAddress(address) {
			return i
		}
	}
	return max(0, slices.IndexFunc(candidates, func(c Candidate) bool {
		server, _ := view.Target("Server", c.Server)
		return server != nil && server.State == resource.Ready
	}))
}
