package promises

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator/nova"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/rig"
)

func TestTheRevertedRenameOfAFullContainerAsksForRenamedFrom(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	docs := rig.Doc("Container/docs", "")
	p.Apply(docs)
	p.Swift(http.MethodPut, "docs/report", nil)
	p.Apply(rig.Doc("Container/files", `read: [".r:*"]`, "renamedFrom: docs"))

	const hint = "a rename needs policy.renamedFrom: files"
	for range 2 {
		p.StaysUnwritten(docs, "Container/docs", planner.Waiting, "is taken by Container/files; "+hint)
		p.StaysUnwritten(docs, "Container/files", planner.Waiting, "Container/docs is new; "+hint+". If it is no rename")
		p.LoseState()
	}
	assert.NotContains(t, p.StatusOf(p.Plan(""), "Container/files").Message, "rename")

	p.Apply(rig.Doc("Container/docs", "", "renamedFrom: files"))
	assert.Empty(t, p.Swift(http.MethodHead, "docs", nil).Header.Get("X-Container-Read"))
}

func TestTheRenameOfAShareWithSnapshotsAsksForRenamedFrom(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	id := p.ID(p.Apply(rig.Doc("Share/old", "size: 1")), "Share/old")
	p.Manila(http.MethodPost, "snapshots", object{"snapshot": object{"share_id": id, "name": "monday"}})
	message := p.StatusOf(p.Try(rig.Doc("Share/new", "size: 1")).Last, "Share/old").Message
	assert.Regexp(t, `^Share/new is new; a rename needs policy.renamedFrom: old\. .*it has snapshots`, message)
}

func TestARenameHoldNamesTheManifestThatWantsTheOldObject(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(rig.Doc("Container/web", ""))
	plan := p.Try(rig.Doc("Container/backups", "") + rig.Doc("Container/www", "name: web")).Last
	assert.Contains(t, p.StatusOf(plan, "Container/web").Message, "Container/www is new")
}

func TestARenameHoldStaysAndStopsNamingWhatHasLeftGit(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Apply(ground + rig.Doc("Volume/old", "size: 1", "onDelete: delete"))
	assert.Contains(t, p.StatusOf(p.Try(ground+rig.Doc("Volume/new", "size: 1")).Last, "Volume/old").Message, "Volume/new is new")
	for range 2 {
		status := p.StatusOf(p.Try(ground).Last, "Volume/old")
		require.Equal(t, planner.Held, status.State)
		assert.Equal(t, "deleting Volume/old erases its data, and an earlier commit looked like a rename of it", status.Message)
	}
	p.Approve(ground)
	assert.Empty(t, ids(p, "volumes"))
}

func TestASoftDeletedObjectsHoldSaysHowToRestoreIt(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"protect: false", "protect: true"} {
		p := rig.Simulated(t, nova.SoftDeletes)
		text := ground + rig.Doc("Share/files", "size: 1", policy) + rig.Doc("Machine/m", machine, policy)
		made := p.Apply(text)
		share, server := p.ID(made, "Share/files"), p.ID(made, "Server/m")
		p.Manila(http.MethodPost, "shares/"+share+"/action", object{"soft_delete": nil})
		p.ByHand(client.Compute, http.MethodDelete, "servers/"+server, nil)

		plan := p.Try(text).Last
		assert.Contains(t, p.StatusOf(plan, "Share/files").Message, "it is in the recycle bin, and `openstack share restore "+share+"`")
		assert.Contains(t, p.StatusOf(plan, "Server/m").Message, "it was deleted, and `openstack server restore "+server+"`")
	}
}

func TestTakingBackAnIncompleteReplacementIsNoLoss(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	const spec = "size: 2, access: [{to: 10.0.0.0/24}]"
	id := p.ID(p.Apply(rig.Doc("Share/up", spec)), "Share/up")
	refused := rig.Doc("Share/up", spec+", protocol: CIFS")
	result := p.Try(refused, p.Plan(refused).Approval)
	require.Equal(t, []string{id}, ids(p, "shares"))
	assert.Equal(t, "1 deleted", report.Tally(report.Done(result.First, result.Last, result.Done)))

	var shown strings.Builder
	progress := report.NewProgress(&shown, false)
	op := &planner.Op{Key: result.Done[0].Key, Step: result.Done[0]}
	progress.Planned(&planner.Plan{Steps: result.Done, Ops: []*planner.Op{op}, Statuses: result.Last.Statuses})
	progress.Observe(executor.Event{Op: op, Phase: executor.Started})
	progress.Observe(executor.Event{Op: op, Phase: executor.Done})
	assert.Contains(t, shown.String(), "deleted the incomplete replacement")
}

func TestTheRenameOfAZoneWithOthersRecordsAsksForRenamedFrom(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	const spec = "name: shop.example., email: dns@example.org"
	id := p.ID(p.Apply(ground+rig.Doc("DNSZone/old", spec)), "DNSZone/old")
	p.ByHand(client.DNS, http.MethodPost, "zones/"+id+"/recordsets", object{"name": "a.shop.example.", "type": "A", "records": []string{"192.0.2.1"}})
	plan := p.Try(ground + rig.Doc("DNSZone/new", spec)).Last
	assert.Contains(t, p.StatusOf(plan, "DNSZone/old").Message, "DNSZone/new is new; a rename needs policy.renamedFrom: old")
	assert.Contains(t, p.StatusOf(plan, "DNSZone/new").Message, "a rename needs policy.renamedFrom: old")
}
