package conformance

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/designate"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// dnsProject returns a project on a cloud with Designate, and the manifest of its zone "z".
func dnsProject(t *testing.T, o rig.Options) (p *rig.Project, zone string) {
	t.Parallel()
	p = rig.New(t, o)
	p.NeedsService(client.DNS)
	return p, rig.Doc("DNSZone/z", "email: ops@example.org, name: "+p.Name+".example.")
}

// simulatedDNS are the options of a test that injects faults, or that would tell nothing new on the lab.
func simulatedDNS(habits ...simulator.Habit) rig.Options {
	return rig.Options{Simulator: &simulator.Options{Habits: habits}}
}

func recordDoc(title, name, recordType, records string, policy ...string) string {
	return rig.Doc2("DNSRecord/"+title, fmt.Sprintf("zone: z, name: %q, type: %s, records: [%s]", name, recordType, records), policy...)
}

func makeZone(p *rig.Project, name string) string {
	id := p.ByHand(client.DNS, http.MethodPost, "zones", attrs{"name": name, "email": "ops@example.org"})["id"].(string)
	p.Eventually("the zone is active", func() bool { return p.ByHand(client.DNS, http.MethodGet, "zones/"+id, nil)["status"] == "ACTIVE" })
	p.T.Cleanup(func() { p.TidyUp(client.DNS, "zones/"+id) })
	return id
}

// makeRecord adds a record as another program would, and returns its path.
func makeRecord(p *rig.Project, zoneID, name, recordType string, values ...string) string {
	path := "zones/" + zoneID + "/recordsets"
	return path + "/" + p.ByHand(client.DNS, http.MethodPost, path, attrs{"name": name, "type": recordType, "records": values})["id"].(string)
}

func TestRecordsOfEveryTypeAreWrittenAsDesignateWantsThemAndConverge(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	key, sum := "p="+strings.Repeat("k", 300), strings.Repeat("AB", 32)
	text := zone + rig.Doc2("Output/url", `value: "${{ DNSRecord.v6.host }} ${{ DNSRecord.apex.fqdn }} ${{ DNSZone.z.domain }}"`)
	want := map[string][]any{p.Name + " NS": nil}
	for _, c := range []struct {
		manifest, name, recordType, written string
		sent                                []any
	}{
		{"apex", "@", "MX", `"010  Mail.Example.org", "20 backup.example.org."`, []any{"10 mail.example.org.", "20 backup.example.org."}},
		{"v6", "V6." + p.Name + ".Example.", "AAAA", `"2001:DB8:0::1", "2001:db8::1"`, []any{"2001:db8::1"}},
		{"any", "*", "A", "192.0.2.1", []any{"192.0.2.1"}},
		{"alias", "alias." + p.Name + ".example", "CNAME", "web.example.org", []any{"web.example.org."}},
		{"words", "words", "TXT", `'say "hi" \ é', '"quoted; already"'`, []any{`"say \"hi\" \\ é"`, `"quoted; already"`}},
		{"dkim", "s1._domainkey", "TXT", key, []any{`"` + key[:253] + `" "` + key[253:] + `"`}},
		{"spf", "spf", "SPF", "v=spf1 -all", []any{`"v=spf1 -all"`}},
		{"caa", "caa", "CAA", `'0 ISSUE "letsencrypt.org"'`, []any{"0 issue letsencrypt.org"}},
		{"sip", "_sip._tcp", "SRV", "10 5 5060 sip.example.org", []any{"10 5 5060 sip.example.org."}},
		{"sub", "sub", "NS", "ns.example.org", []any{"ns.example.org."}},
		{"ptr", "ptr", "PTR", "host.example.org", []any{"host.example.org."}},
		{"ssh", "ssh", "SSHFP", "4 2 " + sum, []any{"4 2 " + strings.ToLower(sum)}},
		{"naptr", "naptr", "NAPTR", `'10 0 "S" "SIP+D2U" "" _sip._udp.example.org'`, []any{`10 0 "S" "SIP+D2U" "" _sip._udp.example.org.`}},
		{"cert", "cert", "CERT", "PGP 0 0 aGVsbG8=", []any{"PGP 0 0 aGVsbG8="}},
	} {
		text += recordDoc(c.manifest, c.name, c.recordType, c.written)
		first, _, _ := strings.Cut(strings.ToLower(strings.Replace(c.name, "@", p.Name, 1)), ".")
		want[first+" "+c.recordType] = c.sent
	}
	result := p.Apply(text)
	assert.Equal(t, fmt.Sprintf("v6.%s.example %[1]s.example. %[1]s.example", p.Name), result.Last.Outputs[0].Value)
	sets := recordSets(p)
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(sets)))
	for name, values := range want {
		if values != nil {
			assert.ElementsMatch(t, values, sets[name]["records"], name)
		}
	}
	p.LoseState()
	p.Idle(text)
	p.Destroy()
	assert.Empty(t, recordSets(p))
}

func TestARecordFollowsAFloatingIPInPlace(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	p.StopTranscript() // its digests hold addresses that the cloud chose
	text := func(source string) string {
		return zone + rig.Doc("FloatingIP/a", "") + rig.Doc("FloatingIP/b", "") +
			recordDoc("www", "www", "A", `"${{ FloatingIP.`+source+`.address }}"`) +
			recordDoc("spf", "spf", "TXT", `"v=spf1 ip4:${{ FloatingIP.`+source+`.address }} -all"`)
	}
	first := p.Apply(text("a"))
	assert.Equal(t, []any{addressIn(p, first, "a")}, recordSets(p)["www A"]["records"])

	second := p.Apply(text("b"))
	assert.Equal(t, []string{"update DNSRecord/spf", "update DNSRecord/www"}, rig.Steps(second.Done))
	assert.Equal(t, []any{addressIn(p, first, "b")}, recordSets(p)["www A"]["records"])
	assert.Equal(t, []any{`"v=spf1 ip4:` + addressIn(p, first, "b") + ` -all"`}, recordSets(p)["spf TXT"]["records"])

	p.ByHand(client.Network, http.MethodDelete, "floatingips/"+p.ID(first, "FloatingIP/b"), nil)
	third := p.Approve(text("b"))
	assert.Equal(t, p.ID(first, "DNSRecord/www"), p.ID(third, "DNSRecord/www"))
	assert.Equal(t, []any{addressIn(p, third, "b")}, recordSets(p)["www A"]["records"])
}

func TestAZoneWithOthersRecordsIsNeitherDeletedNorReplaced(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	other := rig.Doc("AddressGroup/stays", "")
	id := p.ID(p.Apply(zone+other), "DNSZone/z")
	challenge := "_acme-challenge." + p.Name + ".example."
	path := makeRecord(p, id, challenge, "TXT", "token")
	p.Idle(zone + other)

	inTheWay := fmt.Sprintf("it is in use by DNS record %q", challenge)
	p.StaysUnwritten(other, "DNSZone/z", planner.Waiting, inTheWay)
	p.StaysUnwritten(strings.Replace(zone, ".example.", ".test.", 1)+other, "DNSZone/z", planner.Waiting, inTheWay)
	p.LoseState()
	p.StaysUnwritten(other, "DNSZone/z", planner.Waiting, inTheWay)
	p.StaysUnwritten(other, "DNSZone/z", planner.Waiting, inTheWay) // there are records now, and none of the zone

	p.ByHand(client.DNS, http.MethodDelete, path, nil)
	p.Approve(other)
	assert.Empty(t, recordSets(p))
}

func TestARecordThatComesAfterThePlanStillSavesItsZone(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	id := p.ID(p.Apply(zone), "DNSZone/z")
	var path string
	result, err := p.Pass(t.Context(), reconcile.Request{Guards: planner.Guards{ApproveAll: true}, Confirm: func(plan *planner.Plan) bool {
		require.Equal(t, []string{"delete DNSZone/z"}, rig.Steps(plan.Steps))
		path = makeRecord(p, id, "late."+p.Name+".example.", "A", "192.0.2.1")
		return true
	}})
	require.NoError(t, err)
	assert.Contains(t, p.StatusOf(result.Last, "DNSZone/z").Message, "late."+p.Name)
	assert.Contains(t, recordSets(p), "late A")
	p.ByHand(client.DNS, http.MethodDelete, path, nil)
}

func TestOthersRecordsInABorrowedZoneAreHeldAdoptedOrLeftAlone(t *testing.T) {
	p, _ := dnsProject(t, rig.Options{})
	spelling := p.Name + ".EXAMPLE."
	id := makeZone(p, spelling)
	makeRecord(p, id, "WWW."+spelling, "A", "192.0.2.1")
	makeRecord(p, id, "WWW."+spelling, "TXT", "theirs")
	awaitDNS(p)
	record := func(name, recordType, value string, policy ...string) string {
		return strings.Replace(recordDoc("r", name, recordType, value, policy...), "zone: z", "zone: {existing: "+p.Name+".Example}", 1)
	}

	held := p.Try(record("www", "A", "192.0.2.2"))
	assert.Equal(t, []string{"adopt DNSRecord/r"}, rig.Steps(held.Last.Held))
	assert.Zero(t, p.Writes())
	p.StaysUnwritten(record("www", "CNAME", "web.example.org"), "DNSRecord/r", planner.Waiting, "what it needs is taken by DNS record")

	adopted := p.Apply(record("www", "A", "192.0.2.2", "adopt: true"))
	assert.Equal(t, recordSets(p)["WWW A"]["id"], p.ID(adopted, "DNSRecord/r"))
	assert.Equal(t, []any{"192.0.2.2"}, recordSets(p)["WWW A"]["records"])
	p.StaysUnwritten(record("www", "TXT", "ours"), "DNSRecord/r", planner.Waiting, "what it needs is taken by DNS record")
	second := rig.New(t, rig.Options{Beside: p, Owner: "second"})
	second.StaysUnwritten(record("www", "A", "192.0.2.3", "adopt: true"), "DNSRecord/r", planner.Waiting, "what it needs is taken by DNS record")

	p.Apply(record("api", "A", "192.0.2.2"))
	assert.Contains(t, recordSets(p), "api A")
	p.Destroy()
	assert.ElementsMatch(t, []string{p.Name + " NS", "WWW TXT"}, slices.Collect(maps.Keys(recordSets(p))))
}

func TestMoreRecordsThanOnePageHoldsAreAllSeen(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	const count = 23
	text := zone
	for i := range count {
		text += recordDoc(fmt.Sprint("r", i), fmt.Sprint("r", i), "A", "192.0.2.1")
	}
	p.Apply(text)
	page := p.ByHand(client.DNS, http.MethodGet, "recordsets", nil)
	require.Len(t, page["recordsets"], 20)
	require.Contains(t, page["links"], "next")
	p.LoseState()
	p.Idle(text)
	p.Destroy()
	assert.Empty(t, recordSets(p))
}

func TestRecordsAreListedByThePageAndNotByTheZone(t *testing.T) {
	p, _ := dnsProject(t, rig.Options{Simulator: &simulator.Options{PageSize: 20}})
	var text string
	for i := range 9 {
		text += rig.Doc(fmt.Sprint("DNSZone/z", i), fmt.Sprintf("name: z%d.example., email: ops@example.org", i))
		text += rig.Doc(fmt.Sprint("DNSRecord/r", i), fmt.Sprintf("zone: z%d, name: www, type: TXT, records: [a]", i))
	}
	p.Apply(text)
	p.LoseState()
	p.Idle(text)
	p.Sim.ResetRequests()
	p.Idle(text)
	assert.Equal(t, []string{"/v2/recordsets", "/v2/recordsets", "/v2/zones"}, dnsRequests(p), "27 record sets are two pages")
}

func dnsRequests(p *rig.Project) (paths []string) {
	for _, r := range p.Sim.Requests() {
		if r.Service == simulator.DNS {
			paths = append(paths, r.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

func TestARepositoryWithoutDNSAsksNothingOfDesignate(t *testing.T) {
	p, _ := dnsProject(t, simulatedDNS())
	text := rig.Doc("FloatingIP/a", "")
	p.Apply(text)
	p.Sim.ResetRequests()
	p.Idle(text)
	assert.Empty(t, dnsRequests(p))
}

func TestOnACloudWithoutDesignateOnlyWhatNeedsItFails(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.DNS}}})
	text := rig.Doc("FloatingIP/a", "")
	p.Apply(text)
	p.StaysUnwritten(text+rig.Doc("DNSZone/z", "name: a.example, email: a@example.org"), "DNSZone/z", planner.Failed, "Designate is needed")
	p.Destroy()
}

func TestRecordsGiveWayToACNAMEAndComeBackIfItIsRefused(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	addresses := zone + recordDoc("www", "www", "A", "192.0.2.1") + recordDoc("www6", "www", "AAAA", `"2001:db8::1"`)
	alias := zone + recordDoc("www", "www", "CNAME", "web.example.org")
	names := func() []string { return slices.Sorted(maps.Keys(recordSets(p))) }
	p.Apply(addresses)
	p.Apply(alias)
	assert.Equal(t, []string{p.Name + " NS", "www CNAME"}, names())
	p.Apply(addresses)

	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPost && strings.Contains(string(r.Body), "CNAME") {
			return &simulator.Reply{Status: http.StatusBadRequest, Body: []byte(`{"code": 400, "type": "bad_request", "message": "Not here"}`)}
		}
		return forward()
	})
	assert.Contains(t, p.StatusOf(p.Try(alias).Last, "DNSRecord/www").Message, "Not here")
	assert.Equal(t, []string{p.Name + " NS", "www A"}, names(), "what Git no longer has is not put back")
}

func TestARenamedZoneTakesItsRecordsAlongOnceThatIsApproved(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS(designate.LinksToInnerHost))
	text := zone + recordDoc("www", "www", "A", "192.0.2.1")
	p.Apply(text)
	renamed := strings.Replace(text, ".example.", ".test.", 1)
	before := p.Writes()
	assert.Contains(t, rig.Steps(p.Try(renamed).Last.Held), "replace DNSZone/z")
	assert.Equal(t, before, p.Writes())
	p.Approve(renamed)
	assert.Equal(t, "www."+p.Name+".test.", recordSets(p)["www A"]["name"])
	assert.Len(t, p.ByHand(client.DNS, http.MethodGet, "zones", nil)["zones"], 1)
}

func TestAZoneIsDeletedAfterThoseBelowIt(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	child := rig.Doc("DNSZone/zz", "email: ops@example.org, name: a.b."+p.Name+".example.")
	p.Apply(zone + child)
	p.StaysUnwritten(child, "DNSZone/z", planner.Waiting, "it is in use by DNSZone/zz")
	p.Destroy()
	assert.Empty(t, recordSets(p))
}

func TestANameThatItsZoneCannotHoldDeletesNothing(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	p.Apply(zone + recordDoc("www", "www", "A", "192.0.2.1"))
	p.StaysUnwritten(zone+recordDoc("www", "www.", "A", "192.0.2.1"), "DNSRecord/www", planner.Failed, "is not in the zone")
	p.StaysUnwritten(zone+recordDoc("www", p.Name+".example.", "CNAME", "a.example.org"), "DNSRecord/www", planner.Failed, "cannot have a CNAME")
}

func TestAnExportOfZonesAndRecordsOnlyAdoptsThem(t *testing.T) {
	p, _ := dnsProject(t, rig.Options{})
	name := p.Name + ".Example."
	id := makeZone(p, name)
	makeRecord(p, id, name, "MX", "10 Mail.example.org.")
	makeRecord(p, id, name, "TXT", "bare", `"`+strings.Repeat("a", 200)+`" "`+strings.Repeat("b", 200)+`"`, `"two\010lines"`)
	makeRecord(p, id, "*."+name, "AAAA", "2001:DB8:0::1")
	makeRecord(p, id, "www."+strings.ToLower(name)+name, "CNAME", "web.example.org.")
	awaitDNS(p)
	result, text := adoptsUnchanged(p)
	assert.Equal(t, 5, result.Manifests, text)
	assert.Empty(t, result.Notes)
	assert.Contains(t, text, strings.Repeat("a", 200)+strings.Repeat("b", 200))
}

func TestAValueThatOnlyDesignateRefusesIsReportedInItsWords(t *testing.T) {
	p, zone := dnsProject(t, rig.Options{})
	result := p.Try(zone + recordDoc("caa", "@", "CAA", "0 unknown example.org"))
	assert.Contains(t, p.StatusOf(result.Last, "DNSRecord/caa").Message, "'0 unknown example.org' is not a 'CAA' Record")
}

func TestWhatTwoRecordsCannotShareOrAMarkerLeavesNoRoomForIsNotValid(t *testing.T) {
	p, zone := dnsProject(t, simulatedDNS())
	www := recordDoc("www", "www", "A", "192.0.2.1")
	for fault, text := range map[string]string{
		`the name "www", for this type or for a CNAME, is also given to`:           recordDoc("z", "WWW."+p.Name+".example.", "A", "192.0.2.2"),
		`the name "www", which a CNAME shares with no other record, is also given`: recordDoc("z", "www", "CNAME", "web.example.org"),
		"records is required and cannot be empty":                                  recordDoc("z", "z", "A", ""),
		"the zone " + p.Name + ".example. is also given to":                        strings.Replace(zone, `"z"`, `"again"`, 1),
		"has 100 characters, and the ownership marker leaves room for 73": rig.Doc("DNSRecord/z",
			"zone: z, name: z, type: TXT, records: [a], description: "+strings.Repeat("d", 100)),
	} {
		tree := fstest.MapFS{"dns.yaml": {Data: []byte(zone + www + text)}}
		_, err := reconcile.Load(t.Context(), tree, ".", manifest.Options{Kinds: p.Kinds}, compose.Clouds{})
		assert.ErrorContains(t, err, fault)
	}
}
