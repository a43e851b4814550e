package glance

import (
	"encoding/json"

	"github.com/osgitops/osgitops/internal/openstack/simulator/attr"
	"github.com/osgitops/osgitops/internal/openstack/simulator/core"
)

// Mappings are the disks that an image, which may be nil, lists in its property block_device_mapping. Nova writes that when it
// takes a snapshot of a volume-backed server.
func Mappings(image *core.Record) (disks []map[string]any) {
	if image != nil {
		_ = json.Unmarshal([]byte(attr.Str(image.Fields["block_device_mapping"])), &disks) // most images have none
	}
	return disks
}

// RootSnapshot is the ID of the volume snapshot that an image boots from, or nil.
func RootSnapshot(image *core.Record) any {
	for _, disk := range Mappings(image) {
		if disk["boot_index"] == 0.0 {
			return disk["snapshot_id"]
		}
	}
	return nil
}
