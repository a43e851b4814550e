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

var _ = addRows(quotaRows)

// quotaCall returns a request for a project's limits in a service, and the key around them in a body.
func quotaCall(service client.Service, method, project string) (client.Request, string) {
	r := client.Request{Service: service, Method: method}
	switch service {
	case client.Network:
		r.Path = "quotas/" + project
		return r, "quota"
	case client.LoadBalancer:
		r.Path = "lbaas/quotas/" + project
		return r, "quota"
	case client.DNS:
		r.Path, r.Header = "quotas/"+project, map[string]string{"X-Auth-All-Projects": "true"}
		return r, ""
	case client.Share:
		r.Path, r.Prefer = "quota-sets/"+project, "2.80"
	default:
		r.Path = "os-quota-sets/" + project
	}
	return r, "quota_set"
}

// hasLimits checks some of a project's limits, under the service's own names.
func hasLimits(p *rig.Project, service client.Service, project string, want map[string]int) {
	p.T.Helper()
	r, key := quotaCall(service, http.MethodGet, project)
	limits := p.Send(r)
	if key != "" {
		limits = limits[key].(attrs)
	}
	for name, value := range want {
		assert.EqualValues(p.T, value, limits[name], "%s's %s", service.Title(), name)
	}
}

func setLimits(p *rig.Project, service client.Service, project string, limits attrs) {
	r, key := quotaCall(service, http.MethodPut, project)
	r.Body = attrs{key: limits}
	if key == "" {
		r.Method, r.Body = http.MethodPatch, limits
	}
	p.Send(r)
}

type limitsByService = map[client.Service]map[string]int

func limitsAre(want limitsByService) func(*rig.Project, string) {
	return func(p *rig.Project, id string) {
		for service, limits := range want {
			hasLimits(p, service, id, limits)
		}
	}
}

func quotaRows() []row {
	return []row{{
		kind: "Project", title: "with a quota", admin: true,
		spec: fields{"name": "NAME-team", "quota": `{
			compute: {instances: 1, cores: 2, ram: 3, keyPairs: 4, metadataItems: 5, serverGroups: 6, serverGroupMembers: 0},
			network: {networks: 1, subnets: 2, subnetPools: 3, ports: 4, routers: 5, floatingIPs: 0, securityGroups: 7, securityGroupRules: 8,
				rbacPolicies: -1, trunks: 9},
			volume: {volumes: 1, snapshots: 2, gigabytes: 3, perVolumeGigabytes: 4, backups: 5, backupGigabytes: 6, groups: 7,
				types: [{name: __DEFAULT__, volumes: 8, snapshots: 0, gigabytes: 9}]},
			loadBalancer: {loadBalancers: 1, listeners: 2, pools: 3, members: 4, healthMonitors: 5, l7Policies: 6, l7Rules: 0}}`},
		check: limitsAre(limitsByService{
			client.Compute: {"instances": 1, "cores": 2, "ram": 3, "key_pairs": 4, "metadata_items": 5, "server_groups": 6, "server_group_members": 0},
			client.Network: {
				"network": 1, "subnet": 2, "subnetpool": 3, "port": 4, "router": 5, "floatingip": 0, "security_group": 7, "security_group_rule": 8,
				"rbac_policy": -1, "trunk": 9,
			},
			client.Volume: {
				"volumes": 1, "snapshots": 2, "gigabytes": 3, "per_volume_gigabytes": 4, "backups": 5, "backup_gigabytes": 6, "groups": 7,
				"volumes___DEFAULT__": 8, "snapshots___DEFAULT__": 0, "gigabytes___DEFAULT__": 9,
			},
			client.LoadBalancer: {"load_balancer": 1, "listener": 2, "pool": 3, "member": 4, "health_monitor": 5, "l7policy": 6, "l7rule": 0},
		}),
		changes: []change{{
			set: fields{"quota": "{compute: {cores: 64}, network: {floatingIPs: -1}}"},
			check: limitsAre(limitsByService{
				client.Compute:      {"cores": 64, "instances": -1, "metadata_items": 128},
				client.Network:      {"floatingip": -1, "port": -1},
				client.Volume:       {"gigabytes": -1, "groups": 10, "volumes___DEFAULT__": -1},
				client.LoadBalancer: {"load_balancer": -1},
			}),
		}},
		drift: func(p *rig.Project, id string) { setLimits(p, client.Network, id, attrs{"floatingip": 3}) },
	}, {
		kind: "Project", title: "with a quota for DNS and shares", admin: true, service: client.DNS,
		spec: fields{"name": "NAME-team", "quota": `{
			dns: {zones: 0, zoneRecordSets: 1, zoneRecords: 2, recordSetRecords: 3, apiExportSize: 4},
			share: {shares: 0, gigabytes: 1, perShareGigabytes: 2, snapshots: 3, snapshotGigabytes: 4, shareNetworks: 5, shareGroups: 6,
				shareGroupSnapshots: 7, shareReplicas: 8, replicaGigabytes: 9, backups: -1, backupGigabytes: 11}}`},
		check: limitsAre(limitsByService{
			client.DNS: {"zones": 0, "zone_recordsets": 1, "zone_records": 2, "recordset_records": 3, "api_export_size": 4},
			client.Share: {
				"shares": 0, "gigabytes": 1, "per_share_gigabytes": 2, "snapshots": 3, "snapshot_gigabytes": 4, "share_networks": 5, "share_groups": 6,
				"share_group_snapshots": 7, "share_replicas": 8, "replica_gigabytes": 9, "backups": -1, "backup_gigabytes": 11,
			},
		}),
		changes: []change{{
			set:   fields{"quota": "{dns: {zones: 2}}"},
			check: limitsAre(limitsByService{client.DNS: {"zones": 2, "recordset_records": 20}, client.Share: {"shares": -1, "backups": 10}}),
		}},
		drift:      func(p *rig.Project, id string) { setLimits(p, client.DNS, id, attrs{"zones": 9}) },
		noAdoption: "the row before it has that",
	}}
}

// tenantAndAdmin returns a member's project, its admin, and a function that writes the manifest which adopts it with a quota.
func tenantAndAdmin(t *testing.T) (tenant, admin *rig.Project, manifest func(quota string) string) {
	tenant = anyCloud(t)
	admin = rig.New(t, rig.Options{Admin: true, Beside: tenant})
	admin.StopTranscript()
	return tenant, admin, func(quota string) string {
		return rig.Doc("Project/team", "name: "+tenant.Name+", quota: {"+quota+"}", "adopt: true, onDelete: keep")
	}
}

func TestALimitThatIsTakenOutGoesBackToWhatItWasAndOthersAreLeftAlone(t *testing.T) {
	tenant, admin, team := tenantAndAdmin(t)
	id := tenant.Session().ProjectID
	setLimits(admin, client.Compute, id, attrs{"cores": 100, "ram": 4096})

	admin.Apply(team("compute: {cores: 200, metadataItems: 300}"))
	hasLimits(admin, client.Compute, id, map[string]int{"cores": 200, "metadata_items": 300, "ram": 4096})

	reverted := admin.Apply(team(""))
	assert.Contains(t, rig.Steps(reverted.Done), "update ComputeQuota/team")
	hasLimits(admin, client.Compute, id, map[string]int{"cores": 100, "metadata_items": 128, "ram": 4096})

	setLimits(admin, client.Compute, id, attrs{"cores": 7})
	admin.Idle(team(""))

	admin.Apply(team("compute: {instances: 3}"))
	admin.Destroy() // which releases it
	hasLimits(admin, client.Compute, id, map[string]int{"cores": 7, "instances": 3})
}

func TestALimitBelowWhatIsInUseWaitsUnlessThatIsAllowed(t *testing.T) {
	tenant, admin, team := tenantAndAdmin(t)
	id := tenant.Session().ProjectID
	estate := rig.Doc("Network/a", "") + rig.Doc("Volume/a", "size: 2") + rig.Doc("ServerGroup/a", "policy: affinity")
	tenant.Apply(estate)
	const limits = "compute: {serverGroups: 0, cores: 5}, network: {networks: 0}, volume: {gigabytes: 1, volumes: 1}"

	plan := admin.Try(team(limits)).Last
	waitsFor(admin, plan, "ComputeQuota/team", "quota.compute.serverGroups: 0 is less than the project uses")
	waitsFor(admin, plan, "NetworkQuota/team", "or set quota.allowBelowUse")
	waitsFor(admin, plan, "VolumeQuota/team", "quota.volume.gigabytes: 1 is less than the project uses")
	limitsAre(limitsByService{client.Compute: {"server_groups": -1, "cores": 5}, client.Volume: {"gigabytes": -1, "volumes": 1}})(admin, id)

	admin.Apply(team(limits + ", allowBelowUse: true"))
	limitsAre(limitsByService{client.Compute: {"server_groups": 0}, client.Network: {"network": 0}, client.Volume: {"gigabytes": 1}})(admin, id)

	lower := team(strings.Replace(limits, "gigabytes: 1", "gigabytes: 0", 1) + ", allowBelowUse: true")
	waitsFor(admin, admin.Try(lower).Last, "VolumeQuota/team", "Cinder cannot be forced")

	grown := tenant.Try(estate + rig.Doc("Network/b", "") + rig.Doc("Volume/b", "size: 1")).Last
	waitsFor(tenant, grown, "Network/b", "quota exceeded")
	waitsFor(tenant, grown, "Volume/b", "quota exceeded")

	tenant.Destroy()
	admin.Apply(lower)
}

func TestADeletedProjectLeavesNoLimitsBehind(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	name := "Project/" + p.Name + "-team"
	id := p.ID(p.Apply(rig.Doc(name, "quota: {network: {ports: 3}, volume: {gigabytes: 3}}")), name)
	setLimits(p, client.LoadBalancer, id, attrs{"pool": 3})

	// The simulator forgets a deleted project's limits by itself, so they are looked at just before.
	if p.Sim != nil {
		p.Sim.SetHook(beforeDeleting(id, func() {
			defer p.Sim.State().Lock()()
			assert.Empty(t, p.Sim.State().ProjectsByID[id].Quotas)
		}))
	}
	p.Destroy()
	limitsAre(limitsByService{client.Volume: {"gigabytes": -1}, client.LoadBalancer: {"pool": -1}})(p, id)
	assert.NotContains(t, fmt.Sprint(p.ByHand(client.Network, http.MethodGet, "quotas", nil)), id)
}

func beforeDeleting(project string, do func()) func(*simulator.Request, func() *simulator.Reply) *simulator.Reply {
	return func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.Path, "/projects/"+project) {
			do()
		}
		return forward()
	}
}

func TestALimitOfAVolumeTypeThatCinderLacksIsRefusedInThePlan(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Admin: true})
	team := func(volumeType string) string {
		return rig.Doc("Project/"+p.Name+"-team", "quota: {volume: {types: [{name: "+volumeType+", gigabytes: 5}]}}")
	}
	p.StopTranscript()
	volumeType := rig.Doc("VolumeType/"+p.Name+".ssd", "")
	id := p.ID(p.Apply(volumeType+team(p.Name+".ssd")), "Project/"+p.Name+"-team")
	hasLimits(p, client.Volume, id, map[string]int{"gigabytes_" + p.Name + ".ssd": 5})

	status := p.StatusOf(p.Plan(volumeType+team("sdd")), "VolumeQuota/"+p.Name+"-team")
	require.Equal(t, planner.Failed, status.State)
	assert.Equal(t, `quota.volume.types[sdd].gigabytes: Cinder has no volume type "sdd"; correct the name, or take the entry out`, status.Message)
	p.Destroy()
}
