package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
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
func rulesOf(matches []planner.RuleMatch) []Rule {
	type saying struct {
		planner.Ruling
		approved bool
	}
	order, groups := grouped(matches, func(m planner.RuleMatch) saying { return saying{m.Ruling, m.Approved} })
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
		resources := r.resourceList()
		switch {
		case r.Undecided:
			warnings = append(warnings, resources+": rule "+r.Name+" reads a value that is known only after apply, and is checked once that is there")
		case r.Then == planner.RuleWarns:
			warnings = append(warnings, resources+": rule "+r.Name+": "+cmp.Or(r.Message, "it matches"))
		}
	}
	return warnings
}

// resourceList names the first few of the rule's resources.
func (r Rule) resourceList() string {
	head := HeadOf(r.Resources, maxNamed)
	resources := strings.Join(head.Items, ", ")
	if head.More > 0 {
		resources += " and " + resource.Count(head.More, "other")
	}
	return resources
}

// approvedHoldsText says which rules' holds a plan lifts with no code, as that of destroy does.
func approvedHoldsText(plan *planner.Plan, colour bool) string {
	t := &text{colour: colour}
	for _, r := range rulesOf(plan.Rules) {
		if !r.Approved {
			continue
		}
		sentence := "Going on approves what rule " + r.Name + " holds (" + r.resourceList() + ")"
		if r.Message == "" {
			sentence += "."
		} else {
			sentence += ": " + r.Message
		}
		t.line(t.paint(magenta, Line(sentence)))
	}
	return t.String()
}

// NewRuleWarnings returns what rules warn of in a plan, but for what seen shows to have been said, and adds it there. They are not escaped.
func NewRuleWarnings(plan *planner.Plan, seen map[string]bool) []string {
	var fresh []planner.RuleMatch
	for _, m := range plan.Rules {
		key := m.Rule + " " + unitOf(m.Key, m.Path).String()
		if m.Verdict == planner.RuleWarns && !m.Undecided && !seen[key] {
			seen[key] = true
			fresh = append(fresh, m)
		}
	}
	return ruleWarnings(rulesOf(fresh))
}

// warnOfRules prints the warnings that no earlier plan of the pass had, as those about a value that is known only now.
func (p *Progress) warnOfRules(plan *planner.Plan) {
	first := p.warned == nil
	if first {
		p.warned = map[string]bool{}
	}
	t := &text{colour: p.colour}
	for _, warning := range NewRuleWarnings(plan, p.warned) {
		t.notes(nil, []string{warning})
	}
	if !first && t.Len() > 0 {
		p.print(t)
	}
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
