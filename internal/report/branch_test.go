package report_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// estate is a plan with n ports and as many servers on 50 networks, of which the first server has failed.
func estate(n int) *planner.Plan {
	plan := &planner.Plan{}
	add := func(kind string, i int, needs ...resource.Key) resource.Key {
		key := resource.Key{Kind: kind, Name: fmt.Sprint("r", i)}
		object := &resource.Object{ID: key.String(), Addresses: []resource.Address{{IP: fmt.Sprintf("10.0.%d.%d", i/250, i%250+1)}}}
		plan.Statuses = append(plan.Statuses, &planner.ResourceStatus{Key: key, State: planner.Ready, Object: object, Needs: needs})
		return key
	}
	for i := range 50 {
		add("Network", i)
	}
	for i := range n {
		add("Server", i, add("Port", i, plan.Statuses[i%50].Key))
	}
	plan.Statuses[51].State = planner.Failed
	return plan
}

func TestALargeEstateKeepsAShortReadmeThatShowsWhatFailed(t *testing.T) {
	status := report.Summarize(report.Input{Plan: estate(1000)})
	files := report.BranchFiles(status)
	require.Len(t, files, 2050+4)
	require.Less(t, len(files["README.md"]), 12_000)
	require.ElementsMatch(t, []report.Node{
		{Kind: "Network", Count: 50, State: planner.Ready}, {Kind: "Port", Count: 1000, State: planner.Ready},
		{Kind: "Server", Count: 999, State: planner.Ready}, {Kind: "Server", Name: "r0", Count: 1, State: planner.Failed},
	}, status.Graph().Nodes)
	require.Len(t, status.Graph().Edges, 3)
}

func BenchmarkBranchFiles(b *testing.B) {
	for _, n := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			plan := estate(n / 2)
			for b.Loop() {
				report.BranchFiles(report.Summarize(report.Input{Plan: plan}))
			}
		})
	}
}

func TestAResourceInTwoCloudsGetsTwoFiles(t *testing.T) {
	files := report.BranchFiles(report.Summarize(report.Input{Plan: &planner.Plan{Statuses: []*planner.ResourceStatus{
		{Key: resource.Key{Kind: "Volume", Name: "a"}}, {Key: resource.Key{Cloud: "two", Kind: "Volume", Name: "a"}},
	}}}))
	require.Contains(t, files, "resources/Volume/a.yaml")
	require.Contains(t, files, "resources/Volume/a@two.yaml")
}

func TestSubjectsTellWhatHappened(t *testing.T) {
	at := func(attempted, applied string, in report.Input) *report.Status {
		if in.Revision = (report.Revision{Attempted: attempted, Applied: applied}); in.Plan == nil {
			in.Plan = &planner.Plan{}
		}
		return report.Summarize(in)
	}
	key := resource.Key{Kind: "Server", Name: "db"}
	inState := func(state planner.State, reason string) report.Input {
		return report.Input{Plan: &planner.Plan{Statuses: []*planner.ResourceStatus{{Key: key, State: state, Reason: reason, Message: "why"}}}}
	}
	problems := report.Input{Errors: []error{fmt.Errorf("reading: %w", resource.Problems{
		{Position: resource.Position{File: "web.yaml", Line: 14}, Message: "unknown field"}, {Message: "another"},
	})}}
	synced, rejected := at(oldCommit, oldCommit, report.Input{}), at(newCommit, oldCommit, problems)
	paused, down := at(oldCommit, oldCommit, report.Input{Paused: true}), report.Input{Errors: []error{errors.New("Keystone did not answer")}}
	require.Equal(t, []string{"web.yaml:14: unknown field", "another"}, rejected.Errors)

	for want, pair := range map[string][2]*report.Status{
		"Reject 1a2b3c4: web.yaml:14: unknown field": {synced, rejected},
		"Report an error: Keystone did not answer":   {synced, at(oldCommit, oldCommit, down)},
		"Fail 1a2b3c4: Keystone did not answer":      {synced, at(newCommit, oldCommit, down)},
		"Return to sync at 0a1b2c3":                  {at(oldCommit, oldCommit, down), synced},
		"Apply 1a2b3c4: nothing to change":           {synced, at(newCommit, newCommit, report.Input{})},
		"Report the failure of Server/db":            {synced, at(oldCommit, oldCommit, inState(planner.Failed, planner.ReasonError))},
		"Wait for Server/db":                         {synced, at(newCommit, oldCommit, inState(planner.Waiting, planner.ReasonQuota))},
		"Pause":                                      {synced, paused},
		"Resume":                                     {paused, synced},
		"Update the previews":                        {synced, synced},
		"Plan 1a2b3c4: 1 to create": {synced, at(newCommit, oldCommit, report.Input{
			Waiting: "a dry run", Plan: &planner.Plan{Steps: []*planner.Step{{Action: planner.Create, Key: key}}},
		})},
	} {
		subject, _, _ := strings.Cut(report.CommitMessage(pair[0], pair[1], nil), "\n")
		require.Equal(t, want, subject)
	}
	corrected := []report.Step{{Action: planner.Update, Kind: "SecurityGroup", Name: "web", Drift: true}}
	require.Equal(t, "Correct drift in SecurityGroup/web", report.Subject(rejected, rejected, corrected))
}

func TestAPassThatCouldNotBeginIsAFailureWithEmptyLists(t *testing.T) {
	status := report.Summarize(report.Input{Owner: "prod", Errors: []error{nil, errors.Join(errors.New("one"), errors.New("two"))}})
	require.JSONEq(t, `{"version": 1, "owner": "prod", "state": "failed", "unread": true, "revision": {"attempted": "", "applied": ""},
		"errors": ["one", "two"], "warnings": [], "held": [], "pending": [], "resources": []}`, string(status.JSON()))
	require.Equal(t, 1, status.ExitCode())
}

func TestAPreviewSaysWhyItHasNoPlan(t *testing.T) {
	content := report.Preview{Branch: "topic", Into: "main", Conflicts: []string{"web.yaml"}}.Markdown()
	require.Regexp(t, `(?s)^# Merging topic into main\n.*would conflict.*\n- web.yaml\n$`, string(content))
	content = report.Preview{Errors: []error{resource.Problems{{Position: resource.Position{File: "web.yaml", Line: 3}, Message: "bad"}}}}.Markdown()
	require.Contains(t, string(content), "\n- web.yaml:3: bad\n")
}

func TestAHugePreviewKeepsItsDangerousEndAndItsCode(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	plan := &planner.Plan{Approval: "0123456789ab", Held: []*planner.Step{{Action: planner.Replace, Key: resource.Key{Kind: "Server", Name: "db"}, Held: "data"}}}
	for i := range 300 {
		plan.Steps = append(plan.Steps, &planner.Step{Action: planner.Create, Key: resource.Key{Kind: "Network", Name: fmt.Sprint("n", i)}, Summary: long[:5000]})
	}
	content := string(report.Preview{Plan: plan, Warnings: []string{long}}.Markdown())
	require.Less(t, len(content), 300<<10)
	require.Regexp(t, `(?s)300 to create, 1 to replace.*did not fit here.*± Server/db.*Osgitops-Approve: 0123456789ab`, content)
}

// clusterStatus is that of the example cluster, beside a machine that has a label and a floating IP.
func clusterStatus(t *testing.T) *report.Status {
	t.Helper()
	manifests := rig.Example("cluster") + ground + strings.Replace(database, `name: "db"`, "name: db, labels: {team: data-eng}", 1)
	return statusOf(t, rig.Simulated(t).Apply(manifests).Last, manifests)
}

func TestTheInventoryReachesAClusterThroughItsBastion(t *testing.T) {
	t.Parallel()
	status := clusterStatus(t)
	files := report.BranchFiles(status)
	golden(t, "hosts.yaml", string(files["inventory/hosts.yaml"]))
	config := string(files["inventory/ssh_config"])
	require.Contains(t, config, "Host k8s-bastion\n  HostName "+find(t, status, "Machine/k8s-bastion").IPs(true)+"\n\n")
	require.Contains(t, config, "Host worker-1\n  HostName "+find(t, status, "Machine/worker-1").IPs(false)+"\n  ProxyJump k8s-bastion\n")
	require.Contains(t, config, "Host db\n  HostName "+find(t, status, "Machine/db").IPs(true)+"\n\n")
}
