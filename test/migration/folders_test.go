package migration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/rig"
)

func TestTheStepsApplyTheExportByItselfOnlyIfTheOwnerHasNothingElse(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	network, _ := s.network("first", "10.7.0.0/24")
	server := s.server("web", attrs{"networks": []attrs{{"uuid": network}}})["id"].(string)
	e := s.fromState(stateOf(managed("compute_instance_v2.web", server)))
	steps := e.files["let-go.txt"]
	require.Contains(t, steps, "osgitops apply --owner "+s.Owner+" "+e.dir+"\n")
	require.Contains(t, steps, "as all that the owner has")
	require.Contains(t, steps, "user data")
	s.Apply(e.manifests())

	e = s.fromState(stateOf(managed("networking_network_v2.main", network)))
	steps = e.files["let-go.txt"]
	require.Contains(t, steps, "has objects outside this export")
	require.Equal(t, 2, strings.Count(steps, "--owner "+s.Owner+" ALL_MANIFESTS\n"))
	require.NotContains(t, steps, "user data")
}

func TestAnExportNeverOverwritesThatOfAnotherState(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	state := func(name string) string {
		return stateOf(managed("networking_network_v2."+name, s.neutron("network", attrs{"name": name})))
	}
	own := state("main")
	first := s.fromState(own)
	for _, other := range []string{state("main"), state("other")} {
		for _, force := range []string{"--force=false", "--force"} {
			e := s.exportTo(first.dir, other, "--from-tfstate", "-", force)
			require.Equal(t, 1, e.status)
			require.Contains(t, e.stderr, "adopt other objects, in network-main.yaml; export to another folder")
			require.NotContains(t, e.stderr, "--force")
			require.Equal(t, first.files, e.files)
		}
	}
	e := s.exportTo(first.dir, own, "--from-tfstate", "-", "--force")
	require.Zero(t, e.status, e.stderr)
}

func TestWhatAnotherOwnerHasIsListedOnce(t *testing.T) {
	t.Parallel()
	s := site{rig.Simulated(t)}
	other := rig.New(t, rig.Options{Beside: s.Project, Owner: "other"})
	e := s.fromState(stateOf(managed("networking_network_v2.main", other.ID(other.Apply(rig.Doc("Network/n", "")), "Network/n"))))
	require.Equal(t, []string{"openstack_networking_network_v2.main"}, e.noted(`the owner "other" has it`))
	require.Len(t, e.noted(""), 1)
}
