package kinds

import (
	"context"
	"net/http"
	"net/url"
	"reflect"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeSnapshot is what is read of a Cinder snapshot.
type VolumeSnapshot struct {
	Name   *string      `json:"name" api:"name" doc:"The name in OpenStack."`
	Volume resource.Ref `json:"volume" api:"volume_id" ref:"Volume" doc:"The volume that it was taken of."`
}

func volumeSnapshotKind() kind {
	return kind{resource.Kind{
		Name: "VolumeSnapshot", Spec: reflect.TypeFor[VolumeSnapshot](), Service: string(client.Volume),
		Ownership: resource.ReadOnly, Internal: true,
		Doc: "A snapshot, which keeps its volume from being deleted.",
	}, volumeSnapshotDriver{}}
}

type volumeSnapshotDriver struct{ readOnly }

func volumeSnapshotObject(_ *session, a attributes) *resource.Object {
	spec := &VolumeSnapshot{Name: new("")}
	a.decode(spec)
	return &resource.Object{ID: a.text("id"), Name: a.text("name"), Spec: spec, Created: a.time("created_at"), Status: a.text("status")}
}

func (volumeSnapshotDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := listIdentified(ctx, s, cinderRequest(http.MethodGet, "snapshots", nil), "snapshots")
	return eachObject(s, entries, volumeSnapshotObject), err
}

func (volumeSnapshotDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	return oneObject(ctx, s, cinderRequest(http.MethodGet, "snapshots/"+url.PathEscape(id), nil), "snapshot", volumeSnapshotObject)
}
