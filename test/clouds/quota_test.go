package clouds

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

// adminOf returns the admin of a simulator of its own. Its plans are not recorded, as they hold the IDs of projects.
func adminOf(t *testing.T, options simulator.Options) *rig.Project {
	p := rig.New(t, rig.Options{Admin: true, Simulator: &options})
	p.StopTranscript()
	return p
}

func teamWithQuota(name, quota string, policy ...string) string {
	return rig.Doc("Project/"+name, "quota: {"+quota+"}", policy...)
}

// ownLimits returns what has been set for a project in all services.
func ownLimits(p *rig.Project, project string) map[string]int {
	defer p.Sim.State().Lock()()
	return maps.Clone(p.Sim.State().Project(project).Quotas)
}

// quotaReads counts, by service, the requests for limits in an idle pass.
func quotaReads(p *rig.Project, manifests string) map[string]int {
	p.Sim.ResetRequests()
	p.Idle(manifests)
	counts := map[string]int{}
	for _, r := range p.Sim.Requests() {
		if strings.Contains(r.Path, "quota") || strings.Contains(r.Path, "limits") || strings.HasSuffix(r.Path, "/services") {
			counts[r.Service]++
		}
	}
	return counts
}

func TestAnIdlePassReadsOnlyTheLimitsThatManifestsState(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	manifests := rig.Doc("RegisteredLimit/servers", "service: compute, limit: 10") + rig.Doc("Project/plain", "")
	for i := range 100 {
		quota := "compute: {cores: 8}, network: {ports: 9}, volume: {volumes: 3}, loadBalancer: {pools: 2}, " +
			"unified: [{service: compute, resource: servers, limit: 4}]"
		if i < 10 {
			quota += ", dns: {zones: 1}"
		}
		manifests += teamWithQuota(fmt.Sprint("team-", i), quota)
	}
	p.Apply(manifests)
	assert.Equal(t, map[string]int{
		simulator.Compute: 101, simulator.Volume: 101, simulator.DNS: 11, simulator.Network: 2, simulator.LoadBalancer: 2, simulator.Identity: 3 + 2,
	}, quotaReads(p, manifests))
}

func TestLimitsAreNoLongerReadOnceTheyAreBack(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	p.Apply(teamWithQuota("shop", "compute: {cores: 8}, volume: {groups: 10}")) // the second is the default
	p.Apply(rig.Doc("Project/shop", ""))
	assert.Empty(t, quotaReads(p, rig.Doc("Project/shop", "")))
}

func TestOctaviasLimitsAreReadOneByOneBeyondItsFirstPage(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{PageSize: 2})
	var manifests string
	for i := range 5 {
		manifests += teamWithQuota(fmt.Sprint("team-", i), "loadBalancer: {pools: 2}")
	}
	p.Apply(manifests)
	assert.Equal(t, map[string]int{simulator.LoadBalancer: 2 + 3}, quotaReads(p, manifests))
}

func TestLimitsThatCannotBeReadAreNotKnownAndStopNothingElse(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]simulator.Reply{
		"an error": {Status: http.StatusInternalServerError}, "a proxy's 404": {Status: http.StatusNotFound, Body: []byte("<h1>no</h1>")},
		"nothing": {Status: http.StatusOK, Body: []byte("{}")}, "no limits": {Status: http.StatusOK, Body: []byte(`{"quota_set": {"id": "x"}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := adminOf(t, simulator.Options{})
			p.Apply(teamWithQuota("shop", "compute: {cores: 8, instances: 2}, network: {ports: 1}, volume: {volumes: 1}"))
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				fails := r.Service == simulator.Compute && strings.Contains(r.Path, "quota") || strings.HasSuffix(r.Path, "/quotas")
				if fails && r.Method == http.MethodGet {
					return new(reply)
				}
				return forward()
			})
			changed := teamWithQuota("shop", "compute: {cores: 9}, volume: {volumes: 2}")
			assert.Contains(t, p.StatusOf(p.Try(changed).Last, "ComputeQuota/shop").Message, "not known")
			assert.Equal(t, map[string]int{"cores": 8, "instances": 2, "port": 1, "volumes": 2}, ownLimits(p, "shop"))

			p.Sim.SetHook(nil)
			p.Apply(changed)
			assert.Equal(t, map[string]int{"cores": 9, "instances": -1, "port": -1, "volumes": 2}, ownLimits(p, "shop"))
		})
	}
}

func TestAProjectWhoseDeletionWaitsOrIsHeldKeepsItsLimits(t *testing.T) {
	t.Parallel()
	other := rig.Doc("Project/other", "")
	for name, policy := range map[string]string{"held": "onDelete: approve", "protected": "protect: true", "not empty": "onDelete: delete"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := adminOf(t, simulator.Options{})
			shop := teamWithQuota("shop", "compute: {cores: 8}, volume: {volumes: 1}", policy)
			p.Apply(other + shop)
			if name == "not empty" {
				status, _ := p.Sim.Do("shop", simulator.Volume, http.MethodPost, "volumes", map[string]any{"volume": map[string]any{"size": 1}})
				require.Equal(t, http.StatusAccepted, status)
			}
			for range 2 {
				assert.Empty(t, p.Try(other).Done)
			}
			assert.Equal(t, map[string]int{"cores": 8, "volumes": 1}, ownLimits(p, "shop"))

			p.Apply(other + teamWithQuota("shop", "compute: {cores: 8}", policy))
			assert.Equal(t, map[string]int{"cores": 8, "volumes": -1}, ownLimits(p, "shop"))
		})
	}
}

func TestTheLimitsOfAProjectThatIsNotOursAreNotWritten(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	p.Sim.SetQuota("shop", "cores", 100)
	p.Sim.SetQuota("bystander", "port", 5)
	shop := teamWithQuota("shop", "compute: {cores: 200}, network: {ports: 1}")
	held := p.Try(shop).Last
	require.NotEmpty(t, held.Approval)
	p.Try(rig.Doc("Project/other", ""))
	assert.Equal(t, map[string]int{"cores": 100}, ownLimits(p, "shop"))

	p.Approve(rig.Doc("Project/other", "") + shop)
	assert.Equal(t, map[string]int{"cores": 200, "port": 1}, ownLimits(p, "shop"))
	p.Apply(rig.Doc("Project/other", "") + rig.Doc("Project/shop", ""))
	assert.Equal(t, 100, ownLimits(p, "shop")["cores"])
	assert.Equal(t, map[string]int{"port": 5}, ownLimits(p, "bystander"))
}

func TestALimitIsRestoredAfterARenameOrAKill(t *testing.T) {
	t.Parallel()
	after := teamWithQuota("store", "network: {ports: 1}", "renamedFrom: shop")
	for write := 1; ; write++ {
		p := adminOf(t, simulator.Options{})
		p.Sim.SetQuota("shop", "cores", 100)
		id := p.Sim.ProjectID("shop")
		p.Apply(teamWithQuota("shop", "compute: {cores: 200}", "adopt: true"))
		killed := p.Kill(after, "", write, true)
		p.Apply(after)
		func() {
			defer p.Sim.State().Lock()()
			assert.Equal(t, map[string]int{"cores": 100, "port": 1}, p.Sim.State().ProjectsByID[id].Quotas, "killed at write %d", write)
		}()
		if !killed {
			return
		}
	}
}

func TestWithTheStateLostNoLimitIsWrittenAndDriftIsNotTakenForAnOldValue(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	p.Apply(teamWithQuota("shop", "compute: {cores: 8, metadataItems: 2}"))
	p.LoseState()
	p.Idle(teamWithQuota("shop", "compute: {cores: 8, metadataItems: 2}"))

	p.LoseState()
	p.Sim.SetQuota("shop", "metadata_items", 999)
	p.Apply(teamWithQuota("shop", "compute: {metadataItems: 2}"))
	p.Apply(rig.Doc("Project/shop", ""))
	assert.Equal(t, map[string]int{"cores": 8, "metadata_items": 128}, ownLimits(p, "shop"))
}

func TestIgnoringTheQuotaLetsGoOfItAsItIs(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	p.Apply(teamWithQuota("shop", "compute: {cores: 8}"))
	p.Apply(rig.Doc("Project/shop", "", "ignoreFields: [quota]"))
	p.Apply(rig.Doc("Project/shop", ""))
	assert.Equal(t, map[string]int{"cores": 8}, ownLimits(p, "shop"))
}

func TestALimitChangedByHandIsOnlyReportedIfThePolicySaysSo(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	shop := teamWithQuota("shop", "compute: {cores: 8}", "drift: report")
	p.Apply(shop)
	p.Sim.SetQuota("shop", "cores", 99)
	assert.NotEmpty(t, p.StatusOf(p.Try(shop).Last, "ComputeQuota/shop").Drift)
	assert.Equal(t, 99, ownLimits(p, "shop")["cores"])
}

func TestAProjectThatVanishedIsMadeAgainWithItsLimits(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	shop := teamWithQuota("shop", "compute: {cores: 8}, network: {ports: 1}")
	id := p.ID(p.Apply(shop), "Project/shop")
	p.Sim.Do("admin", simulator.Identity, http.MethodDelete, "projects/"+id, nil)
	p.Try(shop, p.Plan(shop).Approval)
	p.Idle(shop)
	assert.Equal(t, map[string]int{"cores": 8, "port": 1}, ownLimits(p, "shop"))
}

func TestThePlanSaysWhichLimitsTheCloudLacks(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{Without: []string{simulator.LoadBalancer, "trunk"}})
	status := p.StatusOf(p.Plan(teamWithQuota("shop", "loadBalancer: {pools: 1}")), "LoadBalancerQuota/shop")
	assert.Equal(t, planner.Failed, status.State)
	assert.Contains(t, status.Message, "Octavia")

	p.Apply(teamWithQuota("shop", "network: {ports: 1}"))
	status = p.StatusOf(p.Plan(teamWithQuota("shop", "network: {trunks: 1}")), "NetworkQuota/shop")
	assert.Equal(t, "quota.network.trunks: this cloud's Neutron has no such limit; take the line out", status.Message)
	p.Destroy()
}

func TestAnOlderNeutronIsAskedToLookAtWhatIsInUse(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{Without: []string{"quota-check-limit-default"}})
	p.Apply(rig.Doc("Project/shop", ""))
	p.Sim.Do("shop", simulator.Network, http.MethodPost, "networks", map[string]any{"network": map[string]any{}})
	assert.Equal(t, planner.Waiting, p.StatusOf(p.Try(teamWithQuota("shop", "network: {networks: 0}")).Last, "NetworkQuota/shop").State)
	p.Apply(teamWithQuota("shop", "network: {networks: 0}, allowBelowUse: true"))

	// Such a Neutron takes -1 for less than the use.
	p.Apply(teamWithQuota("shop", "network: {networks: -1, ports: 5}"))
	assert.ElementsMatch(t, []int{-1, 5}, slices.Collect(maps.Values(ownLimits(p, "shop"))))
}

func TestANovaWithUnifiedLimitsEnforcesThoseAndIgnoresItsOwn(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{Habits: []simulator.Habit{nova.HasUnifiedLimits}})
	tenant := rig.New(t, rig.Options{Neighbour: p})
	team := func(quota string) string {
		return rig.Doc("RegisteredLimit/cpu", "name: 'class:VCPU', service: compute, limit: 10") + teamWithQuota(tenant.Name, quota, "adopt: true")
	}
	status := p.StatusOf(p.Try(team("compute: {cores: 0}")).Last, "ComputeQuota/"+tenant.Name)
	assert.Contains(t, status.Message, "Nova accepted 0, and still has -1; it does that if it takes its limits from Keystone")

	p.Apply(team("unified: [{service: compute, resource: 'class:VCPU', limit: 0}]"))
	tenant.Try(computeMachine("debian-12", ""))
	assert.Empty(t, p.Sim.Objects(tenant.Name, "servers"))
	p.Apply(team(""))
	tenant.Apply(computeMachine("debian-12", ""))
}

func TestUnifiedLimitsAreNotKnownWithoutATokenForTheSystem(t *testing.T) {
	t.Parallel()
	p := adminOf(t, simulator.Options{})
	registered := rig.Doc("RegisteredLimit/servers", "service: compute, limit: 10")
	shop := registered + teamWithQuota("shop", "unified: [{service: compute, resource: servers, limit: 4}]")
	p.Apply(shop)
	p.Sim.ExpireTokens()
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.Contains(string(r.Body), `"system"`) {
			return &simulator.Reply{Status: http.StatusUnauthorized}
		}
		return forward()
	})
	p.StaysUnwritten(shop, "UnifiedQuota/shop", planner.Waiting, "openstack role add --user USER --system all admin")
}

func TestAMemberCannotSetAQuota(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.StaysUnwritten(teamWithQuota(p.Name, "compute: {cores: 999}", "adopt: true"), "Project/"+p.Name, planner.Failed, "admin")
}
