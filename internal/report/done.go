package report

import (
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Done folds the steps that a pass carried out. first is the plan that it began with, which knows what was there before, and last
// the one that it ended with. Steps that lost something and did not finish are among them, marked as Partly. A replacement whose
// create is refused is one: its old server is gone all the same.
func Done(first, last *planner.Plan, done []*planner.Step) []Step {
	var history History
	history.Add(first, done, done)
	return history.Take(last)
}

// foldDone folds finished and unfinished steps. before is how things stood before them.
func foldDone(before []*planner.ResourceStatus, done, unfinished []*planner.Step) []Step {
	unfinishedUnits := map[resource.Key]bool{}
	for _, step := range unfinished {
		unfinishedUnits[unitOf(step.Key, step.Path)] = true
	}
	done = slices.Concat(done, unfinished)
	if len(done) == 0 {
		return nil
	}
	// The order in which steps ended is chance. That of the plan reads better, and those of later rounds follow it.
	places := make(map[resource.Key]int, len(before))
	for i, s := range before {
		places[s.Key] = i - len(before)
	}
	slices.SortStableFunc(done, func(a, b *planner.Step) int { return places[a.Key] - places[b.Key] })
	all := foldStatuses(before)
	// One pass can both make and delete the temporary machine of a roll. Those are two steps.
	endsSurge := func(s *planner.Step) bool { return s.Reason == planner.RollIsOver && !s.Part }
	others := slices.DeleteFunc(slices.Clone(done), endsSurge)
	steps := slices.Concat(foldSteps(others, all), foldSteps(filtered(done, endsSurge), all))
	for i, step := range steps {
		if unfinishedUnits[resource.Key{Cloud: step.Cloud, Kind: step.Kind, Name: step.Name}] {
			steps[i].Partly = true
		}
	}
	return steps
}

// Tally says what was done and what that lost, as in "3 created, 1 deleted. That deleted 1 volume, 5 GiB". It is empty if
// nothing was done.
func Tally(done []Step) string {
	counts, lost := CountsAndLoss(done)
	if lost == "" {
		return counts
	}
	return counts + ". That " + lost
}

// CountsAndLoss returns the two parts of a Tally, such as "1 deleted" and "destroyed 1 server". The second is empty if nothing was lost.
func CountsAndLoss(done []Step) (counts, lost string) { return tally(done, true), Line(lostIn(done)) }

// isUndone reports whether a unit's steps take back a refused change, and make no other change to a whole object.
func isUndone(steps []*planner.Step) bool {
	undoes := func(s *planner.Step) bool { return s.PutsBack || s.Reason == planner.NeverComplete }
	lasts := func(s *planner.Step) bool { return !s.Part && !undoes(s) && len(s.Changes)+len(s.Losses) > 0 }
	return slices.ContainsFunc(steps, undoes) && !slices.ContainsFunc(steps, lasts)
}
