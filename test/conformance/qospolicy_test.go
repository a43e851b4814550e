package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/test/rig"
)

func qosPolicyGet(p *rig.Project, id string) attrs {
	return p.ByHand(client.Network, http.MethodGet, "qos/policies/"+id, nil)["policy"].(attrs)
}

func qosRuleMake(p *rig.Project, policy, ruleType string, rule attrs) {
	p.ByHand(client.Network, http.MethodPost, "qos/policies/"+policy+"/"+ruleType+"_rules", attrs{ruleType + "_rule": rule})
}

func qosRulesAre(want ...string) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		assert.Equal(p.T, want, column(qosPolicyGet(p, id)["rules"], "type", "direction", "max_kbps", "max_burst_kbps", "min_kbps", "dscp_mark", "max_kpps"))
	}
}

func qosPolicyRow() row {
	return row{
		kind: "QoSPolicy", admin: true,
		spec:  fields{"description": "first", "egress": "{maxKbps: 1000, maxBurstKbps: 800, minKbps: 500}", "dscpMark": "26"},
		check: qosRulesAre("bandwidth_limit egress 1000 800", "dscp_marking 26", "minimum_bandwidth egress 500"),
		changes: []change{{
			// The new guarantee is above the old limit.
			set:   fields{"egress": "{maxKbps: 9000, minKbps: 5000}", "ingress": "{maxKbps: 8000, minKbps: 4000}", "dscpMark": "0"},
			check: qosRulesAre("bandwidth_limit egress 9000 0", "bandwidth_limit ingress 8000 0", "dscp_marking 0", "minimum_bandwidth egress 5000", "minimum_bandwidth ingress 4000"),
		}, {
			// The new limit is below both old guarantees.
			set:   fields{"egress": "{maxKbps: 100, minKbps: 50}", "ingress": "", "dscpMark": ""},
			check: qosRulesAre("bandwidth_limit egress 100 0", "minimum_bandwidth egress 50"),
		}, {
			set:   fields{"egress": "{maxKbps: 100}"},
			check: qosRulesAre("bandwidth_limit egress 100 0"),
		}, {
			set:   fields{"name": "NAME-renamed", "shared": "true"},
			check: func(p *rig.Project, id string) { assert.Equal(p.T, true, qosPolicyGet(p, id)["shared"]) },
		}, {
			set:   fields{"egress": "", "shared": "false"},
			check: qosRulesAre(),
		}},
		drift: func(p *rig.Project, id string) { qosRuleMake(p, id, "bandwidth_limit", attrs{"max_kbps": 1}) },
	}
}

// A rule on packets is of a field that is left to the cloud unless a manifest states it.
func TestAQoSRuleOfAnotherTypeStays(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	name := "QoSPolicy/" + p.Name
	id := p.ID(p.Apply(rig.Doc(name, "egress: {maxKbps: 100}")), name)
	qosRuleMake(p, id, "packet_rate_limit", attrs{"max_kpps": 5})
	p.Idle(rig.Doc(name, "egress: {maxKbps: 100}"))
	p.Apply(rig.Doc(name, ""))
	qosRulesAre("packet_rate_limit egress 5")(p, id)
	p.Destroy()
}

func TestTheRulesOfANewQoSPolicyAreMadeAfterARefusal(t *testing.T) {
	t.Parallel()
	for _, drift := range []string{"correct", "report", "ignore"} {
		t.Run(drift, func(t *testing.T) {
			p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
			p.StopTranscript()
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				if strings.HasSuffix(r.Path, "/bandwidth_limit_rules") {
					return &simulator.Reply{Status: http.StatusForbidden}
				}
				return forward()
			})
			text := rig.Doc("QoSPolicy/slow", "egress: {maxKbps: 100}", "drift: "+drift)
			assert.NotEmpty(t, rig.Troubles(p.Try(text).Last))
			p.Sim.SetHook(nil)
			qosRulesAre("bandwidth_limit egress 100 0")(p, p.ID(p.Try(text), "QoSPolicy/slow"))
		})
	}
}

func TestAQoSPolicyIsExportedWithItsRules(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	p.Apply(rig.Doc("QoSPolicy/slow", "egress: {maxKbps: 100}"))
	exported, err := export.Project(t.Context(), p.Observer, export.Options{})
	require.NoError(t, err)
	assert.Contains(t, string(exported.Files["qos-policies.yaml"]), "maxKbps: 100")
	assert.NotContains(t, string(exported.Files["qos-policies.yaml"]), "shared")
}

func TestAMembersExportLooksUpAPolicyThatAnAdminMadeInTheProject(t *testing.T) {
	p := anyCloud(t)
	snapshot, err := p.Login(t.Context())
	require.NoError(t, err)
	admin := rig.New(t, rig.Options{Beside: p, Admin: true})
	policy := admin.Make(client.Network, "qos/policies", "policy", attrs{"name": "bronze", "project_id": snapshot.Projects[""].ID})
	neutronMake(p, "ports", attrs{"name": "a", "network_id": neutronMake(p, "networks", attrs{"name": "net"}), "qos_policy_id": policy})
	result, text := adoptsUnchanged(p)
	assert.Contains(t, text, "qosPolicy: bronze")
	assert.NotContains(t, text, "kind: QoSPolicy")
	assert.Contains(t, result.Notes, "only an admin can adopt a QoS policy")
	p.Destroy()
	admin.ByHand(client.Network, http.MethodDelete, "qos/policies/"+policy, nil)
}
