package cinder

import (
	"context"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeType is the spec of a Cinder volume type.
type VolumeType struct {
	Name        *string           `json:"name" min:"1" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string            `json:"description" spec:"always,printable" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	IsPublic    *bool             `json:"isPublic" api:"is_public" emptied:"write false, or true to let every project use it" usual:"true" doc:"Whether every project may use it. Cinder's default is true."`
	ExtraSpecs  map[string]string `json:"extraSpecs" spec:"additive" doc:"Settings for the scheduler and the back end. Those that others add stay."`

	Projects []resource.Ref `json:"projects" ref:"Project" spec:"parts,set,revocable,maybenone" emptied:"list the projects, or write [] for none" doc:"The projects that may use it, if it is private. Any other is then drift."`
}

// VolumeTypeKind defines VolumeType.
func VolumeTypeKind() rest.Kind {
	return volumeTypes().Define(resource.Def[*VolumeType]{
		Doc:      "A class of storage, for the whole cloud. Only admins can make one.",
		OnDemand: true, AdminOnly: true, Contained: true,
		Duration: time.Second,
		Offered:  resource.AnyName,
		Parts:    (*VolumeType).parts,
		Links:    func(t *VolumeType, _ *resource.Index) []resource.Link { return rest.HoldsName(t.Name) },
	}, rest.Driver{Update: updateVolumeType})
}

var _ resource.Validator = (*VolumeType)(nil)

// Validate implements resource.Validator.
func (t *VolumeType) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, t.Name)
	rest.ValidateEntries(errs, "extraSpecs", t.ExtraSpecs)
	rest.ValidateProjects(errs, t.Projects, t.IsPublic)
}

func volumeTypes() rest.Collection[VolumeType] {
	return rest.Collection[VolumeType]{
		Service: service(), Path: "types", One: "volume_type", Query: rest.GlobalQuery, Marker: rest.InGlobalDescription(),
		Read: func(a rest.Attributes, t *VolumeType, _ *resource.Object) {
			t.ExtraSpecs = rest.TextEntries(rest.Get[rest.Attributes](a, "extra_specs"), rest.AnyKeyBut())
		},
		Write: func(w resource.Write, t *VolumeType, body map[string]any) {
			if w.Object == nil && t.IsPublic != nil { // a create has another name for it
				delete(body, "is_public")
				body["os-volume-type-access:is_public"] = *t.IsPublic
			}
			if w.Object == nil && len(t.ExtraSpecs) > 0 {
				body["extra_specs"] = t.ExtraSpecs
			}
		},
	}
}

func updateVolumeType(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	extraSpecs := rest.DiffEntries(w.Object.Spec.(*VolumeType).ExtraSpecs, w.Spec.(*VolumeType).ExtraSpecs)
	err := extraSpecs.Send(ctx, s, client.Volume, volumeTypes().At(w.Object.ID)+"/extra_specs", "extra_specs")
	if err != nil {
		return nil, err
	}
	_, err = volumeTypes().Update(ctx, s, w) // the reply may lack the extra specs
	return nil, err
}
