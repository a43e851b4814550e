package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// admit stops a step that could not succeed, before anything is taken down for it.
func (d *draft) admit(n *node) {
	if d.lacksCondition(n) || n.fresh() && d.lacksGround(n) || !n.fresh() && len(n.fields) == 0 {
		return
	}
	why := refusal(n.kind.CheckText(n.spec, n.written(), n.object))
	if why == nil {
		why = d.check(n)
	}
	if why == nil && n.action == Replace {
		why = d.checkReplacement(n)
	}
	if why != nil {
		n.stop(*why)
	}
}

// written returns the fields that the node's step sends: all for a new object, else those that change.
func (n *node) written() []*resource.Field {
	if n.fresh() {
		return n.kind.Fields()
	}
	return n.fields
}

// lacksCondition stops a resource that follows something read-only which was not found, such as its project.
// Unlike the rest of After, that holds for an object that is adopted or borrowed too.
func (d *draft) lacksCondition(n *node) bool {
	for _, key := range n.r.After {
		if first := d.bySlot[key]; first != nil && first.kind.Ownership == resource.ReadOnly && !first.usable() {
			n.stop(*first.awaited())
			return true
		}
	}
	return false
}

// lacksGround stops a new object if something that it refers to or follows cannot be built on.
func (d *draft) lacksGround(n *node) bool {
	for _, key := range n.r.After {
		if first := d.bySlot[key]; first != nil && first.kind.Ownership != resource.Virtual {
			n.needs = append(n.needs, first)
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
func (n *node) behind() bool { return n.state == Waiting && n.reason == ReasonDependency }

// waits reports whether the plan waits for OpenStack to finish with the node's object.
func (n *node) waits() bool {
	return n.r != nil && n.action == "" && !n.pinned && n.object != nil && n.object.State == resource.Busy
}

// check asks the kind whether OpenStack would refuse the step.
func (d *draft) check(n *node) *standing {
	if _, ok := n.spec.(resource.Checker); !ok {
		return nil
	}
	spec, have := d.foresee(n.outcome(), foresight), n.object
	if n.fresh() {
		have = nil
	}
	err := spec.(resource.Checker).Check(have)
	if successor, ok := spec.(resource.Successor); ok && err == nil && n.action == Replace {
		err = successor.CheckSuccession(d.linked(n.key.Cloud, n.object), d.Snapshot.Projects[n.key.Cloud])
	}
	why := refusal(err)
	// Without this step, the replacement that it does not fit may not happen either, and the cause would be lost from sight.
	if why != nil && n.object != nil && slices.ContainsFunc(n.needs, func(need *node) bool { return need.action == Replace }) {
		d.misfits[n.slot] = *why
	}
	return why
}

// foresight is how many references deep a check may look, as from a server through its volume to the image.
const foresight = 2

// foresee returns a copy of a resolved spec whose references have their objects as this draft will leave them.
func (d *draft) foresee(spec any, depth int) any {
	if depth == 0 {
		return spec
	}
	spec = resource.Clone(spec)
	for _, at := range resource.AllRefs(spec) {
		switch target := d.bySlot[at.Ref.Key]; {
		case target == nil:
		case target.fresh():
			at.Ref.Object = &resource.Object{Kind: target.key.Kind, Spec: d.foresee(target.spec, depth-1), State: resource.Busy}
		case target.action != "" && len(target.fields) > 0:
			changed := *target.object
			changed.Spec, at.Ref.Object = target.merged, &changed
		}
	}
	return spec
}

// checkReplacement finds what a create may leave to the cloud, since nothing is lost if that fails.
func (d *draft) checkReplacement(n *node) *standing {
	for _, f := range n.kind.Fields() {
		if f.Among == "" {
			continue
		}
		for _, value := range n.kind.Texts(n.spec, f.Name) {
			if why := d.checkChoice(resource.Scope{Cloud: n.key.Cloud, Kind: f.Among}, value); why != nil {
				return why
			}
		}
	}
	// On the old object of something that is due to be replaced too, it would be made twice.
	for _, need := range n.needs {
		if need.remake && need.action == "" && need.state != Paused {
			return need.awaited()
		}
	}
	return nil
}

// checkChoice returns why the cloud does not take a value, or nil if it does or will not say.
func (p *planner) checkChoice(scope resource.Scope, value string) *standing {
	s, what := p.shelf(scope), resource.Lower(scope.Kind)
	switch o := s.byID[value]; {
	case s.Unsupported:
		return nil
	case s.Err != nil:
		return &standing{Waiting, ReasonUnknown, fmt.Sprintf("cannot tell whether the cloud has the %s %q: %v", what, value, s.Err)}
	case o == nil && len(s.byID) == 0:
		return &standing{Failed, ReasonNotFound, fmt.Sprintf("the cloud has no %s %q, nor any other; leave it out", what, value)}
	case o == nil:
		others := strings.Join(slices.Sorted(maps.Keys(s.byID)), ", ")
		return &standing{Failed, ReasonNotFound, fmt.Sprintf("the cloud has no %s %q; choose among %s", what, value, others)}
	case o.State != resource.Ready:
		return &standing{Waiting, ReasonNotReady, fmt.Sprintf("the %s %q takes nothing new for now; wait, or choose another", what, value)}
	}
	return nil
}
