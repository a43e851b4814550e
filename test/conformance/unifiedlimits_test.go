package conformance

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// The limits here have the test's name, so that no service enforces them.

var _ = addRows(func() []row {
	defaultIs := func(limit int) func(*rig.Project, string) {
		return func(p *rig.Project, id string) {
			reply := p.ByHand(client.Identity, http.MethodGet, "registered_limits/"+id, nil)
			assert.EqualValues(p.T, limit, reply["registered_limit"].(attrs)["default_limit"])
		}
	}
	return []row{{
		kind: "RegisteredLimit", admin: true,
		spec: fields{"service": "compute", "limit": "0"}, check: defaultIs(0),
		changes: []change{
			{set: fields{"limit": "-1"}, check: defaultIs(-1)},
			{set: fields{"limit": "0"}, check: defaultIs(0)},
			{set: fields{"name": "'class:NAME'"}, replaces: true},
			{set: fields{"service": "image"}, replaces: true},
		},
		drift: func(p *rig.Project, id string) {
			body := attrs{"registered_limit": attrs{"default_limit": 5}}
			p.Send(client.Request{Service: client.Identity, Method: http.MethodPatch, Path: "registered_limits/" + id, Body: body, AsSystem: true})
		},
		noAdoption: "its marker cannot be taken off",
	}}
})

func ownUnifiedLimits(p *rig.Project, project string) []any {
	r := client.Request{Service: client.Identity, Method: http.MethodGet, Path: "limits", Query: url.Values{"project_id": {project}}, AsSystem: true}
	return p.Send(r)["limits"].([]any)
}

func TestAProjectsUnifiedLimitIsSetCorrectedAndTakenAway(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	p.StopTranscript()
	registered := func(limit string) string {
		return rig.Doc("RegisteredLimit/"+p.Name, "service: compute, limit: "+limit)
	}
	team := func(resource, limit string) string {
		return rig.Doc("Project/"+p.Name+"-team", "quota: {unified: [{service: compute, resource: "+resource+", limit: "+limit+"}]}")
	}
	id := p.ID(p.Apply(registered("10")+team(p.Name, "0")), "Project/"+p.Name+"-team")
	limit := func() attrs { return ownUnifiedLimits(p, id)[0].(attrs) }
	assert.EqualValues(t, 0, limit()["resource_limit"])
	p.Idle(registered("10") + team(p.Name, "0"))

	body := attrs{"limit": attrs{"resource_limit": 99}}
	p.Send(client.Request{Service: client.Identity, Method: http.MethodPatch, Path: "limits/" + limit()["id"].(string), Body: body, AsSystem: true})
	p.Apply(registered("10") + team(p.Name, "0"))
	assert.EqualValues(t, 0, limit()["resource_limit"])

	status := p.StatusOf(p.Plan(registered("10")+team("typo", "0")), "UnifiedQuota/"+p.Name+"-team")
	assert.Equal(t, planner.Failed, status.State)
	assert.Contains(t, status.Message, `no limit "typo" is registered for the service compute`)

	waitsFor(p, p.Try(registered("20")+team(p.Name, "0")).Last, "RegisteredLimit/"+p.Name, "while a project has its own value for it")

	p.Apply(registered("10") + rig.Doc("Project/"+p.Name+"-team", ""))
	assert.Empty(t, ownUnifiedLimits(p, id))

	p.Apply(registered("20") + rig.Doc("Project/"+p.Name+"-team", "")) // the default must change while no project has its own value
	p.Apply(registered("20") + team(p.Name, "5"))
	p.Destroy()
}
