package promises

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// adoptedServer is a project with the machine app, whose port Nova made. That has a floating IP, and is behind a load balancer.
type adoptedServer struct {
	*rig.Project
	ground, server, port string
}

func newAdoptedServer(t *testing.T, habits ...simulator.Habit) *adoptedServer {
	p := &adoptedServer{Project: rig.Simulated(t, habits...)}
	p.ground = rig.Doc("Network/n", "") + rig.Doc("Router/r", "externalNetwork: public") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, router: r")
	like := p.Apply(p.ground + rig.Doc("Server/like", "flavor: m1.tiny, image: debian-12"))
	facts := p.StatusOf(like.Last, "Server/like").Object.Outputs
	p.server = p.Make(client.Compute, "servers", "server", object{
		"name": "app", "flavorRef": facts["flavor"], "imageRef": facts["image"], "networks": []object{{"uuid": p.ID(like, "Network/n")}},
	})
	p.Eventually("the server has its port", func() bool {
		ports := p.ByHand(client.Network, http.MethodGet, "ports?device_id="+p.server, nil)["ports"].([]any)
		for _, port := range ports {
			p.port = port.(object)["id"].(string)
		}
		return p.port != ""
	})
	p.Apply(p.with("debian-12"))
	return p
}

func (p *adoptedServer) with(image string) string {
	return p.ground + rig.Doc("LoadBalancer/l", "subnet: n, listeners: [{port: 80, members: [{machine: app}]}]") +
		rig.Doc("Machine/app", "flavor: m1.tiny, network: n, floatingIP: true, ports: [{adopt: "+p.port+"}], image: "+image, "adopt: true")
}

// servedBy checks that the port is there with its floating IP, and returns its server.
func (p *adoptedServer) servedBy() any {
	port := p.ByHand(client.Network, http.MethodGet, "ports/"+p.port, nil)["port"].(object)
	assert.Equal(p.T, "compute:nova", port["device_owner"])
	assert.Len(p.T, p.ByHand(client.Network, http.MethodGet, "floatingips?port_id="+p.port, nil)["floatingips"], 1)
	assert.Len(p.T, ids(p.Project, "members"), 1)
	return port["device_id"]
}

func TestAPortThatNovaMadeOutlivesAKillAtAnyPointOfAReplacement(t *testing.T) {
	for _, then := range []string{"go on", "lose the state", "revert without the state"} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			for point, killed := 0, true; killed && !t.Failed(); point++ {
				t.Run(fmt.Sprint(point), func(t *testing.T) {
					p := newAdoptedServer(t)
					text := p.with("ubuntu-24.04")
					killed = p.Kill(text, p.Plan(text).Approval, 1+point/2, point%2 == 1)
					if then == "revert without the state" {
						text = p.with("debian-12")
					}
					code := ""
					if then != "go on" {
						p.LoseState()
						p.Try(text)
						code = p.Plan(text).Approval
					}
					assert.Equal(t, p.ID(p.Apply(text, code), "Server/app"), p.servedBy())
					p.Idle(text)
				})
			}
		})
	}
}

func TestAServerThatCannotBeDeletedGetsItsPortBack(t *testing.T) {
	p := newAdoptedServer(t)
	refuseServer(p.Project, p.server, http.StatusConflict)
	text := p.with("ubuntu-24.04")
	require.Contains(t, p.StatusOf(p.Try(text, p.Plan(text).Approval).Last, "Server/app").Message, "locked")
	assert.Equal(t, p.server, p.ByHand(client.Network, http.MethodGet, "ports/"+p.port, nil)["port"].(object)["device_id"])
	p.Apply(p.with("debian-12"))
	assert.Equal(t, p.server, p.servedBy())
}

func TestAServerStaysIfNeutronWillNotLetItsPortGo(t *testing.T) {
	p := newAdoptedServer(t)
	p.Sim.SetHook(func(r *simulator.Request, serve func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPut && r.Service == "network" {
			return &simulator.Reply{Status: http.StatusForbidden, Body: []byte(`{"NeutronError": {"message": "disallowed by policy"}}`)}
		}
		return serve()
	})
	text := p.with("ubuntu-24.04")
	assert.Contains(t, p.StatusOf(p.Try(text, p.Plan(text).Approval).Last, "Server/app").Message, "could not be kept from going with it")
	assert.Equal(t, p.server, p.servedBy())
}
