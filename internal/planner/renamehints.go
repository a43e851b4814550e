package planner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// This file words what a plan says of a possible rename. It changes no step and no hold; holds.go decides those.

// howToRename says which renamedFrom keeps a removal's object. If a new resource has the removal's name but for the name of the
// manifest that it is named after, the advice is about that manifest, since the user wrote only that one.
func (c *holdFinder) howToRename(r removal) string {
	for _, n := range c.arrivals {
		made := c.planner.desired[n.r.Origin()]
		if made == nil || n.kind != r.kind || !c.mayBeRenamed(r, n) {
			continue
		}
		if was := formerNamesake(made.r, r.origin.Name); !was.IsZero() && !c.namesakes[was] {
			return fmt.Sprintf("%s seems to be renamed: put policy.renamedFrom: %s on %s, or revert", was, was.Name, made.r.NamedAfter)
		}
	}
	return "a rename needs policy.renamedFrom: " + r.origin.Name
}

// formerNamesake returns what a resource would have been named after if it had had the former name.
// The key is zero if no namesake gives that name.
func formerNamesake(r *resource.Resource, former string) resource.Key {
	if r.NamedAfter.IsZero() {
		return resource.Key{}
	}
	prefix, suffix, _ := strings.Cut(r.Key.Name, r.NamedAfter.Name)
	name, hasPrefix := strings.CutPrefix(former, prefix)
	name, hasSuffix := strings.CutSuffix(name, suffix)
	if !hasPrefix || !hasSuffix || !resource.IsName(name) {
		return resource.Key{}
	}
	return r.NamedAfter.Sibling(r.NamedAfter.Kind, name)
}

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
			c.hint(made.slot, c.howToRename(r))
		} else if !slices.Contains(c.holds[r.slot].successors, made.key) {
			continue
		}
		c.hint(r.slot, fmt.Sprintf("%s is new; %s", made.key, c.howToRename(r)))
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
