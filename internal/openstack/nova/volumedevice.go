package nova

import (
	"regexp"
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeDevice is an entry of a server's volumeDevices.
type VolumeDevice struct {
	Volume resource.Ref `json:"volume" spec:"required" ref:"Volume" doc:"One of the server's volumes, written as it is there."`
	Device string       `json:"device" spec:"required,fromgit" doc:"The name to ask for when it is attached, such as /dev/vdc. KVM ignores it, and a name that is taken gives way to another."`
}

var _ resource.Validator = (*VolumeDevice)(nil)

// Validate implements resource.Validator.
func (d *VolumeDevice) Validate(errs *resource.FieldErrors) { ValidateDevice(errs, d.Device) }

var devicePattern = regexp.MustCompile(`^/dev/[a-z]+[0-9]*$`)

// ValidateDevice refuses a field `device` that Nova would not take for a device's name.
func ValidateDevice(errs *resource.FieldErrors, device string) {
	if device != "" && !devicePattern.MatchString(device) {
		errs.Add("device", "device %q is not a device's name; write one such as /dev/vdc", device)
	}
}

func (s *Server) validateDevices(errs *resource.FieldErrors) {
	for i, d := range s.VolumeDevices {
		path := resource.EntryPath("volumeDevices", i)
		switch {
		case !slices.ContainsFunc(s.Volumes, d.isFor):
			errs.Add(path, "volume %s is not among the server's volumes; add it there, or remove its device", d.Volume)
		case slices.ContainsFunc(s.VolumeDevices[:i], func(other VolumeDevice) bool { return d.isFor(other.Volume) }):
			errs.Add(path, "volume %s has two devices; remove one", d.Volume)
		case slices.ContainsFunc(s.VolumeDevices[:i], func(other VolumeDevice) bool { return other.Device == d.Device }):
			errs.Add(path, "two volumes ask for the device %s; give one of them another", d.Device)
		}
	}
}

func (d VolumeDevice) isFor(volume resource.Ref) bool {
	return resource.Written(d.Volume) == resource.Written(volume)
}

// deviceFor returns the name to ask for when a volume is attached, or "".
func (s *Server) deviceFor(volume resource.Ref) string {
	for _, d := range s.VolumeDevices {
		if d.isFor(volume) {
			return d.Device
		}
	}
	return ""
}
