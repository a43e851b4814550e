package planner

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// graph is a draft's operations and their order.
type graph struct {
	*draft
	all []*Op
	// writes holds each node's create, update or wait, and deletes its delete.
	writes, deletes map[*node]*Op
	// interims holds the updates by which survivors give something up before their real ones.
	interims map[*node]*Op
	// early holds the deletes that a create or an update waits for.
	early map[*Op]bool
	// blocked holds the steps that something stands in the way of.
	blocked pins
	// standsOn holds the desired parts that block each delete, and lift those of them whose ground will be back.
	standsOn map[*node][]*node
	lift     map[resource.Key]bool
	uses     map[token][]use
}

// order makes the operations: first the deletes that are in something's way, then creates and updates, then the other deletes.
func (d *draft) order() *graph {
	g := &graph{
		draft: d, writes: map[*node]*Op{}, deletes: map[*node]*Op{}, interims: map[*node]*Op{}, early: map[*Op]bool{}, blocked: pins{},
		standsOn: map[*node][]*node{}, lift: map[resource.Key]bool{},
	}
	for _, n := range d.nodes {
		g.addOps(n)
	}
	g.orderClaims()
	g.orderDeletes()
	g.orderReplacements()
	return g
}

// orderReplacements deletes the old object only after the updates that the new one waits for, such as that of a server's port.
// An update that has failed before is left out, as it may be the old object that stands in its way.
func (g *graph) orderReplacements() {
	for _, n := range g.nodes {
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

func (g *graph) newOp(verb Verb, n *node) *Op {
	op := &Op{Verb: verb, Kind: n.kind, Key: n.slot, Resource: n.r, Object: n.object}
	g.all = append(g.all, op)
	return op
}

func (g *graph) addOps(n *node) {
	var write *Op
	switch {
	case n.implied:
		return
	case n.remarks:
		protected := *n.object.Marker
		protected.Protect = true
		op := g.newOp(OpUpdate, n)
		op.Spec, op.Marker, op.Interim = n.object.Spec, &protected, true
		op.Compare = resource.Comparison{Skip: n.fieldsBut()}
	case n.fresh():
		write = g.newOp(OpCreate, n)
		write.Object = nil
	case n.action == Update || n.action == Adopt || n.action == Release:
		write = g.newOp(OpUpdate, n)
	case n.waits(), n.r != nil && n.reason == ReasonDependency && n.object != nil && n.object.State == resource.Busy:
		// What it waits for may in turn wait for it to be idle.
		g.writes[n] = g.newOp(OpWait, n)
	}
	if write != nil {
		g.writes[n] = write
		g.describeWrite(n, write)
	}
	if n.dying() {
		remove := g.newOp(OpDelete, n)
		remove.Spec, remove.Marker, remove.Interim, g.deletes[n] = n.spec, &n.marker, n.action == Replace, remove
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

func (g *graph) describeWrite(n *node, op *Op) {
	if n.action == Release {
		op.Spec = n.object.Spec
		op.Compare.Skip = n.fieldsBut() // only the marker goes, and with it what was read from it
		return
	}
	op.Spec, op.Marker, op.Ignore = n.incomplete, &n.marker, n.r.Policy.IgnoreFields
	op.Compare = resource.Comparison{Shared: n.r.Shared}
	if op.Verb == OpUpdate {
		op.Compare = n.comparison()
		op.Compare.Skip = n.fieldsBut(n.fields...)
	}
	for _, need := range n.needs {
		op.follow(g.writeOf(need))
	}
	for _, key := range n.r.After {
		op.follow(g.writeOf(g.bySlot[key]))
	}
}

// interim returns the update that comes before a node's real one. It changes nothing until it is lessened.
func (g *graph) interim(n *node) *Op {
	if g.interims[n] == nil {
		op := g.newOp(OpUpdate, n)
		op.Spec, op.Marker, op.Interim = n.object.Spec, n.object.Marker, true
		op.Compare = resource.Comparison{Exact: true, Skip: n.fieldsBut()}
		g.interims[n] = op
		g.writes[n].follow(op)
	}
	return g.interims[n]
}

// lessen gives an interim update a spec that holds less, and lets it change the fields in which that differs.
func (op *Op) lessen(spec any) {
	_, changed := op.Kind.Diff(spec, op.Spec, resource.Comparison{Exact: true})
	for _, f := range changed {
		op.Compare.Skip = slices.DeleteFunc(op.Compare.Skip, func(name string) bool { return name == f.Name })
	}
	op.Spec = spec
}

// writeOf is the operation after which a node's object is as the plan wants it, or nil.
func (g *graph) writeOf(n *node) *Op {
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

// ops returns the operations, each after those it follows.
func (d *draft) ops() []*Op {
	g := d.graph
	for _, ops := range []map[*node]*Op{g.writes, g.deletes, g.interims} {
		for n, op := range ops {
			if op.Verb != OpWait {
				op.Step = n.sharedStep()
			}
		}
	}
	sorted := make([]*Op, 0, len(g.all))
	const visiting, done = 1, 2
	state := make(map[*Op]int, len(g.all))
	// Objects that use each other, as two groups may through their rules, make a cycle. Whichever goes first frees the
	// other or is refused and tried again, so the edge that closes it is dropped.
	var visit func(op *Op)
	visit = func(op *Op) {
		state[op] = visiting
		seen := make(map[*Op]bool, len(op.After))
		op.After = slices.DeleteFunc(op.After, func(first *Op) bool {
			if state[first] == 0 {
				visit(first)
			}
			repeated := seen[first]
			seen[first] = true
			return repeated || state[first] == visiting
		})
		state[op] = done
		sorted = append(sorted, op)
	}
	for _, op := range slices.Backward(g.all) {
		if state[op] == 0 && op.Verb != OpDelete {
			visit(op)
		}
	}
	for _, op := range g.all {
		if state[op] == 0 {
			visit(op)
		}
	}
	return sorted
}
