package cinder

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Volumes is the collection of volumes, from which Nova's kinds read too.
func Volumes() rest.Collection[Volume] {
	return rest.Collection[Volume]{
		Service: service(), Path: "volumes", One: "volume", Detail: true, Async: true,
		Prefer: "3.63", // from which a volume shows its type's ID, and not only the name
		States: map[resource.State][]string{
			resource.Ready:  {"available", "in-use", "reserved"}, // a shelved server's volumes stay reserved
			resource.Busy:   {"creating", "downloading", "attaching", "detaching", "extending", "retyping", "deleting", "backing-up", "restoring-backup", "uploading"},
			resource.Failed: {"error", "error_deleting"},
		},
		Read: readVolume, ReadMore: readTypeAndFault,
		Write: func(w resource.Write, v *Volume, body map[string]any) {
			marker := rest.Stamped(w.Marker, v.firstStamp()) // see volumeMarker
			if v.Backup != nil {
				writeRestore(v, marker, body)
			} else {
				body["metadata"] = rest.DiffEntries(nil, v.Metadata).Marked(marker).Set
			}
		},
	}
}

func readVolume(a rest.Attributes, spec *Volume, o *resource.Object) {
	image := rest.Get[rest.Attributes](a, "volume_image_metadata")
	spec.Name = new(o.Name)
	spec.VolumeType = resource.ByID(a.Text("volume_type_id"))
	spec.Image = resource.ByID(image.Text("image_id"))
	spec.Metadata = rest.TextEntries(rest.Get[rest.Attributes](a, "metadata"), rest.AnyKeyBut(hiddenVolumeEntries()...))
	o.Marker = volumeMarker(a)
	readRestore(rest.Get[rest.Attributes](a, "metadata"), spec, o)
	readRounding(rest.Get[rest.Attributes](a, "metadata"), spec)
	o.Outputs = resource.Values{"bootable": a.Text("bootable") == "true", "multiattach": rest.Get[bool](a, "multiattach")}
	if least, _ := strconv.Atoi(image.Text("min_ram")); least > 0 {
		o.Outputs["minRAM"] = least
	}
}

// volumeMarker returns the marker if it is this volume's own, and not one that came with the data of another.
// Until a new volume's ID is known, its marker has no stamp, or one for what it is made from.
func volumeMarker(a rest.Attributes) *resource.Marker {
	metadata := rest.Get[rest.Attributes](a, "metadata")
	m := rest.MarkerAmong(metadata, "Volume")
	if m == nil || rest.StampFits(m, a.Text("id")) {
		return m
	}
	if snapshot := a.Text("snapshot_id"); snapshot != "" && rest.StampFits(m, snapshot) {
		return m
	}
	if original := a.Text("source_volid"); original != "" && rest.StampFits(m, copyStamp(original)) {
		return m
	}
	source := cmp.Or(a.Text("source_volid"), a.Text("snapshot_id"), a.Text("backup_id"), metadata.Text(restoredFromKey))
	if m.Stamp != "" || source != "" {
		return nil
	}
	return m
}

// readTypeAndFault finds the type's ID on a cloud that shows only its name, and why a volume has failed.
func readTypeAndFault(ctx context.Context, s *rest.Session, a rest.Attributes, o *resource.Object) error {
	if strings.HasPrefix(o.Status, "error") {
		o.Status += volumeFault(ctx, s, o.ID)
	}
	spec, name := o.Spec.(*Volume), a.Text("volume_type")
	if name == "" || spec.VolumeType != nil {
		return nil
	}
	types, err := volumeTypes().Entries(ctx, s, nil)
	spec.VolumeType = resource.ByID(name)
	if i := slices.IndexFunc(types, func(t rest.Attributes) bool { return t.Text("name") == name }); i >= 0 {
		spec.VolumeType.ID = types[i].Text("id")
	}
	return err
}

// volumeFault is the newest message that Cinder left about a volume, to follow its status. The status can do without.
func volumeFault(ctx context.Context, s *rest.Session, id string) string {
	messages, _ := s.Entries(ctx, client.Request{Service: client.Volume, Path: "messages", Version: "3.3"}, "messages")
	for _, m := range messages {
		if m.Text("resource_uuid") == id {
			return ": " + m.Text("user_message")
		}
	}
	return ""
}

// createVolume puts a volume in its server's zone if it can, as Nova may be set to attach volumes from no other.
func createVolume(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	zone, err := zoneBesideServer(ctx, s, w.Spec.(*Volume))
	if err != nil {
		return nil, err
	}
	body := Volumes().Body(s, w)
	if zone != "" {
		body["availability_zone"] = zone
	}
	r := Volumes().Request(http.MethodPost, Volumes().Path, body)
	r.Prefer = "3.46" // before that, a snapshot of a volume-backed server gives an empty volume
	if body["backup_id"] != nil {
		r.Version = "3.47"
	}
	reply, err := s.One(ctx, r, Volumes().One)
	// The volume's type or its snapshot may rule that zone out.
	if zone != "" && client.Status(err) == http.StatusBadRequest && strings.Contains(strings.ToLower(err.Error()), "availability zone") {
		delete(body, "availability_zone")
		reply, err = s.One(ctx, r, Volumes().One)
	}
	return rest.JustCreated(reply, w, err)
}

// zoneBesideServer returns the server's zone, unless the volume has its own or Cinder is known to lack that one.
func zoneBesideServer(ctx context.Context, s *rest.Session, v *Volume) (string, error) {
	if v.AvailabilityZone != "" || v.ServerZone == "" {
		return "", nil
	}
	zones := rest.Zones(zoneList, client.Volume).Read(ctx, s)
	if _, listed := zones.Open[v.ServerZone]; listed || zones.Hidden {
		return v.ServerZone, nil
	}
	return "", zones.Err
}

// updateVolume starts at most one action, and then leaves the marker for a further call, so that it never tells of what is not there.
func updateVolume(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	want, have, path := w.Spec.(*Volume), w.Object.Spec.(*Volume), Volumes().At(w.Object.ID)
	if err := checkRounding(w); err != nil {
		return nil, err
	}
	if w.Changes("name", "description") && !have.MarkerInDescription {
		if err := relabelVolume(ctx, s, w); err != nil {
			return nil, err
		}
	}
	metadata, action := rest.DiffEntries(have.Metadata, want.Metadata), nextVolumeAction(w)
	if action == nil {
		metadata = withRounding(metadata, w)
	}
	if action == nil && (w.WritesMarker() || lacksStamp(w.Object)) {
		metadata = metadata.Marked(rest.Stamped(w.Marker, w.Object.ID))
	}
	err := metadata.Send(ctx, s, client.Volume, path+"/metadata", "metadata")
	switch {
	case err != nil:
		return nil, err
	case action != nil:
		r := client.Request{Service: client.Volume, Method: http.MethodPost, Path: path + "/action", Body: action}
		r.Prefer = "3.42" // which lets an attached volume grow
		return nil, s.Do(ctx, r, nil)
	case have.MarkerInDescription: // the metadata has it by now
		return nil, relabelVolume(ctx, s, w)
	}
	return nil, nil
}

func relabelVolume(ctx context.Context, s *rest.Session, w resource.Write) error {
	want, texts := w.Spec.(*Volume), map[string]any{}
	if w.Changes("name") {
		texts["name"] = want.Name
	}
	if w.Changes("description") || w.Object.Spec.(*Volume).MarkerInDescription {
		texts["description"] = want.Description
	}
	_, err := Volumes().Put(ctx, s, w.Object.ID, texts)
	return err
}

func nextVolumeAction(w resource.Write) map[string]any {
	want, have := w.Spec.(*Volume), w.Object.Spec.(*Volume)
	switch {
	case w.Changes("volumeType"):
		policy := map[string]string{"in-place": "never", "migrate": "on-demand"}[want.Retype]
		return map[string]any{"os-retype": map[string]string{"new_type": want.VolumeType.ID, "migration_policy": policy}}
	case w.Changes("size") && want.Size > have.realSize():
		return map[string]any{"os-extend": map[string]int{"new_size": want.Size}}
	}
	return nil
}
