package kinds

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// FloatingIPPool is the spec of a set of floating IPs that pass from claim to claim. It is no cloud object.
type FloatingIPPool struct {
	FloatingNetwork *resource.Ref `json:"floatingNetwork" ref:"Network,external" doc:"The external network to take new addresses from. Default: the only one."`
	PreAllocated    []string      `json:"preAllocated" format:"ip" doc:"Addresses that the project already has. They are handed out first and never released; a missing one is skipped and reported."`
	MaxIPs          *int          `json:"maxIPs" min:"0" doc:"How many addresses may be claimed at once, pre-allocated ones included. Further claims wait. Default: no limit."`
	ReclaimPolicy   string        `json:"reclaimPolicy" enum:"retain,delete" default:"retain" doc:"Whether an address that comes back is kept for the next claim, or released."`
}

func floatingIPPoolKind() kind {
	return kind{Kind: resource.Kind{
		Name: "FloatingIPPool", Spec: reflect.TypeFor[FloatingIPPool](), Ownership: resource.Virtual,
		Doc: "A set of floating IPs that pass from claim to claim. A claim is a FloatingIP, Machine or LoadBalancer that names the pool. " +
			"It keeps its address; a new one gets a pre-allocated address, else a retained one, else a new one. " +
			"The pool's status lists the claimed, available and failed addresses. Removing the pool releases those that it retained.",
	}}
}

// Normalize implements resource.Normalizer.
func (p *FloatingIPPool) Normalize() {
	if p.PreAllocated = resource.WithoutRepeats(p.PreAllocated); p.FloatingNetwork == nil {
		p.FloatingNetwork = OnlyExternal()
	}
}

// Validate implements resource.Validator.
func (p *FloatingIPPool) Validate(errs *resource.FieldErrors) {
	for i, address := range p.PreAllocated {
		if ipOf(address).Is6() {
			errs.Add(entryPath("preAllocated", i), "%s is an IPv6 address, and floating IPs are for IPv4 only", address)
		}
	}
}

// Follows implements resource.Follower. Its claims take this over.
func (p *FloatingIPPool) Follows(_ *resource.Resource, all *resource.Index) []resource.Key {
	return subnetKeys(p.FloatingNetwork, all)
}

// poolShare works out which address each claim on one pool has.
type poolShare struct {
	*addressBook
	pool *resource.Resource
	spec *FloatingIPPool

	used            int // claims that have an address, or are about to
	claimed, failed []string
}

func (b *addressBook) share(at int) {
	p := &poolShare{addressBook: b, pool: b.Resources[at], spec: b.Resources[at].Spec.(*FloatingIPPool), claimed: []string{}, failed: []string{}}
	var open []int
	for _, i := range b.wanted {
		if f := b.Resources[i].Spec.(*FloatingIP); f.Pool != nil && f.Pool.Key == p.pool.Key && !p.keeps(i) {
			open = append(open, i)
		}
	}
	lent, returned := p.lendable(), p.returned()
	if why := b.unknown(b.cloud, "Port", "LoadBalancer"); why != "" && len(lent) > 0 {
		for _, i := range open {
			b.block(i, why+", so neither is which claims have the pool's pre-allocated addresses")
		}
		open = nil
	}
	if why := b.unknown(b.cloud, "Network"); why != "" && len(returned) > 0 {
		for _, i := range open {
			b.block(i, why+", so neither is which retained addresses are on the pool's network")
		}
		open = nil
	}
	open, lent = p.match(open, lent, p.leadsTo)
	open, lent = p.match(open, lent, func(o *resource.Object, r *resource.Resource) bool { return b.record(r).ID == o.ID })
	free := slices.DeleteFunc(slices.Concat(lent, returned), p.unusable)
	for _, i := range open {
		switch r := b.Resources[i]; {
		case r.Blocked != "" || r.Policy.Paused:
		case p.spec.MaxIPs != nil && p.used >= *p.spec.MaxIPs:
			b.block(i, fmt.Sprintf("pool %s has given out all that its maxIPs of %d allows; raise that, or remove another claim", p.pool.Key.Name, *p.spec.MaxIPs))
		case b.Resources[i].Spec.(*FloatingIP).ClaimedFrom != "" || len(free) == 0:
			p.used++
		default:
			p.give(i, free[0])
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
	b.edit(at).Facts = map[string]any{"claimed": p.claimed, "available": available, "failed": p.failed}
}

// keeps makes a claim one of the pool's, and reports whether it has an address of its own to keep.
func (p *poolShare) keeps(i int) bool {
	r := p.edit(i)
	f, o, record := r.Spec.(*FloatingIP), p.objectOf(r), p.record(r)
	recorded := p.scope(r.Key.Scope()).byID[record.ID]
	r.Group, r.After, f.FloatingNetwork = p.pool.Key.Name, slices.Concat(r.After, p.pool.After), resource.Clone(p.spec.FloatingNetwork)
	// The pool's network is where new addresses come from, and changing it replaces none.
	r.Policy.IgnoreFields = slices.Concat(r.Policy.IgnoreFields, []string{"floatingNetwork"})
	switch {
	case o != nil && p.ours(o) && !p.isOfPool(o):
		f.ClaimedFrom = r.Group
		return false
	case o != nil:
		p.hold(r, o)
	case p.isPassing(recorded) && !record.Borrowed:
		p.give(i, recorded)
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
	p.used, p.claimed, p.holders[o.ID] = p.used+1, append(p.claimed, o.Name), r.Key
}

func (p *poolShare) give(i int, o *resource.Object) {
	if o.Marker == nil {
		p.borrow(i, o)
	} else {
		p.Resources[i].Former, _ = o.Marker.In(p.cloud)
	}
	p.hold(p.Resources[i], o)
}

// lendable returns the pre-allocated addresses that are nobody's, and notes those that the pool cannot have.
func (p *poolShare) lendable() (addresses []*resource.Object) {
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
	return p.resource(key) == nil && p.Records.PausedLeader(key, p.Resources) == nil
}

// returned gives the pool's own addresses whose claims are gone, less those that the claims wanted kept or protected.
func (p *poolShare) returned() (addresses []*resource.Object) {
	for _, o := range p.scope(resource.Scope{Cloud: p.cloud, Kind: "FloatingIP"}).marked {
		if flags := p.flagsOf(o); p.isPassing(o) && (!flags.Keep && !flags.Protect || strings.Contains(o.Marker.Key.Name, retainedMark)) {
			addresses = append(addresses, o)
		}
	}
	slices.SortFunc(addresses, func(a, b *resource.Object) int { return ipOf(a.Name).Compare(ipOf(b.Name)) })
	return addresses
}

// match gives each open claim the address that it already has by some test, and returns what is left of both.
func (p *poolShare) match(open []int, addresses []*resource.Object, has func(*resource.Object, *resource.Resource) bool) ([]int, []*resource.Object) {
	open = slices.DeleteFunc(open, func(i int) bool {
		at := slices.IndexFunc(addresses, func(o *resource.Object) bool { return has(o, p.Resources[i]) })
		if at < 0 || p.objectOf(p.Resources[i]) != nil {
			return false
		}
		p.give(i, addresses[at])
		addresses = slices.Delete(addresses, at, at+1)
		return true
	})
	return open, addresses
}

// leadsTo reports whether an address is on the port that a claim is for.
func (p *poolShare) leadsTo(o *resource.Object, claim *resource.Resource) bool {
	f, id := claim.Spec.(*FloatingIP), portOfAddress(o)
	is := func(ref *resource.Ref) bool {
		port := p.target(p.cloud, portKind(), ref)
		return port != nil && port.ID == id
	}
	switch {
	case id == "" || f.FixedIP != "" && f.FixedIP != o.Facts["fixedIP"]:
		return false
	case f.Port != nil:
		return is(f.Port) || p.besides(claim, id)
	case f.Balancer != nil:
		return p.resource(f.Balancer.Key) != nil && balancerPort(p.objectOf(p.resource(f.Balancer.Key))) == id
	}
	return slices.ContainsFunc(f.Candidates, func(c Candidate) bool { return is(&c.Port) })
}

// besides reports whether a port is a part of what the claim is a part of. Which of its ports a machine's address goes
// on may be decided later than this.
func (p *poolShare) besides(claim *resource.Resource, portID string) bool {
	port := p.scope(resource.Scope{Cloud: p.cloud, Kind: "Port"}).byID[portID]
	if port == nil || !p.ours(port) || len(claim.Path) == 0 {
		return false
	}
	_, path := port.Marker.In(p.cloud)
	return slices.Equal(path, claim.Path)
}

// unusable reports whether an unclaimed address must not go to a new claim, and notes why if that is a fault.
func (p *poolShare) unusable(o *resource.Object) bool {
	var why string
	switch port := portOfAddress(o); {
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
	network := p.target(p.cloud, networkKind(), p.spec.FloatingNetwork)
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
	p.holders[o.ID], p.Resources = r.Key, append(p.Resources[:len(p.Resources):len(p.Resources)], r)
}
