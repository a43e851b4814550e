package daemon

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

// backUp copies the state file and the cache, and returns functions that put each back.
func (f *fixture) backUp() (restoreState, restoreCache func()) {
	state, err := os.ReadFile(f.set.State)
	require.NoError(f.T, err)
	cache := filepath.Join(f.T.TempDir(), "cache")
	require.NoError(f.T, os.CopyFS(cache, os.DirFS(f.set.Cache())))
	restoreState = func() { require.NoError(f.T, os.WriteFile(f.set.State, state, 0o600)) }
	restoreCache = func() {
		require.NoError(f.T, os.RemoveAll(f.set.Cache()))
		require.NoError(f.T, os.CopyFS(f.set.Cache(), os.DirFS(cache)))
	}
	return restoreState, restoreCache
}

// outages are the two ways for the remote to give no good revision. Each returns what ends it.
func outages() map[string]func(*fixture) func() {
	return map[string]func(*fixture) func(){
		"the remote is down": func(f *fixture) func() {
			require.NoError(f.T, os.Rename(f.repo.Bare, f.repo.Bare+".away"))
			return func() { require.NoError(f.T, os.Rename(f.repo.Bare+".away", f.repo.Bare)) }
		},
		"the tip is refused": func(f *fixture) func() {
			f.repo.Commit("Break", "broken.yaml", "kind: [")
			return func() { f.repo.Commit("Mend", "broken.yaml", "") }
		},
	}
}

func firewall(ports string) string {
	return rig.Doc("SecurityGroup/web", "rules: [{protocol: tcp, ports: "+ports+"}]")
}

func TestAnOldStateWritesNothingUntilTheRemoteConfirmsARevision(t *testing.T) {
	t.Parallel()
	for outage, begin := range outages() {
		for _, restored := range []string{"the state", "the state and the cache"} {
			for change, later := range map[string]string{
				"a rule changed":   bystander() + firewall("443"),
				"a group removed":  bystander(),
				"a volume added":   bystander() + firewall("22") + volume("new"),
				"a policy changed": rig.Doc("Network/other", "", "protect: true") + firewall("22"),
			} {
				t.Run(outage+", "+restored+", "+change, func(t *testing.T) {
					t.Parallel()
					f := newFixture(t, simulator.Options{})
					f.repo.Commit("Add", "a.yaml", bystander()+firewall("22"))
					f.once()
					restoreState, restoreCache := f.backUp()
					f.repo.Commit("Change", "a.yaml", later)
					f.once()
					restoreState()
					if restored != "the state" {
						restoreCache()
					}
					end, writes := begin(f), f.cloudWrites()

					first := f.run()
					require.Contains(t, first.sync().Waiting, "may be an old copy")
					first.stop()
					d := f.run()
					require.Contains(t, d.sync().Waiting, "may be an old copy")
					end()
					status := d.sync()
					require.Equal(t, report.Synced, status.State)
					require.Empty(t, status.Waiting)
					require.Equal(t, writes, f.cloudWrites())
				})
			}
		}
	}
}

func TestAnOrdinaryRestartStillEnforcesTheLastGoodRevision(t *testing.T) {
	t.Parallel()
	for outage, begin := range outages() {
		t.Run(outage, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, simulator.Options{})
			f.repo.Commit("Add", "a.yaml", rig.Example("web"), "b.yaml", rig.Doc("SecurityGroup/spare", ""))
			f.once()
			// A good commit that is never the tip is no sign of an old state.
			f.repo.Commit("Unseen")
			f.repo.Commit("Break early", "broken.yaml", "kind: {")
			f.once()
			begin(f)
			network := f.ids("networks")[0]
			f.Sim.Patch("networks", network, map[string]any{"name": "changed"})
			d := f.run()
			require.Empty(t, d.sync().Waiting)
			require.Contains(t, f.Census(), "networks web")

			for _, r := range d.sync().Resources {
				if r.Name == "spare" {
					f.Sim.Do(f.Name, simulator.Network, http.MethodDelete, "/v2.0/security-groups/"+r.ID, nil)
				}
			}
			require.NotContains(t, f.Census(), "security_groups spare")
			d.sync()
			require.Contains(t, f.Census(), "security_groups spare")
		})
	}
}

func TestAnOldStatesApprovalsReleaseNothing(t *testing.T) {
	t.Parallel()
	for _, restored := range []string{"the state", "the state and the cache"} {
		for _, approval := range []string{"a code", "an approved step"} {
			t.Run(restored+", "+approval, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, simulator.Options{})
				f.repo.Commit("Add", "a.yaml", bystander()+volume("data", "onDelete: approve"))
				d := f.run()
				d.sync()
				f.repo.Commit("Remove", "a.yaml", bystander())
				code := d.sync().Approval
				if approval == "a code" {
					d.pause()
				}
				f.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
					if r.Method == http.MethodDelete {
						return &simulator.Reply{Status: http.StatusForbidden}
					}
					return forward()
				})
				d.must(d.Approve(t.Context(), code))
				d.stop()
				f.Sim.SetHook(nil)
				f.setPaused(false)
				restoreState, restoreCache := f.backUp()

				f.repo.Commit("Think again", "a.yaml", bystander()+firewall("22")+volume("data", "onDelete: approve"))
				f.once()
				f.repo.Commit("Remove again", "a.yaml", bystander()+firewall("22"))
				f.once()
				restoreState()
				if restored != "the state" {
					restoreCache()
				}
				require.Equal(t, code, f.run().sync().Approval)
				require.Len(t, f.ids("volumes"), 1)
			})
		}
	}
}

func TestAnOldStateDoesNotHideAForcePush(t *testing.T) {
	f, _, after := withVolume(t)
	restoreState, _ := f.backUp()
	f.repo.Commit("Later")
	f.once()
	restoreState()
	f.forcePush(after)
	f.repo.Commit("Remove", "a.yaml", bystander())
	require.Contains(t, warned(f.once()), "history was rewritten")
	require.Len(t, f.ids("volumes"), 1)
}
