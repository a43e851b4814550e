package planner

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// match ties a resource to its object and its record. An orphan has no resource.
type match struct {
	key  resource.Key
	path []resource.Key
	// slot is the key of the record. It differs from key only where two objects have one key.
	slot resource.Key
	kind *resource.Kind
	r    *resource.Resource

	object *resource.Object
	// record was found under recordKey, which is the former key while a rename is under way.
	record    *resource.Record
	recordKey resource.Key
	method    matchMethod
	// fault is why no object could be chosen.
	fault *status
	// saved holds what was deleted to make room for the resource's new object, or is about to be.
	saved []*savedObject
}

// matchMethod is how an object was found.
type matchMethod int

const (
	byMarker    matchMethod = iota
	byRecord                // it has no marker, but the record has its ID
	byPolicy                // the policy adopts it
	byName                  // an unowned namesake
	asDuplicate             // an orphan whose key another object has
)

// matchAll gives each desired resource its object. The surer methods all go first, so that no name takes an object
// that something else has by its marker or its ID.
func (p *planner) matchAll() {
	p.desired = make(map[resource.Key]*match, len(p.Desired))
	p.renamed = map[resource.Key]resource.Key{}
	p.disputed = map[*resource.Object]resource.Key{}
	p.contradicted = resource.Key{}
	p.givenUp, p.abandoned = map[string]bool{}, map[string]bool{}
	p.owners = make(map[*resource.Object]*match, len(p.Desired))
	for _, r := range p.Desired {
		p.desired[r.Key] = &match{key: r.Key, path: r.Path, slot: r.Key, kind: p.kinds[r.Key.Kind], r: r, record: p.Records[r.Key], recordKey: r.Key}
	}
	seen := make(map[*match]bool, len(p.Desired))
	for _, r := range p.Desired {
		p.sortIn(p.desired[r.Key], seen)
	}
	for _, find := range []func(*match, *index){p.matchMarker, p.matchRecord, p.matchRestored, p.matchID, p.matchName} {
		for _, m := range p.matches {
			s := p.index(m.key.Scope())
			ownable := m.kind.Ownership == resource.Marked || m.kind.Ownership == resource.Recorded
			if ownable && m.r.Existing == nil && m.object == nil && m.fault == nil && s.Err == nil {
				find(m, s)
			}
		}
	}
	for _, m := range p.matches {
		p.refuseContradiction(m)
		m.saved = p.findSaved(m)
		if id := m.abandonedID(); id != "" {
			p.abandoned[id] = true
		}
	}
	p.findOrphans()
}

// sortIn appends m to the matches after all that it needs.
func (p *planner) sortIn(m *match, seen map[*match]bool) {
	if m == nil || seen[m] {
		return
	}
	seen[m] = true
	for _, key := range m.kind.Dependencies(m.r) {
		p.sortIn(p.desired[key], seen)
	}
	p.takeMovedRecord(m)
	if former := p.former(m); !former.IsZero() {
		p.renamed[former] = m.key
		// An object that carries no marker is found by its record, so the former one counts also if the new name has one too.
		old := p.Records[former]
		if old != nil && (m.record == nil || m.record.ID == "" || m.kind.Ownership == resource.Recorded && old.ID != "") {
			m.record, m.recordKey = old, former
		}
	}
	p.matches = append(p.matches, m)
}

// former is the key that m takes over, unless something in Git has that key now.
func (p *planner) former(m *match) resource.Key {
	if p.desired[m.r.Former] != nil {
		return resource.Key{}
	}
	return m.r.Former
}

func (p *planner) take(m *match, o *resource.Object, how matchMethod) {
	m.object, m.method = o, how
	p.owners[o] = m
}

func (m *match) fail(format string, args ...any) {
	m.fault = new(invalid.because(fmt.Sprintf(format, args...)))
}

func (p *planner) matchMarker(m *match, s *index) {
	found, former := m.withoutAbandoned(s.marked[m.key.Name]), p.former(m)
	switch {
	case !former.IsZero() && len(s.marked[former.Name]) > 0 && !m.hasSuccessor(found, s.marked[former.Name]):
		p.matchRenamed(m, found, preferred(s.marked[former.Name], p.Records[former]))
	case len(found) > 1 && m.kind.KeptForReaders:
		p.take(m, preferred(m.withCurrentSpec(found), m.record), byMarker)
	case len(found) > 1 && p.takeBack(m, found):
	case len(found) > 1 && m.r.Disposable:
		p.take(m, preferred(p.usedFirst(m, found), m.record), byMarker)
	case len(found) > 0:
		p.take(m, preferred(found, m.record), byMarker)
	}
}

// hasSuccessor reports whether the objects with a resource's former name have been replaced by one with its present name, and only
// stay for their readers. Taking a former one would replace it again in every pass.
func (m *match) hasSuccessor(present, former []*resource.Object) bool {
	return m.kind.KeptForReaders && len(present) > 0 && slices.Contains(present, m.withCurrentSpec(slices.Concat(present, former))[0])
}

// matchRenamed gives a resource the object that has its former name. If the rename came first and renamedFrom only later,
// objects have been made under the new name meanwhile; those become duplicates.
func (p *planner) matchRenamed(m *match, meanwhile []*resource.Object, original *resource.Object) {
	former := p.former(m)
	if len(meanwhile) > 0 && original.Created.After(meanwhile[0].Created) {
		m.fail("it is %s, which is older than %s (%s), so it was not renamed from that; take renamedFrom out", meanwhile[0].ID, former, original.ID)
		for _, o := range meanwhile {
			p.owners[o] = m
		}
		p.disputed[original] = m.key
		return
	}
	if len(meanwhile) > 0 && (m.record == nil || m.record.ID != original.ID) {
		m.record, m.recordKey = p.Records[former], former
	}
	p.take(m, original, byMarker)
}

// preferred is the recorded object, else the oldest.
func preferred(objects []*resource.Object, record *resource.Record) *resource.Object {
	return objects[max(0, slices.IndexFunc(objects, func(o *resource.Object) bool { return record != nil && o.ID == record.ID }))]
}

func (p *planner) matchRecord(m *match, s *index) {
	if m.record == nil {
		return
	}
	switch o := s.byID[m.record.ID]; {
	case !p.free(o), m.kind.ReusesIDs:
	case m.kind.Ownership == resource.Marked && !m.record.Borrowed:
		p.take(m, o, byRecord)
	case m.kind.Ownership == resource.Recorded && m.record.Borrowed:
		p.take(m, o, byName)
	case m.kind.Ownership == resource.Recorded && isRecorded(m.kind, m.record, o):
		p.take(m, o, byMarker)
	}
}

// isRecorded reports whether an object that cannot carry a marker is the one that a record is of.
func isRecorded(kind *resource.Kind, record *resource.Record, o *resource.Object) bool {
	return o != nil && !record.Borrowed && record.ID == o.ID && (record.Content == "" || record.Content == kind.Content(o.Spec))
}

// free reports whether an object is nobody's, and could be ours.
func (p *planner) free(o *resource.Object) bool {
	return o != nil && o.Marker == nil && !o.Foreign && !o.Incidental && p.owners[o] == nil
}

func (p *planner) matchID(m *match, s *index) {
	id := m.r.Policy.AdoptID()
	switch o := s.byID[id]; {
	case id == "":
	case o == nil:
		if m.record == nil { // with a record, it was adopted once and has gone since
			m.fail("policy.adopt: the project has no %s with the ID %s; correct it, or take it out to make a new one", resource.Lower(m.kind.Name), id)
		}
	case p.free(o), p.owners[o] == nil && o.Marker != nil && o.Marker.Owner == p.Owner:
		p.take(m, o, byPolicy)
	case p.owners[o] != nil:
		m.fail("policy.adopt: %s is already %s", id, p.owners[o].key)
	case o.Marker != nil:
		m.fail("policy.adopt: %s belongs to the owner %q, who must release it first (policy.onDelete: keep)", id, o.Marker.Owner)
	default:
		m.fail("policy.adopt: %s belongs to another project or to OpenStack itself; use it with {existing: %s}", id, id)
	}
}

func (p *planner) matchName(m *match, s *index) {
	f := m.kind.Field("name")
	if f == nil || m.r.Policy.AdoptID() != "" || m.r.Temporary() {
		return
	}
	found := p.namesakes(m, s, f)
	adopts := m.r.Policy.Adopt == resource.AdoptByName || m.r.Policy.Adopt == resource.AdoptIfFits && m.kind.Ownership == resource.Marked
	switch {
	case len(found) > 1:
		m.fail("%d objects have its name and no owner: %s; give one's ID in policy.adopt, or rename them", len(found), p.describeAll(m.key.Cloud, found))
	case len(found) == 0:
	case m.kind.Ownership == resource.Recorded && m.record != nil && m.record.Intent == resource.Creating:
		p.take(m, found[0], byRecord)
	case adopts:
		p.take(m, found[0], byPolicy)
	default:
		p.take(m, found[0], byName)
	}
}

// namesakes returns the objects that have no owner, and the name that a resource gives in the field f.
func (p *planner) namesakes(m *match, s *index, f *resource.Field) (found []*resource.Object) {
	project := p.projectOf(m.r)
	taken := func(o *resource.Object) bool { return !p.free(o) || o.Unlisted || o.Project != project }
	named := resource.Clone(m.r.Spec)
	m.kind.SetName(named, m.key.Name)
	if isNamesake := m.kind.Namesake(named, view{p, m.key.Cloud}); isNamesake != nil {
		return slices.DeleteFunc(slices.Clone(s.Objects), func(o *resource.Object) bool { return !isNamesake(o) || taken(o) })
	}
	names := []string{m.key.Name}
	if given := f.Of(reflect.ValueOf(m.r.Spec)); !given.IsNil() {
		names[0] = given.Elem().String()
	} else if f.Fixed && !m.r.Former.IsZero() {
		names = append(names, m.r.Former.Name)
	}
	for _, name := range names {
		if name != "" && len(found) == 0 {
			found = slices.DeleteFunc(slices.Clone(s.byName[name]), taken)
		}
	}
	return found
}

func (p *planner) findOrphans() {
	for _, scope := range p.scopes {
		s := p.indexes[scope]
		for _, name := range slices.Sorted(maps.Keys(s.marked)) {
			key := resource.Key{Cloud: scope.Cloud, Kind: scope.Kind, Name: name}
			first := preferred(s.marked[name], p.Records[key])
			for _, o := range s.marked[name] {
				p.addOrphan(s, o, o.Marker, scope.Cloud, o != first)
			}
		}
		if s.kind.Ownership == resource.Recorded {
			for _, o := range s.Objects {
				if record := p.Records[s.recorded[o.ID]]; record != nil && isRecorded(s.kind, record, o) {
					p.addOrphan(s, o, &record.Marker, scope.Cloud, false)
				}
			}
		}
	}
}

func (p *planner) addOrphan(s *index, o *resource.Object, marker *resource.Marker, cloud string, duplicate bool) {
	if p.owners[o] != nil {
		return
	}
	m := &match{kind: s.kind}
	m.key, m.path = marker.In(cloud)
	for i, above := range m.path { // what a manifest drops in the commit that renames it is still that manifest's
		m.path[i] = cmp.Or(p.renamed[above], above)
	}
	if s.kind.KeptForReaders { // it keeps its former name in the marker, and is a predecessor of the renamed resource all the same
		m.key = cmp.Or(p.renamed[m.key], m.key)
	}
	m.slot = m.key
	p.take(m, o, byMarker)
	if same := p.desired[m.key]; duplicate || same != nil {
		m.slot = spareSlot(m.key, o)
		if duplicate || same.object != nil || p.abandoned[o.ID] {
			m.method = asDuplicate
		}
	}
	m.record, m.recordKey = p.Records[m.slot], m.slot
	if own := p.Records[m.key]; m.record == nil && own != nil && own.ID == o.ID {
		m.record = own
	}
	p.orphans = append(p.orphans, m)
}

// spareSlot is where the record of an object goes when its key is another's.
func spareSlot(key resource.Key, o *resource.Object) resource.Key {
	return key.Sibling(key.Kind, key.Name+":"+o.ID)
}

// recorded reports whether the record is of the matched object.
func (m *match) recorded() bool {
	return m.record != nil && m.object != nil && !m.record.Borrowed &&
		(m.record.ID == m.object.ID || m.record.ID == "" && m.record.Intent == resource.Creating)
}

// prior is the marker that was last applied to the object, or nil.
func (m *match) prior() *resource.Marker {
	switch {
	case m.object != nil && m.object.Marker != nil && m.kind.Ownership == resource.Marked:
		return m.object.Marker
	case m.recorded():
		return &m.record.Marker
	}
	return nil
}

// flags are those that the object's manifest last asked for. The record is ahead of the marker while the cloud takes no
// writes; but if the marker is not the one that the record last saw, the record may be the older, and the safer of each holds.
func (m *match) flags() resource.Flags {
	var flags resource.Flags
	if prior := m.prior(); prior != nil {
		flags = prior.Flags
	}
	if m.record == nil || m.object != nil && !m.recorded() {
		return flags
	}
	asked := m.record.Policy
	if flags != m.record.Marker.Flags {
		asked.Keep = asked.Keep || flags.Keep
		asked.Protect = asked.Protect || flags.Protect
		asked.Approve = asked.Approve || flags.Approve
		asked.ApproveLoss = asked.ApproveLoss || flags.ApproveLoss
	}
	flags.Keep, flags.Protect, flags.Approve = asked.Keep, asked.Protect, asked.Approve
	flags.ApproveLoss = asked.ApproveLoss
	return flags
}

// under returns the object's flags as a manifest's policy leaves them.
func (m *match) under(policy resource.Policy) resource.Flags {
	flags := m.flags()
	if m.r != nil {
		flags.Disposable, flags.Temporary = m.r.Disposable, m.r.Temporary()
	}
	if flags.Temporary {
		return resource.Flags{Disposable: flags.Disposable, Temporary: true}
	}
	flags.ApproveLoss = policy.OnDelete == resource.ApproveLosses && m.kind.Loss.IsDataOrAddress() && !flags.Disposable
	flags.Keep = policy.OnDelete == resource.Keep
	flags.Approve = policy.OnDelete == resource.Approve
	if policy.Protect != nil {
		flags.Protect = *policy.Protect
	}
	return flags
}
