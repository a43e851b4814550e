package planner

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// decideOrphan works out what to do about an object of ours that is not in Git.
func (d *draft) decideOrphan(m *match) *node {
	n := &node{match: *m, draft: d}
	n.marker = *m.prior()
	n.marker.Flags = m.flags()
	origin := resource.Origin(m.key, m.path)
	why := "it is not in Git"
	if manifest := d.planner.desired[origin]; manifest != nil {
		// The commit that drops a part may also drop the policy that guarded it, as a revert does. The safer of the two holds.
		last := n.marker.Flags
		n.marker.Flags = m.under(manifest.r.Policy)
		n.marker.Keep = n.marker.Keep || last.Keep && m.method != asDuplicate
		n.marker.Approve = n.marker.Approve || last.Approve
		// Nobody asked for a default, so a manifest that says delete lifts it at once.
		n.marker.ApproveLoss = n.marker.ApproveLoss || last.ApproveLoss && manifest.r.Policy.OnDelete != resource.Delete
		if m.kind.IsAccessory() { // it only served the manifest's object, and that is what the policy guards
			n.marker.Flags = resource.Flags{}
		}
		why = fmt.Sprintf("%s no longer has it", origin)
	} else if policy, known := d.planner.Guards.Former[origin]; known {
		n.marker.Flags = m.under(policy)
	}
	if n.temporary() {
		why = RollIsOver
	}
	if m.method == asDuplicate {
		why = "another object has the same marker"
	}

	switch {
	case d.retained(n), n.awaitedSuccessor():
		n.stop(status{})
	case n.abandoned():
		n.do(Delete, NeverComplete)
	case n.superseded() && !n.marker.Protect:
		n.do(Delete, "it has been replaced")
	case !d.planner.disputed[m.object].IsZero():
		n.stop(dependency.because(d.planner.whyDisputed(m.object)))
	case n.marker.Keep && m.method != asDuplicate && n.kind.FixedMarker:
		n.stop(status{}) // its marker cannot be taken off, so its record goes on saying that it is kept
	case n.marker.Keep && m.method != asDuplicate:
		n.do(Release, why+", and its policy is to keep it")
		if !m.recorded() {
			n.hold = unrecorded
		}
	case n.marker.Protect:
		n.stop(protected.because("it is protected; to delete it, apply its manifest with policy.protect: false first"))
		n.withheld, n.why = Delete, why
	default:
		if effect := n.kind.Loss.Effect; effect != "" {
			why += "; this " + effect
		}
		n.do(Delete, why)
		n.hold = d.whyHoldDelete(n)
	}
	d.applyPins(n)
	if leader := d.planner.Records.PausedLeader(n.key, d.planner.Desired); leader != nil && d.planner.desired[origin] == nil {
		n.stop(paused.because(fmt.Sprintf("%s is paused", leader.Key)))
	}
	n.restoresProtection = d.lacksProtection(n)
	return n
}

// lacksProtection reports whether an orphan's protection is only in the state, and can be written to its marker now. That happens
// when no pass could write between the commit that set protect and the one that removed the manifest.
func (d *draft) lacksProtection(n *node) bool {
	marker := n.object.Marker
	switch {
	case n.cause != protected || marker == nil || marker.Protect || !n.recorded() || n.object.State != resource.Ready:
		return false
	case d.outOfScope(n) || n.kind.FixedMarker:
		return false
	}
	failure := n.record.Failure
	return failure == nil || failure.At.Before(d.planner.Guards.Started) && (d.planner.Guards.Retry || !d.planner.Now.Before(failure.Until))
}

// retained reports whether an orphan was a part of something that leaves such parts alone.
func (d *draft) retained(n *node) bool {
	if len(n.path) == 0 || n.method == asDuplicate || n.marker.Disposable {
		return false
	}
	whole := d.planner.desired[n.path[len(n.path)-1]]
	return whole != nil && slices.Contains(whole.r.Retains, n.key.Kind)
}

const askedForApproval = "policy.onDelete is approve"

// whyHoldDelete says why an orphan's deletion needs approval, as far as that shows in the orphan itself.
func (d *draft) whyHoldDelete(n *node) string {
	remains := d.planner.desired[resource.Origin(n.key, n.path)] != nil
	switch {
	case n.isPreciousDuplicate():
		return d.whyHoldDuplicate(n)
	case n.marker.Approve:
		return askedForApproval
	case n.method == asDuplicate:
		return ""
	case !n.recorded():
		return unrecorded
	case n.record.Held != "":
		return d.planner.storedHold(n.record)
	case n.kind.Loss.Any() && d.planner.desired[n.key] != nil && d.planner.desired[n.key].r.Policy.Replace != resource.ReplaceAllow:
		return "its manifest now uses another object, so this one is deleted; to let it stay, first apply it with policy.onDelete: keep"
	case n.kind.Loss.Data && !n.marker.Disposable && remains:
		return fmt.Sprintf("deleting %s erases its data, and its manifest remains", resource.WithArticle(resource.Lower(n.kind.Name)))
	case namedItsAddress(n.kind, n.record) && remains:
		return fmt.Sprintf("%s was asked for by number, and deleting it releases it for good", lossOf(n.kind, "", n.object).Address)
	case n.kind.Loss.Any() && d.movesToAnotherCloud(n.key):
		return "moving it to another cloud replaces it: " + n.kind.Loss.Reason
	}
	return d.planner.whyNotSurelyOurs(&n.match)
}

const unrecorded = "the state has no record of it, so it may belong to another installation with the same owner name"

// isPreciousDuplicate reports whether the node's object is a duplicate that may hold data or an address. A disposable one does not
// count if its resource may be replaced with no approval, as the root volume of a group's machine may.
func (n *node) isPreciousDuplicate() bool {
	kept := n.draft.planner.desired[n.key]
	expendable := n.marker.Disposable && kept != nil && kept.r.Policy.Replace == resource.ReplaceAllow
	return n.method == asDuplicate && n.kind.Loss.Any() && !expendable && !n.temporary()
}

// whyHoldDuplicate says which of two objects stays, since both have the same name.
func (d *draft) whyHoldDuplicate(n *node) string {
	why := fmt.Sprintf("%s is a duplicate, but may hold data or an address", n.object.ID)
	if kept := d.planner.desired[n.key]; kept != nil && kept.object != nil {
		why += fmt.Sprintf("; %s is the one that stays", kept.object.ID)
	}
	return why
}

func (d *draft) movesToAnotherCloud(key resource.Key) bool {
	return slices.ContainsFunc(d.planner.scopes, func(s resource.Scope) bool {
		return s.Kind == key.Kind && s.Cloud != key.Cloud && d.planner.desired[resource.Key{Cloud: s.Cloud, Kind: s.Kind, Name: key.Name}] != nil
	})
}

// namedItsAddress reports whether a manifest asked for an object's address by number. Such an address is usually borrowed, so
// whoever takes the line out again does not expect it to be released. An address that every manifest must state shows no such thing.
func namedItsAddress(kind *resource.Kind, record *resource.Record) bool {
	field := kind.Field(kind.Loss.Address)
	return field != nil && !field.Required && record.Applied != nil && record.Applied.Fields[field.Name] != ""
}
