package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// machines is a plan that makes a port and a server for each of n machines.
func machines(n int) *planner.Plan {
	plan := &planner.Plan{}
	for i := range n {
		machine := resource.Key{Kind: machineKind, Name: fmt.Sprint("web-", i)}
		for _, kind := range []string{"Port", serverKind} {
			step := &planner.Step{Action: planner.Create, Key: machine.Sibling(kind, machine.Name), Path: []resource.Key{machine}}
			plan.Steps, plan.Ops = append(plan.Steps, step), append(plan.Ops, &planner.Op{Verb: planner.OpCreate, Key: step.Key, Step: step})
		}
	}
	return plan
}

func TestPlainProgressHasALineWhenAMachineStartsAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p, plan := NewProgress(&out, false), machines(2)
		p.Planned(plan)
		for _, op := range plan.Ops[:2] {
			p.Observe(executor.Event{Op: op, Phase: executor.Started})
			time.Sleep(time.Second)
			p.Observe(executor.Event{Op: op, Phase: executor.Done})
		}
		p.Observe(executor.Event{Op: plan.Ops[2], Phase: executor.Started})
		p.Observe(executor.Event{Op: plan.Ops[2], Phase: executor.Failed, Err: errors.New("no\x1b[2J\nway")})
		p.Close()
		require.Equal(t, `  Machine/web-0            creating
+ Machine/web-0            created in 2.0s
  Machine/web-1            creating
! Machine/web-1            failed: Port/web-1: no\x1b[2J\nway
`, out.String())
	})
}
