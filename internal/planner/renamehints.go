package planner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// This file words what a plan says of a possible rename. It changes no step and no hold; holds.go decides those.

func (r removal) howToRename() string { return "a rename needs policy.renamedFrom: " + r.origin.Name }

// isWantedBy reports whether a new resource claims something that a removal's object holds, such as its name.
func (r removal) isWantedBy(n *node) bool {
	return r.node != nil && n.key.Scope() == r.key.Scope() && r.node.holdsWhatIsWantedBy(n)
}

// likeliestArrival returns a new resource of a removal's kind, if there is any. A successor comes first, and among those one that
// wants what the removal holds, and then one that wants nothing of another removal.
func (c *holdFinder) likeliestArrival(r removal) *node {
	isSuccessor := make(map[resource.Key]bool, len(c.holds[r.slot].successors))
	for _, key := range c.holds[r.slot].successors {
		isSuccessor[key] = true
	}
	var first, successor, unrelated *node
	for _, n := range c.arrivals {
		if first == nil && n.kind == r.kind {
			first = n
		}
		if !isSuccessor[n.key] {
			continue
		}
		switch {
		case r.isWantedBy(n):
			return n
		case successor != nil:
		case !c.wantsOfARemoval(n):
			successor = n
		case unrelated == nil:
			unrelated = n
		}
	}
	return cmp.Or(successor, unrelated, first)
}

// wantsOfARemoval reports whether a new resource claims something that any removal's object holds.
func (c *holdFinder) wantsOfARemoval(n *node) bool {
	wants, known := c.wanting[n]
	if !known {
		wants = slices.ContainsFunc(c.removals, func(r removal) bool { return r.isWantedBy(n) })
		c.wanting[n] = wants
	}
	return wants
}

// hintAtBlockedRenames notes the possible renames whose old object cannot be deleted. Those have no step to hold, and their
// statuses alone would tell the operator to clear out what they mean to keep.
func (c *holdFinder) hintAtBlockedRenames() {
	for _, r := range slices.Concat(c.removals, c.protected) {
		if r.node == nil || !r.kind.Loss.Any() || r.node.cause != inUse && r.node.cause != protected {
			continue
		}
		var made *node
		if i := slices.IndexFunc(c.newcomers, r.isWantedBy); i >= 0 {
			made = c.newcomers[i]
		} else if len(c.holds[r.slot].successors) > 0 {
			made = c.likeliestArrival(r)
		}
		if made == nil || !c.mayBeRenamed(r, made) {
			continue
		}
		if r.isWantedBy(made) {
			c.hint(made.slot, r.howToRename())
		} else if !slices.Contains(c.holds[r.slot].successors, made.key) {
			continue
		}
		c.hint(r.slot, fmt.Sprintf("%s is new; %s", made.key, r.howToRename()))
	}
}

func (c *holdFinder) hint(slot resource.Key, hint string) {
	h := c.holds[slot]
	h.renameHint = hint
	c.holds[slot] = h
}

// addRenameHints puts the hints into the statuses of the resources that are still blocked.
func (d *draft) addRenameHints(holds map[resource.Key]hold) {
	for slot, h := range holds {
		switch n := d.bySlot[slot]; {
		case h.renameHint == "" || n == nil || n.cause != inUse:
		case n.r == nil:
			n.detail = h.renameHint + ". If it is no rename, it cannot go yet: " + n.detail
		default:
			n.detail += "; " + h.renameHint
		}
	}
}

// renameHoldText matches what renameHold writes, and gives the loss and the new resource. A record has only that text.
var renameHoldText = regexp.MustCompile(`^(.+), and (\S+) is new; `)

// storedHold returns the reason of the hold in a record. It leaves out a new resource that has since left Git, and the advice about that.
func (p *planner) storedHold(record *resource.Record) string {
	parts := renameHoldText.FindStringSubmatch(record.Held)
	if parts == nil {
		return record.Held
	}
	if p.desiredNames == nil {
		p.desiredNames = make(map[string]bool, len(p.desired))
		for key := range p.desired {
			p.desiredNames[key.String()] = true
		}
	}
	if p.desiredNames[parts[2]] {
		return record.Held
	}
	return parts[1] + ", and an earlier commit looked like a rename of it"
}
