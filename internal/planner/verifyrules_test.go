package planner

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// lampRule gives a ruling on every step of a lamp.
type lampRule Ruling

func (r lampRule) Judge(s *Subject) []Ruling {
	if s.Key.Kind != "Lamp" {
		return nil
	}
	return []Ruling{Ruling(r)}
}

func TestVerifyAsksTheRulesAgain(t *testing.T) {
	for want, spoil := range map[string]func(*Input, *Plan){
		"which rule r denies":                       func(in *Input, _ *Plan) { in.Guards.Rules = lampRule{Rule: "r", Verdict: RuleDenies} },
		"without the approval that rule r asks for": func(in *Input, _ *Plan) { in.Guards.Codes = nil },
		"without the approval that rule s asks for": func(in *Input, _ *Plan) { in.Guards.Rules = lampRule{Rule: "s", Verdict: RuleHolds} },
		"although the rules were not asked":         func(_ *Input, plan *Plan) { plan.Ops[1].subjects = nil },
	} {
		input := change(nil, estate{"hall": &room{1}, "lamp": &lamp{Room: in("hall")}})
		input.Guards.Rules = lampRule{Rule: "r", Verdict: RuleHolds}
		input.Guards.Codes = []string{Compute(input).Approval}
		plan := Compute(input)
		require.Len(t, plan.Ops, 2)
		require.NoError(t, Verify(input, plan))

		spoil(&input, plan)
		require.ErrorContains(t, Verify(input, plan), "create Lamp/lamp, "+want)
	}
}
