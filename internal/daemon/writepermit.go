package daemon

import (
	"context"
	"sync"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// permit decides, plan by plan, whether one run of the reconciler may write. It looks for what shows only once there is a plan:
// a state that is older than the cloud, and another daemon.
type permit struct {
	s      *session
	target *target
	// readOnlyReason is why the run was ended, and replan says that its plan is out of date.
	readOnlyReason string
	replan         bool

	// writing says that the run has been allowed to write to the cloud.
	writing bool
	// stop ends the run, which guard does if another daemon takes over.
	stop  context.CancelFunc
	guard sync.WaitGroup
}

// end follows the run.
func (p *permit) end() {
	p.stop()
	p.guard.Wait()
	if p.writing && p.s.standsBy() {
		p.replan = true
	}
}

func (p *permit) allows(ctx context.Context, plan *planner.Plan, snapshot *resource.Snapshot) bool {
	s := p.s
	p.readOnlyReason, p.replan = s.checkCloud(p.target, plan, snapshot)
	if p.readOnlyReason != "" || p.replan {
		return false
	}
	if s.Reports() == "" {
		return true
	}
	if len(plan.Ops) > 0 && !p.writing {
		if s.target.Load().unreachable == nil {
			end := s.statuses.waitFor("the Git remote")
			s.takeOver(ctx)
			end()
		}
		// The old writer may have changed the cloud since the snapshot.
		p.replan = s.awaitHandover(ctx)
	}
	p.replan = p.replan || s.standsBy()
	if p.replan {
		return false
	}
	if len(plan.Ops)+len(plan.Later)+len(plan.Errors) == 0 && s.role().Awaits != "" {
		s.endHandover() // the old writer has nothing to do either, and looks at the branch before it next writes
	}
	if len(plan.Ops) > 0 && !p.writing {
		p.writing = true
		p.guard.Go(func() { s.guardWrites(ctx, p.stop) })
	}
	return true
}
