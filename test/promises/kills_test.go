package promises

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/test/rig"
)

// journey takes a project from one set of manifests to another.
type journey struct{ name, from, to string }

func journeys(t testing.TB) (all []journey) {
	web, tiers := rig.Example("web"), rig.Example("tiers")
	cluster := edit(t, rig.Example("cluster"), "  replicas: 3\n", "  replicas: 3\n  minReady: 0s\n")
	for i, text := range []string{web, tiers, cluster} {
		all = append(all, journey{examples[i] + " create", "", text}, journey{examples[i] + " destroy", text, ""})
	}
	all = append(all, shopJourneys(t)...)
	return append(all,
		journey{"web update", web, edit(t, web, "[80, 443]", "[443, 8443]", "role: web", "tier: front", "size: 1", "size: 2", "m1.tiny", "m1.small", "192.0.2.53", "192.0.2.54")},
		journey{"web replace", web, edit(t, web, "debian-12", "ubuntu-24.04", "10.10.0.0/24", "10.10.0.0/23")},
		journey{"tiers update", tiers, edit(t, tiers, "/healthz", "/ready", "8080", "8081", "size: 5", "size: 6", "replicas: 3", "replicas: 2")},
		journey{"tiers replace", tiers, edit(t, tiers, "  image: debian-12\n  subnet", "  image: ubuntu-24.04\n  subnet", "flavor: small", "flavor: small\n  vipAddress: 10.20.0.200")},
		journey{"tiers roll", tiers, edit(t, tiers, "    image: debian-12", "    image: ubuntu-24.04")},
		journey{"tiers resize", tiers, edit(t, tiers, "m1.tiny", "m1.small")},
		journey{"cluster update", cluster, edit(t, cluster, "[9345]", "[9346]", "203.0.113.0/24", "198.51.100.0/24", "replicas: 2", "replicas: 1")},
		journey{"cluster replace", cluster, edit(t, cluster, "m1.tiny, image: debian-12", "m1.tiny, image: ubuntu-24.04")},
		journey{"cluster roll", cluster, edit(t, cluster, "m1.small, image: debian-12", "m1.small, image: ubuntu-24.04", "    image: debian-12", "    image: ubuntu-24.04")},
	)
}

// begin returns a project at the start of a journey, and the one approval that the journey gets.
func (j journey) begin(t testing.TB) (*rig.Project, string) {
	// Changes take long enough that a pass after a kill finds some under way.
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Hosts: 10, BootTime: 40 * time.Millisecond, ChangeTime: 15 * time.Millisecond}})
	p.Executor.Tick = 300 * time.Microsecond
	p.UseExample("shop") // for its templates and keys
	p.Apply(j.from)
	return p, p.Plan(j.to).Approval
}

func (j journey) undisturbed(t testing.TB) []string {
	p, code := j.begin(t)
	p.Apply(j.to, code)
	return estate(p)
}

func TestAPassThatIsKilledAroundEveryWriteEndsAsAnUndisturbedOne(t *testing.T) {
	for _, j := range journeys(t) {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			p, code := j.begin(t)
			kills := 0
			for ; p.Kill(j.to, code, 1, kills%2 == 1); kills++ {
				require.Less(t, kills, 300, "it makes no headway: %v", rig.Steps(p.Plan(j.to).Steps))
				code = "" // an approval is given once
			}
			require.Greater(t, kills, 3)
			p.Idle(j.to)
			require.Equal(t, j.undisturbed(t), estate(p))
			t.Logf("%d kills", kills)
		})
	}
}

// Here each kill has a project of its own, and the next pass runs to the end.
func TestOnePassFinishesTheJobAfterAnyKill(t *testing.T) {
	stride := 23
	if os.Getenv("THOROUGH") != "" {
		stride = 1
	}
	for i, j := range journeys(t) {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			want, kills := j.undisturbed(t), 0
			for point, killed := i%stride, true; killed && !t.Failed(); point += stride {
				t.Run("", func(t *testing.T) {
					p, code := j.begin(t)
					if killed = p.Kill(j.to, code, 1+point/2, point%2 == 1); killed {
						kills++
					}
					p.Apply(j.to)
					require.Equal(t, want, estate(p))
				})
			}
			t.Logf("%d kills", kills)
		})
	}
}

func TestAPartAddedByHandGoesAlsoAfterAKillBeforeItsDelete(t *testing.T) {
	p, text := rig.Simulated(t), ground+rig.Doc("Port/p", "network: n")+rig.Doc("FloatingIP/f", "")
	result, before := p.Apply(text), estate(p)
	p.ByHand(client.Network, http.MethodPut, "floatingips/"+p.ID(result, "FloatingIP/f"), object{"floatingip": object{"port_id": p.ID(result, "Port/p")}})
	require.True(t, p.Kill(text, "", 1, false))
	step := p.Apply(text).Done[0]
	require.Equal(t, "FloatingIP/f", resource.Origin(step.Key, step.Path).String())
	require.Equal(t, before, estate(p))
	p.Destroy()
	require.Empty(t, p.Store.Records())
}

func TestAResizeThatWasCutOffIsFinishedBeforeAPortIsTakenOff(t *testing.T) {
	text := func(network, flavor, ports string) string {
		return rig.Doc("Network/m", "") + rig.Doc("Network/n", "") + rig.Doc("Subnet/s", "cidr: 10.0.0.0/24, network: "+network) +
			rig.Doc("Port/p", "addresses: [{subnet: s}], network: "+network) + rig.Doc("Port/q", "addresses: [{subnet: s}], network: "+network) +
			rig.Doc("Server/a", "image: debian-12, flavor: "+flavor+", ports: "+ports)
	}
	moved := text("n", "m1.small", "[p, q]")
	for _, status := range []string{"RESIZE", "VERIFY_RESIZE"} {
		t.Run(status, func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{Simulator: &simulator.Options{ChangeTime: 200 * time.Millisecond}})
			id := p.ID(p.Apply(text("m", "m1.tiny", "[p]")), "Server/a")
			require.True(t, p.Kill(text("m", "m1.small", "[p]"), "", 1, true))
			p.Eventually("the server shows "+status, func() bool {
				return status == "RESIZE" || p.ByHand(client.Compute, http.MethodGet, "servers/"+id, nil)["server"].(object)["status"] == status
			})
			// The port that the server is to get cannot be made until the one that it has is off.
			p.ByHand(client.Network, http.MethodDelete, "ports/"+p.StatusOf(p.Plan(moved), "Port/q").Object.ID, nil)
			require.Equal(t, id, p.ID(p.Apply(moved), "Server/a"))
			p.Idle(moved)
		})
	}
}
