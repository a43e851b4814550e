package quota

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// A part keeps its limits in one map, under the names that manifests have for them. A volume type's are under "TYPE.gigabytes"
// and the like, which Cinder calls "gigabytes_TYPE". This file translates between the three forms.

// limitFields returns the fields of a struct that are limits, by their names in the API.
func limitFields(t reflect.Type) map[string]*resource.Field {
	fields := map[string]*resource.Field{}
	for _, f := range resource.FieldsOf(t) {
		if name := t.FieldByIndex(f.Index).Tag.Get("api"); name != "" {
			fields[name] = f
		}
	}
	return fields
}

func fieldNamed(t reflect.Type, name string) *resource.Field {
	fields := resource.FieldsOf(t)
	return fields[slices.IndexFunc(fields, func(f *resource.Field) bool { return f.Name == name })]
}

// splitType parts the name of a volume type's limit. For any other limit, the type is empty.
func splitType(name string) (volumeType, limit string) {
	dot := strings.LastIndex(name, ".")
	return name[:max(dot, 0)], name[dot+1:]
}

// flatten returns the limits that a pointer to a struct of them states.
func flatten(block reflect.Value) map[string]int {
	if block.IsNil() {
		return nil
	}
	limits := map[string]int{}
	for _, f := range limitFields(block.Type().Elem()) {
		if value := f.Of(block); !value.IsNil() {
			limits[f.Name] = int(value.Elem().Int())
		}
	}
	if volume, ok := block.Interface().(*VolumeLimits); ok {
		for _, entry := range volume.Types {
			for name, value := range flatten(reflect.ValueOf(&entry)) {
				limits[entry.Name+"."+name] = value
			}
		}
	}
	return limits
}

// limitsOf returns the field of a quota that points to the service's limits.
func (s service) limitsOf(q *Quota) reflect.Value {
	return fieldNamed(reflect.TypeFor[Quota](), s.block).Of(reflect.ValueOf(q))
}

func (s service) stated(q *Quota) map[string]int { return flatten(s.limitsOf(q)) }

func (s service) state(q *Quota, name string, value int) {
	block := s.limitsOf(q)
	if block.IsNil() {
		block.Set(reflect.New(block.Type().Elem()))
	}
	volumeType, limit := splitType(name)
	if volumeType != "" {
		volume := block.Interface().(*VolumeLimits)
		at := slices.IndexFunc(volume.Types, func(entry VolumeTypeLimits) bool { return entry.Name == volumeType })
		if at < 0 {
			at = len(volume.Types)
			volume.Types = append(volume.Types, VolumeTypeLimits{Name: volumeType})
		}
		block = reflect.ValueOf(&volume.Types[at])
	}
	fieldNamed(block.Type().Elem(), limit).Of(block).Set(reflect.ValueOf(&value))
}

// limitsType is the struct of the service's limits.
func (s service) limitsType() reflect.Type {
	return fieldNamed(reflect.TypeFor[Quota](), s.block).Type.Elem()
}

// apiName is the service's name for a limit.
func (s service) apiName(name string) string {
	if volumeType, limit := splitType(name); volumeType != "" {
		return limit + "_" + volumeType
	}
	t := s.limitsType()
	return t.FieldByIndex(fieldNamed(t, name).Index).Tag.Get("api")
}

// namer returns the reverse of apiName. That gives "" for a limit which no manifest can state.
func (s service) namer() func(apiName string) string {
	fields := limitFields(s.limitsType())
	var perType map[string]*resource.Field
	if s.limitsType() == reflect.TypeFor[VolumeLimits]() {
		perType = limitFields(reflect.TypeFor[VolumeTypeLimits]())
	}
	return func(apiName string) string {
		limit, volumeType, _ := strings.Cut(apiName, "_")
		switch {
		case fields[apiName] != nil:
			return fields[apiName].Name
		case perType[limit] != nil:
			return volumeType + "." + limit
		}
		return ""
	}
}

// where is the place of a limit in a manifest, for messages.
func (s service) where(name string) string {
	if volumeType, limit := splitType(name); volumeType != "" {
		name = "types[" + volumeType + "]." + limit
	}
	return Field + "." + s.block + "." + name
}

func (s service) checkUnshown(name string, view resource.View) error {
	volumeType, _ := splitType(name)
	if volumeType == "" {
		return fmt.Errorf("%s: this cloud's %s has no such limit; take the line out", s.where(name), s.api.Title())
	}
	if slices.ContainsFunc(view.Resources("VolumeType"), func(r *resource.Resource) bool { return nameOf(r) == volumeType }) {
		return nil
	}
	return fmt.Errorf("%s: Cinder has no volume type %q; correct the name, or take the entry out", s.where(name), volumeType)
}

// nameOf returns the name that a resource's object is to have.
func nameOf(r *resource.Resource) string {
	if name, stated := fieldNamed(reflect.TypeOf(r.Spec).Elem(), "name").Encode(r.Spec).(string); stated {
		return name
	}
	return r.Key.Name
}
