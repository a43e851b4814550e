package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// preflight stops a step that could not succeed, before anything is taken down for it.
func (d *draft) preflight(n *node) {
	anew := n.fresh() || n.startsAnew()
	if anew && d.lacksDependency(n) || !anew && len(n.fields) == 0 {
		return
	}
	if len(n.afterApply) > 0 {
		return // the step is not carried out before a plan has had its values
	}
	why := refusal(n.kind.CheckText(n.spec, n.sentFields(), n.object))
	if why == nil {
		why = d.check(n)
	}
	if why == nil && n.startsAnew() {
		why = cmp.Or(n.awaitsOtherReplacement(), n.usesUnseen())
	}
	if why == nil && n.fresh() {
		why = n.awaitsCompanion()
	}
	if why != nil {
		n.stop(*why)
	}
}

// sentFields returns the fields that the node's step sends: all for a new object, else those that change.
func (n *node) sentFields() []*resource.Field {
	if n.fresh() {
		return n.kind.Fields()
	}
	return n.fields
}

// lacksDependency stops a new object if something that it refers to or follows cannot be built on.
func (d *draft) lacksDependency(n *node) bool {
	for _, key := range n.r.After {
		if first := d.bySlot[key]; first != nil && first.kind.Ownership != resource.Virtual {
			n.needs = append(n.needs, first)
			if first.action == "" && first.offersAnew() {
				n.stop(*first.awaited())
				return true
			}
		}
	}
	for _, need := range n.needs {
		if !need.usable() || need.behind() && !n.isPart() {
			n.stop(*need.awaited())
			return true
		}
	}
	return false
}

// usable reports whether something new can be built on the resource, now or once this plan's steps before it are done.
func (n *node) usable() bool {
	switch {
	case n.kind.Ownership == resource.Virtual || n.action != "":
		return true
	case n.object == nil:
		return false
	}
	return n.object.State == resource.Ready || n.waits()
}

// behind reports whether the node's object is not as Git has it only because something that it needs is not there yet.
// What was built on it now would start on the wrong network, say, or behind the wrong firewall.
func (n *node) behind() bool { return n.rootCause() == dependency || n.inherited == denied }

// waits reports whether the plan waits for OpenStack to finish with the node's object.
func (n *node) waits() bool {
	return n.r != nil && n.action == "" && !n.pinned && n.object != nil && n.object.State == resource.Busy
}

// check asks the kind whether OpenStack would refuse the step.
func (d *draft) check(n *node) *status {
	change := resource.Change[any]{Key: n.key, Now: d.planner.Now, New: n.fresh(), Rebuild: n.rebuilds, Object: n.object}
	if n.object != nil {
		change.Have = d.planner.linked(n.key.Cloud, n.object)
	}
	for _, f := range n.fields {
		change.Fields = append(change.Fields, f.Name)
	}
	if n.recorded() {
		change.Accepted = n.kind.AcceptedFields(n.record.Accepted, n.spec)
	}
	why := refusal(n.kind.Preflight(n.outcome(), change, view{d.planner, n.key.Cloud}))
	// Without this step, the replacement that it does not fit may not happen either, and the cause would be lost from sight.
	if why != nil && n.object != nil && slices.ContainsFunc(n.needs, func(need *node) bool { return need.action == Replace }) {
		d.refusals[n.slot] = *why
	}
	return why
}

// awaitsOtherReplacement keeps a new object from being built on one that is due to be replaced too, as it would be made twice.
func (n *node) awaitsOtherReplacement() *status {
	for _, need := range n.needs {
		if need.remake && need.action == "" && !need.paused() {
			return need.awaited()
		}
	}
	return nil
}
