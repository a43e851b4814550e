package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// graph is a draft's operations and their order.
type graph struct {
	// ops has each operation after those it follows.
	ops []*Op
	// writes holds each node's create, update or wait, and deletes its delete.
	writes, deletes map[*node]*Op
	// interims holds the updates by which nodes give something up before their real ones.
	interims map[*node]*Op
	// early holds the deletes that a create or an update waits for.
	early map[*Op]bool
	// displaced holds the deletes that make room for each node's write.
	displaced map[*node][]*Op
	// handovers holds the replacements that create first, and circular those of them whose create turns out to wait for their delete.
	handovers, circular map[*node]bool
	// blocked holds the steps that something stands in the way of.
	blocked pins
	// detachedParts holds the desired parts that must be deleted and made again. The next draft does that.
	detachedParts map[resource.Key]bool
}

// orderer builds the graph of one draft.
type orderer struct {
	*graph
	planner *planner
	draft   *draft
	holders map[holderScope]map[string][]holder
	// postponed holds the deletes that are left to a later plan.
	postponed []*Op
}

// order gives a draft its operations: first the deletes that are in something's way, then creates and updates, then the other deletes.
// A replacement is a handover, unless its slot is in deletesFirst.
func order(d *draft, deletesFirst map[resource.Key]bool) {
	g := &orderer{planner: d.planner, draft: d, holders: map[holderScope]map[string][]holder{}, graph: &graph{
		writes: map[*node]*Op{}, deletes: map[*node]*Op{}, interims: map[*node]*Op{}, early: map[*Op]bool{}, blocked: pins{},
		displaced: map[*node][]*Op{}, handovers: map[*node]bool{}, circular: map[*node]bool{}, detachedParts: map[resource.Key]bool{},
	}}
	d.graph = g.graph
	for _, n := range d.nodes {
		g.addOps(n, !deletesFirst[n.slot] && n.mayHandOver())
	}
	g.orderClaims()
	g.orderWithdrawals()
	g.orderSwaps()
	g.orderAbandoned()
	g.orderDeletes()
	g.orderReplacements()
	g.orderHandovers()
	g.orderTrials()
	g.orderSiblings()
	g.orderGuests()
	g.orderSaved()
	g.orderAccessories()
	g.markDrains()
	g.dropPostponed()
	g.sort()
}

// orderReplacements deletes the old object only after the writes that the new one waits for, such as those of a server's ports.
// A write that has had to wait before is left out if it may be the old object that stands in its way.
func (g *orderer) orderReplacements() {
	for _, n := range g.draft.nodes {
		if n.action != Replace || g.handovers[n] {
			continue
		}
		for _, need := range n.needs {
			write := g.writes[need]
			if write == nil || need.action == "" || write.awaitsDelete() {
				continue
			}
			failure := need.failure()
			mayBeInItsWay := failure != nil && failure.Class == resource.Waiting && (!need.fresh() || n.holdsWhatIsWantedBy(need))
			if !mayBeInItsWay {
				g.deletes[n].follow(write)
				write.HasFallback = true
			}
		}
	}
}

func (g *orderer) newOp(verb Verb, n *node) *Op {
	op := &Op{Verb: verb, Kind: n.kind, Key: n.slot, Resource: n.r, Object: n.object}
	if n.action == Replace {
		op.OwnParts = n.recordedPartKeys()
	}
	g.ops = append(g.ops, op)
	return op
}

func (g *orderer) addOps(n *node, handover bool) {
	var write *Op
	switch {
	case n.implied:
		return
	case n.restoresProtection:
		marker := *n.object.Marker
		marker.Protect = true
		op := g.newOp(OpUpdate, n)
		op.Spec, op.Marker, op.Interim = n.object.Spec, &marker, true
		op.Compare = resource.Comparison{Skip: n.fieldsBut()}
	case n.fresh():
		write = g.newOp(OpCreate, n)
		write.Object = nil
		write.Restores, write.HasFallback = n.restores != nil, n.restores != nil || len(n.saved) > 0
	case n.action == Update || n.action == Adopt || n.action == Release:
		write = g.newOp(OpUpdate, n)
		write.Restores = n.restores != nil
	case n.waits(), n.r != nil && n.cause == dependency && n.object != nil && n.object.State == resource.Busy:
		// What it waits for may in turn wait for it to be idle.
		g.writes[n] = g.newOp(OpWait, n)
	}
	if write != nil {
		g.writes[n] = write
		g.describeWrite(n, write)
	}
	switch {
	case handover:
		g.addHandover(n, write)
	case n.isDeleted():
		remove := g.newOp(OpDelete, n)
		remove.Spec, remove.Marker, remove.Interim = n.spec, &n.marker, n.action == Replace
		remove.Spares = n.spared()
		g.deletes[n] = remove
		if write != nil {
			g.displace(n, remove)
		}
	}
}

// displace puts a node's write after a delete that makes room for it.
func (g *orderer) displace(n *node, remove *Op) {
	g.deleteFirst(remove, g.writeOf(n))
	g.displaced[n] = append(g.displaced[n], remove)
}

// deleteFirst makes a write wait for a delete, which is then an early one.
func (g *orderer) deleteFirst(remove, write *Op) {
	write.follow(remove)
	g.early[remove] = true
}

func (g *orderer) describeWrite(n *node, op *Op) {
	if n.action == Release {
		op.Spec = n.object.Spec
		op.Compare.Skip = n.fieldsBut() // only the marker goes, and with it what was read from it
		return
	}
	op.Spec, op.Marker, op.Ignore = n.underived, &n.marker, n.r.Policy.IgnoreFields
	op.Deferred = n.deferred()
	op.Compare = resource.Comparison{Shared: n.r.Shared}
	if op.Verb == OpUpdate {
		op.Rebuilds = n.rebuilds
		op.Compare = n.comparison()
		op.Compare.Skip = n.fieldsBut(n.fields...)
		for _, f := range n.fields {
			if f.WriteOnly && !n.kind.NeedsNewObject(f, n.spec) {
				op.WriteOnly = append(op.WriteOnly, f.Name)
			}
		}
	}
	for _, need := range n.needs {
		op.follow(g.writeOf(need))
	}
	for _, key := range n.r.After {
		op.follow(g.writeOf(g.draft.bySlot[key]))
	}
}

// interim returns the update that comes before a node's real one. It changes nothing until detach says what.
func (g *orderer) interim(n *node) *Op {
	if g.interims[n] == nil {
		op := g.newOp(OpUpdate, n)
		op.Spec, op.Marker, op.Interim = n.object.Spec, n.object.Marker, true
		op.Compare = resource.Comparison{Exact: true, Skip: n.fieldsBut()}
		op.PreparesFor = n.attempt()
		g.interims[n] = op
		g.writes[n].follow(op)
	}
	return g.interims[n]
}

// detach makes a node that stays give something up ahead of its own step, which cannot come first because it waits for what
// is made afterwards. It returns the operation that does so.
//
// An object gets an interim update to the spec that without returns. A part cannot hold less, so it is deleted and made again.
func (g *orderer) detach(n *node, without func(spec any) any) *Op {
	if n.isPart() {
		g.detachedParts[n.key] = true
		return g.writes[n]
	}
	op := g.interim(n)
	remaining := without(op.Spec)
	_, changed := op.Kind.Diff(remaining, op.Spec, resource.Comparison{Exact: true})
	for _, f := range changed {
		op.Compare.Skip = slices.DeleteFunc(op.Compare.Skip, func(name string) bool { return name == f.Name })
	}
	op.Spec = remaining
	return op
}

// writeOf is the operation after which a node's object is as the plan wants it, or nil.
func (g *orderer) writeOf(n *node) *Op {
	if n != nil && n.implied {
		return g.writes[n.parent]
	}
	return g.writes[n]
}

func (n *node) fieldsBut(except ...*resource.Field) (rest []string) {
	for _, f := range n.kind.Fields() {
		if !slices.Contains(except, f) {
			rest = append(rest, f.Name)
		}
	}
	return rest
}

func (op *Op) follow(first *Op) {
	if first != nil && first != op {
		op.After = append(op.After, first)
	}
}

// awaits reports whether the operation follows one that passes a test, however far back.
func (op *Op) awaits(test func(*Op) bool) bool {
	seen := map[*Op]bool{}
	var reaches func(*Op) bool
	reaches = func(first *Op) bool {
		if seen[first] {
			return false
		}
		seen[first] = true
		return test(first) || slices.ContainsFunc(first.After, reaches)
	}
	return slices.ContainsFunc(op.After, reaches)
}

// ancestors returns all the operations that this one follows, however far back.
func (op *Op) ancestors() map[*Op]bool {
	all := map[*Op]bool{}
	op.awaits(func(first *Op) bool {
		all[first] = true
		return false
	})
	return all
}

// awaitsDelete reports whether something must be deleted before the operation can run.
func (op *Op) awaitsDelete() bool {
	return op.awaits(func(first *Op) bool { return first.Verb == OpDelete })
}
