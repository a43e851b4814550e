package report

import (
	"cmp"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// joinDrained returns the steps with one update in place of the delete and the create of each part that is only taken out for a
// while, as a balancer's member is in a roll. It changes none of the steps that it is given.
func joinDrained(steps []*planner.Step) []*planner.Step {
	takenOut := map[resource.Key]*planner.Step{}
	for _, s := range steps {
		if !s.ComesBackAs.IsZero() {
			takenOut[s.ComesBackAs] = cmp.Or(takenOut[s.ComesBackAs], s)
		}
	}
	if len(takenOut) == 0 {
		return steps
	}
	joined := map[resource.Key]bool{}
	var out []*planner.Step
	for _, s := range steps {
		switch old := takenOut[s.Key]; {
		case old == nil || s.Action != planner.Create:
			out = append(out, s)
		case !joined[s.Key]:
			joined[s.Key] = true
			both := *s
			both.Action = planner.Update
			both.ID = old.ID
			both.Reason = old.Reason
			both.Changes = nil
			out = append(out, &both)
		}
	}
	return slices.DeleteFunc(out, func(s *planner.Step) bool { return s.Action == planner.Delete && joined[s.ComesBackAs] })
}

const memberKind = "BalancerMember"

// onlyMembers reports whether the steps change nothing but a balancer's members.
func onlyMembers(steps []*planner.Step) bool {
	return !slices.ContainsFunc(steps, func(s *planner.Step) bool { return s.Key.Kind != memberKind })
}
