package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func unfilter(p *rig.Project, port string) {
	neutronPut(p, "ports", port, attrs{"port_security_enabled": false, "security_groups": []string{}, "allowed_address_pairs": []string{}})
}

func TestPortSecurityThatWasSwitchedOffByHandIsCorrected(t *testing.T) {
	const machine = "flavor: m1.tiny, image: debian-12, "
	for name, c := range map[string]struct{ manifests, port string }{
		"groups":  {routed() + rig.Doc("SecurityGroup/g", "") + rig.Doc("Port/p", "network: net, securityGroups: [g]"), "Port/p"},
		"pairs":   {routed() + rig.Doc("Port/p", "network: net, securityGroups: [], allowedAddressPairs: [10.0.0.9]"), "Port/p"},
		"machine": {routed() + rig.Doc("Machine/m", machine+"subnet: a, securityGroups: [default]"), "Port/m-0"},
		"cluster": {rig.Doc("Cluster/c", "cidr: 10.0.0.0/24, api: {loadBalancer: none}") + rig.Doc("Machine/m", machine+"cluster: c"), "Port/m-0"},
	} {
		t.Run(name, func(t *testing.T) {
			p := anyCloud(t)
			id := p.ID(p.Apply(c.manifests), c.port)
			before := neutronGet(p, "ports", id)
			for _, forget := range []func(){func() {}, p.LoseState} {
				unfilter(p, id)
				forget()
				result := p.Apply(c.manifests)
				require.Len(t, result.Done, 1)
				assert.True(t, result.Done[0].Drift)
				assert.Contains(t, result.Done[0].Changes, planner.Change{Field: "portSecurityEnabled", From: false, To: true})
				after := neutronGet(p, "ports", id)
				for _, name := range []string{"port_security_enabled", "security_groups", "allowed_address_pairs", "description"} {
					assert.Equal(t, before[name], after[name], name)
				}
				p.Idle(c.manifests)
			}
		})
	}
}

func TestPortSecurityFollowsTheDriftPolicyUntilGitChangesTheGroups(t *testing.T) {
	for mode, state := range map[string]planner.State{"report": planner.Drifted, "ignore": planner.Ready} {
		t.Run(mode, func(t *testing.T) {
			p := anyCloud(t)
			port := func(groups string) string {
				return routed() + rig.Doc("SecurityGroup/g", "") + rig.Doc("Port/p", "network: net, securityGroups: "+groups, "drift: "+mode)
			}
			id := p.ID(p.Apply(port("[g]")), "Port/p")
			unfilter(p, id)
			before := p.Writes()
			assert.Equal(t, state, p.StatusOf(p.Try(port("[g]")).Last, "Port/p").State)
			assert.Equal(t, before, p.Writes())

			p.Apply(port("[g, default]"))
			assert.Len(t, neutronGet(p, "ports", id)["security_groups"], 2)
		})
	}
}
