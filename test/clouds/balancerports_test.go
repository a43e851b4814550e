package clouds

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// balancedMachine returns a machine behind a balancer of a provider, on a subnet with the given range.
func balancedMachine(provider, cidr string) string {
	return balancerOn(cidr, "provider: "+provider+", listeners: [{port: 80, members: [{machine: m}]}]") +
		rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n")
}

func TestTheSubnetUnderABalancerIsReplacedAndDestroyedAsPlanned(t *testing.T) {
	for _, provider := range []string{"lab", "ovn"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			var p *rig.Project
			if rig.OnLab {
				p = rig.New(t, rig.Options{})
			} else {
				p = withRealProviders(t)
			}
			p.Apply(balancedMachine(provider, "10.0.0.0/24"))
			if provider == "lab" || !rig.OnZed() {
				require.Regexp(t, "octavia-lb-vrrp-|ovn-lb-hm-", p.ByHand(client.Network, http.MethodGet, "ports", nil))
			}

			exported, err := export.Project(t.Context(), p.Observer, export.Options{})
			require.NoError(t, err)
			for name, file := range exported.Files {
				assert.NotRegexp(t, "ovn-lb|octavia-lb", string(file), name)
			}

			result := p.Apply(balancedMachine(provider, "10.1.0.0/24"))
			assert.Contains(t, rig.Steps(result.First.Steps), "replace Subnet/n")

			guards := p.Guards
			guards.ApproveAll = true
			result, err = p.Pass(t.Context(), reconcile.Request{Guards: guards})
			require.NoError(t, err)
			assert.Equal(t, rig.Steps(result.First.Steps), rig.Steps(result.Done))
			assert.Empty(t, p.Census())
		})
	}
}

func TestAnExportOfOctaviasOwnProjectLeavesOutWhatAmphoraeHave(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	admin := rig.New(t, rig.Options{Beside: p, Admin: true})
	admin.Apply(balancerOn("10.0.0.0/24", "listeners: [{port: 80}]"))
	require.Len(t, p.Sim.Objects("admin", "security_groups"), 2, "the default group and the balancer's")
	exported, err := export.Project(t.Context(), admin.Observer, export.Options{})
	require.NoError(t, err)
	for name, file := range exported.Files {
		assert.NotContains(t, string(file), "lb-", name)
	}
}

func TestAPortThatNoBalancerOfTheProjectAccountsForKeepsItsSubnet(t *testing.T) {
	for name, port := range map[string]map[string]any{
		"a check's port that OVN left behind": {"name": "ovn-lb-hm-1", "device_owner": "ovn-lb-hm:distributed"},
		"another project's amphora":           {"name": "octavia-lb-vrrp-1", "device_owner": "compute:nova"},
		"another project's VIP":               {"name": "ovn-lb-vip-0f0f0f0f-0000-4000-8000-000000000001"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withRealProviders(t)
			port["network_id"] = p.ID(p.Apply(ground("10.0.0.0/24")), "Network/n")
			status, made := p.Sim.Do("admin", simulator.Network, http.MethodPost, "/ports", map[string]any{"port": port})
			require.Equal(t, http.StatusCreated, status)
			writes := p.Writes()
			assert.Contains(t, p.StatusOf(p.Try(ground("10.1.0.0/24")).Last, "Subnet/n").Message, made["port"].(map[string]any)["id"])
			assert.Equal(t, writes, p.Writes())
		})
	}
}

func TestAPersonsPortWithANameLikeAProvidersIsNotTakenForOne(t *testing.T) {
	t.Parallel()
	p := withRealProviders(t)
	network := p.ID(p.Apply(balancerOn("10.0.0.0/24", "provider: ovn")), "Network/n")
	p.Make(client.Network, "ports", "port", map[string]any{"network_id": network, "name": "ovn-lb-vip-spare"})
	plan := p.Plan(balancerOn("10.1.0.0/24", "provider: ovn"))
	assert.Contains(t, strings.Join(rig.Troubles(plan), "\n"), `in use by port "ovn-lb-vip-spare"`)
}
