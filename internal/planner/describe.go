package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// notReadable stands for a value that the API does not give back.
const notReadable = "(not readable)"

func (d *draft) steps() (steps []*Step) {
	for _, n := range d.nodes {
		if n.action != "" {
			steps = append(steps, n.sharedStep())
		}
	}
	return steps
}

// sharedStep is the one step that the plan and all of the node's operations point to.
func (n *node) sharedStep() *Step {
	if n.shown == nil {
		n.shown = n.step()
	}
	return n.shown
}

func (n *node) step() *Step {
	step := &Step{Action: n.action, Key: n.key, Path: n.path, Part: n.isPart(), Field: n.kind.PartOf, Reason: n.why, Summary: n.summary(), Drift: n.isDrift}
	switch {
	case n.object != nil:
		step.ID = n.object.ID
		step.Changes = n.changes(n.fields)
	case n.record != nil && n.isDrift:
		step.ID = n.record.ID
	}
	if n.action == Create {
		for _, f := range n.kind.Fields() {
			if value := f.Encode(n.spec); value != nil && !f.Parts && !f.Internal && (f.Name != "name" || value != n.key.Name) {
				step.Changes = append(step.Changes, Change{Field: f.Name, To: value})
			}
		}
	}
	if n.action == Update && n.object.Marker != nil {
		if old := n.object.Marker.Protect; old != n.marker.Protect {
			step.Changes = append(step.Changes, Change{"policy.protect", old, !old})
		}
		if old := n.object.Marker.OnDelete(); old != n.marker.OnDelete() {
			step.Changes = append(step.Changes, Change{"policy.onDelete", old, n.marker.OnDelete()})
		}
	}
	step.Losses = n.losses()
	return step
}

func (n *node) summary() string {
	if n.spec != nil {
		return summary(n.spec)
	}
	if n.object != nil {
		return summary(n.from.linked(n.key.Cloud, n.object))
	}
	if n.r != nil && n.kind.Ownership == resource.Virtual {
		return summary(n.r.Spec)
	}
	return ""
}

func (n *node) changes(fields []*resource.Field) (changes []Change) {
	if len(fields) == 0 {
		return nil
	}
	have := n.from.linked(n.key.Cloud, n.object)
	want := n.from.linked(n.key.Cloud, &resource.Object{Spec: n.merged})
	for _, f := range fields {
		change := Change{f.Name, f.Encode(have), f.Encode(want)}
		if f.WriteOnly && change.From == nil {
			change.From = notReadable
		}
		if f.Derived && n.unknown {
			change.To = "(known after apply)"
		}
		changes = append(changes, change)
	}
	return changes
}

func (d *draft) standings(held []*Step) []*Standing {
	type place struct {
		key resource.Key
		id  string
	}
	holds := make(map[place]*Step, len(held))
	for _, step := range held {
		holds[place{step.Key, step.ID}] = step
	}
	standings := make([]*Standing, 0, len(d.nodes))
	for _, n := range d.nodes {
		if n.r == nil && n.state == Ready {
			continue
		}
		s := n.describeStanding()
		id := ""
		if n.object != nil {
			id = n.object.ID
		}
		if step := holds[place{n.key, id}]; step != nil && n.action == "" && !n.isPart() && s.State != Held && s.State != Failed {
			s.State, s.Reason, s.Message = Held, ReasonApproval, step.Held
		}
		standings = append(standings, s)
	}
	return standings
}

func (n *node) describeStanding() *Standing {
	s := &Standing{
		Key: n.key, Path: n.path, Part: n.isPart(), Field: n.kind.PartOf,
		Virtual: n.kind.Ownership == resource.Virtual, Removed: n.r == nil, Borrowed: n.borrowed,
		State: n.state, Reason: n.reason, Message: n.message, Warning: n.warning, Object: n.object, Summary: n.summary(),
	}
	if n.action != "" {
		if f := n.failure(); f != nil && f.Class == resource.Waiting {
			s.State, s.Reason, s.Message = Waiting, ReasonRefused, f.Message
		}
	}
	if n.r != nil {
		s.Facts = n.r.Facts
	}
	for _, need := range n.needs {
		if !slices.Contains(s.Needs, need.key) {
			s.Needs = append(s.Needs, need.key)
		}
	}
	switch {
	case len(n.drifted) > 0:
		s.Drift = n.changes(n.drifted)
	case n.isDrift && n.r == nil:
		s.Drift = []Change{{"object", "present", "absent"}}
	case n.isDrift && n.object == nil:
		s.Drift = []Change{{"object", "absent", "present"}}
	case n.isDrift:
		s.Drift = []Change{{"marker", "absent", "present"}}
	}
	n.reportUnusual(s)
	return s
}
