package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// A surge is the extra members that a set has during a roll. The input always has their resources, which are temporary. A plan is
// first made without them, and then again with those that it shows to be needed. In a plan without them, what exists of them is
// an orphan that nothing holds. All this rests on the snapshot and its markers, so a lost state file leaves none behind.

// goesWithRoll is the reason of a step that makes a temporary object.
const goesWithRoll = "it is temporary, and goes when the roll is done"

// RollIsOver is the reason of a step that deletes a temporary object.
const RollIsOver = "it is temporary, and no roll needs it any more"

// surge says which temporary resources a plan has.
type surge struct {
	// members holds the keys of the extra members.
	members map[resource.Key]bool
	// staying holds those of them that only stand in until their set is available again, each with what it waits for.
	staying map[resource.Key]string
	// wake is when one of those may be able to go.
	wake time.Time
	// blocked holds, by set, why a roll cannot have the extra member that it needs.
	blocked map[resource.Key]string
}

// apply returns the input with only those of its temporary resources that the surge has.
func (s surge) apply(in Input) Input {
	if !slices.ContainsFunc(in.Desired, (*resource.Resource).Temporary) {
		return in
	}
	all := in.Desired
	in.Desired = make([]*resource.Resource, 0, len(all))
	for _, r := range all {
		if why := s.blocked[r.Key]; why != "" {
			blocked := *r
			blocked.Blocked = why
			r = &blocked
		}
		if !r.Temporary() || s.members[r.Surge] {
			in.Desired = append(in.Desired, r)
		}
	}
	return in
}

// neededSurge returns the surge for an outcome that was planned with none. A roll gets an extra member for each member that has
// yet to take its turn, as far as the input has them. It keeps one until all of the set are available again.
func (o outcome) neededSurge(desired []*resource.Resource) surge {
	s := surge{members: map[resource.Key]bool{}, staying: map[resource.Key]string{}, blocked: map[resource.Key]string{}}
	extras := map[resource.Key][]*resource.Resource{}
	taken := map[resource.Key]resource.Key{}
	for _, r := range desired {
		if !r.Temporary() {
			continue
		}
		if r.Roll != nil {
			extras[r.Roll.Set] = append(extras[r.Roll.Set], r)
		}
		taken[r.Origin()] = cmp.Or(taken[r.Origin()], o.now.lastingNamesake(r))
	}
	if len(extras) == 0 {
		return s
	}
	sets, checks := o.allowed.rollingSets(), o.allowed.checks()
	for set, members := range extras {
		due := 0
		for _, n := range sets[set] {
			if now := o.now.bySlot[n.slot]; n.needsStandIn() || now.needsStandIn() || now.cause == rolling && !now.repairs {
				due++
			}
		}
		if !taken[set].IsZero() {
			if due > 0 {
				s.blocked[set] = fmt.Sprintf("its roll needs the name of %s for a temporary member; rename that, or let it be deleted first", taken[set])
			}
			continue
		}
		awaited, how, until := o.allowed.firstUnavailable(sets[set], checks)
		if awaited == nil && slices.ContainsFunc(sets[set], (*node).paused) {
			awaited, how = sets[set][0], "is paused"
		}
		for i, r := range members {
			exists := o.allowed.mayServe(r.Key) || !r.Former.IsZero() && o.allowed.mayServe(r.Former)
			switch {
			case i < due || due > 0 && exists:
				s.members[r.Key] = true
			case awaited != nil && exists:
				s.members[r.Key] = true
				s.staying[r.Key] = fmt.Sprintf("it is temporary, and stays while %s %s", awaited.key, how)
				s.wake = earliest(s.wake, until)
			}
		}
	}
	return s
}

// pins leaves the extra members that only stand in as they are. No template is tried on them, as no roll is left to follow.
func (s surge) pins(p *planner) pins {
	out := pins{}
	for _, m := range p.matches {
		if why := s.staying[m.r.Surge]; why != "" && m.kind.Ownership == resource.Marked && m.object != nil {
			out[m.slot] = rolling.because(why)
		}
	}
	return out
}

// needsStandIn reports whether the draft takes a member out of service that may be in service.
func (n *node) needsStandIn() bool { return n.outdated() && n.object.State != resource.Failed }

// mayServe reports whether an extra member, which is an orphan in this draft, has an object that has not failed. That is assumed
// while its listing fails, if anything else of it is there.
func (d *draft) mayServe(member resource.Key) bool {
	if d.planner.index(member.Scope()).Err != nil {
		return slices.ContainsFunc(d.planner.orphans, func(m *match) bool { return d.planner.unit(m.key, m.path).Name == member.Name })
	}
	return slices.ContainsFunc(d.planner.index(member.Scope()).marked[member.Name], func(o *resource.Object) bool { return o.State != resource.Failed })
}

// lastingNamesake returns the key of an object that a temporary resource would take over although it was made to last, or the
// zero key. That is one whose own manifest had the same name, and whose deletion is still to come.
func (d *draft) lastingNamesake(r *resource.Resource) resource.Key {
	if d.planner.kinds[r.Key.Kind].Ownership != resource.Marked {
		return resource.Key{}
	}
	for _, key := range []resource.Key{r.Key, r.Former} {
		n, record := d.bySlot[key], d.planner.Records[key]
		hidden := record != nil && d.planner.index(key.Scope()).Err != nil
		if n != nil && n.r == nil && !n.marker.Temporary || hidden && !record.Marker.Temporary {
			return key
		}
	}
	return resource.Key{}
}

// renewFailedSurges has an extra member made again if its create has failed, as when no host had room. The back-off of that
// failure says when.
func (p *planner) renewFailedSurges() {
	for _, m := range p.matches {
		if m.r.Temporary() && m.r.Roll != nil && m.recorded() && m.object.State == resource.Failed && m.record.Failure != nil {
			p.renewals[m.object] = renewal{why: "it could not be made the last time"}
		}
	}
}

// whyNew is the reason for making an object that has not been there before.
func (n *node) whyNew() string {
	if n.r.Temporary() {
		return goesWithRoll
	}
	return "it is new"
}

// temporary reports whether the node belongs to an extra member of a set that Git still has. No deletion of those needs approval.
func (n *node) temporary() bool { return n.draft.planner.isTemporary(&n.marker, n.key, n.path) }

func (p *planner) isTemporary(marker *resource.Marker, key resource.Key, path []resource.Key) bool {
	return marker.Temporary && p.desired[resource.Origin(key, path)] != nil
}

// servesTemporary reports whether an extra part drains with a temporary object that goes, as a load balancer's member does.
// Such a part is ours even if the state does not know it.
func (d *draft) servesTemporary(n *node) bool {
	return drainable(n.kind) && slices.ContainsFunc(d.planner.orphans, func(m *match) bool {
		return d.bySlot[m.slot].temporary() && n.restsOn(m)
	})
}

// awaitedBySurge reports whether a missing part is one that a surge cannot end without, and so no drift: a temporary one, or one
// that the roll may have taken off a member before the state was lost.
func (n *node) awaitedBySurge() bool {
	if n.r.Temporary() || n.record != nil {
		return n.r.Temporary()
	}
	return slices.ContainsFunc(n.needs, func(need *node) bool {
		if need.r == nil || need.r.Roll == nil || !drainable(n.kind) {
			return false
		}
		return slices.ContainsFunc(n.draft.planner.Desired, func(r *resource.Resource) bool {
			return r.Temporary() && r.Origin() == need.r.Roll.Set
		})
	})
}

// surgeQuota pins all of a surge that has yet to be made, if any of it lacks quota. It sees the draft before the roll has pinned
// anything, so the surge must fit beside all that the whole roll adds. It pins one set at a time, as the others may fit then.
func (d *draft) surgeQuota() pins {
	if !slices.ContainsFunc(d.nodes, (*node).joinsSurge) {
		return nil
	}
	var lacking *node
	var why status
	exceeded := d.exceededQuotas()
	for _, name := range slices.SortedFunc(maps.Keys(exceeded), func(a, b quotaName) int { return cmp.Compare(a.name, b.name) }) {
		for _, n := range exceeded[name].users {
			if n.joinsSurge() && (lacking == nil || n.r.Surge.Compare(lacking.r.Surge) > 0) {
				lacking, why = n, exceeded[name].why
			}
		}
	}
	out := pins{}
	for _, n := range d.nodes {
		if lacking != nil && n.joinsSurge() && !n.isPart() && n.r.Surge == lacking.r.Surge {
			out[n.slot] = why
		}
	}
	return out
}

func (n *node) joinsSurge() bool { return n.action == Create && n.r != nil && n.r.Temporary() }

// explainSurges says of each extra member that has nothing else to report why it is there.
func (d *draft) explainSurges() {
	for _, n := range d.nodes {
		if n.r != nil && n.r.Temporary() && n.r.Roll != nil && n.cause == none {
			n.status = rolling.because(goesWithRoll)
		}
	}
}
