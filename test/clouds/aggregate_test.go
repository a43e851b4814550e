package clouds

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func zoneAggregate(zone, hosts string) string {
	return rig.Doc("HostAggregate/"+zone, "availabilityZone: "+zone+", hosts: ["+hosts+"]")
}

func TestAnEmptyHostMovesBetweenZonesInOneCommitAndOneWithServersStays(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, simulator.Options{Hosts: 2})
	admin.Apply(zoneAggregate("east", "compute-0, compute-1") + zoneAggregate("west", ""))
	rig.New(t, rig.Options{Neighbour: admin}).Apply(computeMachine("debian-12", ""))

	admin.Apply(zoneAggregate("east", "compute-0") + zoneAggregate("west", "compute-1"))

	admin.StaysUnwritten(zoneAggregate("east", "")+zoneAggregate("west", "compute-0, compute-1"), "HostAggregate/east", planner.Waiting,
		`the host compute-0 would move from the zone "east" to the default zone`)
	admin.StaysUnwritten(zoneAggregate("east", "compute-0, compute-1")+zoneAggregate("west", "compute-1"), "HostAggregate/east", planner.Failed,
		`HostAggregate/west puts the host compute-1 in the zone "west", and a host can be in only one`)
	admin.StaysUnwritten(zoneAggregate("east", "compute-0")+rig.Doc("HostAggregate/west", "hosts: [compute-1]"), "HostAggregate/west", planner.Failed,
		`the zone "west" cannot be taken from an aggregate`)
}

func TestAnAggregateIsOursAfterAKillAtAnyWriteEvenWithNoState(t *testing.T) {
	t.Parallel()
	manifest := rig.Doc("HostAggregate/fast", "hosts: [compute-0], metadata: {ssd: 'true'}")
	for write := 1; ; write++ {
		admin := adminOf(t, simulator.Options{})
		if !admin.Kill(manifest, "", write, true) {
			require.Greater(t, write, 3)
			return
		}
		admin.LoseState()
		admin.Apply(manifest)
		aggregates := admin.Sim.Objects("", "aggregates")
		require.Len(t, aggregates, 1)
		assert.Equal(t, "fast", aggregates[0]["name"])
	}
}

func TestTheHostsOfAnAggregateThatStatesNoneAreOthers(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, simulator.Options{})
	manifest := rig.Doc("HostAggregate/fast", "")
	id := admin.ID(admin.Apply(manifest), "HostAggregate/fast")
	add := map[string]any{"add_host": map[string]any{"host": "compute-0"}}
	status, _ := admin.Sim.Do("admin", simulator.Compute, http.MethodPost, "os-aggregates/"+id+"/action", add)
	require.Equal(t, http.StatusOK, status)
	admin.Idle(manifest)
}

func TestAMemberIsToldThatAnAggregateNeedsAnAdmin(t *testing.T) {
	t.Parallel()
	rig.Simulated(t).StaysUnwritten(rig.Doc("HostAggregate/fast", ""), "HostAggregate/fast", planner.Failed, "only an admin can manage")
}
