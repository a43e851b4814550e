package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(projectRows)

func projectRows() []row {
	return []row{
		{
			kind: "Domain", admin: true,
			spec:    fields{"description": "first", "enabled": "false"},
			check:   identityHas("domain", "enabled", false),
			changes: []change{{set: fields{"name": "NAME-renamed", "description": "second", "enabled": ""}, check: identityHas("domain", "enabled", true)}},
			drift:   identityEdit("domain", "name", "NAME-by-hand"),
		},
		{
			kind: "Project", admin: true,
			context: rig.Doc("Domain/NAME", "") + rig.Doc("Project/above", "domain: NAME"),
			spec:    fields{"description": "first", "parent": "above", "tags": "[a, b]"},
			check:   identityHas("project", "enabled", true),
			changes: []change{
				{set: fields{"name": "renamed", "domain": "NAME", "tags": "[b]", "enabled": "false"}, check: identityHas("project", "tags", []any{"b"})},
				{set: fields{"enabled": ""}, check: identityHas("project", "enabled", true)},
			},
			drift: identityEdit("project", "name", "by-hand"),
		},
		{
			kind: "Service", admin: true,
			spec:    fields{"description": "first", "type": "NAME"},
			changes: []change{{set: fields{"name": "NAME-renamed", "type": "NAME-2", "enabled": "false"}, check: identityHas("service", "enabled", false)}},
			drift:   identityEdit("service", "enabled", true),
		},
		{
			kind: "Endpoint", admin: true,
			context: rig.Doc("Service/NAME", "type: NAME") + rig.Doc("Service/NAME-2", "type: NAME-2"),
			spec:    fields{"description": "first", "service": "NAME", "interface": "public", "url": `"https://a.example.org/%(project_id)s"`, "region": "RegionOne"},
			check:   identityHas("endpoint", "region_id", "RegionOne"),
			changes: []change{
				{set: fields{"interface": "internal", "url": "https://b.example.org", "enabled": "false"}, check: identityHas("endpoint", "enabled", false)},
				withoutRegion(),
				{set: fields{"service": "NAME-2"}, replaces: true},
			},
			drift: identityEdit("endpoint", "url", "https://c.example.org"),
		},
	}
}

func identityHas(noun, attribute string, want any) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		assert.Equal(p.T, want, p.ByHand(client.Identity, http.MethodGet, noun+"s/"+id, nil)[noun].(map[string]any)[attribute])
	}
}

// identityEdit takes NAME in a text as a row's spec does.
func identityEdit(noun, attribute string, value any) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		given := value
		if text, isText := value.(string); isText {
			given = strings.ReplaceAll(text, "NAME", p.Name)
		}
		p.ByHand(client.Identity, http.MethodPatch, noun+"s/"+id, map[string]any{noun: map[string]any{attribute: given}})
	}
}

func TestARemovedProjectWaitsForWhatOthersHaveInIt(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	rest := rig.Doc("Domain/"+p.Name, "")
	team := rig.Doc("Project/shop", "domain: "+p.Name) + inProject("shop", rig.Doc("Network/shop", ""), rig.Doc("Router/shop", ""),
		rig.Doc("Subnet/shop", "network: shop, router: shop, cidr: 10.7.0.0/24"))
	result := p.Apply(rest + team)
	project := p.ID(result, "Project/shop")
	p.StopTranscript()
	theirs := p.Make(client.Network, "networks", "network", map[string]any{"name": "theirs", "project_id": project})

	p.StaysUnwritten(rest, "Project/shop", planner.Waiting, "it still has the network theirs ("+theirs+")")
	p.StaysUnwritten(rest, "Router/shop", planner.Waiting, "waits for Project/shop")

	p.ByHand(client.Network, http.MethodDelete, "networks/"+theirs, nil)
	assert.Contains(t, rig.Steps(p.Apply(rest).Done), "delete Project/shop")
	for _, collection := range []string{"networks", "ports", "routers", "security-groups"} {
		path := fmt.Sprintf("%s?project_id=%s&project_id=%s", collection, p.Session().ProjectID, project)
		assert.NotContains(t, fmt.Sprint(p.ByHand(client.Network, http.MethodGet, path, nil)[strings.ReplaceAll(collection, "-", "_")]), project)
	}
}

// inProject puts manifests into a project.
func inProject(project string, docs ...string) string {
	return strings.ReplaceAll(strings.Join(docs, ""), "\npolicy:", "\nproject: "+project+"\npolicy:")
}

func TestADomainAndAServiceWaitForWhatKeystoneWouldDeleteWithThem(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	rest := rig.Doc("Service/"+p.Name+"-stays", "type: "+p.Name)
	result := p.Apply(rest + rig.Doc("Domain/"+p.Name, "") + rig.Doc("Service/"+p.Name, "type: "+p.Name))
	p.StopTranscript()
	domain, service := p.ID(result, "Domain/"+p.Name), p.ID(result, "Service/"+p.Name)
	made := map[string]string{}
	for _, noun := range []string{"project", "user", "group", "role"} {
		made[noun] = p.Make(client.Identity, noun+"s", noun, map[string]any{"name": "theirs", "domain_id": domain})
	}
	made["endpoint"] = p.Make(client.Identity, "endpoints", "endpoint", map[string]any{"service_id": service, "interface": "public", "url": "https://a.example.org"})

	p.StaysUnwritten(rest, "Service/"+p.Name, planner.Waiting, "it still has the endpoint https://a.example.org")
	message := p.StatusOf(p.Plan(rest), "Domain/"+p.Name).Message
	for noun, id := range made {
		assert.Equal(t, noun != "endpoint", strings.Contains(message, "the "+noun+" theirs ("+id+")"), message)
		p.ByHand(client.Identity, http.MethodDelete, noun+"s/"+id, nil)
	}
	require.Equal(t, []string{"delete Domain/" + p.Name, "delete Service/" + p.Name}, rig.Steps(p.Apply(rest).Done))
}

func TestProjectsDomainsServicesAndEndpointsAreLookedUp(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	made := p.Apply(strings.ReplaceAll(rig.Doc("Domain/NAME", "")+rig.Doc("Domain/NAME-off", "enabled: false")+
		rig.Doc("Project/a", "name: NAME-p, domain: NAME, tags: [x]")+rig.Doc("Project/b", "name: NAME-p")+
		rig.Doc("Service/NAME", "type: NAME")+rig.Doc("Endpoint/public", "service: NAME, interface: public, url: https://NAME.example.org")+
		rig.Doc("Endpoint/admin", "service: NAME, interface: admin, url: https://admin.NAME.example.org"), "NAME", p.Name))
	var manifests string
	var wanted []string
	for i, c := range [][2]string{
		{"Domain/NAME-off", `{namePattern: "NAME*", fields: {enabled: "false"}}`},
		{"Project/a", "{name: NAME-p, tags: [x]}"},
		{"Project/a", "{name: NAME-p, fields: {domain: NAME}}"},
		{"Project/b", "{name: NAME-p, fields: {domain: default}}"},
		{"Service/NAME", "{fields: {type: NAME}}"},
		{"Endpoint/public", "{fields: {url: https://NAME.example.org}}"},
		{"Endpoint/admin", "{fields: {interface: admin, service: NAME}}"},
	} {
		kind, _, _ := strings.Cut(c[0], "/")
		manifests += fmt.Sprintf("--- {apiVersion: osgitops/v1, kind: %s, metadata: {name: n%d}, existing: %s}\n", kind, i, c[1])
		wanted = append(wanted, strings.ReplaceAll(c[0], "NAME", p.Name))
	}
	reader := rig.New(t, rig.Options{Admin: true, Beside: p, Owner: p.Name + "-reader"})
	reader.StopTranscript()
	found := reader.Apply(strings.ReplaceAll(manifests, "NAME", p.Name))
	for i, name := range wanted {
		kind, _, _ := strings.Cut(name, "/")
		assert.Equal(t, p.ID(made, name), reader.ID(found, fmt.Sprintf("%s/n%d", kind, i)), name)
	}
}

// withoutRegion takes an endpoint out of its region. Zed's Keystone cannot do that, so there it changes only the description.
func withoutRegion() change {
	if rig.OnZed() {
		return change{set: fields{"description": "second"}}
	}
	return change{set: fields{"region": ""}, check: identityHas("endpoint", "region_id", nil)}
}
