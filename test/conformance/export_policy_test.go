package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnExportKeepsThatADeletionNeedsApproval(t *testing.T) {
	p := onSimulator(t)
	p.Apply(rig.Doc("Network/net", "", "onDelete: approve"))
	_, text := exported(p, export.Options{Owner: p.Owner})
	require.Contains(t, text, "onDelete: approve")
}

func TestAnExportInV2LeavesEachObjectsOnDeleteAsItIs(t *testing.T) {
	for _, version := range []string{"osgitops/v1", "osgitops/v2"} {
		for _, policy := range []string{"", "onDelete: delete", "onDelete: approve", "onDelete: keep"} {
			p := rig.Simulated(t)
			estate := rig.Doc("Router/r", "externalNetwork: public") + rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24, router: r") +
				rig.Doc("Volume/v", "size: 1", policy) + rig.Doc("FloatingIP/f", "", policy) + rig.Doc("LoadBalancer/b", "subnet: n, floatingIP: true", policy)
			p.Apply(strings.ReplaceAll(estate, "osgitops/v1", version))
			result, text := exported(p, export.Options{Owner: p.Owner})
			require.Empty(t, result.Notes, "%s, %s", version, policy)
			require.NotContains(t, text, "osgitops/v1")
			for _, step := range p.Plan(text).Steps {
				require.Empty(t, step.Changes, "%s, %s: %s in\n%s", version, policy, step.Key, text)
			}
		}
	}
}

func TestAnExportEscapesWhatWouldBeAnExpression(t *testing.T) {
	p := onSimulator(t)
	p.Apply(rig.Doc("Network/net", `description: "costs ${{ price }}"`))
	_, text := exported(p, export.Options{Owner: p.Owner})
	require.Contains(t, text, "costs ${{ '${{' }} price }}")
	require.NotContains(t, text, "ignoreFields")
	p.Apply(text)
	require.Contains(t, fmt.Sprint(entriesAt(p, client.Network, "networks")), "costs ${{ price }} [osgitops")
}

func TestAnExportSpellsOutARuleThatAllowsEverything(t *testing.T) {
	p := anyCloud(t)
	group := neutronMake(p, "security-groups", attrs{"name": "open"})
	neutronMake(p, "security-group-rules", attrs{"security_group_id": group, "direction": "ingress", "ethertype": "IPv4"})
	_, text := adoptsUnchanged(p)
	require.Contains(t, text, "- {direction: ingress}")
}
