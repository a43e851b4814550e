package clouds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/openstack/simulator/glance"
	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/reconcile"
	"github.com/osgitops/osgitops/test/rig"
)

// diskServer serves raw disks that hold their own names, and counts the downloads. The disk "busy" is never available.
type diskServer struct {
	url       string
	downloads atomic.Int32
}

func serveDisks(t *testing.T) *diskServer {
	disks := &diskServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		disks.downloads.Add(1)
		if r.URL.Path == "/busy" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprint(w, r.URL.Path[1:])
	}))
	t.Cleanup(server.Close)
	disks.url = server.URL
	return disks
}

// image returns the manifest of Image/base, with a disk and its hash.
func (d *diskServer) image(format, disk string) string {
	return rig.Doc("Image/base", fmt.Sprintf("content: {diskFormat: %s, download: {url: '%s/%s?key=hunter2', hash: {algorithm: sha256, value: '%x'}}}",
		format, d.url, disk, sha256.Sum256([]byte(disk))))
}

// uploadFails runs a pass in which Image/base must fail, and returns its message.
func uploadFails(p *rig.Project, manifests string) string {
	p.T.Helper()
	status := p.StatusOf(p.Try(manifests).Last, "Image/base")
	assert.Equal(p.T, planner.Failed, status.State, status.Message)
	assert.NotContains(p.T, status.Message, "hunter2")
	return status.Message
}

func assertOnlyImageHolds(p *rig.Project, disk string) {
	p.T.Helper()
	images := p.Sim.Objects(p.Name, "images")
	require.Len(p.T, images, 1)
	assert.Equal(p.T, "active", images[0]["status"])
	assert.Equal(p.T, fmt.Sprintf("%x", sha512.Sum512([]byte(disk))), images[0]["os_hash_value"])
}

func TestDataOfAnotherFormatIsRefusedInPlainWordsAndLeavesNoImage(t *testing.T) {
	t.Parallel()
	if rig.OnZed() {
		t.Skip("Zed takes any data")
	}
	p, disks := rig.New(t, rig.Options{}), serveDisks(t)
	if p.Sim != nil {
		p.Sim.SetHabits(glance.ChecksDiskFormat)
	}
	id := p.ID(p.Apply(disks.image("raw", "one")), "Image/base")
	for range 2 {
		message := uploadFails(p, disks.image("qcow2", "one"))
		assert.Contains(t, message, "is not of the format qcow2, or fails Glance's safety checks; set content.diskFormat")
		assert.Regexp(t, `Glance refused it \(415, req-.*\): it gives no reason$`, message)
		assert.Equal(t, []string{"images base"}, p.Census())
	}
	assert.Equal(t, id, p.ID(p.Apply(disks.image("raw", "one")), "Image/base"))
}

func TestADiskWithABackingFileIsRefusedWithItsRemedy(t *testing.T) {
	t.Parallel()
	p, disks := rig.Simulated(t, glance.ChecksDiskFormat), serveDisks(t)
	const header = "QFI%FB%00%00%00%03%00%00%00%00%00%00%02%10" // the file's name is at byte 528
	manifests := rig.Doc("Image/base", "content: {diskFormat: qcow2, download: {url: '"+disks.url+"/"+header+"'}}")
	assert.Contains(t, uploadFails(p, manifests), "run `qemu-img convert` if it refers to another file")
	assert.Empty(t, p.Census())
}

// crashAfter runs a pass that is cut off once Glance has answered a call, such as "/file".
func crashAfter(p *rig.Project, call, manifests string) {
	p.T.Helper()
	ctx, crash := context.WithCancel(p.T.Context())
	defer crash()
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		reply := forward()
		if r.Method != http.MethodGet && strings.HasSuffix(r.Path, call) {
			crash()
			return nil
		}
		return reply
	})
	defer p.Sim.SetHook(nil)
	_, err := p.Pass(ctx, reconcile.Request{Desired: p.Load(manifests), Guards: p.Guards})
	require.ErrorIs(p.T, err, context.Canceled)
}

func TestAFailureInALaterPassThanTheCreateIsReportedAndBacksOff(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		habits     []simulator.Habit
		call, says string
	}{
		"a full store":    {[]simulator.Habit{glance.StoreIsFull}, "/file", "the cloud has no room for the data"},
		"a failed import": {[]simulator.Habit{glance.ForbidsUpload, glance.ChecksDiskFormat}, "/import", "could not import the data"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, disks := rig.Simulated(t, c.habits...), serveDisks(t)
			p.Guards.Retry = false // as in the daemon
			manifests := disks.image("qcow2", "one")
			crashAfter(p, c.call, manifests)
			assert.Contains(t, uploadFails(p, manifests), c.says)
			writes := p.Writes()
			assert.Contains(t, uploadFails(p, manifests), c.says)
			assert.Equal(t, writes, p.Writes())
			assert.Empty(t, p.Census())
		})
	}
}

func TestAnImageThatTakesNoDataAfterA415IsMadeAgain(t *testing.T) {
	t.Parallel()
	p, disks := rig.Simulated(t, glance.ChecksDiskFormat), serveDisks(t)
	manifests := disks.image("qcow2", "one")
	crashAfter(p, "/file", manifests)
	p.Sim.SetHabits()
	assert.Contains(t, p.StatusOf(p.Try(manifests).Last, "Image/base").Message, "Glance failed (500")
	p.Apply(manifests)
	assertOnlyImageHolds(p, "one")
}

func TestAFailedUploadLeavesNoImageAndIsNotRepeatedInEveryPass(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		habits       []simulator.Habit
		status       int // of a proxy's answer to the data
		format, disk string
		says         string
	}{
		"a full store":        {habits: []simulator.Habit{glance.StoreIsFull}, says: "the cloud has no room for the data"},
		"a full staging area": {habits: []simulator.Habit{glance.StoreIsFull, glance.ForbidsUpload}, says: "storage media is full"},
		"a proxy's size cap":  {status: 413, says: "the cloud has no room for the data"},
		"a bad request":       {status: 400, says: "Glance refused it (400)"},
		"a broken store":      {status: 503, says: "Glance failed (503)"},
		"a source that fails": {disk: "busy", says: "the server answered 503"},
		"no way in":           {habits: []simulator.Habit{glance.ForbidsUpload, glance.LacksDirectImport}, says: "neither as an upload"},
		"a failed import":     {habits: []simulator.Habit{glance.ForbidsUpload, glance.ChecksDiskFormat}, format: "qcow2", says: "is in the format qcow2"},
	} {
		for _, replaces := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, replaces=%t", name, replaces), func(t *testing.T) {
				t.Parallel()
				p, disks := rig.Simulated(t), serveDisks(t)
				p.Guards.Retry = false // as in the daemon
				if replaces {
					p.Apply(disks.image("raw", "old"))
				}
				before := p.Sim.Objects(p.Name, "images")
				p.Sim.SetHabits(c.habits...)
				p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
					if c.status != 0 && strings.HasSuffix(r.Path, "/file") {
						return &simulator.Reply{Status: c.status, Body: []byte("<html>no</html>")}
					}
					return forward()
				})
				manifests := disks.image(cmp.Or(c.format, "raw"), cmp.Or(c.disk, "new"))
				for range 2 { // a failure that may pass is tried once more before its back-off
					assert.Contains(t, p.StatusOf(p.Try(manifests).Last, "Image/base").Message, c.says)
					assert.Equal(t, before, p.Sim.Objects(p.Name, "images"))
				}
				downloads := disks.downloads.Load()
				assert.Contains(t, p.StatusOf(p.Try(manifests).Last, "Image/base").Message, c.says)
				assert.Equal(t, downloads, disks.downloads.Load())

				p.Sim.SetHabits()
				p.Sim.SetHook(nil)
				p.Guards.Retry = true
				p.Apply(disks.image("raw", "new"))
				assertOnlyImageHolds(p, "new")
			})
		}
	}
}

func TestWhereUploadsAreForbiddenAnImageIsImportedWithItsHashChecked(t *testing.T) {
	t.Parallel()
	p, disks := rig.Simulated(t, glance.ForbidsUpload), serveDisks(t)
	p.Apply(disks.image("raw", "one"))
	p.Idle(disks.image("raw", "one"))
	assertOnlyImageHolds(p, "one")

	tampered := strings.Replace(disks.image("raw", "two"), "/two", "/other", 1)
	assert.Contains(t, uploadFails(p, tampered), "its sha256 hash is")
	assertOnlyImageHolds(p, "one")

	p.Apply(disks.image("raw", "two"))
	assertOnlyImageHolds(p, "two")
}

func TestAnImportThatConvertsTheImageIsNoDrift(t *testing.T) {
	t.Parallel()
	p, disks := rig.Simulated(t, glance.ForbidsUpload), serveDisks(t)
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if id, imports := strings.CutSuffix(r.Path, "/import"); imports {
			defer p.Sim.Patch("images", path.Base(id), map[string]any{"disk_format": "raw"})
		}
		return forward()
	})
	p.Apply(disks.image("qcow2", "one"))
	p.Idle(disks.image("qcow2", "one"))
	p.LoseState()
	p.Idle(disks.image("qcow2", "one"))
}

func TestDataThatArrivedIsKeptWhenTheReplyIsLost(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"/file", "/stage", "/import"} {
		t.Run(call[1:], func(t *testing.T) {
			t.Parallel()
			p, disks := rig.Simulated(t), serveDisks(t)
			if call != "/file" {
				p.Sim.SetHabits(glance.ForbidsUpload)
			}
			p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
				reply := forward()
				if strings.HasSuffix(r.Path, call) && reply.Status < 300 {
					return nil
				}
				return reply
			})
			p.Apply(disks.image("raw", "one"))
			assertOnlyImageHolds(p, "one")
		})
	}
}

func TestDataThatWasStagedBeforeACrashIsImportedWithNoNewDownload(t *testing.T) {
	t.Parallel()
	p, disks := rig.Simulated(t, glance.ForbidsUpload), serveDisks(t)
	ctx, crash := context.WithCancel(t.Context())
	p.Sim.SetHook(func(r *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(r.Path, "/import") {
			crash()
			return nil
		}
		return forward()
	})
	_, err := p.Pass(ctx, reconcile.Request{Desired: p.Load(disks.image("raw", "one")), Guards: p.Guards})
	require.ErrorIs(t, err, context.Canceled)
	downloads := disks.downloads.Load()

	p.Sim.SetHook(nil)
	p.LoseState()
	p.Apply(disks.image("raw", "one"))
	assertOnlyImageHolds(p, "one")
	assert.Equal(t, downloads, disks.downloads.Load())
}
