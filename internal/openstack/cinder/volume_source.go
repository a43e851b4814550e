package cinder

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Source holds the fields that fill a new volume with the data of another. They count only when the volume is made, so taking
// one out changes nothing, and what it named can then be deleted.
type Source struct {
	Snapshot     *resource.Ref `json:"snapshot" api:"snapshot_id" spec:"immutable,writeonly" ref:"VolumeSnapshot,loose" doc:"A snapshot of another volume to fill it from. Taking the field out later keeps the volume."`
	Backup       *resource.Ref `json:"backup" spec:"immutable,writeonly" ref:"VolumeBackup,loose" doc:"The name or ID of a backup to fill it from. Taking the field out later keeps the volume."`
	SourceVolume *resource.Ref `json:"sourceVolume" api:"source_volid" spec:"immutable,writeonly" ref:"Volume,loose" doc:"A volume to copy, attached or not. Taking the field out later keeps the volume."`
}

// restoredFromKey is the entry of metadata in which Cinder notes the backup that it has restored.
const restoredFromKey = "src_backup_id"

// Given returns the name of the first field that is set, and its value. It returns nil for a volume with no such source.
func (s Source) Given() (field string, ref *resource.Ref) {
	switch {
	case s.Snapshot != nil:
		return "snapshot", s.Snapshot
	case s.Backup != nil:
		return "backup", s.Backup
	}
	return "sourceVolume", s.SourceVolume
}

// CheckOnlyOne refuses a second source, where image is the volume's.
func (s Source) CheckOnlyOne(errs *resource.FieldErrors, image *resource.Ref) {
	given := 0
	for _, ref := range []*resource.Ref{image, s.Snapshot, s.Backup, s.SourceVolume} {
		if ref != nil {
			given++
		}
	}
	if field, _ := s.Given(); given > 1 {
		errs.Add(field, "a volume is filled from one source; keep only one of image, snapshot, backup and sourceVolume")
	}
}

// OwnSnapshot says why a volume cannot be filled from a snapshot of itself.
func OwnSnapshot(snapshot *resource.Ref) string {
	return fmt.Sprintf("snapshot %s is of this very volume, which Cinder keeps for as long as the snapshot exists, so the data must go to a second volume", snapshot)
}

// checkSource returns why a new volume cannot be filled from its source. old is the volume that it replaces, or nil.
func (v *Volume) checkSource(old *resource.Object) error {
	field, source := v.Given()
	if source == nil || source.Object == nil {
		return nil
	}
	snapshot, o := resource.SpecOf[VolumeSnapshot](source), source.Object
	switch {
	case old != nil && snapshot != nil && snapshot.Volume.ID == old.ID:
		return fmt.Errorf("%s; leave this one as it was, and name the snapshot in a new Volume, or in a new entry of the machine's volumes", OwnSnapshot(source))
	case v.Size < sizeOf(o):
		return fmt.Errorf("%d GiB is too small for %s %s; set size to %d or more", v.Size, field, source, sizeOf(o))
	case o.State == resource.Failed:
		return fmt.Errorf("%s %s cannot be used, since OpenStack has it as %s; choose another", field, source, o.Status)
	case o.State != resource.Ready && source.Key.IsZero(): // the planner itself waits for what has a manifest
		return resource.Errorf(resource.Waiting, "OpenStack has %s %s as %s", field, source, o.Status)
	}
	return nil
}

// MayBoot reports whether the source could make a new volume bootable. A backup does not show that.
func (s Source) MayBoot(view resource.View) bool {
	original := s.SourceVolume
	if snapshot := resource.SpecOf[VolumeSnapshot](s.Snapshot); snapshot != nil {
		original = &snapshot.Volume
	}
	if original == nil {
		return s.Backup != nil
	}
	volume, _ := view.Target("Volume", resource.ByID(original.ID))
	return volume == nil || volume.Outputs["bootable"] == true
}

// sizeOf returns the GiB that the data of a snapshot, a backup or a volume takes.
func sizeOf(source *resource.Object) int {
	switch spec := source.Spec.(type) {
	case *Volume:
		return spec.realSize()
	case *VolumeBackup:
		return spec.Size
	case *VolumeSnapshot:
		return cmp.Or(spec.Size, spec.quota()["gigabytes"])
	}
	return 0
}

// lock makes the restores of one backup take turns, as Cinder refuses a backup that it is restoring.
func (v *Volume) lock() string {
	if v.Backup == nil {
		return ""
	}
	return v.Backup.ID
}

// firstStamp is what ties the marker to a new volume until that has an ID. A copy's is not its source's ID, since the source's
// own marker has that stamp and may come along with the data.
func (v *Volume) firstStamp() string {
	switch {
	case v.Snapshot != nil:
		return v.Snapshot.ID
	case v.Backup != nil:
		return v.Backup.ID
	case v.SourceVolume != nil:
		return copyStamp(v.SourceVolume.ID)
	}
	return glance.MappedRoot(v.Image).Snapshot
}

func copyStamp(source string) string { return "copy of " + source }

// A restore replaces all of a volume's metadata with that in the backup. It replaces the name and the description too, but only if
// the name is empty or has this prefix. So a volume from a backup is made with a name that stays, and with its marker as its
// description. Its first update moves the marker to the metadata.
const overwrittenNamePrefix = "restore_backup_"

// writeRestore adds to a create's body what a volume from a backup needs.
func writeRestore(v *Volume, marker *resource.Marker, body map[string]any) {
	body["backup_id"] = v.Backup.ID
	body["description"] = marker.String()
	if name, _ := body["name"].(string); name == "" || strings.HasPrefix(name, overwrittenNamePrefix) {
		body["name"] = "being restored"
	}
}

// readRestore finds the marker that writeRestore put in the description. While the restore is under way, the metadata may
// name the backup that an earlier volume came from.
func readRestore(metadata rest.Attributes, spec *Volume, o *resource.Object) {
	text, marker := resource.Unmark(spec.Description)
	if marker == nil || marker.Key.Kind != "Volume" {
		return
	}
	backup := metadata.Text(restoredFromKey)
	if o.Marker == nil && backup != "" && o.State == resource.Ready && !rest.StampFits(marker, backup) {
		return // it came with the data of another volume
	}
	spec.Description = text
	spec.MarkerInDescription = true
	o.Marker = cmp.Or(o.Marker, marker)
}
