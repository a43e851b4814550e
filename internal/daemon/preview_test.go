package daemon

import (
	"context"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/test/rig"
)

// propose pushes a branch off main with the given files.
func (f *fixture) propose(branch string, files ...string) {
	f.repo.Git("switch", "-c", branch, "main")
	f.repo.Commit("Propose", files...)
	f.repo.Git("switch", "main")
}

func TestPreviewsShowConflictsAndNotOthersLaterWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", "mtu: 1400"))
	f.propose("behind", "b.yaml", rig.Doc("Network/b", ""))
	f.propose("clash", "a.yaml", rig.Doc("Network/a", "mtu: 1300"))
	f.propose("broken", "x.yaml", "kind: [")
	f.repo.Commit("Go on", "a.yaml", rig.Doc("Network/a", "mtu: 1350"), "later.yaml", rig.Doc("Network/later", ""))
	f.once()
	require.Contains(t, f.published("plans/behind.md"), "Network/b")
	require.NotContains(t, f.published("plans/behind.md"), "later")
	require.Contains(t, f.published("plans/clash.md"), "would conflict")
	require.Contains(t, f.published("plans/broken.md"), "no plan")

	tip := f.repo.Remote("rev-parse", statusBranch)
	_, err := f.start().Sync(t.Context())
	require.NoError(t, err)
	require.Equal(t, tip, f.repo.Remote("rev-parse", statusBranch), "a restart makes no commit")
}

func TestABranchMayAddOnlySoMuchToAPreview(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	padding := "#" + strings.Repeat("x", 2<<20)
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""), "large.yaml", padding)
	f.propose("small", "b.yaml", rig.Doc("Network/b", ""), "foreign.yaml", strings.Repeat("---\n{apiVersion: other/v1, kind: X}\n", 2*maxPreviewWarnings))
	f.propose("bytes", "b.yaml", padding)
	f.propose("resources", "b.yaml", rig.Doc("MachineGroup/g", "replicas: 1000, template: {flavor: f, image: i, network: a, ports: [{}, {}, {}]}"))
	f.once()
	require.Regexp(t, "(?s)Network/b.*there are more", f.published("plans/small.md"))
	require.Contains(t, f.published("plans/bytes.md"), "more than 2 MiB")
	require.Contains(t, f.published("plans/resources.md"), "more than 5000 resources")
}

func TestThePreviewOfABranchThatCannotBeFetchedStaysTheSameAsItMoves(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	d := f.start()
	_, err := d.Sync(t.Context())
	require.NoError(t, err)
	at := func(commit string) string {
		s := d.session.Load()
		return string(s.readBranch(t.Context(), s.previewBase.Load(), source.Branch{Name: "other-status", ID: commit, Err: source.ErrTooLarge}).rendered)
	}
	require.Contains(t, at("1111111"), "too large")
	require.Equal(t, at("1111111"), at("2222222"))
}

// slowPreview pushes a branch whose plan waits for the cloud's flavors, which the watched branch does not need.
func (f *fixture) slowPreview() (reached <-chan struct{}) {
	f.repo.Commit("Add", "a.yaml", rig.Doc("Network/a", ""))
	f.propose("slow", "b.yaml", rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, network: a"))
	reached, _ = f.stall(func(r *simulator.Request) bool { return strings.Contains(r.Path, "flavors") })
	return reached
}

func TestAPreviewThatTakesTooLongSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	f.slowPreview()
	f.options.previewTime = 200 * time.Millisecond
	f.once()
	require.Contains(t, f.published("plans/slow.md"), "took too long")
}

func TestANewRevisionTakesTheOnlyConnectionFromAPreview(t *testing.T) {
	t.Parallel()
	f := newFixture(t, simulator.Options{})
	reached := f.slowPreview()
	f.options.previewTime, f.set.Timeout, f.set.MaxConcurrency, f.set.GitInterval = time.Hour, time.Hour, 1, 20*time.Millisecond
	f.start()
	select {
	case <-reached:
	case <-time.After(time.Minute):
		require.Fail(t, "the preview did not ask for flavors")
	}
	f.repo.Commit("Add more", "c.yaml", rig.Doc("Network/c", ""))
	f.waitFor("networks", 2)
}

// zone answers every query alike, and keeps the names.
type zone struct{ asked sync.Map }

func (z *zone) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	z.asked.Store(name, true)
	return []netip.Addr{netip.MustParseAddr("192.0.2.7")}, nil
}

func TestAPreviewResolvesOnlyTheHostNamesOfTheWatchedBranch(t *testing.T) {
	t.Parallel()
	f, dns := newFixture(t, simulator.Options{}), &zone{}
	f.options.resolver = dns
	f.repo.Commit("Add", "a.yaml", rig.Doc("FloatingIP/a", "floatingIP: known.example.org"))
	f.propose("probe", "b.yaml", rig.Doc("FloatingIP/b", "floatingIP: private.example.org"))
	f.once()
	require.Contains(t, f.published("plans/probe.md"), "no new host name, such as private.example.org")
	require.NotContains(t, f.published("plans/probe.md"), "known.example.org cannot")
	_, asked := dns.asked.Load("private.example.org")
	require.False(t, asked)
}
