package planner

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// decideOrphan works out what to do about an object of ours that is not in Git.
func (d *draft) decideOrphan(m *match) *node {
	n := &node{match: *m, from: d}
	n.marker = *m.prior()
	n.marker.Flags = m.flags()
	origin := resource.Origin(m.key, m.path)
	why := "it is not in Git"
	if manifest := d.desired[origin]; manifest != nil {
		n.marker.Flags = under(manifest.r.Policy, n.marker.Flags)
		why = fmt.Sprintf("%s no longer has it", origin)
	} else if policy, known := d.Guards.Former[origin]; known {
		n.marker.Flags = under(policy, n.marker.Flags)
	}
	if m.tie == asDuplicate {
		why = "another object has the same marker"
	}

	switch {
	case d.retained(n):
		n.stop(standing{state: Ready})
	case n.marker.Keep && m.tie != asDuplicate:
		n.do(Release, why+", and its policy is to keep it")
	case n.marker.Protect:
		n.stop(standing{Held, ReasonProtected, "it is protected; to delete it, apply its manifest with policy.protect: false first"})
		n.withheld, n.why = Delete, why
	default:
		n.do(Delete, why)
		n.hold = d.whyHoldDelete(n)
	}
	if n.action != "" && !m.recorded() && m.tie != asDuplicate {
		n.hold = "the state has no record of it, so it may belong to another installation with the same owner name"
	}
	d.applyPins(n)
	if leader := d.Records.PausedLeader(n.key, d.Desired); leader != nil && d.desired[origin] == nil {
		n.stop(standing{Paused, ReasonPaused, fmt.Sprintf("%s is paused", leader.Key)})
	}
	return n
}

// retained reports whether an orphan was a part of something that leaves such parts alone.
func (d *draft) retained(n *node) bool {
	if len(n.path) == 0 || n.tie == asDuplicate || n.marker.Disposable {
		return false
	}
	whole := d.desired[n.path[len(n.path)-1]]
	return whole != nil && slices.Contains(whole.r.Retains, n.key.Kind)
}

func (d *draft) whyHoldDelete(n *node) string {
	switch {
	case n.tie == asDuplicate && (n.kind.Data || n.kind.Precious != ""):
		return "it is a duplicate, but may hold data or an address"
	case n.marker.Approve && n.tie != asDuplicate:
		return "policy.onDelete is approve"
	case n.record != nil && n.record.Held != "":
		return n.record.Held
	case n.kind.Precious != "" && d.desired[n.key] != nil && d.desired[n.key].r.Policy.Replace != resource.ReplaceAllow:
		return n.kind.Precious // its resource now borrows another object
	case n.holdsData() && d.desired[resource.Origin(n.key, n.path)] != nil:
		return fmt.Sprintf("deleting a %s erases its data, and its manifest remains", resource.Lower(n.kind.Name))
	case n.kind.Precious != "" && slices.ContainsFunc(d.scopes, func(s resource.Scope) bool {
		return s.Kind == n.key.Kind && s.Cloud != n.key.Cloud && d.desired[resource.Key{Cloud: s.Cloud, Kind: s.Kind, Name: n.key.Name}] != nil
	}):
		return "moving it to another cloud replaces it: " + n.kind.Precious
	}
	return ""
}

func (n *node) holdsData() bool { return n.kind.Data && !n.marker.Disposable }

// unit is what an object counts as when deletions are counted: the nearest composite above it, else its manifest.
func (p *planner) unit(key resource.Key, path []resource.Key) resource.Key {
	for _, above := range slices.Backward(path) {
		if kind := p.kinds[above.Kind]; kind != nil && kind.Ownership == resource.Virtual {
			return above
		}
	}
	return resource.Origin(key, path)
}

// holdDeletions holds what is only suspicious in the plan as a whole. It returns the holds that must be recorded, because
// the sign that they rest on will go.
func (d *draft) holdDeletions() (sticky map[resource.Key]string) {
	var deletes []*node
	units, newData, remains, creates := map[resource.Key]bool{}, map[string]*node{}, false, false
	passing := map[*node]resource.Key{}
	for _, n := range d.nodes {
		switch from := d.passesFrom(n); {
		case n.isPart() || n.borrowed || n.kind.Ownership == resource.Virtual:
		case !from.IsZero():
			passing[n], units[from] = from, true
		case n.r != nil && (n.object != nil && n.tie != byName && n.tie != byPolicy || n.record != nil && n.record.ID != ""):
			remains = true
		case n.r != nil:
			if creates = true; n.holdsData() && n.object == nil {
				newData[n.key.Kind] = n
			}
		case n.tie != asDuplicate && !n.marker.Keep && !n.marker.Protect:
			deletes = append(deletes, n)
			units[d.unit(n.key, n.path)] = true
		}
	}
	for key, record := range d.Records { // what a failed listing hides counts too
		if s := d.shelf(key.Scope()); s.Err != nil && d.desired[key] == nil && record.ID != "" && !record.Borrowed && !record.Policy.Keep &&
			s.kind != nil && s.kind.Ownership != resource.Part {
			units[d.unit(record.Marker.In(key.Cloud))] = true
		}
	}
	count := 0
	for unit := range units {
		if d.desired[unit] == nil {
			count++
		}
	}

	sticky = map[resource.Key]string{}
	for _, n := range d.nodes {
		why := d.Guards.HoldDeletes
		if n.kind.Precious != "" && why == "" {
			why = d.Guards.HoldLosses
		}
		if why != "" && n.dying() && !n.isPart() {
			n.hold, sticky[n.slot] = why, why
		}
	}
	renamed := map[resource.Key]string{}
	for _, n := range deletes {
		if made := newData[n.key.Kind]; made != nil && n.holdsData() {
			renamed[d.unit(n.key, n.path)] = fmt.Sprintf("deleting %s erases its data, and %s is new; a rename needs policy.renamedFrom", n.key, made.key)
		}
	}
	for _, n := range deletes {
		unit, why := d.unit(n.key, n.path), ""
		switch gone := d.desired[unit] == nil; {
		case renamed[unit] != "" && (gone || n.holdsData()):
			why, sticky[n.slot] = renamed[unit], renamed[unit]
		case gone && !remains:
			if why = "the plan deletes everything that this owner has"; creates {
				sticky[n.slot] = why
			}
		case gone && count > d.Guards.MaxDeletes:
			why = fmt.Sprintf("the plan deletes %d resources, and --max-deletes is %d", count, d.Guards.MaxDeletes)
		}
		if why != "" && n.action == Delete && (n.hold == "" || sticky[n.slot] != "") {
			n.hold = why
		}
		// Only renamedFrom ties it to its manifest, and that may be taken out before the approval comes.
		if n.hold != "" && n.holdsData() && resource.Origin(n.key, n.path) != resource.Origin(n.marker.In(n.key.Cloud)) {
			sticky[n.slot] = n.hold
		}
	}
	for n, from := range passing {
		if i := slices.IndexFunc(deletes, func(o *node) bool { return o.hold != "" && d.unit(o.key, o.path) == from }); i >= 0 {
			n.hold = deletes[i].hold
		} else if count > d.Guards.MaxDeletes {
			n.hold = fmt.Sprintf("the plan deletes %d resources, and --max-deletes is %d", count, d.Guards.MaxDeletes)
		} else if !remains {
			n.hold = "the plan deletes everything that this owner has"
		}
	}
	return sticky
}

// passesFrom returns the removed unit that a node takes its object from, as a group's objects pass between its members.
// The unit loses the object as surely as by a delete, so the same guards hold.
func (d *draft) passesFrom(n *node) resource.Key {
	if n.r == nil || n.r.Group == "" || n.action != Update || n.object.Marker == nil {
		return resource.Key{}
	}
	from, origin := d.unit(n.object.Marker.In(n.key.Cloud)), d.desired[n.r.Origin()]
	if d.desired[from] != nil || origin != nil && origin.r.Policy.RenamedFrom != "" {
		return resource.Key{}
	}
	return from
}
