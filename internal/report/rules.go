package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
)

// Rule is what one of the host's rules says of some steps.
type Rule struct {
	Name    string          `json:"name"`
	Then    planner.Verdict `json:"then"`
	Message string          `json:"message,omitempty"`
	// Broken says that it could not be evaluated, and so denies. Message then says why.
	Broken bool `json:"broken,omitempty"`
	// Undecided says that it reads a value which is not known yet, and Approved that its hold has been released.
	Undecided bool `json:"undecided,omitempty"`
	Approved  bool `json:"approved,omitempty"`
	// Resources are the manifests and machines whose steps those are, as Kind/name.
	Resources []string `json:"resources"`
}

// rulesOf gives one entry to the matches of a rule that say the same.
func rulesOf(plan *planner.Plan) []Rule {
	type saying struct {
		planner.Ruling
		approved bool
	}
	order, groups := grouped(plan.Rules, func(m planner.RuleMatch) saying { return saying{m.Ruling, m.Approved} })
	var rules []Rule
	for _, s := range order {
		units := mapped(groups[s], func(m planner.RuleMatch) string { return unitOf(m.Key, m.Path).String() })
		slices.SortFunc(units, compareNames)
		rules = append(rules, Rule{s.Rule, s.Verdict, s.Message, s.Broken, s.Undecided, s.approved, slices.Compact(units)})
	}
	return rules
}

// ruleWarnings returns what no step and no resource says of the rules. They are not escaped.
func ruleWarnings(rules []Rule) (warnings []string) {
	for _, r := range rules {
		head := HeadOf(r.Resources, maxNamed)
		resources := strings.Join(head.Items, ", ")
		if head.More > 0 {
			resources += " and " + count(head.More, "other")
		}
		switch {
		case r.Undecided:
			warnings = append(warnings, resources+": rule "+r.Name+" reads a value that is known only after apply, and is checked once that is there")
		case r.Then == planner.RuleWarns:
			warnings = append(warnings, resources+": rule "+r.Name+": "+cmp.Or(r.Message, "it matches"))
		}
	}
	return warnings
}

// RuleWarnings returns the warnings that the host's rules give of a plan. They are not escaped.
func RuleWarnings(plan *planner.Plan) []string {
	return ruleWarnings(filtered(rulesOf(plan), func(r Rule) bool { return !r.Undecided }))
}

// deniedFirst puts the resources that a rule denies before the others, so that they stay where a list is cut.
func deniedFirst(resources []Resource) {
	rank := func(r Resource) int {
		if r.Reason == planner.ReasonDenied {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(resources, func(a, b Resource) int { return rank(a) - rank(b) })
}
