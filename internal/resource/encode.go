package resource

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Encode returns a spec, or any value inside one, as the plain maps, lists and scalars that a manifest would hold.
// What is left out is nil. Payloads are hidden.
func Encode(value any) any { return encode(reflect.ValueOf(value)) }

// Encode returns the field's value in spec, in the way of the function Encode.
func (f *Field) Encode(spec any) any {
	if v := f.Of(reflect.ValueOf(spec)); !IsEmpty(v) {
		return encode(v)
	}
	return nil
}

func encode(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Pointer, reflect.Interface:
		return encode(v.Elem())
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = encode(v.Index(i))
		}
		return list
	case reflect.Map:
		entries := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			entries[Readable(key.String())] = encode(value)
		}
		return entries
	case reflect.Struct:
		return encodeStruct(v)
	case reflect.String:
		if IsPlaceholder(v.String()) {
			return KnownAfterApply
		}
		return fmt.Sprint(v.Interface())
	}
	return v.Interface()
}

// Worded is a struct that plans show as one text. No manifest can hold it, and the text must tell any two values apart.
type Worded interface{ Words() string }

func encodeStruct(v reflect.Value) any {
	switch special := v.Interface().(type) {
	case Worded:
		return special.Words()
	case Ref:
		if special.Name != "" || special.Existing == nil {
			return special.String()
		}
	case Payload:
		if special.Placeholder != "" {
			return KnownAfterApply
		}
		if special.File+special.Template+special.Secret == "" {
			return hiddenText
		}

	}
	entries := map[string]any{}
	var short any
	for _, f := range FieldsOf(v.Type()) {
		if value := f.Of(v); stated(value) {
			entries[f.Name] = encode(value)
			if f.Short {
				short = entries[f.Name]
			}
		}
	}
	if _, isMap := short.(map[string]any); short != nil && len(entries) == 1 && !isMap {
		return short
	}
	delete(entries, "-")
	return entries
}

// Show returns a value on one line, for people.
func Show(value any) string {
	switch plain := Encode(value).(type) {
	case nil:
		return "none"
	case []any:
		items := make([]string, len(plain))
		for i, item := range plain {
			items[i] = Show(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		var items []string
		for _, key := range slices.Sorted(maps.Keys(plain)) {
			items = append(items, key+": "+Show(plain[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return fmt.Sprint(plain)
	}
}

// Texts returns the scalars under a spec's field, with references as their IDs. The name may be a path with dots.
func (k *Kind) Texts(spec any, name string) []string {
	first, rest, _ := strings.Cut(name, ".")
	if f := k.Field(first); f != nil {
		return texts(f.Encode(spec), rest)
	}
	return nil
}

func texts(plain any, path string) (out []string) {
	switch plain := plain.(type) {
	case nil:
	case []any:
		for _, item := range plain {
			out = append(out, texts(item, path)...)
		}
	case map[string]any:
		if whole, ok := plain[path]; ok {
			return texts(whole, "")
		}
		first, rest, _ := strings.Cut(path, ".")
		return texts(plain[first], rest)
	default:
		out = append(out, fmt.Sprint(plain))
	}
	return out
}

// SetName gives a spec whose name was left out the given one, if its kind has names.
func (k *Kind) SetName(spec any, name string) {
	if f := k.Field("name"); f != nil && f.Of(reflect.ValueOf(spec)).IsNil() {
		f.Of(reflect.ValueOf(spec)).Set(reflect.ValueOf(&name))
	}
}
