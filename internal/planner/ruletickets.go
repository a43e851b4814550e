package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// A change to a machine or a manifest can take several rounds, whose steps differ. So the approval of a rule's hold is not of
// steps. It is a ticket for one rule and one change, and lasts until that change is done. The action that a change began with is
// kept in the same way. Both are entries of Guards.Approved, so their texts are a stored format.

const (
	ticketPrefix   = "rule:"
	changeIDLength = 16
)

func isTicket(entry string) bool { return strings.HasPrefix(entry, ticketPrefix) }

// changeID identifies all that Git asks of a unit, with what its lookups have found. Each of its tickets starts with it.
func (b *ruleState) changeID(unit resource.Key) string {
	if id, known := b.changeIDs[unit]; known {
		return id
	}
	p := b.due.planner
	texts := []string{p.Snapshot.Projects[unit.Cloud].ID, unit.String()}
	if m := p.desired[unit]; m != nil {
		manifest := p.desired[m.r.Origin()].r
		// A composite's placeholders are numbered through the revision. Those of its parts stay the same while they mean the same.
		spec := resource.Clone(m.r.Spec)
		resource.Fill(spec, func(slot resource.Slot) any { return slot.StandIn(resource.Readable(slot.Placeholder)) })
		texts = append(texts, resource.Written(spec), resource.Show(manifest.Labels), resource.Written(manifest.Policy))
		texts = append(texts, b.formulasAndLookups(unit)...)
	}
	b.changeIDs[unit] = ticketPrefix + resource.Digest(changeIDLength, texts...)
	return b.changeIDs[unit]
}

// formulasAndLookups returns the IDs of a unit's formulas, and of the objects that it uses and that no manifest describes. It leaves
// out a surge, which comes and goes.
func (b *ruleState) formulasAndLookups(unit resource.Key) []string {
	ids := map[string]bool{}
	for _, n := range b.members()[unit] {
		if n.r == nil || n.r.Temporary() {
			continue
		}
		for placeholder := range n.r.Formulas {
			ids[placeholder] = true
		}
		for _, at := range resource.AllRefs(n.spec) {
			named := b.due.bySlot[at.Ref.Key]
			if at.Ref.ID != "" && (at.Ref.Existing != nil || named != nil && named.borrowed) {
				ids[at.Ref.ID] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

func (b *ruleState) entry(unit resource.Key, texts ...string) string {
	return b.changeID(unit) + resource.Digest(12, texts...)
}

// beginning returns the entry which says that the step's change began with an action.
func (s *ruledStep) beginning(action Action) string {
	p := s.draft.planner
	return p.rules.entry(p.unitOrSelf(s.Key, s.Path), "began", s.slot.String(), string(action))
}

// ticket returns the entry that releases the step from a rule's hold.
func (s *ruledStep) ticket(rule string) string {
	if s.unit.Temporary {
		return s.surgeTicket(rule)
	}
	p := s.draft.planner
	return p.rules.entry(p.unitOrSelf(s.Key, s.Path), "approved", rule, string(s.unit.begunAs))
}

func (s *ruledStep) surgeTicket(rule string) string {
	return s.draft.planner.rules.entry(resource.Origin(s.Key, s.Path), "surge", rule)
}

// tickets returns all that approving the step gives. A surge joins the plan only once its roll is approved, and is part of it.
func (s *ruledStep) tickets(rule string) []string {
	rolls := slices.ContainsFunc(s.unit.acting, func(n *node) bool { return n.r != nil && n.r.Roll != nil && n.outdated() })
	if rolls {
		return []string{s.ticket(rule), s.surgeTicket(rule)}
	}
	return []string{s.ticket(rule)}
}

// entriesToKeep returns the tickets and the beginnings of the changes that are not done.
func (b *ruleState) entriesToKeep(released map[string]bool, allowed *draft) (kept []string) {
	for _, s := range allowed.ruledSteps() {
		lasts := s.begunAs == Replace || len(s.acting) > 1 || s.own == nil
		if s.begunAs != Update && lasts {
			kept = append(kept, s.beginning(s.begunAs))
		}
	}
	var open map[string]bool
	for entry := range released {
		if !isTicket(entry) {
			continue
		}
		if open == nil {
			open = b.openChanges()
		}
		if open[entry[:min(len(entry), len(ticketPrefix)+changeIDLength)]] {
			kept = append(kept, entry)
		}
	}
	return kept
}

// openChanges returns the IDs of the changes that have a step left, or one that may only be out of sight.
func (b *ruleState) openChanges() map[string]bool {
	p := b.due.planner
	open := map[string]bool{}
	add := func(key resource.Key, path []resource.Key) {
		open[b.changeID(p.unitOrSelf(key, path))] = true
		open[b.changeID(resource.Origin(key, path))] = true
	}
	for _, n := range b.due.nodes {
		if n.action != "" || slices.Contains([]cause{busy, dependency, unknownListing, inUse}, n.cause) || n.r != nil && n.pinned && n.object == nil {
			add(n.key, n.path)
		}
	}
	for slot, record := range p.Records {
		if p.desired[slot] == nil && p.index(slot.Scope()).failed() {
			add(record.Marker.In(slot.Cloud))
		}
	}
	return open
}
