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
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func TestAnAddressThatNeutronPublishesComesAfterItsZoneAndGoesBeforeIt(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	before := p.Census()
	address := rig.Doc("FloatingIP/a", "dnsName: web, dnsDomain: "+p.Name+".Example")
	result := p.Apply(address + zone)
	require.Equal(t, []any{addressIn(p, result, "a")}, recordSets(p)["web A"]["records"])
	awaitDNS(p)
	p.Idle(address + zone)

	const neutrons = "the record that Neutron publishes as web."
	p.StaysUnwritten(address, "DNSZone/z", planner.Waiting, "it is in use by "+neutrons)
	p.StaysUnwritten(address+zone+recordDoc("web", "web", "A", "192.0.2.1", "adopt: true"), "DNSRecord/web", planner.Waiting, "taken by "+neutrons)
	out, text := exported(p, export.Options{Owner: p.Owner})
	assert.NotContains(t, text, "DNSRecord")
	assert.Empty(t, out.Notes)

	assert.Equal(t, []string{"delete DNSZone/z", "delete FloatingIP/a"}, rig.Steps(p.Plan("").Held))
	p.Destroy()
	assert.Equal(t, before, p.Census())
}

func TestAPTRRecordIsOursOnlyWhereAManifestHasAskedForIt(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	p.StopTranscript() // its digests hold addresses that the cloud chose
	rest := zone + recordDoc("mail", "mail", "A", `"${{ FloatingIP.ours.address }}"`) + rig.Doc("FloatingIP/theirs", "")
	text := rest + rig.Doc2("FloatingIP/ours", `ptr: "${{ DNSRecord.mail.host }}"`, "onDelete: delete")
	result := p.Apply(text)
	ours, theirs := p.ID(result, "FloatingIP/ours"), p.ID(result, "FloatingIP/theirs")
	hasPTR("mail."+p.Name+".example.")(p, ours)
	p.ByHand(client.DNS, http.MethodPatch, reversePath(theirs), attrs{"ptrdname": "by-hand.example.org."})
	p.LoseState()
	p.Idle(text)

	p.Apply(rest + rig.Doc2("FloatingIP/ours", "", "onDelete: delete"))
	hasPTR(nil)(p, ours)
	hasPTR("by-hand.example.org.")(p, theirs)
	p.ByHand(client.DNS, http.MethodPatch, reversePath(theirs), attrs{"ptrdname": nil})
}

func TestAPTRRecordGoesBeforeItsAddressEvenWithoutTheState(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	p.Apply(rig.Doc("FloatingIP/a", "ptr: mail.example.org"))
	require.Len(t, recordSets(p), 1)
	p.LoseState()
	p.Destroy()
	assert.Empty(t, recordSets(p))
}

func TestAPTRRecordThatAnEarlierHolderOfTheAddressLeftCanBeRemoved(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	p.Apply(rig.Doc("FloatingIP/a", "ptr: mail.example.org"))
	unlock := p.Sim.State().Lock()
	p.Sim.State().Tables().All("dns_recordsets")[0].Hidden["floating IP"] = "an earlier one"
	unlock()
	p.Apply(rig.Doc("FloatingIP/a", ""))
	assert.Empty(t, recordSets(p))
}

func TestWithoutDesignateAPTRRecordFailsAndItsAddressStays(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.DNS}}})
	id := p.ID(p.Apply(rig.Doc("FloatingIP/a", "")), "FloatingIP/a")
	text := rig.Doc("FloatingIP/a", "ptr: mail.example.org")
	assert.Contains(t, strings.Join(rig.Troubles(p.Plan(text)), "\n"), "Designate is needed")
	assert.Equal(t, id, p.ID(p.Try(text), "FloatingIP/a"))
}

func TestABorrowedAddressIsGivenBackWithoutOurPTRRecord(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	id, address := allocate(p)
	p.Apply(rig.Doc("FloatingIP/a", "ptr: mail.example.org, floatingIP: "+address))
	hasPTR("mail.example.org.")(p, id)
	p.Destroy()
	hasPTR(nil)(p, id)
}

func TestAnExportHasAPTRRecordAsAFieldOfItsAddress(t *testing.T) {
	p, _ := dnsProject(t, rig.Options{})
	id, _ := allocate(p)
	p.ByHand(client.DNS, http.MethodPatch, reversePath(id), attrs{"ptrdname": "Mail.example.org."})
	awaitDNS(p)
	result, text := adoptsUnchanged(p)
	assert.Equal(t, 1, result.Manifests)
	assert.Contains(t, text, "ptr: mail.example.org.")
	assert.Empty(t, result.Notes)
}

func TestWhatHasADomainIsMadeAfterItsZoneEvenIfThatReplacesAnother(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	p.Apply(zone)
	domain := "dnsDomain: " + p.Name + ".test"
	text := strings.Replace(zone, ".example.", ".test.", 1) + rig.Doc("Network/named", domain) + rig.Doc("Network/plain", "") +
		rig.Doc("Subnet/plain", "network: plain, cidr: 10.0.0.0/24") + rig.Doc("Port/named", "network: plain, dnsName: db, "+domain)
	assert.Equal(t, []string{"create Network/plain", "create Subnet/plain"}, rig.Steps(p.Try(text).Done), "while the zone is held")

	p.Sim.ResetRequests()
	p.Approve(text)
	var methods []string
	for _, r := range p.Sim.Requests() {
		if r.Writes() && r.Service == simulator.DNS {
			methods = append(methods, r.Method)
		}
	}
	assert.Equal(t, []string{http.MethodPost, http.MethodDelete}, methods, "the old zone serves until the new one is there")
}
