package kinds

import (
	"fmt"
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// Volume is the spec of a Cinder volume.
type Volume struct {
	Name             *string           `json:"name" api:"name" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description      string            `json:"description" api:"description" spec:"always" max:"255" doc:"Free text."`
	Size             int               `json:"size" api:"size" spec:"required" min:"1" doc:"Its size in GiB. It grows in place, while attached too where the cloud can. It cannot shrink."`
	VolumeType       *resource.Ref     `json:"volumeType" api:"volume_type" spec:"immutable" ref:"VolumeType" doc:"Its class of storage."`
	Image            *resource.Ref     `json:"image" api:"imageRef" spec:"immutable,writeonly" ref:"Image,loose" doc:"An image to fill it with, which makes it bootable."`
	AvailabilityZone string            `json:"availabilityZone" api:"availability_zone" spec:"immutable" max:"255" doc:"Cinder's zone to make it in."`
	Metadata         map[string]string `json:"metadata" spec:"additive" doc:"Free entries. Those that others add stay. The key osgitops holds the ownership marker."`
	// Boots ties a machine's root volume to its server, so that what replaces the server replaces the volume too.
	Boots *BootInputs `json:"server" spec:"internal,immutable,writeonly" doc:"What the server that boots from it is made with."`
}

func volumeKind() kind {
	return kind{resource.Kind{
		Name: "Volume", Spec: reflect.TypeFor[Volume](), Service: string(cloud.Volume), Duration: 3 * time.Second,
		Data: true, Precious: "replacing a volume erases its data",
		Doc: "A block device. Its deletion waits while it is attached or has snapshots, and never removes those.",
	}, volumeDriver{}}
}

// hiddenVolumeEntries are the marker, and what Cinder shows among a volume's metadata although it keeps it elsewhere.
func hiddenVolumeEntries() []string { return []string{markerKey, "readonly", "attached_mode"} }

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
	return checkImageActive(v.Image)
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
