package planner

import (
	"fmt"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A part that drains with a resource is deleted before that is disrupted, and made again afterwards. Those are two nodes, and to
// people they are one thing. This file has the words for both.

// comesBackAs returns the desired part that takes the place of an extra one which drains, or nil. With no record, the object's name
// tells which that is.
func (n *node) comesBackAs() *node {
	if n.r != nil || n.action != Delete || !n.isPart() || !drainable(n.kind) {
		return nil
	}
	for _, name := range []string{n.key.Name, n.object.Name} {
		if same := n.draft.bySlot[n.key.Sibling(n.key.Kind, name)]; same != nil && same.action == Create && same.drainsWith() != nil {
			return same
		}
	}
	return nil
}

// drainsWith returns the resource whose disruption takes a desired part out, or nil.
func (n *node) drainsWith() *node {
	for _, at := range n.kind.Refs(n.r.Spec) {
		if at.Field.Drains {
			return n.draft.bySlot[at.Ref.Key]
		}
	}
	return nil
}

// drainsParts reports whether desired parts are taken out for the step of a node whose object could serve.
func (n *node) drainsParts() bool {
	if n.r == nil || !n.disrupts() || n.object.State != resource.Ready {
		return false
	}
	return slices.ContainsFunc(n.draft.nodes, func(part *node) bool {
		return part.r != nil && part.isPart() && drainable(part.kind) && part.drainsWith() == n
	})
}

// whyDrained returns the reason of a step that takes such a part out or puts it back. It is empty for any other step.
func (n *node) whyDrained() string {
	if n.action == "" || !n.isPart() || !drainable(n.kind) {
		return ""
	}
	if n.r != nil && n.action == Create {
		return whyTakenOut(n.drainsWith())
	}
	if same := n.comesBackAs(); same != nil {
		if why := whyTakenOut(same.drainsWith()); why != "" {
			return why
		}
		return "it is made again, to follow " + same.drainsWith().key.String()
	}
	if gone := n.goesBefore(); gone != nil {
		return "it goes with " + gone.key.String()
	}
	return ""
}

func whyTakenOut(served *node) string {
	if served == nil || !served.disrupts() {
		return ""
	}
	what := map[Action]string{Replace: "replaced", Rebuild: "rebuilt", Update: "updated"}[served.shownAction()]
	return fmt.Sprintf("it is taken out while %s is %s, and then put back", served.key, what)
}

// restsOn reports whether the node's object must be taken away before another's, although it does not block that one's delete.
// A load balancer's member rests so on the server that has its address.
func (n *node) restsOn(other *match) bool {
	users := n.draft.planner.users(other.key.Cloud, other.object)
	return slices.ContainsFunc(users, func(u use) bool { return u.object == n.object && u.strength == ordering })
}

// goesBefore returns the orphan whose deletion an extra part drains for, or nil.
func (n *node) goesBefore() *node {
	if n.r != nil || n.action != Delete {
		return nil
	}
	for _, m := range n.draft.planner.orphans {
		drainsWithKind := slices.ContainsFunc(n.kind.Fields(), func(f *resource.Field) bool { return f.Drains && f.Ref == m.kind.Name })
		if drainsWithKind && n.restsOn(m) {
			return n.draft.bySlot[m.slot]
		}
	}
	return nil
}
