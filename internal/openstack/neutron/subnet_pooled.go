package neutron

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// A subnet that leaves its range to a pool has no CIDR in its desired spec. The field then belongs to the cloud, like any other that
// is left out, so the range stays for as long as the object does. Only what rests on a subnet that is yet to be made lacks the range.

// delegatedPool is what Neutron shows as the pool of a subnet whose prefix an IPv6 router delegates.
const delegatedPool = "prefix_delegation"

// awaitsRange reports whether the spec leaves the range to a pool.
func (s *Subnet) awaitsRange() bool { return s.CIDR == "" && s.SubnetPool != nil }

func (s *Subnet) isFrom(poolID string) bool { return s.SubnetPool != nil && s.SubnetPool.ID == poolID }

func (s *Subnet) summary() string {
	switch {
	case !s.awaitsRange():
		return s.CIDR
	case s.PrefixLength == 0:
		return "a range from pool " + s.SubnetPool.String()
	}
	return fmt.Sprintf("a /%d from pool %s", s.PrefixLength, s.SubnetPool)
}

// validateWithoutRange refuses the fields that make sense only within a known range. The rest is checked once the pool is known.
func (s *Subnet) validateWithoutRange(errs *resource.FieldErrors) {
	const advice = "; state a cidr from the pool too, or leave this out"
	switch {
	case s.SubnetPool == nil:
		errs.Add("", "cidr is required, unless the range comes from a subnetPool")
	case len(s.AllocationPools) > 0:
		errs.Add("allocationPools", "allocationPools need a known range"+advice)
	case s.Gateway != "" && s.Gateway != noGateway:
		errs.Add("gateway", "a gateway's address needs a known range"+advice)
	default:
		s.validateGateway(errs)
	}
}

// checkPool refuses a new subnet that its pool cannot give, or whose other fields do not fit what it will give.
func (s *Subnet) checkPool(change resource.Change[*Subnet], view resource.View) error {
	pool := resource.SpecOf[SubnetPool](s.SubnetPool)
	if pool == nil || pool.ranges() == nil {
		return nil
	}
	shortest, length, longest := pool.lengths()
	if s.CIDR != "" {
		length = s.prefix().Bits()
	} else if s.PrefixLength != 0 {
		length = s.PrefixLength
	}
	if length < shortest || length > longest {
		return fmt.Errorf("pool %s gives ranges from /%d to /%d, and no /%d; ask for one of those", s.SubnetPool, shortest, longest, length)
	}
	free, err := s.freeInPool(pool, change.Object, view)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(free, func(block netip.Prefix) bool {
		return block.Bits() <= length && (s.CIDR == "" || block.Overlaps(s.prefix()))
	})
	switch {
	case i < 0 && s.CIDR != "":
		return resource.Errorf(resource.Waiting, "%s is not free in pool %s; choose another range, or add it to the pool's prefixes", s.CIDR, s.SubnetPool)
	case i < 0:
		return resource.Errorf(resource.Waiting, "pool %s has no free /%d; choose another prefixLength, or add to the pool's prefixes", s.SubnetPool, length)
	}
	sample := resource.Clone(s)
	sample.PrefixLength = 0
	if s.CIDR == "" {
		sample.CIDR = netip.PrefixFrom(free[i].Addr(), length).String()
	}
	if faults := resource.Check(sample); len(faults) > 0 {
		return fmt.Errorf("with a range from pool %s, %s", s.SubnetPool, faults[0].Message)
	}
	return nil
}

// freeInPool returns what the listed subnets leave of the pool, once the one that is replaced has gone. That may be nil. A create
// may simply try, so it also counts on the ranges of marked subnets that no manifest has: this plan may delete them.
func (s *Subnet) freeInPool(pool *SubnetPool, replaced *resource.Object, view resource.View) (ranges, error) {
	inGit := map[*resource.Object]bool{}
	for _, r := range view.Resources("Subnet") {
		inGit[objectOf(view, r)] = true
	}
	subnets, err := view.All("Subnet")
	var taken ranges
	for _, o := range subnets {
		mayGo := o == replaced || replaced == nil && o.Marker != nil && !inGit[o]
		if other := o.Spec.(*Subnet); !mayGo && other.isFrom(s.SubnetPool.ID) {
			taken = append(taken, other.prefix())
		}
	}
	return pool.ranges().without(taken), err
}

// checkNeighbours refuses a replacement whose pool does not go with that of a subnet which stays on the network. Neutron wants a
// network's subnets of one IP version to be from one pool, from pools of one address scope, or from none.
func (s *Subnet) checkNeighbours(replaced *resource.Object, view resource.View) error {
	subnets, err := view.All("Subnet")
	for _, o := range subnets {
		other := o.Spec.(*Subnet)
		if o == replaced || other.Network.ID != s.Network.ID || other.IPVersion() != s.IPVersion() {
			continue
		}
		if !s.sharesPoolOrScope(other, view) {
			return resource.Errorf(resource.Waiting, "subnet %q (%s) is on the same network, and is not from the same pool or address scope; "+
				"remove that first, or use another network", o.Name, o.ID)
		}
	}
	return err
}

// sharesPoolOrScope compares a desired subnet with an observed one. It errs toward yes where a pool is not listed.
func (s *Subnet) sharesPoolOrScope(other *Subnet, view resource.View) bool {
	if s.SubnetPool == nil || other.SubnetPool == nil {
		return s.SubnetPool == other.SubnetPool
	}
	ours := resource.SpecOf[SubnetPool](s.SubnetPool)
	theirs, _ := view.Target("SubnetPool", other.SubnetPool)
	if other.isFrom(s.SubnetPool.ID) || ours == nil || theirs == nil {
		return true
	}
	scope := theirs.Spec.(*SubnetPool).AddressScope
	return scope != nil && ours.AddressScope != nil && scope.ID == ours.AddressScope.ID
}

// createSubnet lets a create wait if another subnet may stand in its way. That may be the one which it replaces, which then goes first.
func createSubnet(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	body := subnets().Body(s, w)
	if err := w.Spec.(*Subnet).writeSegment(ctx, s, body); err != nil {
		return nil, err
	}
	o, err := subnets().Post(ctx, s, w, body)
	refusals := []string{"SubnetAllocationError", "SubnetPoolQuotaExceeded", "NetworkSubnetPoolAffinityError", "NetworkAddressScopeAffinityError"}
	if slices.ContainsFunc(refusals, func(refusal string) bool { return says(err, refusal) }) {
		return nil, resource.Errorf(resource.Waiting, "%w", err)
	}
	return o, err
}
