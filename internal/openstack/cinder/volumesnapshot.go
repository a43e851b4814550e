package cinder

import (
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
