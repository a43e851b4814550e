// Package rawjson splits JSON that is known to be valid, without decoding it or copying what it returns. A listing passes
// through several layers, and encoding/json would check and copy all of it in each.
package rawjson

import (
	"encoding/json"
	"strings"
	"unique"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Few objects have more than manyMembers.
const manyMembers = 64

// view parses data in place. No string of the result may be kept; unique.Make copies its own.
func view(data []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(data), len(data)))
}

// Object returns the members of an object, or nil if data is none.
func Object(data []byte) map[string]json.RawMessage {
	object := view(data)
	if !object.IsObject() {
		return nil
	}
	// The members are gathered on the stack first, since a map that grows leaves its smaller tables as garbage.
	names := make([]string, 0, manyMembers)
	values := make([]json.RawMessage, 0, manyMembers)
	for name, value := range object.ForEach {
		names = append(names, unique.Make(name.Str).Value())
		values = append(values, at(data, value))
	}
	members := make(map[string]json.RawMessage, len(names))
	for i, name := range names {
		members[name] = values[i]
	}
	return members
}

// Array returns the items of an array, or nil if data is none.
func Array(data []byte) []json.RawMessage {
	array := view(data)
	if !array.IsArray() {
		return nil
	}
	items := []json.RawMessage{}
	for _, value := range array.ForEach {
		items = append(items, at(data, value))
	}
	return items
}

// Member returns one member of an object, or nil. The name must be a plain word.
func Member(data []byte, name string) json.RawMessage {
	if value := gjson.GetBytes(data, name); value.Exists() {
		return json.RawMessage(value.Raw)
	}
	return nil
}

// Text returns a string's value, and whether data is a string.
func Text(data []byte) (string, bool) {
	if len(data) == 0 || data[0] != '"' {
		return "", false
	}
	return strings.Clone(view(data).Str), true
}

func at(data []byte, value gjson.Result) json.RawMessage {
	end := value.Index + len(value.Raw)
	return data[value.Index:end:end]
}
