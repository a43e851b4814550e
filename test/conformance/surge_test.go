package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAGroupOfOneStaysInServiceWhileItRolls(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	with := func(image string) string {
		return rig.Doc("Network/net", "") + rig.Doc("Subnet/net", "network: net, cidr: 10.0.0.0/24") +
			rig.Doc("MachineGroup/g", "maxSurge: 1, maxUnavailable: 0, template: {subnet: net, flavor: m1.tiny, image: "+image+"}") +
			rig.Doc("LoadBalancer/lb", "subnet: net, listeners: [{port: 80, members: [{machineGroup: g}]}]")
	}
	before := p.Apply(with("debian-12"))
	var takenOut []string
	onDelete(p, "BalancerMember", executor.Started, func(name string) {
		takenOut = append(takenOut, name)
		assert.Equal(t, []string{"ONLINE", "ONLINE"}, columns(allMembers(p), "operating_status"), "before %s goes", name)
		assert.Equal(t, []string{"ACTIVE", "ACTIVE"}, columns(novaServers(p), "status"), "before %s goes", name)
	})
	after := p.Apply(with("ubuntu-24.04"))
	assert.Len(t, takenOut, 2)
	assert.NotEqual(t, p.ID(before, "Server/g-0"), p.ID(after, "Server/g-0"))
	assert.Equal(t, []string{"g-0"}, columns(novaServers(p), "name"))
	assert.Equal(t, []string{addressOf(p, before, "Port/g-0-0")}, columns(allMembers(p), "address"))
	destroyAll(p)
}
