package kinds

import (
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/cloud"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeType is the spec of a Cinder volume type.
type VolumeType struct {
	Name        *string           `json:"name" min:"1" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string            `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	IsPublic    *bool             `json:"isPublic" api:"is_public" doc:"Whether every project may use it. Cinder's default is true."`
	ExtraSpecs  map[string]string `json:"extraSpecs" spec:"additive" doc:"Settings for the scheduler and the back end. Those that others add stay."`
}

func volumeTypeKind() kind {
	return kind{resource.Kind{
		Name: "VolumeType", Spec: reflect.TypeFor[VolumeType](), Service: string(cloud.Volume), Duration: time.Second,
		OnDemand: true, AdminOnly: true, Contained: true, Offered: anyNameOffered,
		Doc: "A class of storage, for the whole cloud. Only admins can make one.",
	}, volumeTypeDriver{}}
}

// Validate implements resource.Validator.
func (t *VolumeType) Validate(errs *resource.FieldErrors) {
	validateTrimmedName(errs, t.Name)
	validateEntries(errs, "extraSpecs", t.ExtraSpecs)
}

// Claims implements resource.Claimer.
func (t *VolumeType) Claims() []string { return globalNameClaim(t.Name) }
