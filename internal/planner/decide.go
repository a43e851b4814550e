package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// appearWithin is how long a cloud may take to show an object that it has said it made.
const appearWithin = 2 * time.Minute

// decide works out what to do about one desired resource. All that it needs has been decided.
func (d *draft) decide(m *match) *node {
	n := &node{match: *m, standing: standing{state: Ready}, from: d}
	n.marker = resource.Marker{Version: resource.MarkerVersion, Owner: d.Owner, Key: m.key, Path: m.path, Group: m.r.Group}
	n.marker.Flags = under(m.r.Policy, m.flags())
	n.marker.Disposable = m.r.Disposable
	n.marker.Source = d.sourceFor(m)

	s := d.shelf(m.key.Scope())
	switch {
	case m.kind.Ownership == resource.Virtual || m.r.Blocked != "" && !n.isPart():
	case m.fault != nil:
		n.object = nil
		n.stop(*m.fault)
	case m.r.Existing != nil:
		d.borrow(n)
	case n.isPart():
		d.decidePart(n, s)
	case s.Err != nil:
		n.stop(s.unknown(m.key.Kind))
	default:
		d.decideWhole(n)
	}
	d.applyPins(n)
	return n
}

// applyPins stops a node that a guard, its own manifest or one above it holds back.
func (d *draft) applyPins(n *node) {
	if why, pinned := d.pins[n.slot]; pinned {
		n.stop(why)
	}
	for _, key := range append(slices.Clone(n.path), n.key) {
		switch above := d.desired[key]; {
		case above == nil:
		case above.r.Blocked != "":
			n.stop(standing{Waiting, ReasonDependency, above.r.Blocked})
		case above.r.Policy.Paused && (n.r == nil || key == n.key):
			n.stop(standing{Paused, ReasonPaused, "policy.paused is set"})
			return
		}
	}
}

func (d *draft) decideWhole(n *node) {
	n.marker.Digest = n.kind.Digest(n.r.Spec, n.r.Policy.IgnoreFields)
	if blocked := d.resolve(n, n.priorOfObject()); blocked != nil {
		n.stop(*blocked)
	} else if n.object == nil {
		d.decideMissing(n)
	} else {
		d.decideExisting(n)
	}
	if n.action != "" {
		d.admit(n)
	}
}

func (n *node) priorOfObject() *resource.Marker {
	if n.object == nil {
		return nil
	}
	return n.prior()
}

func (d *draft) decideMissing(n *node) {
	record := n.record
	n.marker.Adopted, n.marker.Source = false, d.source(n.kind)
	switch {
	case record == nil || record.Borrowed || record.Intent == resource.Deleting || record.ID == "":
		n.do(Create, "it is new")
	case record.Intent == resource.Creating && d.Now.Sub(record.Since) < appearWithin:
		n.stop(standing{Waiting, ReasonBusy, fmt.Sprintf("it was made as %s, and the cloud does not show it yet", record.ID)})
	default:
		n.isDrift = record.Marker.Digest == n.marker.Digest
		if d.leaveDrift(n, "it was deleted outside Git") {
			n.pinned = true
			return
		}
		n.do(Create, "it was deleted outside Git")
		if n.needsApproval() {
			n.hold = "it vanished, and a new one has none of what it held"
		}
	}
}

// leaveDrift applies the drift policy to an object that is missing or extra. It reports whether to leave that so.
func (d *draft) leaveDrift(n *node, what string) bool {
	switch mode := n.driftMode(); {
	case !n.isDrift || mode == resource.DriftCorrect:
		return false
	case mode == resource.DriftReport:
		n.standing = standing{Drifted, ReasonDrift, what}
	default:
		n.standing, n.isDrift = standing{Ready, "", what + ", and drift is ignored"}, false
	}
	return true
}

func (d *draft) decideExisting(n *node) {
	d.compare(n)
	if n.standing = stateOf(n.object); n.stalled() {
		n.standing = standing{Waiting, ReasonNotReady, "OpenStack has it as " + n.object.Status}
	}
	if n.tie == byPolicy || n.tie == byName {
		d.decideUnowned(n)
		return
	}
	n.fields = slices.DeleteFunc(n.fields, n.mayBePassing)
	fixed := names(n.fields, func(f *resource.Field) bool { return f.Fixed })
	// A failed object takes no change, so one that might mend it can only be made to a new object.
	immutable := names(n.fields, func(f *resource.Field) bool { return f.Immutable || f.Disruptive && n.object.State == resource.Failed })
	unmarked := n.kind.Ownership == resource.Marked && n.object.Marker == nil
	n.isDrift = (len(n.fields) > 0 || unmarked) && !slices.ContainsFunc(n.fields, func(f *resource.Field) bool { return !slices.Contains(n.drifted, f) })
	switch {
	case fixed != "":
		n.stop(standing{Failed, ReasonInvalid, fmt.Sprintf("the %s of a %s cannot change; put it back, or give the manifest another name", fixed, resource.Lower(n.kind.Name))})
	case immutable != "" && !n.isPart():
		d.decideReplace(n, immutable+n.changedHow())
	case n.object.State == resource.Busy || n.object.State == resource.Failed:
		n.drifted, n.isDrift = nil, false
	case len(n.fields) > 0:
		n.do(Update, names(n.fields, nil)+n.changedHow())
	case unmarked:
		if !d.leaveDrift(n, "its marker was removed outside Git") {
			n.do(Update, "its marker was removed outside Git")
		}
	case n.record != nil && n.record.Legacy.OwedTo(n.object):
		n.do(Update, "unfinished: give it what others had added to the object that it replaces")
	case n.unfinished():
		n.do(Update, "unfinished: "+n.object.Unfinished)
	case n.kind.Ownership == resource.Marked && !n.marker.Same(n.object.Marker):
		n.do(Update, n.whyRemark())
	case len(n.drifted) > 0 && n.state == Ready:
		n.standing = standing{Drifted, ReasonDrift, names(n.drifted, nil) + " changed outside Git"}
	}
}

// mayBePassing reports whether a field may differ only because of the state that the object is in. While Nova unshelves a server,
// for example, it shows the snapshot as the server's image. An object that is not ready is replaced only for a change in Git.
func (n *node) mayBePassing(f *resource.Field) bool {
	switch {
	case n.object.State == resource.Ready || f.WriteOnly || !f.Immutable && n.object.State != resource.Failed:
		return false
	case slices.Contains(n.drifted, f):
		return true
	}
	// With nothing applied on record, any change to the manifest passes for a change to this field.
	sure := n.unknown || n.recorded() && (n.record.Applied != nil || n.record.Intent == resource.Creating)
	return !sure && n.object.State != resource.Failed
}

// unfinished reports whether the object has work left that is the manifest's to do.
func (n *node) unfinished() bool { return n.object.Unfinished != "" && !n.leavesDisruption() }

// leavesDisruption reports whether a disruptive field differs and is left so, by ignoreFields or the drift policy.
// What is unfinished may then be someone else's change of it.
func (n *node) leavesDisruption() bool {
	return slices.ContainsFunc(n.kind.Fields(), func(f *resource.Field) bool {
		return f.Disruptive && f.FieldDigest(n.spec) != "" && f.FieldDigest(n.spec) != f.FieldDigest(n.object.Spec)
	})
}

func (n *node) changedHow() string {
	if n.isDrift {
		return " changed outside Git"
	}
	return " changed"
}

func (n *node) whyRemark() string {
	switch old := n.object.Marker; {
	case old.Key.Name != n.key.Name:
		return "renamed from " + old.Key.Name
	case old.Flags != n.marker.Flags:
		return "its policy changed"
	case old.Source != n.marker.Source && n.marker.Source == resource.SeveralSources:
		return "another repository with this owner name made it; give each repository its own --owner"
	case old.Source != n.marker.Source:
		return "its repository has moved"
	}
	return "its manifest changed"
}

func names(fields []*resource.Field, include func(*resource.Field) bool) string {
	var out []string
	for _, f := range fields {
		if include == nil || include(f) {
			out = append(out, f.Name)
		}
	}
	return strings.Join(out, ", ")
}

// compare finds the fields that differ, and tells changes in Git from drift.
func (d *draft) compare(n *node) {
	ignore, prior := n.r.Policy.IgnoreFields, n.prior()
	var differing []*resource.Field
	n.merged, differing = n.kind.Diff(n.spec, n.object.Spec, n.comparison())

	var sealed map[string]string
	if prior != nil {
		sealed, n.marker.Adopted = prior.Sealed, prior.Adopted
	}
	n.marker.Sealed = n.kind.Seal(n.spec, sealed, ignore)
	for _, f := range n.kind.Fields() {
		switch {
		case slices.Contains(ignore, f.Name):
		case f.WriteOnly && f.FieldDigest(n.spec) != "" && f.FieldDigest(n.spec) == f.FieldDigest(n.object.Spec):
			// The object shows it after all, and as Git has it.
		case f.WriteOnly && prior == nil && f.Visible(n.spec, n.object.Spec),
			f.WriteOnly && prior != nil && sealed[f.SealName()] != n.marker.Sealed[f.SealName()],
			f.Derived && n.unknown:
			n.fields = append(n.fields, f)
		case !slices.Contains(differing, f):
		case n.fromGit(f):
			n.fields = append(n.fields, f)
		case n.driftMode() == resource.DriftCorrect:
			n.fields, n.drifted = append(n.fields, f), append(n.drifted, f)
		case n.driftMode() == resource.DriftReport:
			n.drifted = append(n.drifted, f)
		}
	}
}

func (n *node) comparison() resource.Comparison {
	c := resource.Comparison{Skip: n.r.Policy.IgnoreFields, Shared: n.r.Shared}
	if n.recorded() && n.record.Applied != nil {
		c.Entries = n.record.Applied.Entries
	}
	return c
}

// fromGit reports whether a field differs because what Git asks for has changed. The record knows that field by field;
// without it, the marker knows it of the manifest as a whole.
func (n *node) fromGit(f *resource.Field) bool {
	switch {
	case n.tie == byPolicy || n.tie == byName:
		return true
	case n.recorded():
		return n.record.Applied == nil || n.record.Applied.Fields[f.Name] != f.FieldDigest(n.spec)
	}
	return n.unknown || !cmp.Or(n.root, n).unchanged()
}

// unchanged reports whether the object's marker was written for the manifest as it is now.
func (n *node) unchanged() bool {
	return n.r != nil && n.object != nil && n.object.Marker != nil && n.object.Marker.Digest == n.marker.Digest &&
		n.object.Marker.Key.Name == n.key.Name
}

// decideUnowned handles an object that was found by its name or by the ID in the policy.
func (d *draft) decideUnowned(n *node) {
	o := n.object
	what := fmt.Sprintf("%s %s", resource.Lower(n.kind.Name), o.ID)
	differs := names(n.fields, func(f *resource.Field) bool { return f.Immutable || f.Fixed })
	switch {
	case differs != "" && n.r.Policy.Adopt == resource.AdoptIfFits && n.kind.Ownership == resource.Marked:
		n.object, n.fields, n.marker.Sealed = nil, nil, nil
		d.decideMissing(n)
	case differs != "":
		n.stop(standing{Failed, ReasonInvalid, fmt.Sprintf("the %s exists, is not ours, and differs in %s, which cannot change; "+
			"make the manifest match it, or give one of them another name", what, differs)})
	case n.kind.Ownership == resource.Recorded && n.tie == byName && n.r.Policy.Adopt != resource.AdoptByName && n.r.Policy.AdoptID() == "":
		n.borrowed, n.fields = true, nil
	case o.State == resource.Busy || o.State == resource.Failed:
		n.stop(stateOf(o))
	default:
		n.marker.Adopted = o.Marker == nil || o.Marker.Adopted
		why := "policy.adopt names it"
		if n.tie == byName && n.kind.Ownership == resource.Marked {
			why, n.hold = "it has this name and no owner", "an object of this name exists and has no owner; approval adopts it"
		}
		if unread := names(n.kind.Fields(), func(f *resource.Field) bool {
			return f.WriteOnly && !f.Internal && f.Encode(n.spec) != nil && f.Encode(o.Spec) == nil
		}); unread != "" {
			why += "; " + unread + " cannot be read, and is taken to match"
		}
		n.do(Adopt, why)
	}
}

func (d *draft) decideReplace(n *node, why string) {
	if n.marker.Protect {
		n.stop(standing{Held, ReasonProtected, "it is protected; only policy.protect: false allows replacing it"})
		n.withheld, n.why = Replace, why
		return
	}
	n.remake = true
	if blocked := d.resolve(n, nil); blocked != nil {
		n.stop(*blocked)
		return
	}
	n.do(Replace, why)
	switch {
	case n.needsApproval():
		n.hold = cmp.Or(n.kind.Precious, "policy.replace is approve")
	case n.marker.Source == resource.SeveralSources:
		n.hold = claimedTwice
	}
	n.marker.Adopted, n.marker.Sealed, n.marker.Source = false, nil, d.source(n.kind)
}
