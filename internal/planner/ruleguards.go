package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// A rule stops a step by denying it or by holding it for approval. Each is a guard, and each also pins what would be lost if the
// rest went ahead without that step.

// deniedBy starts the detail of a denial. What waits for the denied step repeats it from there on.
const deniedBy = "denied by "

// denials pins what a rule denies.
func (d *draft) denials() pins {
	if d.planner.rules == nil {
		return nil
	}
	out := pins{}
	for n, reasons := range d.stoppedBy(func(_ *ruledStep, r Ruling) bool { return r.Denies() }) {
		out[n.slot] = denied.because(deniedBy + strings.Join(reasons, "; and by "))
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

// stoppedBy returns the nodes that stay as they are for some rulings, each with one reason for each rule.
func (d *draft) stoppedBy(stops func(*ruledStep, Ruling) bool) map[*node][]string {
	type stop struct {
		*node
		rule string
	}
	type spread struct {
		whole *ruledStep
		rule  string
		drift bool
	}
	reasons := map[*node][]string{}
	given, spreads := map[stop]bool{}, map[spread]bool{}
	add := func(s *ruledStep, r Ruling, nodes []*node) {
		for _, n := range d.withCauses(nodes) {
			if !given[stop{n, r.Rule}] {
				given[stop{n, r.Rule}] = true
				reasons[n] = append(reasons[n], s.explain(r))
			}
		}
	}
	var rest []ruleMatch
	for _, s := range d.ruledSteps() {
		for _, r := range s.rulings {
			if !stops(s, r) {
				continue
			}
			add(s, r, s.acting)
			if key := (spread{s.whole, r.Rule, s.Drift}); !spreads[key] {
				spreads[key] = true
				rest = append(rest, ruleMatch{r, s})
			}
		}
	}
	for _, m := range rest { // a node's own reason goes before that of its neighbour
		add(m.step, m.Ruling, m.step.restOfWhole())
	}
	return reasons
}

// restOfWhole returns the nodes that would carry out the step's whole in part. Drift that is corrected beside it has no part in that.
func (s *ruledStep) restOfWhole() []*node {
	return slices.DeleteFunc(slices.Clone(s.whole.acting), func(n *node) bool { return n.isDrift && (!s.Drift || n.isPart()) })
}

// withCauses adds to some nodes the replacements that made theirs necessary.
func (d *draft) withCauses(nodes []*node) []*node {
	nodes = slices.Clone(nodes)
	seen := map[*node]bool{}
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		if seen[n] || !n.startsAnew() {
			continue
		}
		seen[n] = true
		for _, at := range n.kind.Refs(n.spec) {
			if cause := d.bySlot[at.Ref.Key]; cause != nil && cause.action == Replace && slices.Contains(n.fields, at.Top) {
				nodes = append(nodes, cause)
			}
		}
	}
	return nodes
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
	reasons := d.stoppedBy(func(s *ruledStep, r Ruling) bool {
		lacksTicket := r.Verdict == RuleHolds && !r.Undecided && !a.released[s.ticket(r.Rule)]
		if lacksTicket {
			a.rules.wanted = append(a.rules.wanted, s.tickets(r.Rule)...)
		}
		return lacksTicket
	})
	for _, n := range d.nodes {
		n.ruleHolds = reasons[n]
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
func (d *draft) predecessorsOf(stopped func(*node) bool) pins {
	rules := d.planner.rules
	out := pins{}
	for _, k := range d.predecessors(stopped) {
		if k.old.action != Delete || k.old.onlyTidiesUp() {
			continue
		}
		why := *k.successors[0].awaited()
		why.detail = "that may be meant to take its place: " + why.detail
		for _, n := range append(rules.leftOf(k.old), k.old) {
			out[n.slot] = why
			rules.predecessors[n.slot] = true
		}
	}
	return out
}

// leftOf returns the orphans of the removed manifest or composite that an orphan belongs to.
func (b *ruleState) leftOf(old *node) []*node {
	p := b.due.planner
	for _, key := range append(slices.Clip(old.path), old.key) {
		if p.desired[key] == nil {
			return slices.DeleteFunc(slices.Clone(b.members()[key]), func(n *node) bool { return n.r != nil || n.action == "" })
		}
	}
	return nil
}
