package promises

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// lie answers a read in place of the service, or returns nil to let it through.
type lie func(*simulator.Request) *simulator.Reply

func always(status int, contentType, body string) lie {
	return func(*simulator.Request) *simulator.Reply {
		return &simulator.Reply{Status: status, Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}
	}
}

var lies = map[string]lie{
	"404":  always(http.StatusNotFound, "text/html", "<h1>Not Found</h1>"),
	"HTML": always(http.StatusOK, "text/html", "<h1>Please sign in</h1>"),
	"{}":   always(http.StatusOK, "application/json", "{}"),
	"page two": func(r *simulator.Request) *simulator.Reply {
		if r.Query.Has("marker") {
			return &simulator.Reply{Status: http.StatusInternalServerError}
		}
		return nil
	},
}

func tell(p *rig.Project, service string, l lie) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == service && !r.Writes() {
			if reply := l(r); reply != nil {
				return reply
			}
		}
		return forward()
	})
}

func TestAListingThatFailsLeadsToNoWrite(t *testing.T) {
	text := rig.Example("tiers") + rig.Doc("LoadBalancer/second", "subnet: shop")
	for _, service := range []string{simulator.Network, simulator.Compute, simulator.Volume, simulator.Image, simulator.LoadBalancer} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{Simulator: &simulator.Options{PageSize: 1}})
			p.Apply(text)
			before, state := estate(p), p.Store
			for name, l := range lies {
				tell(p, service, l)
				for _, lost := range []bool{false, true} {
					if p.Store = state; lost {
						p.LoseState()
					}
					require.Empty(t, writes(p, func() { require.NotEmpty(t, p.Try(text).Last.Errors, name) }), name)
				}
			}
			p.Sim.SetHook(nil)
			p.Store = state
			p.Idle(text)
			require.Equal(t, before, estate(p))
		})
	}
}

func TestNothingIsDeletedWhileWhatMayUseItCannotBeListed(t *testing.T) {
	for service, kept := range map[string][]string{
		simulator.Compute:      {"ports", "volumes", "networks", "servers"},
		simulator.Volume:       {"servers", "volumes", "networks"},
		simulator.LoadBalancer: {"servers", "subnets", "loadbalancers"},
		simulator.Network:      {"servers", "ports", "networks", "floatingips"},
	} {
		p := rig.Simulated(t)
		p.Apply(rig.Example("tiers"))
		before := map[string][]string{}
		for _, collection := range kept {
			before[collection] = ids(p, collection)
		}
		tell(p, service, lies["{}"])
		p.Guards.ApproveAll = true
		require.NotEmpty(t, p.Try("").Last.Errors)
		p.Sim.SetHook(nil)
		for _, collection := range kept {
			if collection == "ports" { // those of the router and the balancer may go
				require.Subset(t, p.Census(), []string{"ports app-0-0", "ports db-0"})
			} else {
				require.Equal(t, before[collection], ids(p, collection), "%s, with %s down", collection, service)
			}
		}
	}
}

func TestOneServiceThatIsDownDoesNotStopTheOthers(t *testing.T) {
	p := rig.Simulated(t)
	tell(p, simulator.Volume, lies["HTML"])
	result := p.Try(rig.Doc("Network/a", "") + rig.Doc("Volume/a", "size: 1"))
	require.Equal(t, []string{"create Network/a"}, rig.Steps(result.Done))
	require.Equal(t, planner.ReasonUnknown, p.StatusOf(result.Last, "Volume/a").Reason)
}

func TestWhatAListingLeavesOutIsConfirmedByItsID(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")
	p.Apply(text)
	tell(p, simulator.Network, func(r *simulator.Request) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/networks") {
			return &simulator.Reply{Status: http.StatusOK, Body: []byte(`{"networks": []}`)}
		}
		return nil
	})
	p.Idle(text)
}

func TestServersInACellThatIsDownHaveNotVanished(t *testing.T) {
	p, text := rig.Simulated(t), rig.Example("tiers")
	p.Apply(text)
	p.Sim.SetCellDown("app-1")
	for range 2 {
		require.Empty(t, writes(p, func() { require.NotEmpty(t, p.Try(text).Last.Errors) }))
		p.LoseState()
	}
}

func TestCredentialsForAnotherProjectAreRefused(t *testing.T) {
	p, text := rig.Simulated(t), rig.Example("web")
	p.Apply(text)
	require.NoError(t, os.WriteFile(p.CloudsFile, p.Sim.CloudsYAML("elsewhere"), 0o600))
	require.Empty(t, writes(p, func() {
		_, err := p.Pass(t.Context(), reconcile.Request{Desired: p.Load(text), Guards: p.Guards})
		require.ErrorContains(t, err, `now leads to project "elsewhere"`)
		require.ErrorContains(t, err, p.Name)
	}))
}

func TestAMarkerOfANewerFormatStopsWritesToItsKind(t *testing.T) {
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")
	id := p.ID(p.Apply(text), "Network/a")
	p.Sim.Patch("networks", id, map[string]any{"description": "[osgitops/2 o=test something=else]"})
	require.Empty(t, writes(p, func() { require.ErrorContains(t, p.Try(text).Last.Errors[0], "from a newer osgitops") }))
}
