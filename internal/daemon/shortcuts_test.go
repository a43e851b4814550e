package daemon

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

func listsAllServers(r simulator.Request) bool {
	return strings.HasSuffix(r.Path, "/servers/detail") && len(r.Query) == 0
}

func TestAPushThatAddsARuleWritesBeforeItListsTheServers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.set.GitInterval = 10 * time.Millisecond
	f.repo.Commit("Add a group", "a.yaml", rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: 22}]"))
	d := f.run()
	d.sync()

	f.Sim.ResetRequests()
	revision := f.repo.Commit("Open a port", "a.yaml", rig.Doc("SecurityGroup/g", "rules: [{protocol: tcp, ports: [22, 443]}]"))
	f.awaitStatus(f.publishedStatus, func(status *report.Status) bool { return status.Revision.Applied == revision })
	requests := f.Sim.Requests()
	written := slices.IndexFunc(requests, simulator.Request.Writes)
	require.Positive(t, written)
	require.Greater(t, slices.IndexFunc(requests, listsAllServers), written)
}

func TestOnlyWithAFullIntervalDoIdlePassesAskNovaWhatChanged(t *testing.T) {
	t.Parallel()
	for _, fullInterval := range []time.Duration{0, time.Hour} {
		f := newFixture(t, simulator.Options{})
		f.set.Interval = 10 * time.Millisecond
		f.set.FullInterval = fullInterval
		f.repo.Commit("Add a server", "a.yaml", rig.Doc("Network/n", "")+rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24")+
			rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n"))
		d := f.run()
		d.sync()
		count := func(matches func(simulator.Request) bool) int {
			return len(slices.DeleteFunc(f.Sim.Requests(), func(r simulator.Request) bool { return !matches(r) }))
		}
		awaitPasses := func(n int) {
			f.Sim.ResetRequests()
			listsRouters := func(r simulator.Request) bool { return strings.HasSuffix(r.Path, "/routers") }
			require.Eventually(t, func() bool { return count(listsRouters) > n }, time.Minute, 5*time.Millisecond)
		}
		awaitPasses(2)
		awaitPasses(3)
		require.Equal(t, fullInterval == 0, count(listsAllServers) > 0)
		require.Equal(t, fullInterval > 0, count(func(r simulator.Request) bool { return r.Query.Has("changes-since") }) > 0)

		f.Sim.ResetRequests()
		d.sync()
		require.Positive(t, count(listsAllServers), "sync lists everything")
	}
}
