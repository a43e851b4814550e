package planner

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

type matchKey struct {
	rule string
	slot resource.Key
}

// ruleMatch is a ruling with the step that it was given for.
type ruleMatch struct {
	Ruling
	step *ruledStep
}

// note keeps a step's rulings for the plan. Of those that drafts give for one rule and one resource, a denial counts most, and
// one that is undecided least.
func (b *ruleState) note(s *ruledStep) {
	for _, r := range s.rulings {
		key := matchKey{r.Rule, s.slot}
		if earlier, known := b.matches[key]; !known || earlier.Undecided && !r.Undecided || r.Denies() && !earlier.Denies() {
			b.matches[key] = ruleMatch{r, s}
		}
	}
}

// ruleMatches returns all that the rules have said, given the approvals that hold.
func (p *planner) ruleMatches(approved []string) (matches []RuleMatch) {
	if p.rules == nil {
		return nil
	}
	for _, m := range p.rules.matches {
		match := RuleMatch{Ruling: m.Ruling, Action: m.step.Action, Key: m.step.Key, Path: m.step.Path}
		if m.Verdict == RuleHolds && !m.Undecided {
			_, match.Approved = slices.BinarySearch(approved, m.step.ticket(m.Rule))
		}
		matches = append(matches, match)
	}
	slices.SortFunc(matches, func(a, b RuleMatch) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(len(a.Path), len(b.Path)), a.Key.Compare(b.Key), cmp.Compare(a.Action, b.Action))
	})
	return matches
}

// attachSubjects tells each operation of which steps it is a part, as rules see them, so that Verify can ask the rules again.
func (d *draft) attachSubjects() {
	for _, s := range d.ruledSteps() {
		if s.isRemainder() {
			continue
		}
		for _, n := range s.acting {
			write := d.graph.writes[n]
			if n.implied {
				write = d.graph.writes[n.parent]
			}
			for _, op := range []*Op{write, d.graph.deletes[n], d.graph.interims[n]} {
				if op != nil {
					op.subjects = append(op.subjects, ticketed{&s.Subject, s.ticket})
				}
			}
		}
	}
}

// ticketed is a subject, with the entry of Guards.Approved that releases it from each rule's hold.
type ticketed struct {
	*Subject
	ticket func(rule string) string
}
