package cinder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// Volume is the spec of a Cinder volume.
type Volume struct {
	Name             *string           `json:"name" api:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description      string            `json:"description" api:"description" spec:"always" max:"255" doc:"Free text."`
	Size             int               `json:"size" api:"size" spec:"required" min:"1" doc:"Its size in GiB. It grows in place, while attached too where the cloud can. It cannot shrink. A cloud may round it up."`
	VolumeType       *resource.Ref     `json:"volumeType" api:"volume_type" spec:"immutable" unless:"retype" ref:"VolumeType" doc:"Its class of storage."`
	Retype           string            `json:"retype" spec:"local" enum:"in-place,migrate" doc:"Lets a change of volumeType keep the volume. With in-place, the back end must take the new type without moving the data; with migrate, Cinder may copy the data to another."`
	Image            *resource.Ref     `json:"image" api:"imageRef" spec:"immutable,writeonly" ref:"Image,loose" doc:"An image to fill it with, which makes it bootable."`
	AvailabilityZone string            `json:"availabilityZone" api:"availability_zone" spec:"immutable" max:"255" usual:"nova" doc:"Cinder's zone to make it in."`
	Metadata         map[string]string `json:"metadata" spec:"additive" doc:"Free entries. Those that others add stay. The key osgitops holds the ownership marker."`
	Source
	// Boots ties a machine's root volume to its server, so that what replaces the server replaces the volume too.
	// It points to a struct of the server's fields, which only Nova's package knows.
	Boots any `json:"server" spec:"internal,immutable,writeonly" doc:"What the server that boots from it is made with."`

	// ServerZone is the zone of the server that it is made for. A new volume with no AvailabilityZone goes there if it can.
	// It is no field of the manifest, so it changes no digest and replaces no volume.
	ServerZone string
	// RoundedSize is the real size of an observed volume that Cinder made larger than asked. Size is then what was asked.
	RoundedSize int
	// MarkerInDescription says that an observed volume's description is still the one that it was restored with.
	MarkerInDescription bool
}

// VolumeKind defines Volume.
func VolumeKind() rest.Kind {
	return Volumes().Define(resource.Def[*Volume]{
		Doc:      "A block device. Its deletion waits while it is attached or has snapshots, and never removes those.",
		Loss:     resource.Loss{Reason: "replacing a volume erases its data", Data: true},
		Duration: 3 * time.Second,
		Outputs: func(v *Volume) resource.Values {
			return resource.Values{"size": v.realSize(), "zone": v.AvailabilityZone}
		},
		Preflight: (*Volume).preflight,
		Health:    (*Volume).health,
		Lock:      (*Volume).lock,
		Quota:     func(v *Volume) map[string]int { return map[string]int{"volumes": 1, "gigabytes": v.realSize()} },
		Summary:   (*Volume).summary,
		Export:    (*Volume).export,
	}, rest.Driver{Create: createVolume, Update: updateVolume, Choices: []rest.ChoiceList{rest.Zones(zoneList, client.Volume)}})
}

const zoneList = "volume zone"

// HasZone reports whether Cinder takes new volumes in a zone, or will not say.
func HasZone(view resource.View, zone string) bool { return view.CheckChoice(zoneList, zone) == nil }

// hiddenVolumeEntries are those of osgitops itself, and what Cinder shows among a volume's metadata although it keeps it elsewhere.
func hiddenVolumeEntries() []string {
	return []string{rest.MarkerKey, roundingKey, "readonly", "attached_mode"}
}

var _ resource.Normalizer = (*Volume)(nil)
var _ resource.Validator = (*Volume)(nil)

// Normalize implements resource.Normalizer. Cinder stores a description without its outer space.
func (v *Volume) Normalize() { v.Description = strings.TrimSpace(v.Description) }

// Validate implements resource.Validator.
func (v *Volume) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, v.Name)
	rest.ValidateEntries(errs, "metadata", v.Metadata, hiddenVolumeEntries()...)
	v.CheckOnlyOne(errs, v.Image)
}

func (v *Volume) preflight(change resource.Change[*Volume], view resource.View) error {
	switch {
	case !change.New && v.Size < change.Have.Size && !lacksStamp(change.Object): // see checkRounding for one that is unfinished
		return cannotShrink(change.Have.Size, v.Size)
	case !change.New:
		return nil
	case resource.SpecOf[glance.Image](v.Image) != nil && v.imageSize() > v.Size:
		return fmt.Errorf("%d GiB is too small for image %s; set size to %d or more", v.Size, v.Image, v.imageSize())
	}
	err := cmp.Or(glance.CheckActive(v.Image), v.checkSource(change.Object), v.checkZone())
	if err != nil || !change.Replaces() {
		return err
	}
	return cmp.Or(
		view.CheckChoice(zoneList, v.AvailabilityZone),
		CheckSnapshots(view, glance.MappedRoot(v.Image)),
		checkNoSnapshotIsDue(view, change.Object),
	)
}

// imageSize is the least size that takes the volume's image, which must be known.
func (v *Volume) imageSize() int {
	return max(glance.DiskSize(v.Image.Object), glance.MappedRoot(v.Image).Size)
}

// checkZone refuses a zone that the volume's type is not offered in.
func (v *Volume) checkZone() error {
	class := resource.SpecOf[VolumeType](v.VolumeType)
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

func (*Volume) health(have *resource.Object) resource.Health {
	if lacksStamp(have) || have.Spec.(*Volume).MarkerInDescription {
		return resource.Health{Unfinished: "tie the marker to the volume's ID"}
	}
	return resource.Health{}
}

// lacksStamp reports whether a volume's marker is still as its create left it, when the ID was not known.
func lacksStamp(o *resource.Object) bool { return o.Marker != nil && !rest.StampFits(o.Marker, o.ID) }

// usualVolumeType is what Cinder calls its type, unless a cloud chooses otherwise.
const usualVolumeType = "__DEFAULT__"

// export leaves out where the data came from. That is in the past, and a manifest that named it would tie the volume to it.
func (v *Volume) export(d resource.Drafts, o *resource.Object) error {
	v.Source = Source{}
	delete(v.Metadata, restoredFromKey)
	if len(v.Metadata) == 0 {
		v.Metadata = nil
	}
	if class := resource.ObservedOf[VolumeType](d, v.VolumeType); class != nil && *class.Name == usualVolumeType && o.Outputs["multiattach"] != true {
		v.VolumeType = nil
	}
	return nil
}

func (v *Volume) summary() string {
	if v.Image != nil {
		return fmt.Sprintf("%d GiB, from %s", v.Size, v.Image)
	}
	if field, source := v.Given(); source != nil && source.String() != source.ID { // a bare ID tells a reader nothing
		return fmt.Sprintf("%d GiB, from %s %s", v.Size, strings.TrimPrefix(strings.ToLower(field), "source"), source)
	}
	return fmt.Sprintf("%d GiB", v.Size)
}
