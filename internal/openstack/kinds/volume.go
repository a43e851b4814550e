package kinds

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// Volume is the spec of a Cinder volume.
type Volume struct {
	Name             *string           `json:"name" api:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description      string            `json:"description" api:"description" spec:"always" max:"255" doc:"Free text."`
	Size             int               `json:"size" api:"size" spec:"required" min:"1" doc:"Its size in GiB. It grows in place, while attached too where the cloud can. It cannot shrink."`
	VolumeType       *resource.Ref     `json:"volumeType" api:"volume_type" spec:"immutable" ref:"VolumeType" doc:"Its class of storage."`
	Image            *resource.Ref     `json:"image" api:"imageRef" spec:"immutable,writeonly" ref:"Image,loose" doc:"An image to fill it with, which makes it bootable."`
	AvailabilityZone string            `json:"availabilityZone" api:"availability_zone" spec:"immutable" among:"VolumeZone" max:"255" doc:"Cinder's zone to make it in."`
	Metadata         map[string]string `json:"metadata" spec:"additive" doc:"Free entries. Those that others add stay. The key osgitops holds the ownership marker."`
	// Boots ties a machine's root volume to its server, so that what replaces the server replaces the volume too.
	Boots *BootInputs `json:"server" spec:"internal,immutable,writeonly" doc:"What the server that boots from it is made with."`
}

func volumeKind() kind {
	return kind{resource.Kind{
		Name: "Volume", Spec: reflect.TypeFor[Volume](), Service: string(client.Volume), Duration: 3 * time.Second,
		Data: true, Precious: "replacing a volume erases its data",
		Doc: "A block device. Its deletion waits while it is attached or has snapshots, and never removes those.",
	}, volumeDriver{}}
}

// hiddenVolumeEntries are the marker, and what Cinder shows among a volume's metadata although it keeps it elsewhere.
func hiddenVolumeEntries() []string { return []string{markerKey, "readonly", "attached_mode"} }

// Normalize implements resource.Normalizer. Cinder stores a description without its outer space.
func (v *Volume) Normalize() { v.Description = strings.TrimSpace(v.Description) }

// Validate implements resource.Validator.
func (v *Volume) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, v.Name)
	validateEntries(errs, "metadata", v.Metadata, hiddenVolumeEntries()...)
}

// Check implements resource.Checker.
func (v *Volume) Check(have *resource.Object) error {
	if have != nil {
		if size := have.Spec.(*Volume).Size; v.Size < size {
			return fmt.Errorf("a volume cannot shrink from %d GiB to %d; set size to %d or more", size, v.Size, size)
		}
		return nil
	}
	if specBehind[Image](v.Image) != nil && diskForImage(v.Image.Object) > v.Size {
		return fmt.Errorf("%d GiB is too small for image %s; set size to %d or more", v.Size, v.Image, diskForImage(v.Image.Object))
	}
	return cmp.Or(checkImageActive(v.Image), v.checkZone())
}

// checkZone refuses a zone that the volume's type is not offered in.
func (v *Volume) checkZone() error {
	class := specBehind[VolumeType](v.VolumeType)
	if class == nil || v.AvailabilityZone == "" {
		return nil
	}
	offered := class.ExtraSpecs["RESKEY:availability_zones"]
	named := func(zone string) bool { return strings.TrimSpace(zone) == v.AvailabilityZone }
	if offered == "" || slices.ContainsFunc(strings.Split(offered, ","), named) {
		return nil
	}
	return fmt.Errorf("volume type %s is not offered in zone %q; choose among %q, or another type", v.VolumeType, v.AvailabilityZone, offered)
}

// Cost implements resource.Coster.
func (v *Volume) Cost() map[string]int { return map[string]int{"volumes": 1, "gigabytes": v.Size} }

// Summary implements resource.Summarizer.
func (v *Volume) Summary() string {
	if v.Image != nil {
		return fmt.Sprintf("%d GiB, from %s", v.Size, v.Image)
	}
	return fmt.Sprintf("%d GiB", v.Size)
}

type volumeDriver struct{}

// volumeTypeIDs is the microversion from which a volume shows its type's ID, and not only the name.
const volumeTypeIDs = "3.63"

func volumePath(id string) string { return "volumes/" + url.PathEscape(id) }

func listVolumes(ctx context.Context, s *session) ([]attributes, error) {
	return listIdentified(ctx, s, client.Request{Service: client.Volume, Path: "volumes/detail", Prefer: volumeTypeIDs}, "volumes")
}

func volumesByID(ctx context.Context, s *session) (map[string]attributes, error) {
	entries, err := listVolumes(ctx, s)
	return byID(entries), err
}

func getVolume(ctx context.Context, s *session, id string) (attributes, error) {
	return single(ctx, s, client.Request{Service: client.Volume, Method: http.MethodGet, Path: volumePath(id), Prefer: volumeTypeIDs}, "volume")
}

func volumeState(status string) resource.State {
	switch status {
	case "available", "in-use", "reserved": // a shelved server's volumes stay reserved
		return resource.Ready
	case "creating", "downloading", "attaching", "detaching", "extending", "retyping", "deleting", "backing-up", "restoring-backup", "uploading":
		return resource.Busy
	case "error", "error_deleting":
		return resource.Failed
	}
	return resource.Stalled
}

// volumeMarker returns the marker if it is this volume's own, and not one that came with the data of another.
func volumeMarker(a attributes) (m *resource.Marker, unstamped bool) {
	metadata := attribute[attributes](a, "metadata")
	m = markerAmong(metadata, "Volume")
	switch {
	case m == nil || stampFits(m, a.text("id")):
		return m, false
	case m.Stamp != "" || cmp.Or(a.text("source_volid"), a.text("snapshot_id"), a.text("backup_id"), metadata.text("src_backup_id")) != "":
		return nil, false
	}
	return m, true
}

// volumeFault is the newest message that Cinder left about a volume, to follow its status. The status can do without.
func volumeFault(ctx context.Context, s *session, id string) string {
	messages, _ := s.list(ctx, client.Request{Service: client.Volume, Path: "messages", Version: "3.3"}, "messages")
	for _, m := range messages {
		if m.text("resource_uuid") == id {
			return ": " + m.text("user_message")
		}
	}
	return ""
}

func (volumeDriver) object(ctx context.Context, s *session, a attributes) (*resource.Object, error) {
	spec := &Volume{}
	a.decode(spec)
	spec.Name, spec.VolumeType = new(a.text("name")), resource.ByID(a.text("volume_type_id"))
	image := attribute[attributes](a, "volume_image_metadata")
	spec.Image = resource.ByID(image.text("image_id"))
	spec.Metadata = textEntries(attribute[attributes](a, "metadata"), anyKeyBut(hiddenVolumeEntries()...))
	if name := a.text("volume_type"); name != "" && spec.VolumeType == nil {
		types, err := listVolumeTypes(ctx, s)
		if err != nil {
			return nil, err
		}
		spec.VolumeType = resource.ByID(name)
		if i := slices.IndexFunc(types, func(t attributes) bool { return t.text("name") == name }); i >= 0 {
			spec.VolumeType.ID = types[i].text("id")
		}
	}
	o := &resource.Object{
		ID: a.text("id"), Name: *spec.Name, Spec: spec, Created: a.time("created_at"), Foreign: isOthers(s, a.text("os-vol-tenant-attr:tenant_id")),
		State: volumeState(a.text("status")), Status: a.text("status"),
		Facts: map[string]any{
			"size": spec.Size, "zone": spec.AvailabilityZone, "bootable": a.text("bootable") == "true", "multiattach": attribute[bool](a, "multiattach"),
		},
	}
	if least, _ := strconv.Atoi(image.text("min_ram")); least > 0 {
		o.Facts["minRAM"] = least
	}
	if strings.HasPrefix(o.Status, "error") {
		o.Status += volumeFault(ctx, s, o.ID)
	}
	var unstamped bool
	if o.Marker, unstamped = volumeMarker(a); unstamped {
		o.Unfinished = "tie the marker to the volume's ID"
	}
	return o, nil
}

func (d volumeDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := listVolumes(ctx, s)
	objects := make([]*resource.Object, len(entries))
	for i := 0; err == nil && i < len(entries); i++ {
		objects[i], err = d.object(ctx, s, entries[i])
	}
	return objects, err
}

func (d volumeDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	a, err := getVolume(ctx, s, id)
	if err != nil {
		return nil, err
	}
	return d.object(ctx, s, a)
}

func (volumeDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	volume := body(w)
	volume["metadata"] = diffEntries(nil, w.Spec.(*Volume).Metadata).marked(stampedWith(w.Marker, "")).set
	a, err := single(ctx, s, cinderRequest(http.MethodPost, "volumes", map[string]any{"volume": volume}), "volume")
	return justCreated(a, w, err)
}

// update leaves the marker for a further call when the volume grows, so that it never tells of a size that is not there.
func (volumeDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	want, path := w.Spec.(*Volume), volumePath(w.Object.ID)
	if changes(w, "name", "description") {
		texts := body(w)
		delete(texts, "size")
		if err := s.Do(ctx, cinderRequest(http.MethodPut, path, map[string]any{"volume": texts}), nil); err != nil {
			return nil, err
		}
	}
	metadata := diffEntries(w.Object.Spec.(*Volume).Metadata, want.Metadata)
	if !changes(w, "size") && (w.Remarks() || w.Object.Unfinished != "") {
		metadata = metadata.marked(stampedWith(w.Marker, w.Object.ID))
	}
	if err := metadata.send(ctx, s, client.Volume, path+"/metadata", "metadata"); err != nil || !changes(w, "size") {
		return nil, err
	}
	extend := cinderRequest(http.MethodPost, path+"/action", map[string]any{"os-extend": map[string]int{"new_size": want.Size}})
	extend.Prefer = "3.42" // which lets an attached volume grow
	return nil, s.Do(ctx, extend, nil)
}

func (volumeDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, cinderRequest(http.MethodDelete, volumePath(o.ID), nil), nil)
}
