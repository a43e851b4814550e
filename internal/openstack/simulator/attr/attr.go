// Package attr reads and builds the attributes of API objects, which are decoded JSON: lists are []any, and numbers are
// int or float64.
package attr

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

type object = map[string]any

// Str, Obj and List give the zero value for anything of another type.
func Str(v any) string { s, _ := v.(string); return s }
func Obj(v any) object { o, _ := v.(object); return o }
func List(v any) []any { l, _ := v.([]any); return l }

// Int reads a number, whether it was decoded or set by a service.
func Int(v any) int {
	if f, ok := v.(float64); ok {
		return int(f)
	}
	n, _ := v.(int)
	return n
}

// Objects reads a list of objects.
func Objects(v any) []object {
	out := make([]object, len(List(v)))
	for i, item := range List(v) {
		out[i] = Obj(item)
	}
	return out
}

// Addr and Prefix give an invalid value for what does not parse.
func Addr(v any) netip.Addr     { a, _ := netip.ParseAddr(Str(v)); return a }
func Prefix(v any) netip.Prefix { p, _ := netip.ParsePrefix(Str(v)); return p }

// Each maps items to a JSON list, which is never null.
func Each[T, U any](items []T, convert func(T) U) []any {
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// Pick copies the named fields that o has.
func Pick(o object, names ...string) object {
	out := make(object, len(names))
	for _, name := range names {
		if v, ok := o[name]; ok {
			out[name] = v
		}
	}
	return out
}

// Merged is a shallow copy of the objects, in which later ones win.
func Merged(layers ...object) object {
	out := object{}
	for _, layer := range layers {
		maps.Copy(out, layer)
	}
	return out
}

// Has reports whether the field is present, even as null.
func Has(o object, name string) bool { _, ok := o[name]; return ok }

// Encode gives a value as JSON.
func Encode(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("simulator: a value that is not JSON: %v", err))
	}
	return text
}

// DeepCopy is a deep copy of o, with JSON's own types.
func DeepCopy(o object) (out object) {
	_ = json.Unmarshal(Encode(o), &out) // it was just encoded
	return out
}

// NewID makes a random UUID.
func NewID() string { return uuid.NewString() }

// NewHexID makes an ID in Keystone's form, without dashes.
func NewHexID() string { return strings.ReplaceAll(NewID(), "-", "") }

// The services' time formats.
const (
	ZonedSeconds = "2006-01-02T15:04:05Z"
	BareSeconds  = "2006-01-02T15:04:05"
	BareMicros   = "2006-01-02T15:04:05.000000"
	ZonedMicros  = "2006-01-02T15:04:05.000000Z"
)

// Now is the time in one of those formats.
func Now(layout string) string { return time.Now().UTC().Format(layout) }

// SortedSet is a list of texts, sorted and without repeats.
func SortedSet(tags []any) []any {
	return slices.Compact(append([]any{}, slices.SortedFunc(slices.Values(tags), func(a, b any) int { return strings.Compare(Str(a), Str(b)) })...))
}
