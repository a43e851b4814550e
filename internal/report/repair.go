package report

import "slices"

// Repaired returns the steps that are repairs, and were carried out in full.
func Repaired(done []Step) []Step {
	return filtered(done, func(s Step) bool { return s.Repair && !s.Partly })
}

// repairSubject is the subject of a commit whose pass has repaired machines, or has tried to. It is empty for any other.
func repairSubject(done []Step) string {
	if repaired := Repaired(done); len(repaired) > 0 {
		return "Repair " + named(repaired)
	}
	if tried := filtered(done, func(s Step) bool { return s.Repair }); len(tried) > 0 {
		return "Try to repair " + named(tried)
	}
	return ""
}

// newRepairs returns the repairs among some pending steps that were not pending before.
func newRepairs(was, is []Step) []Step {
	return filtered(is, func(s Step) bool {
		return s.Repair && !slices.ContainsFunc(was, func(before Step) bool { return before.Repair && before.unit() == s.unit() })
	})
}

// words says how a step is spoken of. A repair has the sign of its action.
func (s Step) words() wording {
	words := wordsFor(s.Action)
	if s.Repair {
		words.doing, words.done = "repairing", "repaired"
	}
	return words
}
