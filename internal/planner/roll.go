package planner

import (
	"cmp"
	"fmt"
	"iter"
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
	out := pins{}
	var checks map[*node][]*node
	for _, set := range d.rollingSets() {
		if slices.ContainsFunc(set, (*node).outdated) {
			if checks == nil {
				checks = d.checks()
			}
			d.rollSet(set, checks, out)
		}
	}
	return out
}

// rollingSets returns the members of each set, its extra ones included.
func (d *draft) rollingSets() map[resource.Key][]*node {
	sets := map[resource.Key][]*node{}
	for _, n := range d.nodes {
		if n.r != nil && n.r.Roll != nil {
			sets[n.r.Roll.Set] = append(sets[n.r.Roll.Set], n)
		}
	}
	return sets
}

// splitSet parts a set's own members from those of its surge.
func splitSet(set []*node) (own, extras []*node) {
	for _, n := range set {
		if n.r.Temporary() {
			extras = append(extras, n)
		} else {
			own = append(own, n)
		}
	}
	return own, extras
}

// awaitsTurn reports whether a member has yet to be interrupted, in this draft or in a later one.
func (n *node) awaitsTurn() bool { return n.outdated() || n.cause == rolling && !n.repairs }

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

// turns gives the members of one set their turns.
type turns struct {
	levels map[*node]availability
	// limit is how many may be unavailable. Each extra member raises it, and counts against it until it is available.
	limit int
	// lost counts those that a replacement cannot make worse; unavailable also counts the weak ones that have yet to go.
	lost, unavailable int
	// first says what the next member waits for, and wake when that may end by itself.
	first string
	wake  time.Time

	// unproven says what the set's own members wait for while no extra member is both available and up to date.
	unproven string
	// covered says that an extra member is available, even if it is outdated.
	covered bool
}

func (d *draft) rollSet(set []*node, checks map[*node][]*node, out pins) {
	own, extras := splitSet(set)
	t := d.newTurns(own, extras, checks)
	for _, level := range []availability{down, unseen, weak, serving} {
		for _, n := range slices.Concat(extras, own) {
			if t.levels[n] != level || !n.outdated() {
				continue
			}
			why := t.take(n)
			if why == "" {
				continue
			}
			for _, waits := range append(n.ownReplacements(), n) {
				out[waits.slot] = rolling.because(why)
			}
			d.planner.wake = earliest(d.planner.wake, t.wake)
		}
	}
}

func (d *draft) newTurns(own, extras []*node, checks map[*node][]*node) *turns {
	all := slices.Concat(extras, own)
	t := &turns{levels: make(map[*node]availability, len(all)), limit: all[0].r.Roll.MaxUnavailable + len(extras)}
	proven := false
	for _, n := range all {
		level, why, until := d.availabilityOf(n, checks[n])
		t.levels[n] = level
		if n.r.Temporary() {
			t.covered = t.covered || level == serving
			proven = proven || level == serving && !n.awaitsTurn()
			t.unproven = cmp.Or(t.unproven, n.whyUnproven(why))
		}
		if level == serving {
			continue
		}
		t.unavailable++
		if level != weak || !n.awaitsTurn() {
			t.lost++
			t.first = cmp.Or(t.first, fmt.Sprintf("%s %s", n.key, why))
			t.wake = earliest(t.wake, until)
		}
	}
	if proven {
		t.unproven = ""
	}
	return t
}

// whyUnproven says what an extra member lacks, given why it is not available.
func (n *node) whyUnproven(why string) string {
	switch {
	case n.awaitsTurn():
		why = "is outdated too"
	case n.action == Create:
		why = "is made first"
	case n.object == nil && n.detail != "":
		why = "cannot be made yet: " + n.detail
	}
	return fmt.Sprintf("the temporary %s %s", n.key, why)
}

// take gives an outdated member its turn, or says why it must wait.
func (t *turns) take(n *node) (why string) {
	const waits = "waits its turn in the roll: "
	level, extra := t.levels[n], n.r.Temporary()
	switch {
	case n.object.State == resource.Failed:
		return ""
	// One that is out of service cannot wait for an outdated extra member to be renewed, since that one is standing in for it.
	case !extra && t.unproven != "" && (level == serving || !t.covered):
		return waits + t.unproven
	case level == down:
		return ""
	case level == weak && (extra || t.lost < t.limit):
	case level == serving && t.unavailable < t.limit:
		t.unavailable++
	default:
		return waits + cmp.Or(t.first, "no member may be unavailable")
	}
	t.lost++
	t.first = cmp.Or(t.first, n.key.String()+" goes first")
	return ""
}

// firstUnavailable returns the first of some members that is not serving, or nil, with what availabilityOf says of it.
func (d *draft) firstUnavailable(members []*node, checks map[*node][]*node) (n *node, why string, until time.Time) {
	for _, n := range members {
		if level, why, until := d.availabilityOf(n, checks[n]); level != serving {
			return n, why, until
		}
	}
	return nil, "", until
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

// checkResults yields each part of a kind that the cloud has for the node's object, with its health.
func (d *draft) checkResults(n *node, kind *resource.Kind) iter.Seq2[*node, resource.Health] {
	return func(yield func(*node, resource.Health) bool) {
		for _, user := range d.planner.users(n.key.Cloud, n.object) {
			check := d.byObject[user.object]
			if user.object.Kind != kind.Name || check == nil {
				continue
			}
			want := user.object.Spec
			if check.r != nil {
				want = check.r.Spec
			}
			if !yield(check, kind.Health(want, user.object)) {
				return
			}
		}
	}
}

// passingChecks counts the node's checks that do not fail, and returns the time by which all of them could have.
func (d *draft) passingChecks(n *node, kind *resource.Kind) (passing int, proven time.Time) {
	for _, health := range d.checkResults(n, kind) {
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
