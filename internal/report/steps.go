package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// Step is what a plan does to one manifest or machine, or, in Parts, to one of its parts.
type Step struct {
	Action  planner.Action `json:"action"`
	Kind    string         `json:"kind"`
	Name    string         `json:"name"`
	Cloud   string         `json:"cloud,omitempty"`
	ID      string         `json:"id,omitempty"`
	Summary string         `json:"summary,omitempty"`
	Reason  string         `json:"reason"`
	// Changes include those of the parts.
	Changes []Change `json:"changes"`
	// Losses are what the step destroys for good, and include those of the parts.
	Losses []Loss `json:"losses,omitempty"`
	// Drift says that the step only undoes what was done outside Git.
	Drift bool `json:"drift,omitempty"`
	// Repair says that the step replaces an unhealthy machine of a group, or finishes that.
	Repair bool `json:"repair,omitempty"`
	// Held says why it waits for a person, and Waits what else it waits for. Partly says that only some of it goes ahead.
	Held      string `json:"held,omitempty"`
	Waits     string `json:"waits,omitempty"`
	Partly    bool   `json:"partly,omitempty"`
	Protected bool   `json:"protected,omitempty"`
	// Undone says that OpenStack refused a change halfway, and that the step brings back what was there before.
	Undone bool `json:"undone,omitempty"`
	// Field is set for a part that is an entry of its parent's field, as a rule is.
	Field string `json:"field,omitempty"`
	// Under names that parent, if it is itself a part, as a cluster's security group is.
	Under string `json:"under,omitempty"`
	Parts []Step `json:"parts,omitempty"`
}

// Change is a field's. Part names the part that it is in, or that comes or goes.
type Change struct {
	Field string `json:"field"`
	From  any    `json:"from"`
	To    any    `json:"to"`
	Part  string `json:"part,omitempty"`
	// Inputs names the values of other resources that the change follows.
	Inputs []string `json:"inputs,omitempty"`
	// Note says what the change means, where its values would not.
	Note string `json:"note,omitempty"`
}

// Key is the step's resource, as Kind/name.
func (s Step) Key() string { return s.Kind + "/" + s.Name }

func (s Step) label() string {
	return label(resource.Key{Kind: s.Kind, Name: s.Name}, s.Field != "", s.Summary)
}

// isHeldWithoutServer reports whether all that can be made of a new machine is held, and its server is not among that.
func (s Step) isHeldWithoutServer() bool {
	hasServer := slices.ContainsFunc(s.Changes, func(c Change) bool { return c.Part == "" })
	someGoAhead := slices.ContainsFunc(s.Parts, func(part Step) bool { return part.Held == "" })
	return s.Held != "" && s.Partly && s.Action == planner.Create && s.Kind == machineKind && !hasServer && !someGoAhead
}

// danger ranks a step by the worst thing that it does.
func (s Step) danger() int {
	rising := []planner.Action{planner.Create, planner.Adopt, planner.Update, planner.Release, planner.Delete, planner.Rebuild, planner.Replace}
	rank := slices.Index(rising, s.Action)
	for _, part := range s.Parts {
		if part.Field == "" && (part.Action == planner.Delete || part.Action == planner.Replace) {
			rank = max(rank, part.danger())
		}
	}
	return rank
}

// stepsOf folds all steps of a plan. The dangerous ones come late, and the held ones last.
func stepsOf(plan *planner.Plan, all *units) []Step {
	steps := foldSteps(slices.Concat(plan.Steps, plan.Later, plan.Held), all)
	held := func(s Step) int { return min(len(s.Held), 1) }
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Or(held(a)-held(b), a.danger()-b.danger()) })
	sortNumbered(steps)
	return steps
}

func foldSteps(steps []*planner.Step, all *units) []Step {
	order, byUnit := grouped(steps, func(s *planner.Step) *unit { return all.get(unitOf(s.Key, s.Path), resource.Origin(s.Key, s.Path)) })
	return mapped(order, func(u *unit) Step { return u.fold(byUnit[u]) })
}

func newStep(s *planner.Step) Step {
	step := Step{
		Action: s.Action, Kind: s.Key.Kind, Name: s.Key.Name, Cloud: s.Key.Cloud, ID: s.ID, Summary: s.Summary, Reason: reasonOf(s),
		Changes: changesOf(s.Changes, ""), Drift: s.Drift, Held: s.Held, Waits: s.Waits, Protected: s.Protected, Losses: lossesOf(s),
	}
	for i, c := range step.Changes {
		// No manifest has this field. It holds what the server is made with, so that the two are replaced together.
		if s.Key.Kind == volumeKind && c.Field == "server" {
			step.Changes[i].Note = "a new server gets a new root volume, made from the image"
		}
	}
	step.Repair = s.Repair
	if s.Part {
		step.Field = cmp.Or(s.Field, resource.Lower(s.Key.Kind))
	}
	return step
}

func changesOf(changes []planner.Change, part string) []Change {
	out := make([]Change, len(changes))
	for i, c := range changes {
		out[i] = Change{Field: c.Field, From: c.From, To: c.To, Part: part, Inputs: c.Inputs}
	}
	return out
}

// fold makes one step of those of a unit.
func (u *unit) fold(steps []*planner.Step) Step {
	steps = joinDrained(steps)
	// The deletion of a duplicate has the unit's key, and stands for the unit only if nothing else happens to it.
	onlyDeletes := !slices.ContainsFunc(steps, func(s *planner.Step) bool { return s.Action != planner.Delete })
	at := slices.IndexFunc(steps, func(s *planner.Step) bool {
		return s.Key == primaryOf(u.key) && (u.removed() || onlyDeletes || s.Action != planner.Delete)
	})
	step := Step{Changes: []Change{}}
	if at >= 0 {
		step = newStep(steps[at])
	} else {
		step.Action = u.action(steps)
		step.ID = idOf(u.primary)
	}
	step.Kind = u.key.Kind
	step.Name = u.key.Name
	step.Cloud = u.key.Cloud
	step.Field = ""
	step.Summary = cmp.Or(u.summary(), step.Summary)
	for i, s := range steps {
		if i != at {
			part := newStep(s)
			part.Under = u.parentOf(s.Part, s.Path)
			u.markDisposable(part.Losses)
			step.add(part)
		}
	}
	step.Drift = !slices.ContainsFunc(steps, func(s *planner.Step) bool { return !s.Drift })
	step.Repair = slices.ContainsFunc(steps, func(s *planner.Step) bool { return s.Repair })
	step.Partly = step.Held+step.Waits != "" && slices.ContainsFunc(steps, func(s *planner.Step) bool { return s.Held+s.Waits == "" })
	if at < 0 && step.Action == planner.Create && u.key.Kind == machineKind {
		step.Partly = true
	}
	if at < 0 || step.Action == planner.Update && len(steps[at].Changes) == 0 && len(step.Parts) > 0 && step.Reason == markerOnly {
		step.Reason = step.reasonOfParts()
	}
	if onlyMembers(steps) && !step.Drift && step.Action == planner.Update {
		step.Reason = "only its members changed"
	}
	step.Undone = step.Action != planner.Delete && isUndone(steps)
	return step
}

// markerOnly is the planner's reason for an update that writes nothing but the marker's digest.
const markerOnly = "its manifest changed"

// action returns the action to show for a unit whose own object has no step, such as a machine that only gains a volume.
func (u *unit) action(steps []*planner.Step) planner.Action {
	does := map[planner.Action]int{}
	for _, s := range steps {
		if !s.Part {
			does[s.Action]++
		}
	}
	existing := 0
	for _, s := range u.members {
		if s.Object != nil && !s.Part && !s.Borrowed {
			existing++
		}
	}
	switch {
	case u.removed() && does[planner.Release] > 0 && does[planner.Delete] == 0:
		return planner.Release
	case u.removed():
		return planner.Delete
	case does[planner.Adopt] > 0 && does[planner.Adopt] == existing:
		return planner.Adopt
	case does[planner.Create] > 0 && existing == 0:
		return planner.Create
	}
	return planner.Update
}

func (s *Step) add(part Step) {
	s.Parts = append(s.Parts, part)
	s.Losses = append(s.Losses, part.Losses...)
	field := cmp.Or(part.Field, resource.Lower(part.Kind))
	what := cmp.Or(part.Summary, part.Name)
	switch {
	case part.Action == planner.Create && part.Field != "" && s.Action == planner.Replace: // the old object had it too
	case part.Action == planner.Create:
		s.Changes = append(s.Changes, Change{Field: field, To: what, Part: part.Key()})
	case part.Action == planner.Delete:
		s.Changes = append(s.Changes, Change{Field: field, From: what, Part: part.Key()})
	default:
		for _, c := range part.Changes {
			c.Part = part.Key()
			s.Changes = append(s.Changes, c)
		}
	}
	if part.Held != "" && (s.Held == "" || s.Held == inChain) {
		s.Held = part.Held
		if part.Held != inChain {
			s.Held = part.label() + ": " + part.Held
		}
	}
	if s.Waits == "" && strings.HasPrefix(part.Waits, "it ") {
		s.Waits = part.label() + ": " + part.Waits
	}
	s.Waits = cmp.Or(s.Waits, part.Waits)
	s.Protected = s.Protected || part.Protected
}

// inChain is why the planner holds a step that would need no approval by itself.
const inChain = "it belongs with a held step"

func (s *Step) reasonOfParts() string {
	if s.Action != planner.Update {
		return s.Parts[0].Reason
	}
	var names []string
	for _, part := range s.Parts {
		if name := cmp.Or(part.Under, part.Field, part.Key()); len(names) <= maxNamed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > maxNamed {
		names[maxNamed] = "more"
	}
	if s.Drift {
		return strings.Join(names, ", ") + " changed outside Git"
	}
	return strings.Join(names, ", ") + " changed"
}

// maxNamed is how many names a phrase lists.
const maxNamed = 3

// wording is how an action is said.
type wording struct{ sign, doing, done, colour string }

func wordsFor(action planner.Action) wording {
	switch action {
	case planner.Create:
		return wording{"+", "creating", "created", green}
	case planner.Adopt:
		return wording{"=", "adopting", "adopted", cyan}
	case planner.Replace:
		return wording{"±", "replacing", "replaced", red}
	case planner.Rebuild:
		return wording{"↻", "rebuilding", "rebuilt", red}
	case planner.Delete:
		return wording{"-", "deleting", "deleted", red}
	case planner.Release:
		return wording{"/", "releasing", "released", cyan}
	}
	return wording{"~", "updating", "updated", yellow}
}

// tally counts steps by action, as in "1 to create, 2 to delete" or "1 created, 2 deleted".
func tally(steps []Step, done bool) string {
	counts := map[planner.Action]int{}
	var begun, undone int
	for _, s := range steps {
		switch {
		case done && s.Partly:
			begun++
		case done && s.Undone:
			undone++
		default:
			counts[s.Action]++
		}
	}
	var phrases []string
	actions := []planner.Action{planner.Create, planner.Adopt, planner.Update, planner.Rebuild, planner.Replace, planner.Delete, planner.Release}
	for _, action := range actions {
		if n := counts[action]; n > 0 && done {
			phrases = append(phrases, fmt.Sprintf("%d %s", n, wordsFor(action).done))
		} else if n > 0 {
			phrases = append(phrases, fmt.Sprintf("%d to %s", n, action))
		}
	}
	if begun > 0 {
		phrases = append(phrases, fmt.Sprintf("%d begun", begun))
	}
	if undone > 0 {
		phrases = append(phrases, fmt.Sprintf("%d undone", undone))
	}
	return strings.Join(phrases, ", ")
}

// splitHeld separates the steps that wait for a person from the others.
func splitHeld(steps []Step) (pending, held []Step) {
	pending = filtered(steps, func(s Step) bool { return s.Held == "" })
	held = filtered(steps, func(s Step) bool { return s.Held != "" })
	return pending, held
}

// reasonOf adds to a step's reason what a rename leaves as it is.
func reasonOf(s *planner.Step) string {
	if s.KeptName == "" {
		return s.Reason
	}
	return s.Reason + "; its name in OpenStack cannot change, and stays " + s.KeptName
}
