package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// resolve fills in the references of a copy of n's spec. With a prior marker, lookups stay as they were resolved for it.
// It returns why that cannot be done yet, or nil.
func (d *draft) resolve(n *node, prior *resource.Marker) *standing {
	n.spec, n.unknown, n.needs, n.marker.Lookups = resource.Clone(n.r.Spec), false, nil, nil
	n.kind.SetName(n.spec, n.defaultName())
	var blocked *standing
	for _, at := range n.kind.Refs(n.spec) {
		var why *standing
		if at.Ref.Key.IsZero() {
			why = d.resolveLookup(n, at, prior)
		} else {
			why = d.resolveKey(n, at)
		}
		if blocked == nil && (n.object == nil || n.remake || !slices.Contains(n.r.Policy.IgnoreFields, at.Top.Name)) {
			blocked = why
		}
	}
	n.incomplete = n.spec
	if _, ok := n.spec.(resource.Completer); ok && blocked == nil && !n.unknown {
		n.spec = resource.Clone(n.spec)
		blocked = refusal(n.spec.(resource.Completer).Complete())
	}
	return blocked
}

func (n *node) defaultName() string {
	if f := n.kind.Field("name"); f != nil && f.Fixed && n.object != nil {
		return n.object.Name
	}
	return n.key.Name
}

// refusal is the standing that an error from a kind gives.
func refusal(err error) *standing {
	switch {
	case err == nil:
		return nil
	case resource.ClassOf(err) == resource.Waiting:
		return &standing{Waiting, ReasonDependency, err.Error()}
	}
	return &standing{Failed, ReasonInvalid, err.Error()}
}

func (d *draft) resolveKey(n *node, at resource.RefAt) *standing {
	target := d.bySlot[at.Ref.Key]
	if target == nil {
		return &standing{Waiting, ReasonDependency, fmt.Sprintf("waits for %s", at.Ref.Key)}
	}
	n.needs = append(n.needs, target)
	if at.Field.Parent && n.parent == nil {
		n.parent = target
	}
	switch {
	case target.fresh():
		n.unknown = true
		if named, ok := target.spec.(resource.Identifier); ok {
			at.Ref.ID = named.Identify()
		}
	case target.object != nil:
		at.Ref.ID, at.Ref.Object = target.object.ID, target.object
		n.unknown = n.unknown || at.Field.Drains && target.disrupts()
	case target.kind.Ownership != resource.Virtual:
		return target.awaited()
	}
	return nil
}

// awaited is the standing of what cannot go on without n. It names the first cause, however long the chain.
func (n *node) awaited() *standing {
	why := &standing{Waiting, ReasonDependency, fmt.Sprintf("waits for %s: %s", n.key, n.message)}
	if strings.HasPrefix(n.message, "waits for ") {
		why.message = n.message
	}
	if n.state == Held || n.state == Paused || n.state == Drifted {
		why.state = n.state
	}
	return why
}

func (d *draft) resolveLookup(n *node, at resource.RefAt, prior *resource.Marker) *standing {
	if at.Ref.Existing == nil {
		return nil // the kind's Prepare has given it an ID
	}
	scope, text := resource.Scope{Cloud: n.key.Cloud, Kind: at.Field.Ref}, at.LookupPrint()
	var pinned string
	if prior != nil {
		pinned = prior.Lookups[text]
	}
	at.Ref.ID = d.stillResolved(n, at, scope, pinned)
	if at.Ref.ID == "" {
		found, why := d.lookup(scope, text, at.Ref.Existing)
		if why != nil {
			return why
		}
		at.Ref.ID = found.ID
	}
	at.Ref.Object = d.shelf(scope).byID[at.Ref.ID]
	if !slices.Contains(n.r.Policy.IgnoreFields, at.Top.Name) {
		if n.marker.Lookups == nil {
			n.marker.Lookups = map[string]string{}
		}
		n.marker.Lookups[text] = resource.Print(at.Ref.ID)
	}
	return nil
}

// stillResolved returns the ID that a lookup had when it was pinned. Without a pin, it prefers what the object already uses.
func (d *draft) stillResolved(n *node, at resource.RefAt, scope resource.Scope, pinned string) string {
	s := d.shelf(scope)
	if n.object != nil && !n.remake {
		for _, used := range resource.AllRefs(n.object.Spec) {
			if used.Top != at.Top || used.Field != at.Field {
				continue
			}
			if o := s.byID[used.Ref.ID]; pinned == "" && o != nil && d.owners[o] == nil && at.Ref.Existing.Matches(s.kind, o) ||
				pinned != "" && resource.Print(used.Ref.ID) == pinned {
				return used.Ref.ID
			}
		}
	}
	if pinned == "" {
		return ""
	}
	if o := s.withPrint(pinned); o != nil {
		return o.ID
	}
	if at.Top.WriteOnly || at.Top.Local && n.object != nil {
		return resource.IDOfPrint(pinned)
	}
	return ""
}

type lookupKey struct {
	resource.Scope
	text string
}

type lookupResult struct {
	object *resource.Object
	why    *standing
}

func (p *planner) lookup(scope resource.Scope, text string, filter *resource.Filter) (*resource.Object, *standing) {
	result, known := p.lookups[lookupKey{scope, text}]
	if !known {
		result.object, result.why = p.search(scope, filter, func(*resource.Object) bool { return true })
		p.lookups[lookupKey{scope, text}] = result
	}
	return result.object, result.why
}

// search finds the one object that passes a filter and that this owner does not manage.
func (p *planner) search(scope resource.Scope, filter *resource.Filter, also func(*resource.Object) bool) (*resource.Object, *standing) {
	s := p.shelf(scope)
	if s.Err != nil {
		return nil, new(s.unknown(scope.Kind))
	}
	candidates := s.Objects
	if o := s.byID[filter.NameOrID+filter.ID]; o != nil {
		candidates = []*resource.Object{o}
	} else if name := filter.NameOrID + filter.Name; name != "" {
		candidates = s.byName[name]
	}
	var found []*resource.Object
	hint := ""
	for _, o := range candidates {
		switch owner := p.owners[o]; {
		case !filter.Matches(s.kind, o) || !also(o):
		case owner != nil && owner.tie != byName:
			hint = fmt.Sprintf("; %s is managed here, so name it without `existing`", owner.key)
		default:
			found = append(found, o)
		}
	}
	what := fmt.Sprintf("%s %q", resource.Lower(scope.Kind), filter)
	if filter.NameOrID == "" {
		what = fmt.Sprintf("%s with %s", resource.Lower(scope.Kind), filter)
	} else if len(candidates) == 0 {
		hint = resource.Suggest(filter.NameOrID, maps.Keys(s.byName))
	}
	switch len(found) {
	case 0:
		why := &standing{Waiting, ReasonNotFound, "the cloud has no " + what + hint}
		if s.kind.Finite {
			why.state = Failed
		}
		return nil, why
	case 1:
		return found[0], nil
	}
	return nil, &standing{Failed, ReasonInvalid, fmt.Sprintf("there is more than one %s: %s; name one by its ID", what, p.describeAll(scope.Cloud, found))}
}

// borrow finds the object of a resource that is only used. It stays the same object for as long as the filter does.
func (d *draft) borrow(n *node) {
	n.borrowed, n.marker.Digest = true, resource.Print(resource.Written(n.r.Existing))
	if d.lacksCondition(n) {
		return
	}
	if n.record != nil && n.record.Borrowed && n.record.Marker.Digest == n.marker.Digest {
		n.object = d.shelf(n.key.Scope()).byID[n.record.ID]
	}
	wanted := map[string]string{}
	for field, key := range n.r.Existing.Refs {
		target := d.bySlot[key]
		if n.object == nil && (target.object == nil || target.fresh()) {
			n.stop(*target.awaited())
			return
		} else if target.object != nil {
			wanted[field] = target.object.ID
		}
	}
	if n.object == nil {
		var why *standing
		if n.object, why = d.search(n.key.Scope(), n.r.Existing, func(o *resource.Object) bool {
			for field, id := range wanted {
				if !slices.Contains(n.kind.Texts(o.Spec, field), id) {
					return false
				}
			}
			return true
		}); why != nil {
			n.stop(*why)
			return
		}
	}
	n.standing = stateOf(n.object)
}
