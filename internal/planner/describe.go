package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// notReadable stands for a value that the API does not give back.
const notReadable = "(not readable)"

// display returns the state and the reason that people and programs see for a cause.
func (c cause) display() (State, string) {
	shown := [...]struct {
		state  State
		reason string
	}{
		none:           {Ready, ""},
		pending:        {Waiting, ReasonPending},
		drifted:        {Drifted, ReasonDrift},
		busy:           {Waiting, ReasonBusy},
		notReady:       {Waiting, ReasonNotReady},
		inError:        {Failed, ReasonError},
		dependency:     {Waiting, ReasonDependency},
		notFound:       {Waiting, ReasonNotFound},
		notOffered:     {Failed, ReasonNotFound},
		unknownListing: {Waiting, ReasonUnknown},
		invalid:        {Failed, ReasonInvalid},
		inUse:          {Waiting, ReasonInUse},
		overQuota:      {Waiting, ReasonQuota},
		rolling:        {Waiting, ReasonRolling},
		refused:        {Failed, ReasonRefused},
		needsApproval:  {Held, ReasonApproval},
		protected:      {Held, ReasonProtected},
		paused:         {Paused, ReasonPaused},
		denied:         {Failed, ReasonDenied},
	}[c]
	return shown.state, shown.reason
}

func (s status) message() string {
	if s.waitsFor.IsZero() {
		return s.detail
	}
	return strings.TrimSuffix(fmt.Sprintf("waits for %s: %s", s.waitsFor, s.detail), ": ")
}

// stepsAndOps returns the draft's steps, and its operations with each pointing to its step.
func (d *draft) stepsAndOps() (steps []*Step, ops []*Op) {
	for _, n := range d.nodes {
		if n.action == "" {
			continue
		}
		step := n.step()
		steps = append(steps, step)
		for _, op := range []*Op{d.graph.writes[n], d.graph.deletes[n], d.graph.interims[n]} {
			if op != nil {
				op.Step = step
			}
		}
	}
	return steps, d.graph.ops
}

func (n *node) step() *Step {
	step := &Step{Action: n.shownAction(), Key: n.key, Path: n.path, Part: n.isPart(), Field: n.kind.PartOf, Reason: n.why, Summary: n.summary(), Drift: n.isDrift}
	step.Repair = n.repairs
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
			step.Changes = append(step.Changes, Change{Field: "policy.protect", From: old, To: !old})
		}
		if old := n.object.Marker.ShownOnDelete(); old != n.marker.ShownOnDelete() {
			step.Changes = append(step.Changes, Change{Field: "policy.onDelete", From: old, To: n.marker.ShownOnDelete()})
		}
	}
	step.Changes = append(n.withPicks(step.Changes), n.lostAdditions()...)
	step.Losses = n.losses()
	step.KeptName = n.keptName()
	step.PutsBack = n.restores != nil
	step.Reason = cmp.Or(n.whyDrained(), step.Reason)
	if same := n.comesBackAs(); same != nil {
		step.ComesBackAs = same.key
	}
	return step
}

// keptName returns the object's name if the step renames its resource and that name cannot follow.
func (n *node) keptName() string {
	if n.action != Update || n.object.Marker == nil || n.object.Marker.Key.Name == n.key.Name || n.object.Name == n.key.Name {
		return ""
	}
	if !hasFixedName(n.kind) || n.kind.Field("name").Stated(n.r.Spec) {
		return ""
	}
	return n.object.Name
}

func (n *node) summary() string {
	if n.spec != nil {
		return resource.Readable(n.kind.Summary(n.spec))
	}
	if n.object != nil {
		return n.kind.Summary(n.draft.planner.linked(n.key.Cloud, n.object))
	}
	if n.r != nil && n.kind.Ownership == resource.Virtual {
		return n.kind.Summary(n.r.Spec)
	}
	return ""
}

func (n *node) changes(fields []*resource.Field) (changes []Change) {
	if len(fields) == 0 {
		return nil
	}
	have := n.draft.planner.linked(n.key.Cloud, n.object)
	want := n.draft.planner.linked(n.key.Cloud, &resource.Object{Spec: n.merged})
	for _, f := range fields {
		change := Change{Field: f.Name, From: f.Encode(have), To: f.Encode(want)}
		if !slices.Contains(n.drifted, f) {
			change.Inputs = n.changedInputs(f)
		}
		if f.WriteOnly && change.From == nil {
			change.From = notReadable
		}
		if f.Derived && n.isUnknown(f) {
			change.To = resource.KnownAfterApply
		}
		changes = append(changes, change)
	}
	return changes
}

func (d *draft) statuses(held []*Step) []*ResourceStatus {
	type place struct {
		key resource.Key
		id  string
	}
	holds := make(map[place]*Step, len(held))
	for _, step := range held {
		holds[place{step.Key, step.ID}] = step
	}
	makesRoom := d.makesRoom()
	statuses := make([]*ResourceStatus, 0, len(d.nodes))
	for _, n := range d.nodes {
		if n.r == nil && n.cause == none || n.comesBackAs() != nil && n.failure() == nil {
			continue
		}
		s := n.describeStatus()
		s.RoomComes = n.cause == overQuota && makesRoom(n.short)
		id := ""
		if n.object != nil {
			id = n.object.ID
		}
		if step := holds[place{n.key, id}]; step != nil && n.action == "" && !n.isPart() && s.State != Held && s.State != Failed {
			s.State, s.Reason, s.Message = Held, ReasonApproval, step.Held
		}
		if n.r == nil && n.action == "" && n.waitsFor.Kind == resource.ProjectKind && isPrincipal(n.kind) {
			s.Message += "; until then, the roles that it has there can still be used to log in"
		}
		statuses = append(statuses, s)
	}
	return statuses
}

// isPrincipal reports whether a kind's objects are given roles, as users and groups are. Those are the entries of a directory
// that lose something when they are replaced.
func isPrincipal(kind *resource.Kind) bool {
	return kind.CloudWide && kind.ListedWithin != "" && kind.Loss.Any()
}

func (n *node) describeStatus() *ResourceStatus {
	s := &ResourceStatus{
		Key: n.key, Path: n.path, Part: n.isPart(), Field: n.kind.PartOf,
		Virtual: n.kind.Ownership == resource.Virtual, Removed: n.r == nil, Borrowed: n.borrowed,
		Message: n.message(), Warning: n.warning, Object: n.object, Summary: n.summary(), Names: n.referredNames(), Temporary: n.marker.Temporary,
	}
	_, s.Reason = n.cause.display()
	s.State, _ = n.rootCause().display()
	s.Message = cmp.Or(n.whyDrained(), s.Message) + n.remedy()
	s.Ignored = n.ignoredFields()
	if n.action != "" {
		if f := n.failure(); f != nil && f.Class == resource.Waiting {
			s.State, s.Reason, s.Message = Waiting, ReasonRefused, f.Message
		}
	}
	// What was rebuilt on an object that was put back may need approval again. That must not hide the refusal.
	if n.pinned && n.cause != refused && n.remake && n.undone() {
		if f := n.record.Failure; f != nil && f.Attempt == n.createAttempt() {
			s.State, s.Reason, s.Message = Failed, ReasonRefused, resource.Clause(f.Message)+"; "+n.undoOutcome()
		}
	}
	if n.r != nil {
		s.Outputs = n.r.Outputs
	}
	if s.Virtual && s.Temporary {
		s.Summary += "; all of it is deleted when the roll is done"
	}
	if s.Warning == "" && n.spec != nil {
		s.Warning = n.kind.Warning(n.spec)
	}
	for _, need := range slices.Concat(n.needs, n.sources) {
		s.Needs = append(s.Needs, need.key)
	}
	s.Needs = resource.WithoutRepeats(s.Needs)
	switch {
	case len(n.drifted) > 0:
		s.Drift = n.changes(n.drifted)
	case n.isDrift && n.r == nil:
		s.Drift = []Change{{Field: "object", From: "present", To: "absent"}}
	case n.isDrift && n.object == nil:
		s.Drift = []Change{{Field: "object", From: "absent", To: "present"}}
	case n.isDrift:
		s.Drift = []Change{{Field: "marker", From: "absent", To: "present"}}
	}
	n.reportUnusual(s)
	return s
}

// remedy ends the message of an object that is in a state which it does not leave by itself.
func (n *node) remedy() string {
	if n.cause != notReady || n.r == nil || n.object == nil || n.borrowed {
		return ""
	}
	remedy := n.health().Remedy
	if remedy.Advice == "" || slices.Contains(n.r.Policy.IgnoreFields, remedy.Field) {
		return ""
	}
	return "; " + remedy.Advice
}

// asSeenFromOutside is the node's status in the message of another that needs it, where "it" would mean that other.
func (n *node) asSeenFromOutside() status {
	why := n.status
	if !why.waitsFor.IsZero() || !strings.HasPrefix(why.detail, "it ") {
		return why
	}
	why.waitsFor = n.key
	if own := n.draft.planner.whole.bySlot[n.slot]; own != nil && own.action != "" {
		why.detail = "" // its own step says that
	}
	return why
}

// describe names an object in a message.
func (p *planner) describe(cloud string, o *resource.Object) string {
	if owner := p.owners[o]; owner != nil {
		return owner.key.String()
	}
	if kind := p.kinds[o.Kind]; kind.Ownership == resource.Part {
		if parents := p.parentsOf(cloud, o); len(parents) > 0 && parents[0].object != nil {
			return fmt.Sprintf("%s (%s)", p.describe(cloud, parents[0].object), kind.Summary(p.linked(cloud, o)))
		}
	}
	if o.Purpose.Name != "" {
		return fmt.Sprintf("%s (%s %s)", o.Purpose.Name, resource.Lower(o.Kind), o.ID)
	}
	if o.Name == "" {
		return resource.Lower(o.Kind) + " " + o.ID
	}
	return fmt.Sprintf("%s %q (%s)", resource.Lower(o.Kind), o.Name, o.ID)
}

// describeTaken says which object has what a step claims and, if nobody can make it let go, what to do.
func (p *planner) describeTaken(cloud string, holder *resource.Object, claim resource.Link) string {
	message := "what it needs is taken by " + p.describe(cloud, holder)
	// The key of a renamed manifest no longer shows which name its object holds.
	owner := p.owners[holder]
	if owner != nil && owner.r != nil && claim.Name == "name" && hasFixedName(owner.kind) && owner.key.Name != holder.Name {
		message += fmt.Sprintf(", whose name in OpenStack is %q and cannot change", holder.Name)
	}
	if holder.Purpose.Advice != "" {
		message += "; " + holder.Purpose.Advice
	}
	return message
}

func hasFixedName(kind *resource.Kind) bool {
	f := kind.Field("name")
	return f != nil && f.Fixed
}

// describeUser is describe for what stands in the way of a delete. Where a part's summary begins with the kind and the name of a
// parent that is not ours, it does not repeat them.
func (p *planner) describeUser(cloud string, o *resource.Object) string {
	if kind := p.kinds[o.Kind]; kind.Ownership == resource.Part && p.owners[o] == nil {
		if parents := p.parentsOf(cloud, o); len(parents) > 0 && parents[0].object != nil && p.owners[parents[0].object] == nil {
			parent := parents[0].object
			if more, repeats := strings.CutPrefix(kind.Summary(p.linked(cloud, o)), resource.Lower(parent.Kind)+" "+parent.Name+" "); repeats {
				return p.describe(cloud, parent) + " " + more
			}
		}
	}
	return p.describe(cloud, o)
}

func (p *planner) describeAll(cloud string, objects []*resource.Object) string {
	const most = 5
	var names []string
	for _, o := range objects[:min(len(objects), most)] {
		names = append(names, p.describeUser(cloud, o))
	}
	if len(objects) > most {
		names = append(names, fmt.Sprintf("%d more", len(objects)-most))
	}
	return strings.Join(names, ", ")
}
