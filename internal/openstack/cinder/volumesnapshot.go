package cinder

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/openstack/glance"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeSnapshot is what is read of a Cinder snapshot.
type VolumeSnapshot struct {
	Name   *string      `json:"name" api:"name" doc:"The name in OpenStack."`
	Volume resource.Ref `json:"volume" api:"volume_id" ref:"Volume" doc:"The volume that it was taken of."`
}

// VolumeSnapshotKind defines VolumeSnapshot.
func VolumeSnapshotKind() rest.Kind {
	snapshots := rest.Collection[VolumeSnapshot]{
		Service: service(), Path: "snapshots", One: "snapshot",
		Read: func(_ rest.Attributes, spec *VolumeSnapshot, o *resource.Object) { spec.Name = new(o.Name) },
	}
	return snapshots.Define(resource.Def[*VolumeSnapshot]{
		Doc:       "A snapshot, which keeps its volume from being deleted.",
		Ownership: resource.ReadOnly, Internal: true,
	}, rest.Driver{})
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
