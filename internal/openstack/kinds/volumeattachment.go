package kinds

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeAttachment is the spec of a data volume's place in a server. A boot volume has none.
type VolumeAttachment struct {
	Server resource.Ref `json:"server" spec:"required,immutable" ref:"Server,parent,dies" doc:"The server."`
	Volume resource.Ref `json:"volume" spec:"required,immutable" ref:"Volume,parent" doc:"The volume."`
}

func volumeAttachmentKind() kind {
	return kind{resource.Kind{
		Name: "VolumeAttachment", Spec: reflect.TypeFor[VolumeAttachment](), Service: string(client.Compute), Duration: 3 * time.Second,
		Ownership: resource.Part, Internal: true, PartOf: "volumes",
		Doc: "An entry of a server's volumes.",
	}, volumeAttachmentDriver{}}
}

// Lock implements resource.Locker.
func (a *VolumeAttachment) Lock() string { return a.Server.ID }

// Claims implements resource.Claimer.
func (a *VolumeAttachment) Claims() []string { return volumeClaim(a.Volume) }

// Summary implements resource.Summarizer.
func (a *VolumeAttachment) Summary() string { return "volume " + a.Volume.String() }

func volumeClaim(volume resource.Ref) []string {
	if isMultiattach(volume) {
		return nil
	}
	return claimOn("volume", volume.ID)
}

func isMultiattach(volume resource.Ref) bool {
	return volume.Object != nil && volume.Object.Facts["multiattach"] == true
}

// volumeAttachmentDriver reads from Nova which attachments there are, and from Cinder how far each has come.
type volumeAttachmentDriver struct{ neverUpdated }

// attachedVolume is an entry of a server's list of volumes.
type attachedVolume struct {
	ID             string `json:"id"`
	DiesWithServer bool   `json:"delete_on_termination"`
}

func attachedVolumes(server attributes) []attachedVolume {
	return attribute[[]attachedVolume](server, "os-extended-volumes:volumes_attached")
}

// deviceOf returns the name under which Cinder shows the volume on the server, once it is connected.
func deviceOf(volume attributes, server string) (device string, connected bool) {
	for _, a := range attribute[[]attributes](volume, "attachments") {
		if a.text("server_id") == server {
			return a.text("device"), true
		}
	}
	return "", false
}

// bootVolumeOf returns the ID of the volume that a server boots from, if any. Nova tells only admins which that is,
// so it is the one with the first device name. Those are asked for only when there is a choice.
func bootVolumeOf(ctx context.Context, s *session, server attributes, volumes map[string]attributes) (string, error) {
	id, attached := server.text("id"), attachedVolumes(server)
	switch {
	case imageOfServer(server) != "" || len(attached) == 0:
		return "", nil
	case len(attached) == 1:
		return attached[0].ID, nil
	}
	devices := map[string]string{}
	unsure := false
	for _, v := range attached {
		if volume := volumes[v.ID]; volume.text("bootable") != "false" {
			devices[v.ID], _ = deviceOf(volume, id)
			unsure = unsure || devices[v.ID] == ""
		}
	}
	if len(devices) == 0 || len(devices) > 1 && unsure {
		entries, err := s.list(ctx, novaRequest(http.MethodGet, serverPath(id)+"/os-volume_attachments", nil), "volumeAttachments")
		if err != nil && !client.IsNotFound(err) {
			return "", err
		}
		for _, a := range entries {
			devices[a.text("volumeId")] = a.text("device")
		}
	}
	rank := func(v attachedVolume) string {
		device, candidate := devices[v.ID]
		if !candidate {
			return "~~"
		}
		// The prefix differs with the bus: vda, sda, xvda.
		_, letters, _ := strings.Cut(strings.TrimPrefix(device, "/dev/"), "d")
		return cmp.Or(letters, "~")
	}
	return slices.MinFunc(attached, func(a, b attachedVolume) int { return cmp.Compare(rank(a), rank(b)) }).ID, nil
}

func volumeAttachmentObject(server, volume string) *resource.Object {
	return &resource.Object{
		ID: server + "/" + volume, State: resource.Busy, Status: "attaching",
		Spec: &VolumeAttachment{Server: resource.Ref{ID: server}, Volume: resource.Ref{ID: volume}},
	}
}

func observedVolumeAttachment(server attributes, id string, volume attributes) *resource.Object {
	o := volumeAttachmentObject(server.text("id"), id)
	_, connected := deviceOf(volume, server.text("id"))
	switch o.Status = volume.text("status"); {
	case volume == nil:
		o.State, o.Status = resource.Stalled, "Cinder does not show the volume"
	case o.Status == "attaching" || o.Status == "detaching":
	case connected:
		o.State = resource.Ready
	case strings.HasPrefix(o.Status, "error") || strings.HasPrefix(server.text("status"), "SHELVED") || server.text("status") == "ERROR":
		o.State = resource.Stalled
	}
	return o
}

func (volumeAttachmentDriver) objects(ctx context.Context, s *session, servers []attributes) (objects []*resource.Object, err error) {
	if !slices.ContainsFunc(servers, func(a attributes) bool { return len(attachedVolumes(a)) > 0 }) {
		return nil, nil
	}
	volumes, err := volumesByID(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, server := range servers {
		boot, err := bootVolumeOf(ctx, s, server, volumes)
		if err != nil {
			return nil, err
		}
		for _, v := range attachedVolumes(server) {
			if v.ID != boot {
				objects = append(objects, observedVolumeAttachment(server, v.ID, volumes[v.ID]))
			}
		}
	}
	return objects, nil
}

func (d volumeAttachmentDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	servers, _, err := listServers(ctx, s)
	if err != nil {
		return nil, err
	}
	return d.objects(ctx, s, servers)
}

func (d volumeAttachmentDriver) poll(ctx context.Context, s *session, ids []string) ([]*resource.Object, error) {
	servers, err := pollServers(ctx, s, serversOfAttachments(ids))
	if err != nil {
		return nil, err
	}
	return d.objects(ctx, s, servers)
}

// serversOfAttachments returns the servers in IDs of the form server/device, each once.
func serversOfAttachments(ids []string) []string {
	servers := make([]string, len(ids))
	for i, id := range ids {
		servers[i], _, _ = strings.Cut(id, "/")
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}

func (volumeAttachmentDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	serverID, volumeID, _ := strings.Cut(id, "/")
	server, err := getServer(ctx, s, serverID)
	if err != nil || !slices.ContainsFunc(attachedVolumes(server), func(v attachedVolume) bool { return v.ID == volumeID }) {
		return nil, err
	}
	volume, err := getVolume(ctx, s, volumeID)
	if err != nil && !client.IsNotFound(err) {
		return nil, err
	}
	return observedVolumeAttachment(server, volumeID, volume), nil
}

func (d volumeAttachmentDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*VolumeAttachment)
	attachment := map[string]any{"volumeAttachment": map[string]any{"volumeId": a.Volume.ID}}
	r := novaRequest(http.MethodPost, serverPath(a.Server.ID)+"/os-volume_attachments", attachment)
	if isMultiattach(a.Volume) {
		r.Version = multiattachVersion
	}
	return attach(ctx, s, d, r, volumeAttachmentObject(a.Server.ID, a.Volume.ID))
}

func (volumeAttachmentDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	server, volume, _ := strings.Cut(o.ID, "/")
	return s.Do(ctx, novaRequest(http.MethodDelete, serverPath(server)+"/os-volume_attachments/"+url.PathEscape(volume), nil), nil)
}
