package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

func balancerWith(members string) string {
	return rig.Doc2("Network/n", "") + rig.Doc2("Subnet/n", "network: n, cidr: 10.1.0.0/24, router: r") + rig.Doc2("Router/r", "externalNetwork: public") +
		rig.Doc2("LoadBalancer/lb", "subnet: n, floatingIP: true, listeners: [{port: 80, protocol: HTTP, members: ["+members+"], "+
			"routes: [{pathPrefix: /old, reject: true}]}]", "onDelete: delete")
}

func zoneWith(domain, address string) string {
	return rig.Doc2("DNSZone/z", "name: "+domain+", email: dns@example.org, description: for "+address, "onDelete: delete") +
		rig.Doc2("DNSRecord/www", "zone: z, name: www, type: A, records: ["+address+"]")
}

func TestALoadBalancerAndAllItsPartsAreMadeInAnotherProject(t *testing.T) {
	operator, team := operatorAndTeam(t)
	before := team.Census()
	text := inProjectOf(team, balancerWith("{address: 10.1.0.10}"))
	operator.Apply(text)
	for _, collection := range []string{"loadbalancers", "listeners", "pools", "healthmonitors", "l7policies"} {
		listed := team.ByHand(client.LoadBalancer, http.MethodGet, "lbaas/"+collection, nil)[collection]
		assert.Equal(t, []string{team.Session().ProjectID}, column(listed, "project_id"), collection)
	}
	addresses := team.ByHand(client.Network, http.MethodGet, "floatingips", nil)["floatingips"].([]any)
	require.Len(t, addresses, 1)
	assert.NotEmpty(t, addresses[0].(attrs)["port_id"])

	operator.LoseState()
	operator.Idle(text)
	assert.Empty(t, team.Plan("").Statuses, "the team has the same owner name, and no orphan")
	done := operator.Apply(inProjectOf(team, balancerWith("{address: 10.1.0.11}"))).Done
	assert.Regexp(t, `^\[create BalancerMember/.*10.1.0.11.* delete BalancerMember/.*10.1.0.10.* update LoadBalancer/lb\]$`, fmt.Sprint(rig.Steps(done)))
	assert.Len(t, done, 3)
	operator.Approve("")
	assert.Equal(t, before, team.Census())
}

func TestAnImageIsUploadedForAnotherProject(t *testing.T) {
	operator, team := operatorAndTeam(t)
	image := func(more string, policy ...string) string {
		return rig.Doc2("Image/base", "name: "+operator.Name+", content: "+diskContent("one")+more, policy...)
	}
	text := inProjectOf(team, image(""))
	id := operator.ID(operator.Apply(text), "Image/base")
	seen := team.ByHand(client.Image, http.MethodGet, "images/"+id, nil)
	assert.Equal(t, []any{team.Session().ProjectID, "active"}, []any{seen["owner"], seen["status"]})
	assert.Empty(t, team.Plan("").Statuses, "the team has the same owner name, and no orphan")

	// Glance's usual listing has neither another project's community images nor its hidden ones.
	text = inProjectOf(team, image(", visibility: community"))
	operator.Apply(text)
	operator.LoseState()
	operator.Idle(text)
	team.ByHand(client.Image, http.MethodPatch, "images/"+id, []attrs{{"op": "replace", "path": "/os_hidden", "value": true}})
	operator.LoseState()
	assert.Equal(t, id, operator.ID(operator.Apply(text), "Image/base"))

	operator.Apply(inProjectOf(team, image("", "onDelete: keep")))
	assert.Equal(t, []string{"release Image/base"}, rig.Steps(operator.Approve("").Done))
	adopted := image("", "adopt: "+id)
	team.Apply(adopted)
	team.LoseState()
	team.Idle(adopted)
}

func TestATeamsImageDoesNotAnswerTheOperatorsLookups(t *testing.T) {
	t.Parallel()
	operator := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	team := rig.New(t, rig.Options{Neighbour: operator})
	team.PublishImage("debian-12", nil)
	team.PublishImage("debian-12-new", attrs{"visibility": "community"})
	result := operator.Apply(inProjectOf(team, rig.Doc2("Network/n", "")) +
		"\n---\n{apiVersion: osgitops/v2, kind: Image, metadata: {name: named}, existing: {name: debian-12}}" +
		"\n---\n{apiVersion: osgitops/v2, kind: Image, metadata: {name: picked}, existing: {namePattern: 'debian-12*', pick: newest}}")
	for _, name := range []string{"Image/named", "Image/picked"} {
		assert.True(t, operator.StatusOf(result.Last, name).Object.Public, name)
	}
}

func TestAZoneAndItsRecordsAreMadeInAnotherProject(t *testing.T) {
	operator, team := operatorAndTeam(t)
	team.NeedsService(client.DNS)
	before, domain := team.Census(), team.Name+".example.org"
	text := inProjectOf(team, zoneWith(domain, "192.0.2.1"))
	stray := rig.Doc2("DNSRecord/stray", "zone: z, name: stray, type: A, records: [192.0.2.9]")
	assert.Contains(t, operator.StatusOf(operator.Plan(text+stray), "DNSRecord/stray").Message, "give both the same project")
	made := operator.Apply(text)
	operator.StaysUnwritten(text+stray, "DNSRecord/stray", planner.Failed, "give both the same project")

	text = inProjectOf(team, zoneWith(domain, "192.0.2.2"))
	assert.Equal(t, []string{"update DNSRecord/www", "update DNSZone/z"}, rig.Steps(operator.Apply(text).Done))
	records := "zones/" + operator.ID(made, "DNSZone/z") + "/recordsets"
	record := team.ByHand(client.DNS, http.MethodGet, records+"/"+operator.ID(made, "DNSRecord/www"), nil)
	assert.Equal(t, []any{team.Session().ProjectID, []any{"192.0.2.2"}}, []any{record["project_id"], record["records"]})
	operator.LoseState()
	operator.Idle(text)
	assert.Empty(t, team.Plan("").Statuses, "the team has the same owner name, and no orphan")

	theirs := team.ByHand(client.DNS, http.MethodPost, records, attrs{"name": "theirs." + domain + ".", "type": "TXT", "records": []string{"x"}})
	assert.Contains(t, operator.StatusOf(operator.Try("", operator.Plan("").Approval).Last, "DNSZone/z").Message, "theirs")
	team.ByHand(client.DNS, http.MethodDelete, fmt.Sprint(records, "/", theirs["id"]), nil)
	team.Eventually("the record is gone", func() bool { return !strings.Contains(fmt.Sprint(team.Census()), "theirs") })
	operator.Approve("")
	assert.Equal(t, before, team.Census())
}

// manyTeams returns manifests for new projects, each with a zone, an image and a load balancer.
func manyTeams(n int) (text string) {
	for i := range n {
		name := fmt.Sprint("team", i)
		inside := rig.Doc2("DNSZone/"+name, "name: "+name+".example.org, email: dns@example.org") +
			rig.Doc2("DNSRecord/"+name, "zone: "+name+", name: www, type: A, records: [192.0.2.1]") +
			rig.Doc2("Image/"+name, "content: "+diskContent("one")) + rig.Doc2("Network/"+name, "") +
			rig.Doc2("Subnet/"+name, "network: "+name+", cidr: 10.1.0.0/24") + rig.Doc2("LoadBalancer/"+name, "subnet: "+name)
		text += rig.Doc2("Project/"+name, "") + strings.ReplaceAll(inside, "\npolicy:", "\nproject: "+name+"\npolicy:")
	}
	return text
}

func TestAnIdlePassDoesNotAskEachOfManyProjects(t *testing.T) {
	t.Parallel()
	operator := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	stranger := rig.New(t, rig.Options{Neighbour: operator})
	stranger.StopTranscript()
	stranger.Apply(zoneWith("stranger.example.org", "192.0.2.1") + balancerWith(""))
	var requests []int
	for _, n := range []int{5, 15} {
		result := operator.Apply(manyTeams(n))
		for scope, listing := range result.Snapshot.Listings {
			if scope.Kind == "DNSZone" || scope.Kind == "DNSRecord" || scope.Kind == "LoadBalancer" {
				assert.Len(t, listing.Objects, n, "the stranger's %s is left out", scope.Kind)
			}
		}
		before := operator.Requests()
		operator.Idle(manyTeams(n))
		requests = append(requests, operator.Requests()-before)
	}
	assert.Equal(t, requests[0], requests[1])
}

func TestAfterAnyKillAProjectsZoneImageAndBalancerAreMadeOnce(t *testing.T) {
	t.Parallel()
	operator := rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{}})
	operator.StopTranscript()
	operator.Guards.ApproveAll = true
	team := rig.New(t, rig.Options{Neighbour: operator})
	empty := team.Census()
	text := inProjectOf(team, zoneWith("example.org", "192.0.2.1")+rig.Doc2("Image/base", "content: "+diskContent("one"))+balancerWith(""))
	operator.Apply(text)
	whole := team.Census()
	for n, killed := 1, true; killed; n++ {
		operator.Destroy()
		require.Equal(t, empty, team.Census())
		killed = operator.Kill(text, "", n, true)
		operator.Apply(text)
		require.Equal(t, whole, team.Census(), "after a kill at write %d", n)
	}
}
