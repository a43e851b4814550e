package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// zoneWithWWW returns the v2 manifests of a zone and its one record, beside something that stays.
func zoneWithWWW(p *rig.Project, zone, record string, zonePolicy ...string) string {
	return rig.Doc("AddressGroup/stays", "") + rig.Doc2("DNSZone/"+zone, "email: ops@example.org, name: "+p.Name+".example.", zonePolicy...) +
		rig.Doc2("DNSRecord/"+record, "zone: "+zone+", name: www, type: A, records: [192.0.2.1]")
}

func childZone(p *rig.Project) string {
	return rig.Doc("DNSZone/eu", "email: ops@example.org, name: eu."+p.Name+".example.")
}

func TestRenamingAZonesManifestIsHeldAndItsRecordsStay(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	first := p.Apply(zoneWithWWW(p, "a", "www", "onDelete: delete"))
	isHeld := func(text, old string) {
		t.Helper()
		before := p.Writes()
		status := p.StatusOf(p.Try(text).Last, "DNSZone/"+old)
		assert.Equal(t, planner.Held, status.State)
		assert.Contains(t, status.Message, "a rename needs policy.renamedFrom: "+old)
		assert.Equal(t, before, p.Writes())
	}
	isHeld(zoneWithWWW(p, "b", "www"), "a")
	isHeld(zoneWithWWW(p, "b", "web"), "a")
	renamed := p.Apply(zoneWithWWW(p, "b", "www", "renamedFrom: a"))
	assert.Equal(t, p.ID(first, "DNSZone/a"), p.ID(renamed, "DNSZone/b"))
	assert.Equal(t, p.ID(first, "DNSRecord/www"), p.ID(renamed, "DNSRecord/www"))

	isHeld(zoneWithWWW(p, "a", "www"), "b")
	p.Approve(zoneWithWWW(p, "a", "web"))
	assert.Contains(t, recordSets(p), "www A")
}

func TestARemovedZoneIsHeldByDefaultWithItsRecords(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	p.Apply(zoneWithWWW(p, "a", "www"))
	rest := rig.Doc("AddressGroup/stays", "")
	assert.Equal(t, []string{"delete DNSRecord/www", "delete DNSZone/a"}, rig.Steps(p.Try(rest).Last.Held))
	assert.Contains(t, recordSets(p), "www A")
	p.Approve(rest)
	assert.Empty(t, recordSets(p))
}

func TestAnOldRecordStaysWhileItsSuccessorsZoneCannotBeMade(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	id := p.ID(p.Apply(zoneWithWWW(p, "a", "www")), "DNSZone/a")
	path := makeRecord(p, id, "theirs."+p.Name+".example.", "TXT", "token")
	renamed := zoneWithWWW(p, "b", "web")
	p.StaysUnwritten(renamed, "DNSRecord/www", planner.Waiting, "it stays until DNSRecord/web")
	p.StaysUnwritten(renamed, "DNSZone/b", planner.Waiting, "policy.renamedFrom: a")
	p.ByHand(client.DNS, http.MethodDelete, path, nil)
}

func TestADelegationComesBeforeItsZoneAndIsNotDeletedForOneThatCannotBeMade(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	text := func(title, server string) string { return zone + childZone(p) + recordDoc(title, "eu", "NS", server) }
	plan := p.Plan(text("del", "ns.example.org"))
	assert.Contains(t, keysBefore(plan, "DNSZone/eu"), "DNSRecord/del")
	assert.Empty(t, p.StatusOf(plan, "DNSZone/eu").Warning)
	p.Apply(text("del", "ns.example.org"))

	belongs := "belongs to the zone eu." + p.Name
	p.StaysUnwritten(text("delegation", "ns.example.org"), "DNSRecord/delegation", planner.Failed, belongs)
	p.StaysUnwritten(text("del", "ns2.example.org"), "DNSRecord/del", planner.Failed, belongs)
	p.StaysUnwritten(text("del", "ns.example.org")+recordDoc("www", "www.eu", "A", "192.0.2.1"), "DNSRecord/www", planner.Failed, belongs)
	p.Idle(text("del", "ns.example.org"))

	p.Approve(zone + recordDoc("del", "eu", "NS", "ns2.example.org"))
	assert.Equal(t, []any{"ns2.example.org."}, recordSets(p)["eu NS"]["records"])
	p.Destroy()
}

func TestADelegationIsHeldWithItsRemovedZone(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	text := zone + recordDoc("del", "eu", "NS", "ns.example.org") + rig.Doc2("DNSZone/eu", "email: ops@example.org, name: eu."+p.Name+".example.")
	p.Apply(text)
	assert.Equal(t, []string{"delete DNSRecord/del", "delete DNSZone/eu"}, rig.Steps(p.Try(zone).Last.Held))
	p.Idle(text)
}

// keysBefore returns the resources whose operations that of another follows.
func keysBefore(plan *planner.Plan, key string) (keys []string) {
	for _, op := range plan.Ops {
		for _, first := range op.After {
			if op.Key.String() == key {
				keys = append(keys, first.Key.String())
			}
		}
	}
	return keys
}

func TestANewZoneWarnsOfTheRecordsThatItHides(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	text := zone + recordDoc("del", "eu", "NS", "ns.eu."+p.Name+".example") + recordDoc("glue", "ns.eu", "A", "192.0.2.53")
	www := recordDoc("www", "www.eu", "A", "192.0.2.1")
	path := makeRecord(p, p.ID(p.Apply(text+www), "DNSZone/z"), "theirs.eu."+p.Name+".example.", "TXT", "token")
	warning := p.StatusOf(p.Plan(text+www+childZone(p)), "DNSZone/eu").Warning
	assert.Contains(t, warning, `it hides the A record "www.eu.`)
	assert.Contains(t, warning, `the TXT record "theirs.eu.`)
	assert.NotContains(t, warning, "ns.eu.")

	p.ByHand(client.DNS, http.MethodDelete, path, nil)
	moved := strings.Replace(recordDoc("www", "www", "A", "192.0.2.1"), "zone: z", "zone: eu", 1)
	assert.Empty(t, p.StatusOf(p.Apply(text+moved+childZone(p)).Last, "DNSZone/eu").Warning)
	p.Destroy()
}

func TestALookupOfAManagedZoneDoesNotSayThatTheCloudLacksIt(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	p.Apply(zone)
	record := strings.Replace(recordDoc("www", "www", "A", "192.0.2.1"), "zone: z", "zone: {existing: "+p.Name+".example}", 1)
	message := p.StatusOf(p.Plan(zone+record), "DNSRecord/www").Message
	require.Contains(t, message, "DNSZone/z is managed here")
	assert.NotContains(t, message, "has no")
}
