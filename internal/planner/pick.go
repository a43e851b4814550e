package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// A filter with `pick` has a different answer from one day to the next. So each resource that uses one keeps its own result in
// its marker, also where the filter is a named lookup's, and gives it up only for the reasons in this file.

// pick is the object that a resource takes for such a reference.
type pick struct {
	// id is set even if the object is no longer listed, and is then perhaps only a resource.IDOfHash.
	id     string
	object *resource.Object
	// why is empty for what the resource has already.
	why string
	// follows says that the resource has an older object, and leaves it for this one.
	follows bool
}

const (
	pickedNewest = "the newest match"
	pickedGroups = "which the rest of its group has"
	pickedBefore = "which it had before"
)

// picker chooses for one reference of one resource.
type picker struct {
	*planner
	scope  resource.Scope
	listed *index
	filter *resource.Filter
	// text is the name of the result in markers.
	text string
}

// resolvePick fills in a reference whose filter picks.
func (d *draft) resolvePick(n *node, at resource.RefAt) *status {
	scope := resource.Scope{Cloud: n.key.Cloud, Kind: at.Field.Ref}
	k := picker{d.planner, scope, d.planner.index(scope), at.Ref.Existing, at.LookupHash()}
	ignored := slices.Contains(n.r.Policy.IgnoreFields, at.Top.Name)
	named := d.bySlot[at.Ref.Key]
	if named != nil && named.usable() {
		n.needs = append(n.needs, named)
	}
	adopting := n.method == byName || n.method == byPolicy // it is taken as it is, and follows from then on
	follow := k.filter.Follow && !ignored && !adopting && (named == nil || !named.paused())
	chosen, why := k.choose(n, named, follow)
	if why != nil {
		return why
	}
	chosen.object = k.listed.byID[chosen.id]
	at.Ref.ID, at.Ref.Object = chosen.id, chosen.object
	if at.Ref.Object != nil {
		at.Ref.Name = at.Ref.Object.Name
	}
	if n.picks == nil {
		n.picks = map[*resource.Field]pick{}
	}
	n.picks[at.Top] = chosen
	if !ignored {
		n.rememberLookup(k.text, chosen.id)
	}
	return nil
}

func (k picker) choose(n, named *node, follow bool) (pick, *status) {
	current := k.heldBy(&n.match)
	newest, missing := k.lookup(k.scope, k.filter)
	switch {
	case follow && k.listed.Err != nil:
		return pick{}, missing
	case current == "":
	case follow && newest != nil && newest.Created.After(k.madeBy(n, current)):
		return pick{id: newest.ID, why: pickedNewest + ", which it follows", follows: true}, nil
	case !n.remake && !n.rebuilds || k.usable(current) != nil:
		if follow && newest != nil && k.listed.byID[current] == nil {
			n.warning = fmt.Sprintf("its %s is gone, and %s may be an older one, so it waits for the next",
				resource.Lower(k.scope.Kind), k.describe(k.scope.Cloud, newest))
		}
		return pick{id: current}, nil
	}

	known, why := k.known(n, named)
	// A new member of a group whose change waits for approval must not bring that change in.
	awaitsApproval := why == pickedGroups && n.object == nil && n.needsApproval()
	switch {
	case known != nil && (!follow || awaitsApproval || newest == nil || !newest.Created.After(known.Created)):
		return pick{id: known.ID, why: why}, nil
	case newest == nil:
		return pick{}, missing
	case current != "":
		return pick{id: newest.ID, why: pickedNewest + ", as the one that it has can no longer be used"}, nil
	}
	return pick{id: newest.ID, why: pickedNewest}, nil
}

// known returns what a resource with no usable result of its own takes before it looks for the newest, or nil.
func (k picker) known(n, named *node) (o *resource.Object, why string) {
	if o = k.commonest(n); o != nil {
		return o, pickedGroups
	}
	if n.object == nil && n.record != nil {
		if o = k.usable(k.withHash(n.record.Marker.Lookups[k.text])); o != nil {
			return o, pickedBefore
		}
	}
	if named != nil && named.object != nil && !k.filter.Follow {
		return k.usable(named.object.ID), "which " + named.key.String() + " stands for"
	}
	return nil, ""
}

// usable returns the object with an ID if something new can be made from it. One that has been hidden since still can.
func (k picker) usable(id string) *resource.Object {
	if o := k.listed.byID[id]; o != nil && o.State == resource.Ready {
		return o
	}
	return nil
}

// withHash returns the ID that a marker's hash stands for. A stranger can choose an ID that has the same short hash.
func (k picker) withHash(short string) string {
	if o := k.listed.withHash(short); o != nil && k.filter.Trusts(o) {
		return o.ID
	}
	return resource.IDOfHash(short)
}

// heldBy returns the result that a resource's object has: the one in its marker, else what it uses if that passes the filter.
func (k picker) heldBy(m *match) string {
	if m.object == nil {
		return ""
	}
	var pinned string
	if prior := m.prior(); prior != nil {
		pinned = prior.Lookups[k.text]
	}
	for _, used := range resource.AllRefs(m.object.Spec) {
		if used.Field.Ref != k.scope.Kind {
			continue
		}
		if pinned != "" && resource.ShortHash(used.Ref.ID) == pinned {
			return used.Ref.ID
		}
		if o := k.listed.byID[used.Ref.ID]; pinned == "" && o != nil && k.owners[o] == nil && k.filter.Matches(k.listed.kind, o) {
			return o.ID
		}
	}
	if pinned == "" {
		return ""
	}
	return k.withHash(pinned)
}

// madeBy returns a time by which the object with an ID had been made. For one that is gone, that is when the group first used
// it. Whatever was made later is newer for certain, so deleting the newest object sends nobody back to an older one.
func (k picker) madeBy(n *node, id string) time.Time {
	if o := k.listed.byID[id]; o != nil {
		return o.Created
	}
	if since := k.holdings(n)[id].since; !since.IsZero() {
		return since
	}
	return k.Now
}

// commonest returns the usable object that most of a resource's group have, and of several the newest, or nil.
func (k picker) commonest(n *node) (best *resource.Object) {
	holdings := k.holdings(n)
	for id, h := range holdings {
		o := k.usable(id)
		if o == nil || h.sound == 0 {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(h.sound, holdings[best.ID].sound), resource.CompareAge(o, best)) > 0 {
			best = o
		}
	}
	return best
}

// holding is how a group uses one object.
type holding struct {
	// sound counts the members that have it and have not failed, and since is when the oldest that has it was made.
	sound int
	since time.Time
}

// groupLookup is one filter among the resources of one manifest.
type groupLookup struct {
	origin resource.Key
	text   string
}

// pickCache remembers what follows from the match alone. It is filled on first use.
type pickCache struct {
	members  map[resource.Key][]*match
	holdings map[groupLookup]map[string]holding
}

// holdings returns, by ID, the results that the resources of the node's manifest have.
func (k picker) holdings(n *node) map[string]holding {
	cache := &k.pickCache
	if cache.members == nil {
		cache.members, cache.holdings = map[resource.Key][]*match{}, map[groupLookup]map[string]holding{}
		for _, m := range slices.Concat(k.matches, k.orphans) {
			if m.object != nil {
				origin := resource.Origin(m.key, m.path)
				cache.members[origin] = append(cache.members[origin], m)
			}
		}
	}
	key := groupLookup{n.r.Origin(), k.text}
	if holdings, counted := cache.holdings[key]; counted {
		return holdings
	}
	holdings := map[string]holding{}
	for _, m := range cache.members[key.origin] {
		id := k.heldBy(m)
		if id == "" {
			continue
		}
		h := holdings[id]
		h.since = earliest(h.since, m.object.Started())
		if m.object.State != resource.Failed {
			h.sound++
		}
		holdings[id] = h
	}
	cache.holdings[key] = holdings
	return holdings
}

// borrowPick finds the object of a named lookup that picks. Its users keep results of their own, so one that can no longer be
// used is no reason to wait.
func (d *draft) borrowPick(n *node) {
	p := d.planner
	kept := cmp.Or(p.stillBorrowed(&n.match), p.stillUsed(&n.match))
	newest, missing := p.lookup(n.key.Scope(), n.r.Existing)
	switch {
	case kept == nil && newest == nil:
		n.stop(*missing)
	case kept == nil || n.r.Existing.Follow && newest != nil && newest.Created.After(kept.Created):
		n.object = newest
	default:
		n.object = kept
		if kept.State != resource.Ready {
			n.warning = fmt.Sprintf("%s is %s, so whatever is made from now on gets the newest match", p.describe(n.key.Cloud, kept), kept.Status)
		}
	}
}

// follows reports whether a field changes because there is a newer object. That is what Git asks for, and so no drift.
func (r *resolution) follows(f *resource.Field) bool { return r.picks[f].follows }

// followsAwayFromData reports whether following would erase data. No commit shows such a change, so no policy lets it pass.
func (n *node) followsAwayFromData() bool {
	return n.kind.Loss.Data && !n.r.Disposable && slices.ContainsFunc(n.fields, n.follows)
}

// pickedIDs is the part of a fingerprint that says what a resolved spec has picked. It is empty for a spec that picks nothing.
func pickedIDs(spec any) string {
	var ids strings.Builder
	for _, at := range resource.AllRefs(spec) {
		if at.Ref.Existing.Picks() {
			ids.WriteString(" " + at.Ref.ID)
		}
	}
	return ids.String()
}

// withPicks adds to a step's changes what its new object is made from, and why. A name alone may be that of the old one too.
func (n *node) withPicks(changes []Change) []Change {
	if !n.fresh() && !n.startsAnew() {
		return changes
	}
	described := []*node{n}
	for _, need := range n.needs {
		if n.action == Create && need.fresh() && need.r.Disposable { // reports show such a part of a new whole only in a summary
			described = append(described, need)
		}
	}
	for _, user := range described {
		for _, f := range user.kind.Fields() {
			text := user.describePick(f)
			at := slices.IndexFunc(changes, func(c Change) bool { return c.Field == f.Name })
			switch {
			case text == "":
			case at >= 0:
				changes[at].To = text
			case n.object != nil:
				changes = append(changes, Change{Field: f.Name, From: n.changes([]*resource.Field{f})[0].From, To: text})
			default:
				changes = append(changes, Change{Field: f.Name, To: text})
			}
		}
	}
	return changes
}

// describePick is empty for a field that picks nothing, or keeps what it has.
func (n *node) describePick(f *resource.Field) string {
	chosen := n.picks[f]
	if chosen.why == "" {
		return ""
	}
	o := chosen.object
	return fmt.Sprintf("%s (%s, made %s), %s", o.Name, o.ID, o.Created.UTC().Format("2006-01-02 15:04 MST"), chosen.why)
}
