package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// Every test on the lab needs its one host, so that never joins an aggregate that has a zone or metadata for the scheduler.

var _ = addRows(aggregateRows)

func firstHost() string {
	if rig.OnLab {
		return "lab"
	}
	return "compute-0"
}

func aggregateHas(want attrs) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		aggregate := p.ByHand(client.Compute, http.MethodGet, "os-aggregates/"+id, nil)["aggregate"].(attrs)
		delete(aggregate["metadata"].(attrs), "osgitops")
		for name, value := range want {
			assert.Equal(p.T, value, aggregate[name], name)
		}
	}
}

func setAggregateMetadata(p *rig.Project, id string, metadata attrs) {
	p.ByHand(client.Compute, http.MethodPost, "os-aggregates/"+id+"/action", attrs{"set_metadata": attrs{"metadata": metadata}})
}

func aggregateRows() []row {
	return []row{{
		kind: "HostAggregate", admin: true,
		spec:  fields{"availabilityZone": "east", "metadata": "{ssd: 'true', old: one}"},
		check: aggregateHas(attrs{"availability_zone": "east", "metadata": attrs{"availability_zone": "east", "ssd": "true", "old": "one"}}),
		changes: []change{{
			set:   fields{"name": "NAME-renamed", "availabilityZone": "west", "metadata": "{ssd: 'false'}"},
			check: aggregateHas(attrs{"metadata": attrs{"availability_zone": "west", "ssd": "false"}}),
		}},
		drift: func(p *rig.Project, id string) { setAggregateMetadata(p, id, attrs{"ssd": nil}) },
	}, {
		kind: "HostAggregate", title: "with a host", admin: true,
		spec: fields{"hosts": "[" + firstHost() + "]"}, check: aggregateHas(attrs{"hosts": []any{firstHost()}}),
		changes:    []change{{set: fields{"hosts": ""}, check: aggregateHas(attrs{"hosts": []any{}})}},
		noAdoption: "the row before it has that",
	}}
}

func TestAnAggregateWithHostsIsNotDeleted(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	name := "HostAggregate/" + p.Name
	other := rig.Doc(name+"-other", "")
	p.Apply(other + rig.Doc(name, "hosts: ["+firstHost()+"]"))
	p.StaysUnwritten(other, name, planner.Waiting, "and it has "+firstHost()+"; first apply it with hosts: []")

	unknown := p.StatusOf(p.Plan(other+rig.Doc(name, "hosts: [nowhere]")), name)
	assert.Contains(t, unknown.Message, `the cloud has no compute host "nowhere"; choose among `+firstHost())

	p.Apply(other + rig.Doc(name, "hosts: []"))
	p.Destroy()
}

func TestAHostWithServersIsNotPlannedIntoAnotherZone(t *testing.T) {
	tenant := anyCloud(t)
	tenant.Apply(rig.Doc("Network/n", "") + rig.Doc("Subnet/n", "network: n, cidr: 10.0.0.0/24") +
		rig.Doc("Machine/m", "flavor: m1.tiny, image: debian-12, subnet: n"))
	admin := rig.New(t, rig.Options{Admin: true, Beside: tenant})
	name := "HostAggregate/" + admin.Name
	plan := admin.Plan(rig.Doc(name, "availabilityZone: east, hosts: ["+firstHost()+"]"))
	assert.Empty(t, plan.Ops)
	waitsFor(admin, plan, name, "the host "+firstHost()+` would move from the default zone to the zone "east", and it has servers`)
}
