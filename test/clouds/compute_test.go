package clouds

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/test/rig"
)

// computeMachine returns Machine/m on the ground, with further fields.
func computeMachine(image, more string, policy ...string) string {
	return ground("10.0.0.0/24") + rig.Doc("Machine/m", "flavor: m1.tiny, subnet: n, image: "+image+", "+more, policy...)
}

// computeGroup returns MachineGroup/m on the ground, with further fields of the group and of its template.
func computeGroup(image, group, template string) string {
	return ground("10.0.0.0/24") + rig.Doc("MachineGroup/m", group+", template: {flavor: m1.tiny, subnet: n, image: "+image+", "+template+"}")
}

// fieldByName gives one field of each object in a simulated collection, by the object's name.
func fieldByName(p *rig.Project, collection, field string) map[string]string {
	values := map[string]string{}
	for _, o := range p.Sim.Objects(p.Name, collection) {
		values[fmt.Sprint(o["name"])] = fmt.Sprint(o[field])
	}
	return values
}

// actOnServer makes a call as the user of a project would by hand.
func actOnServer(p *rig.Project, project, id, action string, argument any) {
	p.T.Helper()
	status, reply := p.Sim.Do(project, simulator.Compute, http.MethodPost, "/servers/"+id+"/action", map[string]any{action: argument})
	require.Less(p.T, status, 300, reply)
}

func TestAServerWithGuaranteedBandwidthIsReplaced(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{Habits: []simulator.Habit{nova.GuaranteesBandwidth}}})
	policy := p.Make(client.Network, "qos/policies", "policy", map[string]any{"name": "fast"})
	p.Make(client.Network, "qos/policies/"+policy+"/minimum_bandwidth_rules", "minimum_bandwidth_rule", map[string]any{"min_kbps": 1000})
	estate := func(image string) string {
		return rig.Doc("Network/n", "", "ignoreFields: [qosPolicy]") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") +
			rig.Doc("Machine/m", "flavor: m1.tiny, subnet: n, image: "+image)
	}
	p.Sim.Patch("networks", p.ID(p.Apply(estate("debian-12")), "Network/n"), map[string]any{"qos_policy_id": policy})
	p.Approve(estate("ubuntu-24.04"))
	p.Idle(estate("ubuntu-24.04"))
}

func TestANovaOlderThanGuaranteedBandwidthStillMakesServers(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{NovaMicroversion: "2.53"}})
	p.Apply(computeMachine("debian-12", "volumes: [{name: data, size: 1}]"))
	assert.Equal(t, map[string]string{"m-data": "in-use"}, fieldByName(p, "volumes", "status"))
}
