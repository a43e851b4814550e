package compose

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/nova"
	"github.com/osgitops/osgitops/internal/resource"
)

// Disk is what a machine says of one of its volumes.
type Disk struct {
	Size             int           `json:"size" spec:"required" min:"1" doc:"Its size in GiB. It can grow, and cannot shrink. A cloud may round it up."`
	VolumeType       *resource.Ref `json:"volumeType" ref:"VolumeType" doc:"Its class of storage. A change replaces the volume, unless retype is set."`
	Retype           string        `json:"retype" enum:"in-place,migrate" doc:"Lets a change of volumeType keep the volume. With in-place, the back end must take the new type without moving the data; with migrate, Cinder may copy the data to another."`
	AvailabilityZone string        `json:"availabilityZone" max:"255" doc:"Cinder's zone to make it in. Default: the machine's zone, if Cinder has one of that name."`

	VolumeName  *string           `json:"volumeName" max:"255" doc:"The name in OpenStack. Default: <machine>-<name>, or <machine>-root."`
	Description string            `json:"description" max:"255" doc:"Free text."`
	Metadata    map[string]string `json:"metadata" spec:"additive" doc:"Free entries. Those that others add stay."`
	Adoption
}

// MachineVolume is an entry of a machine's volumes: one of its own, which has a name and a size, or one that it only attaches.
type MachineVolume struct {
	Name string `json:"name" doc:"What follows the machine's name in the volume's. Give this and size, or volume."`
	Size int    `json:"size" min:"1" doc:"Its size in GiB. It can grow, and cannot shrink. A cloud may round it up."`
	Disk
	cinder.Source
	Attached *bool         `json:"attached" doc:"With false, the volume stays with its data and its snapshots, and is not attached. Default: true."`
	Device   string        `json:"device" spec:"fromgit" doc:"A device name to ask for when it is attached, such as /dev/vdc. KVM ignores it, and a name that is taken gives way to another."`
	Volume   *resource.Ref `json:"volume" ref:"Volume" doc:"A volume to attach that is not the machine's own: a Volume's name, or {existing: ...}. It stays when the entry or the machine goes."`
}

var _ = []resource.Validator{(*Disk)(nil), (*MachineVolume)(nil)}

// Validate implements resource.Validator.
func (d *Disk) Validate(errs *resource.FieldErrors) { d.checkID(errs) }

// Validate implements resource.Validator.
func (v *MachineVolume) Validate(errs *resource.FieldErrors) {
	switch {
	case v.Volume != nil:
		for _, f := range resource.FieldsOf(reflect.TypeFor[MachineVolume]()) {
			if f.Name != "volume" && f.Name != "device" && f.Stated(v) {
				errs.Add(f.Name, "this entry only attaches volume %s, so it takes no %s; remove that", v.Volume, f.Name)
			}
		}
	case v.Name == "":
		errs.Add("name", "name is required, unless the entry attaches a volume that exists, as in {volume: NAME}")
	case v.Size == 0:
		errs.Add("size", "size is required")
	}
	v.checkID(errs)
	v.CheckOnlyOne(errs, nil)
	nova.ValidateDevice(errs, v.Device)
}

func (d Disk) volume(serverZone string) *cinder.Volume {
	return &cinder.Volume{
		Name: resource.Clone(d.VolumeName), Description: d.Description, Metadata: maps.Clone(d.Metadata),
		Size: d.Size, VolumeType: resource.Clone(d.VolumeType), Retype: d.Retype, AvailabilityZone: d.AvailabilityZone, ServerZone: serverZone,
	}
}

// shape returns the volume's fields that are left alone when the disk is ignored. The optional ones count only if it states them,
// since the ignored fields are left out of the digest in the marker.
func (d Disk) shape() string {
	fields := "size volumeType retype availabilityZone"
	if d.VolumeName != nil {
		fields += " name"
	}
	if d.Description != "" {
		fields += " description"
	}
	if len(d.Metadata) > 0 {
		fields += " metadata"
	}
	return fields
}

// dataVolumes adds a machine's own volumes, and gives its server those that are attached.
func (x *expansion) dataVolumes(m *machine, server *nova.Server) {
	for i, entry := range m.spec.Volumes {
		ref := resource.Clone(entry.Volume)
		if ref == nil {
			spec := entry.volume(m.spec.AvailabilityZone)
			spec.Size = entry.Size
			spec.Source = resource.Clone(entry.Source)
			volume := m.Part("Volume", "-"+entry.Name, spec)
			entry.applyTo(volume)
			x.addPart(volume, fmt.Sprintf("%s.volumes[%d]", m.at, i), shapes{"volumes": all})
			ref = new(volume.Ref())
		}
		if entry.Attached != nil && !*entry.Attached {
			continue
		}
		server.Volumes = append(server.Volumes, *ref)
		if entry.Device != "" {
			server.VolumeDevices = append(server.VolumeDevices, nova.VolumeDevice{Volume: *ref, Device: entry.Device})
		}
	}
}

// checkRestores tells what to write for a restore, where the checks that follow would only find a cycle or a name that is not defined.
// References are not bound yet.
func (x *expansion) checkRestores() {
	for _, r := range x.resources {
		if r.Existing != nil || x.unknownNames {
			continue
		}
		switch spec := r.Spec.(type) {
		case *Machine, *MachineGroup, *Cluster:
			x.checkSnapshotNames(r)
		case *cinder.Volume:
			x.checkSnapshotNames(r)
			x.checkOwnSnapshot(r, spec)
		case *cinder.VolumeSnapshot:
			if key := named(r, "Volume", &spec.Volume); x.isMissing(key) {
				x.refuseRef(r, "volume", &spec.Volume, x.undefined(key)+". Cinder keeps a volume for as long as it has a snapshot, "+
					"so remove both from Git or neither; a machine keeps an entry of its volumes that has attached: false")
			}
		}
	}
}

func (x *expansion) checkSnapshotNames(r *resource.Resource) {
	for _, at := range resource.AllRefs(r.Spec) {
		if key := named(r, at.Field.Ref, at.Ref); key.Kind == "VolumeSnapshot" && x.isMissing(key) {
			x.refuseRef(r, at.Path, at.Ref, x.undefined(key)+". If the volume is already restored, remove this line; that keeps its data")
		}
	}
}

func (x *expansion) checkOwnSnapshot(r *resource.Resource, volume *cinder.Volume) {
	snapshot := specOf[cinder.VolumeSnapshot](x, named(r, "VolumeSnapshot", volume.Snapshot))
	switch {
	case snapshot == nil || named(r, "Volume", &snapshot.Volume) != r.Key:
	case len(r.Path) == 0:
		x.refuseRef(r, "snapshot", volume.Snapshot, fmt.Sprintf("%s; move this line to a new Volume, such as %s-restored, and give that to the server",
			cinder.OwnSnapshot(volume.Snapshot), r.Key.Name))
	default:
		x.refuseRef(r, "snapshot", volume.Snapshot, fmt.Sprintf("%s; write attached: false in place of this line, and add the entry {name: %s, size: %d, snapshot: %s}",
			cinder.OwnSnapshot(volume.Snapshot), x.unusedSuffix(r), volume.Size, volume.Snapshot))
	}
}

// unusedSuffix suggests a name for the entry that takes the place of a machine's volume.
func (x *expansion) unusedSuffix(volume *resource.Resource) string {
	machine := volume.Path[len(volume.Path)-1]
	suffix := "restored"
	for n := 2; slices.Contains(x.names[volume.Key.Scope()], machine.Name+"-"+suffix); n++ {
		suffix = fmt.Sprintf("restored-%d", n)
	}
	return suffix
}

// isMissing reports whether a reference gives a name that no manifest has.
func (x *expansion) isMissing(key resource.Key) bool { return key.Name != "" && x.byKey[key] == nil }

// refuseRef reports an error in a reference, and makes that a lookup so that binding it reports no second one.
func (x *expansion) refuseRef(r *resource.Resource, field string, ref *resource.Ref, message string) {
	x.failField(r, field, "%s", message)
	ref.Existing = &resource.Filter{NameOrID: ref.Name}
}
