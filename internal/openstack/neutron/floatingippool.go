package neutron

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// FloatingIPPool is the spec of a set of floating IPs that pass from claim to claim. It is no cloud object.
type FloatingIPPool struct {
	FloatingNetwork *resource.Ref `json:"floatingNetwork" ref:"Network,external" doc:"The external network to take new addresses from. Default: the only one."`
	PreAllocated    []string      `json:"preAllocated" spec:"fromgit" format:"ip" doc:"Addresses that the project already has. They are handed out first and never released; a missing one is skipped and reported."`
	MaxIPs          *int          `json:"maxIPs" min:"0" doc:"How many addresses may be claimed at once, pre-allocated ones included. Further claims wait. Default: no limit."`
	ReclaimPolicy   string        `json:"reclaimPolicy" enum:"retain,delete" default:"retain" doc:"Whether an address that comes back is kept for the next claim, or released."`
}

// FloatingIPPoolKind defines FloatingIPPool.
func FloatingIPPoolKind() rest.Kind {
	return rest.Kind{Kind: resource.Define(resource.Def[*FloatingIPPool]{
		Doc: "A set of floating IPs that pass from claim to claim. A claim is a FloatingIP, Machine or LoadBalancer that names the pool. " +
			"It keeps its address; a new one gets a pre-allocated address, else a retained one, else a new one. " +
			"The pool's status lists the claimed, available and failed addresses. Removing the pool releases those that it retained.",
		Ownership: resource.Virtual,
		// Its claims follow whatever it follows.
		Links: func(p *FloatingIPPool, _ *resource.Index) []resource.Link { return FollowsSubnets(p.FloatingNetwork) },
	})}
}

var _ resource.Normalizer = (*FloatingIPPool)(nil)
var _ resource.Validator = (*FloatingIPPool)(nil)

// Normalize implements resource.Normalizer.
func (p *FloatingIPPool) Normalize() {
	p.PreAllocated = resource.WithoutRepeats(p.PreAllocated)
	if p.FloatingNetwork == nil {
		p.FloatingNetwork = OnlyExternal()
	}
}

// Validate implements resource.Validator.
func (p *FloatingIPPool) Validate(errs *resource.FieldErrors) {
	for i, address := range p.PreAllocated {
		if rest.IP(address).Is6() {
			errs.Add(resource.EntryPath("preAllocated", i), "%s is an IPv6 address, and floating IPs are for IPv4 only", address)
		}
	}
}

// poolShare works out which address each claim on one pool has.
type poolShare struct {
	*allocator
	pool *resource.Resource
	spec *FloatingIPPool

	used            int // claims that have an address, or are about to
	claimed, failed []string
}

func (b *allocator) share(pool resource.Key) {
	p := &poolShare{allocator: b, pool: b.Get(pool), spec: b.Get(pool).Spec.(*FloatingIPPool), claimed: []string{}, failed: []string{}}
	var open []resource.Key
	for _, key := range b.wanted {
		if f := b.Get(key).Spec.(*FloatingIP); f.Pool != nil && f.Pool.Key == p.pool.Key && !p.keeps(key) {
			open = append(open, key)
		}
	}
	lent, returned := p.unclaimedAddresses(), p.returned()
	if why := unknownListing(b.view, "Port", "LoadBalancer"); why != "" && len(lent) > 0 {
		for _, key := range open {
			b.Block(key, why+", so neither is which claims have the pool's pre-allocated addresses")
		}
		open = nil
	}
	if why := unknownListing(b.view, "Network"); why != "" && len(returned) > 0 {
		for _, key := range open {
			b.Block(key, why+", so neither is which retained addresses are on the pool's network")
		}
		open = nil
	}
	open, lent = p.match(open, lent, p.leadsTo)
	open, lent = p.match(open, lent, func(o *resource.Object, r *resource.Resource) bool { return b.view.Record(r.Key).ID == o.ID })
	free := slices.DeleteFunc(slices.Concat(lent, returned), p.unusable)
	for _, key := range open {
		switch r := b.Get(key); {
		case r.Blocked != "" || r.Policy.Paused:
		case p.spec.MaxIPs != nil && p.used >= *p.spec.MaxIPs:
			b.Block(key, fmt.Sprintf("pool %s has given out all that its maxIPs of %d allows; raise that, or remove another claim", p.pool.Key.Name, *p.spec.MaxIPs))
		case b.Get(key).Spec.(*FloatingIP).ClaimedFrom != "" || len(free) == 0:
			p.used++
		default:
			p.give(key, free[0])
			free = free[1:]
		}
	}
	available := []string{}
	for _, o := range free {
		if o.Marker == nil || p.retains(o) {
			available = append(available, o.Name)
		}
	}
	for _, o := range returned {
		if _, held := b.holders[o.ID]; !held && p.retains(o) {
			p.retain(o)
		}
	}
	slices.Sort(p.claimed)
	b.Edit(pool).Outputs = map[string]any{"claimed": p.claimed, "available": available, "failed": p.failed}
}

// keeps makes a claim one of the pool's, and reports whether it has an address of its own to keep.
func (p *poolShare) keeps(key resource.Key) bool {
	r := p.Edit(key)
	f, o, record := r.Spec.(*FloatingIP), objectOf(p.view, r), p.view.Record(r.Key)
	recorded := p.target("FloatingIP", resource.ByID(record.ID))
	r.Group = p.pool.Key.Name
	r.After = slices.Concat(r.After, p.pool.After)
	f.FloatingNetwork = resource.Clone(p.spec.FloatingNetwork)
	// The pool's network is where new addresses come from, and changing it replaces none.
	r.Policy.IgnoreFields = slices.Concat(r.Policy.IgnoreFields, []string{"floatingNetwork"})
	switch {
	case p.unmatched[key]:
		p.used++
	case o != nil && p.ours(o) && !p.isOfPool(o):
		f.ClaimedFrom = r.Group
		return false
	case o != nil:
		p.hold(r, o)
	case p.isPassing(recorded) && !record.Borrowed:
		p.give(key, recorded)
	case record.ID != "" && !record.Borrowed || record.Intent == resource.Creating:
		p.used++ // it vanished, or is yet to be listed; either way it must not quietly get another
	default:
		return false
	}
	return true
}

func (p *poolShare) listed(o *resource.Object) bool {
	return slices.Contains(p.spec.PreAllocated, o.Name)
}

func (p *poolShare) isOfPool(o *resource.Object) bool {
	return p.listed(o) || o.Marker.Group != "" && (o.Marker.Group == p.pool.Key.Name || o.Marker.Group == p.pool.Former.Name)
}

// hold notes that a claim has an address. One that we made, and that was then listed as pre-allocated, is never released.
func (p *poolShare) hold(r *resource.Resource, o *resource.Object) {
	if r.Existing == nil && p.listed(o) {
		r.Policy.OnDelete = resource.Keep
	}
	p.used++
	p.claimed = append(p.claimed, o.Name)
	p.holders[o.ID] = r.Key
}

func (p *poolShare) give(key resource.Key, o *resource.Object) {
	if o.Marker == nil {
		p.borrow(key, o)
	} else {
		p.Get(key).Former, _ = o.Marker.In(p.cloud)
	}
	p.hold(p.Get(key), o)
}

// unclaimedAddresses returns the pre-allocated addresses that are nobody's, and notes those that the pool cannot have.
func (p *poolShare) unclaimedAddresses() (addresses []*resource.Object) {
	for _, address := range p.spec.PreAllocated {
		switch o := p.byAddress[address]; {
		case o == nil:
			p.failed = append(p.failed, address+": the project does not have it")
		case slices.Contains(p.claimed, address):
		case !p.holders[o.ID].IsZero():
			p.failed = append(p.failed, fmt.Sprintf("%s: it is the address of %s", address, p.holders[o.ID]))
		case o.Marker == nil:
			addresses = append(addresses, o)
		case !p.ours(o):
			p.failed = append(p.failed, address+": it belongs to the owner "+o.Marker.Owner)
		}
	}
	return addresses
}

// isPassing reports whether an address still carries the marker of a claim that is gone.
func (p *poolShare) isPassing(o *resource.Object) bool {
	if o == nil || !p.ours(o) || !p.isOfPool(o) || !p.holders[o.ID].IsZero() {
		return false
	}
	key, _ := o.Marker.In(p.cloud)
	return p.Get(key) == nil && p.Records.PausedLeader(key, p.Resources) == nil
}

// returned gives the pool's own addresses whose claims are gone, less those that the claims wanted kept or protected.
func (p *poolShare) returned() (addresses []*resource.Object) {
	seen := map[string]bool{}
	for _, o := range p.addresses {
		if !p.ours(o) || seen[o.Marker.Key.Name] { // the younger of two with one marker is a duplicate
			continue
		}
		seen[o.Marker.Key.Name] = true
		flags := p.flagsOf(o)
		if p.isPassing(o) && (!flags.Keep && !flags.Protect || strings.Contains(o.Marker.Key.Name, retainedMark)) {
			addresses = append(addresses, o)
		}
	}
	slices.SortFunc(addresses, func(a, b *resource.Object) int { return rest.IP(a.Name).Compare(rest.IP(b.Name)) })
	return addresses
}

// match gives each open claim the address that it already has by some test, and returns what is left of both.
func (p *poolShare) match(open []resource.Key, addresses []*resource.Object, has func(*resource.Object, *resource.Resource) bool) ([]resource.Key, []*resource.Object) {
	open = slices.DeleteFunc(open, func(key resource.Key) bool {
		at := slices.IndexFunc(addresses, func(o *resource.Object) bool { return has(o, p.Get(key)) })
		if at < 0 || objectOf(p.view, p.Get(key)) != nil {
			return false
		}
		p.give(key, addresses[at])
		addresses = slices.Delete(addresses, at, at+1)
		return true
	})
	return open, addresses
}

// leadsTo reports whether an address is on the port that a claim is for.
func (p *poolShare) leadsTo(o *resource.Object, claim *resource.Resource) bool {
	f, id := claim.Spec.(*FloatingIP), PortOfAddress(o)
	is := func(ref *resource.Ref) bool {
		port := p.target("Port", ref)
		return port != nil && port.ID == id
	}
	switch {
	case id == "" || f.FixedIP != "" && f.FixedIP != o.Outputs["fixedIP"]:
		return false
	case f.Port != nil:
		return is(f.Port) || p.besides(claim, id)
	case f.Balancer != nil:
		return balancerPort(p.target("LoadBalancer", f.Balancer)) == id
	}
	return slices.ContainsFunc(f.Candidates, func(c Candidate) bool { return is(&c.Port) })
}

// besides reports whether a port is a part of what the claim is a part of. Which of its ports a machine's address goes
// on may be decided later than this.
func (p *poolShare) besides(claim *resource.Resource, portID string) bool {
	port := p.target("Port", resource.ByID(portID))
	if port == nil || !p.ours(port) || len(claim.Path) == 0 {
		return false
	}
	_, path := port.Marker.In(p.cloud)
	return slices.Equal(path, claim.Path)
}

// unusable reports whether an unclaimed address must not go to a new claim, and notes why if that is a fault.
func (p *poolShare) unusable(o *resource.Object) bool {
	var why string
	switch port := PortOfAddress(o); {
	case o.Marker != nil && !p.retains(o):
		return true
	case o.Status == "ERROR":
		why = "Neutron has it in ERROR"
	case o.Marker == nil && port != "" && !p.associatedByUs(o.ID+"/"+port):
		why = "it is in use on port " + port
	case o.Marker != nil && !p.listed(o) && !p.onPoolNetwork(o):
		why = "it is not on the pool's network"
	default:
		return false
	}
	p.failed = append(p.failed, o.Name+": "+why)
	return true
}

func (p *poolShare) associatedByUs(id string) bool {
	for key, record := range p.Records {
		if key.Kind == "FloatingIPAssociation" && key.Cloud == p.cloud && record != nil && record.ID == id && !record.Borrowed {
			return true
		}
	}
	return false
}

func (p *poolShare) onPoolNetwork(o *resource.Object) bool {
	network := p.target("Network", p.spec.FloatingNetwork)
	return network == nil || network.ID == o.Addresses[0].Network
}

// retainedMark is between the pool's name and the address in the key of a retained address. No manifest's name has it.
const retainedMark = "~"

func (p *poolShare) retains(o *resource.Object) bool {
	return p.spec.ReclaimPolicy != "delete" || p.listed(o)
}

// retain makes a returned address a part of the pool, which leads nowhere.
func (p *poolShare) retain(o *resource.Object) {
	r := p.pool.Part("FloatingIP", retainedMark+o.Name, &FloatingIP{})
	r.Group, r.Former, r.Policy.Adopt, r.Policy.IgnoreFields = p.pool.Key.Name, resource.Key{}, "", nil
	if key, _ := o.Marker.In(p.cloud); key != r.Key {
		r.Former = key
	}
	if p.listed(o) {
		r.Policy.OnDelete = resource.Keep
	}
	p.holders[o.ID] = r.Key
	p.Resources = append(p.Resources, r)
}
