package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// A daemon's pass follows another, so its first plan need not always wait for a listing of everything. There are two shortcuts:
//
//   - A revision that only adds things gets a head start. The pass reads what those things need, creates them, and lists
//     everything in its second round.
//   - A pass that expects nothing to do lets drivers reuse a listing that the cloud says has not changed.
//
// A shortcut's plan is thrown away as soon as it holds anything else, and the pass begins again with whole listings. So no field
// is changed, and nothing is deleted, replaced or made again, on less than those.

// maxRereads is how many objects a head start reads one by one. For more, the whole listings cost no more.
const maxRereads = 12

// shortcut returns a pass's first plan with its snapshot, or nil if the pass must list everything.
func (r *Reconciler) shortcut(ctx context.Context, login *resource.Snapshot, req *Request) (*planner.Plan, *resource.Snapshot) {
	previous := req.Previous
	if previous == nil || len(previous.Last.Ops)+len(previous.Last.Errors) > 0 || !maps.Equal(previous.Snapshot.Projects, login.Projects) {
		return nil, nil
	}
	if !slices.Equal(previous.asked, req.asked) {
		expected := planner.Compute(r.input(previous.Snapshot, req, r.Store.Records(), nil))
		if writes(expected) {
			return r.headStart(ctx, previous.Snapshot, expected, req)
		}
	}
	if req.FullInterval == 0 {
		return nil, nil
	}
	snapshot := new(*login)
	snapshot.ReuseFor = req.FullInterval
	plan, err := r.plan(ctx, &snapshot, req)
	if err != nil || writes(plan) {
		return nil, nil
	}
	return plan, snapshot
}

// writes reports whether a plan changes the cloud or a record.
func writes(plan *planner.Plan) bool {
	return len(plan.Ops)+len(plan.Records) > 0
}

// headStart reads again what the expected plan needs of an old snapshot, and plans again.
func (r *Reconciler) headStart(ctx context.Context, old *resource.Snapshot, expected *planner.Plan, req *Request) (*planner.Plan, *resource.Snapshot) {
	read, ok := r.needsOfAdditions(expected)
	if !ok || len(read.objects) > maxRereads {
		return nil, nil
	}
	snapshot, ok := r.Reread(ctx, old, slices.Collect(maps.Keys(read.listings)), slices.Collect(maps.Keys(read.objects)))
	if !ok {
		return nil, nil
	}
	plan, err := r.plan(ctx, &snapshot, req)
	if err != nil {
		return nil, nil
	}
	needed, ok := r.needsOfAdditions(plan)
	if !ok || !read.covers(needed) {
		return nil, nil
	}
	return plan, snapshot
}

// needs are the parts of a snapshot that some creates depend on: whole listings, and single objects.
type needs struct {
	listings map[resource.Scope]bool
	objects  map[resource.ObjectID]bool
}

func (n needs) covers(other needs) bool {
	for scope := range other.listings {
		if !n.listings[scope] {
			return false
		}
	}
	for id := range other.objects {
		if !n.objects[id] && !n.listings[id.Scope] {
			return false
		}
	}
	return true
}

// needsOfAdditions returns what a plan's creates depend on, and false if the plan does anything but create new things.
//
// A new port, for example, needs its network and its security groups. It also needs the listing of ports, which may hold one of
// its name. A new rule needs only its group: a part has no name, and OpenStack refuses one that it already has.
func (r *Reconciler) needsOfAdditions(plan *planner.Plan) (needs, bool) {
	others := len(plan.Held) + len(plan.Later) + len(plan.Errors) + len(plan.Approved) + len(plan.Requests)
	if len(plan.Ops) == 0 || others > 0 {
		return needs{}, false
	}
	records := r.Store.Records()
	statuses := make(map[resource.Key]*planner.ResourceStatus, len(plan.Statuses))
	for _, status := range plan.Statuses {
		statuses[status.Key] = status
	}
	n := needs{listings: map[resource.Scope]bool{}, objects: map[resource.ObjectID]bool{}}
	concerned := map[resource.Key]bool{}
	var marked []resource.Key
	for _, op := range plan.Ops {
		if writesOnlyMarker(op) {
			marked = append(marked, op.Key)
			continue
		}
		if !isAddition(op) || records[op.Key] != nil {
			return needs{}, false
		}
		concerned[op.Key] = true
		looksUp := n.addLookups(op)
		for _, key := range slices.Concat(statuses[op.Key].Needs, op.Resource.Path) {
			concerned[key] = true
			switch used := statuses[key]; {
			case used == nil, used.Virtual && !slices.Contains(op.Resource.Path, key):
				return needs{}, false // a composite's attributes come from parts that the plan does not name
			case used.Borrowed:
				looksUp = true
				n.listings[key.Scope()] = true
			case used.Object != nil && !used.Virtual:
				n.objects[resource.ObjectID{Scope: key.Scope(), ID: used.Object.ID}] = true
			}
		}
		if op.Kind.Ownership != resource.Part || looksUp { // the parent of such a part may hold others' parts
			n.listings[op.Key.Scope()] = true
		}
	}
	maps.DeleteFunc(n.objects, func(id resource.ObjectID, _ bool) bool { return n.listings[id.Scope] })
	if slices.ContainsFunc(marked, func(key resource.Key) bool { return !concerned[key] }) {
		return needs{}, false
	}
	for key, record := range plan.Records {
		if record == nil || !concerned[key] {
			return needs{}, false
		}
	}
	return n, true
}

// addLookups adds the listings in which a create's references are looked up, and reports whether there are any.
func (n needs) addLookups(op *planner.Op) (found bool) {
	for _, at := range op.Kind.Refs(op.Resource.Spec) {
		if at.Ref.Existing != nil {
			n.listings[resource.Scope{Cloud: op.Key.Cloud, Kind: at.Field.Ref}] = true
			found = true
		}
	}
	return found
}

// writesOnlyMarker reports whether an operation only notes in a marker that the manifest has changed, as it has when it gains a part.
func writesOnlyMarker(op *planner.Op) bool {
	if op.Verb != planner.OpUpdate || op.Step == nil || op.Marker == nil || op.Interim || op.Rebuilds {
		return false
	}
	return op.Step.Action == planner.Update && !op.Step.Drift && len(op.Step.Changes)+len(op.WriteOnly) == 0
}

// isAddition reports whether an operation makes something that Git asks for and that takes the place of nothing.
func isAddition(op *planner.Op) bool {
	if op.Verb != planner.OpCreate || op.Resource == nil || !op.Resource.Surge.IsZero() {
		return false
	}
	return op.Step.Action == planner.Create && !op.Step.Drift && !op.Step.PutsBack && !op.Step.Repair
}
