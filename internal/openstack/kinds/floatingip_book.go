package kinds

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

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
	case named == nil && b.unknown(b.cloud, "Network", "Subnet") != "":
		b.block(i, b.unknown(b.cloud, "Network", "Subnet"))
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
		flags := record.Policy
		flags.Protect = flags.Protect || o.Marker.Protect
		return flags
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
