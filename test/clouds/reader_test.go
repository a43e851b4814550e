package clouds

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/doctor"
	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
	"github.com/osgitops/osgitops/test/rig"
)

const lacksReader = "the credentials lack the role reader"

func TestWithoutTheRoleReaderNothingIsMadeAndTheRoleIsNamed(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, core.NeedsReader)
	p.Sim.SetAccess(p.Name, core.Access{LacksReader: true})
	text := ground("10.0.0.0/24") + rig.Doc("SecurityGroup/g", "") + rig.Doc("AddressGroup/g", "addresses: [192.0.2.0/24]") +
		rig.Doc("ServerGroup/g", "policy: affinity") + rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n")
	for range 2 {
		errs := p.Try(text).Last.Errors
		require.NotEmpty(t, errs)
		for _, err := range errs {
			require.ErrorContains(t, err, lacksReader)
		}
	}
	require.Zero(t, p.Writes())

	_, err := export.Project(t.Context(), p.Observer, export.Options{})
	require.ErrorContains(t, err, lacksReader)
	findings := examine(p, text)
	for _, service := range []string{"Neutron", "Nova", "Glance"} {
		require.Equal(t, doctor.Failed, findings[service].Verdict)
		require.Contains(t, findings[service].Detail, lacksReader)
	}

	p.Sim.SetAccess(p.Name, core.Access{})
	p.Apply(text)
}

func TestLosingTheRoleReaderForgetsAndRemakesNothing(t *testing.T) {
	for _, without := range [][]string{nil, {"security-group"}, {"quota_details"}} {
		t.Run(fmt.Sprint("without ", without), func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: without, Habits: []simulator.Habit{core.NeedsReader}}})
			text := ground("10.0.0.0/24")
			p.Apply(text)
			records, writes := p.Store.Records(), p.Writes()
			p.Sim.SetAccess(p.Name, core.Access{LacksReader: true})
			for _, manifests := range []string{text, ""} {
				require.Contains(t, fmt.Sprint(p.Try(manifests).Last.Errors), lacksReader)
			}
			require.Equal(t, records, p.Store.Records())
			p.LoseState()
			require.Contains(t, fmt.Sprint(p.Try(text).Last.Errors), lacksReader)
			require.Equal(t, writes, p.Writes())
		})
	}
}

func TestTheRoleMemberIsEnoughWhereThePolicyTakesIt(t *testing.T) {
	for _, without := range [][]string{nil, {"security-group"}} {
		t.Run(fmt.Sprint("without ", without), func(t *testing.T) {
			t.Parallel()
			p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: without}})
			p.Sim.SetAccess(p.Name, core.Access{LacksReader: true})
			text := ground("10.0.0.0/24") + rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n")
			p.Apply(text)
			p.Idle(text)
			require.Equal(t, doctor.Passed, examine(p, text)["Nova"].Verdict)
			p.Destroy()
		})
	}
}

func TestAPolicyThatHidesWhatTheQuotaCountsIsNoticedWhateverTheRoles(t *testing.T) {
	t.Parallel()
	p, text := rig.Simulated(t), rig.Doc("Network/a", "")
	p.Apply(text)
	hideCollections(p, map[string]string{"networks": "networks", "security-groups": "security_groups"})
	require.Contains(t, fmt.Sprint(p.Try(text).Last.Errors), "although its quota counts them")
	require.Len(t, p.Sim.Objects(p.Name, "networks"), 1)
}

func TestAPolicyThatHidesOnlySecurityGroupsStopsNothingElse(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	hideCollections(p, map[string]string{"security-groups": "security_groups"})
	p.Apply(ground("10.0.0.0/24"))
	p.Destroy()
}
