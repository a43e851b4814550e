package planner

import (
	"cmp"
	"slices"
	"sync"

	"github.com/osgitops/osgitops/internal/resource"
)

// Rules see each step of a draft, and also one step for everything above it: a new port is a step of the port, of its machine
// and of that machine's group. So a rule can speak of what people write, or of what the cloud gets.

// ruleState is what the planner keeps for the host's rules across the drafts of one outcome.
type ruleState struct {
	// due is the draft before any rule has had its say.
	due *draft
	// stored holds the entries of Guards.Approved that are about rules.
	stored map[string]bool
	// members returns, for each key, the nodes of due that have it as their own or in their path.
	members func() map[resource.Key][]*node
	// changeIDs remembers the results of changeID.
	changeIDs map[resource.Key]string
	// predecessors holds the slots that predecessorsOf has pinned.
	predecessors map[resource.Key]bool
	// matches holds what has been ruled in any draft.
	matches map[matchKey]ruleMatch
}

func newRuleState(due *draft) *ruleState {
	b := &ruleState{
		due: due, stored: map[string]bool{}, changeIDs: map[resource.Key]string{}, predecessors: map[resource.Key]bool{}, matches: map[matchKey]ruleMatch{},
	}
	for _, entry := range due.planner.Guards.Approved {
		if isTicket(entry) {
			b.stored[entry] = true
		}
	}
	b.members = sync.OnceValue(func() map[resource.Key][]*node {
		members := map[resource.Key][]*node{}
		for _, n := range due.nodes {
			for _, key := range append(slices.Clip(n.path), n.key) {
				members[key] = append(members[key], n)
			}
		}
		return members
	})
	return b
}

// ruledStep is a subject, with the nodes that carry it out and what the rules say of it.
type ruledStep struct {
	Subject
	draft *draft
	slot  resource.Key
	// own is nil for a composite that has left Git.
	own *node
	// acting are the nodes at and under it that have a step.
	acting []*node
	// begunAs is the action with which its change began, which may have been in an earlier round.
	begunAs Action
	// unit is the step that its approval is given for, and whole the one that is stopped along with it. Either may be itself.
	unit, whole *ruledStep
	// sources are the nodes that give the values in its spec. They are known once Spec has been called.
	sources []*node
	rulings []Ruling
}

// ruledSteps returns the draft's steps with their rulings. It returns none if the host has no rules.
func (d *draft) ruledSteps() []*ruledStep {
	if d.planner.rules == nil || d.ruled != nil {
		return d.ruled
	}
	d.ruled = []*ruledStep{}
	bySlot := map[resource.Key]*ruledStep{}
	join := func(slot, key resource.Key, path []resource.Key, n *node) {
		if bySlot[slot] == nil {
			bySlot[slot] = &ruledStep{Subject: Subject{Key: key, Path: path}, draft: d, slot: slot, own: d.bySlot[slot]}
			d.ruled = append(d.ruled, bySlot[slot])
		}
		bySlot[slot].acting = append(bySlot[slot].acting, n)
	}
	for _, n := range d.nodes {
		if n.action == "" || n.onlyTidiesUp() {
			continue
		}
		for i, above := range n.path {
			if d.standsForParts(above) {
				join(above, above, n.path[:i], n)
			}
		}
		join(n.slot, n.key, n.path, n)
	}
	for _, s := range d.ruled {
		s.describe()
		s.unit = cmp.Or(bySlot[d.planner.unitOrSelf(s.Key, s.Path)], s)
		s.whole = cmp.Or(bySlot[s.wholeSlot()], s)
	}
	for _, s := range d.ruled {
		if !s.isRemainder() {
			s.rulings = d.planner.Guards.Rules.Judge(&s.Subject)
			d.planner.rules.note(s)
		}
	}
	return d.ruled
}

// onlyTidiesUp reports whether the node's step ends or takes back a change that the rules have let pass. Stopping it could only
// leave a temporary object behind, or an old one deleted.
func (n *node) onlyTidiesUp() bool {
	if n.restores != nil {
		return true
	}
	if n.r != nil || n.action != Delete {
		return false
	}
	whole := cmp.Or(n.root, n)
	return n.why == RollIsOver || n.draft.planner.goesWithAbandoned(n.object) || whole.r == nil && (whole.temporary() || whole.belongsToHandover())
}

// standsForParts reports whether a key in a path has a step of its own for rules whenever something under it has one.
func (d *draft) standsForParts(key resource.Key) bool {
	if d.planner.isComposite(key) {
		return true
	}
	n := d.bySlot[key]
	return n != nil && !n.isPart() && !n.borrowed
}

func (p *planner) isComposite(key resource.Key) bool {
	kind := p.kinds[key.Kind]
	return kind != nil && kind.Ownership == resource.Virtual
}

func (p *planner) unitOrSelf(key resource.Key, path []resource.Key) resource.Key {
	if p.isComposite(key) {
		return key
	}
	return p.unit(key, path)
}

// principalOf returns the key of the object that a resource stands or falls with: a machine's server, and otherwise its own.
func (p *planner) principalOf(key resource.Key) resource.Key {
	if kind := p.kinds[key.Kind]; kind != nil && kind.Principal != "" {
		return key.Sibling(kind.Principal, key.Name)
	}
	return key
}

// builtAround returns the composite in a path that has a principal, or the zero key.
func (p *planner) builtAround(path []resource.Key) resource.Key {
	for _, above := range path {
		if p.principalOf(above) != above {
			return above
		}
	}
	return resource.Key{}
}

// wholeSlot returns the slot of what must not be carried out in part: the machine that the step belongs to, or a part's root.
func (s *ruledStep) wholeSlot() resource.Key {
	if composite := s.draft.planner.builtAround(s.Path); !composite.IsZero() {
		return composite
	}
	if s.own != nil && s.own.isPart() && s.own.root != nil {
		return s.own.root.slot
	}
	return s.slot
}

// isRemainder reports whether the step is that of a removed composite whose principal has been deleted with the rules' consent.
// Nothing is left to read its spec from.
func (s *ruledStep) isRemainder() bool {
	p := s.draft.planner
	principal := p.principalOf(s.Key)
	return s.own == nil && principal != s.Key && s.draft.bySlot[principal] == nil && p.rules.stored[s.beginning(Delete)]
}

// describe fills in the subject.
func (s *ruledStep) describe() {
	p := s.draft.planner
	if manifest := p.desired[resource.Origin(s.Key, s.Path)]; manifest != nil {
		s.Labels = manifest.r.Labels
		s.Policy = manifest.r.Policy.Written()
	}
	s.Action, s.begunAs = s.actions()
	s.Drift = !slices.ContainsFunc(s.acting, func(n *node) bool { return !n.isDrift })
	s.Repair = slices.ContainsFunc(s.acting, func(n *node) bool { return n.repairs })
	s.Temporary = s.own != nil && s.own.r != nil && s.own.r.Temporary()
	s.Changed = sync.OnceValue(s.changedFields)
	s.Spec = sync.OnceValue(s.filledSpec)
	s.Unknown = s.underivedFields()
	s.Target = s.target
}

// actions returns the action that rules see, and the one that the change began with. A change that takes several rounds keeps
// its first action: a replacement does not become a create once the old object has gone, nor a create an update.
func (s *ruledStep) actions() (shown, begunAs Action) {
	action, ofItsObject := s.presentAction()
	stored := s.draft.planner.rules.stored
	switch {
	case len(stored) == 0:
	case action == Create && stored[s.beginning(Replace)]:
		return Replace, Replace
	case action == Update:
		for _, first := range []Action{Replace, Rebuild, Create, Adopt} {
			if !stored[s.beginning(first)] {
				continue
			}
			if ofItsObject {
				return Update, first
			}
			return first, first
		}
	}
	return action, action
}

// presentAction returns the step's action by this plan alone. It also reports whether its own or its principal's object has it.
func (s *ruledStep) presentAction() (action Action, ofItsObject bool) {
	p := s.draft.planner
	slot := p.principalOf(s.slot)
	principal := p.rules.due.bySlot[slot]
	// A guard may have pinned the principal, and that does not make the rest another step.
	for _, n := range []*node{s.draft.bySlot[slot], principal} {
		passesToAnother := s.own == nil && n != nil && n.r != nil
		if n != nil && n.action != "" && !passesToAnother {
			return n.shownAction(), true
		}
	}
	switch {
	case s.own == nil || s.own.r == nil:
		if slices.ContainsFunc(s.acting, func(n *node) bool { return n.action == Delete && !n.isPart() }) || s.own != nil {
			return Delete, false
		}
		return Release, false
	case principal != nil && !p.isComposite(slot):
		return actionOfAll([]*node{principal}), false
	}
	objects := slices.DeleteFunc(slices.Clone(p.rules.members()[s.Key]), func(n *node) bool {
		return n.r == nil || n.isPart() || n.borrowed || p.isComposite(n.key)
	})
	if set := slices.DeleteFunc(slices.Clone(objects), func(n *node) bool { return n.r.Roll == nil }); len(set) > 0 {
		objects = set
	}
	return actionOfAll(objects), false
}

// actionOfAll returns what a step of some resources together amounts to. It is an update once any of them has its object.
func actionOfAll(nodes []*node) Action {
	action := Create
	for _, n := range nodes {
		if n.action == Adopt {
			action = Adopt
		} else if n.object != nil {
			return Update
		}
	}
	return action
}

// changedFields names the fields that the step sets or changes, in its own object and in all under it.
func (s *ruledStep) changedFields() []string {
	var changed []string
	for _, n := range s.acting {
		switch {
		case n != s.own && n.isPart():
			changed = append(changed, n.kind.PartOf)
		case n.action == Create || n.action == Adopt:
			for _, f := range n.kind.Fields() {
				if !f.Internal && f.Stated(n.r.Spec) {
					changed = append(changed, f.Name)
				}
			}
		default:
			for _, f := range n.fields {
				if !f.Internal {
					changed = append(changed, f.Name)
				}
			}
		}
	}
	slices.Sort(changed)
	return slices.DeleteFunc(slices.Compact(changed), func(name string) bool { return name == "" })
}
