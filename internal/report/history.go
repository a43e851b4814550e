package report

import (
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// History gathers steps until they are reported. It follows a step that one pass leaves unfinished through the passes after it,
// whose plans show only what is left of it: a create in place of a replacement, or no step at all. The zero value is empty.
type History struct {
	batches []batch
	// open holds copies of the steps that may have begun, and are not known to have finished. One whose losses have been
	// reported no longer has them.
	open []*planner.Step
}

// batch is finished steps that are folded together, with how things stood before them.
type batch struct {
	statuses []*planner.ResourceStatus
	done     []*planner.Step
}

// Add notes the work of a pass that began with the plan first. tried holds the steps that it worked on, in order, and done those
// of them that it finished.
func (h *History) Add(first *planner.Plan, tried, done []*planner.Step) {
	isDone := map[*planner.Step]bool{}
	for _, step := range done {
		isDone[step] = true
	}
	// OpenStack deletes some objects along with others, before their own steps begin.
	for _, step := range slices.Concat(first.Steps, first.Later) {
		if len(step.Losses) > 0 && removes(step) && !isDone[step] {
			h.keepOpen(h.resume(step, first))
		}
	}
	var finished []*planner.Step
	for _, step := range tried {
		if whole := h.resume(step, first); isDone[step] {
			finished = append(finished, whole)
		} else {
			h.keepOpen(whole)
		}
	}
	h.addBatch(first.Statuses, finished)
}

func removes(step *planner.Step) bool {
	return step.Action == planner.Delete || step.Action == planner.Replace
}

func (h *History) keepOpen(step *planner.Step) {
	begun := *step
	begun.Waits = ""
	h.open = append(h.open, &begun)
}

// resume closes the open steps that a later step finishes or overtakes, and returns the step to report for it.
func (h *History) resume(step *planner.Step, plan *planner.Plan) *planner.Step {
	whole := step
	h.open = slices.DeleteFunc(h.open, func(open *planner.Step) bool {
		sameObject := open.ID != "" && open.ID == step.ID && open.Key.Kind == step.Key.Kind && open.Key.Cloud == step.Key.Cloud
		switch {
		case !sameObject && open.Key != step.Key:
			return false
		case open.Action == planner.Replace && step.Action == planner.Create && !step.PutsBack,
			open.Action == planner.Replace && step.Action == planner.Delete && sameObject && isWanted(open.Key, plan),
			open.Action == planner.Update && step.Action == planner.Update && len(step.Changes) == 0:
			whole = open
			return true
		case sameObject && removes(open):
			return step.Action != planner.Create
		case open.Action == step.Action && (sameObject || step.Action == planner.Create):
			return true
		}
		return removes(step) && len(open.Losses) == 0
	})
	return whole
}

func isWanted(key resource.Key, plan *planner.Plan) bool {
	return slices.ContainsFunc(plan.Statuses, func(s *planner.ResourceStatus) bool { return s.Key == key && !s.Removed })
}

// addBatch joins a pass's steps to those before, unless it has changed a resource again.
func (h *History) addBatch(statuses []*planner.ResourceStatus, done []*planner.Step) {
	if len(h.batches) == 0 || h.batches[len(h.batches)-1].isRepeatedBy(done) {
		h.batches = append(h.batches, batch{})
	}
	b := &h.batches[len(h.batches)-1]
	known := map[resource.Key]bool{}
	for _, s := range b.statuses {
		known[s.Key] = true
	}
	b.statuses = append(b.statuses, filtered(statuses, func(s *planner.ResourceStatus) bool { return !known[s.Key] })...)
	b.done = append(b.done, done...)
}

func (b batch) isRepeatedBy(later []*planner.Step) bool {
	changed := map[resource.Key]bool{}
	for _, step := range b.done {
		changed[step.Key] = !step.Part
	}
	return slices.ContainsFunc(later, func(step *planner.Step) bool { return changed[step.Key] })
}

// Take returns the steps that have not been reported yet. last is a plan that was made after them, or nil if there is none.
// A step that has lost something and is not finished is returned as Partly. Once it finishes, it is returned again without that loss.
func (h *History) Take(last *planner.Plan) (steps []Step) {
	var finished, partly []*planner.Step
	if last != nil && len(h.open) > 0 {
		finished, partly = h.settle(last)
		h.addBatch(last.Statuses, nil)
	}
	for i, b := range h.batches {
		if i < len(h.batches)-1 {
			steps = append(steps, foldDone(b.statuses, b.done, nil)...)
		} else {
			steps = append(steps, foldDone(b.statuses, slices.Concat(finished, b.done), partly)...)
		}
	}
	h.batches = nil
	return steps
}

// settle returns the open steps that a plan shows to have finished, and those that have only lost something so far.
// It forgets the ones that came to nothing.
func (h *History) settle(last *planner.Plan) (finished, partly []*planner.Step) {
	listed := map[resource.Key]bool{}
	wanted := map[resource.Key]*planner.ResourceStatus{}
	objects := map[string]*resource.Object{}
	for _, s := range last.Statuses {
		listed[s.Key] = s.Reason != planner.ReasonUnknown
		if !s.Removed {
			wanted[s.Key] = s
		}
		if s.Object != nil {
			objects[s.Object.ID] = s.Object
		}
	}
	h.open = slices.DeleteFunc(h.open, func(step *planner.Step) (closed bool) {
		old, now := objects[step.ID], wanted[step.Key]
		goesOn := now != nil && now.State != planner.Failed
		switch {
		case len(last.Errors) > 0 && !listed[step.Key]: // an object that a failed listing hides is not known to be gone
			return false
		case removes(step) && old != nil:
			hasSuccessor := goesOn && now.Object != nil && now.Object.ID != old.ID
			return old.State != resource.Busy && !hasSuccessor
		case step.Action == planner.Delete, step.Action == planner.Release && old == nil,
			goesOn && now.Object != nil && (now.State == planner.Ready || now.State == planner.Drifted):
			finished = append(finished, step)
			return true
		case len(step.Losses) > 0:
			partly = append(partly, new(*step))
			step.Losses = nil
		}
		return !goesOn
	})
	return finished, partly
}
