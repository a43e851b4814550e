package kinds

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/resource"
)

// attributes is an object as an API gives it. Each is decoded by itself, so that an odd one spoils nothing else.
type attributes map[string]json.RawMessage

// attribute returns the attribute of that name, or the zero value if it is missing or of another type.
func attribute[T any](a attributes, name string) T {
	var value, zero T
	switch out := any(&value).(type) {
	case *attributes:
		*out = rawjson.Object(a[name])
	case *[]attributes:
		for _, item := range rawjson.Array(a[name]) {
			*out = append(*out, rawjson.Object(item))
		}
	default:
		if a[name] == nil || json.Unmarshal(a[name], &value) != nil {
			return zero
		}
	}
	return value
}

func (a attributes) text(name string) string {
	text, _ := rawjson.Text(a[name])
	return text
}

// inUse returns those of the names whose attributes have a value other than nothing.
func (a attributes) inUse(names ...string) (used []string) {
	for _, name := range names {
		if !slices.Contains([]string{"", "null", "false", `""`, "[]", "{}"}, string(a[name])) {
			used = append(used, name)
		}
	}
	return used
}

// time reads a timestamp in UTC, with or without a zone.
func (a attributes) time(name string) time.Time {
	t, err := time.Parse(time.RFC3339, a.text(name))
	if err != nil {
		t, _ = time.Parse("2006-01-02T15:04:05", a.text(name))
	}
	return t
}

// apiName is the attribute that a field stands for, from its `api` tag. A field without one is its kind's to map.
func apiName(t reflect.Type, f *resource.Field) string { return t.FieldByIndex(f.Index).Tag.Get("api") }

// decode fills the fields of a spec that have an `api` tag. References are read as IDs.
func (a attributes) decode(spec any) { a.decodeStruct(reflect.ValueOf(spec).Elem()) }

func (a attributes) decodeStruct(v reflect.Value) {
	for _, f := range resource.FieldsOf(v.Type()) {
		if raw := a[apiName(v.Type(), f)]; raw != nil {
			decodeValue(raw, f.Of(v))
		}
	}
}

func decodeValue(raw json.RawMessage, v reflect.Value) {
	switch {
	case string(raw) == "null":
	case v.Kind() == reflect.String:
		text, _ := rawjson.Text(raw)
		v.SetString(text)
	case resource.Elem(v.Type()).Kind() != reflect.Struct:
		if json.Unmarshal(raw, v.Addr().Interface()) != nil {
			v.SetZero()
		}
	case v.Kind() == reflect.Pointer:
		inner := reflect.New(v.Type().Elem())
		if decodeValue(raw, inner.Elem()); !inner.Elem().IsZero() {
			v.Set(inner)
		}
	case v.Kind() == reflect.Slice:
		for i, item := range rawjson.Array(raw) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			decodeValue(item, v.Index(i))
		}
	case v.Type() == resource.RefType:
		v.Addr().Interface().(*resource.Ref).ID, _ = rawjson.Text(raw)
	default:
		attributes(rawjson.Object(raw)).decodeStruct(v)
	}
}

// body returns the attributes that a write must send, of the fields that have an `api` tag: for a create those that are
// set, and for an update those that change.
func body(w resource.Write) map[string]any {
	return encodeStruct(reflect.ValueOf(w.Spec).Elem(), func(f *resource.Field, v reflect.Value) bool {
		if w.Object != nil {
			return changes(w, f.Name)
		}
		return isSet(f, v)
	})
}

// changes reports whether an update changes any of the fields.
func changes(w resource.Write, fields ...string) bool {
	return slices.ContainsFunc(fields, func(name string) bool { return slices.Contains(w.Fields, name) })
}

func isSet(_ *resource.Field, v reflect.Value) bool { return !v.IsZero() }

func encodeStruct(v reflect.Value, include func(*resource.Field, reflect.Value) bool) map[string]any {
	out := map[string]any{}
	for _, f := range resource.FieldsOf(v.Type()) {
		if name := apiName(v.Type(), f); name != "" && include(f, f.Of(v)) {
			out[name] = encodeValue(f.Of(v))
		}
	}
	return out
}

func encodeValue(v reflect.Value) any {
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		return nil
	case v.Kind() == reflect.Pointer:
		return encodeValue(v.Elem())
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = encodeValue(v.Index(i))
		}
		return items
	case v.Type() == resource.RefType:
		return v.Interface().(resource.Ref).ID
	case v.Kind() == reflect.Struct:
		return encodeStruct(v, isSet)
	}
	return v.Interface()
}
