package daemon

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

func groupOf(replicas int, settings, userData string) string {
	return rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/22") + rig.Doc("MachineGroup/web",
		fmt.Sprintf("replicas: %d, %s template: {flavor: m1.tiny, subnet: n, image: debian-12, userData: %s}", replicas, settings, userData))
}

// gateServers has each create of a server wait for a value on pass. arrived gets one whenever a create begins to wait.
func (f *fixture) gateServers() (arrived <-chan struct{}, pass chan<- struct{}) {
	arrivals, passes := make(chan struct{}, 1000), make(chan struct{})
	f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/servers") {
			arrivals <- struct{}{}
			select {
			case <-passes:
			case <-f.T.Context().Done():
			}
		}
		return forward()
	})
	return arrivals, passes
}

func hasProgress(want ...report.Completion) func(*report.Status) bool {
	return func(s *report.Status) bool { return slices.Equal(s.Progress, want) }
}

func TestTheStatusFollowsARollAndNamesNoServerThatHasGone(t *testing.T) {
	t.Parallel()
	replicas := 3
	thorough := os.Getenv("THOROUGH") != ""
	if thorough {
		replicas = 140
	}
	for name, c := range map[string]struct {
		settings string
		extra    int
	}{
		"in place":     {"", 0},
		"with a surge": {"maxSurge: 1, maxUnavailable: 0,", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Add", "a.yaml", groupOf(replicas, c.settings, "one"))
			require.Equal(t, report.Synced, f.once().State)
			old := f.ids("servers")

			if !thorough {
				f.options.longApply, f.options.progressGap = time.Nanosecond, time.Nanosecond
			}
			arrived, pass := f.gateServers()
			tip := f.repo.Commit("Roll", "a.yaml", groupOf(replicas, c.settings, "two"))
			d := f.run()
			for turn := range replicas + c.extra {
				<-arrived
				want := report.Completion{Resource: "MachineGroup/web", Done: max(turn-c.extra, 0), Total: replicas}
				status := d.Status()
				require.Equal(t, []report.Completion{want}, status.Progress)
				require.Equal(t, report.Progressing, status.State)
				require.Zero(t, status.ExitCode())
				text, present := string(status.JSON()), f.ids("servers")
				for _, id := range slices.Concat(old, present) {
					require.Equal(t, slices.Contains(present, id), strings.Contains(text, id), "server %s in turn %d", id, turn)
				}
				if want.Done == 2 && !thorough {
					f.awaitStatus(f.publishedStatus, hasProgress(want))
					f.requireSays(status, "MachineGroup/web: 2 of 3 machines are up to date.")
					require.Contains(t, f.subjects(), "Continue "+tip[:7]+": 2 of 3 in MachineGroup/web")
				}
				pass <- struct{}{}
			}
			status := f.awaitStatus(f.publishedStatus, func(s *report.Status) bool { return s.Revision.Applied == tip })
			require.Empty(t, status.Progress)
			t.Log(strings.Join(f.subjects(), "\n"))
		})
	}
}

func TestTheStatusFollowsACreateWithinItsOneRoundAndAcrossARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	arrived, pass := f.gateServers()
	f.repo.Commit("Add", "a.yaml", groupOf(3, "", "one"))
	d := f.run()
	for range 3 {
		<-arrived
	}
	pass <- struct{}{}
	progress := hasProgress(report.Completion{Resource: "MachineGroup/web", Done: 1, Total: 3})
	status := f.awaitStatus(d.Status, progress)
	require.Equal(t, "3 ready, 3 waiting", status.StateCounts())
	require.Contains(t, string(status.JSON()), f.ids("servers")[0])

	d.stop()
	reached, release := f.hang()
	defer release()
	d = f.run()
	<-reached
	require.True(t, progress(d.Status()), d.Status().Text(false))
}

func TestAGroupIsCountedWhileALaterPassOnlyWaitsForItsServers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{BootTime: time.Hour})
	f.repo.Commit("Add", "a.yaml", groupOf(2, "", "one"))
	d := f.run()
	f.waitFor("servers", 2)
	d.stop()

	d = f.run()
	status := f.awaitStatus(d.Status, func(s *report.Status) bool { return !s.Freshness.Doubtful() && len(s.Pending) == 0 })
	require.Equal(t, []string{"MachineGroup/web: 0 of 2 machines are up to date."}, status.ProgressNotes())
}

func TestAPassOfManyRoundsGetsFewCommits(t *testing.T) {
	t.Parallel()
	const rounds, roundTime = 140, 30 * time.Second
	a := announcer{slowRead: slowRead, longApply: longApply, progressGap: progressGap}
	pass := &liveStatus{news: true}
	plan := &planner.Plan{}
	for i := range rounds {
		step := &planner.Step{Action: planner.Create, Key: resource.Key{Kind: "Network", Name: fmt.Sprint("n", i)}}
		plan.Steps = append(plan.Steps, step)
		plan.Ops = append(plan.Ops, &planner.Op{Verb: planner.OpCreate, Key: step.Key, Step: step})
	}
	pass.planned(report.Input{}, plan)
	began := time.Now()
	require.Nil(t, a.due(pass, began, began.Add(longApply-time.Second)))

	var counts []int
	for i, op := range plan.Ops[:rounds-1] {
		pass.change(func() { pass.work.Done(op, nil) })
		if status := a.due(pass, began, began.Add(time.Duration(i+1)*roundTime)); status != nil {
			counts = append(counts, status.Progress[0].Done)
		}
	}
	require.Equal(t, []int{1, 2, 3, 5, 8, 12, 14, 21, 28, 42, 56, 70, 84, 98, 112, 126}, counts)
	require.Equal(t, "139 of 140", a.due(pass, began, began.Add(2*time.Hour)).Progress[0].Count(), "a pass that stalls is not left behind")
	require.Nil(t, a.due(pass, began, began.Add(100*time.Hour)), "time alone makes no commit")
}

func TestAStepIsInTheLogEvenIfACommitFromTheMiddleOfThePassHadTheSameFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.options.longApply = time.Nanosecond
	f.options.progressGap = time.Nanosecond
	f.Make(client.Network, "networks", "network", map[string]any{"name": "held"})
	group := func(ports string) string {
		return rig.Doc("Network/held", "") + rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: ["+ports+"]}]")
	}
	f.repo.Commit("Add a group", "a.yaml", group("22"))
	d := f.run()
	d.sync()

	var written atomic.Bool
	reached, release := f.stall(func(r *simulator.Request) bool {
		if isPost(r, "security-group-rules") {
			written.Store(true)
		}
		return written.Load() && strings.HasSuffix(r.Path, "/security-groups")
	})
	tip := f.repo.Commit("Open a port", "a.yaml", group("22, 4242"))
	d.fetches.send()
	<-reached
	f.awaitStatus(f.publishedStatus, func(s *report.Status) bool {
		return s.Revision.Attempted == tip && resourceIn(s, "SecurityGroup/g").State == planner.Ready
	})
	release()
	d.sync()
	require.Equal(t, 1, strings.Count(f.repo.Remote("log", "--format=%B", statusBranch), "+ ingress tcp 4242"))
}
