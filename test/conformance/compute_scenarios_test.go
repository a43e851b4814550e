package conformance

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

func tinyServer(name, more string, policy ...string) string {
	return rig.Doc("Server/"+name, "flavor: m1.tiny, image: debian-12, "+more, policy...)
}

func resized(manifests string) string { return strings.ReplaceAll(manifests, "m1.tiny", "m1.small") }

// offered gives the ID of a flavor or an image of the cloud.
func offered(p *rig.Project, c collection, name string) string {
	for _, line := range column(p.ByHand(c.service, http.MethodGet, c.path, nil)[c.path], "name", "id") {
		if id, ok := strings.CutPrefix(line, name+" "); ok {
			return id
		}
	}
	require.FailNow(p.T, "the cloud does not offer "+name)
	return ""
}

func serverByHand(p *rig.Project, name string, networks any) string {
	id := p.Make(client.Compute, "servers", "server", attrs{
		"name": name, "flavorRef": offered(p, flavors, "m1.tiny"), "imageRef": offered(p, images, "debian-12"), "networks": networks,
	})
	servers.await(p, id, "ACTIVE")
	return id
}

func TestAServerIsNotReplacedByOneThatCannotBeMade(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	large := rig.Doc("Image/large", "minRAM: 100000, content: "+diskContent("large"))
	p.ByHand(client.Image, http.MethodPost, "images", attrs{"name": "empty"})
	p.Apply(large + tinyServer("web", ""))
	from := func(image string) string { return large + rig.Doc("Server/web", "flavor: m1.tiny, image: "+image) }
	p.StaysUnwritten(from("large"), "Server/web", planner.Failed, "flavor m1.tiny is too small for image large")
	p.StaysUnwritten(from("debian-99"), "Server/web", planner.Waiting, "debian-99")
	p.StaysUnwritten(from("empty"), "Server/web", planner.Waiting, "queued")
}

func TestAVolumeWithSnapshotsWaitsAndNamesThem(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	volume := p.ID(p.Apply(rig.Doc("Volume/data", "size: 1")), "Volume/data")
	snapshot := p.Make(client.Volume, "snapshots", "snapshot", attrs{"volume_id": volume, "name": "nightly"})
	snapshots.await(p, snapshot, "available")
	p.StaysUnwritten(rig.Doc("Network/other", "", "paused: true"), "Volume/data", planner.Waiting, "nightly")
	snapshots.remove(p, snapshot)
	p.Eventually("the snapshot is gone", func() bool {
		return len(p.ByHand(client.Volume, http.MethodGet, "snapshots", nil)["snapshots"].([]any)) == 0
	})
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestVolumesGrowMoveAndGoWhileAttached(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	estate := func(size, first, second string) string {
		return portsNamed("a") + rig.Doc("Volume/data", "size: "+size) + tinyServer("web-1", first) + tinyServer("web-10", second)
	}
	const both = "ports: [a], volumes: [data]"
	made := p.Apply(estate("1", both, ""))
	first, second := p.ID(made, "Server/web-1"), p.ID(made, "Server/web-10")

	theirs := p.Make(client.Volume, "volumes", "volume", attrs{"name": "theirs", "size": 1})
	volumes.await(p, theirs, "available")
	p.Make(client.Compute, "servers/"+first+"/os-volume_attachments", "volumeAttachment", attrs{"volumeId": theirs})
	volumes.await(p, theirs, "in-use")
	p.ByHand(client.Compute, http.MethodPost, "servers/"+first+"/metadata", attrs{"metadata": attrs{"added": "by the cloud"}})
	p.Idle(estate("1", both, ""))

	p.Apply(estate("2", both, ""))
	volumes.has(fields{"size": "2", "status": "in-use"})(p, p.ID(made, "Volume/data"))
	p.StaysUnwritten(estate("1", both, ""), "Volume/data", planner.Failed, "cannot shrink")

	p.Apply(estate("2", "", both))
	assert.Equal(t, []string{"theirs"}, attached(p, first))
	assert.Equal(t, []string{"a", "data"}, attached(p, second))

	p.Approve(tinyServer("web-1", "") + tinyServer("web-10", ""))
	assert.Equal(t, []string{"servers web-1", "servers web-10", "volumes theirs"}, p.Census())
}

func TestAKeyPairOrServerGroupThatWasThereIsNeverDeleted(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	p.ByHand(client.Compute, http.MethodPost, "os-keypairs", attrs{"keypair": attrs{"name": "ops", "public_key": firstKey + "\n"}})
	p.Make(client.Compute, "os-server-groups", "server_group", attrs{"name": "apart", "policy": "anti-affinity"})
	p.StaysUnwritten(rig.Doc("KeyPair/ops", "publicKey: "+secondKey), "KeyPair/ops", planner.Failed, "publicKey")
	p.Apply(rig.Doc("KeyPair/ops", "publicKey: "+firstKey) + rig.Doc("ServerGroup/apart", "policy: anti-affinity"))
	p.Destroy()
	assert.Zero(t, p.Writes())
	assert.Equal(t, []string{"keypairs ops", "server_groups apart"}, p.Census())
}

func TestAPortThatNovaMadeIsNotLostByADetachOrAReplacement(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	server := serverByHand(p, "old", []attrs{{"uuid": p.ID(p.Apply(portsNamed()), "Network/net")}})
	port := column(p.ByHand(client.Network, http.MethodGet, "ports?device_id="+server, nil)["ports"], "id")[0]
	estate := func(more string) string { return portsNamed() + tinyServer("old", more, "adopt: true") }
	ports := "ports: [{port: {existing: " + port + "}}]"
	assert.Equal(t, server, p.ID(p.Apply(estate(ports)), "Server/old"))
	p.StaysUnwritten(estate("userData: new"), "Server/old", planner.Failed, "would delete")

	assert.Contains(t, strings.Join(rig.Troubles(p.Try(estate("")).Last), "\n"), "would delete")
	assert.Equal(t, server, neutronGet(p, "ports", port)["device_id"])

	p.StopTranscript()
	replaced := p.Approve(estate(ports + ", userData: new"))
	assert.Equal(t, p.ID(replaced, "Server/old"), neutronGet(p, "ports", port)["device_id"])
	p.Apply(portsNamed())
	p.ByHand(client.Network, http.MethodDelete, "ports/"+port, nil)
}

func TestAServerIsReportedAsItIsAndNeverReplacedForItsState(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	web := tinyServer("web", "availabilityZone: nova")
	id := p.ID(p.Apply(web), "Server/web")
	for _, c := range [][3]string{{"os-stop", "SHUTOFF", "os-start"}, {"pause", "PAUSED", "unpause"}} {
		act(p, id, c[0], nil, c[1])
		p.StaysUnwritten(web, "Server/web", planner.Waiting, c[1])
		act(p, id, c[2], nil, "ACTIVE")
	}

	act(p, id, "resize", attrs{"flavorRef": offered(p, flavors, "m1.small")}, "VERIFY_RESIZE")
	p.StaysUnwritten(web, "Server/web", planner.Waiting, "awaits confirmation")
	p.StaysUnwritten(tinyServer("web", "availabilityZone: nova", "drift: report"), "Server/web", planner.Waiting, "VERIFY_RESIZE")
	p.Apply(resized(web))
	servers.has(fields{"status": "ACTIVE", "flavor/original_name": "m1.small"})(p, id)

	act(p, id, "shelve", nil, "SHELVED_OFFLOADED")
	p.StaysUnwritten(resized(web), "Server/web", planner.Waiting, "SHELVED_OFFLOADED")
}

func TestAResizeThatTheCloudConfirmsOrUndoesIsHandled(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{AutoConfirmResize: true}})
	web := tinyServer("web", "")
	id := p.ID(p.Apply(web), "Server/web")
	p.Sim.FailResizes("web")
	failed := p.StatusOf(p.Try(resized(web)).Last, "Server/web")
	assert.Equal(t, planner.Failed, failed.State)
	assert.Contains(t, failed.Message, "flavor")
	p.Sim.FailResizes()
	assert.Equal(t, id, p.ID(p.Apply(resized(web)), "Server/web"))
	servers.has(fields{"status": "ACTIVE", "flavor/original_name": "m1.small"})(p, id)
}

func TestAServerInErrorShowsNovasFaultAndIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.FailServer("web", "No valid host was found.")
	web := portsNamed("a") + tinyServer("web", "ports: [a], powerState: stopped")
	p.Try(web)
	p.StaysUnwritten(web, "Server/web", planner.Failed, "No valid host was found.")
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestNothingIsMadeOrDeletedWhileANovaCellIsDown(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	web := portsNamed("a") + rig.Doc("Volume/data", "size: 1") + tinyServer("web", "ports: [a], volumes: [data]")
	p.Apply(web)
	p.LoseState()
	p.Sim.SetCellDown("web")
	before := p.Writes()
	for _, manifests := range []string{web, portsNamed()} {
		assert.Contains(t, strings.Join(rig.Troubles(p.Try(manifests, p.Plan(manifests).Approval).Last), "\n"), "cells may be down")
	}
	assert.Equal(t, before, p.Writes())
}

func TestEachComputeCreateWhoseReplyIsLostMakesOneObject(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if reply := forward(); r.Method != http.MethodPost || r.Service == simulator.Identity {
			return reply
		}
		return nil
	})
	p.Apply(portsNamed("a") + rig.Doc("Volume/data", "size: 1") + rig.Doc("KeyPair/ops", "publicKey: "+firstKey) +
		rig.Doc("ServerGroup/apart", "policy: anti-affinity") + rig.Doc("Image/base", "content: "+diskContent("base")) +
		rig.Doc("Server/web", "flavor: m1.tiny, image: base, ports: [a], volumes: [data], keypair: ops, serverGroup: apart"))
	assert.Equal(t, []string{
		"images base", "keypairs ops", "networks net", "ports a", "server_groups apart", "servers web", "subnets net", "volumes data",
	}, p.Census())
	p.Destroy()
	assert.Empty(t, p.Census())
}

func TestOnACloudWithoutCinderOnlyVolumesFail(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{Simulator: &simulator.Options{Without: []string{simulator.Volume}, NovaMicroversion: "2.38", PageSize: 2}})
	web := portsNamed("a") + tinyServer("a", "ports: [a]") + tinyServer("b", "") + tinyServer("c", "")
	p.Apply(web)
	p.Idle(web)
	troubles := rig.Troubles(p.Try(web + rig.Doc("Volume/data", "size: 1")).Last)
	require.NotEmpty(t, troubles)
	for _, trouble := range troubles {
		assert.Contains(t, trouble, "Cinder")
	}
	p.Destroy()
}

func TestAServerOrVolumeOverQuotaWaits(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	p.Sim.SetQuota(p.Name, "ram", 1)
	p.Sim.SetQuota(p.Name, "gigabytes", 1)
	p.StaysUnwritten(tinyServer("web", ""), "Server/web", planner.Waiting, "quota exceeded for ram")
	p.StaysUnwritten(rig.Doc("Volume/data", "size: 2"), "Volume/data", planner.Waiting, "quota exceeded for gigabytes")
}

func TestAWrongHashLeavesNoImageAndKeepsTheOldOne(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	right := rig.Doc("Image/base", "content: "+diskContent("one"))
	wrong := strings.Replace(right, "one.gz", "two.gz?token=hunter2", 1)
	refused := func() {
		s := p.StatusOf(p.Try(wrong).Last, "Image/base")
		assert.Equal(t, planner.Failed, s.State)
		assert.Contains(t, s.Message, "its sha256 hash is")
		assert.NotContains(t, s.Message, "hunter2")
	}
	refused()
	assert.Empty(t, p.Census())
	id := p.ID(p.Apply(right), "Image/base")
	refused()
	assert.Equal(t, []string{"images base"}, p.Census())
	assert.Equal(t, id, p.ID(p.Apply(right), "Image/base"))

	p.Apply(rig.Doc("Image/base", "protected: true, content: "+diskContent("one")))
	p.StaysUnwritten(rig.Doc("Network/other", "", "paused: true"), "Image/base", planner.Waiting, "--unprotected "+id)
	p.Apply(rig.Doc("Image/base", "protected: false, content: "+diskContent("one")))
}

func TestAnUploadThatACrashCutIsDoneAgain(t *testing.T) {
	t.Parallel()
	p := rig.New(t, rig.Options{})
	half := strings.Repeat("x", 1<<20)
	ctx, crash := context.WithCancel(t.Context())
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, half)
		if ctx.Err() == nil {
			crash()
			<-r.Context().Done()
		}
		_, _ = fmt.Fprint(w, half)
	}))
	defer files.Close()
	base := rig.Doc("Image/base", "content: {diskFormat: raw, download: {url: '"+files.URL+"'}}")
	_, err := p.Pass(ctx, reconcile.Request{Desired: p.Load(base), Guards: p.Guards})
	require.ErrorIs(t, err, context.Canceled)
	id := offered(p, images, "base")
	images.await(p, id, "queued")

	p.LoseState()
	assert.Equal(t, id, p.ID(p.Apply(base), "Image/base"))
	images.has(fields{"status": "active", "os_hash_value": glanceHash(half + half)})(p, id)
}

func TestAnUploadIsRepeatedWholeWhenTheTokenExpires(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	var uploads atomic.Int32
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/file") && uploads.Add(1) == 1 {
			p.Sim.ExpireTokens()
		}
		return forward()
	})
	id := p.ID(p.Apply(rig.Doc("Image/base", "content: "+diskContent("base"))), "Image/base")
	assert.EqualValues(t, 2, uploads.Load())
	images.has(fields{"os_hash_value": glanceHash("base")})(p, id)
}
