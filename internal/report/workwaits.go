package report

import (
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// nextRound takes the place of a reason to wait that the round has done away with. Only the next plan knows if there is another.
const nextRound = "waits for the next round of this pass"

// finished returns the resources that the round has made ready, as Kind/name. statuses are those of now.
func (w *Work) finished(statuses []*planner.ResourceStatus) map[string]bool {
	wasReady := make(map[resource.Key]bool, len(w.plan.Statuses))
	for _, was := range w.plan.Statuses {
		wasReady[was.Key] = wasReady[was.Key] || was.State == planner.Ready
	}
	found := map[string]bool{}
	for _, step := range w.plan.Steps {
		if step.Action == planner.Delete && w.isDone(step) {
			found[step.Key.String()] = true
		}
	}
	for _, now := range statuses {
		if now.State == planner.Ready && !wasReady[now.Key] {
			found[now.Key.String()] = true
		}
	}
	return found
}

// dropEndedWaits rewords, in a copy of the round's plan, each reason to wait that rests on work which is done by now.
func (w *Work) dropEndedWaits(now *planner.Plan) {
	finished := w.finished(now.Statuses)
	if len(finished) == 0 {
		return
	}
	units := make(map[resource.Key]resource.Key, len(now.Statuses))
	advanced, unready := map[resource.Key]bool{}, map[resource.Key]bool{}
	for _, s := range now.Statuses {
		unit := unitOf(s.Key, s.Path)
		units[s.Key] = unit
		advanced[unit] = advanced[unit] || finished[s.Key.String()]
		unready[unit] = unready[unit] || s.State != planner.Ready
	}
	ended := map[resource.Key]bool{}
	for _, s := range now.Statuses {
		if s.State != planner.Waiting || s.Reason != planner.ReasonRolling && s.Reason != planner.ReasonDependency {
			continue
		}
		named := slices.ContainsFunc(strings.Fields(s.Message), func(word string) bool { return finished[strings.TrimRight(word, ":;,")] })
		served := slices.ContainsFunc(s.Needs, func(need resource.Key) bool { return advanced[units[need]] }) &&
			!slices.ContainsFunc(s.Needs, func(need resource.Key) bool { return unready[units[need]] })
		if named || served && s.Reason == planner.ReasonDependency {
			s.Message = nextRound
			ended[s.Key] = true
		}
	}
	now.Later = mapped(now.Later, func(step *planner.Step) *planner.Step {
		if ended[step.Key] {
			step = new(*step)
			step.Waits = nextRound
		}
		return step
	})
}

// SetOutputsUnderWay gives the status of a pass that has not ended its outputs, which are as old as the round's plan. One whose
// reason to wait has ended since says what its resource says.
func (s *Status) SetOutputsUnderWay(outputs []Output) {
	ended := map[string]bool{}
	for _, r := range s.Resources {
		if r.Kind == outputKind && r.Message == nextRound {
			ended[r.Name] = true
		}
	}
	s.Outputs = slices.Clone(outputs)
	for i, o := range s.Outputs {
		if ended[o.Name] && o.Waits != "" {
			s.Outputs[i].Waits = nextRound
		}
	}
}
