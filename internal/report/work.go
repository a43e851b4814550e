package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Work follows a pass that is under way: the plan of its current round, and the operations of that plan that have begun or ended.
// One round can take long, as when it makes a hundred servers, and a status made from its plan alone would stand still meanwhile.
// Work is not safe for concurrent use, and its zero value is ready.
type Work struct {
	// stepped says that some round had a step, and changed holds the manifest of each unit of which a step was done.
	stepped bool
	changed map[resource.Key]resource.Key
	steps   int

	// The rest is of the current round. remaining counts the operations that each step still needs.
	plan      *planner.Plan
	remaining map[*planner.Step]int
	// carriers holds, for each step that has no operation, the one that brings it about, as a server's create attaches its ports.
	carriers map[*planner.Step]*planner.Step
	// made holds the objects that writes have left, and refusals why steps have failed for good.
	made     map[*planner.Step]*resource.Object
	refusals map[*planner.Step]string
	// awaited holds the objects that OpenStack has finished with while the round only waited for them.
	awaited map[resource.Key]*resource.Object
	// gone holds the IDs of the objects whose deletion has begun.
	gone map[string]bool
	// names holds, by ID, the names of what writes have left and of what they referred to.
	names map[string]string
}

// Planned begins a round.
func (w *Work) Planned(plan *planner.Plan) {
	w.plan = plan
	w.stepped = w.stepped || len(plan.Steps) > 0
	w.remaining = map[*planner.Step]int{}
	w.made = map[*planner.Step]*resource.Object{}
	w.refusals = map[*planner.Step]string{}
	w.awaited = map[resource.Key]*resource.Object{}
	w.gone = map[string]bool{}
	w.names = map[string]string{}
	if w.changed == nil {
		w.changed = map[resource.Key]resource.Key{}
	}
	for _, op := range plan.Ops {
		if op.Step != nil {
			w.remaining[op.Step]++
		}
	}
	w.findCarriers()
}

// findCarriers takes the step of the nearest resource that a part belongs to, or else that of its machine's server.
func (w *Work) findCarriers() {
	w.carriers = map[*planner.Step]*planner.Step{}
	operated := map[resource.Key]*planner.Step{}
	for _, step := range w.plan.Steps {
		if w.remaining[step] > 0 {
			operated[step.Key] = step
		}
	}
	for _, step := range w.plan.Steps {
		if w.remaining[step] > 0 {
			continue
		}
		carrier := operated[primaryOf(unitOf(step.Key, step.Path))]
		for _, above := range step.Path {
			carrier = cmp.Or(operated[above], carrier)
		}
		w.carriers[step] = carrier
	}
}

// Started notes that an operation has begun. An object may go at any instant from then on, so its ID is no longer shown.
func (w *Work) Started(op *planner.Op) { w.setGone(op, true) }

// Failed notes that an operation has ended with an error.
func (w *Work) Failed(op *planner.Op, err error) {
	if resource.ClassOf(err) != resource.Terminal || op.Step == nil {
		return
	}
	w.setGone(op, false)
	w.refusals[op.Step] = err.Error()
}

func (w *Work) setGone(op *planner.Op, gone bool) {
	if op.Verb != planner.OpDelete || op.Object == nil || op.Step == nil {
		return
	}
	w.gone[op.Object.ID] = gone
	for _, loss := range op.Step.Losses {
		w.gone[loss.ID] = gone
	}
}

// Done notes that an operation has succeeded. object is what it has left, or nil.
func (w *Work) Done(op *planner.Op, object *resource.Object) {
	if op.Verb == planner.OpWait && object != nil {
		w.awaited[op.Key] = object
		w.steps++
	}
	step := op.Step
	if step == nil {
		return
	}
	if object != nil {
		w.made[step] = object
		w.learnNames(op, object)
	}
	w.remaining[step]--
	if w.remaining[step] == 0 {
		w.steps++
		w.changed[unitOf(step.Key, step.Path)] = resource.Origin(step.Key, step.Path)
	}
}

// StepsDone counts the steps that the pass has finished, those of parts included, and the waits that have ended well.
func (w *Work) StepsDone() int { return w.steps }

// Copy returns one that later events do not change.
func (w *Work) Copy() *Work {
	c := *w
	c.changed = maps.Clone(w.changed)
	c.remaining = maps.Clone(w.remaining)
	c.made = maps.Clone(w.made)
	c.refusals = maps.Clone(w.refusals)
	c.awaited = maps.Clone(w.awaited)
	c.gone = maps.Clone(w.gone)
	c.names = maps.Clone(w.names)
	return &c
}

// Plan returns the round's plan as it stands now, for reports alone: without the steps that are done and the objects that have gone.
func (w *Work) Plan() *planner.Plan {
	now := *w.plan
	now.Steps = nil
	type place struct {
		key     resource.Key
		removed bool
	}
	byPlace := make(map[place]*planner.Step, len(w.plan.Steps))
	for _, step := range w.plan.Steps {
		byPlace[place{step.Key, step.Action == planner.Delete || step.Action == planner.Release}] = step
		if !w.isDone(step) {
			now.Steps = append(now.Steps, w.withoutGone(step))
		}
	}
	now.Statuses = make([]*planner.ResourceStatus, 0, len(w.plan.Statuses))
	for _, was := range w.plan.Statuses {
		step := byPlace[place{was.Key, was.Removed}]
		if !was.Removed || !w.isDone(step) {
			now.Statuses = append(now.Statuses, w.statusNow(was, step))
		}
	}
	w.dropEndedWaits(&now)
	return &now
}

func (w *Work) isDone(step *planner.Step) bool {
	left, begun := w.remaining[cmp.Or(w.carriers[step], step)]
	return begun && left == 0
}

func (w *Work) withoutGone(step *planner.Step) *planner.Step {
	if !w.gone[step.ID] {
		return step
	}
	rest := *step
	rest.ID = ""
	rest.Losses = nil
	return &rest
}

// statusNow brings a resource's status up to date. step is nil if it has none.
func (w *Work) statusNow(was *planner.ResourceStatus, step *planner.Step) *planner.ResourceStatus {
	now := *was
	switch o := was.Object; {
	case w.made[step] != nil:
		now.Object = w.made[step]
		now.Names = w.namesOf(now.Object, was)
	case o != nil && w.gone[o.ID]:
		now.Object = nil
		now.Names = nil
	case o != nil:
		now.Object = w.withoutGoneFacts(o)
	}
	switch {
	case w.isDone(step):
		now.State, now.Reason, now.Message, now.Drift = planner.Ready, "", "", nil
		now.NotRepaired = ""
	case step == nil && was.Reason == planner.ReasonBusy && w.awaited[was.Key] != nil:
		now.State, now.Reason, now.Message, now.Object = planner.Ready, "", "", w.awaited[was.Key]
	case w.refusals[step] != "":
		now.State, now.Reason, now.Message = planner.Failed, planner.ReasonRefused, w.refusals[step]
	}
	return &now
}

// withoutGoneFacts leaves out what names an object that has gone, as a port's facts name its server.
func (w *Work) withoutGoneFacts(o *resource.Object) *resource.Object {
	rest := o
	for name, value := range o.Outputs {
		if id, _ := value.(string); id == "" || !w.gone[id] {
			continue
		}
		if rest == o {
			rest = new(*o)
			rest.Outputs = maps.Clone(o.Outputs)
		}
		delete(rest.Outputs, name)
	}
	return rest
}

// amend corrects what only holds once a pass has ended. Until then the whole is not synced, and nobody is needed for what waits
// for the pass itself.
func (w *Work) amend(s *Status) {
	s.underWay = true
	if s.State == Synced && (w.stepped || s.Revision.Applied != s.Revision.Attempted) {
		s.State = Progressing
	}
	passing := []string{planner.ReasonPending, planner.ReasonRolling, planner.ReasonBusy, planner.ReasonDependency}
	for i, r := range s.Resources {
		if w.stepped && r.State == planner.Waiting && slices.Contains(passing, r.Reason) {
			s.Resources[i].Stuck = false
		}
	}
}
