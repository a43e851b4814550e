package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A renewal is the replacement of an object whose spec has not changed. It is a replacement like any other: protection, a pause,
// preflight, approval, the quotas and the roll all apply. The disposable objects that it is built on go with it, as a machine's
// root volume goes with its server.

// renewal is why an object is to be replaced.
type renewal struct {
	why string
	// asked says that a person has asked for it, which stands for their approval.
	asked bool
}

// renew has every later draft replace a resource's object, and the disposable ones that this object refers to. A disposable one
// that it does not refer to is new, and was made by an earlier try.
func (p *planner) renew(m *match, r renewal) {
	if m.object == nil {
		return
	}
	p.renewals[m.object] = r
	for _, companion := range p.companions(m) {
		if companion.object != nil && refersTo(m.kind, m.object.Spec, companion.object) {
			p.renewals[companion.object] = r
		}
	}
}

// companions returns the disposable resources that a resource refers to, and that belong to the same whole.
func (p *planner) companions(m *match) (found []*match) {
	for _, at := range m.kind.Refs(m.r.Spec) {
		other := p.desired[at.Ref.Key]
		if other != nil && other.r.Disposable && slices.Equal(other.path, m.path) && !slices.Contains(found, other) {
			found = append(found, other)
		}
	}
	return found
}

// accompaniedBy returns the resources that have a disposable one among their companions.
func (p *planner) accompaniedBy(companion *match) (found []*match) {
	for _, m := range p.matches {
		if slices.Equal(m.path, companion.path) && slices.Contains(p.companions(m), companion) {
			found = append(found, m)
		}
	}
	return found
}

// usedFirst puts first, among the objects of a disposable resource, one that its whole is built on. With no record, the old one of
// a renewal that was cut off would otherwise be kept, and its new user replaced again.
func (p *planner) usedFirst(m *match, objects []*resource.Object) []*resource.Object {
	for _, other := range p.accompaniedBy(m) {
		for _, user := range p.index(other.key.Scope()).marked[other.key.Name] {
			if i := slices.IndexFunc(objects, func(o *resource.Object) bool { return refersTo(other.kind, user.Spec, o) }); i >= 0 {
				return slices.Concat(objects[i:i+1], objects[:i], objects[i+1:])
			}
		}
	}
	return objects
}

// resumeRenewals goes on with the disposable objects whose user was deleted for a renewal that was then cut off. Whatever
// called for that renewal went with the user, so only their records still know of it.
func (p *planner) resumeRenewals() {
	for _, m := range p.matches {
		unmade := m.record != nil && m.record.ID == "" && m.object == nil
		if !m.deleteWasSent() && !unmade {
			continue
		}
		for _, companion := range p.companions(m) {
			if companion.recorded() && companion.record.Renewal != "" {
				p.renewals[companion.object] = renewal{why: companion.record.Renewal}
			}
		}
	}
}

// renewal returns why the node's object is to be replaced, and whether it is.
func (n *node) renewal() (renewal, bool) {
	r, due := n.draft.planner.renewals[n.object]
	return r, due && !n.borrowed && !n.isPart()
}

func (n *node) renewed() bool {
	_, due := n.renewal()
	return due
}

// decideRenewal replaces the node's object. A person who has asked for that has approved the loss of the object, but not of data
// or an address, and not a change that would have replaced it too.
func (d *draft) decideRenewal(n *node) {
	r, _ := n.renewal()
	why := r.why
	changed := names(n.fields, func(f *resource.Field) bool { return f.Immutable && !n.onlyNamesCompanions(f) })
	if changed != "" {
		why += ", and " + changed + n.changedHow()
	}
	n.isDrift = false
	severalSources := n.marker.Source == resource.SeveralSources
	d.decideReplace(n, why)
	switch {
	case !r.asked || n.hold == "" || severalSources || n.kind.Loss.IsDataOrAddress() && !n.r.Disposable:
	case changed != "":
		n.hold += "; asking for its replacement does not approve the change of " + changed
	default:
		n.hold = ""
	}
}

// onlyNamesCompanions reports whether a field holds references, and all are to the node's disposable objects.
func (n *node) onlyNamesCompanions(f *resource.Field) bool {
	companions := n.draft.planner.companions(&n.match)
	refs := slices.DeleteFunc(n.kind.Refs(n.r.Spec), func(at resource.RefAt) bool { return at.Top != f })
	return len(refs) > 0 && !slices.ContainsFunc(refs, func(at resource.RefAt) bool {
		return !slices.Contains(companions, n.draft.planner.desired[at.Ref.Key])
	})
}

// awaitsCompanion keeps a new object from being built on a disposable one that was to go too, and cannot yet.
func (n *node) awaitsCompanion() *status {
	for _, need := range n.needs {
		if need.r != nil && need.r.Disposable && need.renewed() && need.action != Replace {
			return need.awaited()
		}
	}
	return nil
}

// renewalRecord is what the record of the node's object says of its renewal. That is nothing if it alone was asked for.
func (n *node) renewalRecord() string {
	if r, due := n.renewal(); due && n.r.Disposable && n.draft.planner.stayingUser(n.draft.planner.desired[n.key]) == nil {
		return r.why
	}
	return ""
}
