package openstack

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/glance/download"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/openstack/simulator"
	"github.com/osgitops/osgitops/internal/resource"
)

// computeRig calls the drivers against a simulated cloud, with no planner between.
type computeRig struct {
	*testing.T
	sim   *simulator.Cloud
	cloud resource.Cloud
}

func newComputeRig(t *testing.T, options simulator.Options) *computeRig {
	t.Helper()
	sim := simulator.New(options)
	t.Cleanup(sim.Close)
	return (&computeRig{T: t, sim: sim}).as("openstack")
}

func (r *computeRig) as(entry string) *computeRig {
	file := filepath.Join(r.TempDir(), "clouds.yaml")
	require.NoError(r, os.WriteFile(file, r.sim.CloudsYAML("demo"), 0o600))
	api, err := client.New(client.Options{Name: entry, File: file, Getenv: func(string) string { return "" }, RetryDelay: 1})
	require.NoError(r, err)
	c := Connect(api)
	_, err = c.Login(r.Context())
	require.NoError(r, err)
	return &computeRig{r.T, r.sim, c}
}

func computeMarker(kind, name string) *resource.Marker {
	return &resource.Marker{Version: resource.MarkerVersion, Owner: "prod", Key: resource.Key{Kind: kind, Name: name}}
}

func (r *computeRig) listing(kind string) resource.Listing {
	return r.cloud.List(r.Context(), []string{kind})[kind]
}

func (r *computeRig) named(kind, name string) *resource.Object {
	l := r.listing(kind)
	require.NoError(r, l.Err)
	for _, o := range l.Objects {
		if o.Name == name {
			return o
		}
	}
	return nil
}

func (r *computeRig) ref(kind, name string) *resource.Ref {
	o := r.named(kind, name)
	return &resource.Ref{Name: name, ID: o.ID, Object: o}
}

func (r *computeRig) get(kind, id string) *resource.Object {
	o, err := r.cloud.Get(r.Context(), kind, id)
	require.NoError(r, err)
	return o
}

func (r *computeRig) try(kind, name string, spec any) ([]*resource.Object, error) {
	Catalog().Kind(kind).SetName(spec, name)
	return r.cloud.Create(r.Context(), kind, []resource.Write{{Spec: spec, Marker: computeMarker(kind, name)}})
}

func (r *computeRig) make(kind, name string, spec any) *resource.Object {
	made, err := r.try(kind, name, spec)
	require.NoError(r, err)
	return r.get(kind, made[0].ID)
}

func (r *computeRig) server(name string, ports ...*resource.Object) *nova.Server {
	spec := &nova.Server{Name: &name, Flavor: *r.ref("Flavor", "m1.tiny"), Image: r.ref("Image", "debian-12")}
	for _, port := range ports {
		spec.Ports = append(spec.Ports, nova.ServerPort{Port: resource.Ref{ID: port.ID}})
	}
	return spec
}

func (r *computeRig) port(name string) *resource.Object {
	if r.named("Network", "net") == nil {
		network := r.make("Network", "net", &neutron.Network{})
		r.byHand(simulator.Network, "POST", "/subnets", "subnet", map[string]any{"network_id": network.ID, "cidr": "10.0.0.0/24", "ip_version": 4})
	}
	return r.make("Port", name, &neutron.Port{Network: *r.ref("Network", "net")})
}

// byHand returns the ID in the reply, if it has one.
func (r *computeRig) byHand(service, method, path, key string, attrs any) string {
	status, reply := r.sim.Do("demo", service, method, path, map[string]any{key: attrs})
	require.Less(r, status, 300, reply)
	made, _ := reply[key].(map[string]any)
	id, _ := made["id"].(string)
	return id
}

func (r *computeRig) requests() (lines []string) {
	for _, request := range r.sim.Requests() {
		lines = append(lines, request.String())
	}
	r.sim.ResetRequests()
	return lines
}

func TestComputeSpecsThatOpenStackWouldRefuseAreErrors(t *testing.T) {
	ref := func(name string) *resource.Ref { return &resource.Ref{Name: name} }
	server := func(s nova.Server) *nova.Server {
		s.Flavor, s.BootVolume = *ref("m1.tiny"), ref("root")
		return &s
	}
	image := func(d glance.ImageDownload) *glance.Image {
		return &glance.Image{Content: &glance.ImageContent{DiskFormat: "raw", Download: &d}}
	}
	for want, spec := range map[string]any{
		"either image or bootVolume":  server(nova.Server{Image: ref("debian-12")}),
		"give either image":           &nova.Server{Flavor: *ref("m1.tiny")},
		`"OSGitOps" is reserved`:      server(nova.Server{Metadata: map[string]string{"OSGitOps": "x"}}),
		`"a/b" is not valid`:          server(nova.Server{Metadata: map[string]string{"a/b": "x"}}),
		"longer than 255":             server(nova.Server{Metadata: map[string]string{"a": strings.Repeat("x", 256)}}),
		"is not a zone's name":        server(nova.Server{AvailabilityZone: "nova:host1"}),
		"write it on one line":        server(nova.Server{Description: "two\nlines"}),
		"differ only in case":         server(nova.Server{Tags: []string{"prod", "Prod"}}),
		"volume root twice":           server(nova.Server{Volumes: []resource.Ref{*ref("root")}}),
		"port a twice":                server(nova.Server{Ports: []nova.ServerPort{{Port: *ref("a")}, {Port: *ref("a"), Tag: "b"}}}),
		"local disk tmp twice":        server(nova.Server{LocalDisks: []nova.LocalDisk{{Name: "tmp", Size: 1}, {Name: "tmp", Size: 2}}}),
		"by the field serverGroup":    server(nova.Server{SchedulerHints: &nova.SchedulerHints{AdditionalProperties: map[string]string{"group": "x"}}}),
		"ends with a space":           &cinder.Volume{Name: new("data "), Size: 1},
		`"readonly" is reserved`:      &cinder.Volume{Size: 1, Metadata: map[string]string{"readonly": "True"}},
		"needs the policy":            &nova.ServerGroup{Policy: "affinity", MaxServerPerHost: 2},
		"holds a private key":         &nova.KeyPair{PublicKey: "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2"},
		"not an OpenSSH public key":   &nova.KeyPair{PublicKey: "ssh-ed25519 hunter2"},
		"not a certificate":           &nova.KeyPair{PublicKey: "hunter2", Type: "x509"},
		`"min_ram" is reserved`:       &glance.Image{Properties: map[string]string{"min_ram": "1"}},
		"not an http:// or https://":  image(glance.ImageDownload{URL: "ftp://me:hunter2@example.org/a"}),
		"is link-local":               image(glance.ImageDownload{URL: "http://169.254.169.254/?hunter2"}),
		"which has 64 hexadecimal di": image(glance.ImageDownload{URL: "https://example.org/a", Hash: &glance.ImageHash{Algorithm: "sha256", Value: "abcd"}}),
	} {
		errs := resource.Check(spec)
		require.Len(t, errs, 1, want)
		assert.Contains(t, errs[0].Message, want)
		assert.NotContains(t, errs[0].Message, "hunter2")
	}
}

func TestWhatCannotBootIsFoundBeforeAnyWrite(t *testing.T) {
	flavor := func(f nova.Flavor) resource.Ref {
		return resource.Ref{Name: "small", ID: fmt.Sprint(f), Object: &resource.Object{Spec: &f}}
	}
	image := func(i glance.Image, status string, facts map[string]any) *resource.Ref {
		return &resource.Ref{Name: "debian", Object: &resource.Object{Spec: &i, Status: status, Outputs: facts}}
	}
	small, plain := flavor(nova.Flavor{RAM: 512, Disk: 2}), image(glance.Image{}, "active", nil)
	for want, spec := range map[string]any{
		"512 MiB of memory, and the image needs 513": &nova.Server{Flavor: small, Image: image(glance.Image{MinRAM: new(513)}, "active", nil)},
		"2 GiB of disk, and the image needs 5":       &nova.Server{Flavor: small, Image: image(glance.Image{MinDisk: new(5)}, "active", nil)},
		"2 GiB of disk, and the image needs 3":       &nova.Server{Flavor: small, Image: image(glance.Image{}, "active", map[string]any{"size": int64(2<<30 + 1)})},
		"image debian is deactivated":                &nova.Server{Flavor: small, Image: image(glance.Image{}, "deactivated", nil)},
		"flavor small is disabled":                   &nova.Server{Flavor: resource.Ref{Name: "small", Object: &resource.Object{Spec: &nova.Flavor{}, Status: "disabled"}}},
		"localDisks need 1 GiB":                      &nova.Server{Flavor: small, Image: plain, LocalDisks: []nova.LocalDisk{{Name: "tmp", Size: 1}}},
		"userData has 49150 bytes":                   &nova.Server{UserData: &resource.Payload{Text: resource.Hidden(strings.Repeat("x", 49150))}},
		"set size to 4 or more":                      &cinder.Volume{Size: 3, Image: image(glance.Image{}, "active", map[string]any{"virtualSize": int64(4 << 30)})},
		"image debian is queued":                     &cinder.Volume{Size: 3, Image: image(glance.Image{}, "queued", nil)},
		"without content.download":                   &glance.Image{},
	} {
		assert.ErrorContains(t, preflight(spec, nil), want)
	}
	assert.NoError(t, preflight(&nova.Server{Flavor: small, Image: image(glance.Image{MinRAM: new(512), MinDisk: new(2)}, "active", nil)}, nil))
	assert.NoError(t, preflight(&nova.Server{Flavor: resource.Ref{ID: "gone"}, Image: &resource.Ref{ID: "gone"}}, nil))
	assert.ErrorContains(t, preflight(&cinder.Volume{Size: 1}, &resource.Object{Spec: &cinder.Volume{Size: 2}}), "cannot shrink")
}

func TestAServerShowsItsAddressesAndHidesItsMarker(t *testing.T) {
	r := newComputeRig(t, simulator.Options{})
	port := r.port("web")
	spec := r.server("web", port)
	spec.Metadata = map[string]string{"role": "web"}
	made := r.make("Server", "web", spec)
	assert.Equal(t, made, r.named("Server", "web"), "a read and a listing agree")
	assert.Equal(t, spec.Metadata, made.Spec.(*nova.Server).Metadata)
	assert.Equal(t, computeMarker("Server", "web"), made.Marker)
	assert.Equal(t, port.Addresses, made.Addresses)
	assert.Equal(t, []string{"address " + port.Addresses[0].IP}, resource.Subjects(made.Links, resource.LinkOffers))
	assert.Equal(t, "openstack:///"+made.ID, made.Outputs["providerID"])
	assert.Empty(t, resource.Subjects(made.Links, resource.LinkDeletes))
}

func TestOnAnOlderNovaOnlyWhatNeedsANewerOneFails(t *testing.T) {
	r := newComputeRig(t, simulator.Options{NovaMicroversion: "2.38", Without: []string{simulator.Volume}})
	assert.Equal(t, resource.Ready, r.make("Server", "plain", r.server("plain", r.port("plain"))).State)
	for kind, l := range r.cloud.List(t.Context(), []string{"Server", "PortAttachment", "VolumeAttachment", "Flavor", "KeyPair", "ServerGroup"}) {
		require.NoError(t, l.Err, kind)
	}
	assert.True(t, r.listing("Volume").Unsupported)
	tagged := r.server("tagged", r.port("tagged"))
	tagged.Ports[0].Tag = "storage"
	_, err := r.try("Server", "tagged", tagged)
	assert.ErrorContains(t, err, "needs version 2.42")
}

func TestAListingThatMayLackAServerFails(t *testing.T) {
	r := newComputeRig(t, simulator.Options{})
	made := r.make("Server", "web", r.server("web", r.port("web")))
	kinds := []string{"Server", "PortAttachment", "VolumeAttachment"}
	listingsSay := func(body string, times int) {
		r.sim.SetHook(func(request *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
			if strings.HasSuffix(request.Path, "/servers/detail") && times > 0 {
				times--
				return &simulator.Reply{Status: http.StatusOK, Body: []byte(body)}
			}
			return forward()
		})
	}
	fails := func(why string) {
		for kind, l := range r.cloud.List(t.Context(), kinds) {
			require.ErrorContains(t, l.Err, why, kind)
			assert.False(t, l.Unsupported)
		}
	}
	r.sim.SetCellDown("web")
	fails("cells may be down")
	r.sim.SetCellDown()
	listingsSay(`{"servers": []}`, 9)
	fails("leaves out server " + made.ID)
	listingsSay(`{"servers": [{"id": "`+made.ID+`", "status": "UNKNOWN"}]}`, 9)
	fails("only a stub")

	listingsSay(`{"servers": []}`, 1)
	assert.NotNil(t, r.named("Server", "web"), "a server that was made between the two listings is no failure")
	r.sim.Patch("ports", r.port("stale").ID, map[string]any{"device_owner": "compute:nova", "device_id": uuid.NewString()})
	assert.Len(t, r.listing("PortAttachment").Objects, 1, "nor is a port whose server is gone")
}

func TestServersThatBuildArePolledWithOneRequest(t *testing.T) {
	r := newComputeRig(t, simulator.Options{BootTime: 1 << 50})
	var ids []string
	for _, name := range strings.Fields("a b c d e") {
		ids = append(ids, r.make("Server", name, r.server(name)).ID)
	}
	r.requests()
	found, err := r.cloud.Poll(t.Context(), "Server", ids)
	require.NoError(t, err)
	assert.Len(t, found, 5)
	assert.Len(t, r.requests(), 1)

	r.sim.SetHook(func(request *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if strings.HasSuffix(request.Path, "/servers/detail") {
			return &simulator.Reply{Status: http.StatusOK, Body: []byte(`{"servers": []}`)}
		}
		return forward()
	})
	found, err = r.cloud.Poll(t.Context(), "Server", append(ids, uuid.NewString()))
	require.NoError(t, err)
	assert.Len(t, found, 5, "a server is left out only when Nova says that it is gone")
}

func TestTheBootVolumeIsNoAttachmentAndListingsAreShared(t *testing.T) {
	r := newComputeRig(t, simulator.Options{})
	data := r.make("Volume", "data", &cinder.Volume{Size: 5, Image: r.ref("Image", "debian-12")})
	root := r.make("Volume", "root", &cinder.Volume{Size: 5, Image: r.ref("Image", "debian-12")})
	spec := r.server("db", r.port("db"))
	spec.Image, spec.BootVolume = nil, resource.ByID(root.ID)
	server := r.make("Server", "db", spec)
	attachment := &nova.VolumeAttachment{Server: *resource.ByID(server.ID), Volume: *resource.ByID(data.ID)}
	assert.Equal(t, r.make("VolumeAttachment", "", attachment), r.make("VolumeAttachment", "", attachment), "attaching again is no error")

	r.requests()
	listings := r.cloud.List(t.Context(), []string{"Server", "Port", "Volume", "PortAttachment", "VolumeAttachment"})
	assert.Len(t, r.requests(), 3)
	require.Len(t, listings["VolumeAttachment"].Objects, 1)
	assert.Equal(t, attachment, listings["VolumeAttachment"].Objects[0].Spec)
	assert.Equal(t, root.ID, listings["Server"].Objects[0].Spec.(*nova.Server).BootVolume.ID)
	assert.Equal(t, root.ID, r.get("Server", server.ID).Spec.(*nova.Server).BootVolume.ID)

	r.sim.SetHook(func(request *simulator.Request, forward func() *simulator.Reply) *simulator.Reply {
		if request.Service == simulator.Volume {
			return &simulator.Reply{Status: http.StatusServiceUnavailable}
		}
		return forward()
	})
	assert.Equal(t, root.ID, r.named("Server", "db").Spec.(*nova.Server).BootVolume.ID, "servers are known while Cinder is down")
}

func TestAServerTakesThePortsThatNovaMadeAndTheVolumesThatDieWithIt(t *testing.T) {
	r := newComputeRig(t, simulator.Options{})
	ours, spec := r.port("ours"), r.server("old")
	id := r.byHand(simulator.Compute, "POST", "/servers", "server", map[string]any{
		"name": "old", "flavorRef": spec.Flavor.ID, "imageRef": "",
		"networks": []any{map[string]any{"uuid": r.ref("Network", "net").ID}, map[string]any{"port": ours.ID}},
		"block_device_mapping_v2": []any{map[string]any{
			"boot_index": 0, "source_type": "image", "uuid": spec.Image.ID, "destination_type": "volume", "volume_size": 5, "delete_on_termination": true,
		}},
	})
	server, novas := r.get("Server", id), r.named("Port", "")
	assert.ElementsMatch(t, []string{r.listing("Volume").Objects[0].ID, novas.ID}, resource.Subjects(server.Links, resource.LinkDeletes))
	takes := map[string][]string{}
	for _, o := range r.listing("PortAttachment").Objects {
		takes[o.ID] = resource.Subjects(o.Links, resource.LinkDeletes)
	}
	assert.Equal(t, map[string][]string{id + "/" + novas.ID: {novas.ID}, id + "/" + ours.ID: nil}, takes)
}

func TestAVolumesMarkerCountsOnlyWhereItWasPut(t *testing.T) {
	r := newComputeRig(t, simulator.Options{})
	made := r.make("Volume", "data", &cinder.Volume{Size: 1})
	require.NotNil(t, made.Marker)
	require.NotEmpty(t, unfinished(made))
	_, err := r.cloud.Update(t.Context(), "Volume", resource.Write{Spec: made.Spec, Marker: made.Marker, Object: made})
	require.NoError(t, err)
	stamped := r.get("Volume", made.ID)
	assert.Empty(t, unfinished(stamped))
	assert.Equal(t, resource.ShortHash(made.ID), stamped.Marker.Stamp)

	for name, attrs := range map[string]map[string]any{
		"a copy of the metadata":   {"metadata": map[string]string{rest.MarkerKey: stamped.Marker.String()}},
		"a clone before the stamp": {"metadata": map[string]string{rest.MarkerKey: made.Marker.String()}, "source_volid": made.ID},
		"a server's metadata":      {"metadata": map[string]string{rest.MarkerKey: computeMarker("Server", "data").String()}},
	} {
		attrs["size"] = 1
		o := r.get("Volume", r.byHand(simulator.Volume, "POST", "/volumes", "volume", attrs))
		assert.Nil(t, o.Marker, name)
		assert.Empty(t, unfinished(o), name)
	}
}

func TestGlobalObjectsAreOwnedByOneProjectsAdminAlone(t *testing.T) {
	member := newComputeRig(t, simulator.Options{})
	admin := member.as("admin")
	for _, c := range []struct {
		kind, collection string
		spec             any
	}{{"Flavor", "flavors", &nova.Flavor{VCPUs: 1, RAM: 64}}, {"VolumeType", "volume_types", &cinder.VolumeType{}}} {
		made := admin.make(c.kind, "fast", c.spec)
		assert.NotNil(t, made.Marker, c.kind)
		assert.True(t, member.named(c.kind, "fast").Foreign, c.kind)
		admin.sim.Patch(c.collection, made.ID, map[string]any{"description": rest.Stamped(made.Marker, "another project").String()})
		assert.True(t, admin.named(c.kind, "fast").Foreign, c.kind)
	}
}

func TestAllServerGroupsAreListedWhenNovaCutsThePage(t *testing.T) {
	r := newComputeRig(t, simulator.Options{PageSize: 2})
	for i := range 5 {
		r.make("ServerGroup", fmt.Sprint(i), &nova.ServerGroup{Policy: "affinity"})
	}
	assert.Len(t, r.listing("ServerGroup").Objects, 5)
}

func TestAnImageIsActiveOnlyWithTheRightHash(t *testing.T) {
	r := newComputeRig(t, simulator.Options{})
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a disk") }))
	defer files.Close()
	upload := func(name, hashed string) (string, error) {
		spec := &glance.Image{Protected: new(true), Content: &glance.ImageContent{DiskFormat: "raw", ContainerFormat: "bare", Download: &glance.ImageDownload{
			URL: download.URL(files.URL + "/disk?token=hunter2"), Hash: &glance.ImageHash{Algorithm: "sha256", Value: fmt.Sprintf("%x", sha256.Sum256([]byte(hashed)))},
		}}}
		assert.NotContains(t, resource.Show(spec)+Catalog().Kind("Image").Summary(spec), "hunter2")
		made := r.make("Image", name, spec)
		require.NotEmpty(t, unfinished(made))
		_, err := r.cloud.Update(t.Context(), "Image", resource.Write{Spec: spec, Marker: made.Marker, Object: made})
		return made.ID, err
	}
	id, err := upload("wrong", "another disk")
	require.ErrorContains(t, err, "its sha256 hash is")
	assert.Equal(t, resource.Terminal, resource.ClassOf(err))
	assert.Nil(t, r.get("Image", id))

	id, err = upload("right", "a disk")
	require.NoError(t, err)
	right := r.get("Image", id)
	assert.Equal(t, "active", right.Status)
	assert.Empty(t, unfinished(right))

	_, snapshot := r.sim.Do("demo", simulator.Image, "POST", "/images", map[string]any{"name": "snapshot", rest.MarkerKey: right.Marker.String()})
	assert.Nil(t, r.get("Image", snapshot["id"].(string)).Marker, "a copy of the properties is nobody's")
	assert.True(t, r.named("Image", "debian-12").Foreign)
	assert.Nil(t, r.as("admin").named("Image", "right"), "an admin is not shown other projects' own images")
}

// preflight asks about a create or, given an object, an update.
func preflight(spec any, o *resource.Object) error {
	change := resource.Change[any]{New: o == nil, Object: o}
	if o != nil {
		change.Have = o.Spec
	}
	return Catalog().Kind(reflect.TypeOf(spec).Elem().Name()).Preflight(spec, change, nil)
}

func unfinished(o *resource.Object) string {
	return Catalog().Kind(o.Kind).Health(o.Spec, o).Unfinished
}
