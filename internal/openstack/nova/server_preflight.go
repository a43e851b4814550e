package nova

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/osgitops/osgitops/internal/openstack/cinder"
	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/neutron"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

func (s *Server) preflight(change resource.Change[*Server], view resource.View) error {
	switch {
	case !change.New && !change.Rebuild && s.Flavor.ID == change.Have.Flavor.ID:
		return nil
	case change.Object != nil && change.Object.Spec.(*Server).locked && !view.Project().Admin:
		return resource.Errorf(resource.Waiting, "it is locked; to let it be replaced, rebuilt or resized, run `openstack server unlock %s`", change.Object.ID)
	case !change.New && !change.Rebuild:
		return s.checkFlavor()
	case s.UserData != nil && len(s.UserData.Text) > MaxUserData:
		return fmt.Errorf("userData has %d bytes, and Nova takes %d; compress it, or have it fetch the rest", len(s.UserData.Text), MaxUserData)
	case change.Rebuild:
		return s.checkRebuild(change)
	}
	err := cmp.Or(glance.CheckActive(s.Image), s.checkBootable(view), s.checkFlavor(), s.checkHints())
	if err != nil || !change.Replaces() {
		return err
	}
	return cmp.Or(
		s.checkDiskless(change.Have, view.Project()),
		rest.CheckUsualLimit("metadata", len(s.Metadata), len(change.Have.Metadata), usualServerEntries),
		s.checkLocalDiskCount(),
		s.checkPortAddresses(),
		view.CheckChoice(zoneList, s.AvailabilityZone),
		cinder.CheckSnapshots(view, glance.MappedVolumes(s.Image)...),
		s.checkVolumeZones(change.Have, view),
	)
}

// hasLocalRoot reports whether the server boots from a disk on its host, which the flavor must have room for.
func (s *Server) hasLocalRoot() bool { return s.Image != nil && !glance.MappedRoot(s.Image).Root }

// checkVolumeZones refuses to move a server away from a volume, to a zone that has storage of its own. Such clouds often attach
// volumes within a zone only, and no API tells. A manifest that states the volume's zone is taken at its word.
func (s *Server) checkVolumeZones(was *Server, view resource.View) error {
	if s.AvailabilityZone == "" || s.AvailabilityZone == was.AvailabilityZone {
		return nil
	}
	for _, r := range view.Resources("Volume") {
		if r.Disposable || r.Spec.(*cinder.Volume).AvailabilityZone != "" || !s.keepsVolume(r.Key) {
			continue
		}
		volume, err := view.Target("Volume", new(r.Ref()))
		if err != nil {
			return err
		}
		if volume == nil || volume.Spec.(*cinder.Volume).AvailabilityZone != was.AvailabilityZone || !cinder.HasZone(view, s.AvailabilityZone) {
			continue
		}
		return fmt.Errorf("volume %s stays in zone %q, and the cloud may refuse to attach it in %q; keep the server's zone or, "+
			"if this cloud attaches volumes across zones, give the volume availabilityZone: %[2]s", r.Key.Name, was.AvailabilityZone, s.AvailabilityZone)
	}
	return nil
}

// keepsVolume reports whether a new server is given a manifest's volume, unless as a boot volume that is made anew too.
func (s *Server) keepsVolume(key resource.Key) bool {
	if s.BootVolume != nil && s.BootVolume.Key == key {
		return s.BootVolume.ID != ""
	}
	return slices.ContainsFunc(s.Volumes, func(ref resource.Ref) bool { return ref.Key == key })
}

// checkHints holds the hints that Nova knows to its rules, also where they are given among additionalProperties.
func (s *Server) checkHints() error {
	hints := s.hints()
	for _, rule := range []struct{ name, pattern, want string }{
		{"target_cell", `^\S(.{0,253}\S)?$`, "a name of up to 255 characters, with no outer space"},
		{"different_host", `^(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`, "a server's ID"},
		{"cidr", `^/[0-9a-f.:]+$`, "a prefix length such as /24"},
	} {
		value, given := hints[rule.name].(string)
		if given && !regexp.MustCompile(rule.pattern).MatchString(value) {
			return fmt.Errorf("schedulerHints: Nova refuses %q as %s; give %s", value, rule.name, rule.want)
		}
	}
	near, given := hints["build_near_host_ip"].(string)
	if given && !rest.IP(near).IsValid() {
		return fmt.Errorf("schedulerHints: Nova refuses %q as build_near_host_ip; give an IP address", near)
	}
	return nil
}

// The defaults of Nova's quota metadata_items, less one for the marker, and of its max_local_block_devices.
const (
	usualServerEntries = 127
	usualLocalDisks    = 3
)

// checkLocalDiskCount counts as Nova does: the image and the flavor's swap each take a local disk too.
func (s *Server) checkLocalDiskCount() error {
	room := usualLocalDisks
	if s.hasLocalRoot() {
		room--
	}
	flavor := resource.SpecOf[Flavor](&s.Flavor)
	if flavor != nil && flavor.Swap > 0 {
		room--
	}
	if len(s.LocalDisks) > room {
		return fmt.Errorf("localDisks has %d entries, and most clouds take %d for this server; remove some, or make the server under a new name", len(s.LocalDisks), room)
	}
	return nil
}

func (s *Server) checkPortAddresses() error {
	for _, entry := range s.Ports {
		if neutron.LacksAddress(&entry.Port) {
			return fmt.Errorf("port %s has no address, and Nova starts no server on such a port; give it one", entry.Port)
		}
	}
	return nil
}

// checkDiskless follows Nova's default policy, which lets only admins boot a flavor with no disk from an image.
func (s *Server) checkDiskless(was *Server, project resource.Project) error {
	diskless := func(s *Server) bool {
		flavor := resource.SpecOf[Flavor](&s.Flavor)
		return s.hasLocalRoot() && flavor != nil && flavor.Disk == 0
	}
	if !project.Admin && diskless(s) && !diskless(was) {
		return fmt.Errorf("flavor %s has no disk to put the image on; boot from a volume, or choose another flavor", s.Flavor)
	}
	return nil
}

func (s *Server) checkBootable(view resource.View) error {
	volume := resource.SpecOf[cinder.Volume](s.BootVolume)
	if volume == nil || volume.Image != nil {
		return nil
	}
	if s.BootVolume.ID == "" && volume.MayBoot(view) {
		return nil
	}
	// While Cinder fills a volume, it does not show yet what with.
	if o := s.BootVolume.Object; o.Outputs["bootable"] == true || o.ID != "" && o.State == resource.Busy {
		return nil
	}
	return fmt.Errorf("volume %s is not bootable; make it from an image", s.BootVolume)
}

// leastRAM is the memory, in MiB, that the image asks for. A volume remembers that of the image that it was made from.
func (s *Server) leastRAM() (mebibytes int, source string) {
	image := s.Image
	if volume := resource.SpecOf[cinder.Volume](s.BootVolume); volume != nil {
		if least, known := s.BootVolume.Object.Outputs["minRAM"].(int); known {
			return least, "the image in volume " + s.BootVolume.String()
		}
		image = volume.Image
	}
	if spec := resource.SpecOf[glance.Image](image); spec != nil && spec.MinRAM != nil {
		return *spec.MinRAM, "image " + image.String()
	}
	return 0, ""
}

func (s *Server) checkFlavor() error {
	if s.Flavor.Object != nil && s.Flavor.Object.Status == flavorDisabled {
		return fmt.Errorf("flavor %s is disabled; choose another", s.Flavor)
	}
	return s.checkFit()
}

// checkFit holds the flavor against the disks and the image.
func (s *Server) checkFit() error {
	flavor := resource.SpecOf[Flavor](&s.Flavor)
	if flavor == nil {
		return nil
	}
	local := 0
	for _, disk := range s.LocalDisks {
		local += disk.Size
	}
	if local > flavor.Ephemeral {
		return fmt.Errorf("localDisks need %d GiB, and flavor %s has %d GiB of ephemeral space; choose a larger flavor", local, s.Flavor, flavor.Ephemeral)
	}
	if need, source := s.leastRAM(); need > flavor.RAM {
		return fmt.Errorf("flavor %s is too small for %s: it has %d MiB of memory, and the image needs %d", s.Flavor, source, flavor.RAM, need)
	}
	if resource.SpecOf[glance.Image](s.Image) == nil || !s.hasLocalRoot() {
		return nil
	}
	// A flavor with no disk takes the image's size.
	if need := glance.DiskSize(s.Image.Object); flavor.Disk > 0 && need > flavor.Disk {
		return fmt.Errorf("flavor %s is too small for image %s: it has %d GiB of disk, and the image needs %d", s.Flavor, s.Image, flavor.Disk, need)
	}
	return nil
}
