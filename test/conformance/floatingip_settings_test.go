package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(func() []row {
	return []row{{
		kind: "FloatingIP", title: "with a DNS name", service: client.DNS,
		spec:  fields{"dnsName": "WWW", "dnsDomain": "NAME.Example.ORG"},
		check: neutronHas("floatingips", fields{"dns_name": "www"}),
	}}
})

func TestAnotherDNSNameNeverCostsTheAddress(t *testing.T) {
	p := onSimulator(t)
	named := func(spec string) string { return rig.Doc("FloatingIP/f", spec, "replace: allow") }
	id := p.ID(p.Apply(named("dnsName: www, dnsDomain: example.org")), "FloatingIP/f")
	p.StaysUnwritten(named("dnsName: shop, dnsDomain: example.org"), "FloatingIP/f", planner.Failed, "the dnsName of a floating IP cannot change")
	p.StaysUnwritten(named("dnsName: www, dnsDomain: example.com"), "FloatingIP/f", planner.Failed, "the dnsDomain of a floating IP cannot change")
	assert.Equal(t, id, p.ID(p.Apply(named("")), "FloatingIP/f"))
	neutronHas("floatingips", fields{"dns_name": "www", "dns_domain": "example.org."})(p, id)
}

func TestADNSNameThatNeutronDropsIsReportedAndTheAddressStays(t *testing.T) {
	p := onSimulator(t, "external_dns_driver")
	result := p.Try(rig.Doc("FloatingIP/f", "dnsName: www, dnsDomain: example.org"))
	assert.Equal(t, planner.Failed, p.StatusOf(result.Last, "FloatingIP/f").State)
	made := floatingIPs(p)
	p.Apply(rig.Doc("FloatingIP/f", ""))
	assert.Len(t, made, 1)
	assert.Equal(t, made, floatingIPs(p))
}

func TestABorrowedAddressSaysThatItTakesNoDNSName(t *testing.T) {
	p := onSimulator(t)
	_, address := allocate(p)
	p.StaysUnwritten(rig.Doc("FloatingIP/f", "dnsName: www, dnsDomain: example.org, floatingIP: "+address), "FloatingIP/f", planner.Waiting, "has another dnsName")
}
