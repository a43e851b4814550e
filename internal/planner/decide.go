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

// mayStillAppear reports whether a record's create was sent so recently that its object may yet be listed.
func (p *planner) mayStillAppear(record *resource.Record) bool {
	return record.Intent == resource.Creating && p.Now.Sub(record.Since) < appearWithin
}

// decide gives each desired resource, each orphan and each extra part its action. The draft that it returns has no graph yet.
func decide(p *planner, pinned pins, detached map[resource.Key]bool, yielding map[deadlock]bool, knownOnly bool) *draft {
	d := &draft{
		knownOnly: knownOnly, yielding: yielding, deciding: map[*match]bool{},
		planner: p, pins: pinned, detached: detached, bySlot: make(map[resource.Key]*node, len(p.matches)),
		byObject: make(map[*resource.Object]*node, len(p.matches)), parts: map[*node][]*node{}, hasUnknownExtra: map[*node]bool{}, refusals: pins{},
	}
	for _, m := range p.matches {
		if d.bySlot[m.slot] == nil {
			d.add(d.decideDesired(m))
		}
	}
	for _, m := range p.orphans {
		d.add(d.decideOrphan(m))
	}
	d.addExtraParts()
	d.addRestores()
	return d
}

func (d *draft) add(n *node) {
	d.nodes = append(d.nodes, n)
	d.bySlot[n.slot] = n
	// A part has no marker, so its node is what makes it wanted. An import that finds it must not have that say.
	if n.object != nil && (d.byObject[n.object] == nil || !n.borrowed) && (!n.isPart() || !n.reachesManaged()) {
		d.byObject[n.object] = n
	}
}

// decideDesired works out what to do about one desired resource. All that it needs has been decided.
func (d *draft) decideDesired(m *match) *node {
	n := &node{match: *m, draft: d}
	if len(m.r.Formulas) > 0 || m.r.Output != nil {
		d.deciding[m] = true
	}
	n.marker = resource.Marker{Version: resource.MarkerVersion, Owner: d.planner.Owner, Key: m.key, Path: m.path, Group: m.r.Group}
	n.marker.Flags = m.under(m.r.Policy)
	n.marker.Source = d.planner.sourceFor(m)

	s := d.planner.index(m.key.Scope())
	switch {
	case m.r.Output != nil:
		d.decideOutput(n)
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
	n.markRepair()
	d.applyPins(n)
	return n
}

// applyPins stops a node that a guard, its own manifest or one above it holds back.
func (d *draft) applyPins(n *node) {
	if why, pinned := d.pins[n.slot]; pinned {
		n.stop(why)
	}
	for _, key := range append(slices.Clone(n.path), n.key) {
		switch above := d.planner.desired[key]; {
		case above == nil:
		case above.r.Blocked != "":
			n.stop(dependency.because(above.r.Blocked))
		case above.r.Policy.Paused && (n.r == nil || key == n.key):
			n.stop(paused.because("policy.paused is set"))
			return
		}
	}
}

func (d *draft) decideWhole(n *node) {
	d.compute(n)
	n.marker.Digest = n.specDigest()
	if blocked := d.resolve(n, n.priorOfObject()); blocked != nil {
		n.stop(*blocked)
	} else if n.object == nil {
		d.decideMissing(n)
	} else {
		d.decideExisting(n)
	}
	n.awaitValues()
	n.markKey()
	n.markRequest()
	d.guardUnseen(n)
	if n.action != "" {
		d.preflight(n)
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
	n.marker.Adopted, n.marker.Source = false, d.planner.source(n.kind)
	switch {
	case record == nil || record.Borrowed || record.Intent == resource.Deleting || record.ID == "":
		n.do(Create, n.whyNew())
	case d.planner.mayStillAppear(record):
		n.stop(busy.because(fmt.Sprintf("it was made as %s, and the cloud does not show it yet", record.ID)))
	default:
		n.isDrift = record.Marker.Digest == n.marker.Digest
		why, loss := "it was deleted outside Git", "it vanished"
		if o := d.planner.index(n.key.Scope()).byID[record.ID]; o != nil && o.Marker != nil && o.Marker.Owner != d.planner.Owner {
			why = record.ID + " now has another owner's marker"
			loss = why
		}
		if d.leaveDrift(n, why) {
			n.pinned = true
			return
		}
		n.do(Create, why)
		if n.needsApproval() {
			n.hold = loss + ", and a new one has none of what it held"
		}
	}
}

// leaveDrift applies the drift policy to an object that is missing or extra. It reports whether to leave that so.
func (d *draft) leaveDrift(n *node, what string) bool {
	switch mode := n.driftMode(); {
	case !n.isDrift || mode == resource.DriftCorrect:
		return false
	case mode == resource.DriftReport:
		n.status = drifted.because(what)
	default:
		n.status, n.isDrift = none.because(what+", and drift is ignored"), false
	}
	return true
}

func (d *draft) decideExisting(n *node) {
	n.hashWriteOnly()
	n.markRequest()
	n.difference = n.compare()
	n.status = stateOf(n.object)
	if n.stalled() {
		n.status = notReady.because("OpenStack has it as " + n.object.Status)
	}
	if n.method == byPolicy || n.method == byName {
		d.decideUnowned(n)
		return
	}
	if n.object.SoftDeleted {
		d.decideSoftDeleted(n)
		return
	}
	n.fields = slices.DeleteFunc(n.fields, n.mayBePassing)
	fixed := names(n.fields, func(f *resource.Field) bool { return f.Fixed })
	// A failed object takes no change, so one that might mend it can only be made to a new object.
	immutable := names(n.fields, func(f *resource.Field) bool {
		return n.kind.NeedsNewObject(f, n.spec) || (f.Immutable || f.Disruptive) && n.object.State == resource.Failed && !n.rebuildsFor(f)
	})
	unmarked := n.kind.RewritesMarker() && n.object.Marker == nil
	n.isDrift = (len(n.fields) > 0 || unmarked) && !slices.ContainsFunc(n.fields, func(f *resource.Field) bool { return !slices.Contains(n.drifted, f) })
	switch {
	case fixed != "":
		n.stop(invalid.because(fmt.Sprintf("the %s of %s cannot change; put it back, or give the manifest another name", fixed, resource.WithArticle(resource.Lower(n.kind.Name)))))
	case n.renewed():
		d.decideRenewal(n)
	case immutable != "" && !n.isPart():
		d.decideReplace(n, immutable+n.changedHow())
	case n.needsRebuild():
		d.decideRebuild(n)
	case n.object.State == resource.Busy || n.object.State == resource.Failed:
		n.drifted, n.isDrift = nil, false
	case len(n.fields) > 0:
		n.do(Update, names(n.fields, nil)+n.changedHow())
	case unmarked:
		if !d.leaveDrift(n, "its marker was removed outside Git") {
			n.do(Update, "its marker was removed outside Git")
		}
	case n.record != nil && n.record.Carryover.OwedTo(n.object):
		n.do(Update, "unfinished: give it what others had added to the object that it replaces")
	case n.unfinished():
		n.do(Update, "unfinished: "+n.health().Unfinished)
	case n.kind.RewritesMarker() && !n.marker.Same(n.object.Marker):
		n.do(Update, n.whyMarkerChanges())
	case len(n.drifted) > 0 && n.cause == none:
		n.status = drifted.because(names(n.drifted, nil) + " changed outside Git")
	}
}

// decideSoftDeleted replaces an object that the cloud only keeps for a while, since it still holds what a new one needs.
func (d *draft) decideSoftDeleted(n *node) {
	const why = "it was deleted, and the cloud still keeps it"
	wayBack := cmp.Or(n.object.Restorable, why)
	n.isDrift = n.unchanged()
	if d.leaveDrift(n, wayBack) {
		n.pinned = true
		return
	}
	d.decideReplace(n, why)
	// Nothing in Git has asked for this replacement, so whatever stops it must also give its cause.
	switch {
	case n.hold != "":
		n.hold = wayBack + "; " + n.hold
	case n.cause == protected:
		n.detail = wayBack + "; " + n.detail
	}
}

// unfinished reports whether the object has work left that is the manifest's to do.
func (n *node) unfinished() bool { return n.health().Unfinished != "" && !n.leavesDisruption() }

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
	var inputs []string
	for _, f := range n.fields {
		inputs = append(inputs, n.changedInputs(f)...)
	}
	if len(inputs) > 0 { // logs and commits have the reason, and not the changes
		return " changed with " + strings.Join(resource.WithoutRepeats(inputs), ", ")
	}
	return " changed"
}

func (n *node) whyMarkerChanges() string {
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

// decideUnowned handles an object that was found by its name or by the ID in the policy.
func (d *draft) decideUnowned(n *node) {
	o := n.object
	what := fmt.Sprintf("%s %s", resource.Lower(n.kind.Name), o.ID)
	differs := names(n.fields, func(f *resource.Field) bool { return f.Immutable || f.Fixed })
	switch {
	case differs != "" && n.r.Policy.Adopt == resource.AdoptIfFits && n.kind.Ownership == resource.Marked:
		n.object, n.fields, n.marker.WriteOnlyHashes = nil, nil, nil
		d.decideMissing(n)
	case differs != "":
		n.stop(invalid.because(fmt.Sprintf("the %s exists, is not ours, and differs in %s, which cannot change; "+
			"make the manifest match it, or give one of them another name", what, differs)))
	case n.kind.Ownership == resource.Recorded && n.method == byName && n.r.Policy.Adopt != resource.AdoptByName && n.r.Policy.AdoptID() == "":
		n.borrowed, n.fields = true, nil
	case o.State == resource.Busy || o.State == resource.Failed:
		n.stop(stateOf(o))
	default:
		n.marker.Adopted = o.Marker == nil || o.Marker.Adopted
		why := "policy.adopt names it"
		if n.method == byName && n.kind.Ownership == resource.Marked {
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
		n.stop(protected.because("it is protected; only policy.protect: false allows replacing it"))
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
	case n.moves() && n.r.Policy.Replace != resource.ReplaceAllow:
		n.hold = n.whyMoveWaits()
	case n.needsApproval():
		n.hold = cmp.Or(n.kind.Loss.Reason, "policy.replace is approve") + n.wayToKeep()
	case n.marker.Source == resource.SeveralSources:
		n.hold = claimedTwice
	}
	n.marker.Adopted, n.marker.WriteOnlyHashes, n.marker.Source = false, nil, d.planner.source(n.kind)
}

// wayToKeep tells how the object could take its changes with no replacement, if a field of its spec can ask for that.
func (n *node) wayToKeep() (advice string) {
	for _, f := range n.fields {
		switch {
		case !n.kind.NeedsNewObject(f, n.spec):
		case f.Unless == "" || f.Erases || n.object.State == resource.Failed:
			return ""
		default:
			advice += fmt.Sprintf("; to keep it and change its %s, set %s", f.Name, f.Unless)
		}
	}
	return advice
}
