package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAServerIsRebuiltInPlaceOnceThatIsApproved(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	estate := func(spec string) string {
		return portsNamed() + rig.Doc("KeyPair/"+p.Name, "publicKey: "+firstKey) +
			rig.Doc("Machine/m", "flavor: m1.tiny, network: net, volumes: [{name: data, size: 1}], "+spec)
	}
	first := p.Apply(estate("image: debian-12, userData: one, metadata: {old: x}"))
	id := p.ID(first, "Server/m")
	p.Idle(estate("image: debian-12, userData: one, metadata: {old: x}, rebuild: true"))
	p.ByHand(client.Compute, http.MethodPost, "servers/"+id+"/metadata", attrs{"metadata": attrs{"theirs": "kept"}})

	changed := "image: ubuntu-24.04, userData: two, keypair: " + p.Name
	plan := p.Plan(estate(changed + ", rebuild: true"))
	text := report.PlanText(plan, false)
	assert.Contains(t, text, "held: rebuilding a server erases its local disks")
	assert.Contains(t, text, "1 to rebuild")
	assert.Contains(t, text, "Approving what is held erases the local disks of 1 server.")
	assert.Empty(t, plan.Ops)

	result := p.Apply(estate(changed+", rebuild: true"), plan.Approval)
	assert.Equal(t, []string{"rebuild Server/m"}, rig.Steps(result.Done))
	for _, name := range []string{"Server/m", "Port/m-0", "Volume/m-data"} {
		assert.Equal(t, p.ID(first, name), p.ID(result, name), name)
	}
	servers.has(fields{"image/id": offered(p, images, "ubuntu-24.04"), "key_name": p.Name, "metadata/theirs": "kept", "metadata/old": absent})(p, id)
	assert.Equal(t, "two", p.UserData(id))
	p.Idle(estate(changed))
	p.LoseState()
	p.StopTranscript()
	assert.Empty(t, p.Plan(estate(changed+", rebuild: true")).Held)
	p.ByHand(client.Compute, http.MethodDelete, "os-keypairs/"+p.Name, nil) // without the state it is only borrowed
}

func TestAPortThatNovaMadePassesToTheNewServerWithItsAddresses(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.StopTranscript()
	ground := rig.Doc("Network/net", "") + rig.Doc("Router/r", "externalNetwork: public") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24, router: r")
	old := serverByHand(p, "app", []attrs{{"uuid": p.ID(p.Apply(ground), "Network/net")}})
	port := column(p.ByHand(client.Network, http.MethodGet, "ports?device_id="+old, nil)["ports"], "id")[0]
	estate := func(image string) string {
		spec := "flavor: m1.tiny, network: net, floatingIP: true, ports: [{adopt: " + port + "}], image: " + image
		return ground + rig.Doc("Machine/app", spec, "adopt: "+old)
	}
	address := p.ID(p.Apply(estate("debian-12")), "FloatingIP/app")
	before := neutronGet(p, "ports", port)
	require.Equal(t, planner.Held, p.StatusOf(p.Try(estate("ubuntu-24.04")).Last, "Server/app").State)

	server := p.ID(p.Approve(estate("ubuntu-24.04")), "Server/app")
	assert.NotEqual(t, old, server)
	after := neutronGet(p, "ports", port)
	assert.Equal(t, server, after["device_id"])
	for _, name := range []string{"fixed_ips", "mac_address", "security_groups", "device_owner"} {
		assert.Equal(t, before[name], after[name], name)
	}
	assert.Equal(t, port, neutronGet(p, "floatingips", address)["port_id"])
	p.Idle(estate("ubuntu-24.04"))
}
