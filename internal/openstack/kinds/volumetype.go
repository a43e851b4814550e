package kinds

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/resource"
)

// VolumeType is the spec of a Cinder volume type.
type VolumeType struct {
	Name        *string           `json:"name" min:"1" max:"255" doc:"The name in OpenStack. Default: metadata.name."`
	Description string            `json:"description" spec:"always,printable" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	IsPublic    *bool             `json:"isPublic" api:"is_public" emptied:"write false, or true to let every project use it" doc:"Whether every project may use it. Cinder's default is true."`
	ExtraSpecs  map[string]string `json:"extraSpecs" spec:"additive" doc:"Settings for the scheduler and the back end. Those that others add stay."`
}

func volumeTypeKind() kind {
	return kind{resource.Kind{
		Name: "VolumeType", Spec: reflect.TypeFor[VolumeType](), Service: string(client.Volume), Duration: time.Second,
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

type volumeTypeDriver struct{}

func volumeTypePath(id string) string { return "types/" + url.PathEscape(id) }

func listVolumeTypes(ctx context.Context, s *session) ([]attributes, error) {
	return listIdentified(ctx, s, client.Request{Service: client.Volume, Path: "types", Query: globalQuery(s)}, "volume_types")
}

func volumeTypeObject(s *session, a attributes) *resource.Object {
	spec := &VolumeType{ExtraSpecs: textEntries(attribute[attributes](a, "extra_specs"), anyKeyBut())}
	a.decode(spec)
	o := &resource.Object{ID: a.text("id"), Name: a.text("name"), Spec: spec}
	readGlobalMeta(s, a, "VolumeType", o)
	return o
}

func (volumeTypeDriver) list(ctx context.Context, s *session) ([]*resource.Object, error) {
	entries, err := listVolumeTypes(ctx, s)
	return eachObject(s, entries, volumeTypeObject), err
}

func (volumeTypeDriver) get(ctx context.Context, s *session, id string) (*resource.Object, error) {
	return oneObject(ctx, s, cinderRequest(http.MethodGet, volumeTypePath(id), nil), "volume_type", volumeTypeObject)
}

func (volumeTypeDriver) create(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	t, attrs := w.Spec.(*VolumeType), map[string]any{}
	w.Marker = stampedWith(w.Marker, s.ProjectID)
	writeMeta(w, attrs)
	if t.IsPublic != nil {
		attrs["os-volume-type-access:is_public"] = *t.IsPublic
	}
	if len(t.ExtraSpecs) > 0 {
		attrs["extra_specs"] = t.ExtraSpecs
	}
	return oneObject(ctx, s, cinderRequest(http.MethodPost, "types", map[string]any{"volume_type": attrs}), "volume_type", volumeTypeObject)
}

func (volumeTypeDriver) update(ctx context.Context, s *session, w resource.Write) (*resource.Object, error) {
	path, attrs := volumeTypePath(w.Object.ID), body(w)
	w.Marker = stampedWith(w.Marker, s.ProjectID)
	writeMeta(w, attrs)
	extraSpecs := diffEntries(w.Object.Spec.(*VolumeType).ExtraSpecs, w.Spec.(*VolumeType).ExtraSpecs)
	if err := extraSpecs.send(ctx, s, client.Volume, path+"/extra_specs", "extra_specs"); err != nil || len(attrs) == 0 {
		return nil, err
	}
	return nil, s.Do(ctx, cinderRequest(http.MethodPut, path, map[string]any{"volume_type": attrs}), nil)
}

func (volumeTypeDriver) delete(ctx context.Context, s *session, o *resource.Object) error {
	return s.Do(ctx, cinderRequest(http.MethodDelete, volumeTypePath(o.ID), nil), nil)
}
