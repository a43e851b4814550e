package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

func (d *draft) resolveLookup(n *node, at resource.RefAt, prior *resource.Marker) *status {
	if at.Ref.Existing == nil {
		return nil // it has an ID already
	}
	if at.Ref.Existing.Picks() {
		return d.resolvePick(n, at)
	}
	scope, text := resource.Scope{Cloud: n.key.Cloud, Kind: at.Field.Ref}, at.LookupHash()
	var pinned string
	if prior != nil && (!n.rebuilds || !at.Top.Erases) {
		pinned = prior.Lookups[text]
	}
	at.Ref.ID = d.stillResolved(n, at, scope, pinned)
	if at.Ref.ID == "" {
		found, why := d.planner.lookup(scope, d.planner.askedBy(n.r, at.Ref.Existing))
		if why != nil {
			return why
		}
		at.Ref.ID = found.ID
	}
	at.Ref.Object = d.planner.index(scope).byID[at.Ref.ID]
	if !slices.Contains(n.r.Policy.IgnoreFields, at.Top.Name) {
		n.rememberLookup(text, at.Ref.ID)
	}
	return nil
}

func (n *node) rememberLookup(text, id string) {
	if n.marker.Lookups == nil {
		n.marker.Lookups = map[string]string{}
	}
	n.marker.Lookups[text] = resource.ShortHash(id)
}

// stillResolved returns the ID that a lookup had when it was pinned. Without a pin, it prefers what the object already uses.
func (d *draft) stillResolved(n *node, at resource.RefAt, scope resource.Scope, pinned string) string {
	s := d.planner.index(scope)
	if n.object != nil && !n.remake {
		for _, used := range resource.AllRefs(n.object.Spec) {
			if used.Top != at.Top || used.Field != at.Field {
				continue
			}
			if o := s.byID[used.Ref.ID]; pinned == "" && o != nil && d.planner.owners[o] == nil && at.Ref.Existing.Matches(s.kind, o) ||
				pinned != "" && resource.ShortHash(used.Ref.ID) == pinned {
				return used.Ref.ID
			}
		}
	}
	if pinned == "" {
		return ""
	}
	if o := s.withHash(pinned); o != nil {
		return o.ID
	}
	if at.Top.WriteOnly || at.Top.Local && n.object != nil {
		return resource.IDOfHash(pinned)
	}
	return ""
}

type lookupKey struct {
	resource.Scope
	text, project string
}

type lookupResult struct {
	object *resource.Object
	why    *status
}

func (p *planner) lookup(scope resource.Scope, filter *resource.Filter) (*resource.Object, *status) {
	key := lookupKey{scope, resource.Written(filter), filter.From}
	result, known := p.lookups[key]
	if !known {
		result.object, result.why = p.search(scope, filter, nil)
		p.lookups[key] = result
	}
	return result.object, result.why
}

// search finds the one object that passes a filter and that this owner does not manage, or the newest if the filter picks.
// The fields in related must refer to the given IDs. A filter with AlsoManaged turns to the managed ones if there is no other.
func (p *planner) search(scope resource.Scope, filter *resource.Filter, related map[string]string) (*resource.Object, *status) {
	s := p.index(scope)
	if s.Err != nil {
		return nil, new(s.unknown(scope.Kind))
	}
	candidates := s.Objects
	if o := s.byID[filter.NameOrID+filter.ID]; o != nil {
		candidates = []*resource.Object{o}
	} else if name := filter.NameOrID + filter.Name; name != "" {
		candidates = s.byName[name]
	}
	var found, ours []*resource.Object
	var managed resource.Key
	hint := ""
	if filter.Picks() && filter.NamedOwner() == "" {
		hint = "; pick takes only this project's and public ones, unless owner gives another project's ID"
	}
	for _, o := range candidates {
		switch owner := p.owners[o]; {
		case o.SoftDeleted || !filter.Matches(s.kind, o) || !refersToAll(s.kind, o, related):
		case filter.IsShut(o):
			hint = fmt.Sprintf("; %s is another project's, so only its ID or a named lookup with that project finds it", o.ID)
		case filter.AlsoManaged && p.isLeaving(o):
			hint = fmt.Sprintf("; %s is being removed", owner.key)
		case filter.AlsoManaged && owner != nil && owner.method != byName:
			ours = append(ours, o)
		case owner != nil && owner.method != byName:
			managed = owner.key
		case !filter.Reaches(o):
			hint = fmt.Sprintf("; the cloud does not list %s, so only its ID finds that", o.ID)
		case filter.Picks() && o.State != resource.Ready:
			hint = fmt.Sprintf("; %s is %s", p.describe(scope.Cloud, o), o.Status)
		default:
			found = append(found, o)
		}
	}
	if len(found) == 0 {
		found = ours
	}
	what := fmt.Sprintf("%s %q", resource.Lower(scope.Kind), filter)
	if filter.NameOrID == "" {
		what = fmt.Sprintf("%s with %s", resource.Lower(scope.Kind), filter)
	} else if len(candidates) == 0 {
		hint = resource.Suggest(filter.NameOrID, maps.Keys(s.byName))
	}
	if scope.Kind == resource.ProjectKind && !p.Snapshot.Projects[scope.Cloud].Admin {
		hint = " that these credentials can see; only an admin sees other projects"
	}
	switch len(found) {
	case 0:
		why := new(notFound.because("the cloud has no " + what + hint))
		if !managed.IsZero() {
			why.detail = fmt.Sprintf("`existing` cannot take the %s: %s is managed here, so name it without `existing`", what, managed)
		}
		if s.kind.Finite {
			why.cause = notOffered
		}
		return nil, why
	case 1:
		return found[0], nil
	}
	if filter.Picks() {
		return slices.MaxFunc(found, resource.CompareAge), nil
	}
	advice := "name one by its ID"
	if s.kind.Published && filter.NameOrID == "" {
		advice += ", or add pick: newest"
	}
	return nil, new(invalid.because(fmt.Sprintf("there is more than one %s: %s; %s", what, p.describeAll(scope.Cloud, found), advice)))
}

func refersToAll(kind *resource.Kind, o *resource.Object, related map[string]string) bool {
	for field, id := range related {
		if !slices.Contains(kind.Texts(o.Spec, field), id) && o.Outputs[field] != id {
			return false
		}
	}
	return true
}

func filterDigest(r *resource.Resource) string {
	return resource.ShortHash(resource.Written(r.Existing.Selection()))
}

// stillBorrowed returns the object that a named lookup found before, for as long as its filter stays the same.
func (p *planner) stillBorrowed(m *match) *resource.Object {
	if m.record == nil || !m.record.Borrowed || m.record.Marker.Digest != filterDigest(m.r) {
		return nil
	}
	o := p.index(m.key.Scope()).byID[m.record.ID]
	if o != nil && resource.ProjectOf(m.r.Spec) != nil && o.Project != p.projectOf(m.r) || m.reachesManaged() && p.isLeaving(o) {
		return nil
	}
	return o
}

// stillUsed returns what a named lookup with no record must have found before: the object that passes its filter, and that
// resources whose manifests have not changed already use. Of several, as in a roll, it is the newest.
func (p *planner) stillUsed(lookup *match) (newest *resource.Object) {
	if lookup.record != nil {
		return nil
	}
	s := p.index(lookup.key.Scope())
	for _, user := range p.matches {
		for _, id := range user.idsUsedFor(lookup.key) {
			o := s.byID[id]
			if o != nil && p.owners[o] == nil && lookup.r.Existing.Matches(s.kind, o) && (newest == nil || o.Created.After(newest.Created)) {
				newest = o
			}
		}
	}
	return newest
}

// idsUsedFor returns the IDs that an object has in the fields where its manifest, unchanged since it was applied, names key.
func (m *match) idsUsedFor(key resource.Key) (ids []string) {
	if m.object == nil || m.object.Marker == nil {
		return nil
	}
	// The digest of a spec with formulas is not known yet, and taking it for unchanged replaces nothing.
	changed := func() bool {
		return len(m.r.Formulas) == 0 && m.object.Marker.Digest != m.kind.Digest(m.r.Spec, m.r.Policy.IgnoreFields)
	}
	for _, at := range m.kind.Refs(m.r.Spec) {
		if at.Ref.Key != key || changed() {
			continue
		}
		for _, used := range resource.AllRefs(m.object.Spec) {
			if used.Top == at.Top && used.Field == at.Field {
				ids = append(ids, used.Ref.ID)
			}
		}
	}
	return ids
}

// borrow finds the object of a resource that is only used.
func (d *draft) borrow(n *node) {
	n.borrowed, n.marker.Digest = true, filterDigest(n.r)
	if why := d.findProject(n); why != nil {
		n.stop(*why)
		return
	}
	if n.r.Existing.Picks() {
		d.borrowPick(n)
		return
	}
	var why *status
	n.object = d.planner.stillBorrowed(&n.match)
	if n.object == nil {
		n.object, why = d.findBorrowed(n)
	}
	if why != nil {
		n.stop(*why)
		return
	}
	n.status = stateOf(n.object)
	d.followManager(n)
}

func (d *draft) findBorrowed(n *node) (*resource.Object, *status) {
	related := map[string]string{}
	for field, key := range n.r.Existing.Refs {
		target := d.bySlot[key]
		if target.object == nil || target.fresh() {
			return nil, target.awaited()
		}
		related[field] = target.object.ID
	}
	// A search would pass over an image that has been hidden since, and so replace its servers.
	if n.kind.PartlyListed {
		if used := d.planner.stillUsed(&n.match); used != nil && used.Unlisted && refersToAll(n.kind, used, related) {
			return used, nil
		}
	}
	return d.planner.search(n.key.Scope(), d.planner.askedBy(n.r, n.r.Existing), related)
}
