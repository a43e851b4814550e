// Package planner works out what to do. Compute is pure: it has no I/O and no clock, and it names no kind.
//
// It first matches resources to objects. It then drafts a plan in two stages: decide gives each resource its action, and order
// turns the actions into operations. A guard never removes steps from a draft. It pins a resource as it is, and the plan is
// drafted again, so that what remains is always whole.
package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Compute returns the plan that brings the snapshot toward the desired resources.
func Compute(in Input) *Plan {
	out, holds := outcomeOf(in, surge{})
	corrections := out.now.planner.calledOffRenewals()
	maps.Copy(corrections, out.now.planner.disownedParts())
	if len(corrections) > 0 {
		in = in.withRecords(corrections)
		out, holds = outcomeOf(in, surge{})
	}
	if s := out.neededSurge(in.Desired); len(s.members)+len(s.blocked) > 0 {
		out, holds = out.withSurge(in, s)
	}
	allowed, now := out.allowed, out.now
	p, whole := now.planner, now.planner.whole
	now.addRenameHints(holds)
	now.explainSurges()

	plan := &Plan{
		Held: heldSteps(out.held, whole), Approval: out.code, Approved: out.approved, Covered: out.covered,
		Errors: p.listingErrors(), NeedsQuota: now.needsQuota(), NeedsChoices: p.unreadChoices, NeedsContents: p.unreadContents, Wake: p.wake,
	}
	plan.Unlisted = p.unlisted()
	plan.Steps, plan.Ops = now.stepsAndOps()
	plan.Ops = now.withoutUnseenValues(plan.Ops)
	now.attachSubjects()
	plan.Rules = p.ruleMatches(out.approved)
	for _, n := range allowed.minus(now) {
		step := n.step()
		step.Waits = now.statusOf(n).message()
		plan.Later = append(plan.Later, step)
	}
	plan.Statuses = now.statuses(plan.Held)
	now.describeHealth(plan.Statuses)
	plan.Repairs = now.repairOutcome()
	plan.Outputs = now.outputs()
	plan.Requests = now.requestOutcomes()
	plan.Records = corrections
	maps.Copy(plan.Records, now.records(holds))
	return plan
}

// outcomeOf drafts the plans for an input and a surge. It also returns the holds that follow from the plan as a whole.
func outcomeOf(in Input, s surge) (outcome, map[resource.Key]hold) {
	p := prepare(s.apply(in))
	p.wake = s.wake
	p.renewFailedSurges()

	// What would happen if everything were approved, and nothing had to wait its turn.
	p.whole = p.fixpoint(p.draft(s.pins(p), false).withRepairs())
	if in.Guards.Rules != nil {
		p.rules = newRuleState(p.whole)
		p.whole = p.fixpoint(p.whole, (*draft).denials, (*draft).keptInService)
	}

	holds := p.whole.findHolds()
	return p.approve(p.whole, holds), holds
}

// withSurge drafts the plans again with a surge. A rule may hold the surge alone, which changes the code. What the given code has
// released so far must stay released, since the surge would otherwise leave the plan again.
func (o outcome) withSurge(in Input, s surge) (outcome, map[resource.Key]hold) {
	if in.Guards.Rules == nil {
		return outcomeOf(in, s)
	}
	in.Guards.Approved = slices.Concat(in.Guards.Approved, o.approved)
	out, holds := outcomeOf(in, s)
	maps.Copy(out.covered, o.covered)
	return out, holds
}

// planner holds what is the same in every draft: the input, indexed and matched.
type planner struct {
	Input
	// whole is the draft in which every step is taken, held and later ones too. Statuses are written once it is known.
	whole *draft

	*inventory
	// matches are the desired resources, each after those it needs, and orphans the objects of ours that none has.
	matches []*match
	desired map[resource.Key]*match
	orphans []*match
	// renamed holds the present key of each former one.
	renamed map[resource.Key]resource.Key
	// owners holds, for each object of ours that is no part, the resource or the orphan that it is.
	owners map[*resource.Object]*match
	// disputed holds the orphans that a resource names in renamedFrom or adopt and cannot take over, each with that resource.
	disputed map[*resource.Object]resource.Key
	// contradicted is the first resource that has one object and adopts another, if there is one.
	contradicted resource.Key
	// givenUp holds the IDs of the new objects whose resources have taken their old ones back.
	givenUp map[string]bool
	// abandoned holds the IDs of the new objects that could not be completed.
	abandoned map[string]bool
	// repairs is filled by withRepairs.
	repairs repairPlan
	// heldAlone holds the slots of the orphans whose hold does not keep them attached. findHolds fills it.
	heldAlone map[resource.Key]bool
	// deadlocks holds, by slot, the steps that would wait for each other's values for ever. withKnownValues fills it.
	deadlocks map[resource.Key]deadlock
	// renewals holds the objects to replace although their specs have not changed.
	renewals map[*resource.Object]renewal
	// requests are those of the guards, bound to their objects, and lastAsked holds the last commit among them that names each resource.
	requests  []Request
	lastAsked map[*match]string
	// rules is nil if the host has none.
	rules *ruleState

	// These remember what drafts have asked for.
	lookups   map[lookupKey]lookupResult
	links     linkCache
	keys      map[string]resource.Key
	pickCache pickCache
	// desiredNames holds the keys of desired as messages spell them. storedHold fills it on first use.
	desiredNames map[string]bool

	// These collect what drafts have found, for the fields of Plan.
	wake           time.Time
	unreadChoices  []resource.ChoiceList
	unreadContents []resource.ObjectID
}

func newPlanner(in Input, inv *inventory) *planner {
	p := &planner{Input: in, inventory: inv, lookups: map[lookupKey]lookupResult{}, renewals: map[*resource.Object]renewal{}}
	p.matchAll()
	p.resumeRenewals()
	p.takeRequests()
	return p
}

// pins are keyed by a node's slot.
type pins map[resource.Key]status

// guard returns the resources that a draft must leave alone.
type guard func(*draft) pins

// fixpoint pins resources until no guard objects. Each guard sees only drafts that those before it accept.
func (p *planner) fixpoint(d *draft, guards ...guard) *draft {
	guards = append([]guard{(*draft).obstacles, (*draft).stalledHandovers}, guards...)
	for i := 0; i < len(guards); i++ {
		more := guards[i](d)
		maps.DeleteFunc(more, func(slot resource.Key, _ status) bool {
			_, pinned := d.pins[slot]
			return pinned
		})
		if len(more) > 0 {
			maps.Copy(more, d.pins)
			d = p.draft(more, d.knownOnly)
			i = -1
		}
	}
	return d
}

// draft is the plan under one set of pins.
type draft struct {
	planner *planner
	pins    pins
	// detached holds the desired parts that are deleted and made again, so that something under them can change.
	detached map[resource.Key]bool
	// yielding holds the deadlocks whose steps go ahead without the values that they lack.
	yielding map[deadlock]bool
	// knownOnly says that it takes no value that one of its own steps has yet to give, and looksAhead that it has met one.
	knownOnly, looksAhead bool
	// deciding holds the resources with formulas whose decision has begun.
	deciding map[*match]bool

	// These are what decide found.
	nodes []*node
	// bySlot holds every node, and byObject the node of each object that has one.
	bySlot   map[resource.Key]*node
	byObject map[*resource.Object]*node
	// parts holds the desired parts of each node that is no part itself.
	parts map[*node][]*node
	// hasUnknownExtra holds the nodes with an extra part that is not known to be drift.
	hasUnknownExtra map[*node]bool
	// refusals holds the results of preflight that must outlast this draft.
	refusals pins
	// neededBy holds the nodes that need each node. It is filled on first use.
	neededBy map[*node][]*node
	// haveRead is what recordedReaders returns. It is filled on first use.
	haveRead []*node

	// graph is what order made of the nodes.
	graph *graph
	// ruled holds its steps as the host's rules see them. ruledSteps fills it on first use.
	ruled []*ruledStep
}

// draft plans under a set of pins. If the order shows that a replacement must delete first, that parts must be detached, or that
// steps must yield, it plans once more with that. All are found anew for each set of pins, so that nothing goes for a step that has since been pinned.
func (p *planner) draft(pinned pins, knownOnly bool) *draft {
	detached, deletesFirst := map[resource.Key]bool{}, map[resource.Key]bool{}
	yielding := map[deadlock]bool{}
	for {
		d := decide(p, pinned, detached, yielding, knownOnly)
		order(d, deletesFirst)
		if impossible := d.impossibleHandovers(); len(impossible) > 0 {
			for _, n := range impossible {
				deletesFirst[n.slot] = true
			}
			clear(detached)
			continue
		}
		known := len(detached)
		maps.Copy(detached, d.graph.detachedParts)
		if len(detached) == known && !d.yieldWhereBlocked() {
			return d
		}
	}
}

// withKnownValues returns the draft as far as it can be carried out with the values that are there now.
func (d *draft) withKnownValues() *draft {
	d.planner.deadlocks = nil
	if d.looksAhead {
		d.planner.deadlocks = d.deadlocks()
		return d.planner.draft(d.pins, true)
	}
	same := *d
	same.knownOnly = true
	return &same
}

// minus returns the nodes whose step in d is not in the other draft.
func (d *draft) minus(other *draft) (nodes []*node) {
	for _, n := range d.nodes {
		if same := other.bySlot[n.slot]; n.action != "" && !n.implied && (same == nil || same.shownAction() != n.shownAction()) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// statusOf says why d lacks the step that a node has in another draft.
func (d *draft) statusOf(other *node) status {
	for _, n := range append([]*node{other, other.root}, other.needs...) {
		if n == nil {
			continue
		}
		if same := d.bySlot[n.slot]; same != nil && same.action == "" && same.cause != none {
			if n != other && n != other.root {
				return same.asSeenFromOutside()
			}
			return same.status
		}
	}
	return dependency.because("it follows a step that waits")
}
