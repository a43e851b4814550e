package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(func() []row {
	hasPolicy := func(collection string) func(*rig.Project, string) {
		return func(p *rig.Project, id string) {
			assert.Equal(p.T, p.Name, qosPolicyGet(p, neutronGet(p, collection, id)["qos_policy_id"].(string))["name"])
		}
	}
	shaped := func(kind, collection, context string, spec fields) row {
		spec["qosPolicy"] = "NAME"
		return row{
			kind: kind, title: "with a QoS policy", admin: true, context: context + rig.Doc("QoSPolicy/NAME", ""),
			spec: spec, check: hasPolicy(collection),
			changes: []change{{set: fields{"qosPolicy": ""}, check: neutronHas(collection, fields{"qos_policy_id": "<nil>"})}},
		}
	}
	rates := func(want ...string) func(*rig.Project, string) {
		return func(p *rig.Project, id string) {
			assert.Equal(p.T, want, column(qosPolicyGet(p, id)["rules"], "type", "direction", "max_kpps", "max_burst_kpps", "min_kpps"))
		}
	}
	address := shaped("FloatingIP", "floatingips", "", fields{})
	address.extension = "qos-fip"
	return []row{
		shaped("Network", "networks", "", fields{}),
		shaped("Port", "ports", rig.Doc("Network/NAME", ""), fields{"network": "NAME"}),
		address,
		{
			kind: "QoSPolicy", title: "on packets", admin: true, extension: "qos-pps-minimum",
			spec:  fields{"egressPackets": "{maxKpps: 100, maxBurstKpps: 10, minKpps: 5}", "ingressPackets": "{minKpps: 6}"},
			check: rates("minimum_packet_rate egress 5", "minimum_packet_rate ingress 6", "packet_rate_limit egress 100 10"),
			changes: []change{
				{set: fields{"egressPackets": "{maxKpps: 200}", "ingressPackets": "", "minKpps": "9"}, check: rates("minimum_packet_rate any 9", "packet_rate_limit egress 200 0")},
				{set: fields{"egressPackets": "", "ingressPackets": "{minKpps: 1}", "minKpps": ""}, check: rates("minimum_packet_rate ingress 1")},
			},
		},
	}
})

func shapedEstate(policy string) string {
	return rig.Doc("Network/net", policy) + rig.Doc("Port/p", "network: net, "+policy) + rig.Doc("FloatingIP/f", policy)
}

func TestAMemberUsesAnAdminsSharedPolicyAndARevertTakesItOff(t *testing.T) {
	p := anyCloud(t)
	policy := sharedQoSPolicy(p)
	made := p.Apply(shapedEstate(""))
	allHave := func(want string) {
		for collection, name := range map[string]string{"networks": "Network/net", "ports": "Port/p", "floatingips": "FloatingIP/f"} {
			neutronHas(collection, fields{"qos_policy_id": want})(p, p.ID(made, name))
		}
	}
	p.Apply(shapedEstate("qosPolicy: " + p.Name))
	allHave(policy)
	p.Apply(shapedEstate(""))
	allHave("<nil>")

	neutronPut(p, "ports", p.ID(made, "Port/p"), attrs{"qos_policy_id": policy})
	reportsOnly(p, shapedEstate(""), "Port/p qosPolicy")
	p.Destroy()
}

func TestAPolicyGoesInTheCommitThatTakesItOffItsUsers(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Beside: rig.Simulated(t), Admin: true})
	p.Apply(rig.Doc("QoSPolicy/old", "") + shapedEstate("qosPolicy: old"))
	p.Apply(rig.Doc("QoSPolicy/new", "") + shapedEstate("qosPolicy: new"))
	assert.Contains(t, rig.Steps(p.Apply(shapedEstate("")).Done), "delete QoSPolicy/new")
}

func TestAFloatingIPTakesNoPolicyOnACloudThatShapesOnlyPorts(t *testing.T) {
	p := onSimulator(t, "qos-fip")
	sharedQoSPolicy(p)
	p.StaysUnwritten(rig.Doc("FloatingIP/f", "qosPolicy: "+p.Name), "FloatingIP/f", planner.Failed, `no network extension "qos-fip"`)
}
