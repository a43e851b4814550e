// Package rules reads the host's rules, and evaluates them on the steps of a plan. What follows from a ruling is the planner's
// to say. It assumes that the file is the operator's own, and that whoever can push has chosen all else that a rule reads.
package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Set is the rules of one file, in their order. Any number of goroutines may use it.
type Set []Rule

// Rule is one entry of the file.
type Rule struct {
	Name, Message string
	When          *expression.Expression
	Then          planner.Verdict
}

// ForPlanner returns the set as the planner's guards have it, which is nil if it is empty.
func (s Set) ForPlanner() planner.Rules {
	if len(s) == 0 {
		return nil
	}
	return s
}

// Judge implements planner.Rules.
func (s Set) Judge(subject *planner.Subject) (rulings []planner.Ruling) {
	variables := variablesOf(subject)
	for _, rule := range s {
		// Each evaluation has a budget of its own, so that no step's ruling rests on how many came before it.
		result, err := rule.When.Evaluate(variables, &resource.Budget{})
		matches, isBool := result.(bool)
		switch {
		case errors.Is(err, expression.ErrUnknown):
			rulings = append(rulings, planner.Ruling{Rule: rule.Name, Verdict: rule.Then, Message: rule.Message, Undecided: true})
		case err != nil:
			rulings = append(rulings, rule.broken(err))
		case !isBool:
			rulings = append(rulings, rule.broken(errors.New("its result is neither true nor false; end it with a comparison")))
		case matches:
			rulings = append(rulings, planner.Ruling{Rule: rule.Name, Verdict: rule.Then, Message: rule.Message})
		}
	}
	return rulings
}

// broken is the ruling of a rule that cannot be evaluated.
func (r Rule) broken(err error) planner.Ruling {
	why := err.Error()
	if fault, ok := errors.AsType[*expression.Error](err); ok {
		why = fault.Message
		if fault.Missing && !strings.Contains(why, "has(") {
			why += "; " + hasAdvice
		}
	}
	return planner.Ruling{Rule: r.Name, Verdict: planner.RuleDenies, Broken: true, Message: fmt.Sprintf("it cannot be evaluated: %s", why)}
}

const hasAdvice = "in the host's rules, test for it with has(), or test step.kind first"
