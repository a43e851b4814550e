package glance

import (
	"encoding/json"

	"github.com/osgitops/osgitops/internal/resource"
)

// MappedVolume is a volume that Nova makes for each server of an image. A snapshot of a volume-backed server has no data of its
// own, and only lists such volumes.
type MappedVolume struct {
	// Root says that the server boots from it, and has no local root disk.
	Root bool
	// Snapshot is the ID of the volume snapshot that it is made from, if any.
	Snapshot string
	// Size is in GiB, and 0 if the image does not say.
	Size int
}

// MappedVolumes returns the volumes in an image's property block_device_mapping. The reference may be nil or unresolved.
func MappedVolumes(image *resource.Ref) (volumes []MappedVolume) {
	spec := resource.SpecOf[Image](image)
	if spec == nil {
		return nil
	}
	var disks []struct {
		Destination string      `json:"destination_type"`
		Snapshot    string      `json:"snapshot_id"`
		BootIndex   json.Number `json:"boot_index"`
		Size        int         `json:"volume_size"`
	}
	_ = json.Unmarshal([]byte(spec.Properties["block_device_mapping"]), &disks) // what cannot be read is left for Nova to judge
	for _, disk := range disks {
		if disk.Destination == "volume" {
			volumes = append(volumes, MappedVolume{Root: disk.BootIndex == "0", Snapshot: disk.Snapshot, Size: disk.Size})
		}
	}
	return volumes
}

// MappedRoot returns the volume that servers of an image boot from. For an ordinary image that is the zero value.
func MappedRoot(image *resource.Ref) MappedVolume {
	for _, volume := range MappedVolumes(image) {
		if volume.Root {
			return volume
		}
	}
	return MappedVolume{}
}
