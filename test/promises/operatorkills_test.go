package promises

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

// wholeCloud is all that the simulator holds in every project, less what differs between two runs.
func wholeCloud(p *rig.Project) (lines []string) {
	state := p.Sim.State()
	defer state.Lock()()
	nameOf := func(projectID string) string {
		if project := state.ProjectsByID[projectID]; project != nil {
			return project.Name
		}
		return fmt.Sprint("unknown: ", projectID != "")
	}
	for collection, table := range state.Tables() {
		for record := range table.Records() {
			lines = append(lines, fmt.Sprint(collection, " in ", nameOf(record.Project), ": ", record.Fields["name"], record.Fields["cidr"], record.Fields["vcpus"]))
		}
	}
	for _, project := range state.Projects {
		lines = append(lines, fmt.Sprint("quotas of ", project.Name, ": ", project.Quotas))
	}
	slices.Sort(lines)
	return lines
}

func TestAnOperatorsPassThatIsKilledAroundEveryWriteEndsAsAnUndisturbedOne(t *testing.T) {
	teams := rig.Example("operator")
	const sandbox = "    sandbox:\n      users: [sandbox-dev]\n      cidr: 10.3.0.0/24\n      instances: 1\n"
	for _, j := range []journey{
		{"onboard", "", teams},
		{"remove all", teams, ""},
		{"remove one", teams, edit(t, teams, sandbox, "")},
		{"update", teams, edit(t, teams, "storefront-ops", "storefront-lead", "instances: 10", "instances: 12", "role: member", "role: reader")},
		{"replace", teams, edit(t, teams, "10.1.0.0/24", "10.1.0.0/23", "vcpus: 4", "vcpus: 8")},
	} {
		begin := func(t *testing.T) (*rig.Project, string) {
			p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
			p.Executor.Tick = 300 * time.Microsecond
			p.UseExample("operator")
			p.Apply(j.from)
			return p, p.Plan(j.to).Approval
		}
		for _, first := range []int{0, 1} { // whether the first kill is before or after the cloud takes the write
			t.Run(fmt.Sprint(j.name, " ", first), func(t *testing.T) {
				t.Parallel()
				p, code := begin(t)
				kills := 0
				// A project's deletion repeats the calls that reset its quotas, so the kill comes later while nothing changes.
				stalls, before := 0, wholeCloud(p)
				for ; p.Kill(j.to, code, 1+stalls/2, (first+kills)%2 == 1); kills++ {
					code = "" // an approval is given once
					stalls++
					if now := wholeCloud(p); !slices.Equal(before, now) {
						stalls, before = 0, now
					}
					require.Less(t, stalls, 30, "it makes no headway")
				}
				require.Greater(t, kills, 3)
				p.Idle(j.to)

				undisturbed, code := begin(t)
				undisturbed.Apply(j.to, code)
				require.Equal(t, wholeCloud(undisturbed), wholeCloud(p))
			})
		}
	}
}

func TestRemovingAllTeamsLeavesTheCloudAsItWas(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	p.Apply("") // Neutron gives the admin's own project its default group
	before := wholeCloud(p)
	p.Apply(p.UseExample("operator"))
	p.LoseState()
	p.Approve("")
	require.Equal(t, before, wholeCloud(p))
	require.Empty(t, p.Store.Records())
}
