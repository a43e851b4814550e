package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/manila"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/test/rig"
)

var _ = addRows(func() []row {
	return []row{{
		kind: "Share", service: client.Share,
		spec: fields{
			"size": "1", "description": "first", "protocol": "nfs", "shareType": "default", "availabilityZone": "nova",
			"metadata": "{team: web}", "access": "[{to: [10.0.0.0/24, 192.0.2.7/32]}]",
		},
		check: shareAllows("10.0.0.0/24 rw active", "192.0.2.7 rw active"),
		changes: []change{{
			set: fields{"name": "renamed", "description": "", "size": "2", "metadata": "{tier: a}", "access": "[{to: 10.0.0.0/24, level: ro}]"},
			check: func(p *rig.Project, id string) {
				share := p.Manila(http.MethodGet, "shares/"+id, nil)["share"].(attrs)
				assert.Equal(p.T, "renamed 2 ", fmt.Sprint(share["name"], " ", share["size"], " ", share["description"]))
				assert.NotContains(p.T, share["metadata"], "team")
				shareAllows("10.0.0.0/24 ro active")(p, id)
			},
		}},
		drift: func(p *rig.Project, id string) {
			shareAction(p, id, "allow_access", attrs{"access_type": "ip", "access_to": "0.0.0.0/0"})
			p.Eventually("the rule is active", func() bool { return slices.Contains(shareRules(p, id), "0.0.0.0/0 rw active") })
		},
	}, {
		kind: "Share", title: "in a share network", service: client.Share,
		context:    shareSubnet("10.7.0.0/24") + rig.Doc("ShareNetwork/files", "subnet: app"),
		spec:       fields{"size": "1", "shareType": "private-network", "shareNetwork": "files"},
		check:      func(p *rig.Project, id string) { assert.Regexp(p.T, `^10\.7\.0\.\d+:/`, preferredExport(p, id)) },
		noAdoption: "the row before does that",
	}, {
		kind: "ShareNetwork", service: client.Share, context: shareSubnet("10.7.0.0/24"),
		spec: fields{"subnet": "app", "description": "first"},
		changes: []change{
			{set: fields{"name": "renamed", "description": "", "network": "app"}},
			{set: fields{"availabilityZone": "nova"}, replaces: true},
		},
		drift: func(p *rig.Project, id string) {
			p.Manila(http.MethodPut, "share-networks/"+id, attrs{"share_network": attrs{"name": "by hand"}})
		},
	}}
})

func shareSubnet(cidr string) string {
	return rig.Doc("Network/app", "") + rig.Doc("Subnet/app", "network: app, cidr: "+cidr)
}

func withManila(t *testing.T) *rig.Project {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.NeedsService(client.Share)
	return p
}

func shareAction(p *rig.Project, id, action string, body attrs) {
	p.Manila(http.MethodPost, "shares/"+id+"/action", attrs{action: body})
}

// shareRules gives a share's rules as sorted lines such as "10.0.0.0/24 rw active".
func shareRules(p *rig.Project, id string) (lines []string) {
	for _, entry := range p.Manila(http.MethodGet, "share-access-rules?share_id="+id, nil)["access_list"].([]any) {
		rule := entry.(attrs)
		lines = append(lines, fmt.Sprint(rule["access_to"], " ", rule["access_level"], " ", rule["state"]))
	}
	slices.Sort(lines)
	return lines
}

func shareAllows(want ...string) func(*rig.Project, string) {
	return func(p *rig.Project, id string) { assert.Equal(p.T, want, shareRules(p, id)) }
}

func preferredExport(p *rig.Project, id string) string {
	for _, entry := range p.Manila(http.MethodGet, "shares/"+id+"/export_locations", nil)["export_locations"].([]any) {
		if location := entry.(attrs); location["preferred"] == true {
			return location["path"].(string)
		}
	}
	return ""
}

func awaitAvailable(p *rig.Project, collection, id string) {
	p.Eventually(id+" is available", func() bool {
		return p.Manila(http.MethodGet, collection+"s/"+id, nil)[collection].(attrs)["status"] == "available"
	})
}

func TestASharesAccessFollowsItsSubnetAndItsExportPathStays(t *testing.T) {
	p := withManila(t)
	estate := func(cidr string, size int) string {
		return shareSubnet(cidr) +
			rig.Doc2("Share/files", fmt.Sprintf(`size: %d, access: [{to: "${{ Subnet.app.cidr }}"}]`, size)) +
			rig.Doc2("Network/reader", `description: "${{ Share.files.exportPath.split('/')[0] }}"`)
	}
	result := p.Apply(estate("10.7.0.0/24", 1))
	id := p.ID(result, "Share/files")
	shareAllows("10.7.0.0/24 rw active")(p, id)
	assert.Equal(t, preferredExport(p, id), p.StatusOf(result.Last, "Share/files").Object.Outputs["exportPath"])
	assert.Contains(t, neutronGet(p, "networks", p.ID(result, "Network/reader"))["description"], "10.0.0.10: ")

	grown := estate("10.7.0.0/23", 2)
	result = p.Apply(grown)
	assert.Equal(t, []string{"replace Subnet/app", "update Share/files"}, slices.Compact(rig.Steps(result.Done)))
	assert.Equal(t, id, p.ID(result, "Share/files"))
	shareAllows("10.7.0.0/23 rw active")(p, id)
	p.LoseState()
	p.Idle(grown)

	p.StaysUnwritten(estate("10.7.0.0/23", 1), "Share/files", planner.Failed, "a share cannot shrink from 2 GiB to 1; set size to 2 or more")
}

func TestAShareWithSnapshotsIsNeitherDeletedNorReplaced(t *testing.T) {
	p := withManila(t)
	id := p.ID(p.Apply(rig.Doc("Share/files", "size: 1")), "Share/files")
	snapshot := p.Manila(http.MethodPost, "snapshots", attrs{"snapshot": attrs{"share_id": id, "name": "monday"}})["snapshot"].(attrs)["id"].(string)
	awaitAvailable(p, "snapshot", snapshot)

	const words = `it has snapshots: "monday"`
	p.StaysUnwritten(rig.Doc("Share/files", "size: 1, protocol: CIFS"), "Share/files", planner.Waiting, words)
	p.StaysUnwritten("", "Share/files", planner.Waiting, words)

	p.Manila(http.MethodDelete, "snapshots/"+snapshot, nil)
	p.Eventually("the snapshot is gone", func() bool { return len(p.Manila(http.MethodGet, "snapshots", nil)["snapshots"].([]any)) == 0 })
	replacement := p.Plan(rig.Doc("Share/files", "size: 1, protocol: CIFS"))
	require.Len(t, replacement.Held, 1)
	assert.Equal(t, "replacing a share erases its files", replacement.Held[0].Held)
}

func TestAnAccessRuleThatTheBackEndRefusesIsTakenBackAndTheOldOneStays(t *testing.T) {
	p := withManila(t)
	good := rig.Doc("Share/files", "size: 1, access: [{to: 10.0.0.0/24}]")
	id := p.ID(p.Apply(good), "Share/files")

	status := p.StatusOf(p.Try(rig.Doc("Share/files", "size: 1, access: [{to: alice, type: user}]")).Last, "Share/files")
	assert.Contains(t, status.Message, "could not apply the access rule for user alice")
	shareAllows("10.0.0.0/24 rw active")(p, id)
	p.Apply(good)

	p.Apply(rig.Doc("Share/files", "size: 1, access: []"))
	shareAllows()(p, id)
}

func TestAShareInTheRecycleBinIsNotMadeAgainUnasked(t *testing.T) {
	p := withManila(t)
	text := rig.Doc("Share/files", "size: 1")
	id := p.ID(p.Apply(text), "Share/files")
	shareAction(p, id, "soft_delete", nil)
	p.LoseState()
	result := p.Try(text)
	assert.Empty(t, result.Done)
	assert.Equal(t, planner.Held, p.StatusOf(result.Last, "Share/files").State)

	shareAction(p, id, "restore", nil)
	assert.Equal(t, id, p.ID(p.Apply(text), "Share/files"))

	shareAction(p, id, "soft_delete", nil)
	assert.NotEqual(t, id, p.ID(p.Approve(text), "Share/files"))
	assert.Empty(t, p.Manila(http.MethodGet, "shares?is_soft_deleted=true", nil)["shares"])
}

func TestAnExportOfSharesAndContainersPlansOnlyAdoptions(t *testing.T) {
	p := withManila(t)
	network := neutronMake(p, "networks", attrs{"name": "app"})
	subnet := neutronMake(p, "subnets", attrs{"name": "app", "network_id": network, "cidr": "10.7.0.0/24", "ip_version": 4})
	shareNetwork := p.Make(client.Share, "share-networks", "share_network", attrs{"name": "files", "neutron_net_id": network, "neutron_subnet_id": subnet})
	id := p.Make(client.Share, "shares", "share", attrs{
		"name": "files", "size": 1, "share_proto": "NFS", "share_type": "private-network", "share_network_id": shareNetwork,
	})
	awaitAvailable(p, "share", id)
	shareAction(p, id, "allow_access", attrs{"access_type": "ip", "access_to": "10.7.0.9/32", "access_level": "ro"})
	p.Eventually("the rule is active", func() bool { return slices.Equal(shareRules(p, id), []string{"10.7.0.9/32 ro active"}) })
	p.Swift(http.MethodPut, "My%20Site", map[string]string{
		"X-Container-Read": ".r:*,.rlistings", "X-Versions-Enabled": "true", "X-Container-Meta-Quota-Count": "0",
		"X-Container-Meta-Web-Index": "index.html", "X-Container-Meta-Temp-Url-Key": "do-not-show",
	})

	result, text := adoptsUnchanged(p)
	for _, words := range []string{"kind: ShareNetwork", "shareType: private-network", "10.7.0.9", "name: My Site", "web-index: index.html", "objects: 0"} {
		assert.Contains(t, text, words)
	}
	for name, content := range result.Files {
		assert.NotContains(t, string(content), "do-not-show", name)
		assert.NotContains(t, string(content), "kind: Port", name)
	}
	shareAllows("10.7.0.9/32 ro active")(p, id)
	assert.Equal(t, "do-not-show", p.Swift(http.MethodHead, "My%20Site", nil).Header.Get("X-Container-Meta-Temp-Url-Key"))
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestAShareTypeThatDoesNotSuitTheShareNetworkIsFoundInThePlan(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.StaysUnwritten(rig.Doc("Share/a", "size: 1, shareType: private-network"), "Share/a", planner.Failed, "needs a share network")
	p.StaysUnwritten(rig.Doc("Share/a", "size: 1, shareType: gold"), "Share/a", planner.Failed, "gold")
	network := shareSubnet("10.7.0.0/24") + rig.Doc("Network/other", "") + rig.Doc("ShareNetwork/files", "subnet: app")
	p.Apply(network)
	p.StaysUnwritten(network+rig.Doc("Share/a", "size: 1, shareType: default, shareNetwork: files"), "Share/a", planner.Failed, "takes no share network")
	p.StaysUnwritten(network+rig.Doc("ShareNetwork/b", "subnet: app, network: other"), "ShareNetwork/b", planner.Failed, "is not on network other")

	failed := p.StatusOf(p.Try(network+rig.Doc("Share/a", "size: 1, shareNetwork: files")).Last, "Share/a")
	assert.Contains(t, failed.Message, "Driver does not expect share-network")
}

func TestASubnetIsNotReplacedUnderAShareWithoutApproval(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	share := rig.Doc("ShareNetwork/files", "subnet: app") + rig.Doc("Share/files", "size: 1, shareType: private-network, shareNetwork: files")
	id := p.ID(p.Apply(shareSubnet("10.7.0.0/24")+share), "Share/files")
	moved := shareSubnet("10.7.0.0/23") + share
	result := p.Try(moved)
	assert.Empty(t, result.Done)
	assert.Equal(t, id, p.ID(result, "Share/files"))
	assert.NotEqual(t, id, p.ID(p.Approve(moved), "Share/files"))
}

func TestACephKeyReachesNoPlan(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t, manila.HasCephFS)
	result := p.Apply(rig.Doc("Share/files", "size: 1, protocol: CEPHFS, access: [{to: web, type: cephx}]"))
	key := p.Sim.Objects(p.Name, "share_access_rules")[0]["access_key"].(string)
	known, err := json.Marshal([]any{p.StatusOf(result.Last, "Share/files").Object, slices.Collect(maps.Values(p.Store.Records()))})
	require.NoError(t, err)
	assert.Contains(t, string(known), "cephx")
	assert.NotContains(t, string(known), key)
}

func TestAccessTakesListsFromTheCloudAndLeavesLockedRules(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := shareSubnet("10.7.0.0/24") + rig.Doc("Subnet/b", "network: app, cidr: 10.8.0.0/24") +
		rig.Doc("Port/a", "network: app, addresses: [{subnet: app, ip: 10.7.0.7}, {subnet: app, ip: 10.7.0.8}]") +
		rig.Doc2("Share/files", `size: 1, access: [{to: "${{ Port.a.addresses }}"}, {to: "${{ Subnet.app.cidr }}", level: ro}, {to: "${{ Subnet.b.cidr }}"}]`)
	id := p.ID(p.Apply(text), "Share/files")
	shareAllows("10.7.0.0/24 ro active", "10.7.0.7 rw active", "10.7.0.8 rw active", "10.8.0.0/24 rw active")(p, id)

	locked := p.Manila(http.MethodPost, "shares/"+id+"/action", attrs{"allow_access": attrs{"access_type": "ip", "access_to": "192.0.2.1"}})
	p.Sim.Patch("share_access_rules", locked["access"].(attrs)["id"].(string), attrs{"access_to": "******"})
	p.Idle(text)
}

func TestIgnoredAccessToAShareIsLeftToOthers(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	id := p.ID(p.Apply(rig.Doc("Share/files", "size: 1", "ignoreFields: [access]")), "Share/files")
	shareAction(p, id, "allow_access", attrs{"access_type": "ip", "access_to": "192.0.2.1"})
	shareAction(p, id, "allow_access", attrs{"access_type": "user", "access_to": "alice"})
	p.Apply(rig.Doc("Share/files", "size: 2", "ignoreFields: [access]"))
	shareAllows("192.0.2.1 rw active", "alice rw error")(p, id)
}

func TestMoreShareNetworksThanOnePageHoldsAreAllSeen(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{PageSize: 2}})
	var text string
	for i := range 5 {
		text += rig.Doc(fmt.Sprint("ShareNetwork/n", i), "")
	}
	p.Apply(text)
	p.LoseState()
	p.Idle(text)
}

func TestACloudWithoutManilaOrSwiftSaysSoOnlyToThoseWhoUseThem(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.Share, simulator.ObjectStore}}})
	network := rig.Doc("Network/app", "")
	p.Apply(network)
	plan := p.Plan(network + rig.Doc("Share/files", "size: 1") + rig.Doc("Container/backups", ""))
	assert.Empty(t, plan.Steps)
	assert.Contains(t, p.StatusOf(plan, "Share/files").Message, "Manila is needed")
	assert.Contains(t, p.StatusOf(plan, "Container/backups").Message, "Swift is needed")
}
