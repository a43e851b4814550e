package cinder

import (
	"context"
	"net/http"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeTypeAccess is the spec of one project's access to a private volume type.
type VolumeTypeAccess struct {
	VolumeType resource.Ref `json:"volumeType" ref:"VolumeType,parent,dies" spec:"required,immutable" doc:"The volume type."`
	rest.Grant
}

// VolumeTypeAccessKind defines VolumeTypeAccess.
func VolumeTypeAccessKind() rest.Kind {
	return rest.AccessList[VolumeTypeAccess]{
		Service:    client.Volume,
		Candidates: rest.OwnIDs(volumeTypes().List, func(t *VolumeType) bool { return rest.IsOff(t.IsPublic) }),
		Read:       rest.ReadAccess(typeAccessRequest, "volume_type_access", "project_id", client.IsNotFound),
		Add:        changeTypeAccess("addProjectAccess"),
		Remove:     changeTypeAccess("removeProjectAccess"),
	}.Define(resource.Def[*VolumeTypeAccess]{
		Doc:       "One project's access to a private volume type.",
		PartOf:    "projects",
		Contained: true,
		// Cinder hides the list of a type that is made public, and brings it back with a type that is made private again.
		RemovedBeforeUpdate: true,
		Export:              (*VolumeTypeAccess).export,
	})
}

func (t *VolumeType) parts(r *resource.Resource) []*resource.Resource {
	return rest.AccessParts[VolumeTypeAccess](r, rest.GrantsTo(t.Projects))
}

func (a *VolumeTypeAccess) export(d resource.Drafts, _ *resource.Object) error {
	if volumeType := resource.DraftOf[VolumeType](d, a.VolumeType); volumeType != nil {
		volumeType.Projects = append(volumeType.Projects, a.Written(d))
	}
	return nil
}

func typeAccessRequest(id string) client.Request {
	return volumeTypes().Request(http.MethodGet, volumeTypes().At(id)+"/os-volume-type-access", nil)
}

func changeTypeAccess(action string) func(context.Context, *rest.Session, rest.Access) error {
	return func(ctx context.Context, s *rest.Session, a rest.Access) error {
		body := map[string]any{action: map[string]string{"project": a.Project.ID}}
		return volumeTypes().Send(ctx, s, http.MethodPost, volumeTypes().At(a.Parent)+"/action", body)
	}
}
