package neutron

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A subnet changes its pool only by being replaced. That is safe if the old pool stays, so that the subnet can be put back, and if the
// pools do not overlap. Overlapping pools cannot share an address scope, and otherwise offer the very range that the subnet still has.
// A pool that is renamed without policy.renamedFrom fails on both counts.

// checkMove returns why a subnet cannot leave the pool that it is in for another, which may be yet to be made.
func checkMove(subnet *resource.Object, to *resource.Ref, wanted *SubnetPool, view resource.View) error {
	from := subnet.Spec.(*Subnet).SubnetPool
	if from == nil || wanted == nil || from.ID == to.ID {
		return nil
	}
	old, err := view.Target("SubnetPool", from)
	if old == nil {
		return err
	}
	overlaps := slices.ContainsFunc(old.Spec.(*SubnetPool).ranges(), func(prefix netip.Prefix) bool {
		return slices.ContainsFunc(wanted.ranges(), prefix.Overlaps)
	})
	ours := old.Marker != nil && subnet.Marker != nil && old.Marker.Owner == subnet.Marker.Owner
	inGit := slices.ContainsFunc(view.Resources("SubnetPool"), func(r *resource.Resource) bool { return objectOf(view, r) == old })
	switch {
	case ours && !inGit:
		return fmt.Errorf("subnet %q would move to pool %s while its pool %s is removed; if the pool was renamed, give it policy.renamedFrom: %[3]s; "+
			"to move the subnet, use other prefixes and keep %[3]s until it has moved", subnet.Name, to, old.Marker.Key.Name)
	case overlaps:
		return fmt.Errorf("subnet %q cannot move from pool %q to pool %s, as their prefixes overlap; use a pool with other prefixes",
			subnet.Name, old.Name, to)
	}
	return nil
}

// holdPoolsOfRefusedMoves keeps a new pool from being made for a subnet that cannot move to it. Once it had an object of its own,
// policy.renamedFrom could no longer give it the old one.
func holdPoolsOfRefusedMoves(e *resource.Estate) {
	for _, r := range e.Resources {
		subnet, ok := r.Spec.(*Subnet)
		if !ok || subnet.SubnetPool == nil || slices.Contains(r.Policy.IgnoreFields, "subnetPool") {
			continue
		}
		pool := e.Get(subnet.SubnetPool.Key)
		if pool == nil || pool.Existing != nil {
			continue
		}
		view := e.View(r.Key.Cloud)
		made, err := view.Target("SubnetPool", subnet.SubnetPool)
		o := objectOf(view, r)
		if err != nil || made != nil || view.Adopting(pool.Key) != nil || o == nil {
			continue
		}
		if err := checkMove(o, subnet.SubnetPool, pool.Spec.(*SubnetPool), view); err != nil {
			e.Block(pool.Key, err.Error())
		}
	}
}

// checkPoolIsEmpty refuses to replace a pool that has subnets, since they would all have to move.
func checkPoolIsEmpty(pool *resource.Object, view resource.View) error {
	subnets, err := view.All("Subnet")
	for _, o := range subnets {
		if o.Spec.(*Subnet).isFrom(pool.ID) {
			return resource.Errorf(resource.Waiting, "a change of shared replaces the pool, and subnet %q (%s) is from it; "+
				"put shared back, or move the subnet to another pool first", o.Name, o.ID)
		}
	}
	return err
}
