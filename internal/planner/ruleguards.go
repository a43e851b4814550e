package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A rule stops a step by denying it or by holding it for approval. Each is a guard, and each also pins what would be lost if the
// rest went ahead without that step.

// denials pins what a rule denies.
func (d *draft) denials() pins {
	if d.planner.rules == nil {
		return nil
	}
	out := pins{}
	for _, s := range d.ruledSteps() {
		i := slices.IndexFunc(s.rulings, Ruling.Denies)
		if i < 0 {
			continue
		}
		why := denied.because("denied by " + s.explain(s.rulings[i]))
		for _, n := range s.stopsAlong() {
			if _, pinned := out[n.slot]; !pinned {
				out[n.slot] = why
			}
		}
	}
	if len(out) > 0 {
		return out
	}
	isDenied := func(n *node) bool { return n.pinned && n.rootCause() == denied }
	maps.Copy(out, d.rollsStoppedBy(isDenied))
	maps.Copy(out, d.halvesLeftBy(isDenied))
	maps.Copy(out, d.predecessorsOf(isDenied))
	return out
}

// explain names a rule with its message, and the step too if that is a part of what people see.
func (s *ruledStep) explain(r Ruling) string {
	text := "rule " + r.Rule
	if s.whole != s && s.Key != s.draft.planner.principalOf(s.whole.Key) {
		text += fmt.Sprintf(" (%s %s)", s.Action, s.Key)
	}
	if r.Message == "" {
		return text
	}
	return text + ": " + r.Message
}

// stopsAlong returns the nodes that stay as they are if the step does: its own, the rest of its whole, and the replacements that
// made theirs necessary. Drift that is corrected beside it has no part in that.
func (s *ruledStep) stopsAlong() []*node {
	nodes := slices.Clone(s.acting)
	if s.whole != s {
		for _, n := range s.whole.acting {
			if !n.isDrift || s.Drift && !n.isPart() {
				nodes = append(nodes, n)
			}
		}
	}
	seen := map[*node]bool{}
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		if seen[n] || !n.startsAnew() {
			continue
		}
		seen[n] = true
		for _, at := range n.kind.Refs(n.spec) {
			if cause := s.draft.bySlot[at.Ref.Key]; cause != nil && cause.action == Replace && slices.Contains(n.fields, at.Top) {
				nodes = append(nodes, cause)
			}
		}
	}
	return resource.WithoutRepeats(nodes)
}

// ruleHolds is the part of an approval that is about rules.
type ruleHolds struct {
	// wanted holds the tickets that are lacking, and covered what else their code must stand for.
	wanted, covered []string
	// nodes holds those that were pinned for a ticket, each from the draft in which it had its step.
	nodes []*node
	slots map[resource.Key]bool
}

// holdForRules adds to a draft's other holds those of the rules.
func (a *approval) holdForRules(d *draft, out pins) {
	if d.planner.rules == nil {
		return
	}
	reasons := map[*node][]string{}
	for _, s := range d.ruledSteps() {
		for _, r := range s.rulings {
			if r.Verdict != RuleHolds || r.Undecided || a.released[s.ticket(r.Rule)] {
				continue
			}
			a.rules.wanted = append(a.rules.wanted, s.tickets(r.Rule)...)
			for _, n := range s.stopsAlong() {
				reasons[n] = append(reasons[n], s.explain(r))
			}
		}
	}
	for _, n := range d.nodes {
		n.ruleHolds = resource.WithoutRepeats(reasons[n])
		if len(n.ruleHolds) > 0 {
			out[n.slot] = needsApproval.because(n.whyHeld())
			a.rules.add(n)
		}
	}
	if len(out) > 0 || len(a.rules.nodes) == 0 {
		return
	}
	isHeld := func(n *node) bool { return n.pinned && (a.rules.slots[n.slot] || a.rules.slots[n.waitsFor]) }
	maps.Copy(out, d.halvesLeftBy(isHeld))
	maps.Copy(out, d.predecessorsOf(isHeld))
}

func (h *ruleHolds) add(n *node) {
	if h.slots == nil {
		h.slots = map[resource.Key]bool{}
	}
	h.slots[n.slot] = true
	h.nodes = append(h.nodes, n)
	if n.isPart() && (n.r == nil || !n.r.Temporary()) { // a part can be held with no step of its parent to stand for it
		h.covered = append(h.covered, n.fingerprint(), n.valuesFingerprint())
	}
}

// fingerprints returns what the rules add to a code.
func (h *ruleHolds) fingerprints() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.wanted, h.covered))))
}

// rollsStoppedBy pins the rest of a roll in which a member has been stopped.
func (d *draft) rollsStoppedBy(stopped func(*node) bool) pins {
	out := pins{}
	for _, set := range d.rollingSets() {
		i := slices.IndexFunc(set, func(n *node) bool { return stopped(n) && !n.repairs })
		if i < 0 {
			continue
		}
		for _, n := range set {
			if !n.outdated() {
				continue
			}
			for _, waits := range append(n.ownReplacements(), n) {
				out[waits.slot] = *set[i].awaited()
			}
		}
	}
	return out
}

// halvesLeftBy pins the new objects of a composite whose principal cannot be made, because something that it needs was stopped.
func (d *draft) halvesLeftBy(stopped func(*node) bool) pins {
	out := pins{}
	for _, n := range d.nodes {
		if n.action != Create || n.isPart() || n.restores != nil {
			continue
		}
		principal := d.bySlot[d.planner.principalOf(d.planner.builtAround(n.path))]
		if principal != nil && principal.object == nil && stopped(principal) {
			out[n.slot] = *principal.awaited()
		}
	}
	return out
}

// predecessorsOf pins the removals that a stopped newcomer may have been meant to stand in for, as in a rename with no renamedFrom.
// Those are of its kind, and have its manifest unless that is new.
func (d *draft) predecessorsOf(stopped func(*node) bool) pins {
	p := d.planner
	type place struct {
		kind     string
		manifest resource.Key
	}
	newcomers := map[place]*node{}
	for _, n := range d.nodes {
		if n.r == nil || n.object != nil || n.isPart() || n.borrowed || n.r.Temporary() || !stopped(n) || !p.leads(n) {
			continue
		}
		at := place{n.key.Kind, n.r.Origin()}
		if !p.rules.isEstablished(at.manifest) {
			at.manifest = resource.Key{}
		}
		if newcomers[at] == nil {
			newcomers[at] = n
		}
	}
	out := pins{}
	if len(newcomers) == 0 {
		return out
	}
	for _, m := range p.orphans {
		old := d.bySlot[m.slot]
		successor := newcomers[place{m.key.Kind, resource.Origin(m.key, m.path)}]
		if successor == nil {
			successor = newcomers[place{kind: m.key.Kind}]
		}
		if successor == nil || old.action != Delete || old.onlyTidiesUp() || !p.leads(old) {
			continue
		}
		why := *successor.awaited()
		why.detail = "that may be meant to take its place: " + why.detail
		for _, n := range append(p.rules.leftOf(old), old) {
			out[n.slot] = why
			p.rules.predecessors[n.slot] = true
		}
	}
	return out
}

// leads reports whether a node is no mere accessory of a principal.
func (p *planner) leads(n *node) bool {
	composite := p.builtAround(n.path)
	return composite.IsZero() || p.principalOf(composite) == n.key
}

// isEstablished reports whether a manifest has an object that leads.
func (b *ruleBook) isEstablished(manifest resource.Key) bool {
	return slices.ContainsFunc(b.members()[manifest], func(n *node) bool {
		return n.object != nil && !n.isPart() && !n.borrowed && n.action != Adopt && b.due.planner.leads(n)
	})
}

// leftOf returns the orphans of the removed manifest or composite that an orphan belongs to.
func (b *ruleBook) leftOf(old *node) []*node {
	p := b.due.planner
	for _, key := range append(slices.Clip(old.path), old.key) {
		if p.desired[key] == nil {
			return slices.DeleteFunc(slices.Clone(b.members()[key]), func(n *node) bool { return n.r != nil || n.action == "" })
		}
	}
	return nil
}
