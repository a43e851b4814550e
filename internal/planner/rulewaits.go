package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// A rule may read a value that a step has yet to give. No such value is written before the rule has seen it: the executed draft
// evaluates no formula ahead, and withoutUnseenValues takes out the writes that would derive one. The rest of the step waits too,
// as far as it can without keeping the value from coming.

// undecidedRule returns the first rule that cannot tell yet whether it stops the step, or "".
func (s *ruledStep) undecidedRule() string {
	for _, r := range s.rulings {
		if r.Undecided && r.Verdict != RuleWarns {
			return r.Rule
		}
	}
	return ""
}

// awaitRulings returns the guard that keeps undecided steps back. It is called on the draft that looks ahead, which has the steps
// that the other lacks for want of values.
func (d *draft) awaitRulings() guard {
	waiting := pins{}
	givesValues := map[resource.Key]bool{}
	for _, s := range d.ruledSteps() {
		rule := s.undecidedRule()
		if rule == "" {
			continue
		}
		first := s.valuesRestOn()
		for _, n := range first {
			givesValues[n.slot] = true
		}
		// What is taken down for a value may need the step itself to let go of it.
		if slices.ContainsFunc(first, (*node).takesDown) {
			continue
		}
		why := dependency.because(fmt.Sprintf("rule %s is checked first, on a value that is not known yet", rule))
		why.awaitsValue = true
		for _, n := range s.waitsAlong() {
			waiting[n.slot] = why
		}
	}
	maps.DeleteFunc(waiting, func(slot resource.Key, _ status) bool { return givesValues[slot] })
	return func(now *draft) pins {
		if len(waiting) == 0 {
			return nil
		}
		waits := func(n *node) bool { return waiting[n.slot].awaitsValue || waiting[n.waitsFor].awaitsValue }
		out := now.predecessorsOf(waits)
		for _, kept := range now.predecessors(waits) {
			if !kept.staysInService() {
				continue
			}
			for _, n := range now.stepsAwayFrom(kept.old) {
				if !givesValues[n.slot] && (n.root == nil || !givesValues[n.root.slot]) {
					out[n.slot] = kept.whyItStays()
				}
			}
		}
		maps.Copy(out, waiting)
		return out
	}
}

// valuesRestOn returns the nodes that give the step's values, and all that those need or read.
func (s *ruledStep) valuesRestOn() (nodes []*node) {
	queue := slices.Clone(s.sources)
	if len(s.Unknown) > 0 {
		queue = append(queue, s.own.needs...)
	}
	for seen := map[*node]bool{}; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n] = true
			nodes = append(nodes, n)
			queue = append(append(queue, n.needs...), n.sources...)
		}
	}
	return nodes
}

// takesDown reports whether the node's step deletes or interrupts something, or follows a step that does.
func (n *node) takesDown() bool {
	write := n.draft.graph.writes[n]
	return n.isDeleted() || n.disrupts() || write != nil && write.awaits(func(first *Op) bool { return first.Verb == OpDelete || first.Interim })
}

// waitsAlong returns the nodes of the step and of its machine. It leaves out old parts, which stay by themselves for a new one
// that awaits a value.
func (s *ruledStep) waitsAlong() []*node {
	nodes := s.acting
	if !s.draft.planner.builtAround(s.Path).IsZero() {
		nodes = s.whole.acting
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.isPart() && n.r == nil })
}

// withoutUnseenValues leaves to the next round each write that would derive a value which a rule has yet to see, and all that
// follows it. Pinning its resource would not do, as the value may come only once that has been detached.
func (d *draft) withoutUnseenValues(ops []*Op) []*Op {
	postponed := map[*Op]bool{}
	for _, s := range d.ruledSteps() {
		if len(s.Unknown) > 0 && s.undecidedRule() != "" && s.own.action != "" {
			postponed[d.graph.writes[s.own]] = true
		}
	}
	if len(postponed) == 0 {
		return ops
	}
	var left []*Op
	for _, op := range ops {
		postponed[op] = postponed[op] || slices.ContainsFunc(op.After, func(first *Op) bool { return postponed[first] })
		if !postponed[op] {
			left = append(left, op)
		}
	}
	return left
}
