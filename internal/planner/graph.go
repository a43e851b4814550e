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
}

// order makes the operations: first the deletes that are in something's way, then creates and updates, then the other deletes.
func order(d *draft) *graph {
	g := &orderer{planner: d.planner, draft: d, holders: map[holderScope]map[string][]holder{}, graph: &graph{
		writes: map[*node]*Op{}, deletes: map[*node]*Op{}, interims: map[*node]*Op{}, early: map[*Op]bool{}, blocked: pins{},
		detachedParts: map[resource.Key]bool{},
	}}
	for _, n := range d.nodes {
		g.addOps(n)
	}
	g.orderClaims()
	g.orderWithdrawals()
	g.orderDeletes()
	g.orderReplacements()
	g.sort()
	return g.graph
}

// orderReplacements deletes the old object only after the updates that the new one waits for, such as that of a server's port.
// An update that has failed before is left out, as it may be the old object that stands in its way.
func (g *orderer) orderReplacements() {
	for _, n := range g.draft.nodes {
		if n.action != Replace || n.kind.CreateFirst {
			continue
		}
		for _, need := range n.needs {
			update := g.writes[need]
			if need.action == Update && need.failure() == nil && !update.awaitsDelete() {
				g.deletes[n].follow(update)
			}
		}
	}
}

func (g *orderer) newOp(verb Verb, n *node) *Op {
	op := &Op{Verb: verb, Kind: n.kind, Key: n.slot, Resource: n.r, Object: n.object}
	g.ops = append(g.ops, op)
	return op
}

func (g *orderer) addOps(n *node) {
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
	case n.action == Update || n.action == Adopt || n.action == Release:
		write = g.newOp(OpUpdate, n)
	case n.waits(), n.r != nil && n.cause == dependency && n.object != nil && n.object.State == resource.Busy:
		// What it waits for may in turn wait for it to be idle.
		g.writes[n] = g.newOp(OpWait, n)
	}
	if write != nil {
		g.writes[n] = write
		g.describeWrite(n, write)
	}
	if n.dying() {
		remove := g.newOp(OpDelete, n)
		remove.Spec, remove.Marker, remove.Interim = n.spec, &n.marker, n.action == Replace
		g.deletes[n] = remove
		switch {
		case write == nil:
		case n.kind.CreateFirst:
			remove.follow(write)
		default:
			write.follow(remove)
			g.early[remove] = true
		}
	}
}

func (g *orderer) describeWrite(n *node, op *Op) {
	if n.action == Release {
		op.Spec = n.object.Spec
		op.Compare.Skip = n.fieldsBut() // only the marker goes, and with it what was read from it
		return
	}
	op.Spec, op.Marker, op.Ignore = n.underived, &n.marker, n.r.Policy.IgnoreFields
	op.Compare = resource.Comparison{Shared: n.r.Shared}
	if op.Verb == OpUpdate {
		op.Compare = n.comparison()
		op.Compare.Skip = n.fieldsBut(n.fields...)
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

// awaitsDelete reports whether something must be deleted before the operation can run.
func (op *Op) awaitsDelete() bool {
	return op.awaits(func(first *Op) bool { return first.Verb == OpDelete })
}
