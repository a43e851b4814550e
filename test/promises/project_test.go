package promises

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/swift"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// cloudAdmin returns the operator of a simulated cloud.
func cloudAdmin(t *testing.T, habits ...simulator.Habit) *rig.Project {
	return rig.New(t, rig.Options{Admin: true, Simulator: &simulator.Options{Habits: habits}})
}

// lasting stays in Git, so that no plan deletes everything.
func lasting() string { return rig.Doc("Network/lasting", "") }

// teamOf returns a project with a network and a router in it.
func teamOf(name string) string {
	inside := rig.Doc("Network/"+name, "") + rig.Doc("Router/"+name, "") +
		rig.Doc("Subnet/"+name, fmt.Sprintf("network: %s, router: %[1]s, cidr: 10.7.0.0/24", name))
	return rig.Doc("Project/"+name, "") + strings.ReplaceAll(inside, "\npolicy:", "\nproject: "+name+"\npolicy:")
}

// asTeam makes a call as a member of the project shop, and returns the ID in the reply.
func asTeam(p *rig.Project, service, method, path string, body any) string {
	p.T.Helper()
	status, reply := p.Sim.Do("shop", service, method, path, body)
	require.Less(p.T, status, 300, "%v", reply)
	for _, value := range reply {
		if inner, wrapped := value.(map[string]any); wrapped && inner["id"] != nil {
			return fmt.Sprint(inner["id"])
		}
	}
	return fmt.Sprint(reply["id"])
}

type body = map[string]any

func bootForTeam(p *rig.Project, network string) string {
	server := body{
		"name": "web-1", "flavorRef": p.Sim.Objects("", "flavors")[0]["id"], "imageRef": p.Sim.Objects("", "images")[0]["id"],
		"networks": []any{body{"uuid": network}},
	}
	return asTeam(p, simulator.Compute, http.MethodPost, "/servers", body{"server": server})
}

func TestARemovedTeamStaysWholeUntilItsServerIsGone(t *testing.T) {
	p := cloudAdmin(t)
	made := p.Apply(lasting() + teamOf("shop") + teamOf("blog"))
	server := bootForTeam(p, p.ID(made, "Network/shop"))

	p.Sim.ResetRequests()
	p.Idle(lasting() + teamOf("shop") + teamOf("blog"))
	assert.NotContains(t, fmt.Sprint(p.Sim.Requests()), "all_tenants", "an idle pass looks into no project")

	result := p.Try(lasting())
	assert.Contains(t, rig.Steps(result.Done), "delete Project/blog")
	assert.NotContains(t, strings.Join(rig.Steps(result.Done), "\n"), "shop")
	p.StaysUnwritten(lasting(), "Project/shop", planner.Waiting, "it still has the server web-1 ("+server+")")
	p.StaysUnwritten(lasting(), "Router/shop", planner.Waiting, "waits for Project/shop")

	project := p.ID(made, "Project/shop")
	asTeam(p, simulator.Compute, http.MethodDelete, "/servers/"+server, nil)
	p.Apply(lasting())
	for _, collection := range []string{"projects", "networks", "subnets", "routers", "ports", "security_groups"} {
		assert.NotContains(t, fmt.Sprint(p.Sim.Objects("", collection)), project, collection)
	}
}

// staffOf returns a project with all that is not in it and yet belongs to its team.
func staffOf(name string) string {
	return strings.ReplaceAll(
		rig.Doc("Project/TEAM", "quota: {compute: {instances: 2}}, roles: [{group: TEAM, role: TEAM}, {user: TEAM-lead, role: TEAM}]")+
			rig.Doc("Group/TEAM", "members: [TEAM-dev]")+rig.Doc("User/TEAM-dev", "")+rig.Doc("User/TEAM-lead", "")+rig.Doc("Role/TEAM", "")+
			rig.Doc("User/TEAM-guest", "")+rig.Doc("RoleAssignment/TEAM", "project: TEAM, user: TEAM-guest, role: TEAM")+
			rig.Doc("Flavor/TEAM", "vcpus: 1, ram: 64, isPublic: false, projects: [TEAM]"), "TEAM", name)
}

func TestAWaitingProjectKeepsItsPeopleItsQuotaAndItsFlavor(t *testing.T) {
	p := cloudAdmin(t)
	p.Guards.MaxDeletes = 100
	p.Apply(lasting() + staffOf("shop") + staffOf("blog") + rig.Doc("User/unrelated", ""))
	volume := asTeam(p, simulator.Volume, http.MethodPost, "/volumes", body{"volume": body{"size": 1}})

	done := rig.Steps(p.Try(lasting()).Done)
	assert.Subset(t, done, []string{"delete Project/blog", "delete Group/blog", "delete User/blog-dev", "delete Flavor/blog", "delete User/unrelated"})
	assert.NotContains(t, strings.Join(done, "\n"), "shop")
	p.StaysUnwritten(lasting(), "User/shop-dev", planner.Waiting, "waits for Project/shop: it still has the volume")
	p.Idle(lasting() + staffOf("shop"))

	p.LoseState()
	lost := p.Try(lasting())
	assert.Empty(t, rig.Steps(lost.Done))
	assert.Contains(t, p.StatusOf(lost.Last, "Group/shop").Message, "waits for Project/shop")
	p.Idle(lasting() + staffOf("shop"))

	asTeam(p, simulator.Volume, http.MethodDelete, "/volumes/"+volume, nil)
	p.Approve(lasting()) // the new state did not make the project
	for _, collection := range []string{"projects", "groups", "users", "roles", "flavors"} {
		assert.NotRegexp(t, "shop|blog", fmt.Sprint(p.Sim.Objects("", collection)), collection)
	}
}

func TestAProjectThatIsFoundOccupiedAtTheLastLookKeepsItsPeople(t *testing.T) {
	p := cloudAdmin(t)
	p.Apply(lasting() + staffOf("shop"))
	var looks atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/volumes/detail") && r.Query.Has("all_tenants") && looks.Add(1) == 2 {
			p.Sim.Do("shop", simulator.Volume, http.MethodPost, "/volumes", body{"volume": body{"size": 1}})
		}
		return forward()
	})
	assert.NotRegexp(t, "Project/|User/|Group/|Role/", strings.Join(rig.Steps(p.Try(lasting()).Done), "\n"))
}

func TestAnythingInAnyServiceKeepsAProject(t *testing.T) {
	for noun, put := range map[string]func(p *rig.Project){
		"volume": func(p *rig.Project) { asTeam(p, simulator.Volume, "POST", "/volumes", body{"volume": body{"size": 1}}) },
		"volume backup": func(p *rig.Project) {
			volume := asTeam(p, simulator.Volume, "POST", "/volumes", body{"volume": body{"size": 1}})
			asTeam(p, simulator.Volume, "POST", "/backups", body{"backup": body{"volume_id": volume}})
			asTeam(p, simulator.Volume, "DELETE", "/volumes/"+volume, nil)
		},
		"image": func(p *rig.Project) { asTeam(p, simulator.Image, "POST", "/images", body{"name": "a"}) },
		"hidden image": func(p *rig.Project) {
			asTeam(p, simulator.Image, "POST", "/images", body{"name": "a", "os_hidden": true})
		},
		"stack": func(p *rig.Project) {
			asTeam(p, "orchestration", "POST", "/stacks", body{"stack_name": "a", "adopt_stack_data": body{}})
		},
		"server group": func(p *rig.Project) {
			asTeam(p, simulator.Compute, "POST", "/os-server-groups", body{"server_group": body{"name": "a", "policy": "affinity"}})
		},
		"security group": func(p *rig.Project) {
			asTeam(p, simulator.Network, "POST", "/security-groups", body{"security_group": body{"name": "a"}})
		},
		"load balancer": func(p *rig.Project) {
			subnets := p.Sim.Objects("shop", "subnets")
			asTeam(p, simulator.LoadBalancer, "POST", "/lbaas/loadbalancers", body{"loadbalancer": body{"vip_subnet_id": subnets[0]["id"]}})
		},
		"DNS zone": func(p *rig.Project) {
			asTeam(p, simulator.DNS, "POST", "/zones", body{"name": "shop.example.org.", "email": "a@example.org"})
		},
		"share": func(p *rig.Project) {
			asTeam(p, simulator.Share, "POST", "/shares", body{"share": body{"size": 1, "share_proto": "NFS"}})
		},
		"container": func(p *rig.Project) {
			asTeam(p, simulator.ObjectStore, "PUT", "/v1/AUTH_"+p.Sim.ProjectID("shop")+"/a", nil)
		},
		"project": func(p *rig.Project) {
			p.Make(client.Identity, "projects", "project", body{"name": "a", "parent_id": p.Sim.ProjectID("shop")})
		},
	} {
		t.Run(noun, func(t *testing.T) {
			p := cloudAdmin(t, swift.AdminIsReseller)
			p.Apply(lasting() + teamOf("shop"))
			put(p)
			p.StaysUnwritten(lasting(), "Project/shop", planner.Waiting, "it still has the "+noun+" ")
		})
	}
}

func TestAServiceThatDoesNotAnswerKeepsAProjectAndItsTeam(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusServiceUnavailable} {
		p := cloudAdmin(t)
		p.Apply(lasting() + teamOf("shop"))
		p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(r.Path, "/backups/detail") && r.Query.Has("all_tenants") {
				return &simulator.Reply{Status: status}
			}
			return forward()
		})
		p.StaysUnwritten(lasting(), "Project/shop", planner.Waiting, "cannot tell whether it is empty: the volume backup listing of Cinder failed")
	}
}

func TestAFailedListingOfProjectsKeepsARemovedTeam(t *testing.T) {
	p := cloudAdmin(t)
	p.Apply(lasting() + teamOf("shop"))
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Path == "/v3/projects" {
			return &simulator.Reply{Status: http.StatusServiceUnavailable}
		}
		return forward()
	})
	p.StaysUnwritten(lasting(), "Router/shop", planner.Waiting, "the project listing is not known")
}

func TestThePlanSaysWhereItCouldNotLookIntoAProject(t *testing.T) {
	p := cloudAdmin(t)
	p.Apply(lasting() + rig.Doc("Project/shop", ""))
	assert.Contains(t, p.Plan(lasting()).Steps[0].Reason, "not checked, as an admin cannot look there: Swift, Barbican")
}

func TestLookingIntoAProjectTakesFewRequestsAndWritesNothing(t *testing.T) {
	p := cloudAdmin(t)
	both := lasting() + rig.Doc("Project/shop", "")
	p.Apply(both)
	requestsOf := func(manifests string) int {
		before := p.Requests()
		p.Plan(manifests)
		return p.Requests() - before
	}
	assert.LessOrEqual(t, requestsOf(lasting())-requestsOf(both), 30)
	assert.Empty(t, p.Sim.Objects("shop", "security_groups"), "a listing can make Neutron add the default group")
}

func TestAnotherRegionHoldsTheDeletionOfAProject(t *testing.T) {
	p := cloudAdmin(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		far := `"catalog":[{"type":"block-storage","endpoints":[{"interface":"public","region":"Far","region_id":"Far","url":"https://far.invalid"}]},`
		if strings.HasSuffix(r.Path, "/auth/tokens") {
			reply.Body = bytes.Replace(reply.Body, []byte(`"catalog":[`), []byte(far), 1)
		}
		return reply
	})
	p.Apply(lasting() + teamOf("shop"))
	result := p.Try(lasting())
	assert.Empty(t, result.Done)
	assert.Contains(t, p.StatusOf(result.Last, "Project/shop").Message, "does not look into Far")
	assert.Contains(t, rig.Steps(p.Approve(lasting()).Done), "delete Project/shop")
}

func TestWhatArrivesAfterThePlanKeepsAProject(t *testing.T) {
	p := cloudAdmin(t)
	p.Apply(lasting() + teamOf("shop"))
	var arrived atomic.Bool
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Writes() && !arrived.Swap(true) {
			p.Sim.Do("shop", simulator.Volume, http.MethodPost, "/volumes", body{"volume": body{"size": 1, "name": "late"}})
		}
		return forward()
	})
	result := p.Try(lasting())
	assert.NotContains(t, rig.Steps(result.Done), "delete Project/shop")
	assert.Contains(t, p.StatusOf(result.Last, "Project/shop").Message, "the volume late")
}

func TestTheTeamOfAHeldProjectIsHeldWithIt(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		prepare       func(*rig.Project)
		why           string
	}{
		"by default in v2": {before: strings.Replace(teamOf("shop"), "osgitops/v1", "osgitops/v2", 1), why: "defaults to approve"},
		"a rename":         {before: teamOf("shop"), after: teamOf("store"), why: "a rename needs policy.renamedFrom: shop"},
		"a lost state":     {before: teamOf("shop"), prepare: (*rig.Project).LoseState, why: "the state has no record of it"},
		"too many":         {before: teamOf("shop"), prepare: func(p *rig.Project) { p.Guards.MaxDeletes = 3 }, why: "--max-deletes is 3"},
	} {
		t.Run(name, func(t *testing.T) {
			p := cloudAdmin(t)
			p.Apply(lasting() + c.before)
			if c.prepare != nil {
				c.prepare(p)
			}
			result := p.Try(lasting() + c.after)
			assert.Empty(t, rig.Steps(result.Done))
			assert.Contains(t, p.StatusOf(result.Last, "Project/shop").Message, c.why)
			assert.Contains(t, rig.Steps(p.Apply(lasting()+c.after, result.Last.Approval).Done), "delete Project/shop")
		})
	}
}

func TestAProjectIsNeverReplaced(t *testing.T) {
	p := cloudAdmin(t)
	others := rig.Doc("Domain/corp", "") + rig.Doc("Project/above", "")
	id := p.ID(p.Apply(others+rig.Doc("Project/shop", "")), "Project/shop")
	p.StaysUnwritten(others+rig.Doc("Project/shop", "domain: corp"), "Project/shop", planner.Failed, "the domain of a project cannot change")
	p.StaysUnwritten(others+rig.Doc("Project/shop", "parent: above"), "Project/shop", planner.Failed, "the parent of a project cannot change")
	renamed := others + rig.Doc("Project/store", "", "renamedFrom: shop")
	assert.Equal(t, id, p.ID(p.Apply(renamed), "Project/store"))

	p.ByHand(client.Identity, http.MethodDelete, "projects/"+id, nil)
	assert.Contains(t, p.StatusOf(p.Try(renamed).Last, "Project/store").Message, "it vanished")
}

func TestAProjectOfAnotherDomainIsNoNamesake(t *testing.T) {
	p := cloudAdmin(t)
	domain := p.Make(client.Identity, "domains", "domain", body{"name": "corp"})
	theirs := p.Make(client.Identity, "projects", "project", body{"name": "Shop", "domain_id": domain})
	ours := rig.Doc("Project/shop", "", "adopt: true")
	assert.NotEqual(t, theirs, p.ID(p.Apply(ours), "Project/shop"))
	assert.Equal(t, theirs, p.ID(p.Apply(ours+rig.Doc("Project/b", "name: shop, domain: {existing: corp}", "adopt: true")), "Project/b"))

	other := rig.New(t, rig.Options{Admin: true, Beside: p, Owner: "other"})
	other.StaysUnwritten(ours, "Project/shop", planner.Waiting, "its domain already has the project shop")
}

func TestWhatTheLoginRestsOnIsNeverDisabledOrDeleted(t *testing.T) {
	for _, c := range []struct{ name, spec, adopt, moved string }{
		{"Project/admin", "", "true", "name: other"},
		{"Domain/Default", "", "true", "name: other"},
		{"Service/identity", "type: identity,", "true", "type: other"},
		{"Endpoint/identity", "service: {existing: identity}, interface: public, region: RegionOne, url: 'URL/v3',", "identity-public",
			"service: {existing: identity}, interface: public, region: RegionOne, url: 'https://other.invalid'"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := cloudAdmin(t)
			spec := strings.Replace(c.spec, "URL", p.Sim.URL(simulator.Identity), 1)
			p.Apply(lasting() + rig.Doc(c.name, spec, "adopt: "+c.adopt))
			p.StaysUnwritten(lasting()+rig.Doc(c.name, spec+"enabled: false"), c.name, planner.Failed, "never disables")
			p.StaysUnwritten(lasting()+rig.Doc(c.name, c.moved), c.name, planner.Failed, "and never")

			p.Guards.ApproveAll = true
			destroyed := p.Try("")
			assert.Equal(t, []string{"delete Network/lasting"}, rig.Steps(destroyed.Done))
			assert.Contains(t, p.StatusOf(destroyed.Last, c.name).Message, "never deletes it")

			p.Apply(rig.Doc(c.name, spec, "onDelete: keep"))
			assert.Equal(t, []string{"release " + c.name}, rig.Steps(p.Apply("").Done))
		})
	}
}

func TestAnEndpointIsNotAddedBesideItsTwin(t *testing.T) {
	twin := rig.Doc("Endpoint/nova", "service: {existing: compute}, interface: public, region: RegionOne, url: 'https://a.invalid'")
	cloudAdmin(t).StaysUnwritten(twin, "Endpoint/nova", planner.Failed, "policy.adopt: compute-public")
}

func TestADomainWhoseDeleteWasCutOffGoesOrIsEnabledAgain(t *testing.T) {
	for _, comesBack := range []bool{false, true} {
		p := cloudAdmin(t)
		both := lasting() + rig.Doc("Domain/corp", "")
		p.Apply(both)
		require.True(t, p.Kill(lasting(), "", 1, true))
		require.Equal(t, false, p.Sim.Objects("", "domains")[1]["enabled"])
		if !comesBack {
			p.Apply(lasting())
			assert.Len(t, p.Sim.Objects("", "domains"), 1)
			continue
		}
		p.LoseState()
		p.Apply(both)
		assert.Equal(t, true, p.Sim.Objects("", "domains")[1]["enabled"])
		assert.Empty(t, p.Sim.Objects("", "domains")[1]["tags"])
	}
}

func TestAUserWhoArrivesWhileADomainIsDeletedKeepsItEnabled(t *testing.T) {
	p := cloudAdmin(t)
	id := p.ID(p.Apply(lasting()+rig.Doc("Domain/corp", "")), "Domain/corp")
	var arrived atomic.Bool
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodPatch && !arrived.Swap(true) {
			p.Sim.Do("admin", simulator.Identity, http.MethodPost, "/users", body{"user": body{"name": "late", "domain_id": id}})
		}
		return forward()
	})
	assert.Contains(t, p.StatusOf(p.Try(lasting()).Last, "Domain/corp").Message, "the user late")
	assert.Equal(t, true, p.Sim.Objects("", "domains")[1]["enabled"])
}

func TestARemovalOfATeamThatIsKilledLeavesNothing(t *testing.T) {
	for n := 1; ; n++ {
		p := cloudAdmin(t)
		project := p.ID(p.Apply(lasting()+teamOf("shop")), "Project/shop")
		if !p.Kill(lasting(), "", (n+1)/2, n%2 == 0) {
			require.Greater(t, n, 10)
			return
		}
		p.Apply(lasting())
		for _, collection := range []string{"projects", "networks", "routers", "security_groups"} {
			require.NotContains(t, fmt.Sprint(p.Sim.Objects("", collection)), project, "%s after kill %d", collection, n)
		}
	}
}

func TestAMemberIsToldWhatNeedsAnAdminAndAsksKeystoneNothing(t *testing.T) {
	p := rig.Simulated(t)
	for name, spec := range map[string]string{"Project/a": "", "Domain/a": "", "Service/a": "type: a"} {
		assert.Contains(t, strings.Join(rig.Troubles(p.Try(rig.Doc(name, spec)).Last), "\n"), "lack the role admin", name)
	}
	for _, r := range p.Sim.Requests() {
		assert.NotRegexp(t, "^/v3/(projects|domains|services|endpoints)", r.Path)
	}
}
