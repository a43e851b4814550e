// Package planner works out what to do. Compute is pure: it has no I/O and no clock, and it names no kind.
//
// A guard never removes steps from a plan. It pins a resource as it is, and the plan is drafted again, so that what remains
// is always whole.
package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Compute returns the plan that brings the snapshot toward the desired resources.
func Compute(in Input) *Plan {
	p := newPlanner(in)

	// What would happen if everything were approved, and nothing had to wait its turn.
	whole := p.settle(p.draft(pins{}))

	holds := whole.findHolds()
	out := p.approve(whole, holds)
	allowed, now := out.allowed, out.now

	plan := &Plan{
		Steps: now.steps(), Ops: now.ops(), Held: heldSteps(out.held, whole), Approval: out.code, Approved: out.approved, Covered: out.covered,
		Errors: p.listingErrors(), NeedsQuota: now.needsQuota(), Wake: p.wake,
	}
	for _, n := range allowed.minus(now) {
		step := n.step()
		step.Waits = now.standingOf(n).message
		plan.Later = append(plan.Later, step)
	}
	plan.Standings = now.standings(plan.Held)
	plan.Records = now.records(holds)
	return plan
}

// planner holds what is the same in every draft.
type planner struct {
	Input
	*inventory
	kinds map[string]*resource.Kind
	// matches are the desired resources, each after those it needs, and orphans the objects of ours that none has.
	matches []*match
	desired map[resource.Key]*match
	orphans []*match
	// renamed holds the present key of each former one.
	renamed map[resource.Key]resource.Key
	// owners holds, for each object of ours that is no part, the resource or the orphan that it is.
	owners map[*resource.Object]*match
	// disputed holds the orphans that a resource names in renamedFrom and cannot take over, each with that resource.
	disputed map[*resource.Object]resource.Key
	lookups  map[lookupKey]lookupResult
	wake     time.Time
}

func newPlanner(in Input) *planner {
	p := &planner{Input: in, kinds: map[string]*resource.Kind{}, lookups: map[lookupKey]lookupResult{}}
	estate := resource.Estate{Owner: in.Owner, Snapshot: in.Snapshot, Records: in.Records, Now: in.Now, Resources: slices.Clone(in.Desired)}
	for _, kind := range in.Kinds {
		p.kinds[kind.Name] = kind
		if kind.Prepare != nil {
			kind.Prepare(&estate)
		}
	}
	p.Desired = estate.Resources
	p.inventory = newInventory(in, p.kinds)
	p.matchAll()
	return p
}

// standing is a state with its cause. As a pin, it is why a resource gets no step.
type standing struct {
	state           State
	reason, message string
}

// pins are keyed by a node's slot.
type pins map[resource.Key]standing

// guard returns the resources that a draft must leave alone.
type guard func(*draft) pins

// settle pins resources until no guard objects. Each guard sees only drafts that those before it accept.
func (p *planner) settle(d *draft, guards ...guard) *draft {
	guards = append([]guard{(*draft).obstacles}, guards...)
	for i := 0; i < len(guards); i++ {
		more := guards[i](d)
		maps.DeleteFunc(more, func(slot resource.Key, _ standing) bool { _, pinned := d.pins[slot]; return pinned })
		if len(more) > 0 {
			d, i = d.with(more), -1
		}
	}
	return d
}

// draft is the plan under one set of pins.
type draft struct {
	*planner
	pins pins
	// lifted holds the desired parts that are taken off and put back.
	lifted map[resource.Key]bool
	nodes  []*node
	// bySlot holds every node, and byObject the node of each object that has one.
	bySlot   map[resource.Key]*node
	byObject map[*resource.Object]*node
	// parts holds the desired parts of each node that is no part itself.
	parts map[*node][]*node
	// unsettled holds the nodes with an extra part that is not known to be drift.
	unsettled map[*node]bool
	// misfits holds the refusals that must outlast this draft.
	misfits pins
	graph   *graph
}

// draft plans under a set of pins. Where a desired part stands on something that is being made again, it plans once more
// with that part lifted. Lifts are found anew for each set of pins, so that none outlives its cause.
func (p *planner) draft(pinned pins) *draft {
	lifted := map[resource.Key]bool{}
	for {
		d, known := p.draftLifting(pinned, lifted), len(lifted)
		if maps.Copy(lifted, d.graph.lift); len(lifted) == known {
			return d
		}
	}
}

func (p *planner) draftLifting(pinned pins, lifted map[resource.Key]bool) *draft {
	d := &draft{
		planner: p, pins: pinned, lifted: lifted, bySlot: make(map[resource.Key]*node, len(p.matches)),
		byObject: make(map[*resource.Object]*node, len(p.matches)), parts: map[*node][]*node{}, unsettled: map[*node]bool{}, misfits: pins{},
	}
	for _, m := range p.matches {
		d.add(d.decide(m))
	}
	for _, m := range p.orphans {
		d.add(d.decideOrphan(m))
	}
	d.addExtraParts()
	d.graph = d.order()
	return d
}

func (d *draft) with(more pins) *draft {
	maps.Copy(more, d.pins)
	return d.draft(more)
}

func (d *draft) add(n *node) {
	d.nodes = append(d.nodes, n)
	d.bySlot[n.slot] = n
	if n.object != nil && (d.byObject[n.object] == nil || !n.borrowed) {
		d.byObject[n.object] = n
	}
}

// minus returns the nodes whose step in d is not in the other draft.
func (d *draft) minus(other *draft) (nodes []*node) {
	for _, n := range d.nodes {
		if same := other.bySlot[n.slot]; n.action != "" && !n.implied && (same == nil || same.action != n.action) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// standingOf says why d lacks the step that a node has in another draft.
func (d *draft) standingOf(other *node) standing {
	for _, n := range append([]*node{other, other.root}, other.needs...) {
		if n == nil {
			continue
		}
		if same := d.bySlot[n.slot]; same != nil && same.action == "" && same.state != Ready {
			return same.standing
		}
	}
	return standing{Waiting, ReasonDependency, "it follows a step that waits"}
}
