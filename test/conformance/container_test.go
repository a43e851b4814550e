package conformance

import (
	"fmt"
	"net/http"
	"net/url"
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

var _ = addRows(func() []row {
	return []row{{
		kind: "Container", service: client.ObjectStore,
		spec: fields{
			"name": `"a b?c#d%2F&ü🚀"`, "read": `[".referrer: *.example.org", .rlistings]`, "write": `["1234:*"]`, "versioning": "true",
			"quota": "{bytes: 5000000000, objects: 0}", "storagePolicy": "Policy-0", "metadata": "{web-index: ü.html}",
		},
		check: containerShows(fields{
			"X-Container-Read": ".r:.example.org,.rlistings", "X-Container-Write": "1234:*", "X-Versions-Enabled": "True",
			"X-Container-Meta-Quota-Bytes": "5000000000", "X-Container-Meta-Quota-Count": "0", "X-Container-Meta-Web-Index": "ü.html",
		}),
		changes: []change{{
			set:   fields{"quota": "{objects: 7}", "metadata": "{team: web}"},
			check: containerShows(fields{"X-Container-Meta-Quota-Bytes": "", "X-Container-Meta-Quota-Count": "7", "X-Container-Meta-Web-Index": ""}),
		}, {
			set:   fields{"read": "", "write": "[]", "versioning": "", "quota": ""},
			check: containerShows(fields{"X-Container-Read": "", "X-Container-Write": "", "X-Versions-Enabled": "False", "X-Container-Meta-Quota-Count": ""}),
		}},
		drift: func(p *rig.Project, id string) {
			p.Swift(http.MethodPost, url.PathEscape(id), fields{"X-Container-Read": ".r:*"})
		},
	}}
})

const containerMarker = "X-Container-Meta-Osgitops"

func containerShows(want fields) func(*rig.Project, string) {
	return func(p *rig.Project, name string) {
		header := p.Swift(http.MethodHead, url.PathEscape(name), nil).Header
		for field, value := range want {
			assert.Equal(p.T, value, header.Get(field), field)
		}
	}
}

func withSwift(t *testing.T) *rig.Project {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.NeedsService(client.ObjectStore)
	return p
}

func TestAContainerStaysForAsLongAsItHoldsObjectsOrOldVersions(t *testing.T) {
	p := withSwift(t)
	text := rig.Doc("Container/backups", "versioning: true")
	p.Apply(text)
	version := p.Swift(http.MethodPut, "backups/monday", nil).Header.Get("X-Object-Version-Id")
	p.Idle(text)
	p.StaysUnwritten("", "Container/backups", planner.Waiting, "it holds objects; osgitops never deletes those")

	tombstone := p.Swift(http.MethodDelete, "backups/monday", nil).Header.Get("X-Object-Version-Id")
	p.StaysUnwritten("", "Container/backups", planner.Waiting, "it holds old versions of objects")

	p.Swift(http.MethodDelete, "backups/monday?version-id="+version, nil)
	if tombstone != "" { // the simulator keeps none
		p.Swift(http.MethodDelete, "backups/monday?version-id="+tombstone, nil)
	}
	p.Approve("")
	assert.Empty(t, p.Census())
}

func TestARenamedManifestKeepsItsContainerAndItsURL(t *testing.T) {
	p := withSwift(t)
	reader := func(name string) string {
		return rig.Doc2("Network/reader", `description: "${{ Container.`+name+`.url }}"`)
	}
	result := p.Apply(rig.Doc("Container/backups", `name: "my backups"`) + reader("backups"))
	assert.Regexp(t, `^http://\S+/v1/AUTH_\w+/my%20backups \[`, neutronGet(p, "networks", p.ID(result, "Network/reader"))["description"])

	renamed := p.Apply(rig.Doc("Container/archive", "", "renamedFrom: backups") + reader("archive"))
	assert.Equal(t, []string{"update Container/archive"}, rig.Steps(renamed.Done))
	p.StaysUnwritten(rig.Doc("Container/archive", "name: other")+reader("archive"), "Container/archive", planner.Failed, "the name of a container cannot change")
}

func TestAnothersContainerOfTheSameNameIsNotTouched(t *testing.T) {
	p := withSwift(t)
	public := rig.Doc("Container/backups", `read: [".r:*"]`)
	other := rig.New(t, rig.Options{Beside: p, Owner: "other"})
	other.Apply(rig.Doc("Container/backups", ""))
	p.StaysUnwritten(public, "Container/backups", planner.Waiting, `is taken by container "backups"`)
	other.Destroy()

	// The record has this ID, and yet the container is no longer ours.
	p.Apply(public)
	p.Swift(http.MethodDelete, "backups", nil)
	p.Swift(http.MethodPut, "backups", nil)
	for range 2 {
		result := p.Try(public)
		assert.Empty(t, result.Done)
		assert.Contains(t, p.StatusOf(result.Last, "Container/backups").Message, "has no owner")
	}
	p.Try("")
	containerShows(fields{"X-Container-Read": "", containerMarker: ""})(p, "backups")
	p.Swift(http.MethodDelete, "backups", nil)
}

// lagListing makes the account's listing show no container, as it does until Swift's background daemons have run.
func lagListing(p *rig.Project) {
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Service == simulator.ObjectStore && r.Query.Has("format") && !r.Query.Has("versions") {
			reply.Body = []byte("[]")
		}
		return reply
	})
}

func TestAContainerThatIsNotListedYetIsNeitherOverwrittenNorLost(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	lagListing(p)
	ours := rig.Doc("Container/a", "") + rig.Doc("Container/b", "versioning: true")
	p.Apply(ours)
	p.Idle(ours)
	p.LoseState()
	before := p.Writes()
	p.Apply(ours)

	p.Swift(http.MethodPut, "theirs", nil)
	status := p.StatusOf(p.Try(ours+rig.Doc("Container/theirs", `read: [".r:*"]`)).Last, "Container/theirs")
	assert.Contains(t, status.Message, `a container "theirs" exists that is not this manifest's`)
	assert.Equal(t, before, p.Writes())
}

func TestAContainerThatAppearsJustBeforeTheCreateIsGivenBack(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	var raced atomic.Bool
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == simulator.ObjectStore && r.Method == http.MethodPut && !raced.Swap(true) {
			p.Sim.Do(p.Name, simulator.ObjectStore, http.MethodPut, r.Path, nil)
		}
		return forward()
	})
	result := p.Try(rig.Doc("Container/backups", `read: [".r:*"]`))
	assert.NotEqual(t, planner.Ready, p.StatusOf(result.Last, "Container/backups").State)
	containerShows(fields{"X-Container-Read": "", containerMarker: ""})(p, "backups")
}

func TestAnObjectThatArrivesJustBeforeTheDeleteKeepsItsContainer(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	text := rig.Doc("Container/backups", "")
	p.Apply(text)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Method == http.MethodDelete {
			p.Sim.Do(p.Name, simulator.ObjectStore, http.MethodPut, r.Path+"/late", nil)
		}
		return forward()
	})
	assert.Contains(t, p.StatusOf(p.Try("", p.Plan("").Approval).Last, "Container/backups").Message, "it holds objects")
	p.Apply(text)
	containerShows(fields{"X-Container-Object-Count": "1"})(p, "backups")
}

func TestAContainerWithObjectsIsNotReplaced(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(rig.Doc("Container/backups", ""))
	p.Swift(http.MethodPut, "backups/monday", nil)
	made := p.Sim.Objects(p.Name, "containers")[0]
	made["headers"].(attrs)["X-Storage-Policy"] = "retired"
	p.Sim.Patch("containers", made["id"].(string), made)

	moved := rig.Doc("Container/backups", "storagePolicy: Policy-0")
	p.StaysUnwritten(moved, "Container/backups", planner.Waiting, "it holds objects")
	p.Swift(http.MethodDelete, "backups/monday", nil)
	p.StaysUnwritten(rig.Doc("Container/backups", "storagePolicy: gold"), "Container/backups", planner.Failed, `no storage policy "gold"; choose among Policy-0`)
	p.Approve(moved)
	containerShows(fields{"X-Storage-Policy": "Policy-0"})(p, "backups")
}

func TestASwiftWithoutVersioningOrQuotasSaysSoInThePlan(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{swift.Versioning, swift.Quotas}}})
	p.StaysUnwritten(rig.Doc("Container/a", "versioning: true"), "Container/a", planner.Failed, `no container feature "versioning"`)
	p.Apply(rig.Doc("Container/a", ""))
	p.StaysUnwritten(rig.Doc("Container/a", "quota: {bytes: 1}"), "Container/a", planner.Failed, `no container feature "quota"`)
}

func TestContainersOnLaterPagesAreSeenAndAProxysEmptyReplyIsNoListing(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{PageSize: 2}})
	var text strings.Builder
	for i := range 5 {
		text.WriteString(rig.Doc(fmt.Sprint("Container/c", i), fmt.Sprintf(`name: "a&b+%d"`, i)))
	}
	p.Apply(text.String())
	p.LoseState()
	p.Idle(text.String())

	p.LoseState()
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Query.Has("marker") && r.Service == simulator.ObjectStore {
			return &simulator.Reply{Status: http.StatusNoContent}
		}
		return forward()
	})
	plan := p.Plan(text.String())
	require.Empty(t, plan.Steps)
	assert.Contains(t, strings.Join(rig.Troubles(plan), "\n"), "a proxy may have answered")
}
