package neutron

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestAQoSPolicyThatNeutronWouldRefuseIsInvalid(t *testing.T) {
	for name, c := range map[string]struct {
		spec   QoSPolicy
		faults []string
	}{
		"a guarantee equal to the limit":      {QoSPolicy{Egress: Bandwidth{MaxKbps: new(5), MinKbps: new(5)}, DSCPMark: new(0)}, nil},
		"a limit of zero, which is no limit":  {QoSPolicy{Egress: Bandwidth{MaxKbps: new(0)}}, []string{"egress.maxKbps"}},
		"packet rules that are empty":         {QoSPolicy{EgressPackets: &PacketRate{}}, []string{"egressPackets"}},
		"packet guarantees of both sorts":     {QoSPolicy{IngressPackets: &PacketRate{MinKpps: new(1)}, MinKpps: new(1)}, []string{"ingressPackets.minKpps"}},
		"an unknown mark":                     {QoSPolicy{DSCPMark: new(42)}, []string{"dscpMark"}},
		"a burst with no limit":               {QoSPolicy{Ingress: Bandwidth{MaxBurstKbps: 5}}, []string{"ingress.maxBurstKbps"}},
		"a guarantee above its limit":         {QoSPolicy{Egress: Bandwidth{MaxKbps: new(5), MinKbps: new(6)}}, []string{"egress.minKbps"}},
		"a guarantee above the other's limit": {QoSPolicy{Egress: Bandwidth{MinKbps: new(6)}, Ingress: Bandwidth{MaxKbps: new(5)}}, []string{"egress.minKbps"}},
	} {
		var faults []string
		for _, fault := range resource.Check(&c.spec) {
			faults = append(faults, fault.Path)
		}
		assert.Equal(t, c.faults, faults, name)
	}
}
