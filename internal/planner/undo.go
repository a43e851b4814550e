package planner

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Some objects must go before their replacement can be made: a port that keeps its address, or a listener on the same port. If such
// an object holds no data, the plan that deletes it first saves it in the record of the new one, as Record.Undo. When the create is
// refused, a later plan makes the saved objects again, and keeps them for as long as the new one cannot be had.
//
// Only what Git no longer describes is saved. Once a port is back, its attachment to a server is made again like any missing part.

// retryAfterWait is how long objects stay that were put back because the new one had to wait, as for a free address.
const retryAfterWait = 10 * time.Minute

// restorable reports whether an object of a kind can be made again from what the cloud shows of it.
func restorable(kind *resource.Kind) bool {
	return !kind.Loss.Any() && !slices.ContainsFunc(kind.Fields(), func(f *resource.Field) bool { return f.WriteOnly })
}

// savedObject is an entry of Record.Undo, as it stands in the snapshot.
type savedObject struct {
	resource.SavedObject
	kind *resource.Kind
	// specs are the ways to make it again, the most exact first. Their references are to the objects as they are now.
	specs []any
	// object is the saved one itself, or the one that was put back for it. It is nil while there is neither.
	object *resource.Object
}

// findSaved returns the saved objects in a resource's record, each after those that it refers to. It leaves out those that cannot
// come back, because something that they refer to has gone.
func (p *planner) findSaved(m *match) (saved []*savedObject) {
	if m.record == nil || m.record.Undo == nil || m.onTrial() {
		return nil
	}
	byFormerID := map[string]*savedObject{}
	for _, entry := range m.record.Undo.Objects {
		s := &savedObject{SavedObject: entry, kind: p.kinds[entry.Marker.Key.Kind]}
		if s.kind == nil || !p.decodeSaved(m.key.Cloud, s, byFormerID) {
			continue
		}
		s.object = m.object
		if s.kind.Ownership == resource.Part {
			s.object = nil
			if found := p.index(resource.Scope{Cloud: m.key.Cloud, Kind: s.kind.Name}).byIdentity[s.kind.Identity(s.specs[0])]; len(found) > 0 {
				s.object = found[0]
			}
		}
		byFormerID[entry.ID] = s
		saved = append(saved, s)
	}
	return saved
}

// decodeSaved fills in the specs of a saved object, and reports whether all that they refer to exists or is saved too.
func (p *planner) decodeSaved(cloud string, s *savedObject, byFormerID map[string]*savedObject) bool {
	for _, text := range s.Specs {
		spec := s.kind.New()
		if json.Unmarshal(text, spec) != nil {
			return false
		}
		for _, at := range s.kind.Refs(spec) {
			targets, other := p.index(resource.Scope{Cloud: cloud, Kind: at.Field.Ref}), byFormerID[at.Ref.ID]
			switch {
			case other != nil && other.object != nil:
				at.Ref.ID = other.object.ID
			case other == nil && targets.Err == nil && p.target(cloud, at) == nil:
				return false
			}
		}
		s.specs = append(s.specs, spec)
	}
	return len(s.specs) > 0
}

// awaitsUndo reports whether the node has no object as Git has it, so that what was deleted for one is still missed.
func (n *node) awaitsUndo() bool {
	return len(n.saved) > 0 && (n.fresh() || n.pinned)
}

// undone reports whether something has been deleted for the node's new object, whether or not it is back.
func (n *node) undone() bool {
	return len(n.saved) > 0 && (n.record.Undo.Used || n.missesSaved())
}

// missesSaved reports whether one of the node's saved objects is deleted, and not back.
func (n *node) missesSaved() bool {
	return slices.ContainsFunc(n.saved, func(s *savedObject) bool { return s.object == nil })
}

// keptForUndo reports whether an extra part stays because the part that was to take its place cannot be made.
func (d *draft) keptForUndo(extra *node) bool {
	needsIt := func(s *savedObject) bool {
		return s.object == extra.object || refersTo(s.kind, s.specs[0], extra.object)
	}
	return slices.ContainsFunc(d.parts[extra.root], func(n *node) bool {
		return n.pinned && n.cause != overQuota && slices.ContainsFunc(n.saved, needsIt)
	})
}

// orderSaved deletes a part without which saved ones could not come back, such as a route's pool, only once their successor is made.
func (g *orderer) orderSaved() {
	for _, n := range g.draft.nodes {
		if !n.isPart() || !n.fresh() || n.restores != nil {
			continue
		}
		var refs []resource.RefAt
		for _, o := range g.draft.displacedBy(n) {
			refs = append(refs, resource.AllRefs(o.Spec)...)
		}
		for _, s := range n.saved {
			refs = append(refs, resource.AllRefs(s.specs[0])...)
		}
		for _, at := range refs {
			target := g.draft.byObject[g.planner.target(n.key.Cloud, at)]
			if remove := g.deletes[target]; remove != nil && target.isPart() && !g.early[remove] {
				putAfter(g.writes[n], []*Op{remove})
			}
		}
	}
}

// afterUndo returns why a create for which something was deleted is not tried now, or nil. Each try interrupts service, so one that
// was refused outright waits for a person.
func (d *draft) afterUndo(n *node, f *resource.Failure) *status {
	inThisPass := d.planner.inThisPass(f.At)
	advice := ""
	switch {
	case f.Class == resource.Waiting && f.Count < 2 && !f.Undone: // what the delete has freed may not show yet
		return nil
	case d.planner.Guards.Retry && !inThisPass:
		return nil
	case f.Class == resource.Terminal:
		advice = "; change the manifest, or try again with sync or apply"
	case !inThisPass && !d.planner.Now.Before(f.Until) && (f.Class != resource.Waiting || d.planner.Now.Sub(f.At) >= retryAfterWait):
		return nil
	}
	return new(refused.because(resource.Clause(f.Message) + "; " + n.undoOutcome() + advice))
}

// undoOutcome says what has become of the old object of a replacement that failed.
func (n *node) undoOutcome() string {
	switch {
	case len(n.saved) == 0:
		return "the old one stays"
	case n.missesSaved():
		return "the old one is deleted, and not back yet"
	}
	return "the old one was put back"
}

// addRestores adds a node for each saved object that is missing while its successor cannot be made.
func (d *draft) addRestores() {
	for _, n := range d.nodes {
		if !n.pinned || n.cause != refused && n.cause != invalid && n.cause != inUse && n.cause != denied {
			continue
		}
		byFormerID := map[string]*node{}
		for _, s := range screensFirst(n.saved) {
			switch {
			case s.object == nil:
				byFormerID[s.ID] = d.restore(n, s, byFormerID)
			case slices.ContainsFunc(n.saved, func(other *savedObject) bool { return other.object == nil && s.screens(other) }):
				byFormerID[s.ID] = d.completeScreen(n, s)
			}
		}
	}
}

// restore returns the node that makes a saved object again. Its record has a slot of its own, so that the failure stays in the resource's.
func (d *draft) restore(refusedOne *node, s *savedObject, byFormerID map[string]*node) *node {
	key, path := s.Marker.In(refusedOne.key.Cloud)
	slot := spareSlot(key, &resource.Object{ID: s.ID})
	if n := d.bySlot[slot]; n != nil {
		return n // it was deleted for several
	}
	n := &node{match: match{key: key, path: path, slot: slot, kind: s.kind, record: d.planner.Records[slot], recordKey: slot}, draft: d}
	n.marker, n.restores, n.restoresUnrecorded = s.Marker, refusedOne, s.Unrecorded
	n.do(Create, "it is put back, as what was to take its place could not be made")
	var blocked *status
	for i, spec := range s.specs {
		n.spec, n.needs = d.planner.linked(key.Cloud, &resource.Object{Spec: spec}), nil
		for _, at := range n.kind.Refs(n.spec) {
			if first := byFormerID[at.Ref.ID]; first != nil {
				*at.Ref = resource.Ref{Key: first.slot, Name: first.key.Name}
				n.needs = append(n.needs, first)
				if first.action == "" {
					blocked = first.awaited()
				}
			}
		}
		// The next spec is tried once this one has been refused, and stays in use from then on.
		if f := n.lastFailure(); f == nil || f.Attempt == n.attempt() && f.Class != resource.Terminal || i == len(s.specs)-1 {
			break
		}
	}
	n.r = &resource.Resource{Key: key, Path: path, Spec: n.spec}
	blocked = cmp.Or(blocked, n.followScreens(s, byFormerID))
	n.underived = n.spec
	if index := d.planner.index(key.Scope()); index.Err != nil {
		blocked = new(index.unknown(key.Kind))
	}
	if blocked != nil {
		n.stop(*blocked)
	}
	d.applyPins(n)
	d.add(n)
	return n
}

func (n *node) lastFailure() *resource.Failure {
	if n.record == nil {
		return nil
	}
	return n.record.Failure
}

// matchRestored gives a resource the object that was put back for it, if that cannot carry a marker and so is known only by the
// record of its create.
func (p *planner) matchRestored(m *match, s *index) {
	if m.record == nil || m.record.Undo == nil || m.kind.Ownership != resource.Recorded {
		return
	}
	for _, entry := range m.record.Undo.Objects {
		restored := p.Records[spareSlot(m.key, &resource.Object{ID: entry.ID})]
		if restored == nil {
			continue
		}
		for _, o := range s.Objects {
			cutOff := restored.Intent == resource.Creating && entry.Content == m.kind.Content(o.Spec)
			if m.object == nil && p.free(o) && (cutOff || isRecorded(m.kind, restored, o)) {
				record := *m.record
				record.ID, record.Marker, record.Content = o.ID, restored.Marker, entry.Content
				m.record = &record
				p.take(m, o, byMarker)
			}
		}
	}
}

// undoRecord is what the node's record must hold so that all that is deleted for it can be put back, or nil.
func (d *draft) undoRecord(n *node) *resource.Undo {
	if d.staysOnTrial(n) {
		made := cmp.Or(n.record.Undo.Attempt, n.createAttempt())
		return &resource.Undo{Objects: n.record.Undo.Objects, Used: true, Attempt: made}
	}
	displaced := d.displacedBy(n)
	if len(displaced) == 0 && !n.awaitsUndo() {
		return nil
	}
	undo := &resource.Undo{Used: n.undone()}
	add := func(entry resource.SavedObject) {
		if !slices.ContainsFunc(undo.Objects, func(other resource.SavedObject) bool { return other.ID == entry.ID }) {
			undo.Objects = append(undo.Objects, entry)
		}
	}
	// What an earlier plan deleted cannot be read any more, and what was put back may not be complete. What exists, and is no
	// longer in the way, need not be saved.
	for _, s := range n.saved {
		entry := s.SavedObject
		entry.Specs = encodeSpecs(s.specs...)
		if s.object != nil {
			entry.ID = s.object.ID
		}
		if s.object == nil || undo.Used && (n.pinned || d.graph.removal(d, n.key.Cloud, s.object) != nil) {
			add(entry)
		}
	}
	for _, old := range displaced {
		add(d.save(n, old))
	}
	if len(undo.Objects) == 0 {
		return nil
	}
	return undo
}

// displacedBy returns the objects that this draft deletes to make room for the node's new one, and that could be put back. Each comes
// after those that it refers to.
func (d *draft) displacedBy(n *node) (objects []*resource.Object) {
	if !n.isPart() {
		if n.action == Replace && !d.graph.handovers[n] && restorable(n.kind) && n.object.State != resource.Failed {
			return []*resource.Object{n.object}
		}
		return nil
	}
	var first []*node
	for _, remove := range d.graph.displaced[n] {
		first = append(first, d.byObject[remove.Object])
	}
	if n.cause == overQuota && n.object == nil { // the old rules go first, to free the quota for the new
		first = slices.DeleteFunc(slices.Clone(d.nodes), func(old *node) bool { return old.kind != n.kind || old.parent != n.parent })
	}
	for _, old := range first {
		// One that was added by hand is not ours to bring back, and one that is detached is made again anyway.
		sameRoot := old.root != nil && n.root != nil && old.root.key == n.root.key // the two objects of a handover share a key
		if !old.isPart() || old.action != Delete || !sameRoot || d.planner.goesWithAbandoned(old.object) {
			continue
		}
		if !old.isDrift && !d.detached[old.key] && old.object.State != resource.Failed {
			objects = append(objects, old.object)
		}
	}
	// The parts that rest on them go too, as a listener's pool does, with its members.
	for i := 0; i < len(objects); i++ {
		for _, u := range d.planner.users(n.key.Cloud, objects[i]) {
			isPart := d.planner.kinds[u.object.Kind].Ownership == resource.Part
			if isPart && u.field != nil && d.graph.removal(d, n.key.Cloud, u.object) != nil && !slices.Contains(objects, u.object) {
				objects = append(objects, u.object)
			}
		}
	}
	return objects
}

// save returns the entry of Record.Undo for an object that is deleted for the node's sake.
func (d *draft) save(n *node, o *resource.Object) resource.SavedObject {
	kind := d.planner.kinds[o.Kind]
	entry := resource.SavedObject{ID: o.ID, Specs: encodeSpecs(o.Spec)}
	if kind.Ownership == resource.Part {
		old := &node{match: match{kind: kind, object: o}, resolution: resolution{root: n.root}, draft: d}
		key, recorded := d.planner.recordedAs(n.key.Cloud, o)
		old.name(key, recorded)
		entry.Marker, entry.Unrecorded = old.marker, !recorded && d.byObject[o] == nil
		return entry
	}
	entry.Marker = n.marker
	if prior := n.prior(); prior != nil {
		entry.Marker = *prior
		entry.Marker.Key, entry.Marker.Path, entry.Marker.Stamp = n.key, n.path, ""
	}
	if kind.Ownership == resource.Recorded {
		entry.Content = kind.Content(o.Spec)
	}
	if stated := n.asStated(); kind.Content(stated) != kind.Content(o.Spec) {
		entry.Specs = encodeSpecs(o.Spec, stated)
	}
	return entry
}

// asStated returns the spec of the node's old object without what the cloud chose for it. A cloud may refuse to be told those
// values: only a network's owner may give a port its MAC address, for example.
func (n *node) asStated() any {
	stated := resource.Clone(n.object.Spec)
	for _, f := range n.kind.Fields() {
		// With nothing applied on record, the old manifest is taken to have stated the fields that the new one does.
		applied := f.FieldDigest(n.spec)
		if n.recorded() && n.record.Applied != nil {
			applied = n.record.Applied.Fields[f.Name]
		}
		value := f.Of(reflect.ValueOf(stated))
		switch {
		case f.Always || f.Additive || f.Ref != "" && !f.Revocable || !f.Compared():
		case applied == "":
			value.SetZero()
		case applied == f.FieldDigest(n.spec) && !slices.Contains(n.fields, f):
			value.Set(f.Of(reflect.ValueOf(resource.Clone(n.spec))))
		}
	}
	return stated
}

// encodeSpecs gives specs as JSON, with each reference as no more than its ID.
func encodeSpecs(specs ...any) (texts []json.RawMessage) {
	for _, spec := range specs {
		spec = resource.Clone(spec)
		for _, at := range resource.AllRefs(spec) {
			*at.Ref = resource.Ref{ID: at.Ref.ID}
		}
		text, _ := json.Marshal(spec) // a spec holds only texts, numbers, lists and maps
		texts = append(texts, text)
	}
	return texts
}
