package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/statestore"
)

// The names of the state's values that a pass keeps.
const (
	projectsValue = "projects"
	approvedValue = "approved"
)

// CheckProjects logs in, and returns the error with which a pass would refuse to begin. It writes nothing.
func (r *Reconciler) CheckProjects(ctx context.Context) error {
	_, err := r.login(ctx, false)
	return err
}

// login returns a snapshot with the projects, once they are known to be those of the state.
func (r *Reconciler) login(ctx context.Context, save bool) (*resource.Snapshot, error) {
	snapshot, err := r.Login(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]resource.Project{}
	r.Store.Value(projectsValue, &known)
	for _, name := range slices.Sorted(maps.Keys(snapshot.Projects)) {
		now := snapshot.Projects[name]
		if now.ID == "" {
			continue
		}
		if was, has := known[name]; has && !was.SameProject(now) {
			return nil, fmt.Errorf("%s now leads to %s, but the state is that of %s; correct the credentials, or use another --state for another project",
				cloudName(name), projectName(now), projectName(was))
		}
		known[name] = now
	}
	if save {
		err = r.Store.SetValue(projectsValue, known)
	}
	return snapshot, err
}

func cloudName(name string) string {
	if name == "" {
		return "the cloud"
	}
	return fmt.Sprintf("the cloud %q", name)
}

func projectName(p resource.Project) string {
	name := fmt.Sprintf("project %q (%s)", p.Name, p.ID)
	if p.Site != "" {
		name += " in " + p.Site
	}
	return name
}

// savePlanState stores what a plan found, and its approvals, before its first write.
func (r *Reconciler) savePlanState(req *Request, plan *planner.Plan, snapshot *resource.Snapshot) error {
	if err := r.saveOrphanScopes(req, plan, snapshot); err != nil {
		return err
	}
	if err := r.saveReach(req, snapshot); err != nil {
		return err
	}
	// The backlog outranks the records, so it must not be left behind them by a crash or a failed listing.
	if len(plan.Errors) > 0 || len(req.Backlog.Policies) > 0 {
		if err := r.savePolicies(req); err != nil {
			return err
		}
	}
	if err := r.saveRequests(req, plan); err != nil {
		return err
	}
	if err := r.saveHealth(plan.Repairs.Begun); err != nil {
		return err
	}
	if err := r.Store.Put(plan.Records); err != nil {
		return err
	}
	if err := r.dropRecordedPolicies(req, plan); err != nil {
		return err
	}
	return r.Store.SetValue(approvedValue, plan.Approved)
}

// HasApprovals reports whether a state holds steps that were approved and are not done.
func HasApprovals(store *statestore.Store) bool {
	var approved []string
	store.Value(approvedValue, &approved)
	return len(approved) > 0
}

// ForgetApprovals has those steps wait for a code again.
func ForgetApprovals(store *statestore.Store) error {
	if !HasApprovals(store) {
		return nil
	}
	return store.SetValue(approvedValue, nil)
}
