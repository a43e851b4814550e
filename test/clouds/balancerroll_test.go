package clouds

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator/octavia"
	"github.com/osgitops/osgitops/test/rig"
)

// balancedGroup returns MachineGroup/m with two machines of an image, and a balancer with one entry in its listeners.
func balancedGroup(image, provider, entry string) string {
	return balancerOn("10.0.0.0/24", "provider: "+provider+", listeners: [{port: 80, "+entry+"}]") +
		rig.Doc("MachineGroup/m", "replicas: 2, template: {flavor: m1.tiny, subnet: n, image: "+image+"}")
}

// backdate makes all objects of some collections as old as given.
func backdate(p *rig.Project, age time.Duration, collections ...string) {
	created := time.Now().Add(-age).UTC().Format("2006-01-02T15:04:05")
	for _, collection := range collections {
		for _, id := range balancerFacts(p, "id", collection) {
			p.Sim.Patch(collection, id, map[string]any{"created_at": created})
		}
	}
}

func TestARollCountsAnOVNMemberOnlyOnceItsMonitorCouldHaveFailedIt(t *testing.T) {
	t.Parallel()
	const entry = "monitor: {delay: 3000, timeout: 600, maxRetriesDown: 3}, members: [{machineGroup: m}]" // three hours
	p, next := withRealProviders(t), balancedGroup("ubuntu-24.04", "ovn", entry)
	p.Apply(balancedGroup("debian-12", "ovn", entry))
	backdate(p, 24*time.Hour, "members", "healthmonitors")

	result := p.Try(next)
	require.Contains(t, rig.Steps(result.Done), "replace Server/m-0")
	require.Equal(t, []string{"ONLINE", "ONLINE"}, balancerFacts(p, "operating_status", "members"))
	assert.Contains(t, p.StatusOf(result.Last, "Server/m-1").Message, "Server/m-0 has not been checked for long enough")

	backdate(p, 170*time.Minute, "members")
	assert.Empty(t, p.Try(next).Done)

	backdate(p, 190*time.Minute, "members")
	backdate(p, time.Minute, "healthmonitors")
	assert.Empty(t, p.Try(next).Done, "a new monitor calls every member ONLINE")

	backdate(p, 190*time.Minute, "healthmonitors")
	assert.Contains(t, rig.Steps(p.Apply(next).Done), "replace Server/m-1")
}

func TestARollStopsAtAGuestThatOVNFailsLate(t *testing.T) {
	t.Parallel()
	const entry = "monitor: {delay: 1, timeout: 1, maxRetriesDown: 1}, members: [{machineGroup: m}]"
	p := withRealProviders(t)
	before := p.Apply(balancedGroup("debian-12", "ovn", entry))
	backdate(p, time.Hour, "members", "healthmonitors")
	p.Sim.SetHabits(octavia.OVNHasMonitors, octavia.OVNFailsMembersLate)
	p.Executor.WaitTimeout = 6 * time.Second // one look after the monitor has given up
	after := p.Try(balancedGroup("ubuntu-24.04", "ovn", entry))
	assert.NotEqual(t, p.ID(before, "Server/m-0"), p.ID(after, "Server/m-0"))
	assert.Equal(t, p.ID(before, "Server/m-1"), p.ID(after, "Server/m-1"))
}

func TestARollDoesNotWaitForAMemberThatNoCheckWillShowOnline(t *testing.T) {
	for _, c := range []struct{ provider, entry, status string }{
		{"lab", "members: [{machineGroup: m, weight: 0}]", "DRAINING"},
		{"lab", "members: [{machineGroup: m, adminStateUp: false}]", "OFFLINE"},
		{"ovn", "monitor: none, members: [{machineGroup: m}]", "ONLINE"},
	} {
		t.Run(c.status, func(t *testing.T) {
			t.Parallel()
			p := withRealProviders(t)
			p.Apply(balancedGroup("debian-12", c.provider, c.entry))
			assert.Subset(t, rig.Steps(p.Apply(balancedGroup("ubuntu-24.04", c.provider, c.entry)).Done), []string{"replace Server/m-0", "replace Server/m-1"})
			assert.Equal(t, []string{c.status, c.status}, balancerFacts(p, "operating_status", "members"))
		})
	}
}
