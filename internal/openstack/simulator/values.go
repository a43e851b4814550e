package simulator

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// object is a JSON object. Lists in it are []any, and numbers are int or float64. The accessors below give the zero
// value for anything of another type.
type object = map[string]any

func str(v any) string { s, _ := v.(string); return s }
func obj(v any) object { o, _ := v.(object); return o }
func list(v any) []any { l, _ := v.([]any); return l }

func num(v any) int {
	if f, ok := v.(float64); ok {
		return int(f)
	}
	n, _ := v.(int)
	return n
}

func objects(v any) []object {
	out := make([]object, len(list(v)))
	for i, item := range list(v) {
		out[i] = obj(item)
	}
	return out
}

func addr(v any) netip.Addr     { a, _ := netip.ParseAddr(str(v)); return a }
func prefix(v any) netip.Prefix { p, _ := netip.ParsePrefix(str(v)); return p }

// each maps items to a JSON list, which is never null.
func each[T, U any](items []T, convert func(T) U) []any {
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// pick copies the named fields that o has.
func pick(o object, names ...string) object {
	out := make(object, len(names))
	for _, name := range names {
		if v, ok := o[name]; ok {
			out[name] = v
		}
	}
	return out
}

// merged is a shallow copy of the objects, in which later ones win.
func merged(layers ...object) object {
	out := object{}
	for _, layer := range layers {
		maps.Copy(out, layer)
	}
	return out
}

func has(o object, name string) bool { _, ok := o[name]; return ok }

func encode(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("simulator: a value that is not JSON: %v", err))
	}
	return text
}

// detached is a deep copy of o, with JSON's own types.
func detached(o object) (out object) {
	_ = json.Unmarshal(encode(o), &out) // it was just encoded
	return out
}

func cloneQuery(query url.Values) url.Values {
	out := url.Values{}
	maps.Copy(out, query)
	return out
}

func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func newHexID() string { return strings.ReplaceAll(newID(), "-", "") }

// The services' time formats.
const (
	zonedSeconds = "2006-01-02T15:04:05Z"
	bareSeconds  = "2006-01-02T15:04:05"
	bareMicros   = "2006-01-02T15:04:05.000000"
	zonedMicros  = "2006-01-02T15:04:05.000000Z"
)

func now(layout string) string { return time.Now().UTC().Format(layout) }
