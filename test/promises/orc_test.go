package promises

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func orcDoc(kind, name, spec string) string {
	return fmt.Sprintf("--- {apiVersion: openstack.k-orc.cloud/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

func orcManaged(kind, name, fields string) string {
	return orcDoc(kind, name, "resource: {"+fields+"}")
}

func orcImport(kind, name, filter string) string {
	return orcDoc(kind, name, "managementPolicy: unmanaged, import: {filter: {"+filter+"}}")
}

func TestORCManifestsActOnlyInTheProjectThatTheyName(t *testing.T) {
	p := rig.Simulated(t)
	login, err := p.Clouds[""].Login(t.Context())
	require.NoError(t, err)
	made := p.Make(client.Network, "networks", "network", map[string]any{"name": "old"})
	p.Make(client.Network, "networks", "network", map[string]any{"name": "used"})

	in := func(project string) string {
		return orcImport("Project", "p", "name: "+project) + orcImport("Network", "used", "name: used, projectRef: p") +
			orcManaged("Network", "old", "projectRef: p") + orcManaged("Network", "new", "projectRef: p")
	}

	plan := p.Plan(in("another"))
	require.Empty(t, plan.Steps)
	require.Len(t, rig.Troubles(plan), 4)

	require.Equal(t, made, p.ID(p.Apply(in(login.Name)), "Network/old"))

	troubles := rig.Troubles(p.Plan(in(login.Name) + orcImport("Network", "public", "name: public, projectRef: p")))
	require.Contains(t, strings.Join(troubles, "\n"), "Network/public waiting", "another project's network is not this one's")
}

func TestAManagedORCProjectThatIsTheLoginsOwnIsOnlyUsed(t *testing.T) {
	for name, admin := range map[string]bool{"member": false, "admin": true} {
		t.Run(name, func(t *testing.T) {
			p := rig.New(t, rig.Options{Admin: admin, Simulator: &simulator.Options{}})
			login, err := p.Clouds[""].Login(t.Context())
			require.NoError(t, err)
			plain := orcManaged("Network", "n", "")
			p.Apply(plain)

			network := orcManaged("Network", "n", "projectRef: p")
			project := orcManaged("Project", "p", "name: "+login.Name)
			p.Idle(project + network)
			assert.Equal(t, login.ID, p.ID(p.Apply(project+network), "Project/p"))
			p.Idle(strings.Replace(project, "spec:", "status: {id: "+login.ID+"}, spec:", 1) + network)
			p.Idle(orcManaged("Project", login.Name, "enabled: true") + orcManaged("Network", "n", "projectRef: "+login.Name))

			for field, value := range map[string]string{"description": "ours", "enabled": "false", "tags": "[a]"} {
				changed := orcManaged("Project", "p", fmt.Sprintf("name: %s, %s: %s", login.Name, field, value))
				p.StaysUnwritten(changed+network, "Project/p", planner.Waiting, "only used, never changed, and it differs in "+field)
			}
			p.Idle(plain)
		})
	}
}

func TestAnORCProjectWithTheLoginsNameInAnotherDomainIsMade(t *testing.T) {
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	login, err := p.Clouds[""].Login(t.Context())
	require.NoError(t, err)
	estate := orcManaged("Domain", "d", "") + orcManaged("Project", "p", "domainRef: d, name: "+login.Name) + orcManaged("Network", "n", "projectRef: p")

	result := p.Apply(estate)
	require.NotEqual(t, login.ID, p.ID(result, "Project/p"))
	network := p.ByHand(client.Network, "GET", "networks/"+p.ID(result, "Network/n"), nil)["network"].(map[string]any)
	assert.Equal(t, p.ID(result, "Project/p"), network["project_id"])
	p.Idle(estate)
}

func TestASwitchThatIsTakenOutOfAnORCManifestGoesBackToItsDefault(t *testing.T) {
	p := rig.Simulated(t)
	estate := func(network, subnet string) string {
		return orcManaged("Network", "n", network) + orcManaged("Subnet", "s", "networkRef: n, ipVersion: 4, cidr: 10.0.0.0/24"+subnet)
	}
	plain := estate("", "")
	result := p.Apply(plain)
	network, subnet := "networks/"+p.ID(result, "Network/n"), "subnets/"+p.ID(result, "Subnet/s")
	p.Apply(estate("adminStateUp: false", ", enableDHCP: false"))

	p.Apply(plain)
	assert.Equal(t, true, p.ByHand(client.Network, "GET", network, nil)["network"].(map[string]any)["admin_state_up"])
	assert.Equal(t, true, p.ByHand(client.Network, "GET", subnet, nil)["subnet"].(map[string]any)["enable_dhcp"])
	p.Idle(plain)

	p.ByHand(client.Network, "PUT", network, map[string]any{"network": map[string]any{"admin_state_up": false}})
	p.StaysUnwritten(plain, "Network/n", planner.Drifted, "adminStateUp")
}
