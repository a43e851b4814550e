package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// hold is why a step needs approval, where that shows only in the plan as a whole.
type hold struct {
	why string
	// lasting holds are stored in the record, because the sign that they rest on will go.
	lasting bool
	// successors are the new resources that a removed one may have been renamed to.
	successors []resource.Key
	// renameHint is for the status of either side of a possible rename, if that is blocked and so has no step to hold.
	renameHint string
}

// whyHostHolds returns the reason that the host gave for holding a step such as the node's, if it gave one.
func (p *planner) whyHostHolds(n *node) string {
	if !n.isDeleted() && !n.startsAnew() || n.isPart() {
		return ""
	}
	return p.hostHold(n.kind)
}

func (p *planner) hostHold(kind *resource.Kind) string {
	if kind.Loss.Any() {
		return cmp.Or(p.Guards.HoldDeletes, p.Guards.HoldLosses)
	}
	return p.Guards.HoldDeletes
}

// removal is a resource that Git no longer has, and whose object is due to be deleted, whether or not that can be done now.
type removal struct {
	slot, key, unit, origin resource.Key
	kind                    *resource.Kind
	marker                  *resource.Marker
	// record is nil if the state does not know the object.
	record *resource.Record
	// node is nil if a failed listing hides the object.
	node *node
}

// holdFinder knows what a whole plan removes, adds and keeps.
type holdFinder struct {
	*draft
	// protected are the resources that would be removals, were it not for their protection.
	removals, protected []removal
	// passing holds the nodes that take over the object of a removed unit, each with that unit.
	passing map[*node]resource.Key
	// newcomers are the new resources, and arrivals those of them that are held if they may be a rename.
	newcomers, arrivals []*node
	// established holds the manifests that already have an object, and adds says that some resource has none yet.
	established map[resource.Key]bool
	adds        bool
	// namesakes holds each manifest that a resource in Git is named after.
	namesakes map[resource.Key]bool
	// removedUnits is the number that --max-deletes limits.
	removedUnits int
	// wanting remembers the answers of wantsOfARemoval, which each removal asks of each arrival.
	wanting map[*node]bool

	holds map[resource.Key]hold
}

// findHolds returns the holds that follow from the plan as a whole. It looks at what is due, and not at what can be done now,
// so that a hold does not come and go with a failed listing or a pause.
func (d *draft) findHolds() map[resource.Key]hold {
	c := d.newHoldFinder()
	c.holdForTheHost()
	c.holdBesideContradictions()
	c.holdRenames()
	c.hintAtBlockedRenames()
	c.holdLeftBehind()
	c.holdMassDeletion()
	c.holdBesideStrangers()
	c.holdWholeManifests()
	c.holdPassing()
	c.holdDuplicates()
	c.holdByDefault()
	c.holdContents()
	return c.holds
}

func (d *draft) newHoldFinder() *holdFinder {
	c := &holdFinder{
		draft: d, passing: map[*node]resource.Key{}, established: map[resource.Key]bool{}, wanting: map[*node]bool{}, holds: map[resource.Key]hold{},
		namesakes: map[resource.Key]bool{},
	}
	for _, n := range d.nodes {
		if n.r != nil && !n.r.NamedAfter.IsZero() {
			c.namesakes[n.r.NamedAfter] = true
		}
		from := d.passesFrom(n)
		switch {
		case n.isPart() || n.borrowed || n.kind.Ownership == resource.Virtual || n.temporary():
		case !from.IsZero():
			c.passing[n] = from
		case n.r != nil && (n.object != nil && n.method != byName && n.method != byPolicy || n.record != nil && n.record.ID != ""):
			c.established[n.r.Origin()] = true
		case n.r != nil:
			c.adds = true
			if n.object == nil {
				c.newcomers = append(c.newcomers, n)
			}
			if n.object == nil && isHeldAsRename(n.kind, &n.marker) {
				c.arrivals = append(c.arrivals, n)
			}
		case n.method != asDuplicate && !n.marker.Keep:
			r := removal{slot: n.slot, key: n.key, kind: n.kind, marker: &n.marker, node: n}
			r.unit, r.origin = d.planner.unit(n.key, n.path), resource.Origin(n.key, n.path)
			if n.recorded() {
				r.record = n.record
			}
			if n.marker.Protect {
				c.protected = append(c.protected, r)
			} else {
				c.removals = append(c.removals, r)
			}
		}
	}
	c.addHiddenRemovals()

	units := map[resource.Key]bool{}
	for _, r := range c.removals {
		units[r.unit] = true
	}
	for _, from := range c.passing {
		units[from] = true
	}
	for unit := range units {
		if d.planner.desired[unit] == nil {
			c.removedUnits++
		}
	}
	return c
}

// addHiddenRemovals adds, from the records, what a failed listing hides.
func (c *holdFinder) addHiddenRemovals() {
	var hidden []removal
	for slot, record := range c.planner.Records {
		s := c.planner.index(slot.Scope())
		if s.Err == nil || s.kind == nil || s.kind.Ownership == resource.Part || record.ID == "" || record.Borrowed || record.Policy.Keep {
			continue
		}
		if c.planner.desired[slot] != nil || !c.planner.renamed[slot].IsZero() {
			continue
		}
		key, path := record.Marker.In(slot.Cloud)
		if c.planner.isTemporary(&record.Marker, key, path) {
			continue
		}
		r := removal{slot: slot, key: key, kind: s.kind, marker: &record.Marker, record: record}
		r.unit, r.origin = c.planner.unit(key, path), resource.Origin(key, path)
		hidden = append(hidden, r)
	}
	slices.SortFunc(hidden, func(a, b removal) int { return a.slot.Compare(b.slot) })
	c.removals = append(c.removals, hidden...)
}

// irreplaceable reports whether an object is data or a public address, which a new object cannot stand in for. A pool's
// addresses are not: the pool's own policy says what becomes of them.
func irreplaceable(kind *resource.Kind, marker *resource.Marker) bool {
	return kind.Loss.Data && !marker.Disposable || kind.Loss.Address != "" && marker.Group == ""
}

// isHeldAsRename reports whether removing an object beside a new one of its kind needs approval. A group holds no data, but a new
// one lacks the roles that others gave the old.
func isHeldAsRename(kind *resource.Kind, marker *resource.Marker) bool {
	return irreplaceable(kind, marker) || isPrincipal(kind)
}

// hold notes why a step needs approval. The first reason stands, unless a later one is lasting and the first is not.
func (c *holdFinder) hold(slot resource.Key, why string, lasting bool) {
	h := c.holds[slot]
	if h.why == "" || lasting && !h.lasting {
		h.why, h.lasting = why, lasting
		c.holds[slot] = h
	}
}

// heldFor says why a removal is held, whatever the cause, or returns "".
func (c *holdFinder) heldFor(r removal) string {
	switch {
	case c.holds[r.slot].why != "":
		return c.holds[r.slot].why
	case r.node != nil:
		return c.whyHoldDelete(r.node)
	case r.record.Policy.Approve:
		return askedForApproval
	}
	return c.planner.storedHold(r.record)
}

func (c *holdFinder) holdForTheHost() {
	for _, r := range c.removals {
		if why := c.planner.hostHold(r.kind); why != "" {
			c.hold(r.slot, why, true)
		}
	}
}

// holdRenames holds the deletion of data or an address in a plan that also makes such a thing, as a rename without renamedFrom
// does. It holds the new resource too, so that adding renamedFrom then finds nothing in its way.
func (c *holdFinder) holdRenames() {
	suspects := map[resource.Key]string{}
	waiting := map[resource.Key]string{}
	for _, r := range slices.Concat(c.removals, c.protected) {
		if !isHeldAsRename(r.kind, r.marker) {
			continue
		}
		c.noteSuccessors(r)
		shrinks := c.planner.desired[r.origin] != nil && c.planner.desired[r.unit] == nil // a group has fewer replicas
		made := c.likeliestArrival(r)
		if made == nil || shrinks && !r.kind.Loss.Data {
			continue
		}
		why := c.renameHold(r, made)
		c.hold(r.slot, why, true)
		if r.kind.Loss.Data && c.planner.desired[r.unit] == nil {
			suspects[r.unit] = why
		}
		for _, key := range c.holds[r.slot].successors {
			waiting[key] = why
		}
	}
	for _, r := range c.removals {
		if why := suspects[r.unit]; why != "" {
			c.hold(r.slot, why, true)
		}
		// Only renamedFrom ties it to its manifest, and that may be taken out before the approval comes.
		if why := c.heldFor(r); why != "" && r.kind.Loss.Data && r.origin != resource.Origin(r.marker.In(r.key.Cloud)) {
			c.hold(r.slot, why, true)
		}
	}
	c.holdArrivals(waiting)
	c.holdForNewProjects()
}

// holdForNewProjects holds a new resource whose parts refer to a new project that is held, as a private flavor's do. It could be
// made without those, and would then be a duplicate once renamedFrom is added.
func (c *holdFinder) holdForNewProjects() {
	for _, n := range c.newcomers {
		for _, part := range c.parts[n] {
			for _, need := range part.needs {
				if why := c.holds[need.slot].why; why != "" && need.kind.Name == resource.ProjectKind && need.object == nil {
					c.hold(n.slot, why, false)
				}
			}
		}
	}
}

// noteSuccessors works out what a removal may have been renamed to: what was new when it was first seen. Whatever a later
// commit adds is not held for its sake.
func (c *holdFinder) noteSuccessors(r removal) {
	h := c.holds[r.slot]
	switch {
	case r.record == nil:
		return
	case r.record.Removed != nil:
		h.successors = r.record.Removed.Successors
	default:
		for _, n := range c.arrivals {
			if n.key.Scope() == r.key.Scope() && (c.mayBeRenamed(r, n) || namedItsAddress(r.kind, r.record)) {
				h.successors = append(h.successors, n.key)
			}
		}
	}
	c.holds[r.slot] = h
}

// mayBeRenamed reports whether the manifest of a new resource may be that of a removal under another name.
func (c *holdFinder) mayBeRenamed(r removal, n *node) bool {
	return c.planner.desired[r.origin] == nil && !c.established[n.r.Origin()] && n.r.Origin().Kind == r.origin.Kind
}

// renameHold words the hold of a removal beside a new resource. storedHold reads this text back.
func (c *holdFinder) renameHold(r removal, made *node) string {
	advice := r.howToKeep()
	switch {
	case c.mayBeRenamed(r, made):
		advice = c.howToRename(r)
	case !r.kind.Loss.Data && !isPrincipal(r.kind) && slices.Contains(c.holds[r.slot].successors, made.key):
		advice = fmt.Sprintf("to move the address, give its number as %s in %s", r.kind.Loss.Address, made.r.Origin())
	}
	return fmt.Sprintf("%s, and %s is new; %s", r.loss(), made.key, advice)
}

// loss says what deleting data or an address does.
func (r removal) loss() string {
	switch {
	case r.kind.Loss.Effect != "":
		return fmt.Sprintf("deleting %s %s", r.key, r.kind.Loss.Effect)
	case r.kind.Loss.Data:
		return fmt.Sprintf("deleting %s erases its data", r.key)
	case isPrincipal(r.kind):
		return fmt.Sprintf("deleting %s drops the roles that others gave it", r.key)
	case r.node == nil:
		return fmt.Sprintf("deleting %s releases its address", r.key)
	}
	return fmt.Sprintf("deleting %s releases %s", r.key, lossOf(r.kind, "", r.node.object).Address)
}

func (r removal) howToKeep() string {
	return fmt.Sprintf("to keep it, undo the change, or write %s manifest with the name %s", resource.WithArticle(r.kind.Name), r.key.Name)
}

// holdLeftBehind holds the loss of data or an address whose manifest is gone while another takes over its other objects, as when
// a Machine is rewritten as a Server and its volume is forgotten.
func (c *holdFinder) holdLeftBehind() {
	if len(c.removals) == 0 {
		return
	}
	successors := map[resource.Key]resource.Key{}
	for _, m := range c.planner.matches {
		if m.object != nil && m.object.Marker != nil && m.object.Marker.Key.Name == m.key.Name {
			successors[resource.Origin(m.object.Marker.In(m.key.Cloud))] = m.r.Origin()
		}
	}
	for _, r := range c.removals {
		successor, inherited := successors[r.origin]
		if inherited && c.planner.desired[r.origin] == nil && irreplaceable(r.kind, r.marker) {
			c.hold(r.slot, fmt.Sprintf("%s, and %s keeps the rest of %s; %s", r.loss(), successor, r.origin, r.howToKeep()), true)
		}
	}
}

// holdArrivals holds the making of the given resources and, where its manifest is new, of all else that the manifest has.
func (c *holdFinder) holdArrivals(waiting map[resource.Key]string) {
	manifests := map[resource.Key]string{}
	for _, n := range c.arrivals {
		why := waiting[n.key]
		if why == "" {
			continue
		}
		c.hold(n.slot, why, false)
		if !c.established[n.r.Origin()] {
			manifests[n.r.Origin()] = why
		}
	}
	for _, n := range c.nodes {
		if n.r != nil && n.object == nil && !n.isPart() && manifests[n.r.Origin()] != "" {
			c.hold(n.slot, manifests[n.r.Origin()], false)
		}
	}
}

// whyTooMany says why the plan removes more than it may without approval, if it does.
func (c *holdFinder) whyTooMany() string {
	switch {
	case len(c.established) == 0:
		return "the plan deletes everything that this owner has"
	case c.removedUnits > c.planner.Guards.MaxDeletes:
		return fmt.Sprintf("the plan deletes %d resources, and --max-deletes is %d", c.removedUnits, c.planner.Guards.MaxDeletes)
	}
	return ""
}

func (c *holdFinder) holdMassDeletion() {
	why := c.whyTooMany()
	// Once another estate has been made in this one's place, the plan no longer deletes everything.
	lasting := len(c.established) == 0 && c.adds
	for _, r := range c.removals {
		if why != "" && c.planner.desired[r.unit] == nil {
			c.hold(r.slot, why, lasting)
		}
	}
}

// holdBesideStrangers holds losses while there are objects of this owner that the state never knew. They are the sign of a
// second installation with the same owner name, which may be using the same objects as this one.
func (c *holdFinder) holdBesideStrangers() {
	i := slices.IndexFunc(c.removals, func(r removal) bool { return r.record == nil })
	if i < 0 {
		return
	}
	why := fmt.Sprintf("%s has this owner and is not in the state, so another installation with the same owner name may be using this too", c.removals[i].key)
	for _, r := range c.removals {
		if r.record != nil && r.kind.Loss.Any() {
			c.hold(r.slot, why, false)
		}
	}
}

// holdWholeManifests keeps all of a removed manifest while the loss of any of it is held, so that putting it back restores it.
func (c *holdFinder) holdWholeManifests() {
	held := map[resource.Key]string{}
	for _, r := range c.removals {
		if r.kind.Loss.Any() && c.planner.desired[r.origin] == nil {
			held[r.origin] = cmp.Or(held[r.origin], c.heldFor(r))
		}
	}
	for _, r := range c.removals {
		if why := held[r.origin]; why != "" {
			c.hold(r.slot, why, false)
		}
	}
}

// holdPassing holds an object in its removed unit for as long as deleting it would be held.
func (c *holdFinder) holdPassing() {
	held := map[resource.Key]string{}
	for _, r := range c.removals {
		held[r.unit] = cmp.Or(held[r.unit], c.heldFor(r))
	}
	for n, from := range c.passing {
		why := cmp.Or(held[from], c.whyTooMany())
		flags := n.flags()
		if last, known := c.planner.Guards.Former[resource.Origin(n.object.Marker.In(n.key.Cloud))]; known {
			flags = n.under(last)
		}
		if why == "" && flags.Approve {
			why = askedForApproval
		}
		if why != "" {
			c.hold(n.slot, why, false)
		}
	}
}

// holdDuplicates keeps the duplicates that a held duplicate may stand on. That does not always show: a port is bound to its
// server only some way into the build.
func (c *holdFinder) holdDuplicates() {
	held := map[*resource.Kind]resource.Key{}
	for _, m := range c.planner.orphans {
		if n := c.bySlot[m.slot]; n.isPreciousDuplicate() && !n.belongsToHandover() {
			held[m.kind] = m.key
		}
	}
	for _, kind := range c.planner.Kinds {
		user, isHeld := held[kind]
		if !isHeld {
			continue
		}
		for _, m := range c.planner.orphans {
			if m.method == asDuplicate && mayUse(kind.Spec, m.kind.Name) {
				c.hold(m.slot, fmt.Sprintf("it is a duplicate, which the duplicate of %s may need", user), false)
			}
		}
	}
}

// holdByDefault holds the data and the addresses that nothing else holds, where their manifest left onDelete to the default of v2.
// It comes after holdWholeManifests, so that it holds nothing else of the manifest.
func (c *holdFinder) holdByDefault() {
	c.planner.heldAlone = map[resource.Key]bool{}
	for _, r := range c.removals {
		if r.node == nil || !r.marker.ApproveLoss || c.heldFor(r) != "" {
			continue
		}
		c.hold(r.slot, r.loss()+", so policy.onDelete defaults to approve", false)
		c.planner.heldAlone[r.slot] = r.key != r.origin
	}
}

// isHeldAlone reports whether a composite's volume or address waits for approval while all that it served may go.
func (n *node) isHeldAlone() bool {
	return n.cause == needsApproval && n.draft.planner.heldAlone[n.slot]
}

// passesFrom returns the removed unit that a node takes its object from, as a group's objects pass between its members.
// The unit loses the object as surely as by a delete, so the same guards hold.
func (d *draft) passesFrom(n *node) resource.Key {
	if n.r == nil || n.r.Group == "" || n.borrowed || n.object == nil || n.object.Marker == nil {
		return resource.Key{}
	}
	from, origin := d.planner.unit(n.object.Marker.In(n.key.Cloud)), d.planner.desired[n.r.Origin()]
	if d.planner.desired[from] != nil || origin != nil && origin.r.Policy.RenamedFrom != "" {
		return resource.Key{}
	}
	return from
}

// unit is what an object counts as when deletions are counted: the nearest composite above it, else its manifest.
func (p *planner) unit(key resource.Key, path []resource.Key) resource.Key {
	for _, above := range slices.Backward(path) {
		if kind := p.kinds[above.Kind]; kind != nil && kind.Ownership == resource.Virtual {
			return above
		}
	}
	return resource.Origin(key, path)
}
