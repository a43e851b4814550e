package promises

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/rig"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// In each case a is older than b, so "a, renamedFrom: b" is an error.
func TestAWrongRenameTouchesNeitherAddress(t *testing.T) {
	const vm = tiny + ", subnet: n, floatingIP: "
	for name, c := range map[string]struct {
		kind, before, after, added string
	}{
		"a numbered address":         {kind: "FloatingIP", after: "floatingIP: ADDRESS"},
		"a machine's":                {kind: "Machine", before: vm + "true", after: vm + "ADDRESS"},
		"a claim":                    {kind: "FloatingIP", before: "pool: p", after: "pool: p"},
		"a claim beside another one": {kind: "FloatingIP", before: "pool: p", after: "pool: p", added: rig.Doc("FloatingIP/c", "pool: p")},
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.Simulated(t)
			base := ground + rig.Doc("FloatingIPPool/p", "")
			p.Apply(base + rig.Doc(c.kind+"/a", c.before))
			first := p.Sim.Objects(p.Name, "floatingips")[0]
			p.Sim.Patch("floatingips", first["id"].(string), object{"created_at": "2020-01-01T00:00:00Z"})
			for _, collection := range []string{"ports", "servers"} {
				for _, o := range p.Sim.Objects(p.Name, collection) {
					p.Sim.Patch(collection, o["id"].(string), object{"created_at": "2020-01-01T00:00:00Z", "created": "2020-01-01T00:00:00Z"})
				}
			}
			p.Apply(base + rig.Doc(c.kind+"/a", c.before) + rig.Doc(c.kind+"/b", c.before))

			after := strings.ReplaceAll(c.after, "ADDRESS", first["floating_ip_address"].(string))
			result := p.Try(base + rig.Doc(c.kind+"/a", after, "renamedFrom: b") + c.added)
			require.Subset(t, []string{"create FloatingIP/c"}, rig.Steps(result.Done))
			require.Contains(t, p.StatusOf(result.Last, "FloatingIP/a").Message, "it was not renamed from that")
		})
	}
}

func TestAClaimThatCannotAdoptTakesNoOtherAddress(t *testing.T) {
	p := rig.Simulated(t)
	base := ground + rig.Doc("FloatingIPPool/p", "") + rig.Doc("FloatingIP/x", "")
	id := p.ID(p.Apply(base+rig.Doc("FloatingIP/a", "pool: p")), "FloatingIP/x")
	p.Apply(base)
	result := p.Try(base + rig.Doc("FloatingIP/c", "pool: p", "adopt: "+id))
	require.Empty(t, rig.Steps(result.Done))
	require.Contains(t, p.StatusOf(result.Last, "FloatingIP/c").Message, "is already FloatingIP/x")
}

func TestAClusterOpensNothingToASubnetThatCannotBeAdopted(t *testing.T) {
	p := rig.Simulated(t)
	network := p.Make(client.Network, "networks", "network", object{"name": "n"})
	p.Make(client.Network, "subnets", "subnet", object{"name": "s", "network_id": network, "cidr": "10.0.0.0/8", "ip_version": 4})
	result := p.Try(rig.Doc("Network/n", "", "adopt: true") + rig.Doc("Subnet/s", "network: n, cidr: 10.0.0.0/24", "adopt: true") +
		rig.Doc("Cluster/c", "subnet: s"))
	done := strings.Join(rig.Steps(result.Done), "\n")
	require.Contains(t, done, "from 10.0.0.0/24")
	require.NotContains(t, done, "10.0.0.0/8")
}
