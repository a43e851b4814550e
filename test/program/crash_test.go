package program

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/gittest"
	"github.com/osgitops/osgitops/test/rig"
)

// webCensus is what an undisturbed apply of the web example makes.
var webCensus = []string{
	"floatingips ()", "keypairs ops", "networks web", "ports (network:router_interface)", "ports web", "routers edge",
	"security_groups web", "servers web", "subnets web", "volumes uploads",
}

func TestSIGKILLAroundTheWritesOfTheWebExampleLeavesNoDuplicateAndNoLeak(t *testing.T) {
	t.Parallel()
	if !rig.OnLab {
		t.Skip("test/promises kills passes on the simulator, without waiting 15 seconds for each create in doubt")
	}
	s := newSite(t, rig.New(t, rig.Options{}))
	var mu sync.Mutex
	var running *process
	var killed bool
	kills, refused := 0, map[string]bool{}
	// Each write ends two processes: one before the cloud has it, and the next before it hears the answer.
	s.env = append(s.env, "OS_CLIENT_CONFIG_FILE="+s.Tap(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if !r.Writes() {
			return forward()
		}
		mu.Lock()
		defer mu.Unlock()
		if !killed {
			_ = running.Process.Kill()
			killed, kills = true, kills+1
			if refused[r.String()] = !refused[r.String()]; !refused[r.String()] {
				forward()
			}
		}
		return nil
	}))
	finish := func(args ...string) {
		for again := true; again; {
			require.Less(t, kills, 200, "it makes no headway")
			mu.Lock()
			running, killed = s.start(args...), false
			mu.Unlock()
			_ = running.Wait()
			mu.Lock()
			again = killed
			mu.Unlock()
		}
		running.exits(0)
	}

	gittest.Write(t, s.home+"/web/web.yaml", rig.Example("web"))
	finish("apply", "--yes", "web")
	require.Equal(t, webCensus, s.Census())
	s.run(0, "plan", "--exit-code", "web")

	gittest.Write(t, s.home+"/web/web.yaml", strings.NewReplacer("[80, 443]", "[443, 8443]", "debian-12", "ubuntu-24.04", "name: web}\nspec:\n  flavor", "name: web}\npolicy: {replace: allow}\nspec:\n  flavor").Replace(rig.Example("web")))
	finish("apply", "--yes", "web")
	require.Equal(t, webCensus, s.Census())
	s.run(0, "plan", "--exit-code", "web")

	finish("destroy", "--yes")
	require.Empty(t, s.Census())
	t.Logf("%d kills", kills)
}

func TestCreatesThatSucceedAndLoseTheirRepliesLeaveNoDuplicateAndNoLeak(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.New(t, rig.Options{}))
	s.env = append(s.env, "OS_CLIENT_CONFIG_FILE="+s.Tap(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		switch reply := forward(); {
		case !r.Writes() || r.Method != http.MethodPost:
			return reply
		case len(r.Path)%2 == 0:
			return &simulator.Reply{Status: http.StatusGatewayTimeout}
		}
		return nil
	}))
	gittest.Write(t, s.home+"/web/web.yaml", rig.Example("web"))
	s.run(0, "apply", "--yes", "web")
	require.Equal(t, webCensus, s.Census())
	s.run(0, "destroy", "--yes")
	require.Empty(t, s.Census())
}

func TestAListingThatLiesGivesExit1AndNoWrite(t *testing.T) {
	s := simulated(t)
	gittest.Write(t, s.home+"/shop/shop.yaml", rig.Example("tiers"))
	s.run(0, "apply", "--yes", "shop")
	for _, service := range []string{simulator.Network, simulator.Compute, simulator.Volume, simulator.Image, simulator.LoadBalancer} {
		s.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if r.Writes() {
				t.Errorf("with %s lying, it sent %s", service, r)
			}
			if r.Service == service {
				return &simulator.Reply{Status: http.StatusOK, Body: []byte("{}")}
			}
			return forward()
		})
		p := s.run(1, "apply", "--yes", "shop")
		require.Contains(t, p.out.String()+p.err.String(), "cannot list")
	}
}
