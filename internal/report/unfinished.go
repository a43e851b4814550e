package report

import (
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// DoneBetween is Done with the steps that lost something and did not finish, which it marks as Partly. A replacement whose
// create is refused is one: its old server is gone all the same. last is the plan that the pass ended with.
func DoneBetween(first, last *planner.Plan, done []*planner.Step) []Step {
	unfinished := unfinishedLosses(first, last, done)
	unfinishedUnits := map[resource.Key]bool{}
	for _, step := range unfinished {
		unfinishedUnits[unitOf(step.Key, step.Path)] = true
	}
	steps := Done(first, slices.Concat(done, unfinished))
	for i, step := range steps {
		if unfinishedUnits[resource.Key{Cloud: step.Cloud, Kind: step.Kind, Name: step.Name}] {
			steps[i].Partly = true
		}
	}
	return steps
}

// unfinishedLosses returns the steps of the first plan that are not done, but whose objects the last plan no longer found.
func unfinishedLosses(first, last *planner.Plan, done []*planner.Step) []*planner.Step {
	if last == first { // the pass wrote nothing, or was cut short before it could look again
		return nil
	}
	accountedFor := map[string]bool{}
	for _, step := range done {
		accountedFor[step.ID] = true
	}
	listed := map[resource.Key]bool{}
	for _, status := range last.Statuses {
		listed[status.Key] = status.Reason != planner.ReasonUnknown
		if status.Object != nil {
			accountedFor[status.Object.ID] = true
		}
	}
	var unfinished []*planner.Step
	for _, step := range slices.Concat(first.Steps, first.Later) {
		// An object that a failed listing hides is not known to be gone.
		known := len(last.Errors) == 0 || listed[step.Key]
		if len(step.Losses) > 0 && known && !accountedFor[step.ID] {
			begun := *step
			begun.Waits = ""
			unfinished = append(unfinished, &begun)
		}
	}
	return unfinished
}
