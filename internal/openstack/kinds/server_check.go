package kinds

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/osgitops/osgitops/internal/resource"
)

// Check implements resource.Checker.
func (s *Server) Check(have *resource.Object) error {
	if have != nil && s.Flavor.ID == have.Spec.(*Server).Flavor.ID {
		return nil
	} else if have != nil {
		return s.checkFlavor()
	}
	if s.UserData != nil && len(s.UserData.Text) > maxUserData {
		return fmt.Errorf("userData has %d bytes, and Nova takes %d; compress it, or have it fetch the rest", len(s.UserData.Text), maxUserData)
	}
	return cmp.Or(checkImageActive(s.Image), s.checkBootable(), s.checkFlavor(), s.checkHints())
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
	if given && !ipOf(near).IsValid() {
		return fmt.Errorf("schedulerHints: Nova refuses %q as build_near_host_ip; give an IP address", near)
	}
	return nil
}

// The defaults of Nova's quota metadata_items, less one for the marker, and of its max_local_block_devices.
const (
	usualServerEntries = 127
	usualLocalDisks    = 3
)

// CheckSuccession implements resource.Successor.
func (s *Server) CheckSuccession(old any, project resource.Project) error {
	was := old.(*Server)
	return cmp.Or(
		s.checkDiskless(was, project),
		checkUsualLimit("metadata", len(s.Metadata), len(was.Metadata), usualServerEntries),
		s.checkLocalDiskCount(),
		s.checkPortAddresses(),
	)
}

// checkLocalDiskCount counts as Nova does: the image and the flavor's swap each take a local disk too.
func (s *Server) checkLocalDiskCount() error {
	room := usualLocalDisks
	if s.Image != nil {
		room--
	}
	flavor := specBehind[Flavor](&s.Flavor)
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
		if lacksAddress(&entry.Port) {
			return fmt.Errorf("port %s has no address, and Nova starts no server on such a port; give it one", entry.Port)
		}
	}
	return nil
}

// checkDiskless follows Nova's default policy, which lets only admins boot a flavor with no disk from an image.
func (s *Server) checkDiskless(was *Server, project resource.Project) error {
	diskless := func(s *Server) bool {
		flavor := specBehind[Flavor](&s.Flavor)
		return s.Image != nil && flavor != nil && flavor.Disk == 0
	}
	if !project.Admin && diskless(s) && !diskless(was) {
		return fmt.Errorf("flavor %s has no disk to put the image on; boot from a volume, or choose another flavor", s.Flavor)
	}
	return nil
}

func (s *Server) checkBootable() error {
	volume := specBehind[Volume](s.BootVolume)
	if volume == nil || volume.Image != nil {
		return nil
	}
	// While Cinder fills a volume, it does not show yet what with.
	if o := s.BootVolume.Object; o.Facts["bootable"] == true || o.ID != "" && o.State == resource.Busy {
		return nil
	}
	return fmt.Errorf("volume %s is not bootable; make it from an image", s.BootVolume)
}

// leastRAM is the memory, in MiB, that the image asks for. A volume remembers that of the image that it was made from.
func (s *Server) leastRAM() (mebibytes int, source string) {
	image := s.Image
	if volume := specBehind[Volume](s.BootVolume); volume != nil {
		if least, known := s.BootVolume.Object.Facts["minRAM"].(int); known {
			return least, "the image in volume " + s.BootVolume.String()
		}
		image = volume.Image
	}
	if spec := specBehind[Image](image); spec != nil && spec.MinRAM != nil {
		return *spec.MinRAM, "image " + image.String()
	}
	return 0, ""
}

func (s *Server) checkFlavor() error {
	flavor := specBehind[Flavor](&s.Flavor)
	if flavor == nil {
		return nil
	}
	if s.Flavor.Object.Status == flavorDisabled {
		return fmt.Errorf("flavor %s is disabled; choose another", s.Flavor)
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
	if specBehind[Image](s.Image) == nil {
		return nil
	}
	// A flavor with no disk takes the image's size.
	if need := diskForImage(s.Image.Object); flavor.Disk > 0 && need > flavor.Disk {
		return fmt.Errorf("flavor %s is too small for image %s: it has %d GiB of disk, and the image needs %d", s.Flavor, s.Image, flavor.Disk, need)
	}
	return nil
}
