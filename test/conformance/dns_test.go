package conformance

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(dnsRows)

// Zone names are unique in the whole cloud, so each has the project's name in it.
func dnsRows() []row {
	return []row{
		{
			kind: "DNSZone", service: client.DNS,
			spec: fields{"name": "NAME.Example", "email": "ops@example.org", "description": "first", "attributes": "{tier: gold}"},
			check: func(p *rig.Project, id string) {
				zone := p.ByHand(client.DNS, http.MethodGet, "zones/"+id, nil)
				assert.Equal(p.T, p.Name+".example.", zone["name"])
				assert.Equal(p.T, attrs{"tier": "gold"}, zone["attributes"])
			},
			changes: []change{
				{set: fields{"email": "dns@example.org", "ttl": "600", "description": ""}},
				{set: fields{"name": "other.NAME.test."}, replaces: true},
			},
			drift: func(p *rig.Project, id string) {
				p.ByHand(client.DNS, http.MethodPatch, "zones/"+id, attrs{"ttl": 60})
			},
		},
		{
			kind: "DNSRecord", service: client.DNS,
			context: rig.Doc("DNSZone/z", "name: NAME.example., email: ops@example.org"),
			spec:    fields{"zone": "z", "name": "WWW", "type": "A", "ttl": "300", "description": "first", "records": "[192.0.2.2, 192.0.2.1]"},
			check:   recordHas("www", 300.0, "192.0.2.1", "192.0.2.2"),
			changes: []change{
				{set: fields{"ttl": "", "records": "[192.0.2.3]", "description": ""}, check: recordHas("www", nil, "192.0.2.3")},
				{set: fields{"type": "cname", "records": "[Web.Example.org]"}, replaces: true, check: recordHas("www", nil, "web.example.org.")},
			},
			drift: func(p *rig.Project, id string) {
				path := "zones/" + recordSet(p, id)["zone_id"].(string) + "/recordsets/" + id
				p.ByHand(client.DNS, http.MethodPut, path, attrs{"records": []string{"elsewhere.example.org."}})
				awaitDNS(p)
			},
		},
		{
			kind: "FloatingIP", title: "with a PTR record", service: client.DNS,
			spec: fields{"ptr": "Mail.Example.org"}, check: hasPTR("mail.example.org."),
			changes: []change{{set: fields{"ptr": "smtp.example.org."}, check: hasPTR("smtp.example.org.")}},
			drift: func(p *rig.Project, id string) {
				p.ByHand(client.DNS, http.MethodPatch, reversePath(id), attrs{"ptrdname": nil})
			},
		},
	}
}

func reversePath(addressID string) string { return "reverse/floatingips/RegionOne:" + addressID }

func hasPTR(name any) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		assert.Equal(p.T, name, p.ByHand(client.DNS, http.MethodGet, reversePath(id), nil)["ptrdname"])
	}
}

func recordSet(p *rig.Project, id string) attrs {
	return p.ByHand(client.DNS, http.MethodGet, "recordsets/"+id, nil)
}

func recordHas(name string, ttl any, values ...any) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		set := recordSet(p, id)
		assert.Equal(p.T, name+"."+p.Name+".example.", set["name"])
		assert.Equal(p.T, ttl, set["ttl"])
		assert.ElementsMatch(p.T, values, set["records"])
	}
}

// recordSets returns the project's, without SOA records, by the first part of their names and their types: "www A".
func recordSets(p *rig.Project) map[string]attrs {
	sets := map[string]attrs{}
	for _, entry := range p.ByHand(client.DNS, http.MethodGet, "recordsets?limit=max", nil)["recordsets"].([]any) {
		set := entry.(attrs)
		first, _, _ := strings.Cut(set["name"].(string), ".")
		if set["type"] != "SOA" {
			sets[first+" "+set["type"].(string)] = set
		}
	}
	return sets
}

// awaitDNS waits until the name servers have every record.
func awaitDNS(p *rig.Project) {
	p.Eventually("the records are active", func() bool {
		for _, set := range recordSets(p) {
			if set["status"] != "ACTIVE" {
				return false
			}
		}
		return true
	})
}
