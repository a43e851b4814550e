package kinds

import (
	"reflect"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeSnapshot is what is read of a Cinder snapshot.
type VolumeSnapshot struct {
	Name   *string      `json:"name" api:"name" doc:"The name in OpenStack."`
	Volume resource.Ref `json:"volume" api:"volume_id" ref:"Volume" doc:"The volume that it was taken of."`
}

func volumeSnapshotKind() kind {
	return kind{resource.Kind{
		Name: "VolumeSnapshot", Spec: reflect.TypeFor[VolumeSnapshot](), Service: string(cloud.Volume),
		Ownership: resource.ReadOnly, Internal: true,
		Doc: "A snapshot, which keeps its volume from being deleted.",
	}, volumeSnapshotDriver{}}
}
