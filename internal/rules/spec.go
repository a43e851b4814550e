package rules

import (
	"reflect"
	"slices"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// hidden is all that a rule sees of user data and other payloads, whatever they hold and wherever they come from.
const hidden = "(hidden)"

// unstater is a struct in a spec in which a field that is left out means something that a rule must not miss, such as any address.
type unstater interface {
	// Unstated returns what the fields mean if they are left out.
	Unstated() map[string]any
}

// plain returns a spec, or any value of a subject, as rules read it. Unlike in a plan, a struct always has its long form, so that no
// way of writing a manifest changes where a rule finds a field.
func plain(s *planner.Subject, path string, value any) any {
	return converter{s}.convert(reflect.ValueOf(value), path, nil)
}

type converter struct{ *planner.Subject }

// convert returns a value that lies in a field. It returns nil for one that is absent.
func (c converter) convert(v reflect.Value, path string, field *resource.Field) any {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Pointer, reflect.Interface:
		return c.convert(v.Elem(), path, field)
	case reflect.Slice:
		return c.convertList(v, path, field)
	case reflect.Map:
		return c.convertMap(v, path, field)
	case reflect.Struct:
		return c.convertStruct(v, path, field)
	case reflect.Int, reflect.Int64:
		return v.Int()
	case reflect.String:
		if resource.IsPlaceholder(v.String()) {
			return unknown{}
		}
	}
	return resource.Encode(v.Interface()) // that hides what a text's type says to hide
}

// convertList gives no value for a list with an unknown entry, which may stand for any number of entries.
func (c converter) convertList(v reflect.Value, path string, field *resource.Field) any {
	list := make([]any, v.Len())
	for i := range list {
		list[i] = c.convert(v.Index(i), resource.EntryPath(path, i), field)
		if _, isUnknown := list[i].(unknown); isUnknown || isUnknownShortForm(v.Index(i)) {
			return unknown{}
		}
	}
	return list
}

func isUnknownShortForm(entry reflect.Value) bool {
	short := resource.ShortField(entry.Type())
	return short != nil && short.Type.Kind() == reflect.String && resource.IsPlaceholder(short.Of(entry).String())
}

func (c converter) convertMap(v reflect.Value, path string, field *resource.Field) any {
	values := make(map[string]any, v.Len())
	for key, value := range v.Seq2() {
		if resource.IsPlaceholder(key.String()) {
			return unknown{}
		}
		values[key.String()] = c.convert(value, path+"."+key.String(), field)
	}
	return entries{path, values}
}

func (c converter) convertStruct(v reflect.Value, path string, field *resource.Field) any {
	switch special := v.Interface().(type) {
	case resource.Ref:
		return text(c.Target(resource.RefAt{Place: resource.Place{Field: field}, Ref: &special}).Name)
	case resource.Payload:
		return hidden
	case resource.Worded:
		return special.Words()
	}
	values := map[string]any{}
	if v.CanAddr() {
		if u, ok := v.Addr().Interface().(unstater); ok {
			values = u.Unstated()
		}
	}
	for _, f := range resource.FieldsOf(v.Type()) {
		value := f.Of(v)
		switch {
		case f.Internal:
		case f.Name == "-": // such as loadBalancer: none
			if !resource.IsEmpty(value) {
				values[shortName] = c.convert(value, path, f)
			}
		case !resource.IsEmpty(value) || values[f.Name] == nil && countsWhenEmpty(f, value):
			values[f.Name] = c.convert(value, path+"."+f.Name, f)
		}
	}
	return entries{path, values}
}

// shortName is the entry that has a single value which is written in place of a mapping, and which has no field of its own.
const shortName = "value"

// countsWhenEmpty reports whether a field's zero value is what it means. Any other is left to the cloud, and so is absent.
func countsWhenEmpty(f *resource.Field, value reflect.Value) bool {
	if value.Kind() == reflect.Slice {
		return f.Always || !value.IsNil()
	}
	return slices.Contains([]reflect.Kind{reflect.Bool, reflect.Int}, value.Kind()) || value.Kind() == reflect.Struct && value.Type() != resource.RefType
}
