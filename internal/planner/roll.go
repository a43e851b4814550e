package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// availability is how well one of a rolling set serves.
type availability int

const (
	serving availability = iota
	// weak ones run, but are too young or fail a check.
	weak
	// down ones are missing or not ready.
	down
	// unseen ones rest on a listing that failed.
	unseen
)

// recheck is how soon a roll looks again at a check that fails.
const recheck = 5 * time.Second

// roll pins the disruptions that would leave too many of a set unavailable. It rests on the snapshot alone, so a roll
// survives a crash, and stops at a member that fails.
func (d *draft) roll() pins {
	sets := map[resource.Key][]*node{}
	for _, n := range d.nodes {
		if n.r != nil && n.r.Roll != nil {
			sets[n.r.Roll.Set] = append(sets[n.r.Roll.Set], n)
		}
	}
	out := pins{}
	var checks map[*node][]*node
	for _, set := range sets {
		if slices.ContainsFunc(set, (*node).outdated) {
			if checks == nil {
				checks = d.checks()
			}
			d.rollSet(set, checks, out)
		}
	}
	return out
}

// outdated reports whether this draft interrupts a member of a set, or replaces something that only it has.
func (n *node) outdated() bool {
	return n.object != nil && !n.pinned && !n.repairs && (n.disrupts() || len(n.ownReplacements()) > 0)
}

// ownReplacements are those of what only this member has. One that follows from replacing what the members share is left
// out: the shared object cannot go a member at a time.
func (n *node) ownReplacements() (own []*node) {
	unit := n.draft.planner.unit(n.key, n.path)
	shared := func(other *node) bool { return n.draft.planner.unit(other.key, other.path) != unit }
	for _, need := range n.needs {
		if need.action == Replace && !shared(need) && !slices.ContainsFunc(need.needs, func(base *node) bool {
			return base.action == Replace && shared(base) && need.requires(base)
		}) {
			own = append(own, need)
		}
	}
	return own
}

// checks holds, for each resource, the desired parts that drain with it.
func (d *draft) checks() map[*node][]*node {
	checks := map[*node][]*node{}
	for _, n := range d.nodes {
		if n.r == nil || !n.isPart() {
			continue
		}
		for _, at := range n.kind.Refs(n.r.Spec) {
			if target := d.bySlot[at.Ref.Key]; at.Field.Drains && target != nil {
				checks[target] = append(checks[target], n)
			}
		}
	}
	return checks
}

func (d *draft) rollSet(set []*node, checks map[*node][]*node, out pins) {
	limit := set[0].r.Roll.MaxUnavailable
	levels := make([]availability, len(set))
	// lost counts those that a replacement cannot make worse; unavailable also counts the weak ones that have yet to go.
	var lost, unavailable int
	var first string
	var wake time.Time
	for i, n := range set {
		var why string
		var until time.Time
		levels[i], why, until = d.availabilityOf(n, checks[n])
		if levels[i] == serving {
			continue
		}
		unavailable++
		if levels[i] != weak || !n.outdated() && n.cause != rolling {
			lost++
			if first == "" {
				first = fmt.Sprintf("%s %s", n.key, why)
			}
			wake = earliest(wake, until)
		}
	}
	for _, turn := range []availability{unseen, weak, serving} {
		for i, n := range set {
			switch {
			case levels[i] != turn || !n.outdated():
			case turn == weak && lost < limit, turn == serving && unavailable < limit:
				lost++
				if turn == serving {
					unavailable++
				}
				if first == "" {
					first = n.key.String() + " goes first"
				}
			default:
				for _, waits := range append(n.ownReplacements(), n) {
					out[waits.slot] = rolling.because("waits its turn in the roll: " + first)
				}
				d.planner.wake = earliest(d.planner.wake, wake)
			}
		}
	}
}

// availabilityOf also says why, and when that may end by itself.
func (d *draft) availabilityOf(n *node, checks []*node) (h availability, why string, until time.Time) {
	switch {
	case n.object == nil:
		return down, "is missing", until
	case n.object.State != resource.Ready || n.stalled():
		return down, "is " + n.object.Status, until
	}
	if len(checks) > 0 {
		passing, proven := d.passingChecks(n, checks[0].kind)
		switch {
		case d.planner.index(checks[0].key.Scope()).Err != nil:
			return unseen, "has checks that cannot be read", until
		case passing < len(checks):
			return weak, "is not healthy yet", d.planner.Now.Add(recheck)
		case d.planner.Now.Before(proven):
			return weak, "has not been checked for long enough", proven
		}
	}
	if mature := n.object.Started().Add(n.r.Roll.MinReady); n.r.Roll.MinReady > 0 && d.planner.Now.Before(mature) {
		return weak, "is younger than minReady", mature
	}
	return serving, "", until
}

// passingChecks counts the node's checks that do not fail, and returns the time by which all of them could have.
func (d *draft) passingChecks(n *node, kind *resource.Kind) (passing int, proven time.Time) {
	for _, user := range d.planner.users(n.key.Cloud, n.object) {
		check := d.byObject[user.object]
		if user.object.Kind != kind.Name || check == nil {
			continue
		}
		want := user.object.Spec
		if check.r != nil {
			want = check.r.Spec
		}
		health := kind.Health(want, user.object)
		if health.Failing {
			continue
		}
		passing++
		if health.UnprovenUntil.After(proven) {
			proven = health.UnprovenUntil
		}
	}
	return passing, proven
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
