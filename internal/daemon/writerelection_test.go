package daemon

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/config"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/test/rig"
)

func claimSubject(d *Daemon) string {
	return "Become the writer on " + d.session.Load().election.self.Host
}

// twoHosts returns two installations with one owner, one repository and one project. A new writer waits for the old one's word
// for longer than any test runs.
func twoHosts(t *testing.T) (a, b *fixture) {
	t.Parallel()
	a = newFixture(t, simulator.Options{})
	a.options.timing = timing{check: 60 * time.Millisecond, timeout: time.Minute, drain: 300 * time.Millisecond, handover: time.Hour}
	set := *a.set
	set.State = filepath.Join(t.TempDir(), "second.db")
	b = &fixture{Project: a.Project, repo: a.repo, set: &set, options: a.options}
	b.options.Settings = func() (*config.Settings, error) { return b.set, nil }
	return a, b
}

func (f *fixture) statusTip() string { return f.repo.Remote("rev-parse", statusBranch) }

func TestOfTwoDaemonsOnlyTheNewerWrites(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"a new state", "a copied state"} {
		t.Run(state, func(t *testing.T) {
			a, b := twoHosts(t)
			a.repo.Commit("Add", "a.yaml", bystander())
			a.once()
			if state == "a copied state" {
				data, err := os.ReadFile(a.set.State)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(b.set.State, data, 0o600))
			}
			old := a.run()
			old.sync()
			newer := b.run()
			require.Empty(t, newer.sync().Warnings)

			a.repo.Commit("Add more", "b.yaml", volume("data"))
			status := old.sync()
			require.Contains(t, status.Waiting, "this one stands by")
			require.Contains(t, warned(status), "a second daemon has this owner")
			require.Empty(t, a.ids("volumes"))
			require.Contains(t, warned(newer.sync()), "stands by and writes nothing")
			require.Contains(t, a.published("status.json"), "stands by and writes nothing")
			_, err := old.Approve(t.Context(), "0123456789ab")
			require.ErrorContains(t, err, "stands by")

			tip := a.statusTip()
			old.sync()
			newer.sync()
			old.stop()
			require.Equal(t, tip, a.statusTip(), "idle passes make no commit")
			a.repo.Commit("Add a third", "c.yaml", volume("more"))
			require.Contains(t, a.once().Waiting, "stands by", "a restart ends no standby")
			require.Len(t, a.ids("volumes"), 1)
			require.Equal(t, tip, a.statusTip())

			newer.sync()
			old = a.run()
			old.sync()
			require.Empty(t, old.resume().Warnings)
			require.Contains(t, warned(newer.sync()), "this one stands by")
			require.Contains(t, warned(old.sync()), "stands by and writes nothing")
			newer.stop()
			require.Empty(t, old.resume().Warnings)
			require.Len(t, a.ids("volumes"), 2)
		})
	}
}

func TestTwoDaemonsThatStartTogetherMakeNothingTwice(t *testing.T) {
	a, b := twoHosts(t)
	a.set.GitInterval, b.set.GitInterval = 100*time.Millisecond, 100*time.Millisecond
	a.repo.Commit("Add", "a.yaml", bystander()+volume("data")+firewall("22"))
	first, second := a.run(), b.run()
	require.Eventually(t, func() bool {
		one, other := first.Status(), second.Status()
		bothSaySo := len(one.Warnings) > 0 && len(other.Warnings) > 0
		return bothSaySo && (one.State == report.Synced || other.State == report.Synced)
	}, time.Minute, 10*time.Millisecond)
	require.NotEqual(t, first.session.Load().standsBy(), second.session.Load().standsBy())
	require.Equal(t, []string{"networks other", "security_groups web", "volumes data"}, a.Census())
	for _, r := range a.Sim.Requests() {
		require.False(t, r.Method == http.MethodDelete && !strings.Contains(r.Path, "security-group-rules"), "a duplicate was deleted: %s", r.Path)
	}
}

func TestATakeoverStopsAPassThatIsWriting(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", rig.Doc("Network/n", "")+rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24"))
	made := make(chan struct{})
	a.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Writes() && strings.HasSuffix(r.Path, "/networks") {
			close(made)
			<-t.Context().Done()
		}
		return reply
	})
	old := a.run()
	<-made
	require.Equal(t, report.Synced, b.run().sync().State)
	require.Contains(t, warned(old.sync()), "this one stands by")
	require.Len(t, a.ids("networks"), 1)
	require.Len(t, a.ids("subnets"), 1)
}

func TestMovingToANewHostNeedsNoCeremony(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	tip := a.statusTip()
	require.Empty(t, b.once().Warnings)
	require.Equal(t, tip, a.statusTip(), "an idle single pass displaces nobody")

	b.options.timing.handover = 200 * time.Millisecond
	commit := a.repo.Commit("Add more", "b.yaml", volume("data"))
	status := b.once()
	require.Equal(t, report.Synced, status.State)
	require.Empty(t, status.Warnings)
	require.Contains(t, a.published("status.json"), `"applied": "`+commit)
}

func TestADryRunNeverTakesOver(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	tip := a.statusTip()
	a.repo.Commit("Add more", "b.yaml", volume("data"))
	b.set.DryRun = true
	require.Contains(t, warned(b.run().sync()), "leaves the status branch alone")
	require.Equal(t, tip, a.statusTip())
	require.Equal(t, report.Synced, a.once().State)
}

func TestADaemonThatCannotPushGoesOn(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	a.repo.Commit("Add more", "b.yaml", volume("data"))
	a.repo.RefusePushes("read only")
	status := b.run().sync()
	require.Equal(t, report.Synced, status.State)
	require.Contains(t, warned(status), "the status branch is behind")
}

func TestAStatusBranchWithNoWriterGetsOneOnlyWithAChange(t *testing.T) {
	a, b := twoHosts(t)
	a.repo.Commit("Add", "a.yaml", bystander())
	a.once()
	a.repo.Git("fetch", "origin")
	a.repo.Git("switch", statusBranch)
	a.repo.Git("rm", source.WriterFile)
	tip := a.repo.Commit("As before there were writers")
	a.repo.Git("switch", "main")

	d := b.run()
	d.sync()
	require.Equal(t, tip, a.statusTip())
	a.repo.Commit("Add more", "b.yaml", volume("data"))
	require.Equal(t, report.Synced, d.sync().State)
	require.Contains(t, a.published(source.WriterFile), d.session.Load().election.self.ID)
}

func TestTheWriterFileIsUntrustedText(t *testing.T) {
	require.Zero(t, parseWriterFile([]byte("<html>")))
	read := parseWriterFile([]byte(`{"writer": {"id": "a\u001b[2J", "host": "` + strings.Repeat("<b>\\n", 100) + `"}}`))
	require.Equal(t, identity{ID: "a??2J", Host: strings.Repeat("?b??", 16)}, read.Writer)
}
