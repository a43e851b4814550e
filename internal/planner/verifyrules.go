package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// whyRulesObject asks the rules again about all that an operation is a part of. It returns the end of a sentence, or "".
func (v *verifier) whyRulesObject(op *Op) string {
	if v.Guards.Rules == nil || op.Step == nil || v.endsAnotherStep(op) {
		return ""
	}
	for _, key := range append(slices.Clip(op.Step.Path), op.Step.Key) {
		must := key == op.Step.Key || v.wanted[key] != nil && v.Kinds.Kind(key.Kind).Ownership == resource.Virtual
		if must && !slices.ContainsFunc(op.subjects, func(s ticketed) bool { return s.Key == key }) {
			return "although the rules were not asked about " + key.String()
		}
	}
	for _, s := range op.subjects {
		rulings, asked := v.rulings[s.Subject]
		if !asked {
			rulings = v.Guards.Rules.Judge(s.Subject)
			v.rulings[s.Subject] = rulings
		}
		for _, r := range rulings {
			switch {
			case r.Verdict == RuleWarns:
			case r.Undecided:
				if s.Key == op.Step.Key && len(s.Unknown) > 0 && op.Verb != OpDelete && !op.Interim {
					return "with a value that rule " + r.Rule + " has not seen"
				}
			case r.Verdict == RuleDenies:
				return "which rule " + r.Rule + " denies"
			case !v.Guards.ApproveAll && !v.approved[s.ticket(r.Rule)]:
				return "without the approval that rule " + r.Rule + " asks for"
			}
		}
	}
	return ""
}

// endsAnotherStep reports whether an operation that the rules were not asked about is one that they have no say in: putting back,
// or deleting what is temporary or the spare object of a replacement. Parts go along with those.
func (v *verifier) endsAnotherStep(op *Op) bool {
	if len(op.subjects) > 0 || op.Verb != OpDelete {
		return op.Restores
	}
	record := v.records[v.id(op.Key.Scope(), op.Object.ID)]
	temporary := op.Object.Marker != nil && op.Object.Marker.Temporary || record != nil && record.Marker.Temporary
	return op.Kind.Ownership == resource.Part || temporary || op.Key != op.Step.Key
}
