// Package rawjson splits JSON that is known to be valid, without decoding it or copying what it returns. A listing passes
// through several layers, and encoding/json would check and copy all of it in each.
package rawjson

import (
	"encoding/json"
	"unique"

	"github.com/tidwall/gjson"
)

// Object returns the members of an object, or nil if data is none.
func Object(data []byte) map[string]json.RawMessage {
	object := gjson.ParseBytes(data)
	if !object.IsObject() {
		return nil
	}
	members := map[string]json.RawMessage{}
	for name, value := range object.ForEach {
		members[unique.Make(name.Str).Value()] = at(data, value)
	}
	return members
}

// Array returns the items of an array, or nil if data is none.
func Array(data []byte) []json.RawMessage {
	array := gjson.ParseBytes(data)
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
	return gjson.ParseBytes(data).Str, true
}

func at(data []byte, value gjson.Result) json.RawMessage {
	end := value.Index + len(value.Raw)
	return data[value.Index:end:end]
}
