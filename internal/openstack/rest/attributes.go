package rest

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rawjson"
	"github.com/osgitops/osgitops/internal/resource"
)

// Attributes is an object as an API gives it. Each is decoded by itself, so that an odd one spoils nothing else.
type Attributes map[string]json.RawMessage

// Get returns the attribute of that name, or the zero value if it is missing or of another type.
func Get[T any](a Attributes, name string) T {
	var zero T
	if a[name] == nil {
		return zero
	}
	var value T
	switch out := any(&value).(type) {
	case *Attributes:
		*out = rawjson.Object(a[name])
	case *[]Attributes:
		for _, item := range rawjson.Array(a[name]) {
			*out = append(*out, rawjson.Object(item))
		}
	default:
		if json.Unmarshal(a[name], &value) != nil {
			return zero
		}
	}
	return value
}

// Text returns an attribute that is a text, or "".
func (a Attributes) Text(name string) string {
	text, _ := rawjson.Text(a[name])
	return text
}

// InUse returns those of the names whose attributes have a value other than nothing.
func (a Attributes) InUse(names ...string) (used []string) {
	for _, name := range names {
		if !slices.Contains([]string{"", "null", "false", `""`, "[]", "{}"}, string(a[name])) {
			used = append(used, name)
		}
	}
	return used
}

// Time reads a timestamp in UTC, with or without a zone.
func (a Attributes) Time(name string) time.Time {
	t, err := time.Parse(time.RFC3339, a.Text(name))
	if err != nil {
		t, _ = time.Parse("2006-01-02T15:04:05", a.Text(name))
	}
	return t
}

func apiNames(t reflect.Type) (names []string) {
	for _, f := range resource.FieldsOf(t) {
		if f.API != "" {
			names = append(names, f.API)
		}
	}
	return names
}

// Decode fills the fields of a spec that have an `api` tag. References are read as IDs.
func (a Attributes) Decode(spec any) { a.decodeStruct(reflect.ValueOf(spec).Elem()) }

func (a Attributes) decodeStruct(v reflect.Value) {
	for _, f := range resource.FieldsOf(v.Type()) {
		if raw := a[f.API]; raw != nil {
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
		decodeValue(raw, inner.Elem())
		if !inner.Elem().IsZero() {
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
		Attributes(rawjson.Object(raw)).decodeStruct(v)
	}
}

// Body returns the attributes that a write must send, of the fields that have an `api` tag: for a create those that are
// set, and for an update those that change.
func Body(w resource.Write) map[string]any {
	return encodeStruct(reflect.ValueOf(w.Spec).Elem(), func(f *resource.Field, v reflect.Value) bool {
		if w.Object != nil {
			return w.Changes(f.Name)
		}
		return isSet(f, v)
	})
}

func isSet(_ *resource.Field, v reflect.Value) bool { return !v.IsZero() }

func encodeStruct(v reflect.Value, include func(*resource.Field, reflect.Value) bool) map[string]any {
	out := map[string]any{}
	for _, f := range resource.FieldsOf(v.Type()) {
		if f.API != "" && include(f, f.Of(v)) {
			out[f.API] = encodeValue(f.Of(v))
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

// OmitDefaults takes out of a create's body the attributes that have these values. Members may not send some even
// then, and a cloud that lacks an attribute's extension refuses it.
func OmitDefaults(w resource.Write, body, defaults map[string]any) {
	for name, value := range defaults {
		if w.Object == nil && reflect.DeepEqual(body[name], value) {
			delete(body, name)
		}
	}
}
