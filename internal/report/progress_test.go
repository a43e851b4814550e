package report

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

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

// screen holds the lines of a terminal that obeys the two sequences which Progress sends.
type screen struct {
	lines  []string
	cursor int
}

func (s *screen) Write(frame []byte) (int, error) {
	parts := regexp.MustCompile(`(?s)^\r \x1b\[J\r(.*?)(?:\x1b\[(\d+)A)?$`).FindStringSubmatch(string(frame))
	s.lines = s.lines[:s.cursor]
	for line := range strings.Lines(parts[1]) {
		s.lines = append(s.lines, strings.TrimSuffix(line, "\n"))
	}
	up, _ := strconv.Atoi(parts[2])
	s.cursor = len(s.lines) - up
	return len(frame), nil
}

func TestLiveProgressFitsASmallWindowAndLeavesOnlyWhatEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &screen{}
		p, plan := NewProgress(s, true), machines(1000)
		p.colour, p.size = false, func() (int, int) { return 24, 6 }
		p.Planned(plan)
		for _, op := range plan.Ops {
			p.Observe(executor.Event{Op: op, Phase: executor.Started})
		}
		time.Sleep(time.Second + frameTime/2)
		synctest.Wait()
		require.Len(t, s.lines, 5)
		require.Contains(t, s.lines[4], "0 of 1000 done")
		for _, line := range s.lines {
			require.Less(t, utf8.RuneCountInString(line), 24)
		}
		require.Contains(t, s.lines[3], "…web-3, 1.0s")
		s.lines = append(s.lines, "what a narrower window wrapped")
		for _, op := range plan.Ops {
			p.Observe(executor.Event{Op: op, Phase: executor.Done})
		}
		p.Close()
		require.Len(t, s.lines, 1000)
		require.Regexp(t, `^\+ Machine/web-0 +created`, s.lines[0])
	})
}
