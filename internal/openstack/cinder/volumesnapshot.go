package cinder

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeSnapshot is the spec of a Cinder snapshot.
type VolumeSnapshot struct {
	Name        *string           `json:"name" api:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string            `json:"description" api:"description" spec:"always" max:"255" doc:"Free text."`
	Volume      resource.Ref      `json:"volume" api:"volume_id" spec:"required,fixed" ref:"Volume" doc:"The volume to take it of, attached or not. A machine's is named <machine>-<name>."`
	Metadata    map[string]string `json:"metadata" spec:"additive" doc:"Free entries. Those that others add stay. The key osgitops holds the ownership marker."`

	// Size is that of an observed snapshot, in GiB.
	Size int
}

// VolumeSnapshotKind defines VolumeSnapshot. It is always listed, since anyone's snapshot keeps a volume from being deleted.
func VolumeSnapshotKind() rest.Kind {
	return volumeSnapshots().Define(resource.Def[*VolumeSnapshot]{
		Doc: "A volume's data as it was at one moment. It is taken once, when its manifest arrives, and before the volume's server is replaced. " +
			"While it exists, its volume cannot be deleted or replaced.",
		Loss:     resource.Loss{Reason: "a snapshot that is taken again does not hold the data of the first", Data: true},
		Duration: 3 * time.Second,
		Links: func(s *VolumeSnapshot, _ *resource.Index) []resource.Link {
			return []resource.Link{resource.Offers(snapshotLink, s.Volume)}
		},
		Quota:   (*VolumeSnapshot).quota,
		Summary: (*VolumeSnapshot).summary,
		Prepare: []func(*resource.Estate){blockRecreation},
	}, rest.Driver{Update: updateVolumeSnapshot})
}

const snapshotLink = "volume snapshot"

// FollowsSnapshots puts what uses a volume after the volume's declared snapshots. One commit can then take a snapshot and upgrade a server.
func FollowsSnapshots(volume resource.Ref) resource.Link {
	return resource.Follows(snapshotLink, volume)
}

var _ resource.Normalizer = (*VolumeSnapshot)(nil)
var _ resource.Validator = (*VolumeSnapshot)(nil)

// Normalize implements resource.Normalizer. Cinder stores a description without its outer space.
func (s *VolumeSnapshot) Normalize() { s.Description = strings.TrimSpace(s.Description) }

// Validate implements resource.Validator.
func (s *VolumeSnapshot) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, s.Name)
	rest.ValidateEntries(errs, "metadata", s.Metadata, rest.MarkerKey)
}

// quota counts the gigabytes of a snapshot that is yet to be taken. Those of an old one are free only once it has gone.
func (s *VolumeSnapshot) quota() map[string]int {
	cost := map[string]int{"snapshots": 1}
	if volume := resource.SpecOf[Volume](&s.Volume); volume != nil {
		cost["gigabytes"] = volume.realSize()
	}
	return cost
}

func (s *VolumeSnapshot) summary() string {
	if s.Volume.String() == s.Volume.ID { // a bare ID tells a reader nothing
		return ""
	}
	return "of volume " + s.Volume.String()
}

// checkNoSnapshotIsDue refuses to replace a volume in the plan that first takes a snapshot of it. The snapshot would be of the new
// volume, and whoever approved the replacement would count on it to hold the old data.
func checkNoSnapshotIsDue(view resource.View, volume *resource.Object) error {
	for _, r := range view.Resources("VolumeSnapshot") {
		of, _ := view.Target("Volume", &r.Spec.(*VolumeSnapshot).Volume)
		if of == nil || of.ID != volume.ID {
			continue
		}
		taken, err := view.Target("VolumeSnapshot", new(r.Ref()))
		if err != nil {
			return err
		}
		if taken == nil {
			return fmt.Errorf("%s is to hold its data, and Cinder deletes no volume that has a snapshot; undo the change, or remove the snapshot", r.Key)
		}
	}
	return nil
}

// blockRecreation keeps a snapshot that has vanished from being taken again while a restored volume names it. The new snapshot would
// hold other data, and the volume would be replaced for it. This needs no record, so it also holds once the state is lost.
func blockRecreation(estate *resource.Estate) {
	for _, r := range estate.Resources {
		volume, isVolume := r.Spec.(*Volume)
		if !isVolume || volume.Snapshot == nil || volume.Snapshot.Key.IsZero() {
			continue
		}
		key := volume.Snapshot.Key
		if estate.Get(key).Existing == nil && outlivesSnapshot(estate.View(key.Cloud), r) {
			estate.Block(key, fmt.Sprintf("the snapshot that %s was made from is gone, and a new one would hold other data; "+
				"remove %s and the snapshot line that names it, which leaves the volume as it is", r.Key, key))
		}
	}
}

// outlivesSnapshot reports whether a volume came from a snapshot that is gone, and the one that it names has no object.
func outlivesSnapshot(view resource.View, volume *resource.Resource) bool {
	named, namedErr := view.Target("VolumeSnapshot", volume.Spec.(*Volume).Snapshot)
	made, madeErr := view.Target("Volume", new(volume.Ref()))
	if namedErr != nil || madeErr != nil || named != nil || made == nil || made.Spec.(*Volume).Snapshot == nil {
		return false
	}
	origin, err := view.Target("VolumeSnapshot", made.Spec.(*Volume).Snapshot)
	return err == nil && origin == nil
}

func volumeSnapshots() rest.Collection[VolumeSnapshot] {
	return rest.Collection[VolumeSnapshot]{
		Service: service(), Path: "snapshots", One: "snapshot", Async: true,
		States: map[resource.State][]string{
			resource.Ready:  {"available"},
			resource.Busy:   {"creating", "deleting", "backing-up", "restoring", "unmanaging"},
			resource.Failed: {"error", "error_deleting"},
		},
		Read: func(a rest.Attributes, spec *VolumeSnapshot, o *resource.Object) {
			metadata := rest.Get[rest.Attributes](a, "metadata")
			spec.Name = new(o.Name)
			spec.Size = rest.Get[int](a, "size")
			spec.Metadata = rest.TextEntries(metadata, rest.AnyKeyBut(rest.MarkerKey))
			o.Marker = rest.MarkerAmong(metadata, "VolumeSnapshot")
		},
		Write: func(w resource.Write, spec *VolumeSnapshot, body map[string]any) {
			if w.Object == nil {
				body["force"] = true // which allows an attached volume
				body["metadata"] = rest.DiffEntries(nil, spec.Metadata).Marked(w.Marker).Set
			}
		},
	}
}

func updateVolumeSnapshot(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	if _, err := volumeSnapshots().Update(ctx, s, w); err != nil {
		return nil, err
	}
	metadata := rest.DiffEntries(w.Object.Spec.(*VolumeSnapshot).Metadata, w.Spec.(*VolumeSnapshot).Metadata)
	if w.WritesMarker() {
		metadata = metadata.Marked(w.Marker)
	}
	return nil, metadata.Send(ctx, s, client.Volume, volumeSnapshots().At(w.Object.ID)+"/metadata", "metadata")
}

// CheckSnapshots returns why an image's volumes cannot be made. Sharing an image does not share the snapshots that it lists.
func CheckSnapshots(view resource.View, volumes ...glance.MappedVolume) error {
	for _, volume := range volumes {
		if volume.Snapshot == "" || view.Project().Admin { // an admin can use those of other projects, which are not listed
			continue
		}
		snapshots, err := view.All("VolumeSnapshot")
		if err != nil {
			return err
		}
		if rest.WithID(snapshots, volume.Snapshot) == nil {
			return fmt.Errorf("its image stands for volume snapshot %s, which this project does not have; choose another image", volume.Snapshot)
		}
	}
	return nil
}
