package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestWhatIsSaidTwiceOrWithOuterSpaceConverges(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := routedSubnet() + rig.Doc("Volume/v", `size: 1, description: "folded\n"`) +
		rig.Doc("Port/two", "network: net, addresses: [{subnet: net}, {subnet: net}], securityGroups: [default, {existing: default}]") +
		rig.Doc("Machine/m", `flavor: m1.tiny, image: debian-12, description: "folded\n", ports: [{network: net, addresses: [{ip: 10.0.0.99}]}]`) +
		rig.Doc("LoadBalancer/lb", "subnet: net, tags: [a, a], listeners: [{port: 80, members: [{address: 10.0.0.99}, {machine: m}]}]")
	assert.Len(t, p.StatusOf(p.Apply(text).Last, "Port/two").Object.Addresses, 2)
	p.Idle(text)
}

func TestATagThatDiffersFromAnothersOnlyInCaseIsNotSent(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	id := p.ID(p.Apply(rig.Doc("Network/net", "")), "Network/net")
	p.ByHand(client.Network, http.MethodPut, "networks/"+id+"/tags", attrs{"tags": []string{"Prod"}})
	p.StaysUnwritten(rig.Doc("Network/net", "tags: [prod]"), "Network/net", planner.Failed, `"prod" and "Prod" differ only in case`)
}

func TestAPortWhoseSecurityIsIgnoredAndOffSaysWhatItsGroupsNeed(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(routedSubnet() + rig.Doc("Port/p", "network: net, portSecurityEnabled: false"))
	p.StaysUnwritten(routedSubnet()+rig.Doc("Port/p", "network: net, securityGroups: [default]", "ignoreFields: [portSecurityEnabled]"), "Port/p", planner.Failed, "its port security is off")
}
