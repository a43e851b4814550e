package clouds

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli/export"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// publishImage gives a project of the simulator an active image, and returns its ID.
func publishImage(p *rig.Project, project string, fields map[string]any) string {
	p.T.Helper()
	image := map[string]any{"disk_format": "raw", "container_format": "bare"}
	maps.Copy(image, fields)
	status, reply := p.Sim.Do(project, simulator.Image, http.MethodPost, "/images", image)
	require.Equal(p.T, http.StatusCreated, status, reply)
	id := fmt.Sprint(reply["id"])
	status, reply = p.Sim.Do(project, simulator.Image, http.MethodPut, "/images/"+id+"/file", []byte("disk"))
	require.Equal(p.T, http.StatusNoContent, status, reply)
	return id
}

func hideImage(p *rig.Project, id string) {
	p.ByHand(client.Image, http.MethodPatch, "images/"+id, []map[string]any{{"op": "replace", "path": "/os_hidden", "value": true}})
}

// imageUsers returns a manifest of each kind that can name an image.
func imageUsers(image string) string {
	return ground("10.0.0.0/24") +
		rig.Doc("Port/p", "network: n") +
		rig.Doc("Server/s", "flavor: m1.tiny, ports: [p], image: "+image) +
		rig.Doc("Volume/v", "size: 1, image: "+image) +
		rig.Doc("Machine/m", "flavor: m1.tiny, subnet: n, rootVolume: {size: 1}, image: "+image) +
		rig.Doc("MachineGroup/g", "replicas: 1, template: {flavor: m1.tiny, subnet: n, image: "+image+"}")
}

func assertAllUseImage(p *rig.Project, id string) {
	p.T.Helper()
	var used []any
	for _, server := range p.Sim.Objects(p.Name, "servers") {
		if image, local := server["image"].(map[string]any); local {
			used = append(used, image["id"])
		}
	}
	for _, volume := range p.Sim.Objects(p.Name, "volumes") {
		used = append(used, volume["volume_image_metadata"].(map[string]any)["image_id"])
	}
	assert.Equal(p.T, []any{id, id, id, id}, used)
}

func exportedText(p *rig.Project) string {
	p.T.Helper()
	result, err := export.Project(p.T.Context(), p.Observer, export.Options{})
	require.NoError(p.T, err)
	text := ""
	for _, name := range slices.Sorted(maps.Keys(result.Files)) {
		if name != export.NotesFile {
			text += "---\n" + string(result.Files[name])
		}
	}
	return text
}

func TestAnImageThatGlanceDoesNotListIsFoundByItsIDAndNeverByItsName(t *testing.T) {
	t.Parallel()
	for name, publish := range map[string]func(p *rig.Project) string{
		"hidden": func(p *rig.Project) string {
			return publishImage(p, "admin", map[string]any{"name": "rare", "visibility": "public", "os_hidden": true})
		},
		"community": func(p *rig.Project) string {
			return publishImage(p, "stranger", map[string]any{"name": "rare", "visibility": "community"})
		},
		"hidden community": func(p *rig.Project) string {
			return publishImage(p, "stranger", map[string]any{"name": "rare", "visibility": "community", "os_hidden": true})
		},
		"shared and not accepted": func(p *rig.Project) string {
			id := publishImage(p, "stranger", map[string]any{"name": "rare"})
			p.Sim.Do("stranger", simulator.Image, http.MethodPost, "/images/"+id+"/members", map[string]any{"member": p.Sim.ProjectID(p.Name)})
			return id
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			id := publish(p)
			manifests := imageUsers(id)
			p.Apply(manifests)
			assertAllUseImage(p, id)
			p.LoseState()
			p.Idle(manifests)

			status := p.StatusOf(p.Plan(manifests+rig.Doc("Volume/named", "size: 1, image: rare")), "Volume/named")
			assert.Contains(t, status.Message, `the cloud has no image "rare"; the cloud does not list `+id)

			exported := exportedText(p)
			assert.Contains(t, exported, "existing: "+id)
			assert.NotContains(t, exported, "ignoreFields")
		})
	}
}

func TestAStrangersCommunityImageIsFoundOnlyByAFilterThatAsksForOne(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	provided := p.Sim.Objects("admin", "images")[0]["id"]
	wanted := publishImage(p, "friend", map[string]any{"name": "debian-12", "visibility": "community"})
	publishImage(p, "stranger", map[string]any{"name": "debian-12", "visibility": "community"})
	volume := func(name, fields string) string {
		return rig.Doc("Volume/"+name, "size: 1, image: {existing: {name: debian-12, fields: {"+fields+"}}}")
	}
	assert.Contains(t, p.StatusOf(p.Plan(volume("any", "visibility: community")), "Volume/any").Message, "more than one image")

	p.Apply(volume("filtered", "visibility: community, owner: '"+p.Sim.ProjectID("friend")+"'") + rig.Doc("Volume/plain", "size: 1, image: debian-12"))
	used := map[any]any{}
	for _, v := range p.Sim.Objects(p.Name, "volumes") {
		used[v["name"]] = v["volume_image_metadata"].(map[string]any)["image_id"]
	}
	assert.Equal(t, map[any]any{"filtered": wanted, "plain": provided}, used)
}

func TestNothingChangesWhenTheProviderHidesAnImageThatIsInUse(t *testing.T) {
	t.Parallel()
	named := "---\n{apiVersion: osgitops/v1, kind: Image, metadata: {name: os}, existing: {name: debian-12}}\n"
	for name, manifests := range map[string]string{"a plain name": imageUsers("debian-12"), "a named lookup": imageUsers("os") + named} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := rig.Simulated(t)
			old := fmt.Sprint(p.Sim.Objects("admin", "images")[0]["id"])
			p.Apply(manifests)
			p.Sim.Patch("images", old, map[string]any{"os_hidden": true})
			p.Idle(manifests)

			successor := publishImage(p, "admin", map[string]any{"name": "debian-12", "visibility": "public"})
			p.Idle(manifests)
			assertAllUseImage(p, old)

			manifests += rig.Doc("Volume/new", "size: 1, image: debian-12")
			p.Apply(manifests)
			newest := p.Sim.Objects(p.Name, "volumes")[2]
			assert.Equal(t, successor, newest["volume_image_metadata"].(map[string]any)["image_id"])
			p.LoseState()
			p.Idle(manifests)
		})
	}
}

func TestAnImageOfOursThatSomeoneHidStaysOurs(t *testing.T) {
	t.Parallel()
	p, disks := rig.New(t, rig.Options{}), serveDisks(t)
	manifests := disks.image("raw", "one")
	id := p.ID(p.Apply(manifests), "Image/base")
	hideImage(p, id)
	p.Idle(manifests)
	p.LoseState()
	p.Idle(manifests)
	assert.Contains(t, exportedText(p), "adopt: "+id)

	p.LoseState()
	p.Destroy()
	assert.Empty(t, p.ByHand(client.Image, http.MethodGet, "images?os_hidden=true&id="+id, nil)["images"])
}

func TestAHiddenImageIsNotAdoptedByItsName(t *testing.T) {
	t.Parallel()
	p, disks := rig.Simulated(t), serveDisks(t)
	superseded := publishImage(p, p.Name, map[string]any{"name": "base", "os_hidden": true})
	assert.NotEqual(t, superseded, p.ID(p.Apply(disks.image("raw", "one")), "Image/base"))
}

func TestAPreviewFindsAHiddenImageThatItsSnapshotLacks(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	id := publishImage(p, "admin", map[string]any{"name": "rare", "visibility": "public", "os_hidden": true})
	snapshot := p.Apply(ground("10.0.0.0/24")).Snapshot
	manifests := ground("10.0.0.0/24") + rig.Doc("Volume/v", "size: 1, image: "+id)
	plan, err := p.Preview(t.Context(), snapshot, reconcile.Request{Desired: p.Load(manifests), Guards: p.Guards})
	require.NoError(t, err)
	assert.Equal(t, []string{"create Volume/v"}, rig.Steps(plan.Steps))
}

func TestAFailedSearchForAnImageIsNotItsAbsence(t *testing.T) {
	t.Parallel()
	p := rig.Simulated(t)
	id := publishImage(p, "admin", map[string]any{"name": "rare", "visibility": "public", "os_hidden": true})
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if r.Service == simulator.Image && r.Query.Has("id") {
			return &simulator.Reply{Status: http.StatusBadGateway}
		}
		return forward()
	})
	plan := p.Plan(rig.Doc("Volume/v", "size: 1, image: "+id))
	status := p.StatusOf(plan, "Volume/v")
	assert.Equal(t, planner.Waiting, status.State)
	assert.Contains(t, status.Message, "the image listing is not known")
	assert.NotEmpty(t, plan.Errors)
}
