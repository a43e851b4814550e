package reconcile

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
)

const backlogValue = "backlog"

// Backlog is what revisions have shown and no pass has dealt with yet, as during a pause or while the cloud is down. Every pass
// with the same state honours it. Its JSON is a stored format.
type Backlog struct {
	// Policies are not in the records yet.
	Policies Policies `json:"policies,omitempty"`
	// Refused are the policies of the revisions that were refused since the last good one. They count for removed manifests only,
	// because such a revision must change nothing in the cloud, not even a marker.
	Refused Policies `json:"refused,omitempty"`
	// HoldLosses and HoldDeletes are for the guards of the same names.
	HoldLosses  string `json:"holdLosses,omitempty"`
	HoldDeletes string `json:"holdDeletes,omitempty"`
	// Holds counts the holds that were ever set, so that a pass can tell the one that it began with from a later one.
	Holds int `json:"holds,omitempty"`
}

// ReadBacklog returns a state's backlog.
func ReadBacklog(store *statestore.Store) Backlog {
	var backlog Backlog
	store.Value(backlogValue, &backlog)
	return backlog
}

// ChangeBacklog edits a state's backlog. It may be called while a pass runs.
func ChangeBacklog(store *statestore.Store, edit func(*Backlog)) error {
	return statestore.Update(store, backlogValue, edit)
}

// Reasons returns why steps are held.
func (b Backlog) Reasons() []string {
	return slices.DeleteFunc([]string{b.HoldLosses, b.HoldDeletes}, func(reason string) bool { return reason == "" })
}

// applyBacklog puts the backlog's holds and protection into a request.
func (r *Reconciler) applyBacklog(req *Request) {
	if req.Backlog == nil {
		backlog := ReadBacklog(r.Store)
		req.Backlog = &backlog
		req.policiesUnsaved = true
	}
	req.Desired = req.Backlog.Policies.inherit(req.Desired)
	req.Guards.HoldLosses = cmp.Or(req.Guards.HoldLosses, req.Backlog.HoldLosses)
	req.Guards.HoldDeletes = cmp.Or(req.Guards.HoldDeletes, req.Backlog.HoldDeletes)
}

// savePolicies adds the request's own policies to the backlog, for a pass that cannot put them all in the records.
func (r *Reconciler) savePolicies(req *Request) error {
	if !req.policiesUnsaved || req.ReadOnly || len(req.Desired) == 0 {
		return nil
	}
	req.policiesUnsaved = false
	req.Backlog.Policies = req.Backlog.Policies.Then(PoliciesOf(req.Desired))
	return ChangeBacklog(r.Store, func(b *Backlog) { b.Policies = req.Backlog.Policies })
}

// dropRecordedPolicies empties the backlog's policies once a plan's records are stored.
func (r *Reconciler) dropRecordedPolicies(req *Request, plan *planner.Plan) error {
	if len(plan.Errors) > 0 || len(req.Backlog.Policies) == 0 {
		return nil
	}
	// An object that has neither a manifest nor a record, as after a lost state file, gets no record to hold its policy.
	unrecorded := map[resource.Key]bool{}
	for _, s := range plan.Statuses {
		if s.Removed && !s.Part && r.Store.Record(s.Key).ID == "" {
			unrecorded[resource.Origin(s.Key, s.Path)] = true
		}
	}
	return ChangeBacklog(r.Store, func(b *Backlog) {
		if reflect.DeepEqual(b.Policies, req.Backlog.Policies) { // else a newer revision has arrived, and its pass does this
			b.Policies = slices.DeleteFunc(b.Policies, func(seen SeenPolicy) bool { return !unrecorded[seen.Key] })
		}
	})
}

// EndHolds ends each hold that has no step left to hold at the end of a writing pass. used is the backlog that the pass began with.
// It is for the daemon alone: a folder that a person applies says nothing of what the watched branch would delete.
func (r *Reconciler) EndHolds(used Backlog, last *planner.Plan) error {
	if len(last.Errors) > 0 || len(used.Reasons()) == 0 {
		return nil
	}
	var anyOpen, preciousOpen bool
	for _, s := range last.Statuses {
		// An object that waits, has failed or is paused may hide a deletion or a replacement that shows only later.
		resolved := s.State == planner.Ready || s.State == planner.Drifted || s.Reason == planner.ReasonProtected
		if resolved || s.Object == nil || s.Part || s.Borrowed {
			continue
		}
		anyOpen = true
		preciousOpen = preciousOpen || r.Kinds.Kind(s.Key.Kind).Loss.Any()
	}
	return ChangeBacklog(r.Store, func(b *Backlog) {
		if b.Holds != used.Holds {
			return
		}
		if !preciousOpen {
			b.HoldLosses = ""
		}
		if !anyOpen {
			b.HoldDeletes = ""
		}
	})
}
