package nova

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeAttachment is the spec of a data volume's place in a server. A boot volume has none.
type VolumeAttachment struct {
	Server resource.Ref `json:"server" spec:"required,immutable" ref:"Server,parent,dies" doc:"The server."`
	Volume resource.Ref `json:"volume" spec:"required,immutable" ref:"Volume,parent" doc:"The volume."`
	Device string       `json:"device" spec:"local" doc:"The device name to ask for."`
}

// VolumeAttachmentKind defines VolumeAttachment. Nova says which attachments there are, and Cinder how far each has come.
func VolumeAttachmentKind() rest.Kind {
	return rest.Define(client.Compute, resource.Def[*VolumeAttachment]{
		Doc:       "An entry of a server's volumes.",
		Ownership: resource.Part, Internal: true, PartOf: "volumes",
		Duration: 3 * time.Second,
		Links:    (*VolumeAttachment).links,
		Lock:     func(a *VolumeAttachment) string { return a.Server.ID },
		Summary:  func(a *VolumeAttachment) string { return "volume " + a.Volume.String() },
	}, rest.Driver{List: listVolumeAttachments, Get: getVolumeAttachment, Poll: pollVolumeAttachments, Create: attachVolume, Delete: detachVolume})
}

func (a *VolumeAttachment) links(*resource.Index) []resource.Link {
	if isMultiattach(a.Volume) {
		return nil
	}
	return []resource.Link{resource.Holds("volume", a.Volume)}
}

func isMultiattach(volume resource.Ref) bool {
	return volume.Object != nil && volume.Object.Outputs["multiattach"] == true
}

func volumesByID(ctx context.Context, s *rest.Session) (map[string]rest.Attributes, error) {
	entries, err := cinder.Volumes().Entries(ctx, s, nil)
	return rest.ByID(entries), err
}

// attachedVolume is an entry of a server's list of volumes.
type attachedVolume struct {
	ID             string `json:"id"`
	DiesWithServer bool   `json:"delete_on_termination"`
}

func attachedVolumes(server rest.Attributes) []attachedVolume {
	return rest.Get[[]attachedVolume](server, "os-extended-volumes:volumes_attached")
}

// deviceOf returns the name under which Cinder shows the volume on the server, once it is connected.
func deviceOf(volume rest.Attributes, server string) (device string, connected bool) {
	for _, a := range rest.Get[[]rest.Attributes](volume, "attachments") {
		if a.Text("server_id") == server {
			return a.Text("device"), true
		}
	}
	return "", false
}

// driveLetters is a device's name without the prefix, which differs with the bus: "a" for /dev/vda, /dev/sda and /dev/xvda.
func driveLetters(device string) string {
	_, letters, _ := strings.Cut(strings.TrimPrefix(device, "/dev/"), "d")
	return letters
}

// bootVolumeOf returns the ID of the volume that a server boots from, if any. Nova tells only admins which that is,
// so it is the one with the first device name. Those are asked for only when there is a choice.
func bootVolumeOf(ctx context.Context, s *rest.Session, server rest.Attributes, volumes map[string]rest.Attributes) (string, error) {
	id, attached := server.Text("id"), attachedVolumes(server)
	switch {
	case imageOfServer(server) != "" || len(attached) == 0:
		return "", nil
	case len(attached) == 1:
		return attached[0].ID, nil
	}
	devices := map[string]string{}
	unsure := false
	for _, v := range attached {
		if volume := volumes[v.ID]; volume.Text("bootable") != "false" {
			devices[v.ID], _ = deviceOf(volume, id)
			unsure = unsure || devices[v.ID] == ""
		}
	}
	if len(devices) == 0 || len(devices) > 1 && unsure {
		entries, err := s.Entries(ctx, request(http.MethodGet, serverPath(id)+"/os-volume_attachments", nil), "volumeAttachments")
		if err != nil && !client.IsNotFound(err) {
			return "", err
		}
		for _, a := range entries {
			devices[a.Text("volumeId")] = a.Text("device")
		}
	}
	rank := func(v attachedVolume) string {
		device, candidate := devices[v.ID]
		if !candidate {
			return "~~"
		}
		return cmp.Or(driveLetters(device), "~")
	}
	return slices.MinFunc(attached, func(a, b attachedVolume) int { return cmp.Compare(rank(a), rank(b)) }).ID, nil
}

func volumeAttachmentObject(server, volume string) *resource.Object {
	return &resource.Object{
		ID: server + "/" + volume, State: resource.Busy, Status: "attaching",
		Spec: &VolumeAttachment{Server: resource.Ref{ID: server}, Volume: resource.Ref{ID: volume}},
	}
}

func observedVolumeAttachment(server rest.Attributes, id string, volume rest.Attributes) *resource.Object {
	o := volumeAttachmentObject(server.Text("id"), id)
	_, connected := deviceOf(volume, server.Text("id"))
	o.Status = volume.Text("status")
	switch {
	case volume == nil:
		o.State, o.Status = resource.Stalled, "Cinder does not show the volume"
	case o.Status == "attaching" || o.Status == "detaching":
	case connected:
		o.State = resource.Ready
	case strings.HasPrefix(o.Status, "error") || strings.HasPrefix(server.Text("status"), "SHELVED") || server.Text("status") == "ERROR":
		o.State = resource.Stalled
	}
	return o
}

func volumeAttachmentsOf(ctx context.Context, s *rest.Session, servers []rest.Attributes) (objects []*resource.Object, err error) {
	if !slices.ContainsFunc(servers, func(a rest.Attributes) bool { return len(attachedVolumes(a)) > 0 }) {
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

func listVolumeAttachments(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	servers, _, err := listServers(ctx, s)
	if err != nil {
		return nil, err
	}
	return volumeAttachmentsOf(ctx, s, servers)
}

func pollVolumeAttachments(ctx context.Context, s *rest.Session, ids []string) ([]*resource.Object, error) {
	servers, err := pollServers(ctx, s, rest.ParentIDs(ids))
	if err != nil {
		return nil, err
	}
	return volumeAttachmentsOf(ctx, s, servers)
}

func getVolumeAttachment(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	serverID, volumeID, _ := strings.Cut(id, "/")
	server, err := getServer(ctx, s, serverID)
	if err != nil || !slices.ContainsFunc(attachedVolumes(server), func(v attachedVolume) bool { return v.ID == volumeID }) {
		return nil, err
	}
	volume, err := cinder.Volumes().Entry(ctx, s, volumeID)
	if err != nil && !client.IsNotFound(err) {
		return nil, err
	}
	return observedVolumeAttachment(server, volumeID, volume), nil
}

func attachVolume(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	a := w.Spec.(*VolumeAttachment)
	attachment := map[string]any{"volumeId": a.Volume.ID}
	if a.Device != "" {
		attachment["device"] = a.Device
	}
	r := request(http.MethodPost, serverPath(a.Server.ID)+"/os-volume_attachments", map[string]any{"volumeAttachment": attachment})
	r.Prefer = multiattachVersion
	if isMultiattach(a.Volume) {
		r.Version = multiattachVersion
	}
	err := s.Do(ctx, r, nil)
	// The volume that this one takes over from may have the name, and is detached only once this one is attached.
	if a.Device != "" && client.Status(err) == http.StatusConflict && strings.Contains(err.Error(), "device path") {
		delete(attachment, "device")
		err = s.Do(ctx, r, nil)
	}
	return volumeAttachmentObject(a.Server.ID, a.Volume.ID), err
}

func detachVolume(ctx context.Context, s *rest.Session, o *resource.Object) error {
	server, volume, _ := strings.Cut(o.ID, "/")
	return s.Do(ctx, request(http.MethodDelete, serverPath(server)+"/os-volume_attachments/"+url.PathEscape(volume), nil), nil)
}
